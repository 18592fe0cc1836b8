"""From spots to a grid of cells, each with what a scan taken there would read."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from doorwave_base.kernels import blocks, in_threads
from localization.joint import doors
from localization.joint.cells import indoors, lattice, split_by_zone, spot_density
from localization.joint.gains import spot_gains
from localization.joint.hearing import (
    MAX_CHANCE,
    MIN_CHANCE,
    chance_heard,
    fit_hearing,
    independence,
    smoother,
)
from localization.joint.plan import Plan
from localization.joint.process import Covariance, Sites, fit_covariance, krige
from localization.joint.spots import Spots
from localization.joint.trend import audible, fit_trend, trend_at
from localization.joint.zones import find_zones

CELLS_AT_ONCE = 8000  # door effects are many until they are pruned
REPEATED_SCANS = 3
REVISITS = 0.02, 0.002  # prior weight of the survey's own spots: repeated ones, and the others
TREND_SHARE = 0.7  # the fitted trend also follows walls and clutter, and is not believed in full
PLAN_DOOR_DOUBT = 0.02  # variance of a planned effect, over its square
UNSURVEYED = 0.1  # prior weight of the parts of a plan that the survey did not reach


class Grid(NamedTuple):
    """The radio map, laid out for the scoring kernel, with each door open as often as usual."""

    place: NDArray[np.float32]
    """(3, cell): x and y in spacings, and floor."""
    log_prior: NDArray[np.float32]
    at_spot: NDArray[np.float32]
    """(cell,): 1 for a survey spot itself, which keeps the fading that no neighbour shares."""
    level: NDArray[np.float32]
    """(access point, cell) in dBm."""
    variance: NDArray[np.float32]
    """(access point, cell): of the level, what doors may do included."""
    heard_odds: NDArray[np.float32]
    """(access point, cell): log odds of being heard."""
    silence: NDArray[np.float32]
    """(cell,): log probability of hearing nothing."""
    audible: NDArray[np.float32]
    """(cell,): how many access points a scan hears."""
    weight: NDArray[np.float32]
    """(access point,)"""
    open_chance: NDArray[np.float32]
    """(door,)"""


@dataclass(frozen=True)
class Mapper:
    """What is learnt once from a whole survey. `draw` then maps it, or any part of it."""

    spots: Spots
    """With levels at the usual door state, and door effects less the plan's."""
    zone: NDArray[np.int64]
    plan: Plan | None
    open_chance: NDArray[np.float32]
    weakest: float
    covariance: Covariance
    hearing: NDArray[np.float64]
    weight: NDArray[np.float32]
    without: frozenset[str]

    @classmethod
    def learn(
        cls,
        spots: Spots,
        plan: Plan | None,
        open_chance: NDArray[np.float32],
        weakest: float,
        without: frozenset[str],
    ) -> Self:
        spots = _at_usual_state(spots, plan, open_chance)
        zone = np.zeros(len(spots), np.int64)
        expected = _expected(spots, plan, weakest, without, spots.place)
        residual = spots.level - audible(expected, weakest)
        if "gain" not in without:
            gain = spot_gains(spots.place, residual)[:, None]
            spots, residual = replace(spots, level=spots.level - gain), residual - gain
        if "zones" not in without:
            zone = find_zones(spots.place, residual)
        covariance = fit_covariance(Sites(spots.place, zone), residual, _level_noise(spots))
        hearing = fit_hearing(spots, expected - weakest)
        weight = independence(spots, weakest)
        if "weights" in without:
            weight = np.ones_like(weight)
        return cls(spots, zone, plan, open_chance, weakest, covariance, hearing, weight, without)

    def draw(self, keep: NDArray[np.bool_]) -> tuple[Grid, doors.DoorTable]:
        spots, links = self.spots.take(keep), len(self.weight)
        sites = Sites(spots.place, self.zone[keep])
        cells, log_prior, own = self._cells(sites, spots.scans)
        places = np.concatenate([spots.place, cells.place])
        expected = _expected(spots, self.plan, self.weakest, self.without, places)
        at_spots, at_cells = np.split(expected, [len(spots)])

        residual = spots.level - audible(at_spots, self.weakest)
        correction, doubt = krige(self.covariance, sites, residual, _level_noise(spots), cells)
        level = audible(at_cells, self.weakest) + correction
        variance = self._level_variance(spots, cells, doubt)

        chance = chance_heard(self.hearing, cells.place, at_cells - self.weakest, spots)
        _remember(spots, own, level, variance, chance)
        if "hearing" in self.without:
            chance[:] = 0.5

        beside, swing = doors.neighbours(cells, sites), self.open_chance * (1 - self.open_chance)

        def add_doors(rows: slice) -> sparse.csr_array:
            effects, doubt = _door_effects(beside[rows], spots, self.plan, cells.place[rows])
            variance[rows] += doors.per_link(effects.power(2) + doubt, swing, links)
            return effects

        parts = in_threads(add_doors, blocks(len(level), CELLS_AT_ONCE))
        effects = sparse.vstack(parts, format="csr")

        arrays = (
            cells.place.T,
            log_prior,
            np.isin(np.arange(len(level)), own[spots.scans >= REPEATED_SCANS]),
            level.T,
            variance.T,
            np.log(chance / (1 - chance)).T,
            np.log(1 - chance) @ self.weight,
            chance @ self.weight,
            self.weight,
            self.open_chance,
        )
        grid = Grid(*(np.ascontiguousarray(array, np.float32) for array in arrays))
        return grid, doors.tabulate(effects, links)

    def _cells(
        self, spots: Sites, scans: NDArray[np.float32]
    ) -> tuple[Sites, NDArray[np.float64], NDArray[np.int64]]:
        """Without a plan, people are where the survey went. With one, anywhere indoors.

        Returns the cells in order of floor, their log prior, and each spot's own cell.
        """
        every, links = self.spots.place, len(self.weight)
        places = indoors(self.plan.prior, every, links) if self.plan else lattice(every, links)
        density = spot_density(places, every)
        density = np.clip(4 * density, UNSURVEYED, 1) if self.plan else density + 1e-3
        place, zone, share = split_by_zone(places, spots)
        weight = share * density[place]
        revisits = np.where(scans >= REPEATED_SCANS, *REVISITS) / len(scans)
        cells = Sites(np.concatenate([spots.place, places[place]]), np.append(spots.zone, zone))
        order = cells.place[:, 2].argsort(kind="stable")
        log_prior = np.log(np.append(revisits, weight / weight.sum()))
        return cells.take(order), log_prior[order], order.argsort()[: len(revisits)]

    def _level_variance(
        self, spots: Spots, cells: Sites, doubt: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        """Kriging's variance where the spots around heard a link; the prior's where none did."""
        unheard = smoother(cells.place, spots, 0.6, 16) @ (spots.heard == 0).astype(np.float32)
        prior = self.covariance.clutter + self.covariance.zone + self.covariance.nugget
        return doubt[:, None] + np.maximum(prior - doubt, 0)[:, None] * unheard**3


def _expected(
    spots: Spots,
    plan: Plan | None,
    weakest: float,
    without: frozenset[str],
    places: NDArray[np.float64],
) -> NDArray[np.float32]:
    """Levels before the Gaussian process: the trend fitted to `spots`, mixed with the plan."""
    source = fit_trend(spots, weakest)
    trend = trend_at(source, places)
    flat = (np.nansum(spots.level, axis=0) + weakest) / ((spots.heard > 0).sum(axis=0) + 1)
    trend = (flat + (0 if "trend" in without else TREND_SHARE) * (trend - flat)).astype(np.float32)
    return plan.mix(trend, places) if plan else trend


def _remember(
    spots: Spots,
    own: NDArray[np.int64],
    level: NDArray[np.float32],
    variance: NDArray[np.float32],
    chance: NDArray[np.float32],
) -> None:
    """At a survey spot itself the fading is known too: give its cell what was measured there."""
    say = (spots.heard > 0) * variance[own] / (variance[own] + _level_noise(spots))
    level[own] += say * np.nan_to_num(spots.level - level[own])
    variance[own] *= 1 - say
    rate = (spots.heard + chance[own]) / (spots.scans[:, None] + 1)
    chance[own] = rate.clip(MIN_CHANCE, MAX_CHANCE)


def _level_noise(spots: Spots) -> NDArray[np.float32]:
    return (spots.noise / np.maximum(spots.heard, 1)).astype(np.float32)


def _door_effects(
    beside: sparse.csr_array, spots: Spots, plan: Plan | None, places: NDArray[np.float64]
) -> tuple[sparse.csr_array, sparse.csr_array]:
    effects, doubt = doors.spread_effects(beside, spots)
    if plan:
        planned = plan.prior.reader(places) @ plan.prior.effects
        effects, doubt = planned + effects, doubt + PLAN_DOOR_DOUBT * planned.power(2)
    return doors.prune(effects), doubt


def _at_usual_state(spots: Spots, plan: Plan | None, open_chance: NDArray[np.float32]) -> Spots:
    """Spots surveyed at different hours saw different doors open; take that out of their levels."""
    links = spots.level.shape[1]
    if plan:
        planned = (plan.prior.reader(spots.place) @ plan.prior.effects).tocoo()
        planned.data *= spots.resolved[planned.row, planned.col // links]
        spots = replace(spots, effects=(spots.effects - planned).tocsr())
    sites = Sites(spots.place, np.zeros(len(spots), np.int64))
    effects = _door_effects(doors.neighbours(sites, sites), spots, plan, spots.place)[0]
    shift = doors.per_link(effects, open_chance - spots.open_share, links)
    return replace(spots, level=spots.level + shift)
