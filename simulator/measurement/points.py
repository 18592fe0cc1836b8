"""Points to measure at: given ones, and random ones that stay put when the building changes."""

import numpy as np
import shapely
from numpy.typing import NDArray

from doorwave_base.errors import InputError
from simulator.measurement.randomness import uniforms
from simulator.plan.floors import WALL_CLEARANCE, footprint, standing_area
from simulator.plan.heights import table_points
from simulator.scenario.scenario import Scenario

# Candidates are drawn in a box that is rounded outwards to this grid, so that it seldom changes
# with the outline. The offset keeps its lines off the round numbers at which walls tend to stand.
BOX_GRID, BOX_OFFSET = 16.0, 6.37
CANDIDATES_AT_ONCE = 2**16
MAX_CANDIDATES = 2e8  # about a minute


def given_points(
    scenario: Scenario, where: str, points: tuple[tuple[float, ...], ...]
) -> NDArray[np.float64]:
    """(point, xyz) from a list in the scenario, in which `[x, y]` is on the lowest storey."""
    lowest = scenario.floors[0] * scenario.ceiling_height + scenario.survey.height
    xyz = np.array([(*point, lowest)[:3] for point in points], float)
    try:
        return table_points(scenario, xyz[:, :2], xyz[:, 2])
    except InputError as error:
        raise InputError(f"{scenario.name}: {where}: {error}") from None


def random_points(scenario: Scenario, key: np.uint64, count: int) -> NDArray[np.float64]:
    """Points spread evenly over where people may stand: (point, xyz).

    Each is the first of its own series of candidates to land there. So a new wall or cupboard moves
    only the points that it covers, and more points extend the list.
    """
    floors = scenario.floors
    areas = np.array([standing_area(scenario, floor, WALL_CLEARANCE) for floor in floors])
    shapely.prepare(areas)
    bounds = shapely.total_bounds([footprint(scenario, floor) for floor in floors]) + BOX_OFFSET
    corner = np.floor(bounds[:2] / BOX_GRID) * BOX_GRID - BOX_OFFSET
    size = np.ceil(bounds[2:] / BOX_GRID) * BOX_GRID - BOX_OFFSET - corner
    hit_rate = shapely.area(areas).mean() / size.prod()
    if count > MAX_CANDIDATES * hit_rate:
        raise InputError(
            f"{scenario.name} has too little room to stand in for {count:,} random points; "
            "list them in `points`"
        )
    points, waiting, tried = np.empty((count, 3)), np.arange(count), 0
    while len(waiting):
        tries = int(np.clip(CANDIDATES_AT_ONCE // len(waiting), 1, 1 + 2 / hit_rate))
        series = tried + np.arange(tries)
        draws = uniforms(key, waiting[:, None, None], series[:, None], np.arange(3))
        xy = (corner + size * draws[..., :2]).round(3)
        storey = (draws[..., 2] * len(floors)).astype(int)
        z = (floors[0] + storey) * scenario.ceiling_height + scenario.survey.height
        inside = shapely.contains_xy(areas[storey], xy[..., 0], xy[..., 1])
        found = inside.any(axis=1)
        points[waiting[found]] = np.dstack([xy, z.round(3)])[found, inside[found].argmax(axis=1)]
        waiting, tried = waiting[~found], tried + tries
    return points


def points_by_triangle(scenario: Scenario, key: np.uint64, count: int) -> NDArray[np.float64]:
    """Like `random_points`, but from a triangulation of the floors, so any change moves them all.

    These are the test points that a scenario of format 1 and its seed stand for.
    """
    triangles: list[shapely.Polygon] = []
    heights: list[float] = []
    for floor in scenario.floors:
        area = standing_area(scenario, floor, WALL_CLEARANCE) or footprint(scenario, floor)
        triangles += list(shapely.get_parts(shapely.constrained_delaunay_triangles(area)))
        z = floor * scenario.ceiling_height + scenario.survey.height
        heights += [z] * (len(triangles) - len(heights))
    areas = shapely.area(triangles).cumsum()
    which, u, v = uniforms(key, np.arange(count), np.c_[:3])
    chosen = np.searchsorted(areas, which * areas[-1])
    corners = shapely.get_coordinates(triangles).reshape(-1, 4, 2)[chosen, :3]
    weights = np.column_stack([np.minimum(u, v), abs(u - v), 1 - np.maximum(u, v)])
    xy = (weights[..., None] * corners).sum(axis=1)
    return np.column_stack([xy, np.take(heights, chosen)]).round(3)
