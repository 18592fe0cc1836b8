"""Device gains within the survey, removed so that a crowdsourced one reads as from one device.

A gain shows as a difference from the neighbouring points that all of a point's links share. The
neighbours have gains too, so the estimates are iterated (damped Jacobi steps).
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from localization.joint.neighbours import COUPLED_FLOORS, Positions, averaging_matrix, nearest

DAMPING = 0.7  # with whole steps, two neighbours would swap their gains for ever
POINT_ITERATIONS = 6  # few, since further ones would take smooth shadowing for gain
DEVICE_ITERATIONS = 8
# What a whole neighbourhood's gains share shows only against the mean model. That also holds the
# shadowing, so a link's residual counts for at most this share of its difference. Empirical.
RESIDUAL_WEIGHT = 0.5
NEIGHBOUR_WIDTH = 0.4  # spacings; the nearest ring of points has nearly all the weight
MAX_DIFFERENCE_DB = 20  # more comes from a wall or a drop, and not from a device
MAX_SCANS_PER_VISIT = 30  # these fix a level well within its shadowing
ZERO_GAIN_LINKS = 5  # a device's gain is shrunk as if this many more links had shown none


def point_gains(position: Positions, residual: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each reference point's gain, as a random effect whose variance is found by moments."""
    neighbours = _neighbour_weights(position)
    difference = _minus_neighbours(neighbours, residual)
    count = np.isfinite(difference).sum(axis=1)
    total = np.nansum(difference, axis=1)
    squares = np.nansum(difference**2, axis=1)
    gain_variance = (total**2 - squares).sum() / max((count * (count - 1)).sum(), 1)
    link_variance = squares.sum() / max(count.sum(), 1) - gain_variance
    gain = np.zeros(len(position), np.float32)
    if gain_variance > 0 and link_variance > 0:
        weight = RESIDUAL_WEIGHT * gain_variance / (gain_variance + link_variance)
        total += weight * np.nansum(residual.clip(-MAX_DIFFERENCE_DB, MAX_DIFFERENCE_DB), axis=1)
        precision = count + weight * np.isfinite(residual).sum(axis=1)
        precision += link_variance / gain_variance
        for _ in range(POINT_ITERATIONS):
            gain += DAMPING * ((total + count * (neighbours @ gain)) / precision - gain)
    return gain


def device_gains(
    rss: NDArray[np.float32],
    positions: Positions,
    scans_of_point: list[NDArray[np.int64]],
    device: NDArray[np.int64],
) -> NDArray[np.float32]:
    """Each named device's gain over the average. A *visit* is one device's scans at one point."""
    visits = [
        scans[device[scans] == visitor][:MAX_SCANS_PER_VISIT]
        for scans in scans_of_point
        for visitor in np.unique(device[scans])
    ]
    heard = np.array([np.isfinite(rss[scans]).sum(axis=0) for scans in visits], np.float32)
    level = np.array([np.nansum(rss[scans], axis=0) for scans in visits])
    level /= np.where(heard, heard, np.nan)
    first = [scans[0] for scans in visits]
    neighbours, visitor = _neighbour_weights(positions[first]), device[first]
    gain = np.zeros(device.max() + 1, np.float32)
    for _ in range(DEVICE_ITERATIONS):
        difference = _minus_neighbours(neighbours, level - gain[visitor, None])
        total = np.bincount(visitor, np.nansum(difference, axis=1), len(gain))
        count = np.bincount(visitor, np.isfinite(difference).sum(axis=1), len(gain))
        gain += DAMPING * total / (count + ZERO_GAIN_LINKS)
    return gain - gain[visitor].mean()


def _neighbour_weights(position: Positions) -> sparse.csr_array:
    """Average each position's eight nearest others. Several visits may share one position."""
    distance, other = nearest(position, position, 9, COUPLED_FLOORS)
    is_other = other != np.arange(len(position))[:, None]
    weight = np.exp(-np.minimum(distance, 10) / NEIGHBOUR_WIDTH) * is_other
    return averaging_matrix(weight + 1e-20, other, len(position))  # a lone point averages itself


def _minus_neighbours(
    neighbours: sparse.csr_array, levels: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Each level less its neighbours'; NaN unless they mostly heard that access point too."""
    heard = neighbours @ np.isfinite(levels).astype(np.float32)
    around = neighbours @ np.nan_to_num(levels) / np.where(heard > 0.5, heard, np.nan)
    return (levels - around).clip(-MAX_DIFFERENCE_DB, MAX_DIFFERENCE_DB)
