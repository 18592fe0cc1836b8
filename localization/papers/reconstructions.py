"""Stand-ins for FCLoc and TILoc, the MF-NB paper's other two matchers.

Neither method's paper or code was available. These follow a recalled outline, and every formula
and constant is our own: they are reconstructions, and their results say nothing of the originals.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from doorwave_base.scans import Scans
from localization.estimator import Estimate, Localizer
from localization.papers.fingerprints import (
    MISSING_DBM,
    Floats,
    by_group,
    denoised_means,
    levels,
    robust_deviations,
    share_heard,
)
from localization.papers.matching import (
    ReferencePoints,
    Weights,
    bursts,
    in_blocks,
    inverse_distance,
    smallest,
    sparse_weights,
    squared_distances,
    strongest_first,
)
from localization.papers.rpca import rpca
from localization.parameters import Number, OneOf

# An access point is stable in a burst that heard it this often, with at most this deviation.
MIN_STABLE_SHARE = 0.8
MAX_STABLE_DEVIATION_DB = 4.0
MIN_STABLE = 3  # the fewest access points that fix a position in a plane
ADJACENT_SPACINGS = 1.5  # reaches the diagonal neighbours on a square grid
TORUS_COUNT = 4  # one more than a position needs
MIN_INSIDE_TORI = 3  # as many points as WKNN averages


def stable_access_points(scans: Scans, online: NDArray[Any]) -> NDArray[Any]:
    """(burst, ap): the stable access points, made up to `MIN_STABLE` by the strongest others."""
    share = share_heard(scans.rss, bursts(scans))
    deviation = robust_deviations(scans.rss, bursts(scans))
    stable = (share >= MIN_STABLE_SHARE) & (deviation <= MAX_STABLE_DEVIATION_DB)
    stable_first = strongest_first(online + 1000 * stable, share > 0)  # 1000 dB outranks any level
    np.put_along_axis(stable, stable_first[:, :MIN_STABLE], True, axis=1)
    return stable


def largest_group(
    database: NDArray[Any],
    online: NDArray[Any],
    stable: NDArray[Any],
    points: ReferencePoints,
    k: int = 6,
) -> Weights:
    """FCLoc-like: WKNN over the adjacent points of most weight among the `k` nearest."""
    floor = np.zeros(len(points)) if points.floor is None else points.floor
    place = np.column_stack([points.xy, 1e6 * floor])  # no link between floors
    reach = ADJACENT_SPACINGS * np.median(KDTree(place).query(place, [2])[0])

    def weigh(block: slice) -> Weights:
        squares = squared_distances(database, online[block], stable[block])
        index = smallest(squares, k)
        weight = inverse_distance(np.sqrt(np.take_along_axis(squares, index, axis=1)))
        linked = np.linalg.norm(place[index][:, None] - place[index][:, :, None], axis=-1) <= reach
        for _ in range(k.bit_length()):  # repeated squaring gives the connected components
            linked = linked @ linked
        groups = linked * weight[:, None]
        best = groups[np.arange(len(groups)), groups.sum(axis=2).argmax(axis=1)]
        return sparse_weights(index, best, len(points))

    return in_blocks(weigh, len(online), len(points) + 4 * min(k, len(points)) ** 2)


def tori(
    database: NDArray[Any], online: NDArray[Any], stable: NDArray[Any], width_db: float = 3.0
) -> Weights:
    """TILoc-like: WKNN over the points within `width_db` on the four strongest stable links.

    The width grows by whole dB until three points are left. Strong links count more in distance.
    """

    def weigh(block: slice) -> Weights:
        level, usable = online[block], stable[block]
        mismatch_db = np.zeros((len(level), len(database)))
        for ap in strongest_first(level, usable)[:, :TORUS_COUNT].T:
            chosen = np.arange(len(level)), ap
            gap = np.abs(database.T[ap] - level[chosen][:, None])
            np.maximum(mismatch_db, gap * usable[chosen][:, None], out=mismatch_db)
        closest = np.take_along_axis(mismatch_db, smallest(mismatch_db, MIN_INSIDE_TORI), axis=1)
        needed_db = closest.max(axis=1, keepdims=True)
        inside = mismatch_db <= width_db + np.ceil(needed_db - width_db).clip(0)
        effect = usable * np.maximum(level.astype(float) - MISSING_DBM, 1)
        distance = np.sqrt(squared_distances(database, level, effect / effect.sum(1)[:, None]))
        return Weights(inverse_distance(np.where(inside, distance, np.inf)))

    return in_blocks(weigh, len(online), len(database))


class FCLocLike(Localizer):
    """A reconstruction, not FCLoc: RPCA per link, stable access points, stray points dropped.

    Parameters
    ----------
    k : int
        How many nearest fingerprints are grouped by adjacency.
    """

    _rules = (Number("k", 1, whole=True),)

    def __init__(self, k: int = 6) -> None:
        self.k = k

    def fit_survey(self, survey: Scans) -> None:
        self.points_, point = ReferencePoints.of(survey)
        self.fingerprints_ = denoised_means(survey.rss, point)

    def locate_bursts(self, scans: Scans) -> Estimate:
        online = denoised_means(scans.rss, bursts(scans))
        stable = stable_access_points(scans, online)
        weights = largest_group(self.fingerprints_, online, stable, self.points_, int(self.k))
        return self.points_.estimate(weights, scans)


class TILocLike(Localizer):
    """A reconstruction, not TILoc: RPCA on whole tables, stable access points, intersected tori.

    Parameters
    ----------
    width_db : float
        A torus holds the reference points whose level is this near the query's.
    denoise_database : bool
        Whether to apply RPCA to the (point, access point) table, as the outline has it.
    """

    _rules = (Number("width_db", 0), OneOf("denoise_database", (True, False)))

    def __init__(self, width_db: float = 3.0, *, denoise_database: bool = True) -> None:
        self.width_db = width_db
        self.denoise_database = denoise_database

    def fit_survey(self, survey: Scans) -> None:
        self.points_, point = ReferencePoints.of(survey)
        self.fingerprints_ = levels(survey.rss, point)
        if self.denoise_database:
            self.fingerprints_ = rpca(self.fingerprints_).astype(np.float32)

    def locate_bursts(self, scans: Scans) -> Estimate:
        def level(series: Floats) -> Floats:
            series = np.nan_to_num(series, nan=MISSING_DBM)
            return (rpca(series) if series.shape[-1] > 2 else series).mean(axis=-1)

        online = by_group(level, scans.rss, bursts(scans))
        stable = stable_access_points(scans, online)
        return self.points_.estimate(tori(self.fingerprints_, online, stable, self.width_db), scans)
