"""Access points that stand a step or two from their place, or on the other side of a wall."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from simulator.calibration.doors import DoorStates
from simulator.calibration.multi_wall import log_variance_cost, positions
from simulator.calibration.physics import ROUGH, PhysicsFit, coarsened, with_access_points
from simulator.calibration.placing import MIN_LINKS, with_positions
from simulator.calibration.regression import LinkLevels
from simulator.propagation.radio_map import trace
from simulator.scenario.radios import unit_of
from simulator.scenario.scenario import Scenario

# Radius in metres, and turn in steps of 60 degrees: across a wall, and a few steps away.
RINGS = (0.6, 0.5), (2.0, 0.0), (3.5, 0.5)
NUDGES_M = np.array(
    [0, *(r * np.exp(1j * np.pi * (k + turn) / 3) for r, turn in RINGS for k in range(6))]
)
BATCH_ENDS = 4, 12, 28, 60  # of the access points tried, each at the cost of 18 rough traces
MAX_DIP_DB = 12.0  # under a link's median over the nudges; a rough trace has then lost its paths


class Nudger:
    """Tries positions round each access point. Its best heard name speaks for all its radios."""

    def __init__(
        self,
        scenario: Scenario,
        physics: PhysicsFit,
        observed: LinkLevels,
        is_estimated: NDArray[np.bool_],
        can_move: bool,
    ) -> None:
        """`physics` is the fit of `scenario`, on a rough trace."""
        self.scenario, self.is_estimated, self.traced = scenario, is_estimated, physics.model.level
        self.level, self.unit = physics.solution().level, unit_of(scenario)
        misfit = np.where(observed.used, observed.level - self.level, np.nan)
        heard = np.isfinite(misfit).sum(axis=0)
        names = best_of_each(self.unit, heard)
        names = names[(heard >= MIN_LINKS)[names] & (can_move | is_estimated)[names]]
        self.worst_first = names[np.argsort(-np.nanvar(misfit[:, names], axis=0), kind="stable")]
        self.changes = np.zeros((len(NUDGES_M), len(misfit), 0))  # (nudge, point, ap tried)

    def search(
        self,
        observed: LinkLevels,
        points: NDArray[np.float64],
        states: DoorStates,
        workers: int | None,
        tick: Callable[[], None],
    ) -> None:
        """Trace batch after batch, from those that fit worst, until one has none to move."""
        for first, last in pairwise((0, *BATCH_ENDS)):
            if not len(aps := self.worst_first[first:last]):
                break
            some = coarsened(with_access_points(self.scenario, aps), ROUGH)
            their_states = states.of_aps(aps)
            changes = np.zeros((len(NUDGES_M), len(points), len(aps)))
            for nudge in range(1, len(NUDGES_M)):
                there = with_positions(some, _nudged(positions(some), np.full(len(aps), nudge)))
                rows = their_states.traced(trace(there, points, workers=workers))
                changes[nudge] = their_states.mean(rows) - self.traced[:, aps]
                tick()
            changes = changes.clip(min=np.median(changes, axis=0) - MAX_DIP_DB)
            self.changes = np.dstack([self.changes, changes])
            if not self._best_nudges(observed)[first:].any():
                break

    def positions(self, observed: LinkLevels) -> NDArray[np.float64]:
        """Where the access points suit these links best."""
        nudge = np.zeros(len(self.unit), np.intp)
        if len(self._tried):
            nudge[self.unit[self._tried]] = self._best_nudges(observed)
        return _nudged(positions(self.scenario), nudge[self.unit])

    @property
    def _tried(self) -> NDArray[np.intp]:
        return self.worst_first[: self.changes.shape[2]]

    def _best_nudges(self, observed: LinkLevels) -> NDArray[np.intp]:
        """For each access point that was tried.

        The share of given positions that are wrong is fitted too (empirical Bayes). So where most
        are right, one must earn much evidence to move, and where many are wrong, little.
        """
        cost = self._costs(observed.of_aps(self._tried))
        gain = cost[0] - cost[1:]
        log_ratio = np.logaddexp.reduce(gain, axis=0) - np.log(len(gain))
        is_given, given = ~self.is_estimated[self._tried], (~self.is_estimated)[self.worst_first]
        wrong = 0.5
        for _ in range(50):  # expectation maximization, with a prior of one wrong in ten
            wrong = (expit(log_ratio[is_given] + logit(wrong)).sum() + 0.5) / (given.sum() + 5)
        log_odds = np.where(is_given, log_ratio + logit(wrong), gain.max(axis=0))
        return np.where(log_odds > 0, gain.argmax(axis=0) + 1, 0)

    def _costs(self, observed: LinkLevels) -> NDArray[np.float64]:
        """(nudge, ap tried): minus the log likelihood of its heard links, with a free power.

        Errors count as independent, and the links as fewer. Correlated errors would make a large,
        smooth misfit cheap, which is just what a wrong position causes.
        """
        misfit = np.where(observed.used, observed.level - self.level[:, self._tried], np.nan)
        variance = np.nanvar(misfit - self.changes, axis=1)
        return log_variance_cost(variance, np.isfinite(misfit).sum(axis=0))


def best_of_each(group: NDArray[np.intp], merit: NDArray) -> NDArray[np.intp]:
    """The member of each group with most merit, the best first."""
    order = np.argsort(-merit, kind="stable")
    return order[np.sort(np.unique(group[order], return_index=True)[1])]


def _nudged(sources: NDArray[np.float64], nudge: NDArray[np.intp]) -> NDArray[np.float64]:
    steps = NUDGES_M[nudge]
    moved = sources + np.column_stack([steps.real, steps.imag, np.zeros(len(steps))])
    return np.where(steps[:, None] == 0, sources, moved.round(3))
