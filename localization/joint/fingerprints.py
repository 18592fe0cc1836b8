"""A survey of any length, reduced to a few numbers for each reference point and access point."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from doorwave_base.scans import Scans
from localization.joint.neighbours import Positions, averaging_matrix, nearest
from localization.joint.time_series import find_door_states, fit_links

MAX_SCANS_PER_POINT = 1200  # these fix a level to under 0.1 dB
DEFAULT_NOISE_DB2 = 4.0  # a still receiver's readings scatter by about 2 dB
NOISE_REPEATS = 30  # the most that one link, or the default, counts for in the pooled variance
MIN_SAME_DOOR_COSINE = 0.8  # between two points' door effects; empirical


@dataclass(frozen=True)
class Fingerprints:
    """What the survey measured. Every array has one row for each reference point."""

    position: Positions
    scan_count: NDArray[np.float32]
    heard_count: NDArray[np.float32]
    """(point, access point): how many of the scans heard it."""
    level_dbm: NDArray[np.float32]
    """(point, access point); NaN where never heard."""
    variance_db2: NDArray[np.float32]
    """(point, access point): of a reading about its level, apart from doors."""
    open_share: NDArray[np.float32]
    """(point, door): the share of the scans for which it was open."""
    door_measured: NDArray[np.bool_]
    """(point, door): whether it moved enough for its effects to be measured."""
    effects_db: sparse.csr_array
    """(point, door * access points + access point): what opening the door adds."""

    def __len__(self) -> int:
        return len(self.position)

    def take(self, rows: NDArray[Any]) -> Self:
        return replace(self, **{name: value[rows] for name, value in vars(self).items()})

    @property
    def ap_count(self) -> int:
        return self.level_dbm.shape[1]

    @property
    def heard(self) -> NDArray[np.bool_]:
        return self.heard_count > 0

    @property
    def detection_rate(self) -> NDArray[np.float32]:
        return self.heard_count / self.scan_count[:, None]

    @property
    def noise_db2(self) -> float:
        """Variance of a single reading, pooled over the links and shrunk towards the default."""
        repeats = (self.heard_count - 1).clip(0, NOISE_REPEATS)
        total = (self.variance_db2 * repeats).sum() + NOISE_REPEATS * DEFAULT_NOISE_DB2
        return float(total / (repeats.sum() + NOISE_REPEATS))

    @property
    def level_noise_db2(self) -> NDArray[np.float32]:
        """(point, access point): the variance of each level, as a mean of noisy readings."""
        return (self.noise_db2 / np.maximum(self.heard_count, 1)).astype(np.float32)


def summarize(
    survey: Scans, positions: Positions, scans_of_point: list[NDArray[np.int64]]
) -> Fingerprints:
    """Reduce each reference point's scans. Without door labels, doors are looked for in them."""
    points, aps = len(scans_of_point), survey.rss.shape[1]
    position = np.empty((points, 3))
    scan_count = np.empty(points, np.float32)
    heard_count, variance = np.zeros((2, points, aps), np.float32)
    level = np.full((points, aps), np.nan, np.float32)
    shares, measured, entries = [], [], []
    for point, scans in enumerate(scans_of_point):
        scans = scans[:: -(-len(scans) // MAX_SCANS_PER_POINT)]
        rss = survey.rss[scans]
        position[point] = positions[scans].mean(axis=0)
        scan_count[point] = len(scans)
        heard_count[point] = np.isfinite(rss).sum(axis=0)
        heard = np.flatnonzero(heard_count[point])
        states = find_door_states(rss) if survey.door_open is None else survey.door_open[scans]
        fit = fit_links(rss[:, heard], states)
        level[point, heard] = fit.level_dbm
        variance[point, heard] = fit.variance_db2
        shares.append(states.mean(axis=0))
        measured.append(fit.door_measured)
        door, link = np.nonzero(fit.effect_db)
        entries.append((np.full(len(door), point), door, heard[link], fit.effect_db[door, link]))
    row, door, ap, effect = map(np.concatenate, zip(*entries, strict=True))

    if survey.door_open is not None:
        open_share, door_measured = np.array(shares, np.float32), np.array(measured)
    else:  # each point has numbered the doors that it saw in its own way
        seen = np.array([len(share) for share in shares])
        seen_from = np.repeat(np.arange(points), seen)
        sighting = (seen.cumsum() - seen)[row] + door
        signature = sparse.csr_array((effect, (sighting, ap)), shape=(len(seen_from), aps))
        door_of_sighting = _match_sightings(signature, seen_from, position)
        door = door_of_sighting[sighting]
        open_share = np.full((points, door_of_sighting.max(initial=-1) + 1), 0.5, np.float32)
        open_share[seen_from, door_of_sighting] = np.concatenate(shares)
        door_measured = np.ones(open_share.shape, bool)
    effects = sparse.csr_array((effect, (row, door * aps + ap)), (points, len(open_share.T) * aps))
    return Fingerprints(
        position, scan_count, heard_count, level, variance, open_share, door_measured, effects
    )


def _match_sightings(
    signature: sparse.csr_array, seen_from: NDArray[np.int64], position: Positions
) -> NDArray[np.int64]:
    """Number the unlabelled doors: neighbouring points whose links step alike saw the same one.

    `signature` is (sighting, access point), and `seen_from` is each sighting's reference point.
    """
    if not len(seen_from):
        return seen_from
    around = nearest(position, position, 9)[1]  # itself, and the eight round it on a grid
    adjacent = averaging_matrix(np.ones(around.shape), around, len(position))
    pairs = adjacent[seen_from][:, seen_from].tocoo()
    one, other = (index[seen_from[pairs.row] != seen_from[pairs.col]] for index in pairs.coords)
    norm = np.sqrt(signature.power(2).sum(axis=1))
    product = (signature[one] * signature[other]).sum(axis=1)
    same = product > MIN_SAME_DOOR_COSINE * norm[one] * norm[other]
    graph = sparse.csr_array((same[same], (one[same], other[same])), shape=pairs.shape)
    return connected_components(graph, directed=False)[1].astype(np.int64)
