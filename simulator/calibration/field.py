"""The residual field: what the links' errors have in common with their neighbours'."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from simulator.calibration.regression import IGNORED, Errors, Solution, neighbourhoods
from simulator.scenario.residual import correlation

REGION = 500  # spots
NEGLIGIBLE = 1e-3  # per dB: an unheard link that pulls less than this is left out


def field_weights(
    errors: Errors, level: NDArray[np.float64], spots: NDArray[np.intp] | slice = slice(None)
) -> NDArray[np.float64]:
    """Weights (spot, ap) of the Gaussian process's mean, for errors from `level`."""
    covariance = errors.scatter.covariance(errors.points[spots])
    gap, variance = (errors.value - level)[spots], errors.variance[spots]
    weights = np.zeros(gap.shape)
    telling = (variance < IGNORED / 1000) | (abs(gap) / variance > NEGLIGIBLE)
    for ap, chosen in enumerate(telling.T):
        if chosen.any():
            matrix = covariance[np.ix_(chosen, chosen)] + np.diag(variance[chosen, ap])
            weights[chosen, ap] = cho_solve(cho_factor(matrix), gap[chosen, ap])
    return errors.scatter.field_db**2 * weights


def centred(solution: Solution, errors: Errors, heard_share: NDArray[np.float64]) -> Solution:
    """Each power takes over its field's mean where it is heard, so physics alone is unbiased."""
    field = field_db(errors, solution.level)
    shift = (heard_share * field).sum(axis=0) / (heard_share.sum(axis=0) + 1)
    return solution._replace(power_db=solution.power_db + shift, level=solution.level + shift)


def field_db(errors: Errors, level: NDArray[np.float64]) -> NDArray[np.float64]:
    """The process's mean at the spots themselves, solved region by region."""
    field = np.empty(level.shape)
    for spots in neighbourhoods(errors.points, REGION):
        points = errors.points[spots]
        near = correlation(points, points, errors.scatter.distance)
        field[spots] = near @ field_weights(errors, level, spots)
    return field
