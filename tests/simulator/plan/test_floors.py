import tracemalloc

import numpy as np
import pytest
import shapely

import scenarios
from doorwave_base.errors import InputError
from simulator.plan.floors import WALL_CLEARANCE, grid, standing_area


def square(x):
    return [[x, 2], [x + 2, 2], [x + 2, 4], [x, 4]]


def test_nobody_stands_in_a_void_furniture_a_column_or_a_closed_area(room):
    scenario = room(
        voids=[{"points": square(0)}],
        furniture=[{"points": square(2), "height": 0.7, "material": "wood"}],
        columns=[{"points": square(4)}],
        closed_areas=[{"points": square(6)}],
    )
    assert standing_area(scenario, 0).area == pytest.approx(60 - 16, abs=0.01)
    x, y, _ = grid(scenario, 1).T
    assert len(x) == 44
    assert not ((x < 8) & (abs(y - 3) < 1)).any()


@pytest.mark.parametrize("spacing", [0.1, 0.5, 2])
def test_a_point_on_a_wall_steps_aside_and_none_lands_on_another(spacing):
    scenario = scenarios.load("two-labs")
    xy = grid(scenario, spacing, clearance=WALL_CLEARANCE)[:, :2]
    walls = shapely.multilinestrings(scenario.wall_segments(0))
    assert shapely.distance(walls, shapely.points(xy)).min() > WALL_CLEARANCE - 1e-3
    assert len(np.unique(xy, axis=0)) == len(xy)


def test_a_row_on_a_wall_keeps_its_points_and_stays_a_row(room):
    scenario = room([{"points": [[0, 3], [10, 3]], "material": "brick"}])
    _, y, _ = grid(scenario, 2, clearance=WALL_CLEARANCE).T
    assert y.tolist() == [1] * 5 + [3.2] * 5 + [5] * 5


@pytest.mark.parametrize(("spacing", "limit"), [(0.01, {"max_points": 10**6}), (0.005, {})])
def test_an_oversized_grid_is_refused_before_any_of_it_is_made(spacing, limit):
    scenario = scenarios.load("three-floors")
    tracemalloc.start()
    with pytest.raises(InputError, match=r"makes about .* points, and the limit"):
        grid(scenario, spacing, **limit)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1e6
