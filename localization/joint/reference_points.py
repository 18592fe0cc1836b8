"""Which scans of a survey make one reference point, and how far apart those points are."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from doorwave_base.arrays import distinct_rows
from localization.joint.cells import MIN_REPEATED_SCANS
from localization.joint.neighbours import SEPARATE_FLOORS, Positions, nearest

MAX_REFERENCE_POINTS = 20_000  # bounds the time of a fit; a larger survey is merged more coarsely
MERGE_STEP = 0.25  # spacings; scans in one square of this side are one reference point
SPACINGS_PER_RANGE = 25  # at most; across a smaller step a level changes by less than its noise
RANGE_SAMPLE = 5000  # positions, which fix a median to a few per cent
JITTER_SCALES = 1 / 16, 1 / 32, 1 / 64  # of the radio range: about 50 to 10 cm in a small building
MAX_WALKED_MOVE = 3  # spacings between most successive rows; random places lie much further apart
MIN_CLUSTERS = 8  # fewer may be rooms or buildings, and no reference points


class Grouping(NamedTuple):
    scans_of_point: list[NDArray[np.int64]]
    spacing: float
    """Between neighbouring reference points, in the survey's units."""
    radio_range: float
    """In spacings."""
    is_scattered: bool
    """Whether scans were taken wherever people passed, and not repeated at chosen points."""
    is_walked: bool
    """Whether, besides, neighbouring scans were taken one after another."""
    is_paths: bool
    """Whether those scans lie so close together that they draw lines, with gaps between."""


def group_scans(positions: Positions, rss: NDArray[np.float32]) -> Grouping:
    """Gather scans into reference points. `positions` are in the survey's units.

    Positions much closer than signals can tell apart, as along a walked survey, are merged.
    """
    first, position_of_scan = distinct_rows(positions)
    distinct = positions[first]
    radio_range = _radio_range(distinct, rss[first])
    if radio_range and np.median(np.bincount(position_of_scan)) < MIN_REPEATED_SCANS:
        distinct, cluster = _remove_jitter(distinct, radio_range)
        position_of_scan = cluster[position_of_scan]
    is_scattered = bool(np.median(np.bincount(position_of_scan)) < MIN_REPEATED_SCANS)
    apart, finest = _neighbour_distance(distinct), radio_range / SPACINGS_PER_RANGE
    spacing = max(apart, finest) or 1.0
    step = MERGE_STEP * spacing
    while True:
        point = distinct_rows(np.round(distinct / [step, step, 1]))[1]
        if point.max() < MAX_REFERENCE_POINTS or step > np.ptp(distinct[:, :2]):
            break
        step *= 1.3
    point = point[position_of_scan]
    scans = np.split(point.argsort(kind="stable"), np.bincount(point).cumsum()[:-1])
    spacing = max(spacing, 1.5 * step)  # merged squares are 1 to √2 steps from their neighbours
    is_paths = is_scattered and apart < finest
    moves = np.linalg.norm(np.diff(positions[:, :2], axis=0), axis=1)
    in_sequence = 2 * int((moves < MAX_WALKED_MOVE * spacing).sum()) > len(moves)
    is_walked = is_paths or (is_scattered and in_sequence)
    return Grouping(scans, spacing, radio_range / spacing, is_scattered, is_walked, is_paths)


def _remove_jitter(positions: Positions, radio_range: float) -> tuple[Positions, NDArray[np.intp]]:
    """Find the points at which a surveyor stood while a tracker gave each scan its own position.

    They show as tight, well separated clusters. Returns the centres and each position's cluster;
    if there are none, as on a walk, each position is its own.
    """
    for side in radio_range * np.array(JITTER_SCALES):
        squares = np.floor(positions / [side, side, 1])
        first, square = distinct_rows(squares)
        tree = KDTree(squares[first] * [1, 1, SEPARATE_FLOORS])
        one, other = tree.query_pairs(1.5, output_type="ndarray").T  # squares that touch
        graph = sparse.csr_array((np.ones(len(one)), (one, other)), shape=(len(first),) * 2)
        count, cluster = connected_components(graph, directed=False)
        if not MIN_CLUSTERS <= count <= len(positions) / MIN_REPEATED_SCANS:
            continue
        cluster = cluster[square]
        sums = np.column_stack([np.bincount(cluster, axis) for axis in positions.T])
        centres = sums / np.bincount(cluster)[:, None]
        off_centre = np.linalg.norm(positions - centres[cluster], axis=1)
        if np.quantile(off_centre, 0.9) < MERGE_STEP * _neighbour_distance(centres):
            return centres, cluster
    return positions, np.arange(len(positions))


def _neighbour_distance(positions: Positions) -> float:
    """Median distance to the third nearest on the same floor, which close pairs do not shrink."""
    other_floor = 1e12
    distance = nearest(positions, positions, 4, other_floor)[0]
    return float(np.median(np.where(distance < other_floor, distance, 0).max(axis=1)))


def _radio_range(positions: Positions, rss: NDArray[np.float32]) -> float:
    """Root-mean-square radius of the area in which a typical access point is heard."""
    sample = slice(None, None, len(positions) // RANGE_SAMPLE + 1)
    xy = positions[sample, :2]
    xy = xy.clip(*np.quantile(xy, [0.02, 0.98], axis=0))  # a few mistyped rows must not stretch it
    xy -= xy.mean(axis=0)
    weight = np.isfinite(rss[sample]).T.astype(float)
    weight /= np.maximum(weight.sum(axis=1, keepdims=True), 1)
    variance = (weight @ xy**2 - (weight @ xy) ** 2).sum(axis=1)
    return float(np.sqrt(max(np.median(variance), 0)))
