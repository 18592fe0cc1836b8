"""The shift, rotation, mirror and scale between a floor plan and its survey, and its floor numbers.

The multi-wall model searches. A change must then earn its evidence twice, from that model and
from the engine, so a floor plan that was right stays exactly as it was.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product, starmap
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import softmax
from scipy.stats import qmc

from simulator.calibration.multi_wall import (
    MULTI_WALL,
    TRACED,
    TRACED_WITH_WALLS,
    HeardLinks,
    MultiWall,
    positions,
)
from simulator.calibration.physics import with_access_points
from simulator.calibration.transform import SHIFT_ONLY, Freedom, Transform, as_complex
from simulator.plan.moving import moved_table
from simulator.scenario.radios import unit_of
from simulator.scenario.scenario import Scenario

MAX_SEARCH_LINKS = 2000  # plenty for four numbers
# The log likelihood ratios that a change must earn. They are high, because the errors of a plan
# that is right are far from independent and normal.
SHIFT_EVIDENCE, TURN_EVIDENCE, FREEDOM_EVIDENCE = 10.0, 5.0, 10.0
FLOOR_EVIDENCE = 4.0
TIE = 3.0  # fits that differ by less are equally good
HOPELESS = 40.0  # a start this far behind the best one, without walls, is not followed up
MIN_SHIFT_M = 0.3  # less is within what the multi-wall model resolves
SHIFT_GRID_M = np.arange(-2.5, 2.6, 0.5)  # walls make the cost rugged at about this scale
MAX_OUTSIDE_M = 50.0  # further beyond the floor plan, a survey is in other coordinates
PEAK_ERROR_M = 6.0  # an access point further than this from its loudest place is an outlier
MAX_PEAK_PAIRS = 500
MAX_TRACED_POINTS, MAX_TRACED_APS, TRIAL_TRANSFORMS = 80, 12, 64  # one trace of a second or so
TRIAL_REACHES_M = 1.0, 0.6  # of two rounds of trials round the multi-wall model's best


Cost = Callable[[Transform], float]


class Alignment(NamedTuple):
    """A scenario in the survey's coordinates, and in words what that took."""

    scenario: Scenario
    description: str = ""


def floor_offset(scenario: Scenario, floor: NDArray[np.int64], rss: NDArray[np.float32]) -> int:
    """How much higher the survey numbers its floors. Access points are loudest on their own.

    `rss` has a column for each of the scenario's access points.
    """
    floors, numbers = scenario.floors, np.unique(floor)
    offsets = range(numbers[-1] - floors[-1], numbers[0] - floors[0] + 1)
    if len(offsets) <= 1 or not np.isfinite(rss).any():
        return offsets[0] if len(offsets) == 1 else 0
    filled = np.nan_to_num(rss, nan=float(np.nanmin(rss)))
    powers = [ap.power_dbm for ap in scenario.access_points]
    peak = np.array([filled[floor == number].max(axis=0) - powers for number in numbers]).ravel()

    def cost(offset: int) -> float:
        slabs = abs(numbers[:, None] - offset - scenario.ap_floors).ravel()
        varies = np.ptp(slabs) > 0 and np.ptp(peak) > 0
        correlation = min(np.corrcoef(slabs, peak)[0, 1], 0) if varies else 0
        return len(peak) / 2 * math.log(1.01 - correlation**2) + FLOOR_EVIDENCE * (offset != 0)

    return int(min(sorted(offsets, key=abs), key=cost))


def align(scenario: Scenario, links: HeardLinks, workers: int | None) -> Alignment:
    """`links.ap` counts the scenario's access points. A turn takes three positions, a shift two."""
    units = len(np.unique(unit_of(scenario)[np.unique(links.ap)]))
    if units < 2:
        return Alignment(scenario)
    search = _Search(scenario, links)
    candidates = [*search.whole_plan(can_turn=units >= 3), *search.walls_alone()]
    best = min(candidates, key=lambda candidate: candidate.cost)
    if best.cost + SHIFT_EVIDENCE > search.cost(search.identity):
        return Alignment(scenario)
    transform = search.polished(best, workers)
    if (
        transform.factor == 1
        and not transform.mirrored
        and abs(transform.at - transform.centre) < MIN_SHIFT_M
    ):
        return Alignment(scenario)

    steps = transform.describe_inverse()
    table = moved_table(scenario.model_dump(exclude_unset=True), *transform.inverse())
    moved = Scenario.from_dict(table, f"{scenario.name}, {steps} to fit the survey")
    aligned = Alignment(moved, f"it was {steps}")
    if best.is_walls_alone:
        moved = moved.replace(access_points=scenario.access_points)
        aligned = Alignment(moved, f"its walls, but not its access points, were {steps}")
    is_far = metres_outside(scenario, links.points) > MAX_OUTSIDE_M
    return aligned if is_far or _is_better(moved, scenario, links, workers) else Alignment(scenario)


def _is_better(moved: Scenario, given: Scenario, links: HeardLinks, workers: int | None) -> bool:
    """By the engine. The gain must not all be one access point's, which may just be misplaced.

    Nor may it come merely from dodging walls that are not there.
    """
    before, after = (links.traced_features(scenario, workers) for scenario in (given, moved))
    with_walls, with_any_loss = (
        links.misfit(before, prior)[0] - links.misfit(after, prior)[0]
        for prior in (TRACED_WITH_WALLS, TRACED)
    )
    by_unit = np.bincount(unit_of(given), with_walls)
    is_shared = by_unit.sum() - by_unit.max() > SHIFT_EVIDENCE / 3
    return is_shared and by_unit.sum() > SHIFT_EVIDENCE and with_any_loss.sum() > -TIE


def metres_outside(scenario: Scenario, points: NDArray[np.float64]) -> float:
    """How far the survey's median point lies beyond the box round the walls."""
    corners = [point for wall in scenario.walls for point in wall.points]
    corners = corners or positions(scenario)[:, :2].tolist()
    low, high = np.min(corners, axis=0), np.max(corners, axis=0)
    return float(np.median(np.maximum(low - points[:, :2], points[:, :2] - high).max(axis=1)))


class _Candidate(NamedTuple):
    cost: float  # with the penalty for its freedom
    transform: Transform
    freedom: Freedom = SHIFT_ONLY
    is_walls_alone: bool = False


class _Search:
    def __init__(self, scenario: Scenario, links: HeardLinks) -> None:
        self.scenario, self.model, self.all_links = scenario, MultiWall.of(scenario), links
        self.links = links.take(
            np.random.default_rng(0).permutation(len(links.ap))[:MAX_SEARCH_LINKS]
        )
        self.sources = positions(scenario)[self.links.ap]
        self.points = links.points[self.links.point]
        xy = as_complex(self.points)
        self.identity = Transform(complex(xy.mean()), complex(xy.mean()))
        self.radius = float(np.std(xy)) + 1e-3
        self.peaks, self.peak_sources = _peaks(links, positions(scenario))

    def cost(self, transform: Transform, walls: bool = True, with_sources: bool = False) -> float:
        sources = transform.moved(self.sources) if with_sources else self.sources
        features = self.model.features(sources, transform.moved(self.points), walls)
        return float(self.links.misfit(features, MULTI_WALL)[0].sum())

    def whole_plan(self, can_turn: bool) -> Iterator[_Candidate]:
        """Transforms of walls and access points together."""
        by_distance = partial(self.cost, walls=False)
        gap = self.peak_sources - self.peaks
        by_peaks = self.identity.at + complex(np.median(gap.real), np.median(gap.imag))
        rough = self._refined(self.identity._replace(at=by_peaks), by_distance, step_m=2)
        shifted = self._refined(
            _best_nearby(min(self.identity, rough, key=self.cost), self.cost), self.cost
        )
        yield _Candidate(self.cost(shifted), shifted)
        if not can_turn:
            return
        free = Freedom(angle=True, scale=True)
        starts = [self._refined(self._from_peaks(m), by_distance, free, 2) for m in (False, True)]
        for start in starts:
            if by_distance(start) > min(map(by_distance, starts)) + HOPELESS:
                continue
            start = start if start.mirrored else min(start, shifted, key=self.cost)
            best = self._refined(start, self.cost, free)
            for freedom in starmap(Freedom, product((False, True), repeat=2)):
                simpler = best.simplified(freedom)
                penalty = TURN_EVIDENCE * simpler.is_turned + FREEDOM_EVIDENCE * sum(freedom)
                if penalty and self.cost(best) + penalty < self.cost(shifted) + TIE:
                    simpler = self._refined(_best_nearby(simpler, self.cost), self.cost, freedom)
                    yield _Candidate(self.cost(simpler) + penalty, simpler, freedom)

    def walls_alone(self) -> Iterator[_Candidate]:
        """A small shift of the walls, for access points that were listed in the survey's frame."""
        if self.scenario.walls:
            cost = partial(self.cost, with_sources=True)
            best = self._refined(_best_nearby(self.identity, cost), cost)
            yield _Candidate(cost(best) + TURN_EVIDENCE, best, is_walls_alone=True)

    def polished(self, found: _Candidate, workers: int | None) -> Transform:
        """The mean of nearby transforms, weighted by their likelihood, rather than the best.

        The cost is nearly flat until a point crosses a wall, so the best tends to lie on the brink.
        """

        def costs(trials: list[Transform]) -> NDArray[np.float64]:
            if found.is_walls_alone:
                return np.array([self.cost(trial, with_sources=True) for trial in trials])
            return self._traced_costs(trials, workers)

        transform, freedom = found.transform, found.freedom
        sobol = qmc.Sobol(2 + sum(freedom), seed=0)
        for reach_m in TRIAL_REACHES_M:
            steps = reach_m * (2 * sobol.random(TRIAL_TRANSFORMS) - 1)
            steps[0] = 0
            weights = softmax(-costs([transform.varied(x, freedom, self.radius) for x in steps]))
            transform = transform.varied(weights @ steps, freedom, self.radius)
        return transform

    def _traced_costs(self, trials: list[Transform], workers: int | None) -> NDArray[np.float64]:
        """By the engine, which traces some of the points under every transform at once."""
        links = self.all_links
        points = np.random.default_rng(0).permutation(np.unique(links.point))[:MAX_TRACED_POINTS]
        aps = np.argsort(-np.bincount(links.ap))[:MAX_TRACED_APS]
        level = np.full((len(links.points), links.aps), np.nan)
        level[links.point, links.ap] = links.level
        level = level[np.ix_(points, aps)]
        moved = np.vstack([trial.moved(links.points[points]) for trial in trials])
        together = HeardLinks.of(moved, np.tile(level, (len(trials), 1)))
        features = together.traced_features(with_access_points(self.scenario, aps), workers)
        one = HeardLinks.of(links.points[points], level)
        return np.array(
            [
                one.misfit(each, TRACED_WITH_WALLS)[0].sum()
                for each in np.split(features, len(trials))
            ]
        )

    def _refined(
        self, start: Transform, cost: Cost, freedom: Freedom = SHIFT_ONLY, step_m: float = 0.5
    ) -> Transform:
        variables = 2 + sum(freedom)
        simplex = step_m * np.eye(variables + 1, variables, -1)
        found = minimize(
            lambda x: cost(start.varied(x, freedom, self.radius)),
            simplex[0],
            method="Nelder-Mead",
            options={"initial_simplex": simplex, "xatol": 0.1, "fatol": 0.5, "maxfev": 200},
        )
        return start.varied(found.x, freedom, self.radius)

    def _from_peaks(self, mirrored: bool) -> Transform:
        """RANSAC: two access points fix a transform, and the one that suits most others wins."""
        offsets = Transform(self.identity.centre, 0, 1, mirrored)(self.peaks)
        sources = self.peak_sources
        pairs = np.transpose(np.triu_indices(len(sources), 1))
        a, b = np.random.default_rng(0).permutation(pairs)[:MAX_PEAK_PAIRS].T
        usable = (abs(offsets[a] - offsets[b]) > 0.1 * self.radius) & (sources[a] != sources[b])
        if not usable.any():
            return self.identity._replace(mirrored=mirrored)
        a, b = a[usable], b[usable]
        factor = (sources[a] - sources[b]) / (offsets[a] - offsets[b])
        at = sources[a] - factor * offsets[a]
        errors = abs(at[:, None] + factor[:, None] * offsets - sources)
        best = errors.clip(max=PEAK_ERROR_M).sum(axis=1).argmin()
        return Transform(self.identity.centre, at[best], factor[best], mirrored)


def _best_nearby(start: Transform, cost: Cost) -> Transform:
    steps = sorted((complex(*xy) for xy in product(SHIFT_GRID_M, repeat=2)), key=abs)
    return min((start._replace(at=start.at + step) for step in steps), key=cost)


def _peaks(links: HeardLinks, sources: NDArray) -> tuple[NDArray, NDArray]:
    """The power-weighted centroid of each heard access point, and where the plan has it."""
    power = 10 ** (links.level / 10)
    xy = as_complex(links.points)[links.point]
    total, x, y = (np.bincount(links.ap, power * w, links.aps) for w in (1, xy.real, xy.imag))
    heard = total > 0
    return (x + 1j * y)[heard] / total[heard], as_complex(sources)[heard]
