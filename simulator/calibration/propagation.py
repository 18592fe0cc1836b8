"""Losses, positions and powers, fitted in the order that takes the fewest traces.

A few radios fix the losses, before and after their own positions are refined. The positions of all
access points are chosen last, since a position suits only the losses that it was chosen with.
"""

from collections.abc import Callable
from functools import partial
from itertools import count

import numpy as np
from numpy.typing import NDArray

from doorwave_base.progress import Progress
from simulator.calibration.doors import DoorStates, guesses
from simulator.calibration.links import SurveyLinks
from simulator.calibration.multi_wall import positions
from simulator.calibration.nudging import RING_SIZE, RINGS_M, Nudger, best_of_each
from simulator.calibration.parameters import Parameter, find_parameters, with_values
from simulator.calibration.physics import (
    COARSE,
    EXACT,
    ROUGH,
    PhysicsFitter,
    Values,
    coarsened,
    with_access_points,
)
from simulator.calibration.placing import with_positions
from simulator.calibration.regression import LinkLevels
from simulator.calibration.result import Fitted
from simulator.propagation.radio_map import trace
from simulator.scenario.radios import radio_of
from simulator.scenario.scenario import Scenario

# Each loss takes several traces. So many heard links, of so many radios, fix a dozen well enough.
LINKS_FOR_LOSSES, RADIOS_FOR_LOSSES = 1000, (6, 16)
# Of Gauss-Newton, before and after positions are refined. The first descent must reach its end:
# positions chosen with losses that are still too high would make those losses look right.
FIRST_ROUNDS, LAST_ROUNDS = 6, 3
MAX_POINTS_TO_REFIT = 300  # in a larger survey, the points left out would not change the losses


class PropagationFit:
    """Fits a scenario, which has one access point for each column of the links, to `observed`.

    Unless it `is_final`, the fit only serves to predict levels with kriged errors. Coarser traces
    will then do, and so will moving access points across a wall but no further.
    """

    def __init__(
        self,
        given: Scenario,
        links: SurveyLinks,
        observed: LinkLevels,
        labels: NDArray[np.float32],
        is_estimated: NDArray[np.bool_],
        *,
        can_move: bool,
        is_final: bool,
        workers: int | None,
        progress: Progress,
    ) -> None:
        self._given, self._links, self._workers = given, links, workers
        self._parameters = find_parameters(given)
        precision, rings = (EXACT, len(RINGS_M)) if is_final else (COARSE, 1)
        traces = FIRST_ROUNDS * len(self._parameters) + 2 * rings * RING_SIZE
        tick = _ticker(progress, traces)
        fitter = partial(
            PhysicsFitter, labels=labels, precision=precision, workers=workers, tick=tick
        )
        self._few = few = _best_heard(given, links, observed, is_estimated)
        self._losses = losses = fitter(
            with_access_points(given, few),
            links.of_aps(few),
            observed.of_aps(few),
            guesses=guesses(given, labels),
        )
        start = {p: p.start for p in self._parameters}
        values = losses.descend(start, FIRST_ROUNDS, COARSE, is_fresh=True)

        nudger = Nudger(losses, values, is_estimated[few], can_move, rings=1)
        sources = nudger.positions(losses.observed)
        has_moved = (sources != positions(losses.scenario)).any()
        losses.scenario = with_positions(losses.scenario, sources)
        losses.descend(values, LAST_ROUNDS, precision, is_fresh=has_moved)
        self._changed = losses.polish(losses.worth_changing())

        self._powers = powers = fitter(
            with_values(given, self.values), links, observed, guesses=[losses.guess]
        )
        self._nudger = Nudger(powers, {}, is_estimated, can_move, rings)
        self._move(observed)
        powers.scenario = self._scenario()
        if (self.sources == positions(given)).all():
            self.physics = powers.settled({}, passes=1)
        else:
            self.physics = powers.at({}, COARSE if is_final else ROUGH)

    @property
    def values(self) -> Values:
        """Of the parameters that the survey gave a reason to change."""
        return {p: fitted.after for p, fitted in self._changed.items() if fitted.after is not None}

    @property
    def settings(self) -> dict[Parameter, Fitted]:
        return {p: self._changed.get(p, Fitted(p.as_drawn, None)) for p in self._parameters}

    @property
    def door_states(self) -> DoorStates:
        return self._powers.states

    def as_given_dbm(self) -> NDArray[np.float64]:
        """(point, ap): the level of each link before anything was fitted."""
        radio_map = self._powers.centre
        if self._powers.scenario != self._given:
            rough = coarsened(self._given, ROUGH)
            radio_map = trace(rough, self._links.points, workers=self._workers)
        return self.door_states.mean(self.door_states.traced(radio_map))

    def extend_to(self, observed: LinkLevels) -> None:
        """Bring in more of the survey's links. What was kept as drawn stays so."""
        powers = self._powers
        self._losses.observed, powers.observed = observed.of_aps(self._few), observed
        if len(self._links.points) <= MAX_POINTS_TO_REFIT:
            self._move(observed)
            self._changed = self._losses.polish(self.values)
            powers.scenario = self._scenario()
        self.physics = powers.at({}, EXACT)

    def _move(self, observed: LinkLevels) -> None:
        self.sources = self._nudger.positions(observed)
        moved = with_positions(self._given, self.sources)
        self._losses.scenario = with_access_points(moved, self._few)

    def _scenario(self) -> Scenario:
        return with_values(with_positions(self._given, self.sources), self.values)


def _best_heard(
    scenario: Scenario, links: SurveyLinks, observed: LinkLevels, is_estimated: NDArray[np.bool_]
) -> NDArray[np.intp]:
    """One name for each of the radios that say most about losses.

    One whose position is estimated counts half, since that was chosen to suit its own levels.
    """
    heard = (links.heard_share * observed.used).sum(axis=0) / (1 + is_estimated)
    ranked = best_of_each(radio_of(scenario), heard)
    enough = np.searchsorted(heard[ranked].cumsum(), LINKS_FOR_LOSSES) + 1
    return np.sort(ranked[: np.clip(enough, *RADIOS_FOR_LOSSES)])


def _ticker(progress: Progress, expected: int) -> Callable[[], None]:
    """Counts traces. Their number is not known beforehand, so the total stays a little ahead."""
    done = count(1)

    def tick() -> None:
        if progress:
            steps = next(done)
            progress(steps, max(expected, steps + LAST_ROUNDS))

    return tick
