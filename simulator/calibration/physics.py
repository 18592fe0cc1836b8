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
from simulator.propagation.radio_map import RadioMap, trace
from simulator.scenario.scenario import Scenario

# On a real school floor, these err by 0.7 and 0.4 dB, at an eighth and a third of the cost.
ROUGH = {"rays": 30, "cutoff_db": 12.0}
COARSE = {"rays": 60, "cutoff_db": 17.0}
EXACT: dict[str, float] = {}
MAX_ROUGH_ROUNDS, MAX_EXACT_ROUNDS = 5, 3  # two or three usually settle it
MAX_DIFFERENCED_APS = 16  # the best heard ones, which fix a dozen losses well enough
SETTLED = 0.5  # of a parameter's step or standard error, whichever is more
UNMEASURED = 0.7  # of its prior spread: a parameter with a larger standard error learnt nothing
MIN_EVIDENCE = 1.0  # the log Bayes factor that a change to the scenario must earn
DOOR_EVIDENCE = 3.0  # and doors without labels, to count as anything but closed
VAGUE_STEPS = 2.0  # a parameter with a larger standard error must earn its change too
VISIBLE_EFFECT_DB = 2.0  # a door effect that stands out of the noise without labels
MIN_VISIBLE_LINKS = 5  # for a median that one noisy link cannot decide
MIN_EFFECT_ERROR_DB = 0.2  # of a modelled door effect: what rough traces are good for

Values = dict[Parameter, float]


class PhysicsFit(NamedTuple):
    """A fit. Its model's steps are the parameters in `values`, then devices but the first."""

    values: Values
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


class PhysicsFitter:
    """Fits one scenario to one survey. `states` has the door states under each guess.

    Traces are nearly all of the cost. So derivatives come from rough traces of some access
    points, and are reused once the parameters are near their values (the chord method).
    """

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
        self.observations = Observations.first(observed, ErrorModel())
        self.effect_error_db = 1.0
        self.pattern: NDArray[np.float32] | None = None
        by_links_heard = np.argsort(-(links.heard_share * observed.used).sum(axis=0), kind="stable")
        self.differenced = np.sort(by_links_heard[:MAX_DIFFERENCED_APS])
        self.differences: dict[Parameter, tuple[RadioMap, RadioMap, float]] = {}
        self.slopes: dict[tuple[Parameter, str], NDArray[np.float64]] = {}
        self.has_opaque_doors = False
        self.centre: RadioMap

    @property
    def states(self) -> DoorStates:
        return self.guesses[self.guess]

    def fit(self, parameters: list[Parameter]) -> PhysicsFit:
        """Descend on rough traces, drop parameters that earn nothing, and step on coarse ones."""
        self.has_opaque_doors = any(p.table == "doors" and p.opaque for p in parameters)
        values, measured = {p: p.start for p in parameters}, parameters
        for number in range(MAX_ROUGH_ROUNDS):
            self.centre = self._trace(values)
            self._difference(values, measured)
            solution = self.settled(values, passes=2 if number else 4).solution()
            if _is_settled(values, solution, 1):
                break
            errors = dict(zip(values, solution.step_errors, strict=False))
            # Unmeasured losses get one more look, since others may have hidden them at first.
            measured = [p for p in values if errors[p] < UNMEASURED * p.prior_sd or number == 1]
            if number + 1 < MAX_ROUGH_ROUNDS:
                values = _stepped(values, solution.step)
        self.centre = self._trace(values, COARSE)
        return self.finish(self._worth_changing(values), COARSE)

    def finish(self, values: Values, precision: dict[str, float] = EXACT) -> PhysicsFit:
        """Steps with the derivatives at hand. The last one is small, and left to take."""
        for _ in range(MAX_EXACT_ROUNDS):
            self.centre = self._trace(values, precision)
            physics = self.settled(values)
            if _is_settled(
                values, solution := physics.solution(), SETTLED if precision is EXACT else 1
            ):
                break
            values = _stepped(values, solution.step)
        return physics

    def settled(self, values: Values, passes: int = 2) -> PhysicsFit:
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

    def _trace(
        self, values: Values, precision: dict[str, float] = ROUGH, few: bool = False
    ) -> RadioMap:
        scenario = with_values(self.scenario, values)
        if few:
            scenario = with_access_points(scenario, self.differenced)
        scenario = coarsened(scenario, precision)
        self.tick()
        return trace(scenario, self.links.points, workers=self.workers)

    def _difference(self, values: Values, parameters: Iterable[Parameter]) -> None:
        is_all = len(self.differenced) == len(self.scenario.access_points)
        base = self.centre if is_all else self._trace(values, few=True)
        for p in parameters:
            change = p.probe(values[p], is_first=p not in self.differences)
            self.differences[p] = (
                base,
                self._trace(values | {p: values[p] + change}, few=True),
                change,
            )
            for guess in self.guesses:
                self.slopes.pop((p, guess), None)

    def _change(self, before: RadioMap, after: RadioMap) -> Levels:
        """From one rough map to another. Access points that are not in them show none."""
        states = self.states.of_aps(self.differenced)
        pattern = None if self.pattern is None else self.pattern[:, self.differenced]
        old, new = (states.levels(states.traced(each), pattern) for each in (before, after))
        change = np.zeros((2, *self.links.mean.shape))
        change[:, :, self.differenced] = np.subtract(new, old)
        return Levels(*change)

    def _linear(self, values: Values) -> PhysicsFit:
        rows = self.states.traced(self.centre)
        self.pattern = self.states.pattern(rows) if self.labelled else None
        levels, spread = self.states.levels(rows, self.pattern), self.states.spread(rows)
        devices = self.links.device_columns
        slopes = np.zeros((2, *spread.shape, len(values) + devices.shape[2]))
        slopes[0, :, :, len(values) :] = devices
        for column, p in enumerate(values):
            if (p, self.guess) not in self.slopes:
                before, after, change = self.differences[p]
                self.slopes[p, self.guess] = np.divide(self._change(before, after), change)
            slopes[..., column] = self.slopes[p, self.guess]
        by_mean, by_effect = slopes

        min_effect = VISIBLE_EFFECT_DB if self.seen_moving else np.inf
        if self.labelled:
            min_effect = MIN_EFFECT_DB
        moved = np.nonzero(self._well_heard & (spread > min_effect))
        weight = 1 / np.sqrt(self.observed.variance[moved] + self.effect_error_db**2)
        measured = self.states.measured_effect(self.pattern, self._well_heard)
        misfit = (measured - levels.door_effect)[moved]

        priors = [(p.start - v, p.prior_sd, *np.subtract(p.bounds, v)) for p, v in values.items()]
        priors += [(0, DEVICE_OFFSET_DB, -60, 60)] * devices.shape[2]
        back, sd, *bounds = np.reshape(priors, (-1, 4)).T
        known = np.vstack([np.diag(1 / sd), by_effect[moved] * weight[:, None]])
        targets = np.append(back / sd, misfit * weight)
        model = LinearModel(levels.mean, by_mean, known, targets, np.transpose(bounds))
        effects = DoorEffects(moved, weight)
        return PhysicsFit(values, self.guess, model, self.observations, effects, spread)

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

    def _worth_changing(self, values: Values) -> Values:
        """The values, less those that explain the survey no better than the scenario as drawn."""
        physics = self.settled(values, passes=1)
        model, effects, best = physics.model, physics.door_effects, physics.solution()
        base, kept = self._trace(values, few=True), dict(values)
        for parameter, error in zip(values, best.step_errors, strict=False):
            if not parameter.optional and error < VAGUE_STEPS * parameter.step:
                continue
            others = {p: value for p, value in values.items() if p is not parameter}
            change = self._change(base, self._trace(others, few=True))
            column = list(kept).index(parameter)
            targets = np.delete(model.targets, column)
            targets[effects.rows] -= change.door_effect[effects.links] * effects.weight
            simpler = LinearModel(
                model.level + change.mean,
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


def coarsened(scenario: Scenario, precision: dict[str, float] = COARSE) -> Scenario:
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
