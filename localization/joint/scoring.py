"""Bursts of scans in, answers out: the Python side of the scoring kernel."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import blocks, in_threads
from localization.joint.doors import DoorTable
from localization.joint.likelihood import Answers, Floats, Queries, Scratch, infer
from localization.joint.mapping import Grid
from localization.joint.traces import CLIP_DB

STEADY_SHARE = 0.08  # of the noise, which a burst is too short to average out
LINKS_PER_JOB = 20_000_000
GAIN_SCALE_DB = 3.0
TAILS = 5.0, 12.0  # of a single scan, and of a long burst, whose drops are already gone


class Settings(NamedTuple):
    """Each is a pair: for a single scan, and for a long burst."""

    temper: tuple[float, float] = (0.45, 0.9)
    radius: tuple[float, float] = (1.75, 1.6)
    """The 90 % radius over the posterior's spread."""


class Bursts(NamedTuple):
    level: Floats
    heard: Floats
    scans: NDArray[np.int64]

    def between(self, single: float, long: float) -> Floats:
        return (long + (single - long) / self.scans).astype(np.float32)


def gather(rss: Floats, burst: NDArray[np.int64]) -> Bursts:
    """Each burst's levels: the mean of the readings near their median, so drops fall out."""
    scans = np.bincount(burst)
    order, starts = np.argsort(burst, kind="stable"), scans.cumsum() - scans
    level, heard = np.empty((2, len(scans), rss.shape[1]), np.float32)
    for size in np.unique(scans):
        these = np.flatnonzero(scans == size)
        readings = rss[order[starts[these, None] + np.arange(size)]]
        count = np.isfinite(readings).sum(axis=1, keepdims=True)
        heard[these] = count[:, 0] / size
        if size > 1:
            median = np.take_along_axis(np.sort(readings, axis=1), count // 2, axis=1)
            near = np.abs(readings - median) <= CLIP_DB
            total = np.where(near, readings, 0).sum(axis=1, keepdims=True)
            readings = np.where(
                count, total / np.maximum(near.sum(axis=1, keepdims=True), 1), np.nan
            )
        level[these] = readings[:, 0]
    return Bursts(level, heard, scans)


class Scorer(NamedTuple):
    grid: Grid
    table: DoorTable
    noise: float

    def pose(self, bursts: Bursts, settings: Settings) -> Queries:
        """Queries that assume nothing of the device or the doors."""
        count = len(bursts.scans)
        return Queries(
            bursts.level,
            bursts.heard,
            bursts.between(self.noise, STEADY_SHARE * self.noise),
            bursts.between(*settings.temper),
            bursts.between(*TAILS),
            np.tile(np.array([0, GAIN_SCALE_DB**2], np.float32), (count, 1)),
            np.tile(self.grid.open_chance, (count, 1)),
        )

    def blank(self, queries: Queries) -> Answers:
        count = len(queries.noise)
        return Answers(
            place=np.zeros((count, 3), np.float32),
            spread=np.zeros(count, np.float32),
            gain=np.zeros((count, 2), np.float32),
            open_chance=queries.open_chance.copy(),
            cell=np.zeros(count, np.int64),
            revisit=np.zeros(count, np.float32),
        )

    def update(self, queries: Queries, rows: slice, log_prior: Floats, answers: Answers) -> Floats:
        """Answer some of the queries, and return the last one's posterior over cells."""
        links, cells = self.grid.level.shape
        shapes = cells, (4, cells), (2, links), len(self.table.door)
        posterior, work, by_link, by_slot = (np.empty(shape, np.float32) for shape in shapes)
        scratch = Scratch(posterior, work, by_link, by_slot, np.empty(cells, np.int64))
        infer(self.grid, self.table, queries, log_prior, rows.start, rows.stop, answers, scratch)
        return posterior

    def answer(self, queries: Queries) -> Answers:
        """Each query on its own, on all cores."""
        answers = self.blank(queries)
        links, cells = self.grid.level.shape
        jobs = blocks(len(queries.noise), LINKS_PER_JOB // (cells * min(links, 40) + 40_000))
        in_threads(lambda rows: self.update(queries, rows, self.grid.log_prior, answers), jobs)
        return answers
