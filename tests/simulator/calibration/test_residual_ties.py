"""A residual belongs to its access points, and to its floors."""

import numpy as np
import pytest

from doorwave_base.errors import InputError
from simulator import Scenario
from simulator.scenario.residual import residual_db

A, B = {"name": "a", "position": [1, 1, 2]}, {"name": "b", "position": [5, 1, 2]}
FIELD = {"distance": 8, "points": [[0, 0, 1]], "weights_db": {"a": [3], "b": [1]}}


@pytest.fixture
def fitted():
    residual = FIELD | {"shadowing_db": 5, "storey_height": 3}
    scenario = Scenario(access_points=[A, B], residual=residual, noise={"shadowing_db": 1})
    return Scenario.from_toml(scenario.to_toml())


def test_moving_or_renaming_is_refused(fitted):
    with pytest.raises(InputError, match=r"b has moved from \[5.0, 1.0, 2.0\]"):
        fitted.replace(access_points=[A, B | {"position": [6, 1, 2]}])
    with pytest.raises(InputError, match="fitted to b, and the scenario now has c"):
        fitted.replace(access_points=[A, B | {"name": "c"}])


def test_adding_or_removing_keeps_it(fitted):
    for access_points in [A], [A, B, A | {"name": "c"}]:
        assert fitted.replace(access_points=access_points).residual == fitted.residual


def test_dropping_it_restores_the_shadowing(fitted):
    bare = fitted.without_residual()
    assert (bare.residual, bare.noise.shadowing_db, bare.noise.shadowing_distance) == (None, 5, 8)


def test_it_stays_on_its_own_floor(fitted):
    same, above = residual_db(fitted.residual, ["a"], np.array([[3.0, 0, 1], [0, 0, 4]]))[:, 0]
    assert (same, above) == pytest.approx([3 * np.exp(-3 / 8), 3 * np.exp(-23 / 8)])
