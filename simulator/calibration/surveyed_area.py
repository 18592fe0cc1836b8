"""The area that a survey covers, and a grid over it."""

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree

from doorwave_base.errors import InputError
from simulator.plan.floors import MAX_GRID_POINTS
from simulator.scenario.scenario import Scenario

# Lengths are in units of the survey's own density: the median distance from a point to its first,
# third and sixth nearest neighbour.
MARGIN = 0.4  # of the first: a point stands for the area nearly halfway to the next
SHORT_GAP = 2.0  # of the third: spans the usual holes between scattered points
LONG_GAP = 2.5  # of the sixth: spans the aisle between two walked lines, if no wall is in it
MIN_MARGIN_M, MIN_GAP_M = 0.15, 1.0  # for a survey taken on the move, whose points nearly touch
FLOOR_PHASE = 0.6180339887  # the golden ratio less 1, whose multiples spread evenly modulo 1


def surveyed_grid(
    scenario: Scenario, surveyed: NDArray[np.float64], count: int, spacing: float | None
) -> NDArray[np.float64]:
    """About `count` points (x, y, z) between the `surveyed` ones, or as many as `spacing` gives."""
    floor = scenario.floor_at(surveyed[:, 2])
    storeys = {int(number): surveyed[floor == number] for number in np.unique(floor)}
    walls = {n: shapely.STRtree(shapely.linestrings(scenario.wall_segments(n))) for n in storeys}
    areas = {n: _surveyed_area(points[:, :2], walls[n]) for n, points in storeys.items()}
    spacing = spacing or np.sqrt(sum(wide.area for _, wide in areas.values()) / count)
    parts = []
    for number, (between, wide) in areas.items():
        # Floors share no (x, y), since many learners take that for the name of a point.
        xy = _grid_over(wide, spacing, (0.5 + number * FLOOR_PHASE) % 1)
        nearest = storeys[number][KDTree(storeys[number][:, :2]).query(xy)[1]]
        hidden = _crosses_a_wall(
            shapely.linestrings(np.stack([xy, nearest[:, :2]], 1)), walls[number]
        )
        kept = ~hidden | shapely.contains_xy(between, *xy.T)
        parts.append(np.column_stack([xy.round(3), nearest[:, 2]])[kept])
    return np.concatenate(parts)


def _surveyed_area(
    xy: NDArray, walls: shapely.STRtree
) -> tuple[shapely.Geometry, shapely.Geometry]:
    """The alpha shape of the points (their Delaunay triangles, less the long ones), and the same
    with a margin round it and round lone points and lines."""
    xy = np.unique(xy, axis=0)
    neighbours = np.minimum([2, 4, 7], len(xy))
    first, third, sixth = np.median(KDTree(xy).query(xy, neighbours)[0], axis=0)

    def is_spanned(edges: NDArray[np.object_]) -> NDArray[np.bool_]:
        length = shapely.length(edges)
        is_short = length <= max(SHORT_GAP * third, MIN_GAP_M)
        return is_short | ((length <= LONG_GAP * sixth) & ~_crosses_a_wall(edges, walls))

    points = shapely.multipoints(xy)
    edges = shapely.get_parts(shapely.delaunay_triangles(points, only_edges=True))
    triangles = shapely.get_parts(shapely.delaunay_triangles(points))
    corners = shapely.get_coordinates(triangles).reshape(-1, 4, 2)
    sides = np.stack([corners[:, :-1], corners[:, 1:]], axis=2).reshape(-1, 2, 2)
    whole = is_spanned(shapely.linestrings(sides)).reshape(-1, 3).all(axis=1)
    between = shapely.union_all(triangles[whole])
    lines = edges[is_spanned(edges) & ~shapely.covered_by(edges, between)]
    parts = [between, points, *lines]
    return between, shapely.union_all(shapely.buffer(parts, max(MARGIN * first, MIN_MARGIN_M)))


def _crosses_a_wall(lines: NDArray[np.object_], walls: shapely.STRtree) -> NDArray[np.bool_]:
    return np.isin(np.arange(len(lines)), walls.query(lines, "crosses")[0])


def _grid_over(area: shapely.Geometry, spacing: float, phase: float) -> NDArray[np.float64]:
    x0, y0, x1, y1 = area.bounds
    if (x1 - x0) * (y1 - y0) / spacing**2 > MAX_GRID_POINTS:
        raise InputError(f"a `spacing` of {spacing:g} m makes too many points")
    start = phase * spacing
    x, y = np.meshgrid(np.arange(x0 + start, x1, spacing), np.arange(y0 + start, y1, spacing))
    inside = shapely.contains_xy(area, x, y)
    return np.column_stack([x[inside], y[inside]])
