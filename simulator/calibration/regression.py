"""Censored regression with spatially correlated errors.

A link's level is a linear model, plus a smooth field of its access point, plus fading, plus the
error of its mean. Each pass solves for the coefficients by generalized least squares, takes one
restricted-likelihood step in the field's size and reach, and replaces each unheard link by the
Gaussian observation that has the same effect (expectation propagation).
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.optimize import lsq_linear
from scipy.spatial.distance import cdist

from simulator.calibration.hearing import Censoring
from simulator.measurement.fields import FADING_DISTANCE
from simulator.scenario.residual import correlation

BLOCK = 80  # spots whose errors are correlated with one another; keeps the cost linear
IGNORED = 1e6  # the variance of an observation that says nothing
COMMON_POWER_DB, OWN_POWER_DB = 30.0, 6.0  # priors: the receiver's gain is in the common part
OUTLIER = 3.5  # standard deviations, beyond which a link counts less


class Observed(NamedTuple):
    """By (spot, ap), but for `points` and the last two."""

    points: NDArray[np.float64]
    level: NDArray[np.float64]  # NaN if never heard
    variance: NDArray[np.float64]
    used: NDArray[np.bool_]
    wait: NDArray[np.float64]  # (spot, 1): log of its scans over the usual number
    deaf_dbm: float


class Linear(NamedTuple):
    """`level + power[ap] + columns @ step`, and what is known of the steps from elsewhere."""

    level: NDArray[np.float64]
    columns: NDArray[np.float64]  # (spot, ap, step)
    rows: NDArray[np.float64]  # `rows @ step - targets` is standard normal
    targets: NDArray[np.float64]
    bounds: NDArray[np.float64]  # (step, 2)


class Scatter(NamedTuple):
    """The errors of the linear model."""

    field_db: float = 4.0
    distance: float = 5.0
    fading_db: float = 3.0

    def covariance(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        field = self.field_db**2 * correlation(points, points, self.distance)
        return field + self.fading_db**2 * correlation(points, points, FADING_DISTANCE)

    def parts(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Half the covariance's derivative by the log of each setting."""
        apart = cdist(points, points)
        field = self.field_db**2 * np.exp(-apart / self.distance)
        fading = self.fading_db**2 * np.exp(-apart / FADING_DISTANCE)
        return np.stack([field, field * apart / self.distance / 2, fading])


class Solution(NamedTuple):
    power_db: NDArray[np.float64]
    step: NDArray[np.float64]
    covariance: NDArray[np.float64]  # of powers, then steps
    level: NDArray[np.float64]
    cost: float  # minus the log evidence, up to a constant of the `Errors`

    @property
    def step_errors(self) -> NDArray[np.float64]:
        return np.sqrt(self.covariance.diagonal()[len(self.power_db) :])


@dataclass(frozen=True)
class Errors:
    """Every link as a Gaussian observation, and how their errors hang together."""

    points: NDArray[np.float64]
    value: NDArray[np.float64]
    variance: NDArray[np.float64]
    scatter: Scatter
    censoring: Censoring
    blocks: list[tuple[NDArray[np.intp], NDArray[np.float64]]]
    """Spots, and their inverse covariance (ap, spot, spot)."""

    @classmethod
    def of(
        cls, points: NDArray, value: NDArray, variance: NDArray, scatter: Scatter, limit: Censoring
    ) -> Self:
        blocks = []
        for spots in neighbourhoods(points, BLOCK):
            own = variance[spots].T[:, :, None] * np.eye(len(spots))
            blocks.append((spots, np.linalg.inv(scatter.covariance(points[spots]) + own)))
        return cls(points, value, variance, scatter, limit, blocks)

    @classmethod
    def first(cls, observed: Observed, scatter: Scatter) -> Self:
        heard = observed.used & np.isfinite(observed.level)
        weakest = float(np.quantile(observed.level[heard], 0.01))
        value = np.where(heard, observed.level, weakest)
        variance = np.where(heard, observed.variance, IGNORED)
        return cls.of(observed.points, value, variance, scatter, Censoring(weakest))

    def only(self, used: NDArray[np.bool_]) -> Self:
        variance = np.where(used, self.variance, IGNORED)
        return self.of(self.points, self.value, variance, self.scatter, self.censoring)


def solve(model: Linear, errors: Errors) -> Solution:
    """The likeliest powers and steps within their bounds."""
    _, aps, steps = model.columns.shape
    gram = np.zeros((aps, steps + 2, steps + 2))
    for spots, inverse in errors.blocks:
        gap = (errors.value - model.level)[spots].T[:, :, None]
        table = np.concatenate([_design(model, spots), gap], axis=2)
        gram += table.transpose(0, 2, 1) @ inverse @ table
    normal = np.zeros((aps + steps + 1,) * 2)
    prior = np.linalg.inv(COMMON_POWER_DB**2 + OWN_POWER_DB**2 * np.eye(aps))
    normal[:aps, :aps] = prior + np.diag(gram[:, 0, 0])
    normal[:aps, aps:], normal[aps:, :aps] = gram[:, 0, 1:], gram[:, 0, 1:].T
    known = np.column_stack([model.rows, model.targets])
    normal[aps:, aps:] = gram[:, 1:, 1:].sum(axis=0) + known.T @ known

    root = cholesky(normal[:-1, :-1])
    target = solve_triangular(root, normal[:-1, -1], trans="T")
    step = np.zeros(0)
    if steps:
        step = lsq_linear(root[aps:, aps:], target[aps:], model.bounds.T, "bvls").x
    power = solve_triangular(root[:aps, :aps], target[:aps] - root[:aps, aps:] @ step)
    ends = np.concatenate([power, step, [-1]])
    cost = ends @ normal @ ends / 2 + np.log(root.diagonal()).sum()
    covariance = cho_solve((root, False), np.eye(aps + steps))
    return Solution(power, step, covariance, model.level + power + model.columns @ step, cost)


def regress(model: Linear, observed: Observed, errors: Errors, passes: int) -> Errors:
    """Errors that suit the model better. A few passes settle them."""
    for _ in range(passes):
        level, variance, scatter = left_out(model, errors)
        errors = _observations(observed, replace(errors, scatter=scatter), level, variance)
    return errors


def left_out(model: Linear, errors: Errors) -> tuple[NDArray, NDArray, Scatter]:
    """Each link's level and variance as the others predict them, and the next `Scatter`."""
    solution, aps = solve(model, errors), model.level.shape[1]
    steps = np.arange(aps, len(solution.covariance))
    index = np.column_stack([np.arange(aps), np.tile(steps, (aps, 1))])
    covariance = solution.covariance[index[:, :, None], index[:, None]]
    level, variance = np.empty((2, *model.level.shape))
    logs = np.log(errors.scatter)
    slope, information = (np.log(Scatter()) - logs) / 4, np.eye(3) / 4  # a weak prior
    for spots, inverse in errors.blocks:
        weighted = inverse @ _design(model, spots)
        precision = inverse - weighted @ covariance @ weighted.transpose(0, 2, 1)
        pull = (inverse @ (errors.value - solution.level)[spots].T[:, :, None])[:, :, 0]
        own = precision.diagonal(axis1=1, axis2=2).clip(min=1e-12)
        level[spots] = errors.value[spots] - (pull / own).T
        variance[spots] = (1 / own.T - errors.variance[spots]).clip(1e-3, 1e4)
        parts = errors.scatter.parts(errors.points[spots])
        moved = (pull @ parts).transpose(1, 0, 2)
        slope += np.einsum("akn,an->k", moved, pull) - (parts * precision.sum(0)).sum((1, 2))
        information += 2 * (moved @ precision @ moved.transpose(0, 2, 1)).sum(axis=0)
    change = np.linalg.solve(information, slope).clip(-0.7, 0.7)
    scatter = np.exp(logs + change).clip((0.05, 1, 0.05), (25, 50, 25))
    return level, variance, Scatter(*scatter.tolist())


def _observations(observed: Observed, errors: Errors, level: NDArray, spread: NDArray) -> Errors:
    """Heard links, with outliers counting less, and a stand-in for each unheard one."""
    heard = observed.used & np.isfinite(observed.level)
    silent, censoring = observed.used & ~heard, errors.censoring
    surprise = np.where(heard, observed.level - level, 0) ** 2 / OUTLIER**2
    variance = np.where(heard, np.maximum(observed.variance, surprise - spread), IGNORED)
    value = np.where(heard, observed.level, level)
    if silent.any():
        wait, used = np.broadcast_to(observed.wait, level.shape), observed.used
        censoring = censoring.refitted(value[used], spread[used], heard[used], wait[used])
        mean, width = level[silent], spread[silent]
        slope, curvature = censoring.trusted(observed.deaf_dbm).pull(mean, width, wait[silent])
        precision = (-curvature / (1 + curvature * width)).clip(min=1 / IGNORED)
        # Half steps, since neighbours all move at once.
        before = 1 / errors.variance[silent]
        weighted = precision * mean + slope * (1 + precision * width)
        variance[silent] = 2 / (precision + before)
        value[silent] = (weighted + before * errors.value[silent]) / (precision + before)
    return Errors.of(observed.points, value, variance, errors.scatter, censoring)


def _design(model: Linear, spots: NDArray[np.intp]) -> NDArray[np.float64]:
    """(ap, spot, its power and then the steps)."""
    columns = model.columns[spots].transpose(1, 0, 2)
    return np.concatenate([np.ones((*columns.shape[:2], 1)), columns], axis=2)


def neighbourhoods(points: NDArray[np.float64], most: int) -> list[NDArray[np.intp]]:
    """Groups of at most `most` points, by halving along the longest side."""
    if len(points) <= most:
        return [np.arange(len(points))]
    order = points[:, np.ptp(points, axis=0).argmax()].argsort(kind="stable")
    halves = np.array_split(order, 2)
    return [half[group] for half in halves for group in neighbourhoods(points[half], most)]
