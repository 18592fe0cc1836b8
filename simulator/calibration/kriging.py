"""The residual: each access point's shadowing, as the mean of a Gaussian process."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular
from scipy.spatial import KDTree

from doorwave_base.arrays import median_split
from simulator.calibration.regression import IGNORED_VARIANCE, Observations, Solution
from simulator.scenario.residual import correlation

MAX_REGION_POINTS = 500  # solved together; a Cholesky factor of this size takes milliseconds
MIN_WEIGHT = 1e-3  # per dB: an unheard link with less moves the field by hundredths of a dB


def field_weights(
    observations: Observations, level: NDArray, region: NDArray[np.intp] | slice = slice(None)
) -> NDArray[np.float64]:
    """Weights (point, ap) of the process's mean, for misfits from `level`."""
    covariance = observations.error_model.covariance(observations.points[region])
    misfit = (observations.value - level)[region]
    variance = observations.variance[region]
    weights = np.zeros(misfit.shape)
    informative = (variance < IGNORED_VARIANCE / 1000) | (abs(misfit) / variance > MIN_WEIGHT)
    for ap, chosen in enumerate(informative.T):
        if chosen.any():
            matrix = covariance[np.ix_(chosen, chosen)] + np.diag(variance[chosen, ap])
            weights[chosen, ap] = cho_solve(cho_factor(matrix), misfit[chosen, ap])
    return observations.error_model.shadowing_db**2 * weights


def field_db(observations: Observations, level: NDArray[np.float64]) -> NDArray[np.float64]:
    """The process's mean at the survey's own points, solved region by region."""
    field = np.empty(level.shape)
    for region in median_split(observations.points, MAX_REGION_POINTS):
        points = observations.points[region]
        near = correlation(points, points, observations.error_model.distance)
        field[region] = near @ field_weights(observations, level, region)
    return field


def krige(
    observations: Observations, level: NDArray, targets: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The process's mean and variance at `targets`, each (target, ap)."""
    shadowing_db, distance, _ = observations.error_model
    mean, explained = np.zeros((2, len(targets), level.shape[1]))
    for group in median_split(targets, MAX_REGION_POINTS):
        apart = KDTree(targets[group]).query(observations.points)[0]
        region = np.argsort(apart, kind="stable")[:MAX_REGION_POINTS]
        points, variance = observations.points[region], observations.variance[region]
        misfit = (observations.value - level)[region]
        covariance = observations.error_model.covariance(points)
        across = shadowing_db**2 * correlation(points, targets[group], distance)
        for ap, chosen in enumerate(variance.T < IGNORED_VARIANCE):
            if chosen.any():
                matrix = covariance[np.ix_(chosen, chosen)] + np.diag(variance[chosen, ap])
                table = np.column_stack([misfit[chosen, ap], across[chosen]])
                whitened = solve_triangular(cholesky(matrix, lower=True), table, lower=True)
                mean[group, ap] = whitened[:, 0] @ whitened[:, 1:]
                explained[group, ap] = (whitened[:, 1:] ** 2).sum(axis=0)
    return mean, shadowing_db**2 - explained


def centred(solution: Solution, observations: Observations, heard_share: NDArray) -> Solution:
    """Each power takes over its field's mean where it is heard, so physics alone is unbiased."""
    field = field_db(observations, solution.level)
    shift = (heard_share * field).sum(axis=0) / (heard_share.sum(axis=0) + 1)
    return solution._replace(power_db=solution.power_db + shift, level=solution.level + shift)
