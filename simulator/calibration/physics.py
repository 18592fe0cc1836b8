"""Gauss-Newton on the engine: trace, take finite differences, regress, repeat."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simulator.calibration.doors import MIN_EFFECT_DB, DoorStates, Levels
from simulator.calibration.links import SurveyLinks
from simulator.calibration.parameters import Parameter, with_values
from simulator.calibration.regression import (
    DEVICE_OFFSET_DB,
    ErrorModel,
    LinearModel,
    LinkLevels,
    Observations,
    Solution,
    regress,
    solve,
)
from simulator.calibration.result import Fitted
from simulator.propagation.radio_map import RadioMap, trace
from simulator.scenario.scenario import Scenario

# On a real school floor, these err by 0.7 and 0.4 dB, at a fifth and half of the cost. Among metal
# in a large building, they also lose the only strong path of one link in fifty.
ROUGH = {"rays": 30, "cutoff_db": 12.0}
COARSE = {"rays": 60, "cutoff_db": 17.0}
EXACT: dict[str, float] = {}
MAX_POLISHING_ROUNDS = 2  # they only take up what dropping a parameter left
MAX_ROUGH_ERROR_DB = 3.0  # beyond this, a rough trace has lost a link's paths
SETTLED = 0.5  # of a parameter's step or standard error, whichever is more
MIN_SECANT_STEP = 0.05  # of a probe; a shorter step has no direction worth a trace
MIN_EVIDENCE = 1.0  # the log Bayes factor that a change to the scenario must earn
DOOR_EVIDENCE = 3.0  # and doors without labels, to count as anything but closed
VAGUE_STEPS = 2.0  # a parameter with a larger standard error must earn its change too
VISIBLE_EFFECT_DB = 2.0  # a door effect that stands out of the noise without labels
MIN_VISIBLE_LINKS = 5  # for a median that one noisy link cannot decide
MIN_EFFECT_ERROR_DB = 0.2  # of a modelled door effect: what rough traces are good for

Values = dict[Parameter, float]
Precision = dict[str, float]


class PhysicsFit(NamedTuple):
    """A fit. Its model's steps are the parameters, and then the devices but the first."""

    guess: str
    model: LinearModel
    """Its rows are the priors, and then the door effects."""
    observations: Observations
    door_effects: "DoorEffects"
    door_spread: NDArray[np.float64]
    """(point, ap): standard deviation that doors gave each link."""

    def solution(self) -> Solution:
        return solve(self.model, self.observations)


class DoorEffects(NamedTuple):
    """Links that moved with the doors, and the weight of each in the model's last rows."""

    links: tuple[NDArray[np.intp], ...]  # point, ap
    weight: NDArray[np.float64]

    @property
    def rows(self) -> slice:
        return slice(-len(self.weight), None) if len(self.weight) else slice(0)


class _Difference(NamedTuple):
    """Two rough maps, with one parameter at `value` and at `value + change`."""

    before: RadioMap
    after: RadioMap
    value: float
    change: float
    is_reliable: NDArray[np.bool_]  # (point, ap): `before` agreed with a fine trace


class PhysicsFitter:
    """Fits the powers of a scenario's access points to a survey, and any parameters beside them.

    Traces are nearly all of the cost. So derivatives come from rough traces, and are reused while
    a parameter stays near the value at which they were taken (the chord method). Misfits come from
    fine traces. If both shared one trace's noise, every step would drift the way of its probe.
    """

    def __init__(
        self,
        scenario: Scenario,
        links: SurveyLinks,
        observed: LinkLevels,
        labels: NDArray[np.float32],
        guesses: list[str],
        precision: Precision,
        workers: int | None,
        tick: Callable[[], None],
    ) -> None:
        """`labels` is (row, door), and `guesses` what the doors without one may have been doing."""
        self.scenario, self.links, self.observed = scenario, links, observed
        self.precision, self.workers, self.tick = precision, workers, tick
        self.guesses = {guess: DoorStates.of(scenario, links, labels, guess) for guess in guesses}
        self.labelled = bool(np.isfinite(labels).any())
        self.guess, self.seen_moving = guesses[0], False
        self.observations = Observations.first(observed, ErrorModel())
        self.effect_error_db = 1.0
        self.pattern: NDArray[np.float32] | None = None
        self.differences: dict[Parameter, _Difference] = {}
        self.slopes: dict[tuple[Parameter, str], NDArray[np.float64]] = {}
        self.has_opaque_doors = False
        self.centre: RadioMap
        self._centre_values: Values = {}
        self._rough: tuple[RadioMap, RadioMap, NDArray[np.bool_]] | None = None

    @property
    def states(self) -> DoorStates:
        return self.guesses[self.guess]

    def descend(self, values: Values, rounds: int, precision: Precision, is_fresh: bool) -> Values:
        """Steps until they are small. With `is_fresh`, all derivatives are taken anew at first."""
        self.has_opaque_doors = any(p.table == "doors" and p.opaque for p in values)
        for number in range(rounds):
            self.centre, self._centre_values = self.trace(values, precision), values
            passes = 1 if self.differences else 3
            for p, value in values.items():
                if (is_fresh and number == 0) or p.is_far(value, self.differences[p].value):
                    self._difference(values, p)
            self._correct_slopes(values, self.settled(values, passes).solution(), precision)
            solution = self._linear(values).solution()
            is_settled = _is_settled(values, solution, 1)
            values = _stepped(values, solution.step)
            if is_settled:
                break
        return values

    def polish(self, values: Values) -> dict[Parameter, Fitted]:
        """The final values, from steps with the derivatives at hand."""
        for _ in range(MAX_POLISHING_ROUNDS):
            solution = self.at(values, self.precision).solution()
            values = _stepped(values, solution.step)
            if _is_settled(values, solution, SETTLED):
                break
        return {
            parameter: Fitted(parameter.as_drawn, round(value, 3), float(error))
            for (parameter, value), error in zip(values.items(), solution.step_errors, strict=False)
        }

    def at(self, values: Values, precision: Precision, passes: int = 1) -> PhysicsFit:
        """The linear model round a new trace."""
        self.centre = self.trace(values, precision)
        return self.settled(values, passes)

    def settled(self, values: Values, passes: int) -> PhysicsFit:
        """The linear model round the last trace, once all that it rests on agrees with it."""
        physics = self._linear(values)
        for _ in range(2):
            model, effects = physics.model, physics.door_effects
            self.observations = regress(model, self.observed, self.observations, passes)
            if len(effects.weight):
                step = solve(model, self.observations).step
                misfit = (model.rows @ step - model.targets)[effects.rows] / effects.weight
                self.effect_error_db = max(float(np.sqrt(np.mean(misfit**2))), MIN_EFFECT_ERROR_DB)
            if len(self.guesses) > 1:
                self._guess_doors(model)
            physics = self._linear(values)
        return physics

    def trace(self, values: Values, precision: Precision) -> RadioMap:
        scenario = coarsened(with_values(self.scenario, values), precision)
        self.tick()
        return trace(scenario, self.links.points, workers=self.workers)

    def _difference(self, values: Values, parameter: Parameter) -> None:
        value = values[parameter]
        change = parameter.probe(value, is_first=parameter not in self.differences)
        before, is_reliable = self._rough_centre(values)
        after = self.trace(values | {parameter: value + change}, ROUGH)
        self.differences[parameter] = _Difference(before, after, value, change, is_reliable)
        for guess in self.guesses:
            self.slopes.pop((parameter, guess), None)

    def _correct_slopes(self, values: Values, solution: Solution, precision: Precision) -> None:
        """Broyden's update, from one long secant in the direction of the solution's step.

        The noise in rough derivatives passes for curvature, which shortens every step. In a large
        building, a descent would then crawl, and seem to have settled far from its end.
        """
        probes = np.array([abs(p.probe(value, is_first=False)) for p, value in values.items()])
        step = solution.step[: len(values)]
        length = (abs(step) / probes).max()
        if length < MIN_SECANT_STEP:
            return
        ahead = _stepped(values, step / min(length, 1))
        secant = np.subtract(list(ahead.values()), list(values.values()))
        slopes = np.stack([self.slopes[p, self.guess] for p in values], axis=-1)
        surprise = np.array(self._change(self.centre, self.trace(ahead, precision)))
        surprise -= slopes @ secant
        shares = secant / probes**2 / np.sum((secant / probes) ** 2)
        for p, share in zip(values, shares, strict=True):
            self.slopes[p, self.guess] += share * surprise

    def _rough_centre(self, values: Values) -> tuple[RadioMap, NDArray[np.bool_]]:
        """A rough trace beside the last fine one, and the links on which the two agree."""
        if self._rough is None or self._rough[0] is not self.centre:
            rough = self.trace(values, ROUGH)
            errors = abs(np.array(self._change(self.centre, rough))).max(axis=0)
            self._rough = self.centre, rough, errors < MAX_ROUGH_ERROR_DB
        return self._rough[1:]

    def _change(self, before: RadioMap, after: RadioMap) -> Levels:
        states = self.states
        old, new = (states.levels(states.traced(each), self.pattern) for each in (before, after))
        return Levels(*np.subtract(new, old))

    def _linear(self, values: Values) -> PhysicsFit:
        rows = self.states.traced(self.centre)
        self.pattern = self.states.pattern(rows) if self.labelled else None
        levels, spread = self.states.levels(rows, self.pattern), self.states.spread(rows)
        devices = self.links.device_columns
        slopes = np.zeros((2, *spread.shape, len(values) + devices.shape[2]))
        slopes[0, :, :, len(values) :] = devices
        for column, p in enumerate(values):
            if (p, self.guess) not in self.slopes:
                before, after, _, change, is_reliable = self.differences[p]
                slope = np.divide(self._change(before, after), change)
                # No loss adds power, so a link that seems to gain shows only the trace's noise.
                self.slopes[p, self.guess] = slope * (is_reliable & (slope[0] * p.step < 0.5))
            slopes[..., column] = self.slopes[p, self.guess]
        by_mean, by_effect = slopes

        min_effect = VISIBLE_EFFECT_DB if self.seen_moving else np.inf
        if self.labelled:
            min_effect = MIN_EFFECT_DB
        moved = np.nonzero(self._well_heard & (spread > min_effect))
        weight = 1 / np.sqrt(self.observed.variance[moved] + self.effect_error_db**2)
        measured = self.states.measured_effect(self.pattern, self._well_heard)
        misfit = (measured - levels.door_effect)[moved]

        priors = [
            (*p.prior(v), *np.subtract(p.trust_region(self.differences[p].value), v))
            for p, v in values.items()
        ]
        priors += [(0, DEVICE_OFFSET_DB, -60, 60)] * devices.shape[2]
        back, sd, *bounds = np.reshape(priors, (-1, 4)).T
        known = np.vstack([np.diag(1 / sd), by_effect[moved] * weight[:, None]])
        targets = np.append(back / sd, misfit * weight)
        model = LinearModel(levels.mean, by_mean, known, targets, np.transpose(bounds))
        effects = DoorEffects(moved, weight)
        return PhysicsFit(self.guess, model, self.observations, effects, spread)

    @property
    def _well_heard(self) -> NDArray[np.bool_]:
        return self.links.well_heard & self.observed.used

    def _guess_doors(self, model: LinearModel) -> None:
        """Moving if that shows in the traces; otherwise whichever guess suits the means best.

        Metal doors stay closed, and their loss is fitted. Any other guess would win at first
        merely by letting power through, and then hide what they really lose.
        """

        def cost(guess: str) -> float:
            states = self.guesses[guess]
            level = states.mean(states.traced(self.centre))
            solution = solve(model._replace(level=level), self.observations)
            return solution.cost + DOOR_EVIDENCE * (guess != "closed")

        states = self.guesses["moving"]
        expected = states.spread(states.traced(self.centre))
        measured = states.measured_effect(None, self._well_heard)
        self.seen_moving = not self.labelled and _follows(
            measured[self._well_heard], expected[self._well_heard]
        )
        if self.seen_moving:
            self.guess = "moving"
        elif self.has_opaque_doors:
            self.guess = "closed"
        else:
            self.guess = min(self.guesses, key=cost)

    def worth_changing(self) -> Values:
        """After a descent: its values, less those that do no better than the scenario as drawn."""
        values = self._centre_values
        physics = self._linear(values)
        model, best, kept = physics.model, physics.solution(), dict(values)
        errors = dict(zip(values, best.step_errors, strict=False))
        doubtful = [p for p in values if p.optional or errors[p] >= VAGUE_STEPS * p.step]
        # All at once first, which settles it for a floor plan that is right. Then metal.
        singles = [[p] for p in sorted(doubtful, key=lambda p: not p.opaque)]
        for dropped in [doubtful, *singles] if len(doubtful) > 1 else singles:
            if not kept.keys() >= set(dropped):
                continue
            others = {p: value for p, value in values.items() if p not in dropped}
            if len(dropped) > 1 or dropped[0].opaque:
                change = self._change(self.centre, self.trace(others, self.precision))
            else:
                before, is_reliable = self._rough_centre(values)
                change = Levels(
                    *np.multiply(self._change(before, self.trace(others, ROUGH)), is_reliable)
                )
            columns = [list(kept).index(p) for p in dropped]
            simpler = _without(model, columns, change, physics.door_effects)
            solution = solve(simpler, self.observations)
            occam = np.log([p.prior_sd for p in dropped]).sum()
            if solution.cost < best.cost + occam + MIN_EVIDENCE:
                model, best = simpler, solution
                kept = {p: value for p, value in kept.items() if p not in dropped}
        return _stepped(kept, best.step)


def _without(
    model: LinearModel, columns: list[int], change: Levels, effects: DoorEffects
) -> LinearModel:
    """The model less some parameters, whose return to the drawing moves the links by `change`."""
    targets = np.delete(model.targets, columns)
    targets[effects.rows] -= change.door_effect[effects.links] * effects.weight
    return LinearModel(
        model.level + change.mean,
        np.delete(model.columns, columns, axis=2),
        np.delete(np.delete(model.rows, columns, axis=0), columns, axis=1),
        targets,
        np.delete(model.bounds, columns, axis=0),
    )


def _follows(measured: NDArray[np.float64], expected: NDArray[np.float64]) -> bool:
    """Whether links vary as doors would make them: as much, and on the same links."""
    visible = expected > VISIBLE_EFFECT_DB
    if visible.sum() < MIN_VISIBLE_LINKS or np.median(measured[visible] / expected[visible]) < 0.5:
        return False
    return bool(np.corrcoef(measured, expected)[0, 1] > 0.5)


def with_access_points(scenario: Scenario, aps: Iterable[int]) -> Scenario:
    """A copy with some of the access points, for tracing."""
    chosen = tuple(scenario.access_points[ap] for ap in aps)
    return scenario.model_copy(update={"access_points": chosen})


def coarsened(scenario: Scenario, precision: Precision = COARSE) -> Scenario:
    """The scenario with fewer rays and an earlier cutoff, for searches that trace many times."""
    settings = scenario.propagation
    rough = {key: min(value, getattr(settings, key)) for key, value in precision.items()}
    return scenario.model_copy(update={"propagation": settings.model_copy(update=rough)})


def _is_settled(values: Values, solution: Solution, tolerance: float) -> bool:
    sizes = np.maximum([p.step for p in values], solution.step_errors[: len(values)])
    return bool((abs(solution.step[: len(values)]) < tolerance * sizes).all())


def _stepped(values: Values, steps: NDArray[np.float64]) -> Values:
    return {
        parameter: float(np.clip(value + step, *parameter.bounds))
        for (parameter, value), step in zip(values.items(), steps, strict=False)
    }
