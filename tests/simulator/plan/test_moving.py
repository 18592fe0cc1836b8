import numpy as np
import pytest

from simulator import Scenario, trace
from simulator.plan.moving import moved_table

TABLE = {
    "walls": [
        {"loss_db": 8, "points": [[0, 0], [10, 0], [10, 6], [0, 6], [0, 0]]},
        {"loss_db": 12, "points": [[4, 0], [4, 6]]},
    ],
    "doors": [{"name": "door", "points": [[4, 1], [4, 2]]}],
    "access_points": [
        {"name": "a", "position": [1, 2, 2], "antenna": "directional", "azimuth_deg": 20}
    ],
    "survey": {"points": [[2, 5], [8, 3, 1]]},
}


@pytest.mark.parametrize("seed", range(4))
def test_a_moved_scenario_has_the_same_map_at_moved_points(seed):
    rng = np.random.default_rng(seed)
    angle, shift = rng.uniform(0, 7), rng.uniform(-500, 500, 2)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    matrix = turn * [1, (-1) ** seed]
    moved = Scenario.from_dict(moved_table(TABLE, matrix, shift, floors=seed))
    points = rng.uniform(0.5, [9.5, 5.5, 2], (20, 3))
    there = np.column_stack([points[:, :2] @ matrix.T + shift, points[:, 2] + 3 * seed])
    expected = trace(Scenario.from_dict(TABLE), points).rss_array([[0], [1]])
    found = trace(moved, there).rss_array([[0], [1]])
    assert found.clip(min=-100) == pytest.approx(expected.clip(min=-100), abs=0.1)
    assert moved.survey.points[1] == pytest.approx(
        [*(matrix @ [8, 3] + shift), 1 + 3 * seed], abs=1e-3
    )


def test_a_mirror_swaps_the_side_that_a_leaf_swings_to():
    table = {"doors": [{"points": [[0, 0], [1, 0]], "swing": "left"}]}
    assert moved_table(table, [[1, 0], [0, -1]], [0, 0])["doors"][0]["swing"] == "right"
    assert moved_table(table, [[0, -2], [2, 0]], [0, 0])["doors"][0]["swing"] == "left"
