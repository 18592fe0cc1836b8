"""Where people can stand: the area inside each storey, and grids of points over it."""

import numpy as np
import shapely
from numpy.typing import NDArray

from doorwave_base.errors import InputError
from simulator.scenario.building import Building

WIDEST_GAP = 3.0  # an opening in the outline up to this wide does not make a room outdoors
OPEN_SPACE = 10.0  # how far a plan with no enclosure extends past its access points
MIN_ROOM_AREA = 1.0  # square metres; less is a sliver between walls
MAX_GRID_POINTS = 20_000_000  # half a gigabyte of coordinates


def footprint(building: Building, floor: int = 0) -> shapely.Geometry:
    """The area that a storey's walls enclose, or else that of the nearest storey which has one.

    A plan that encloses nothing gets a box round it.
    """
    for storey in sorted(building.floors, key=lambda other: abs(other - floor)):
        inside = enclosed_area(shapely.linestrings(building.wall_segments(storey)))
        if inside.area > MIN_ROOM_AREA:
            return inside
    x0, y0, x1, y1 = building.bounds
    return shapely.box(x0 - OPEN_SPACE, y0 - OPEN_SPACE, x1 + OPEN_SPACE, y1 + OPEN_SPACE)


def enclosed_area(lines: NDArray[np.object_], widest_gap: float = WIDEST_GAP) -> shapely.Geometry:
    """All that Shapely lines enclose, once gaps up to `widest_gap` metres are bridged.

    This is a morphological closing: thicken the lines, fill the holes, and shrink back.
    """
    reach = widest_gap / 2
    thick = shapely.union_all(shapely.buffer(lines, reach, cap_style="square"))
    outlines = shapely.get_exterior_ring(shapely.get_parts(thick))
    filled = shapely.union_all(shapely.polygons(outlines))
    return filled.buffer(-reach - 1e-6, join_style="mitre")  # a micron more drops lone walls


def floor_area(building: Building) -> float:
    """Of all storeys together, in square metres."""
    return sum(footprint(building, floor).area for floor in building.floors)


def grid(
    building: Building, spacing: float, height: float = 1.5, floor: int | None = None
) -> NDArray[np.float64]:
    """Centres of the square cells inside one storey, or all: (point, xyz), `height` above floor."""
    parts = []
    for storey in building.floors if floor is None else [floor]:
        area = footprint(building, storey)
        x0, y0, x1, y1 = np.round(area.bounds, 4)
        if (count := (x1 - x0) * (y1 - y0) / spacing**2) > MAX_GRID_POINTS:
            raise InputError(
                f"a spacing of {spacing:g} m makes {count:,.0f} points, "
                f"and the limit is {MAX_GRID_POINTS:,}"
            )
        x, y = np.meshgrid(
            np.arange(x0 + spacing / 2, x1, spacing), np.arange(y0 + spacing / 2, y1, spacing)
        )
        inside = shapely.contains_xy(area, x, y)
        z = np.full(inside.sum(), storey * building.ceiling_height + height)
        parts.append(np.column_stack([x[inside], y[inside], z]))
    return np.concatenate(parts).round(6)
