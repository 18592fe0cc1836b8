"""One spot's trace: each link's level and scatter, and the steps that doors make in it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

CLIP_DB = 5.0  # a reading pulls on a level by no more than this
DROP_DB = 10.0  # and not at all when it is this far below
MIN_EFFECT_DB = 1.0
RIDGE = 0.05  # noise variance over that of a door's effect
SHORTEST_STAY = 7  # scans; a briefer change of level is a drop, not a door
MAX_HIDDEN_DOORS = 6


class Links(NamedTuple):
    level: NDArray[np.float32]
    """(link,) in dBm, with each door open as often as it was."""
    scatter: NDArray[np.float32]
    """(link,): the variance that doors leave unexplained."""
    effect: NDArray[np.float32]
    """(door, link) in dB; zero where it is lost in noise."""
    resolved: NDArray[np.bool_]
    """(door,): whether it moved, and apart from the others."""


def median_heard(rss: NDArray[np.float32]) -> NDArray[np.float32]:
    """Down each column. Sorting puts NaN last, and is far quicker than `nanmedian`."""
    count, ordered = np.isfinite(rss).sum(axis=0), np.sort(rss, axis=0)
    link = np.arange(rss.shape[1])
    return (ordered[(count - 1) // 2, link] + ordered[count // 2, link]) / 2


def fit_links(rss: NDArray[np.float32], door_open: NDArray[np.bool_]) -> Links:
    """Robust regression of readings (scan, link) on door states. Every link was heard once."""
    heard = np.isfinite(rss)
    count = heard.sum(axis=0, dtype=np.float32)
    swing = door_open - door_open.mean(axis=0, dtype=np.float32)
    covariance = np.linalg.inv(swing.T @ swing + RIDGE * np.eye(swing.shape[1]))
    solve = covariance.astype(np.float32) @ swing.T
    level = median_heard(rss)
    effect = solve @ np.where(heard, rss - level, 0)
    for step in range(4 if swing.any() else 2):
        error = rss - level - swing @ effect
        pull = np.where(error > (-DROP_DB if step else -np.inf), error.clip(-CLIP_DB, CLIP_DB), 0)
        level += pull.sum(axis=0) / count
        effect += solve @ pull

    # Many doors fit a short trace closely by chance, which must not pass for a lack of noise.
    unfitted = np.float32(1 - (1 - RIDGE * covariance.diagonal()).sum() / len(rss))

    def scatter() -> NDArray[np.float32]:
        error = rss - level - swing @ effect
        kept = error > -DROP_DB
        error = np.where(kept, error.clip(max=DROP_DB), 0)
        if error.shape[1] >= 4:  # what a scan's links share is its gain, and no noise
            links = np.maximum(kept.sum(axis=1, keepdims=True, dtype=np.float32), 2)
            error = kept * (error - error.sum(axis=1, keepdims=True) / links)
            error *= np.sqrt(links / (links - 1))
        return (error**2).sum(axis=0) / np.maximum((count - 1) * unfitted, 1)

    doubt = np.sqrt(np.outer(covariance.diagonal(), scatter() * len(rss) / count))
    resolved = covariance.diagonal()[:, None] < 1
    effect[resolved & (np.abs(effect) < np.maximum(MIN_EFFECT_DB, 3 * doubt))] = 0
    return Links(level, scatter(), effect * resolved, resolved[:, 0])


def hidden_states(rss: NDArray[np.float32]) -> NDArray[np.bool_]:
    """States (scan, door) of unlabelled doors, from links that keep to two levels in turn.

    The link with the clearest levels labels the scans, its step is taken out of every link, and
    the search repeats on what is left. The higher level counts as open.
    """
    states = np.zeros((len(rss), 0), bool)
    if len(rss) < 6 * SHORTEST_STAY:
        return states
    rss = rss[:, np.isfinite(rss).mean(axis=0) > 0.5]
    left = np.nan_to_num(rss - median_heard(rss)).T
    while left.size and states.shape[1] < MAX_HIDDEN_DOORS:
        steady = median_filter(left.ravel(), SHORTEST_STAY).reshape(left.shape)
        jitter = np.abs(np.diff(left, axis=1)).clip(max=CLIP_DB).mean(axis=1)
        threshold, gap, share = _two_levels(steady)
        clarity = np.where(gap > np.maximum(3, 1.5 * jitter), gap**2 * share * (1 - share), 0)
        if clarity[link := clarity.argmax()] == 0:
            break
        states = np.column_stack([states, steady[link] > threshold[link]])
        swing = states - states.mean(axis=0, dtype=np.float32)
        left = left - (swing @ np.linalg.lstsq(swing, steady.T)[0]).T
    return states


def _two_levels(traces: NDArray[np.float32]) -> tuple[NDArray[np.float64], ...]:
    """Otsu's split of each row: its threshold, the gap between the levels, the lower's share."""
    ordered = np.sort(traces, axis=1)
    total, length = ordered.cumsum(axis=1), traces.shape[1]
    least = max(SHORTEST_STAY, length // 25)
    below = np.arange(least, length - least + 1)
    gap = (total[:, -1:] - total[:, below - 1]) / (length - below) - total[:, below - 1] / below
    best = (gap**2 * below * (length - below)).argmax(axis=1)
    row, split = np.arange(len(traces)), below[best]
    low, high = ordered[row, split // 2], ordered[row, (split + length) // 2]
    return ordered[row, split - 1], high - low, split / length
