"""Which scans of a survey make one reference point, and how far apart those points are."""

import numpy as np
from numpy.typing import NDArray

from doorwave_base.arrays import distinct_rows
from localization.joint.neighbours import Positions, nearest

MAX_REFERENCE_POINTS = 20_000  # bounds the time of a fit; a larger survey is merged more coarsely
MERGE_STEP = 0.25  # spacings; scans in one square of this side are one reference point
SPACINGS_PER_RANGE = 25  # at most; across a smaller step a level changes by less than its noise
RANGE_SAMPLE = 5000  # positions, which fix a median to a few per cent


def group_scans(
    positions: Positions, rss: NDArray[np.float32]
) -> tuple[list[NDArray[np.int64]], float]:
    """The scans of each reference point, and the spacing. `positions` are in the survey's units.

    Positions much closer than signals can tell apart, as along a walked survey, are merged.
    """
    first, position_of_scan = distinct_rows(positions)
    distinct = positions[first]
    finest = _radio_range(distinct, rss[first]) / SPACINGS_PER_RANGE
    spacing = max(_neighbour_distance(distinct), finest) or 1.0
    step = MERGE_STEP * spacing
    while True:
        point = distinct_rows(np.round(distinct / [step, step, 1]))[1]
        if point.max() < MAX_REFERENCE_POINTS or step > np.ptp(distinct[:, :2]):
            break
        step *= 1.3
    point = point[position_of_scan]
    scans = np.split(point.argsort(kind="stable"), np.bincount(point).cumsum()[:-1])
    return scans, max(spacing, 1.5 * step)  # merged squares are 1 to √2 steps from their neighbours


def _neighbour_distance(positions: Positions) -> float:
    """Median distance to the third nearest on the same floor, which close pairs do not shrink."""
    other_floor = 1e12
    distance = nearest(positions, positions, 4, other_floor)[0]
    return float(np.median(np.where(distance < other_floor, distance, 0).max(axis=1)))


def _radio_range(positions: Positions, rss: NDArray[np.float32]) -> float:
    """Root-mean-square radius of the area in which a typical access point is heard."""
    sample = slice(None, None, len(positions) // RANGE_SAMPLE + 1)
    xy = positions[sample, :2]
    weight = np.isfinite(rss[sample]).T.astype(float)
    weight /= np.maximum(weight.sum(axis=1, keepdims=True), 1)
    variance = (weight @ xy**2 - (weight @ xy) ** 2).sum(axis=1)
    return float(np.sqrt(max(np.median(variance), 0)))
