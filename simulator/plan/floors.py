"""Where people can stand: the area inside each storey, and grids of points over it."""

import math
from functools import lru_cache

import numpy as np
import shapely
from numpy.typing import NDArray

from doorwave_base.errors import InputError, listed, warn
from simulator.scenario.building import Building

WIDEST_GAP = 3.0  # an opening in the outline up to this wide does not make a room outdoors
OPEN_SPACE = 10.0  # how far a plan with no enclosure extends past its access points
WALL_CLEARANCE = 0.2  # from a wall's centre line to a person's, or to a receiver in their hand
FACE_CLEARANCE = 0.05  # the least from the face of a thick wall
TIE_BREAK = 1e-5, 2e-5  # so that all points on one wall step off to the same side
MIN_ROOM_AREA = 1.0  # square metres; less is a sliver between walls
MIN_ENCLOSED_SHARE = 0.9  # of the outer wall's outline; the rest may be a porch
MAX_DISTANCE_OUTSIDE = 20.0  # m from the walls, for an access point that serves the building
MAX_GRID_POINTS = 20_000_000  # half a gigabyte of coordinates


def footprint(building: Building, floor: int = 0) -> shapely.Geometry:
    """The area that a storey's walls enclose, or else that of the nearest storey which has one.

    A plan that encloses nothing gets a box round it.
    """
    for storey in sorted(building.floors, key=lambda other: abs(other - floor)):
        inside = shapely.from_wkb(_inside(building.wall_segments(storey).tobytes()))
        if inside.area > MIN_ROOM_AREA:
            return inside
    x0, y0, x1, y1 = building.bounds
    return shapely.box(x0 - OPEN_SPACE, y0 - OPEN_SPACE, x1 + OPEN_SPACE, y1 + OPEN_SPACE)


def has_rooms(building: Building) -> bool:
    """Whether the walls of any floor enclose an area."""
    segments = (building.wall_segments(floor).tobytes() for floor in building.floors)
    return any(shapely.from_wkb(_inside(each)).area > MIN_ROOM_AREA for each in segments)


@lru_cache(maxsize=64)  # it takes half a second for a few thousand rooms, and is often asked for
def _inside(segments: bytes) -> bytes:
    """As WKB, since threads cannot share a geometry that a query has prepared."""
    return enclosed_area(shapely.linestrings(np.frombuffer(segments).reshape(-1, 2, 2))).wkb


def enclosed_area(lines: NDArray[np.object_], widest_gap: float = WIDEST_GAP) -> shapely.Geometry:
    """All that Shapely lines enclose, once gaps up to `widest_gap` metres are bridged.

    This is a morphological closing: thicken the lines, fill the holes, and shrink back.
    """
    reach = widest_gap / 2
    thick = shapely.union_all(shapely.buffer(lines, reach, cap_style="square"))
    outlines = shapely.get_exterior_ring(shapely.get_parts(thick))
    filled = shapely.union_all(shapely.polygons(outlines))
    return filled.buffer(-reach - 1e-6, join_style="mitre")  # a micron more drops lone walls


def warn_of_open_outlines(building: Building, source: str) -> None:
    """An outer wall whose last side was forgotten would leave rooms outdoors, and unsurveyed."""
    for number, wall in enumerate(building.walls, 1):
        if len(wall.points) < 4 or math.dist(wall.points[0], wall.points[-1]) <= WIDEST_GAP:
            continue
        outline, segments = shapely.Polygon(wall.points), building.wall_segments(wall.floor)
        if outline.bounds != (*segments.min(axis=(0, 1)), *segments.max(axis=(0, 1))):
            continue
        indoors = shapely.from_wkb(_inside(segments.tobytes())).area
        if indoors < MIN_ENCLOSED_SHARE * outline.area:
            warn(
                f"{source}: walls #{number} ends at {list(wall.points[-1])} and does not close, so "
                f"the walls enclose {indoors:,.0f} of its {outline.area:,.0f} square metres; to "
                "close it, repeat its first point at the end"
            )


def warn_of_far_access_points(building: Building, source: str) -> None:
    """One that is farther from the rooms than they are long has probably a mistyped position."""
    corners = np.array([point for wall in building.walls for point in wall.points])
    if not len(corners):
        return
    low, high = corners.min(axis=0), corners.max(axis=0)
    xy = np.array([ap.position[:2] for ap in building.access_points])
    outside = np.linalg.norm(xy - xy.clip(low, high), axis=1)
    far = np.flatnonzero(outside > max(*(high - low), MAX_DISTANCE_OUTSIDE))
    if len(far) and has_rooms(building):
        names = listed((f"{building.ap_names[n]} by {outside[n]:,.0f} m" for n in far), 5)
        warn(f"{source}: access points lie far outside the walls: {names}; check their positions")


def floor_area(building: Building) -> float:
    """Of all storeys together, in square metres."""
    return sum(footprint(building, floor).area for floor in building.floors)


def standing_area(building: Building, floor: int, clearance: float = 0.0) -> shapely.Geometry:
    """Where people may stand: the footprint less voids, furniture, columns and closed areas.

    With a `clearance`, it keeps that many metres from those and from the centre lines of walls,
    and out of walls that are thicker. It may be empty.
    """
    entries = *building.voids, *building.solids, *building.closed_areas
    taken = np.array([entry.polygon for entry in entries if entry.floor == floor], object)
    if clearance:
        walls = [wall for wall in building.walls if wall.floor == floor]
        reach = [
            max(clearance, wall.construction[1] / 2 + FACE_CLEARANCE)
            for wall in walls
            for _ in wall.points[1:]
        ]
        lines = shapely.linestrings(building.wall_segments(floor))
        taken = np.append(
            shapely.buffer(taken, clearance, join_style="mitre"),
            shapely.buffer(lines, reach, cap_style="square"),
        )
    area = footprint(building, floor)
    return area - shapely.union_all(taken) if len(taken) else area


def grid(
    building: Building,
    spacing: float,
    height: float = 1.5,
    floor: int | None = None,
    *,
    clearance: float = 0.0,
    max_points: int = MAX_GRID_POINTS,
) -> NDArray[np.float64]:
    """The centres of square cells where people may stand, on one storey or all: (point, xyz).

    They are `height` above their floor. With a `clearance`, as for `standing_area`, a point that is
    too near a wall or other obstacle steps aside within its cell, or else is left out.
    """
    if not 0 < spacing < np.inf:
        raise InputError(f"`spacing` must be a length above 0, not {spacing:g}")
    floors = building.floors if floor is None else [floor]
    areas = [standing_area(building, storey) for storey in floors]
    count = sum(area.area for area in areas) / spacing / spacing
    if count > (limit := min(max_points, MAX_GRID_POINTS)):
        raise InputError(
            f"a spacing of {spacing:g} m makes about {count:,.0f} points, and the limit is "
            f"{limit:,}; raise `spacing`"
        )
    parts = []
    for storey, area in zip(floors, areas, strict=True):
        xy = _cell_centres(area, footprint(building, storey).bounds, spacing)
        if clearance:
            xy = _moved_into(standing_area(building, storey, clearance), xy, spacing / 2)
        z = np.full(len(xy), storey * building.ceiling_height + height)
        parts.append(np.column_stack([xy, z]))
    return np.concatenate(parts).round(6)


def _cell_centres(
    area: shapely.Geometry, bounds: tuple[float, ...], spacing: float
) -> NDArray[np.float64]:
    """Those inside `area`, found a row at a time, since it may fill little of its bounds."""
    x0, y0, x1, y1 = np.round(bounds, 4)
    xs = np.arange(x0 + spacing / 2, x1, spacing)
    shapely.prepare(area)
    rows = [np.empty((0, 2))]
    for y in np.arange(y0 + spacing / 2, y1, spacing):
        inside = xs[shapely.contains_xy(area, xs, y)]
        rows.append(np.column_stack([inside, np.full(len(inside), y)]))
    return np.concatenate(rows)


def _moved_into(area: shapely.Geometry, xy: NDArray[np.float64], reach: float) -> NDArray:
    """Points outside `area` go to its nearest edge, or are left out if that is beyond `reach`."""
    if area.is_empty:
        return xy[:0]
    shapely.prepare(area)
    outside = np.flatnonzero(~shapely.intersects_xy(area, *xy.T))
    steps = shapely.shortest_line(area, shapely.points(xy[outside] + TIE_BREAK))
    moved = xy.copy()
    moved[outside] = shapely.get_coordinates(steps)[::2].round(3)
    return np.delete(moved, outside[shapely.length(steps) >= reach], axis=0)
