"""The censored regression, against dense formulas, scikit-learn and quadrature."""

import numpy as np
import pytest
from pytest import approx
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from simulator.calibration import regression
from simulator.calibration.detection import Censoring
from simulator.calibration.kriging import field_db
from simulator.calibration.regression import (
    ErrorModel,
    LinearModel,
    LinkLevels,
    Observations,
    regress,
    solve,
)

ERROR_MODEL = ErrorModel(shadowing_db=4, distance=6, fading_db=2)


def problem(count, aps, error_model=ERROR_MODEL):
    """Levels with a slope of -3, and a model that starts from a slope of 0."""
    rng = np.random.default_rng(1)
    points = rng.uniform(0, 30, (count, 3)) * [1, 1, 0]
    columns = rng.uniform(0, 10, (count, aps, 1))
    root = np.linalg.cholesky(error_model.covariance(points))
    level = -60 - 3 * columns[..., 0] + root @ rng.normal(size=(count, aps))
    unbounded = np.array([[-np.inf, np.inf]])
    model = LinearModel(
        np.full(level.shape, -60.0), columns, np.eye(1) / 10, np.zeros(1), unbounded
    )
    used, log_scans = np.ones(level.shape, bool), np.zeros((count, 1))
    return model, LinkLevels(points, level, np.full(level.shape, 0.01), used, log_scans, np.inf)


def test_solve_is_generalized_least_squares():
    model, observed = problem(30, 3)
    solution = solve(model, Observations.first(observed, ERROR_MODEL))
    design = np.hstack([np.kron(np.eye(3), np.ones((30, 1))), model.columns.T.reshape(-1, 1)])
    observations = np.kron(np.eye(3), ERROR_MODEL.covariance(observed.points) + 0.01 * np.eye(30))
    prior = np.diag([regression.OWN_POWER_DB**2] * 3 + [100.0])
    prior[:3, :3] += regression.COMMON_POWER_DB**2
    gap = (observed.level - model.level).T.ravel()
    expected = prior @ design.T @ np.linalg.solve(design @ prior @ design.T + observations, gap)
    assert [*solution.power_db, *solution.step] == approx(expected)


def test_steps_stay_within_bounds():
    model, observed = problem(30, 3)
    bounded = model._replace(bounds=np.array([[-1.0, 1.0]]))
    assert solve(bounded, Observations.first(observed, ERROR_MODEL)).step == approx([-1])


def test_the_field_is_a_gaussian_process():
    model, observed = problem(100, 2)
    process = GaussianProcessRegressor(16 * Matern(6, nu=0.5), alpha=4.01, optimizer=None)
    expected = process.fit(observed.points, observed.level - model.level).predict(observed.points)
    assert field_db(Observations.first(observed, ERROR_MODEL), model.level) == approx(
        expected, abs=0.05
    )


def test_the_error_model_is_learnt():
    truth = ErrorModel(6, 9, 1.5)
    model, observed = problem(160, 30, truth)
    observations = regress(model, observed, Observations.first(observed, ErrorModel()), passes=8)
    assert observations.error_model == approx(truth, rel=0.2)


def test_censoring_removes_the_bias_of_using_only_what_was_heard():
    model, observed = problem(150, 12, ErrorModel(4, 6, 6))
    heard = observed.level > -72
    observed = observed._replace(level=np.where(heard, observed.level, np.nan))

    def fitted(data):
        observations = regress(model, data, Observations.first(data, ErrorModel()), passes=14)
        return solve(model, observations).step[0], observations.censoring.limit_dbm

    assert fitted(observed._replace(used=heard))[0] > -2
    slope, limit = fitted(observed)
    assert slope == approx(-3, abs=0.2)
    assert limit == approx(-72, abs=1)


@pytest.mark.parametrize("level", [-100.0, -88.0, -75.0])
def test_the_effect_of_silence_matches_quadrature(level):
    x = np.linspace(level - 50, level + 50, 20001)
    density = norm.pdf(x, level, 5) * (0.02 + 0.98 * norm.cdf(-90, x, 3))
    mean = np.average(x, weights=density)
    slope, curvature = Censoring(-90, 3, 0.02).derivatives(
        np.array(level), np.array(25.0), np.array(0)
    )
    assert level + 25 * slope == approx(mean)
    assert 25 + 625 * curvature == approx(np.average((x - mean) ** 2, weights=density))


def test_silence_that_sensitivity_does_not_explain_says_less():
    curve = Censoring(-75, 5)
    assert curve.trusted(silent_dbm=-74) == curve
    assert curve.trusted(silent_dbm=-100).limit_dbm == -65
