"""Accuracy figures, and confidence intervals that resample test points."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from localization.score import FLOOR_PENALTY_M, score_answers

RESAMPLES = 2000  # an interval's ends then vary by 3 % of its half-width
MAX_DRAWS_AT_ONCE = 2**20  # 8 MB, and all the resamples of up to 500 points
PERCENTILES = {
    "median_error_m": 50,
    "p75_error_m": 75,
    "p80_error_m": 80,
    "p95_error_m": 95,
    "max_error_m": 100,
}


def horizontal_error(xy: ArrayLike, truth: ArrayLike) -> NDArray[np.float64]:
    """In metres; NaN where there is no finite position."""
    offset = np.asarray(xy, float) - np.asarray(truth, float)
    error = np.hypot(offset[:, 0], offset[:, 1])
    return np.where(np.isfinite(error), error, np.nan)


def scorer(estimator: Any, X: ArrayLike, y: ArrayLike) -> float:
    """Score any regressor in metres, as in `GridSearchCV(..., scoring=dw.scorer)`.

    Parameters
    ----------
    estimator : regressor
        A fitted localizer, or any other regressor.
    X : array of shape (scan, access point)
        Readings, in the form that the estimator takes.
    y : array of shape (scan, 2)
        True positions.

    Returns
    -------
    float
        Minus the mean horizontal error, so that greater is better. A scan that is given no
        position counts as the diagonal of the true positions' bounds, and as at least 100 m.
        Scans that hear nothing are left out.
    """
    return score_answers(estimator.predict(X), X, y)


def mean(values: NDArray[Any]) -> float:
    """Of the values that are not NaN; NaN if there are none."""
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan


def ipin_score(error_m: NDArray[np.float64], floor_error: NDArray[np.float64]) -> float:
    """The 75th percentile of error plus 15 m a floor, by the quantile rule of MATLAB."""
    penalized = error_m + FLOOR_PENALTY_M * np.abs(floor_error)
    return float(np.percentile(penalized, 75, method="hazen"))


def mean_interval(values: NDArray[np.float64], point: NDArray[Any]) -> tuple[float, float]:
    """The 95 % bootstrap interval of the mean.

    Whole points are resampled: the scans of one point share its errors, and are not independent.
    """
    known = ~np.isnan(values)
    _, label = np.unique(point[known], return_inverse=True)
    sums, counts = np.bincount(label, values[known]), np.bincount(label)
    if len(sums) < 2:
        return np.nan, np.nan
    totals, at_once = np.column_stack([sums, counts]), max(MAX_DRAWS_AT_ONCE // len(sums), 1)
    resampled = np.vstack(
        [
            _times_drawn(len(sums), min(at_once, RESAMPLES - done), seed=done) @ totals
            for done in range(0, RESAMPLES, at_once)
        ]
    )
    low, high = np.percentile(resampled[:, 0] / resampled[:, 1], [2.5, 97.5])
    return float(low), float(high)


@lru_cache(maxsize=4)  # a report asks for hundreds of intervals over the same number of points
def _times_drawn(points: int, resamples: int, seed: int) -> NDArray[np.float64]:
    """(resample, point): how often each bootstrap resample holds each point."""
    drawn = np.random.default_rng(seed).integers(points, size=(resamples, points))
    cells = drawn + points * np.arange(resamples)[:, None]
    return np.bincount(cells.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)


def accuracy(queries: Mapping[str, NDArray[Any]]) -> dict[str, float]:
    """Every figure for some rows of `Comparison.errors`, given as columns."""
    scored = ~np.isnan(queries["error_m"])
    figures = {"queries": len(scored), "located_share": float(queries["located"].mean())}
    if not scored.any():
        return figures
    error, floors_off = queries["error_m"][scored], queries["floor_error"][scored]
    low, high = mean_interval(queries["error_m"], queries["point"])
    floors_known = not (np.isnan(floors_off).any() or np.isnan(queries["floor"]).any())
    return {
        **figures,
        **dict(zip(PERCENTILES, np.percentile(error, list(PERCENTILES.values())), strict=True)),
        "mean_error_m": mean(error),
        "low_m": low,
        "high_m": high,
        "rmse_m": np.sqrt(mean(error**2)),
        "floor_hit_rate": mean(floors_off == 0) if floors_known else np.nan,
        "ipin_score_m": ipin_score(error, floors_off),
        "door_accuracy": mean(queries["door_accuracy"][scored]),
        "sensed_door_accuracy": mean(queries["sensed_door_accuracy"][scored]),
    }
