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
from localization.joint.reference_points import MERGE_STEP, Grouping
from localization.joint.scoring import BurstMeans, Scorer, Tuning, average_bursts

FOLDS = 8  # so a map with one fold held out is nearly as dense as the real one
MIN_FOLDS = 2  # that are run, however large the survey
MIN_REFERENCE_POINTS = 4  # with fewer, the defaults stand
ENOUGH_HELD_OUT_POINTS = 250  # these fix a 90 % coverage to 2 %, so further folds are skipped
ENOUGH_HELD_OUT_SQUARES = 30  # the points of one square err together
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
# On a walk, neighbouring scans share their moment and their fading, which no later scan does. So
# such a survey is held out in squares, whose side is this share of the radio range. Empirical.
WALKED_SQUARE = 0.35
PATHS_SQUARE_RANGE = 0.15, 1.2  # the same for dense paths, where the gaps between them decide
# Even so its held-out scans favour too high an exponent, so it gets half: two steps less.
WALKED_EXPONENT_STEPS = 2
# Where scans are scattered, the surest answers are often wrong, so this share of the median error
# is added to each spread. The quantile allows a little for later scans. Both are empirical.
SCATTERED_EXTRA_SPREAD, SCATTERED_QUANTILE = 0.2, 0.91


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


def cross_validate(mapper: Mapper, rss: NDArray[np.float32], grouping: Grouping) -> Tuning:
    """The exponent with the least error, and the radius that holds the truth with it."""
    survey = mapper.survey
    default, square = Tuning(), np.arange(len(survey))
    quantiles = SINGLE_QUANTILE, PLANNED_BURST_QUANTILE if mapper.plan else BURST_QUANTILE
    if grouping.is_walked and len(survey) >= MIN_REFERENCE_POINTS:
        side = max(WALKED_SQUARE * grouping.radio_range, MERGE_STEP)
        if grouping.is_paths:
            side = np.clip(
                _side_of_gaps(survey.position), *grouping.radio_range * np.array(PATHS_SQUARE_RANGE)
            )
        square = distinct_rows(np.floor(survey.position / [side, side, 1]))[1]
    if grouping.is_scattered:
        quantiles = SCATTERED_QUANTILE, SCATTERED_QUANTILE
    if square.max() + 1 < MIN_REFERENCE_POINTS:
        return default

    singles, bursts = [], []
    for fold in _folds(mapper, rss, grouping, square):
        singles.append(fold.locate(fold.singles))
        has_bursts = fold.bursts.scan_count.mean() > 2 and not grouping.is_walked
        bursts.append(fold.locate(fold.bursts) if has_bursts else singles[-1])
    shrinkage = 1 + DEFAULTS_WEIGHT_POINTS / len(survey)
    chosen = []
    for runs, quantile, exponent, radius, extra in zip(
        (singles, bursts), quantiles, *default, strict=True
    ):
        errors, spreads = np.concatenate(runs, axis=-1).transpose(1, 0, 2)
        if errors.size:
            penalty = EXPONENT_PENALTY * shrinkage * np.log(EXPONENTS / exponent) ** 2
            best = (np.log(errors.mean(axis=1) + 1e-3) + penalty).argmin()
            if grouping.is_walked:
                best = max(best - WALKED_EXPONENT_STEPS, 0)
            if grouping.is_scattered:
                extra = SCATTERED_EXTRA_SPREAD * np.median(errors[best])
            exponent, error, spread = EXPONENTS[best], errors[best], spreads[best]
            radius += (np.quantile(error / (spread + extra), quantile) - radius) / shrinkage
        chosen.append((float(exponent), float(radius), float(extra)))
    return Tuning(*zip(*chosen, strict=True))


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
    square: NDArray[np.int64],
) -> Iterator[Fold]:
    """The reference points of one `square` are held out together, and all squares count alike."""
    random = np.random.default_rng(0)
    squares = square.max() + 1
    fold_of_square = random.permutation(squares) % FOLDS
    needed = max(ENOUGH_HELD_OUT_POINTS / len(square), ENOUGH_HELD_OUT_SQUARES / squares)
    folds = min(squares, FOLDS, max(MIN_FOLDS, math.ceil(FOLDS * needed)))

    def draw_burst(point: int) -> NDArray[np.int64]:
        scans = grouping.scans_of_point[point]
        start = random.integers(max(len(scans) - BURST_SCANS, 0) + 1)
        return scans[start : start + BURST_SCANS]

    for number in range(folds):
        held_out = np.flatnonzero(fold_of_square == number)
        keep = fold_of_square[square] != number
        count = min(MAX_QUERIES // folds, MAX_QUERIES_PER_POINT * (~keep).sum())
        asked_squares = np.resize(random.permutation(held_out), count)
        asked = [random.choice(np.flatnonzero(square == each)) for each in asked_squares]
        bursts = [draw_burst(point) for point in asked]
        burst_of_scan = np.repeat(np.arange(count), [len(scans) for scans in bursts])
        yield Fold(
            mapper.draw(keep, cover_all=not grouping.is_walked),
            average_bursts(rss[[random.choice(scans) for scans in bursts]], np.arange(count)),
            average_bursts(rss[np.concatenate(bursts)], burst_of_scan),
            mapper.survey.position[asked, :2],
        )
