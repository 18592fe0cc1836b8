"""From scans to fingerprints: one level per access point for each point, state or burst."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import blocks

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

MISSING_DBM = -95.0
"""The level that the MF-NB paper puts in place of an access point that was not heard."""
MIN_RPCA_SCANS = 9
"""A 2 x 2 matrix cannot tell a level from a drop, so shorter series get their median."""
MIN_SHARE_HEARD = 0.75  # on a link heard this often, a miss is the scanner's and not the level's
DEVIATIONS_PER_MAD = 1.4826  # of a normal distribution: 1 / Φ⁻¹(3/4)
BLOCK_VALUES = 2**20  # intermediate tables are cut to about this size, which stays in the cache


def by_group(
    summary: Callable[[Floats], NDArray[Any]],
    rss: NDArray[Any],
    group: Indices,
    length: Callable[[Indices], Indices] = np.asarray,
) -> NDArray[np.float32]:
    """Summarize the scans of groups 0, 1, ..., each in its order. The result is (group, ap).

    `summary` reduces the last axis of (group, ap, scan), for groups of one length at a time.
    `length` maps each group's size to how many of its first scans are used; by default, all.
    """
    sizes = np.bincount(group)
    result = np.empty((len(sizes), rss.shape[1]), np.float32)
    for groups, rows in _equal_lengths(group, length(sizes), rss.shape[1]):
        result[groups] = summary(np.ascontiguousarray(rss[rows].mT, float))
    return result


def _equal_lengths(group: Indices, lengths: Indices, aps: int) -> Iterator[tuple[Indices, Indices]]:
    """Blocks of groups of equal length, each with its (group, scan) row numbers."""
    order = np.argsort(group, kind="stable")
    starts = np.searchsorted(group[order], np.arange(len(lengths)))
    for length in np.unique(lengths):
        groups = np.flatnonzero(lengths == length)
        for block in blocks(len(groups), BLOCK_VALUES // (length * aps)):
            yield groups[block], order[starts[groups[block], None] + np.arange(length)]


def _fill(series: Floats, missing_dbm: float) -> Floats:
    return np.where(np.isnan(series), missing_dbm, series)


def _median(series: Floats) -> Floats:
    count = series.shape[-1]
    ordered = np.sort(series) if count > 2 else series
    return (ordered[..., count // 2] + ordered[..., (count - 1) // 2]) / 2


def _mean_heard(series: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.nansum(series, axis=-1) / np.isfinite(series).sum(axis=-1)


def mean_heard(rss: NDArray[Any], group: Indices) -> NDArray[np.float32]:
    """The mean of the readings that were heard; NaN if none was."""
    return by_group(_mean_heard, rss, group)


def share_heard(rss: NDArray[Any], group: Indices) -> NDArray[np.float32]:
    """The share of scans in which each access point was heard."""
    return by_group(lambda series: np.isfinite(series).mean(axis=-1), rss, group)


def means(
    rss: NDArray[Any], group: Indices, missing_dbm: float = MISSING_DBM
) -> NDArray[np.float32]:
    """Equation 5 of both papers, with `missing_dbm` for each reading that was not heard."""
    return by_group(lambda series: _fill(series, missing_dbm).mean(axis=-1), rss, group)


def levels(
    rss: NDArray[Any], group: Indices, missing_dbm: float = MISSING_DBM
) -> NDArray[np.float32]:
    """Like `means`, but misses are skipped on a link that was heard three times in four.

    Scanners miss strong access points too, and such a miss says nothing about the level.
    """

    def level(series: Floats) -> Floats:
        mostly_heard = np.isfinite(series).mean(axis=-1) >= MIN_SHARE_HEARD
        return np.where(mostly_heard, _mean_heard(series), _fill(series, missing_dbm).mean(axis=-1))

    return by_group(level, rss, group)


def medians(
    rss: NDArray[Any], group: Indices, missing_dbm: float = MISSING_DBM
) -> NDArray[np.float32]:
    """The median, with `missing_dbm` for each reading that was not heard."""
    return by_group(lambda series: _median(_fill(series, missing_dbm)), rss, group)


def variances(rss: NDArray[Any], group: Indices) -> NDArray[np.float32]:
    """RSSD-CS equation 7, over the readings heard; 0 if there are fewer than two."""

    def variance(series: Floats) -> Floats:
        squares = np.nansum((series - _mean_heard(series)[..., None]) ** 2, axis=-1)
        return squares / np.maximum(np.isfinite(series).sum(axis=-1) - 1, 1)

    return by_group(variance, rss, group)


def robust_deviations(rss: NDArray[Any], group: Indices) -> NDArray[np.float32]:
    """The standard deviation without outliers, from the median absolute deviation."""

    def deviation(series: Floats) -> Floats:
        series = _fill(series, MISSING_DBM)
        return DEVIATIONS_PER_MAD * _median(np.abs(series - _median(series)[..., None]))

    return by_group(deviation, rss, group)


def denoised_means(
    rss: NDArray[Any], group: Indices, missing_dbm: float = MISSING_DBM
) -> NDArray[np.float32]:
    """MF-NB equations 6 to 17: the mean of each link's series after RPCA."""
    from localization.papers.rpca import denoise

    def whole_square(count: Indices) -> Indices:
        return np.where(count < MIN_RPCA_SCANS, count, np.sqrt(count).astype(np.intp) ** 2)

    def level(series: Floats) -> Floats:
        series = _fill(series, missing_dbm)
        if series.shape[-1] < MIN_RPCA_SCANS:
            return _median(series)
        result = series[..., 0].copy()
        varies = np.ptp(series, axis=-1) > 0  # RPCA leaves a constant series as it is
        result[varies] = denoise(series[varies]).mean(axis=-1)
        return result

    return by_group(level, rss, group, whole_square)


SUMMARIES = {"rpca": denoised_means, "median": medians, "level": levels, "mean": means}
"""The choices for a localizer's `fingerprint` parameter."""
