"""A score in metres, under which declining to answer never helps."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

NOT_HEARD_MARK = 100
"""Public data sets write +100 dBm for not heard. It is read as NaN, never as a strong signal."""
FLOOR_PENALTY_M = 15.0  # for each floor off, by the rules of the IPIN competition
MIN_DECLINE_PENALTY_M = 100.0  # a few test points may span far less than their building


def decline_penalty(*positions: NDArray[np.float64]) -> float:
    """The error that a declined query counts as: more than any answer among these positions."""
    diagonal = np.linalg.norm(np.ptp(np.concatenate(positions), axis=0))
    return max(float(diagonal), MIN_DECLINE_PENALTY_M)


def score_answers(
    answers: ArrayLike, X: Any, y: ArrayLike, weights: ArrayLike | None = None
) -> float:
    """Minus the mean error. A scan that hears nothing counts for no method, whatever it answers."""
    truth = np.asarray(y, float)
    truth = truth.reshape(len(truth), -1)
    error = np.linalg.norm(np.asarray(answers, float).reshape(truth.shape) - truth, axis=1)
    error[~np.isfinite(error)] = decline_penalty(truth)
    weights = np.ones(len(truth)) if weights is None else np.asarray(weights, float)
    rss = np.asarray(X)
    if rss.ndim == 2 and rss.dtype.kind in "fiu":  # a pipeline may take other features
        weights = weights * ~(np.isnan(rss) | (rss == NOT_HEARD_MARK)).all(axis=1)
    return -float(np.average(error, weights=weights)) if weights.any() else np.nan
