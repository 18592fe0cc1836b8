"""Access points that stand a step or two from their place, or on the other side of a wall."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_softmax, logit

from simulator.calibration.multi_wall import log_variance_cost, positions
from simulator.calibration.parameters import with_values
from simulator.calibration.physics import (
    COARSE,
    ROUGH,
    PhysicsFitter,
    Values,
    coarsened,
    with_access_points,
)
from simulator.calibration.placing import MIN_LINKS, with_positions
from simulator.calibration.regression import LinkLevels
from simulator.propagation.radio_map import trace
from simulator.scenario.radios import unit_of

RINGS_M = 0.6, 2.0, 3.5  # across a wall, and a few steps away
RING_SIZE = 6
RING_LOG_ODDS = 1.2  # against each further ring: small slips are commoner than large ones
BATCH_ENDS = 4, 12, 28, 60  # of the access points tried, each at a rough trace for each nudge
MAX_FAR_TRIALS = 12  # of those that fit worst; the others are tried on the first ring alone
MAX_WRONG_SHARE = 0.5  # so that no access point moves without evidence of its own
# A few links far under their median over the nudges have lost their paths in a rough trace. If many
# are, the position really is shut in.
MAX_DIP_DB, MAX_DIP_SHARE = 12.0, 0.05


class Nudger:
    """Tries positions round each access point. Its best heard name speaks for all its radios."""

    def __init__(
        self,
        fitter: PhysicsFitter,
        values: Values,
        is_estimated: NDArray[np.bool_],
        can_move: bool,
        rings: int,
    ) -> None:
        """Traces batch after batch, from those that fit worst, until one shows no gain."""
        self.scenario, self.is_estimated = with_values(fitter.scenario, values), is_estimated
        # The given positions get the finer trace. Otherwise those whose rough trace happened to err
        # most would be tried first, and any nudge would seem to help them.
        physics, observed = fitter.at(values, COARSE, passes=2), fitter.observed
        self.traced, self.level = physics.model.level, physics.solution().level
        self.nudges, self.log_prior = _rings(rings)
        self.unit = unit_of(self.scenario)
        misfit = np.where(observed.used, observed.level - self.level, np.nan)
        heard = np.isfinite(misfit).sum(axis=0)
        names = best_of_each(self.unit, heard)
        names = names[(heard >= MIN_LINKS)[names] & (can_move | is_estimated)[names]]
        self.worst_first = names[np.argsort(-np.nanvar(misfit[:, names], axis=0), kind="stable")]
        self.changes = np.zeros((len(self.nudges), len(misfit), 0))  # (nudge, point, ap tried)
        for first, last in pairwise((0, *BATCH_ENDS)):
            if not len(aps := self.worst_first[first:last]):
                break
            nudges = len(self.nudges) if last <= MAX_FAR_TRIALS else 1 + RING_SIZE
            changes = np.zeros((len(self.nudges), len(misfit), len(aps)))
            changes[:nudges] = self._changes(fitter, aps, nudges)
            self.changes = np.dstack([self.changes, changes])
            log_ratio = np.logaddexp.reduce(self._gains(observed), axis=0)
            if log_ratio[first:].sum() < 0 and not self._best_nudges(observed)[first:].any():
                break

    def _changes(self, fitter: PhysicsFitter, aps: NDArray, nudges: int) -> NDArray[np.float64]:
        """(nudge, point, ap): how each link would change if its access point stood there."""
        some = coarsened(with_access_points(self.scenario, aps), ROUGH)
        states, points = fitter.states.of_aps(aps), fitter.links.points
        changes = np.zeros((nudges, len(points), len(aps)))
        for nudge in range(1, nudges):
            there = with_positions(
                some, _nudged(positions(some), np.full(len(aps), self.nudges[nudge]))
            )
            rows = states.traced(trace(there, points, workers=fitter.workers))
            changes[nudge] = states.mean(rows) - self.traced[:, aps]
            fitter.tick()
        floor = np.median(changes, axis=0) - MAX_DIP_DB
        is_heard = fitter.links.heard[:, aps] > 0
        dips = ((changes < floor) & is_heard).sum(axis=1, keepdims=True)
        is_noise = dips < MAX_DIP_SHARE * is_heard.sum(axis=0)
        return np.where(is_noise, changes.clip(min=floor), changes)

    def positions(self, observed: LinkLevels) -> NDArray[np.float64]:
        """Where the access points suit these links best."""
        nudge = np.zeros(len(self.unit), np.intp)
        if len(self._tried):
            nudge[self.unit[self._tried]] = self._best_nudges(observed)
        return _nudged(positions(self.scenario), self.nudges[nudge[self.unit]])

    @property
    def _tried(self) -> NDArray[np.intp]:
        return self.worst_first[: self.changes.shape[2]]

    def _best_nudges(self, observed: LinkLevels) -> NDArray[np.intp]:
        """For each access point that was tried.

        The share of given positions that are wrong is fitted too (empirical Bayes). So where most
        are right, one must earn much evidence to move, and where many are wrong, little.
        """
        gain = self._gains(observed)
        log_ratio = np.logaddexp.reduce(gain, axis=0)
        is_given, given = ~self.is_estimated[self._tried], (~self.is_estimated)[self.worst_first]
        wrong = MAX_WRONG_SHARE
        for _ in range(50):  # expectation maximization, with a prior of one wrong in ten
            wrong = (expit(log_ratio[is_given] + logit(wrong)).sum() + 0.5) / (given.sum() + 5)
        log_odds = log_ratio + is_given * logit(min(wrong, MAX_WRONG_SHARE))
        return np.where(log_odds > 0, gain.argmax(axis=0) + 1, 0)

    def _gains(self, observed: LinkLevels) -> NDArray[np.float64]:
        """(nudge that moves, ap tried): its log prior and log likelihood ratio, with a free power.

        Errors count as independent, and the links as fewer. Correlated errors would make a large,
        smooth misfit cheap, which is just what a wrong position causes.
        """
        misfit = np.where(observed.used, observed.level - self.level, np.nan)[:, self._tried]
        variance = np.nanvar(misfit - self.changes, axis=1)
        cost = log_variance_cost(variance, np.isfinite(misfit).sum(axis=0))
        log_prior = np.tile(self.log_prior[:, None], len(self._tried))
        log_prior[RING_SIZE:, MAX_FAR_TRIALS:] = -np.inf
        return cost[0] - cost[1:] + log_softmax(log_prior, axis=0)


def best_of_each(group: NDArray[np.intp], merit: NDArray) -> NDArray[np.intp]:
    """The member of each group with most merit, the best first."""
    order = np.argsort(-merit, kind="stable")
    return order[np.sort(np.unique(group[order], return_index=True)[1])]


def _rings(rings: int) -> tuple[NDArray[np.complex128], NDArray[np.float64]]:
    """No step and then each ring's, as x + iy; and the log prior of each step that moves."""
    ring, place = np.divmod(np.arange(rings * RING_SIZE), RING_SIZE)
    turns = (place + (ring + 1) % 2 / 2) / RING_SIZE  # each ring lies between the last one's spokes
    steps = np.take(RINGS_M, ring) * np.exp(2j * np.pi * turns)
    return np.append(0, steps), -RING_LOG_ODDS * ring


def _nudged(sources: NDArray[np.float64], steps: NDArray[np.complex128]) -> NDArray[np.float64]:
    moved = sources + np.column_stack([steps.real, steps.imag, np.zeros(len(steps))])
    return np.where(steps[:, None] == 0, sources, moved.round(3))
