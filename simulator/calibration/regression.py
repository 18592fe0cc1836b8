"""Censored regression with spatially correlated errors.

A link's level is a linear model, plus the shadowing of its access point, plus fading, plus the
error of its mean. Each pass solves for the coefficients by generalized least squares, takes one
restricted maximum likelihood (REML) step in the `ErrorModel`, and replaces each unheard link by
the Gaussian observation that has the same effect (expectation propagation).
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.optimize import lsq_linear
from scipy.spatial.distance import cdist

from doorwave_base.arrays import median_split
from simulator.calibration.detection import Censoring
from simulator.measurement.fields import FADING_DISTANCE
from simulator.scenario.residual import correlation

MAX_BLOCK_POINTS = 80  # errors are correlated within a block only, which keeps the cost linear
IGNORED_VARIANCE = 1e6  # of an observation that says nothing
COMMON_POWER_DB = 30.0  # prior spread of what all powers share, the receiver's gain included
OWN_POWER_DB = 6.0  # prior spread of one access point's power: a factor of four
DEVICE_OFFSET_DB = 15.0  # prior spread; wide, so that the survey decides
OUTLIER_DEVIATIONS = 3.5  # beyond this a link counts less; 1 in 2,000 normal errors gets there


class LinkLevels(NamedTuple):
    """What the survey measured. `level`, `variance` and `used` are (point, ap)."""

    points: NDArray[np.float64]
    level: NDArray[np.float64]  # NaN if never heard
    variance: NDArray[np.float64]
    used: NDArray[np.bool_]
    log_scans: NDArray[np.float64]  # (point, 1): log of its scans over the median number
    silent_dbm: float  # under this, the receiver's sensitivity explains silence

    def at(self, chosen: NDArray[np.bool_]) -> Self:
        """With the links of the `chosen` points alone in use."""
        return self._replace(used=self.used & chosen[:, None])

    def of_aps(self, aps: NDArray[np.intp]) -> Self:
        level, variance, used = self.level[:, aps], self.variance[:, aps], self.used[:, aps]
        return self._replace(level=level, variance=variance, used=used)


class LinearModel(NamedTuple):
    """`level + power[ap] + columns @ step`, and what is known of the steps from elsewhere."""

    level: NDArray[np.float64]
    columns: NDArray[np.float64]  # (point, ap, step)
    rows: NDArray[np.float64]  # `rows @ step - targets` is standard normal
    targets: NDArray[np.float64]
    bounds: NDArray[np.float64]  # (step, 2)

    @classmethod
    def unbounded(cls, level: NDArray, columns: NDArray, prior_sd: NDArray) -> Self:
        """With a normal prior round 0 on each step."""
        bounds = np.tile([-np.inf, np.inf], (len(prior_sd), 1))
        return cls(level, columns, np.diag(1 / prior_sd), np.zeros(len(prior_sd)), bounds)

    def design(self, points: NDArray[np.intp]) -> NDArray[np.float64]:
        """Each access point's design matrix: (ap, point, its power and then the steps)."""
        columns = self.columns[points].transpose(1, 0, 2)
        return np.concatenate([np.ones((*columns.shape[:2], 1)), columns], axis=2)


class ErrorModel(NamedTuple):
    """Shadowing and fading, both with exponential correlation. The defaults are a weak prior."""

    shadowing_db: float = 4.0
    distance: float = 5.0
    fading_db: float = 3.0

    def covariance(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        shadowing = self.shadowing_db**2 * correlation(points, points, self.distance)
        return shadowing + self.fading_db**2 * correlation(points, points, FADING_DISTANCE)

    def half_derivatives(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Half the covariance's derivative by the log of each setting."""
        apart = cdist(points, points)
        shadowing = self.shadowing_db**2 * np.exp(-apart / self.distance)
        fading = self.fading_db**2 * np.exp(-apart / FADING_DISTANCE)
        return np.stack([shadowing, shadowing * apart / self.distance / 2, fading])


class Solution(NamedTuple):
    power_db: NDArray[np.float64]
    step: NDArray[np.float64]
    covariance: NDArray[np.float64]  # of powers, then steps
    level: NDArray[np.float64]
    cost: float  # minus the log evidence, up to a constant of the `Observations`

    @property
    def step_errors(self) -> NDArray[np.float64]:
        return np.sqrt(self.covariance.diagonal()[len(self.power_db) :])


@dataclass(frozen=True)
class Observations:
    """Every link, heard or not, as a Gaussian observation with correlated errors."""

    points: NDArray[np.float64]
    value: NDArray[np.float64]
    variance: NDArray[np.float64]
    error_model: ErrorModel
    censoring: Censoring
    blocks: list[tuple[NDArray[np.intp], NDArray[np.float64]]]
    """Neighbouring points, and their inverse covariance (ap, point, point)."""

    @classmethod
    def of(
        cls,
        points: NDArray,
        value: NDArray,
        variance: NDArray,
        error_model: ErrorModel,
        censoring: Censoring,
    ) -> Self:
        blocks = []
        for block in median_split(points, MAX_BLOCK_POINTS):
            own = variance[block].T[:, :, None] * np.eye(len(block))
            blocks.append((block, np.linalg.inv(error_model.covariance(points[block]) + own)))
        return cls(points, value, variance, error_model, censoring, blocks)

    @classmethod
    def first(cls, observed: LinkLevels, error_model: ErrorModel) -> Self:
        """The heard links alone, as a start."""
        heard = observed.used & np.isfinite(observed.level)
        weakest = float(np.quantile(observed.level[heard], 0.01))
        value = np.where(heard, observed.level, weakest)
        variance = np.where(heard, observed.variance, IGNORED_VARIANCE)
        return cls.of(observed.points, value, variance, error_model, Censoring(weakest))


def solve(model: LinearModel, observations: Observations) -> Solution:
    """The likeliest powers and steps within their bounds, by generalized least squares."""
    _, aps, steps = model.columns.shape
    # [X y]' inv(K) [X y] for each access point. The misfit y rides along as the last column.
    gram = np.zeros((aps, steps + 2, steps + 2))
    for block, inverse in observations.blocks:
        misfit = (observations.value - model.level)[block].T[:, :, None]
        table = np.concatenate([model.design(block), misfit], axis=2)
        gram += table.transpose(0, 2, 1) @ inverse @ table

    normal = np.zeros((aps + steps + 1,) * 2)
    power_prior = np.linalg.inv(COMMON_POWER_DB**2 + OWN_POWER_DB**2 * np.eye(aps))
    known = np.column_stack([model.rows, model.targets])
    normal[:aps, :aps] = power_prior + np.diag(gram[:, 0, 0])
    normal[:aps, aps:] = gram[:, 0, 1:]
    normal[aps:, :aps] = gram[:, 0, 1:].T
    normal[aps:, aps:] = gram[:, 1:, 1:].sum(axis=0) + known.T @ known

    # In the Cholesky factor the steps stand alone, so only they need the bounded solver.
    root = cholesky(normal[:-1, :-1])
    target = solve_triangular(root, normal[:-1, -1], trans="T")
    step = np.zeros(0)
    if steps:
        step = lsq_linear(root[aps:, aps:], target[aps:], model.bounds.T, "bvls").x
    power = solve_triangular(root[:aps, :aps], target[:aps] - root[:aps, aps:] @ step)
    coefficients = np.concatenate([power, step, [-1]])
    cost = coefficients @ normal @ coefficients / 2 + np.log(root.diagonal()).sum()
    covariance = cho_solve((root, False), np.eye(aps + steps))
    return Solution(power, step, covariance, model.level + power + model.columns @ step, cost)


def regress(
    model: LinearModel, observed: LinkLevels, observations: Observations, passes: int
) -> Observations:
    """Observations that suit the model better. A few passes settle them."""
    for _ in range(passes):
        level, variance, error_model = leave_one_out(model, observations)
        observations = replace(observations, error_model=error_model)
        observations = _updated(observed, observations, level, variance)
    return observations


def leave_one_out(
    model: LinearModel, observations: Observations
) -> tuple[NDArray, NDArray, ErrorModel]:
    """Each link's level and variance as the others predict them, and the next `ErrorModel`.

    Both come from P = inv(K) - inv(K) X C X' inv(K), where C is the coefficients' covariance. A
    link's error when left out is (P y)_i / P_ii. For REML, the score in a setting with
    D = dK / 2 is y' P D P y - tr(P D), and the average information is 2 y' P D P D' P y.
    """
    solution = solve(model, observations)
    aps = len(solution.power_db)
    steps = np.arange(aps, len(solution.covariance))
    own = np.column_stack([np.arange(aps), np.tile(steps, (aps, 1))])
    covariance = solution.covariance[own[:, :, None], own[:, None]]
    level, variance = np.empty((2, *model.level.shape))
    logs = np.log(observations.error_model)
    information = np.eye(3) / 4  # a prior of 2 on the log of each setting
    score = (np.log(ErrorModel()) - logs) / 4
    for block, inverse in observations.blocks:
        weighted = inverse @ model.design(block)
        p = inverse - weighted @ covariance @ weighted.transpose(0, 2, 1)
        p_y = (inverse @ (observations.value - solution.level)[block].T[:, :, None])[:, :, 0]
        p_ii = p.diagonal(axis1=1, axis2=2).clip(min=1e-12)
        level[block] = observations.value[block] - (p_y / p_ii).T
        variance[block] = (1 / p_ii.T - observations.variance[block]).clip(1e-3, 1e4)
        d = observations.error_model.half_derivatives(observations.points[block])
        d_p_y = (p_y @ d).transpose(1, 0, 2)
        score += np.einsum("akn,an->k", d_p_y, p_y) - (d * p.sum(0)).sum((1, 2))
        information += 2 * (d_p_y @ p @ d_p_y.transpose(0, 2, 1)).sum(axis=0)
    change = np.linalg.solve(information, score).clip(-0.7, 0.7)  # a factor of two at most
    settings = np.exp(logs + change).clip((0.05, 1, 0.05), (25, 50, 25))
    return level, variance, ErrorModel(*settings.tolist())


def _updated(
    observed: LinkLevels, old: Observations, predicted: NDArray, predicted_variance: NDArray
) -> Observations:
    """Heard links, with outliers counting less, and a stand-in for each unheard one."""
    heard = observed.used & np.isfinite(observed.level)
    silent = observed.used & ~heard
    needed = np.where(heard, observed.level - predicted, 0) ** 2 / OUTLIER_DEVIATIONS**2
    variance = np.maximum(observed.variance, needed - predicted_variance)
    variance = np.where(heard, variance, IGNORED_VARIANCE)
    value = np.where(heard, observed.level, predicted)
    censoring = old.censoring
    if silent.any():
        log_scans = np.broadcast_to(observed.log_scans, predicted.shape)
        arrays = value, predicted_variance, heard, log_scans
        censoring = censoring.refitted(*(array[observed.used] for array in arrays))
        mean, spread = predicted[silent], predicted_variance[silent]
        trusted = censoring.trusted(observed.silent_dbm)
        slope, curvature = trusted.derivatives(mean, spread, log_scans[silent])
        precision = (-curvature / (1 + curvature * spread)).clip(min=1 / IGNORED_VARIANCE)
        weighted = precision * mean + slope * (1 + precision * spread)
        # Damped by a half, since neighbours all move at once.
        before = 1 / old.variance[silent]
        variance[silent] = 2 / (precision + before)
        value[silent] = (weighted + before * old.value[silent]) / (precision + before)
    return Observations.of(observed.points, value, variance, old.error_model, censoring)
