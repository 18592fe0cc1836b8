"""The likelihood exponent and the radius, chosen by locating held-out reference points."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import Delaunay

from doorwave_base.arrays import distinct_rows
from localization.joint.mapping import Mapper
from localization.joint.neighbours import Positions, nearest
from localization.joint.reference_points import MAX_WALKED_MOVE, Grouping
from localization.joint.scoring import BurstMeans, Scorer, Tuning, average_bursts

FOLDS = 8  # so a map with one fold held out is nearly as dense as the real one
MIN_FOLDS = 2  # that are run, however large the survey
MIN_REFERENCE_POINTS = 4  # with fewer, the defaults stand
ENOUGH_HELD_OUT_POINTS = 250  # these fix a 90 % coverage to 2 %, so further folds are skipped
ENOUGH_HELD_OUT_BLOCKS = 24  # the points of one block err together
MAX_QUERIES = 500
MAX_QUERIES_PER_POINT = 6  # more only repeat the map's error there
BURST_SCANS = 10
EXPONENTS = np.array([0.25, 0.35, 0.5, 0.7, 1.0])
# Shrinks the exponent T towards its default T0, by adding this times ln²(T / T0) to the log error.
EXPONENT_PENALTY = 0.04
DEFAULTS_WEIGHT_POINTS = 20  # the defaults count as much as this many reference points
# The radius is a factor times (spread + extra) misfit^power. The misfit lets a scan from a later
# day or another phone show that the map fits it less well. The extra is a share of the median
# error, since the surest answers are often wrong. All are empirical.
MISFIT_POWERS = 0.75, 0.5  # for single scans, and for bursts
EXTRA_SPREAD = 0.3
# The factor is this quantile, for single scans and for bursts. It is below 0.9 for marked points,
# because the map errs more where one was held out than it does between them. Empirical.
QUANTILES, PLANNED_QUANTILES, SCATTERED_QUANTILES = (0.87, 0.8), (0.9, 0.86), (0.9, 0.9)
# On a walk, neighbouring scans share their moment and their fading, which no later scan does. So
# it is held out in stretches, and dense paths in squares. Both are in radio ranges, and empirical.
STRETCH_LENGTH, SQUARE_SIDE_RANGE = 4.0, (0.15, 1.2)


class Fold(NamedTuple):
    scorer: Scorer
    singles: BurstMeans
    bursts: BurstMeans
    true_xy: NDArray[np.float64]

    def locate(self, bursts: BurstMeans) -> NDArray[np.float64]:
        """(3, exponent, query): the error, spread and misfit, if anything was heard."""
        answers = self.scorer.answer(self.scorer.queries(bursts, Tuning()), EXPONENTS)
        errors = np.linalg.norm(answers.trials[..., 1:3] - self.true_xy[:, None], axis=2)
        results = np.broadcast_arrays(errors.T, answers.trials[..., 3].T, answers.misfit)
        return np.array(results)[..., bursts.heard.any(axis=1)]


def cross_validate(mapper: Mapper, rss: NDArray[np.float32], grouping: Grouping) -> Tuning:
    """The exponent with the least error, and the radius that holds the truth with it."""
    survey, default = mapper.survey, Tuning()
    if len(survey) < MIN_REFERENCE_POINTS:
        return default
    block = _number_blocks(survey.position, grouping)
    if block.max() + 1 < MIN_REFERENCE_POINTS:
        return default

    singles, bursts = [], []
    for fold in _folds(mapper, rss, grouping, block):
        singles.append(fold.locate(fold.singles))
        has_bursts = fold.bursts.scan_count.mean() > 2 and not grouping.is_walked
        bursts.append(fold.locate(fold.bursts) if has_bursts else singles[-1])
    quantiles = PLANNED_QUANTILES if mapper.plan else QUANTILES
    if grouping.is_scattered:
        quantiles = SCATTERED_QUANTILES
    shrinkage = 1 + DEFAULTS_WEIGHT_POINTS / len(survey)
    chosen, best = [], 0
    for length, runs in enumerate((singles, bursts)):  # in the order of the pairs in `Tuning`
        errors, spreads, misfits = np.concatenate(runs, axis=-1)
        if not errors.size:
            return default
        penalty = EXPONENT_PENALTY * shrinkage * np.log(EXPONENTS / default.exponent[length]) ** 2
        cost = np.log(errors.mean(axis=1) + 1e-3) + penalty
        best += int(cost[best:].argmin())  # a burst is trusted no less than a single scan

        extra = EXTRA_SPREAD * np.median(errors[best]) / shrinkage
        foreseen = (spreads[best] + extra) * misfits[best] ** MISFIT_POWERS[length]
        radius = default.radius[length]
        radius += (np.quantile(errors[best] / foreseen, quantiles[length]) - radius) / shrinkage
        chosen.append((float(EXPONENTS[best]), float(radius), float(extra), MISFIT_POWERS[length]))
    return Tuning(*zip(*chosen, strict=True))


def _number_blocks(points: Positions, grouping: Grouping) -> NDArray[np.int64]:
    """Each reference point's block. The points of one block are held out together."""
    if grouping.is_paths:
        side = np.clip(_side_of_gaps(points), *grouping.radio_range * np.array(SQUARE_SIDE_RANGE))
        return distinct_rows(np.floor(points / [side, side, 1]))[1]
    if not grouping.is_walked:
        return np.arange(len(points))
    order = np.argsort([scans.min() for scans in grouping.scans_of_point])
    moves = np.linalg.norm(np.diff(points[order], axis=0), axis=1).clip(max=MAX_WALKED_MOVE)
    walked = np.append(0, moves.cumsum())[order.argsort()]
    length = min(STRETCH_LENGTH * grouping.radio_range, moves.sum() / ENOUGH_HELD_OUT_BLOCKS)
    return np.unique(walked // max(length, 1), return_inverse=True)[1]


def _side_of_gaps(points: Positions) -> float:
    """Held-out squares should leave gaps as wide as those between the paths of a dense walk.

    A tenth of a square lies over a third of its side from the edge, so the side is three times
    the distance that a tenth of the site lies from any path. The site is the points' convex hull.
    """
    random = np.random.default_rng(0)
    probes = points[random.integers(len(points), size=MAX_QUERIES)]
    probes[:, :2] = random.uniform(points.min(axis=0), points.max(axis=0), probes.shape)[:, :2]
    inside = Delaunay(points[:, :2], qhull_options="QJ").find_simplex(probes[:, :2]) >= 0
    gap = np.quantile(nearest(probes[inside], points, 1)[0], 0.9) if inside.any() else 0
    return 3 * float(gap)


def _folds(
    mapper: Mapper,
    rss: NDArray[np.float32],
    grouping: Grouping,
    block: NDArray[np.int64],
) -> Iterator[Fold]:
    """Maps that lack some blocks, each with queries from those. All blocks count alike."""
    random = np.random.default_rng(0)
    blocks = block.max() + 1
    fold_of_block = random.permutation(blocks) % FOLDS
    needed = max(ENOUGH_HELD_OUT_POINTS / len(block), ENOUGH_HELD_OUT_BLOCKS / blocks)
    folds = min(blocks, FOLDS, max(MIN_FOLDS, math.ceil(FOLDS * needed)))

    def draw_burst(point: int) -> NDArray[np.int64]:
        scans = grouping.scans_of_point[point]
        start = random.integers(max(len(scans) - BURST_SCANS, 0) + 1)
        return scans[start : start + BURST_SCANS]

    for number in range(folds):
        held_out = np.flatnonzero(fold_of_block == number)
        keep = fold_of_block[block] != number
        count = min(MAX_QUERIES // folds, MAX_QUERIES_PER_POINT * (~keep).sum())
        asked_blocks = np.resize(random.permutation(held_out), count)
        asked = [random.choice(np.flatnonzero(block == each)) for each in asked_blocks]
        bursts = [draw_burst(point) for point in asked]
        burst_of_scan = np.repeat(np.arange(count), [len(scans) for scans in bursts])
        yield Fold(
            mapper.draw(keep, cover_all=not grouping.is_paths, is_draft=True),
            average_bursts(rss[[random.choice(scans) for scans in bursts]], np.arange(count)),
            average_bursts(rss[np.concatenate(bursts)], burst_of_scan),
            mapper.survey.position[asked, :2],
        )
