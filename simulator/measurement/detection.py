"""How likely a scan is to list an access point."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def detection_probability(
    level_dbm: ArrayLike, sensitivity_dbm: ArrayLike, width_db: ArrayLike, miss_rate: ArrayLike = 0
) -> NDArray[np.float64]:
    """`(1 - miss_rate) * logistic((level - sensitivity) / width)`; a width of 0 is a step.

    The sampling kernel draws from this curve by its inverse.
    """
    from scipy.special import expit

    margin_db = np.subtract(level_dbm, sensitivity_dbm, dtype=float)
    curve = expit(margin_db / np.maximum(width_db, 1e-9))  # which avoids 0 / 0
    return np.subtract(1, miss_rate) * curve


def keep_strongest(rss: NDArray[np.floating], count: int) -> None:
    """Blank all but the `count` strongest readings of each scan (scan, ap), in place.

    Among equal readings, the first access points stay.
    """
    if count >= rss.shape[1]:
        return
    level = np.nan_to_num(rss, nan=-np.inf)
    weakest_kept = np.partition(level, -count, axis=1)[:, [-count]]
    stronger, tied = level > weakest_kept, level == weakest_kept
    room = count - stronger.sum(axis=1, keepdims=True)
    rss[~stronger & ~(tied & (tied.cumsum(axis=1) <= room))] = np.nan
