"""Gauss-Newton on the engine: trace, take finite differences, regress, repeat."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simulator.calibration.doors import MIN_EFFECT_DB, DoorStates, Levels
from simulator.calibration.links import SurveyLinks
from simulator.calibration.parameters import Parameter, with_values
from simulator.calibration.regression import (
    ErrorModel,
    LinearModel,
    LinkLevels,
    Observations,
    regress,
    solve,
)
from simulator.propagation.radio_map import RadioMap, trace
from simulator.scenario.scenario import Scenario

ROUGH = {"rays": 180, "cutoff_db": 20.0}  # enough for differences, at a fraction of the cost
MAX_ROUGH_ROUNDS, MAX_EXACT_ROUNDS = 6, 3  # two or three usually settle it
SETTLED = 0.5  # of a parameter's step or standard error, whichever is more
MIN_EVIDENCE = 1.0  # the log Bayes factor that a change to the scenario must earn
VAGUE_STEPS = 2.0  # a parameter with a larger standard error must earn its change too
DEVICE_OFFSET_DB = 15.0  # prior spread; wide, so that the survey decides
VISIBLE_EFFECT_DB = 2.0  # a door effect that stands out of the noise without labels
MIN_EFFECT_ERROR_DB = 0.2  # of a modelled door effect: what rough traces are good for

Values = dict[Parameter, float]


class PhysicsFit(NamedTuple):
    """A fit. Its model's steps are the parameters in `values`, then devices but the first."""

    values: Values
    guess: str
    model: LinearModel
    observations: Observations
    door_effects: "DoorEffects"
    door_spread: NDArray[np.float64]
    """(point, ap): standard deviation that doors gave each link."""


class DoorEffects(NamedTuple):
    """Links that moved with the doors, as rows for `LinearModel`, already weighted."""

    links: tuple[NDArray[np.intp], ...]  # point, ap
    weight: NDArray[np.float64]
    rows: NDArray[np.float64]
    targets: NDArray[np.float64]

    def added_to(self, model: LinearModel, points: NDArray[np.bool_] | None = None) -> LinearModel:
        used = slice(None) if points is None else points[self.links[0]]
        return model._replace(
            rows=np.vstack([model.rows, self.rows[used]]),
            targets=np.append(model.targets, self.targets[used]),
        )


@dataclass(frozen=True)
class _Traces:
    """The engine at some values, and roughly there and a step from there in each parameter."""

    values: Values
    centre: RadioMap
    rough: RadioMap
    nudged: list[RadioMap]
    slopes: dict[str, NDArray[np.float64]] = field(default_factory=dict)  # by guess at the doors


class PhysicsFitter:
    """Fits one scenario to one survey. `states` has the door states under each guess."""

    def __init__(
        self,
        scenario: Scenario,
        links: SurveyLinks,
        observed: LinkLevels,
        states: dict[str, DoorStates],
        labelled: bool,
        workers: int | None,
        tick: Callable[[], None],
    ) -> None:
        self.scenario, self.links, self.observed = scenario, links, observed
        self.guesses, self.labelled, self.workers, self.tick = states, labelled, workers, tick
        self.guess, self.seen_moving = next(iter(states)), False
        self.observations, self.effect_error_db = Observations.first(observed, ErrorModel()), 1.0
        self.pattern: NDArray[np.float32] | None = None

    @property
    def states(self) -> DoorStates:
        return self.guesses[self.guess]

    def fit(self, parameters: list[Parameter]) -> PhysicsFit:
        """Descend on rough traces, drop parameters that earn nothing, and finish on exact ones."""
        traces, _ = self._descend({p: p.start for p in parameters}, MAX_ROUGH_ROUNDS, exact=False)
        traces = replace(traces, centre=self._trace(traces.values, exact=True))
        return self._descend(self._worth_changing(traces), MAX_EXACT_ROUNDS, exact=True)[1]

    def _trace(self, values: Values, exact: bool = False) -> RadioMap:
        scenario = with_values(self.scenario, values)
        scenario = scenario if exact else coarsened(scenario)
        radio_map = trace(scenario, self.links.points, workers=self.workers)
        self.tick()
        return radio_map

    def _levels(self, radio_map: RadioMap) -> Levels:
        return self.states.levels(self.states.traced(radio_map), self.pattern)

    def _descend(self, values: Values, rounds: int, exact: bool) -> tuple[_Traces, PhysicsFit]:
        """The last linear model: the step that is left to take from it is small."""
        for number in range(rounds):
            rough = self._trace(values)
            nudged = [self._trace(values | {p: value + p.step}) for p, value in values.items()]
            traces = _Traces(values, self._trace(values, exact) if exact else rough, rough, nudged)
            physics = self._settled(traces, passes=2 if number or exact else 4)
            solution = solve(physics.door_effects.added_to(physics.model), physics.observations)
            steps, errors = solution.step[: len(values)], solution.step_errors[: len(values)]
            sizes = np.maximum([parameter.step for parameter in values], errors)
            if (abs(steps) < sizes * (SETTLED if exact else 1)).all():
                break
            values = _stepped(values, steps)
        return traces, physics

    def _settled(self, traces: _Traces, passes: int) -> PhysicsFit:
        """The linear model, once its observations and the guess at the doors agree with it."""
        physics = self._linear(traces)
        for _ in range(2):
            model = physics.door_effects.added_to(physics.model)
            self.observations = regress(model, self.observed, self.observations, passes)
            _, weight, rows, targets = physics.door_effects
            if len(weight):
                misfit = (rows @ solve(model, self.observations).step - targets) / weight
                self.effect_error_db = max(float(np.sqrt(np.mean(misfit**2))), MIN_EFFECT_ERROR_DB)
            if len(self.guesses) > 1:
                self._guess_doors(model, traces.centre)
            physics = self._linear(traces)
        return physics

    def _linear(self, traces: _Traces) -> PhysicsFit:
        values, rows = traces.values, self.states.traced(traces.centre)
        self.pattern = self.states.pattern(rows) if self.labelled else None
        levels, spread = self.states.levels(rows, self.pattern), self.states.spread(rows)
        if self.guess not in traces.slopes:
            traces.slopes[self.guess] = self._slopes(traces)
        by_mean, by_effect = traces.slopes[self.guess]

        priors = [
            (p.start - value, p.prior_sd, *np.subtract(p.bounds, value))
            for p, value in values.items()
        ]
        priors += [(0, DEVICE_OFFSET_DB, -60, 60)] * self.links.device.max()
        back, sd, *bounds = np.reshape(priors, (-1, 4)).T
        model = LinearModel(levels.mean, by_mean, np.diag(1 / sd), back / sd, np.transpose(bounds))

        min_effect = VISIBLE_EFFECT_DB if self.seen_moving else np.inf
        if self.labelled:
            min_effect = MIN_EFFECT_DB
        moved = np.nonzero(self.links.well_heard & (spread > min_effect))
        weight = 1 / np.sqrt(self.observed.variance[moved] + self.effect_error_db**2)
        measured = self.states.measured_effect(self.pattern, self.links.well_heard)
        misfit = (measured - levels.door_effect)[moved] * weight
        door_effects = DoorEffects(moved, weight, by_effect[moved] * weight[:, None], misfit)
        return PhysicsFit(values, self.guess, model, self.observations, door_effects, spread)

    def _slopes(self, traces: _Traces) -> NDArray[np.float64]:
        """(mean or door effect, point, ap, step)."""
        base, devices = self._levels(traces.rough), self.links.device.max()
        slopes = np.zeros((2, *base.mean.shape, len(traces.values) + devices))
        for column, (parameter, other) in enumerate(zip(traces.values, traces.nudged, strict=True)):
            slopes[..., column] = np.subtract(self._levels(other), base) / parameter.step
        slopes[0, :, :, len(traces.values) :] = np.eye(devices + 1)[self.links.device, None, 1:]
        return slopes

    def _guess_doors(self, model: LinearModel, radio_map: RadioMap) -> None:
        """Moving if that shows in the traces; otherwise whichever guess suits the means best."""

        def cost(guess: str) -> float:
            states = self.guesses[guess]
            level = states.mean(states.traced(radio_map))
            return solve(model._replace(level=level), self.observations).cost

        states, well_heard = self.guesses["moving"], self.links.well_heard
        expected = states.spread(states.traced(radio_map))
        visible = well_heard & (expected > VISIBLE_EFFECT_DB)
        share = states.measured_effect(None, well_heard)[visible] / expected[visible]
        self.seen_moving = not self.labelled and len(share) >= 5 and bool(np.median(share) > 0.5)
        self.guess = "moving" if self.seen_moving else min(self.guesses, key=cost)

    def _worth_changing(self, traces: _Traces) -> Values:
        """The values, less those that explain the survey no better than the scenario as drawn."""
        physics, values = self._settled(traces, passes=1), traces.values
        model, base = physics.door_effects.added_to(physics.model), self._levels(traces.rough)
        moved, weight, *_ = physics.door_effects
        best, kept = solve(model, self.observations), dict(values)
        for parameter, error in zip(values, best.step_errors, strict=False):
            if not parameter.optional and error < VAGUE_STEPS * parameter.step:
                continue
            others = {p: value for p, value in values.items() if p is not parameter}
            drawn, column = self._levels(self._trace(others)), list(kept).index(parameter)
            targets = np.delete(model.targets, column)
            effect_change = (drawn.door_effect - base.door_effect)[moved]
            targets[len(targets) - len(weight) :] -= effect_change * weight
            simpler = LinearModel(
                model.level + drawn.mean - base.mean,
                np.delete(model.columns, column, axis=2),
                np.delete(np.delete(model.rows, column, axis=0), column, axis=1),
                targets,
                np.delete(model.bounds, column, axis=0),
            )
            solution = solve(simpler, self.observations)
            if solution.cost < best.cost + np.log(parameter.prior_sd) + MIN_EVIDENCE:
                model, best = simpler, solution
                del kept[parameter]
        return _stepped(kept, best.step)


def coarsened(scenario: Scenario) -> Scenario:
    """The scenario with fewer rays and an earlier cutoff, for searches that trace many times."""
    settings = scenario.propagation
    rough = {key: min(value, getattr(settings, key)) for key, value in ROUGH.items()}
    return scenario.model_copy(update={"propagation": settings.model_copy(update=rough)})


def _stepped(values: Values, steps: NDArray[np.float64]) -> Values:
    return {
        parameter: float(np.clip(value + step, *parameter.bounds))
        for (parameter, value), step in zip(values.items(), steps, strict=False)
    }
