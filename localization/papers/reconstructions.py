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


def stable_access_points(scans: Scans, online: NDArray[Any]) -> NDArray[Any]:
    """(burst, ap): heard in 80 % of scans within 4 dB. The strongest others make it up to three."""
    share = share_heard(scans.rss, bursts(scans))
    stable = (share >= 0.8) & (robust_deviations(scans.rss, bursts(scans)) <= 4)
    first_three = strongest_first(online + 1000 * stable, share > 0)[:, :3]
    np.put_along_axis(stable, first_three, True, axis=1)
    return stable


def largest_group(
    database: NDArray[Any],
    online: NDArray[Any],
    stable: NDArray[Any],
    points: ReferencePoints,
    k: int = 6,
) -> Weights:
    """FCLoc-like: WKNN over the weightiest group of adjacent points among the `k` nearest."""
    floor = np.zeros(len(points)) if points.floor is None else points.floor
    place = np.column_stack([points.xy, 1e6 * floor])  # no link between floors
    reach = 1.5 * np.median(KDTree(place).query(place, [2])[0])

    def weigh(block: slice) -> Weights:
        squares = squared_distances(database, online[block], stable[block])
        index = smallest(squares, k)
        weight = inverse_distance(np.sqrt(np.take_along_axis(squares, index, axis=1)))
        linked = np.linalg.norm(place[index][:, None] - place[index][:, :, None], axis=-1) <= reach
        for _ in range(k.bit_length()):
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
        miss = np.zeros((len(level), len(database)))
        for ap in strongest_first(level, usable)[:, :4].T:
            chosen = np.arange(len(level)), ap
            gap = np.abs(database.T[ap] - level[chosen][:, None])
            np.maximum(miss, gap * usable[chosen][:, None], out=miss)
        third = np.take_along_axis(miss, smallest(miss, 3), axis=1).max(axis=1, keepdims=True)
        inside = miss <= width_db + np.ceil(third - width_db).clip(0)
        effect = usable * np.maximum(level.astype(float) - MISSING_DBM, 1)
        distance = np.sqrt(squared_distances(database, level, effect / effect.sum(1)[:, None]))
        return Weights(inverse_distance(np.where(inside, distance, np.inf)))

    return in_blocks(weigh, len(online), len(database))


class FCLocLike(Localizer):
    """A reconstruction, not FCLoc: RPCA per link, stable access points, stray points dropped."""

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

    `denoise_database` applies RPCA to the (point, access point) table, as the outline has it.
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
