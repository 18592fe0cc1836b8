"""The methods that the two papers compare with, and the field's strong kNN."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import fast_kernel
from doorwave_base.scans import Scans
from localization.estimator import Estimate, Localizer
from localization.papers.fingerprints import MISSING_DBM, SUMMARIES, Floats, levels, variances
from localization.papers.matching import (
    ROUNDING_DB2,
    ReferencePoints,
    Weights,
    bursts,
    by_point,
    in_blocks,
    in_groups,
    nearest,
    neighbours,
    smallest,
    sparse_weights,
    squared_distances,
)
from localization.parameters import Number, OneOf

MAX_SCANS_PER_POINT = 100
"""From this many scans a point, single scans add cost but little else, so `auto` keeps means."""


def scans_are_worth_keeping(scans: int, points: int) -> bool:
    """Whether a database of single scans adds to one of fingerprints."""
    return 1 < scans / points < MAX_SCANS_PER_POINT


class _Neighbours(Localizer):
    """A database of the points' fingerprints, of the survey's single scans, or of both."""

    _rules = (
        Number("k", 1, whole=True),
        OneOf("database", ("auto", "points", "scans")),
        OneOf("fingerprint", tuple(SUMMARIES)),
        Number("missing_dbm", -200, 0),
    )

    def __init__(
        self,
        k: int = 3,
        *,
        database: str = "auto",
        fingerprint: str = "level",
        missing_dbm: float = -100.0,
    ) -> None:
        self.k = k
        self.database = database
        self.fingerprint = fingerprint
        self.missing_dbm = missing_dbm

    def _weigh(self, database: NDArray[Any], online: NDArray[Any]) -> Weights:
        return neighbours(database, online, self.k)

    def fit_survey(self, survey: Scans) -> None:
        self.points_, point = ReferencePoints.of(survey)
        self.fingerprints_ = SUMMARIES[self.fingerprint](survey.rss, point, self.missing_dbm)
        few = scans_are_worth_keeping(len(survey), len(self.points_))
        self.scans_: tuple[NDArray[Any], NDArray[Any]] | None = None
        if self.database == "scans" or (self.database == "auto" and few):
            self.scans_ = np.nan_to_num(survey.rss, nan=self.missing_dbm), point

    def locate_bursts(self, scans: Scans) -> Estimate:
        online = SUMMARIES[self.fingerprint](scans.rss, bursts(scans), self.missing_dbm)

        def weigh(single: bool, rows: NDArray[Any]) -> Weights:
            if self.scans_ is None or not single:
                return self._weigh(self.fingerprints_, online[rows])
            readings, point = self.scans_
            return by_point(self._weigh(readings, online[rows]), point, len(self.points_))

        single = (np.bincount(bursts(scans)) == 1) | (self.database == "scans")
        return self.points_.estimate(in_groups(weigh, single), scans)


class WKNN(_Neighbours):
    """The `k` nearest fingerprints by Euclidean distance, weighted by its inverse.

    Parameters
    ----------
    k : int
        How many neighbours.
    database : {"auto", "points", "scans"}
        `points` holds a fingerprint per reference point, as in the papers, and `scans` every
        survey scan, as is usual on public data sets. `auto` matches a burst to the points and a
        single scan to the scans, unless the survey has 100 scans a point or more.
    fingerprint : {"level", "mean", "median", "rpca"}
        How the scans of a reference point or a burst are summarized.
    missing_dbm : float
        The level of an access point that was not heard.
    """


class KNN(_Neighbours):
    """The plain mean of the `k` nearest fingerprints' positions. Parameters as for `WKNN`."""

    def _weigh(self, database: NDArray[Any], online: NDArray[Any]) -> Weights:
        return neighbours(database, online, self.k, weighted=False)


def difference_distances(
    database: NDArray[Any], online: NDArray[Any], missing_dbm: float = MISSING_DBM
) -> Floats:
    """Squared distance between signal strength differences, (query, point).

    The sum over all pairs of the n access points that both sides heard, divided by n, is the
    squared distance with their mean offset taken out. The other access points count as they are.
    """
    in_database = (database != missing_dbm).astype(float)
    in_query = (online != missing_dbm).astype(float)
    count = in_query @ in_database.T
    offset = in_query @ (in_database * database).T - (in_query * online) @ in_database.T
    squares = squared_distances(database, online) - (count > 1) * offset**2 / count.clip(1)
    return np.where(squares < ROUNDING_DB2, 0, squares)


class SSD(_Neighbours):
    """WKNN on signal strength differences, which cancel a device's gain. Parameters as `WKNN`."""

    def _weigh(self, database: NDArray[Any], online: NDArray[Any]) -> Weights:
        def weigh(block: slice) -> Weights:
            return nearest(difference_distances(database, online[block], self.missing_dbm), self.k)

        return in_blocks(weigh, len(online), len(database))


def powed(rss: NDArray[Any], missing_dbm: float, exponent: float = math.e) -> NDArray[np.float32]:
    """Levels as 0 (not heard) to 1 (0 dBm), raised to a power that favours strong readings."""
    return (np.maximum(1 - rss / missing_dbm, 0) ** exponent).astype(np.float32)


def sorensen_distances(database: NDArray[np.float32], online: NDArray[np.float32]) -> Floats:
    """Σ|a - b| / Σ(a + b) for each (query, point), of non-negative vectors."""
    shared = np.zeros((len(online), len(database)))
    _add_minima(np.ascontiguousarray(database.T), np.ascontiguousarray(online), shared)
    total = online.sum(axis=1, dtype=float)[:, None] + database.sum(axis=1, dtype=float)
    distance = 1 - 2 * shared / np.maximum(total, 1e-300)  # as |a - b| = a + b - 2 min(a, b)
    return np.where(distance < 1e-12, 0, distance)  # rounding, between equal vectors


@fast_kernel
def _add_minima(by_ap: NDArray[np.float32], online: NDArray[np.float32], shared: Floats) -> None:
    """Add Σ min(a, b) to `shared`, over the few access points that each query heard."""
    for query in range(len(online)):
        for ap in range(len(by_ap)):
            level = online[query, ap]
            if level > 0:
                for point in range(by_ap.shape[1]):
                    shared[query, point] += min(level, by_ap[ap, point])


class Sorensen(_Neighbours):
    """WKNN on the powed representation with the Sørensen distance. Parameters as for `WKNN`."""

    def __init__(
        self,
        k: int = 3,
        *,
        database: str = "auto",
        fingerprint: str = "level",
        missing_dbm: float = -105.0,
    ) -> None:
        super().__init__(k, database=database, fingerprint=fingerprint, missing_dbm=missing_dbm)

    def _weigh(self, database: NDArray[Any], online: NDArray[Any]) -> Weights:
        database = np.asfortranarray(powed(database, self.missing_dbm))
        online = powed(online, self.missing_dbm)
        return in_blocks(
            lambda block: nearest(sorensen_distances(database, online[block]) ** 2, self.k),
            len(online),
            len(database),
        )


def gaussian_log_likelihood(
    online: NDArray[Any], mean: NDArray[Any], variance: NDArray[Any]
) -> Floats:
    """Log of Π N(online; mean, variance) over access points: (query, row of `mean`)."""
    online, mean, precision = online.astype(float), mean.astype(float), 1 / variance.astype(float)
    constant = (mean**2 * precision + np.log(2 * np.pi / precision)).sum(axis=1)
    return online @ (mean * precision).T - (online**2 @ precision.T + constant) / 2


class Horus(Localizer):
    """A Gaussian per reference point and access point; the centroid of the `k` likeliest points.

    Parameters
    ----------
    k : int
        How many reference points are averaged, each weighted by its likelihood.
    spread_db : float
        Added in quadrature to each link's deviation, since a query lies between reference points.
    missing_dbm : float
        The level of an access point that was not heard.
    """

    _rules = (Number("k", 1, whole=True), Number("spread_db", 0.1), Number("missing_dbm", -200, 0))

    def __init__(
        self, k: int = 6, *, spread_db: float = 4.0, missing_dbm: float = MISSING_DBM
    ) -> None:
        self.k = k
        self.spread_db = spread_db
        self.missing_dbm = missing_dbm

    def fit_survey(self, survey: Scans) -> None:
        self.points_, point = ReferencePoints.of(survey)
        self.fingerprints_ = levels(survey.rss, point, self.missing_dbm)
        self.variances_ = variances(survey.rss, point) + self.spread_db**2

    def locate_bursts(self, scans: Scans) -> Estimate:
        online = levels(scans.rss, bursts(scans), self.missing_dbm)

        def weigh(block: slice) -> Weights:
            score = gaussian_log_likelihood(online[block], self.fingerprints_, self.variances_)
            index = smallest(-score, self.k)
            best = np.take_along_axis(score, index, axis=1)
            probability = np.exp(best - best.max(axis=1, keepdims=True))
            return sparse_weights(index, probability, len(self.points_))

        return self.points_.estimate(in_blocks(weigh, len(online), len(self.points_)), scans)
