"""Bursts of scans in, answers out: the Python side of the kernel in `inference`."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from doorwave_base.kernels import blocks, in_threads
from localization.joint.buffers import Buffers
from localization.joint.cell_map import CellGroups, CellMap, Floats
from localization.joint.doors import CellDoors
from localization.joint.inference import infer
from localization.joint.queries import Answers, Queries
from localization.joint.time_series import HUBER_DB

SLOW_NOISE_SHARE = 0.08  # of the variance, which a burst is too short to average out; empirical
GAIN_SCALE_DB = 3.0  # phones differ by a few dB, and the prior's heavy tails allow far more
DEGREES_OF_FREEDOM = 5.0, 12.0  # of a single scan, and of a long burst, whose drops are gone
SKEW = 1.2, 1.0  # the same: fading and bodies take more from a reading than they add; empirical
SIMILARITY_WEIGHT = 1.0, 0.0  # the same; empirical
# Detection says much that the levels say too, and misses come together. So its weight is this
# over √(access points heard + 2): one half for a scan that hears twelve. Empirical.
DETECTION_WEIGHT = 1.9
VERSION_1_DETECTION_WEIGHT = 0.5
QUERIES_PER_JOB = 250  # some tens of milliseconds


class Tuning(NamedTuple):
    """Each is a pair: for a single scan, and for a long burst. The defaults are empirical."""

    exponent: tuple[float, float] = (0.4, 0.9)
    """The likelihood exponent."""
    radius: tuple[float, float] = (1.75, 1.6)
    """The 90 % radius over the posterior's spread. For a round Gaussian it would be 1.71."""
    extra_spread: tuple[float, float] = (0.0, 0.0)
    """Added to that spread first, in spacings: the error that the posterior does not foresee."""
    misfit_power: tuple[float, float] = (0.0, 0.0)
    """The radius grows as this power of a burst's misfit."""


class BurstMeans(NamedTuple):
    level_dbm: Floats
    """(burst, access point); NaN is not heard."""
    heard: Floats
    """(burst, access point): the share of its scans that heard it."""
    scan_count: NDArray[np.int64]

    def by_length(self, single: float, long: float) -> Floats:
        """A value for each burst, which goes from `single` to `long` as 1 / scans does."""
        return (long + (single - long) / self.scan_count).astype(np.float32)


def average_bursts(rss: Floats, burst: NDArray[np.int64]) -> BurstMeans:
    """Each burst's levels: the mean of the readings near their median, so drops fall out."""
    scan_count = np.bincount(burst)
    order = np.argsort(burst, kind="stable")
    starts = scan_count.cumsum() - scan_count
    level, heard = np.empty((2, len(scan_count), rss.shape[1]), np.float32)
    for size in np.unique(scan_count):
        these = np.flatnonzero(scan_count == size)
        readings = rss[order[starts[these, None] + np.arange(size)]]
        count = np.isfinite(readings).sum(axis=1, keepdims=True)
        heard[these] = count[:, 0] / size
        if size > 1:
            median = np.take_along_axis(np.sort(readings, axis=1), count // 2, axis=1)
            near = np.abs(readings - median) <= HUBER_DB
            total = np.where(near, readings, 0).sum(axis=1, keepdims=True)
            mean = total / np.maximum(near.sum(axis=1, keepdims=True), 1)
            readings = np.where(count, mean, np.nan)
        level[these] = readings[:, 0]
    return BurstMeans(level, heard, scan_count)


class Scorer(NamedTuple):
    cells: CellMap
    groups: CellGroups
    doors: CellDoors
    noise_db2: float
    """Variance of a single reading."""

    def queries(self, bursts: BurstMeans, tuning: Tuning) -> Queries:
        """Queries that assume nothing of the device or the doors."""
        count = len(bursts.scan_count)
        heard_count = bursts.heard @ self.cells.ap_weight
        queries = Queries(
            level_dbm=bursts.level_dbm,
            heard=bursts.heard,
            noise_db2=bursts.by_length(self.noise_db2, SLOW_NOISE_SHARE * self.noise_db2),
            exponent=bursts.by_length(*tuning.exponent),
            detection_weight=(DETECTION_WEIGHT / np.sqrt(heard_count + 2)).astype(np.float32),
            similarity_weight=bursts.by_length(*SIMILARITY_WEIGHT),
            skew=bursts.by_length(*SKEW),
            degrees=bursts.by_length(*DEGREES_OF_FREEDOM),
            gain_prior=np.tile(np.array([0, GAIN_SCALE_DB**2], np.float32), (count, 1)),
            open_probability=np.tile(self.cells.open_probability, (count, 1)),
        )
        if self.cells.is_version_1:
            queries.detection_weight[:] = VERSION_1_DETECTION_WEIGHT
            queries.skew[:] = 1
        return queries

    def answer(self, queries: Queries, trial_exponents: ArrayLike = ()) -> Answers:
        """Each query on its own, on all cores."""
        answers = Answers.blank(queries, trial_exponents)
        jobs = blocks(len(queries.heard), QUERIES_PER_JOB)
        in_threads(lambda rows: self.infer(queries, rows, answers), jobs)
        return answers

    def infer(
        self, queries: Queries, rows: slice, answers: Answers
    ) -> tuple[NDArray[np.int64], Floats]:
        """Fill in some rows of `answers`. Returns the last one's likely cells and posterior."""
        buffers = Buffers.allocate(self.cells, self.doors)
        count = infer(
            self.cells, self.groups, self.doors, queries, rows.start, rows.stop, answers, buffers
        )
        return buffers.chosen[:count], buffers.posterior[:count]

    def with_prior(self, prior: Floats) -> Self:
        """The same map with another prior over its cells."""
        group_prior = np.bincount(self.groups.of_cell, prior).astype(np.float32)
        summary = self.groups.summary._replace(log_prior=np.log(group_prior))
        cells = self.cells._replace(log_prior=np.log(prior))
        return self._replace(cells=cells, groups=self.groups._replace(summary=summary))

    def without_aps(self, gone: NDArray[np.bool_]) -> Self:
        """The same map, in which these access points count for nothing."""
        groups = self.groups._replace(summary=self.groups.summary.without_aps(gone))
        return self._replace(cells=self.cells.without_aps(gone), groups=groups)
