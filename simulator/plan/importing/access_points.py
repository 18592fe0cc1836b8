"""Access points for an imported plan: from a table, from the drawing, or spread evenly."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
import shapely

from doorwave_base.errors import InputError, listed
from simulator.plan.floors import MAX_DISTANCE_OUTSIDE, standing_area
from simulator.plan.heights import above_own_floor
from simulator.plan.importing.drawing import Shape
from simulator.plan.importing.geojson import local_metres
from simulator.plan.importing.storeys import Box, Similarity, spans
from simulator.plan.spreading import farthest_points
from simulator.scenario.building import Building

AREA_PER_AP = 100.0  # square metres: dense enough for fingerprinting
MIN_SPREAD_APS, MAX_SPREAD_APS = 4, 24  # on a storey: enough to locate by, and quick to trace
DEFAULT_MOUNTING_HEIGHT = 2.5  # m
MIN_DROP_FROM_CEILING = 0.5  # m
MOUNTING_CLEARANCE = 0.4  # m from walls: so that it is plain which room an access point is in
CANDIDATES = 3000  # positions on a storey to choose from: a few in each square metre

Entry = dict[str, Any]


def mounting_height(ceiling_height: float) -> float:
    return min(DEFAULT_MOUNTING_HEIGHT, ceiling_height - MIN_DROP_FROM_CEILING)


def drawn(plans: dict[int, list[Shape]]) -> list[Entry]:
    """Rows for the points, circles and blocks that the drawing marks as access points."""
    rows: dict[tuple, dict[str, Any]] = {}
    for level, shapes in plans.items():
        for shape in shapes:
            is_mark = len(shape.points) == 1 or abs(shape.points[0] - shape.points[-1]) < 1e-3
            if shape.use.role == "access-point" and is_mark:
                centre = complex(shape.points[: max(len(shape.points) - 1, 1)].mean())
                row = {"x": centre.real, "y": centre.imag, "floor": level}
                place = level, round(centre.real, 1), round(centre.imag, 1)
                rows.setdefault(place, row | ({"name": shape.name} if shape.name else {}))
    return list(rows.values())


def from_table(
    rows: Sequence[Mapping[str, Any]],
    building: Building,
    floor_of: Mapping[int, int],
    crop: Box | None,
    may_renumber: bool,
) -> tuple[list[Entry], list[str]]:
    """Entries for rows in the building's frame, and the guesses that were made about them.

    `floor_of` maps the drawing's levels to the building's floors. If `may_renumber`, a table that
    has just as many floors may number them in its own way.
    """
    guesses = []
    named = {row.get("floor") for row in rows}
    if may_renumber and len(named) == len(floor_of) and named != floor_of.keys():
        numbers = sorted(number or 0 for number in named)
        floor_of = dict(zip(numbers, floor_of.values(), strict=True))
        if len(numbers) > 1:
            guesses.append(f"The access points' floor {numbers[0]} is the lowest floor.")
    entries = _within(_from_rows(rows, floor_of, building.ceiling_height), building, crop)
    if left_out := len(rows) - len(entries):
        guesses.append(f"Access points outside the crop or levels, left out: {left_out}.")
    walls = shapely.box(*building.bounds).buffer(MOUNTING_CLEARANCE)
    outside = [e["name"] for e in entries if not shapely.contains_xy(walls, *e["position"][:2])]
    if outside:
        guesses.append(
            f"Access points outside the building: {listed(outside, 5)}. If they belong inside, "
            "move the drawing with `shift`."
        )
    return entries, guesses


def projected(
    rows: Sequence[Mapping[str, Any]], origin: complex | None, frame: Similarity
) -> list[Entry]:
    """Rows in metres. Those in degrees, beside a map in degrees, are projected as it was."""
    points = np.array([complex(row["x"], row["y"]) for row in rows])
    if not len(points):
        raise InputError("`access_points`: give at least one")
    if origin is not None and np.abs(points - origin).max() < 0.05:
        points = frame(local_metres(points, origin))
    return [{**row, "x": p.real, "y": p.imag} for row, p in zip(rows, points, strict=True)]


def _within(entries: list[Entry], building: Building, crop: Box | None) -> list[Entry]:
    """Those inside the crop. If none is near the walls, they are in another frame."""
    points = shapely.points(np.reshape([entry["position"][:2] for entry in entries], (-1, 2)))
    kept = shapely.box(*crop).covers(points) if crop else np.ones(len(entries), bool)
    if not shapely.box(*building.bounds).dwithin(points[kept], MAX_DISTANCE_OUTSIDE).any():
        where = f", and the access points {spans(shapely.total_bounds(points))}" if entries else ""
        raise InputError(
            f"no access point is near the walls. The walls span {spans(building.bounds)}{where}. "
            "Check their units and floors, or move the drawing with `shift`"
        )
    return list(compress(entries, kept))


def _from_rows(
    rows: Sequence[Mapping[str, Any]], floors: Mapping[int, int], ceiling_height: float
) -> list[Entry]:
    """Entries for rows with `x`, `y` and any other keys of an access point.

    `floors` maps the drawing's levels to storeys; rows on other levels are left out.
    """
    entries = []
    for number, row in enumerate(rows, 1):
        rest = dict(row)
        x, y, z, level = rest.pop("x"), rest.pop("y"), rest.pop("z", None), rest.pop("floor", None)
        if level is not None and level not in floors:
            continue
        if z is None:
            z = mounting_height(ceiling_height)
        if level is not None:
            numberings = np.array([[floors[level]], [level]])
            (above,) = above_own_floor(np.array([z]), ceiling_height, *numberings)
            z = floors[level] * ceiling_height + above
        position = [round(float(value), 3) for value in (x, y, z)]
        entries.append({"name": f"ap{number}", "position": position} | rest)
    return entries


def spread(building: Building, count: int | None) -> list[Entry]:
    """Access points at the centres of equal shares of each storey, clear of its walls."""
    floors = sorted({wall.floor for wall in building.walls})
    areas = [standing_area(building, floor) for floor in floors]
    sizes = np.array([area.area for area in areas])
    if count is None:
        counts = np.clip(np.round(sizes / AREA_PER_AP), MIN_SPREAD_APS, MAX_SPREAD_APS).astype(int)
    else:
        counts = np.diff(np.round(np.cumsum([0, *sizes]) / sizes.sum() * count)).astype(int)
    entries: list[Entry] = []
    for floor, area, wanted in zip(floors, areas, counts, strict=True):
        z = floor * building.ceiling_height + mounting_height(building.ceiling_height)
        for x, y in _centres(_candidates(building, floor, area, wanted), wanted).round(2).tolist():
            entries.append({"name": f"ap{len(entries) + 1}", "position": [x, y, round(z, 3)]})
    return entries


def _candidates(building: Building, floor: int, area: shapely.Geometry, wanted: int) -> np.ndarray:
    x0, y0, x1, y1 = area.bounds
    step = max(area.area / max(CANDIDATES, 10 * wanted), (x1 - x0) * (y1 - y0) / 2e6) ** 0.5
    x, y = np.meshgrid(np.arange(x0 + step / 2, x1, step), np.arange(y0 + step / 2, y1, step))
    inside = shapely.contains_xy(area, x, y)
    points = np.column_stack([x[inside], y[inside]])
    walls = shapely.STRtree(shapely.linestrings(building.wall_segments(floor)))
    clear = np.delete(
        points, walls.query(shapely.points(points), "dwithin", MOUNTING_CLEARANCE)[0], axis=0
    )
    return clear if len(clear) >= max(wanted, 1) else points


def _centres(points: np.ndarray, count: int) -> np.ndarray:
    """Lloyd's algorithm from a farthest-point start, ending on distinct `points`."""
    from scipy.spatial import KDTree

    if not (count := min(count, len(points))):
        return np.empty((0, 2))
    outermost = int(np.hypot(*(points - points.mean(axis=0)).T).argmax())
    centres = points[farthest_points(points, count, first=outermost)]
    for _ in range(25):
        owner = KDTree(centres).query(points)[1]
        sizes = np.bincount(owner, minlength=count)[:, None]
        sums = np.column_stack([np.bincount(owner, axis, count) for axis in points.T])
        centres = np.where(sizes > 0, sums / np.maximum(sizes, 1), centres)
    return points[np.unique(KDTree(points).query(centres)[1])]
