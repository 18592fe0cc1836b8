import numpy as np
import pytest

from doorwave_base.errors import InputError
from simulator import Scenario, generate, trace
from simulator.scenario.residual import residual_db

NAMES = ["a.1 é", "b"]
TABLE = {"distance": 2, "points": [[0, 0, 1], [4, 0, 1]], "weights_db": {"A.1 é": [3, -1]}}


@pytest.fixture
def plan():
    return Scenario(access_points=[{"name": name, "position": [1, 1, 2]} for name in NAMES])


def test_generate_adds_the_field_after_a_round_trip(plan):
    plan = plan.replace(survey={"points": [[2, 0, 1]], "hours": 0.01}, noise={"enabled": False})
    corrected = Scenario.from_toml(plan.replace(residual=TABLE).to_toml())
    change = generate(corrected)["survey"]["rss"] - generate(plan)["survey"]["rss"]
    assert change.to_numpy()[0, 0] == pytest.approx([2 / np.e, 0], abs=1e-4)


def test_every_entry_point_adds_the_field(plan):
    wall = {"points": [[1.5, -5], [1.5, 5]], "material": "brick"}
    plan = plan.replace(walls=[wall], doors=[{"name": "d", "points": [[1.5, 0], [1.5, 1]]}])
    bare, corrected = (trace(s, [[2, 0, 1]]) for s in (plan, plan.replace(residual=TABLE)))
    change = corrected.rss_array([[0], [1]]) - bare.rss_array([[0], [1]])
    np.testing.assert_allclose(change[:, 0], [[2 / np.e, 0]] * 2, atol=1e-3)
    before, after = (radio_map.paths(0, NAMES[0], [[1]])[0] for radio_map in (bare, corrected))
    assert after.power_dbm - before.power_dbm == pytest.approx(2 / np.e)


def test_the_field_passes_to_a_replacement_and_stays_behind_in_a_move(plan):
    changes = [{"day": 1, "replace": {NAMES[0]: "new"}}, {"day": 2, "move": {"new": [3, 1, 2]}}]
    survey = {"points": [[2, 0, 1]], "scans": 3, "rate_hz": 1 / 86_401}
    plan = plan.replace(survey=survey, changes=changes, noise={"enabled": False})
    bare, corrected = (generate(s)["survey"].rss[0] for s in (plan, plan.replace(residual=TABLE)))
    expected = [[2 / np.e, 0, np.nan], [np.nan, 0, 2 / np.e], [np.nan, 0, 0]]
    np.testing.assert_allclose(corrected - bare, expected, atol=1e-3)


def test_a_point_has_the_same_value_in_any_batch(plan):
    rng = np.random.default_rng(0)
    weights = {name: rng.normal(size=301).tolist() for name in NAMES}
    table = {"distance": 3, "points": rng.random((301, 3)).tolist(), "weights_db": weights}
    residual, points = plan.replace(residual=table).residual, rng.random((50, 3))
    alone = [residual_db(residual, NAMES, point[None])[0] for point in points]
    assert np.array_equal(residual_db(residual, NAMES, points), alone)


def test_weights_must_match_points(plan):
    with pytest.raises(InputError, match="weights_db, b: 1 weights for 2 points"):
        plan.replace(residual=TABLE | {"weights_db": {"b": [1]}})
