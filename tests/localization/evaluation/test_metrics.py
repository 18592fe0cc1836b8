import numpy as np
import pytest
from scipy import stats
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor

from localization.evaluation import scorer
from localization.evaluation.metrics import accuracy, horizontal_error, ipin_score, mean_interval


def figures(error, floor_error=0.0):
    error = np.array(error, float)
    zeros = np.zeros(len(error))
    labels = {"floor": zeros, "point": np.arange(len(error))}
    labels |= dict.fromkeys(["door_accuracy", "sensed_door_accuracy"], zeros * np.nan)
    answers = {"error_m": error, "located": ~np.isnan(error), "floor_error": zeros + floor_error}
    return accuracy(labels | answers)


def test_figures_of_one_to_eight():
    got = figures(range(1, 9))
    expected = {"mean_error_m": 4.5, "median_error_m": 4.5, "rmse_m": 25.5**0.5, "max_error_m": 8}
    expected |= {"p75_error_m": 6.25, "p80_error_m": 6.6, "p95_error_m": 7.65, "ipin_score_m": 6.5}
    assert {name: got[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(("floors", "score"), [(0, 5), (1, 20), (-1, 20), (2, 35)])
def test_ipin_adds_fifteen_metres_a_floor(floors, score):
    assert ipin_score(np.array([5.0]), np.array([floors])) == score


def test_queries_that_nobody_can_answer_lower_the_share_and_not_the_error():
    error = horizontal_error([[3, 4], [np.nan, 0], [np.inf, 0], [0, 1]], np.zeros((4, 2)))
    got = figures(error, [0, 0, 0, 1])
    assert (got["located_share"], got["mean_error_m"], got["floor_hit_rate"]) == (0.5, 3, 0.5)
    assert figures([np.nan]) == {"queries": 1, "located_share": 0}


def test_interval_matches_scipy():
    error = np.random.default_rng(1).gamma(2, size=200)
    expected = stats.bootstrap([error], np.mean, method="percentile", rng=0).confidence_interval
    assert mean_interval(error, np.arange(200)) == pytest.approx(expected, abs=0.025)


def test_repeating_scans_at_a_point_does_not_narrow_the_interval():
    error, point = np.random.default_rng(1).gamma(2, size=30), np.arange(30)
    repeated = mean_interval(error.repeat(50), point.repeat(50))
    assert repeated == pytest.approx(mean_interval(error, point))


def test_interval_covers_the_mean_of_clustered_errors():
    random, point = np.random.default_rng(2), np.arange(60).repeat(5)
    draws = (3 + random.normal(size=60)[point] + random.normal(0, 0.2, 300) for _ in range(200))
    covered = [low < 3 < high for low, high in (mean_interval(draw, point) for draw in draws)]
    assert 0.89 < np.mean(covered) < 0.99


def test_scorer_drives_a_grid_search_in_metres():
    xy = np.random.default_rng(0).uniform(0, 10, (200, 2))
    search = GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [2, 100]}, scoring=scorer)
    search.fit(-xy, xy)
    assert search.best_params_ == {"n_neighbors": 2}
    assert scorer(KNeighborsRegressor(1).fit(-xy, xy), -xy, xy + np.array([3, 4])) == pytest.approx(
        -5
    )
