"""Where access points really are, if the scenario lacks them or has them wrong."""

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.special import ndtr

from simulator.calibration.multi_wall import (
    MULTI_WALL,
    TRACED,
    HeardLinks,
    MultiWall,
    independent,
    positions,
)
from simulator.calibration.regression import OWN_POWER_DB
from simulator.plan.floors import footprint
from simulator.scenario.radios import radio_of, unit_of
from simulator.scenario.scenario import Scenario

GRID_LINKS, GRID_SIZE_RANGE = 1_500_000, (400, 2500)  # a second's work, and so many positions
GRID_MARGIN_M = 5.0  # round the survey and the floor plan: neighbours' access points are heard too
OUTDOOR_EVIDENCE = 1.5  # log odds against a position outside the walls
SHORTLIST = 60  # positions that suit the heard links best, for which silence is weighed too
ERROR_DB = 6.0  # of the multi-wall model in real buildings
LOST_SHARE = 0.2  # of links that are silent however strong; generous, since phones differ
MIN_LINKS = 8  # to move an access point that the scenario places: twice the unknowns
FAR_OFF_M = 3.0  # a nearer position is left to `nudging`, which has the engine's precision
FAR_OFF_EVIDENCE = 6.0  # log likelihood ratio, from the multi-wall model and the engine alike
SAME_RADIO_DB = 2.5  # two names whose levels differ less, once their powers match, are one radio


class GridSearch:
    """The likeliest position of an access point, by the multi-wall model."""

    def __init__(self, scenario: Scenario, known: HeardLinks, points: NDArray[np.float64]) -> None:
        """`known` are the links of the scenario's own access points, which set slopes and power."""
        self.model = MultiWall.of(scenario)
        features = self.model.features(positions(scenario)[known.ap], known.points[known.point])
        self.slopes = known.misfit(features, MULTI_WALL)[1]
        at_source = known.level + features @ self.slopes
        self.power = float(np.median(at_source)) if len(at_source) else None
        self.candidates = _candidates(scenario, points)
        inside = shapely.union_all([footprint(scenario, floor) for floor in scenario.floors])
        self.prior_cost = OUTDOOR_EVIDENCE * ~shapely.contains_xy(inside, *self.candidates.T[:2])
        sources = self.candidates.repeat(len(points), axis=0)
        loss = (
            self.model.features(sources, np.tile(points, (len(self.candidates), 1))) @ self.slopes
        )
        self.loss_db = loss.reshape(len(self.candidates), len(points))

    def best(
        self, level: NDArray[np.float64], silent: NDArray[np.bool_], limit_dbm: float
    ) -> NDArray:
        """`level` (point, name) has a column for each name at the position, NaN where not heard."""
        cost, powers = self.prior_cost.copy(), []
        heard_names = np.flatnonzero(np.isfinite(level).any(axis=0))
        for column in level.T[heard_names]:
            heard = np.isfinite(column)
            at_source = column[heard] + self.loss_db[:, heard]
            powers.append(at_source.mean(axis=1))
            cost += independent(heard.sum()) * at_source.var(axis=1) / (2 * ERROR_DB**2)
            if self.power is not None:
                cost += (powers[-1] - self.power) ** 2 / (2 * (OWN_POWER_DB**2 + ERROR_DB**2))
        shortlist = np.argsort(cost)[:SHORTLIST]
        cost = cost[shortlist]
        for power, quiet in zip(powers, silent.T[heard_names], strict=True):
            margin = power[shortlist, None] - self.loss_db[shortlist][:, quiet] - limit_dbm
            chance = LOST_SHARE + (1 - LOST_SHARE) * ndtr(-margin / ERROR_DB)
            cost -= np.log(chance).sum(axis=1) * independent(len(quiet)) / len(quiet)
        return self.candidates[shortlist[cost.argmin()]]


def _candidates(scenario: Scenario, points: NDArray[np.float64]) -> NDArray[np.float64]:
    """A grid over every floor, at the height that the scenario's access points usually have."""
    corners = np.vstack([points[:, :2], np.reshape(scenario.bounds, (2, 2))])
    low, high = corners.min(axis=0) - GRID_MARGIN_M, corners.max(axis=0) + GRID_MARGIN_M
    count = np.clip(GRID_LINKS / len(points), *GRID_SIZE_RANGE)
    spacing = np.sqrt(np.prod(high - low) * len(scenario.floors) / count)
    height = np.median(positions(scenario)[:, 2] - scenario.ap_floors * scenario.ceiling_height)
    heights = np.array(scenario.floors) * scenario.ceiling_height + height
    axes = (
        np.arange(start + spacing / 2, end, spacing) for start, end in zip(low, high, strict=True)
    )
    return np.stack(np.meshgrid(*axes, heights), axis=-1).reshape(-1, 3).round(2)


def far_off(
    scenario: Scenario,
    search: GridSearch,
    level: NDArray,
    silent: NDArray,
    points: NDArray,
    workers: int | None,
) -> NDArray[np.float64]:
    """The access points' positions, with those that the survey puts elsewhere moved there."""
    given, unit, links = positions(scenario), unit_of(scenario), HeardLinks.of(points, level)
    found, limit_dbm = given.copy(), silence_limit_dbm(level)
    for first in np.unique(unit):
        names = unit == first
        if np.isfinite(level[:, names]).any(axis=1).sum() >= MIN_LINKS:
            found[names] = search.best(level[:, names], silent[:, names], limit_dbm)
    same_floor = abs(found[:, 2] - given[:, 2]) < scenario.ceiling_height / 2
    found[same_floor, 2] = given[same_floor, 2]

    def by_multi_wall(sources: NDArray[np.float64]) -> NDArray[np.float64]:
        features = search.model.features(sources[links.ap], points[links.point])
        return links.misfit(features, MULTI_WALL)[0]

    def by_engine(sources: NDArray[np.float64]) -> NDArray[np.float64]:
        return links.misfit(
            links.traced_features(with_positions(scenario, sources), workers), TRACED
        )[0]

    moved = ~same_floor | (np.linalg.norm(found - given, axis=1) > FAR_OFF_M)
    for misfit in by_multi_wall, by_engine:
        if moved.any():
            gain = misfit(given) - misfit(np.where(moved[:, None], found, given))
            moved &= _by_unit(gain, scenario) > FAR_OFF_EVIDENCE
    return np.where(moved[:, None], found, given)


def missing(search: GridSearch, level: NDArray, silent: NDArray, limit_dbm: float) -> NDArray:
    """A position for each column. Only names that read alike, as one radio's do, share one."""
    found = np.empty((level.shape[1], 3))
    for ap in range(len(found)):
        gaps = level[:, :ap] - level[:, [ap]]
        shared = np.isfinite(gaps).sum(axis=0)
        alike = np.flatnonzero(shared >= max(MIN_LINKS, 0.8 * np.isfinite(level[:, ap]).sum()))
        alike = alike[np.nanstd(gaps[:, alike], axis=0) < SAME_RADIO_DB]
        if len(alike):
            found[ap] = found[alike[0]]
            continue
        found[ap] = search.best(level[:, [ap]], silent[:, [ap]], limit_dbm)
        while (abs(found[:ap] - found[ap]).max(axis=1) < 0.01).any():
            found[ap, 0] += 0.05
    return found.round(2)


def silence_limit_dbm(level: NDArray[np.float64]) -> float:
    """A level above which links are mostly heard: the lower quartile of those that were."""
    return float(np.nanquantile(level, 0.25))


def _by_unit(gain: NDArray[np.float64], scenario: Scenario) -> NDArray[np.float64]:
    """Each access point's evidence, pooled over the radios at its position."""
    unit, radio = unit_of(scenario), radio_of(scenario)
    return np.bincount(unit, gain / np.bincount(radio)[radio])[unit].astype(float)


def with_positions(scenario: Scenario, sources: NDArray[np.float64]) -> Scenario:
    """A copy with the access points moved. Not validated again, which takes longer than a trace."""
    pairs = zip(scenario.access_points, sources.tolist(), strict=True)
    moved = tuple(ap.model_copy(update={"position": tuple(xyz)}) for ap, xyz in pairs)
    return scenario.model_copy(update={"access_points": moved})
