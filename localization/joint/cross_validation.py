"""The likelihood exponent and the radius, chosen by locating held-out reference points."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from localization.joint.mapping import Mapper
from localization.joint.scoring import BurstMeans, Scorer, Tuning, average_bursts

FOLDS = 8  # so a map with one fold held out is nearly as dense as the real one
MIN_REFERENCE_POINTS = 4  # with fewer, the defaults stand
ENOUGH_HELD_OUT_POINTS = 250  # these fix a 90 % coverage to 2 %, so further folds are skipped
MAX_QUERIES = 500
MAX_QUERIES_PER_POINT = 6  # more only repeat the map's error there
BURST_SCANS = 10
EXPONENTS = np.array([0.25, 0.35, 0.5, 0.7, 1.0])
# Shrinks the exponent T towards its default T0, by adding this times ln²(T / T0) to the log error.
EXPONENT_PENALTY = 0.04
DEFAULTS_WEIGHT_POINTS = 20  # the defaults count as much as this many reference points
# Later single scans err more than the survey's own. A burst's error is mostly the map's, which
# without a plan is greater where a point was held out than between points. Empirical.
SINGLE_QUANTILE, BURST_QUANTILE, PLANNED_BURST_QUANTILE = 0.92, 0.83, 0.9


class Fold(NamedTuple):
    scorer: Scorer
    singles: BurstMeans
    bursts: BurstMeans
    true_xy: NDArray[np.float64]

    def locate(self, bursts: BurstMeans) -> NDArray[np.float64]:
        """(exponent, 2, query): the error and the posterior's spread, if anything was heard."""
        results = []
        for exponent in EXPONENTS:
            answers = self.scorer.answer(self.scorer.queries(bursts, Tuning((exponent, exponent))))
            error = np.linalg.norm(answers.position[:, :2] - self.true_xy, axis=1)
            results.append([error, answers.spread])
        return np.array(results)[..., bursts.heard.any(axis=1)]


def cross_validate(
    mapper: Mapper, rss: NDArray[np.float32], scans_of_point: list[NDArray[np.int64]], noise: float
) -> Tuning:
    """The exponent with the least error, and the radius that holds the truth with it."""
    default = Tuning()
    if len(scans_of_point) < MIN_REFERENCE_POINTS:
        return default
    singles, bursts = [], []
    for fold in _folds(mapper, rss, scans_of_point, noise):
        singles.append(fold.locate(fold.singles))
        has_bursts = fold.bursts.scan_count.mean() > 2
        bursts.append(fold.locate(fold.bursts) if has_bursts else singles[-1])
    quantiles = SINGLE_QUANTILE, PLANNED_BURST_QUANTILE if mapper.plan else BURST_QUANTILE
    shrinkage = 1 + DEFAULTS_WEIGHT_POINTS / len(scans_of_point)
    chosen = []
    for runs, exponent, radius, quantile in zip(
        (singles, bursts), *default, quantiles, strict=True
    ):
        error, spread = np.concatenate(runs, axis=-1).transpose(1, 0, 2)
        if error.size:
            penalty = EXPONENT_PENALTY * shrinkage * np.log(EXPONENTS / exponent) ** 2
            best = (np.log(error.mean(axis=1) + 1e-3) + penalty).argmin()
            exponent = EXPONENTS[best]
            radius += (np.quantile(error[best] / spread[best], quantile) - radius) / shrinkage
        chosen.append((float(exponent), float(radius)))
    return Tuning(*zip(*chosen, strict=True))


def _folds(
    mapper: Mapper, rss: NDArray[np.float32], scans_of_point: list[NDArray[np.int64]], noise: float
) -> Iterator[Fold]:
    random = np.random.default_rng(0)
    points = len(scans_of_point)
    fold = random.permutation(points) % FOLDS
    folds = min(points, FOLDS, max(2, -(-ENOUGH_HELD_OUT_POINTS * FOLDS // points)))

    def draw_burst(scans: NDArray[np.int64]) -> NDArray[np.int64]:
        start = random.integers(max(len(scans) - BURST_SCANS, 0) + 1)
        return scans[start : start + BURST_SCANS]

    for number in range(folds):
        held_out = np.flatnonzero(fold == number)
        count = min(MAX_QUERIES // folds, MAX_QUERIES_PER_POINT * len(held_out))
        asked = np.resize(random.permutation(held_out), count)
        bursts = [draw_burst(scans_of_point[point]) for point in asked]
        burst_of_scan = np.repeat(np.arange(count), [len(scans) for scans in bursts])
        yield Fold(
            Scorer(*mapper.draw(fold != number), noise),
            average_bursts(rss[[random.choice(scans) for scans in bursts]], np.arange(count)),
            average_bursts(rss[np.concatenate(bursts)], burst_of_scan),
            mapper.survey.position[asked, :2],
        )
