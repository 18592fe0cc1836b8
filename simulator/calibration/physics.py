"""Gauss-Newton on the engine: trace, nudge each unknown and trace again, regress, repeat."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simulator.calibration.doors import MIN_SWING_DB, DoorStates, Levels
from simulator.calibration.links import Links
from simulator.calibration.regression import (
    Errors,
    Linear,
    Observed,
    Scatter,
    regress,
    solve,
)
from simulator.calibration.unknowns import Unknown, with_values
from simulator.propagation.radio_map import RadioMap, trace
from simulator.scenario.scenario import Scenario

ROUGH = {"rays": 180, "cutoff_db": 20.0}  # enough for differences, at a fraction of the cost
ROUNDS = 6, 3  # at most: before and after choosing which unknowns to keep
SETTLED = 0.5  # of an unknown's step or standard error, whichever is more
EVIDENCE = 1.0  # in natural logs, that a change to the scenario must earn
VAGUE = 2.0  # steps: an unknown with a larger standard error must earn its change too
DEVICE_OFFSET_DB = 15.0
VISIBLE_DB = 2.0  # a swing that stands out of the noise without labels
MIN_SWING_ERROR_DB = 0.2

Values = dict[Unknown, float]


class Physics(NamedTuple):
    """A fit. Its model's steps are the unknowns in `values`, then devices but the first."""

    values: Values
    guess: str
    model: Linear
    errors: Errors
    swings: "Swings"
    door_spread: NDArray[np.float64]
    """(spot, ap): standard deviation that doors gave each link."""


class Swings(NamedTuple):
    """Links that moved with the doors, as rows for `Linear`, already weighted."""

    links: tuple[NDArray[np.intp], ...]  # spot, ap
    weight: NDArray[np.float64]
    rows: NDArray[np.float64]
    targets: NDArray[np.float64]

    def added_to(self, model: Linear, spots: NDArray[np.bool_] | None = None) -> Linear:
        used = slice(None) if spots is None else spots[self.links[0]]
        return model._replace(
            rows=np.vstack([model.rows, self.rows[used]]),
            targets=np.append(model.targets, self.targets[used]),
        )


@dataclass(frozen=True)
class _Traces:
    """The engine at some values, and roughly there and a step from there in each unknown."""

    values: Values
    centre: RadioMap
    rough: RadioMap
    nudged: list[RadioMap]
    slopes: dict[str, NDArray[np.float64]] = field(default_factory=dict)  # by guess at the doors


class Fitter:
    """Fits one scenario to one survey. `states` has the door states under each guess."""

    def __init__(
        self,
        scenario: Scenario,
        links: Links,
        observed: Observed,
        states: dict[str, DoorStates],
        labelled: bool,
        workers: int | None,
        tick: Callable[[], None],
    ) -> None:
        self.scenario, self.links, self.observed = scenario, links, observed
        self.guesses, self.labelled, self.workers, self.tick = states, labelled, workers, tick
        self.guess, self.seen_moving = next(iter(states)), False
        self.errors, self.swing_error = Errors.first(observed, Scatter()), 1.0
        self.pattern: NDArray[np.float32] | None = None

    @property
    def states(self) -> DoorStates:
        return self.guesses[self.guess]

    def fit(self, unknowns: list[Unknown]) -> Physics:
        """Descend on rough traces, drop unknowns that earn nothing, and finish on exact ones."""
        traces, _ = self._descend({u: u.start for u in unknowns}, ROUNDS[0], exact=False)
        traces = replace(traces, centre=self._trace(traces.values, exact=True))
        return self._descend(self._worth_changing(traces), ROUNDS[1], exact=True)[1]

    def _trace(self, values: Values, exact: bool = False) -> RadioMap:
        scenario = with_values(self.scenario, values)
        scenario = scenario if exact else coarsened(scenario)
        radio_map = trace(scenario, self.links.points, workers=self.workers)
        self.tick()
        return radio_map

    def _levels(self, radio_map: RadioMap) -> Levels:
        return self.states.levels(self.states.traced(radio_map), self.pattern)

    def _descend(self, values: Values, rounds: int, exact: bool) -> tuple[_Traces, Physics]:
        """The last linear model: the step that is left to take from it is small."""
        for number in range(rounds):
            rough = self._trace(values)
            nudged = [self._trace(values | {u: value + u.step}) for u, value in values.items()]
            traces = _Traces(values, self._trace(values, exact) if exact else rough, rough, nudged)
            physics = self._settled(traces, passes=2 if number or exact else 4)
            solution = solve(physics.swings.added_to(physics.model), physics.errors)
            steps, errors = solution.step[: len(values)], solution.step_errors[: len(values)]
            sizes = np.maximum([unknown.step for unknown in values], errors)
            if (abs(steps) < sizes * (SETTLED if exact else 1)).all():
                break
            values = _stepped(values, steps)
        return traces, physics

    def _settled(self, traces: _Traces, passes: int) -> Physics:
        """The linear model, once its errors and the guess at the doors agree with it."""
        physics = self._linear(traces)
        for _ in range(2):
            model = physics.swings.added_to(physics.model)
            self.errors = regress(model, self.observed, self.errors, passes)
            _, weight, rows, targets = physics.swings
            if len(weight):
                misfit = (rows @ solve(model, self.errors).step - targets) / weight
                self.swing_error = max(float(np.sqrt(np.mean(misfit**2))), MIN_SWING_ERROR_DB)
            if len(self.guesses) > 1:
                self._guess_doors(model, traces.centre)
            physics = self._linear(traces)
        return physics

    def _linear(self, traces: _Traces) -> Physics:
        values, rows = traces.values, self.states.traced(traces.centre)
        self.pattern = self.states.pattern(rows) if self.labelled else None
        levels, spread = self.states.levels(rows, self.pattern), self.states.spread(rows)
        if self.guess not in traces.slopes:
            traces.slopes[self.guess] = self._slopes(traces)
        by_mean, by_swing = traces.slopes[self.guess]

        priors = [
            (u.start - value, u.prior_sd, *np.subtract(u.bounds, value))
            for u, value in values.items()
        ]
        priors += [(0, DEVICE_OFFSET_DB, -60, 60)] * self.links.device.max()
        back, sd, *bounds = np.reshape(priors, (-1, 4)).T
        model = Linear(levels.mean, by_mean, np.diag(1 / sd), back / sd, np.transpose(bounds))

        least = MIN_SWING_DB if self.labelled else VISIBLE_DB if self.seen_moving else np.inf
        moved = np.nonzero(self.links.well_heard & (spread > least))
        weight = 1 / np.sqrt(self.observed.variance[moved] + self.swing_error**2)
        gap = self.states.measured_swing(self.pattern, self.links.well_heard) - levels.swing
        swings = Swings(moved, weight, by_swing[moved] * weight[:, None], gap[moved] * weight)
        return Physics(values, self.guess, model, self.errors, swings, spread)

    def _slopes(self, traces: _Traces) -> NDArray[np.float64]:
        """(mean or swing, spot, ap, step)."""
        base, devices = self._levels(traces.rough), self.links.device.max()
        slopes = np.zeros((2, *base.mean.shape, len(traces.values) + devices))
        for column, (unknown, other) in enumerate(zip(traces.values, traces.nudged, strict=True)):
            slopes[..., column] = np.subtract(self._levels(other), base) / unknown.step
        slopes[0, :, :, len(traces.values) :] = np.eye(devices + 1)[self.links.device, None, 1:]
        return slopes

    def _guess_doors(self, model: Linear, radio_map: RadioMap) -> None:
        """Moving if that shows in the traces; otherwise whichever guess suits the means best."""

        def cost(guess: str) -> float:
            states = self.guesses[guess]
            level = states.mean(states.traced(radio_map))
            return solve(model._replace(level=level), self.errors).cost

        states, well_heard = self.guesses["moving"], self.links.well_heard
        expected = states.spread(states.traced(radio_map))
        telling = well_heard & (expected > VISIBLE_DB)
        share = states.measured_swing(None, well_heard)[telling] / expected[telling]
        self.seen_moving = not self.labelled and len(share) >= 5 and bool(np.median(share) > 0.5)
        self.guess = "moving" if self.seen_moving else min(self.guesses, key=cost)

    def _worth_changing(self, traces: _Traces) -> Values:
        """The values, less those that explain the survey no better than the scenario as drawn."""
        physics, values = self._settled(traces, passes=1), traces.values
        model, base = physics.swings.added_to(physics.model), self._levels(traces.rough)
        moved, weight, *_ = physics.swings
        best, kept = solve(model, self.errors), dict(values)
        for unknown, error in zip(values, best.step_errors, strict=False):
            if not unknown.optional and error < VAGUE * unknown.step:
                continue
            others = {u: value for u, value in values.items() if u is not unknown}
            drawn, column = self._levels(self._trace(others)), list(kept).index(unknown)
            targets = np.delete(model.targets, column)
            targets[len(targets) - len(weight) :] -= (drawn.swing - base.swing)[moved] * weight
            simpler = Linear(
                model.level + drawn.mean - base.mean,
                np.delete(model.columns, column, axis=2),
                np.delete(np.delete(model.rows, column, axis=0), column, axis=1),
                targets,
                np.delete(model.bounds, column, axis=0),
            )
            solution = solve(simpler, self.errors)
            if solution.cost < best.cost + np.log(unknown.prior_sd) + EVIDENCE:
                model, best = simpler, solution
                del kept[unknown]
        return _stepped(kept, best.step)


def coarsened(scenario: Scenario) -> Scenario:
    """The scenario with fewer rays and an earlier cutoff, for searches that trace many times."""
    settings = scenario.propagation
    rough = {key: min(value, getattr(settings, key)) for key, value in ROUGH.items()}
    return scenario.model_copy(update={"propagation": settings.model_copy(update=rough)})


def _stepped(values: Values, steps: NDArray[np.float64]) -> Values:
    return {
        unknown: float(np.clip(value + step, *unknown.bounds))
        for (unknown, value), step in zip(values.items(), steps, strict=False)
    }
