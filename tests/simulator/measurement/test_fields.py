import numpy as np
import pytest
from scipy import stats

from simulator import generate
from simulator.measurement.fields import DROPS, VERY_BAD, link_kinds, shadowing_and_fading_db
from simulator.scenario.noise import Noise

NAMES = [f"ap{n}" for n in range(400)]
POINTS = np.random.default_rng(0).uniform(0, 300, (200, 3))


def correlation(noise, step):
    here, there = (
        shadowing_and_fading_db(noise, 0, NAMES, points) for points in (POINTS, POINTS + step)
    )
    return np.corrcoef(here.ravel(), there.ravel())[0, 1]


@pytest.mark.parametrize("step", [(1, 0, 0), (0, 5, 0), (6, 0, 8)])
def test_shadowing_correlation_falls_exponentially(step):
    noise = Noise(shadowing_distance=5, fading_db=0)
    assert correlation(noise, step) == pytest.approx(np.exp(-np.linalg.norm(step) / 5), abs=0.02)


def test_shadowing_is_gaussian_of_the_set_size():
    values = shadowing_and_fading_db(Noise(shadowing_db=5, fading_db=0), 0, NAMES, POINTS)
    assert values.std() == pytest.approx(5, rel=0.02)
    assert stats.kstest(values.ravel() / 5, "norm").statistic < 0.01


def test_fading_is_new_a_short_step_away():
    noise = Noise(shadowing_db=0, fading_db=2.5)
    assert shadowing_and_fading_db(noise, 0, NAMES, POINTS).std() == pytest.approx(2.5, rel=0.02)
    assert correlation(noise, (0.001, 0, 0)) > 0.95
    assert abs(correlation(noise, (0.15, 0, 0))) < 0.03


def test_shares_of_bad_links():
    kinds = link_kinds(Noise(drop_links=0.2, very_bad_share=0.1), 0, NAMES, POINTS)
    assert np.mean(kinds >= DROPS) == pytest.approx(0.2, abs=0.01)
    assert np.mean(kinds == VERY_BAD) == pytest.approx(0.02, abs=0.003)


def test_clutter_is_fixed_across_time_and_door_states(only):
    survey = only(shadowing_db=3, fading_db=2)
    assert survey.clutter_db.std() > 2.5
    assert abs(survey.error - survey.clutter_db).max() < 1e-4


def test_survey_and_test_share_the_world_but_not_the_noise(labs):
    points = [[x, 3.0] for x in range(1, 20, 2)]
    test = {
        "points": points,
        "seconds": 7200,
        "interval_seconds": 0,
        "start_hours": 0,
        "devices": ["reference"],
    }
    scenario = labs.replace(survey={"points": points, "hours": 2}, test=test, noise={"drift_db": 0})
    data = generate(scenario).compute()
    for name in "clutter_db", "drop_rate", "mean_dbm":
        np.testing.assert_allclose(data["survey"][name], data["test"][name], atol=1e-3)
    assert data["test"].drop_rate.max() > 0
    a, b = (g.rss - g.mean_dbm - g.clutter_db for g in (data["survey"], data["test"]))
    a, b = a - a.mean("time"), b - b.mean("time")
    assert abs((a * b).mean() / (a.std() * b.std())) < 0.02
