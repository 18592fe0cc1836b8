"""The scans at one reference point: each link's level and noise, and the steps that doors make."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

HUBER_DB = 5.0  # residuals are clipped here, at 2.5 times a reading's usual noise
DROP_DB = 10.0  # a reading this far below its level is a deep fade or a body, and is left out
MIN_EFFECT_DB = 1.0  # readings come in whole dB
MIN_EFFECT_Z = 3  # standard errors; among many doors and links, less is often chance
RIDGE = 0.05  # noise variance over a door effect's prior variance: (2 dB / 9 dB)²
MIN_LINKS_FOR_GAIN = 4  # with fewer, a scan's mean residual is mostly noise

MIN_STAY_SCANS = 7  # a briefer change of level is a drop, not a door
MIN_STEP_DB = 3.0  # that an unlabelled door must make; slow fading makes smaller ones
MIN_STEP_OVER_JITTER = 1.5  # Otsu's method splits even pure noise, by about 1.2 times its jitter
MAX_DOORS_PER_POINT = 6  # unlabelled; more do not stand out of one point's noise


class LinkFit(NamedTuple):
    level_dbm: NDArray[np.float32]
    """(link,), with each door open as often as it was."""
    variance_db2: NDArray[np.float32]
    """(link,): of what doors leave unexplained."""
    effect_db: NDArray[np.float32]
    """(door, link); zero where it is lost in noise."""
    door_measured: NDArray[np.bool_]
    """(door,): whether it moved, and apart from the others."""


def median_heard(rss: NDArray[np.float32]) -> NDArray[np.float32]:
    """Down each column. Sorting puts NaN last, and is far quicker than `nanmedian`."""
    count = np.isfinite(rss).sum(axis=0)
    ordered = np.sort(rss, axis=0)
    link = np.arange(rss.shape[1])
    return (ordered[(count - 1) // 2, link] + ordered[count // 2, link]) / 2


def fit_links(rss: NDArray[np.float32], door_open: NDArray[np.bool_]) -> LinkFit:
    """Huber ridge regression, rss = level + (door_open - its mean) @ effect, for each link.

    `rss` is (scan, link), and every link was heard at least once.
    """
    heard = np.isfinite(rss)
    count = heard.sum(axis=0, dtype=np.float32)
    design, covariance, least_squares = _ridge_solver(door_open.tobytes(), door_open.shape)
    level = median_heard(rss)
    effect = least_squares @ np.where(heard, rss - level, 0)
    for iteration in range(4 if design.any() else 2):
        residual = rss - level - design @ effect
        lowest = -DROP_DB if iteration else -np.inf  # at first a closed door may look like a drop
        clipped = np.where(residual > lowest, residual.clip(-HUBER_DB, HUBER_DB), 0)
        level += clipped.sum(axis=0) / count
        effect += least_squares @ clipped

    # Many doors fit a short series closely by chance, which must not pass for a lack of noise.
    fitted_parameters = (1 - RIDGE * covariance.diagonal()).sum()
    freedom = np.maximum((count - 1) * np.float32(1 - fitted_parameters / len(rss)), 1)
    variance = _sum_of_squares(rss - level - design @ effect) / freedom
    standard_error = np.sqrt(np.outer(covariance.diagonal(), variance * len(rss) / count))
    measured = covariance.diagonal()[:, None] < 1  # better known than a single reading is
    effect[measured & (abs(effect) < np.maximum(MIN_EFFECT_DB, MIN_EFFECT_Z * standard_error))] = 0
    variance = _sum_of_squares(rss - level - design @ effect) / freedom
    return LinkFit(level, variance, effect * measured, measured[:, 0])


@lru_cache(maxsize=1)  # where all points were surveyed at once, they saw the same door states
def _ridge_solver(door_open: bytes, shape: tuple[int, ...]) -> tuple[NDArray[np.float32], ...]:
    """The centred design, the effects' covariance over the noise's, and the matrix that fits."""
    states = np.frombuffer(door_open, bool).reshape(shape)
    design = states - states.mean(axis=0, dtype=np.float32)
    covariance = np.linalg.inv(design.T @ design + RIDGE * np.eye(shape[1])).astype(np.float32)
    return design, covariance, covariance @ design.T


def _sum_of_squares(residual: NDArray[np.float32]) -> NDArray[np.float32]:
    """Down each column, without drops, and without each scan's mean, which is its device gain."""
    kept = residual > -DROP_DB
    residual = np.where(kept, residual.clip(max=DROP_DB), 0)
    if residual.shape[1] >= MIN_LINKS_FOR_GAIN:
        links = np.maximum(kept.sum(axis=1, keepdims=True, dtype=np.float32), 2)
        residual = kept * (residual - residual.sum(axis=1, keepdims=True) / links)
        residual *= np.sqrt(links / (links - 1))  # Bessel's correction
    return (residual**2).sum(axis=0)


def find_door_states(rss: NDArray[np.float32]) -> NDArray[np.bool_]:
    """States (scan, door) of unlabelled doors, from links that keep to two levels in turn.

    The link with the clearest levels labels the scans, its step is regressed out of every link,
    and the search repeats on the residual. The higher level counts as open.
    """
    states = np.zeros((len(rss), 0), bool)
    if len(rss) < 6 * MIN_STAY_SCANS:  # too short for a few stays in each state
        return states
    rss = rss[:, np.isfinite(rss).mean(axis=0) > 0.5]
    residual = np.nan_to_num(rss - median_heard(rss)).T
    while residual.size and states.shape[1] < MAX_DOORS_PER_POINT:
        # SciPy's filter is far quicker in one dimension, and only the rows' ends suffer.
        smooth = median_filter(residual.ravel(), MIN_STAY_SCANS).reshape(residual.shape)
        jitter = np.abs(np.diff(residual, axis=1)).clip(max=HUBER_DB).mean(axis=1)
        threshold, step, low_share = _otsu_split(smooth)
        is_door = step > np.maximum(MIN_STEP_DB, MIN_STEP_OVER_JITTER * jitter)
        if not is_door.any():
            break
        link = (is_door * step**2 * low_share * (1 - low_share)).argmax()
        states = np.column_stack([states, smooth[link] > threshold[link]])
        design = states - states.mean(axis=0, dtype=np.float32)
        residual = residual - (design @ np.linalg.lstsq(design, smooth.T)[0]).T
    return states


def _otsu_split(series: NDArray[np.float32]) -> tuple[NDArray[np.float64], ...]:
    """Split each row into two classes with the most variance between them (exact 1-D k-means).

    Returns the threshold, the step between the classes' medians, and the lower class's share.
    """
    ordered = np.sort(series, axis=1)
    length = series.shape[1]
    smallest_class = max(MIN_STAY_SCANS, length // 25)  # drops alone can fill 4 % of a series
    low_count = np.arange(smallest_class, length - smallest_class + 1)
    total = ordered.cumsum(axis=1)
    low_mean = total[:, low_count - 1] / low_count
    high_mean = (total[:, -1:] - total[:, low_count - 1]) / (length - low_count)
    between = (high_mean - low_mean) ** 2 * low_count * (length - low_count)
    split = low_count[between.argmax(axis=1)]
    row = np.arange(len(series))
    step = ordered[row, (split + length) // 2] - ordered[row, split // 2]
    return ordered[row, split - 1], step, split / length
