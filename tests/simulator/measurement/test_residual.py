import numpy as np
import pytest

from doorwave_base.errors import InputError
from simulator import Scenario, generate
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
