"""Compare methods on simulated data, or with a floor plan to help them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import simulator
from doorwave_base.errors import InputError, warn
from doorwave_base.progress import Progress, part_of
from localization import Scans
from localization.evaluation import Budget, Comparison
from localization.evaluation.isolation import Runner, open_runner
from localization.evaluation.trials import Methods, Trial, label_methods, run_trial
from localization.evaluation.truth import Truth
from scenarios.scans import group_scans
from simulator import Scenario

if TYPE_CHECKING:
    import xarray as xr

MAX_HELD_READINGS = 200_000_000  # 0.8 GB, held once here and once by the method
MAX_QUICK_READINGS = 10_000_000  # of a survey in `run` and `sweep`: each method fits in seconds
WITH_PLAN = "+plan"


def compare(
    data: Scenario | xr.DataTree | tuple[Scans, Scans],
    methods: Methods | None = None,
    *,
    plan: Scenario | None = None,
    seeds: Iterable[int] = (0,),
    budget: Budget = Budget(),  # noqa: B008 (frozen)
    in_process: bool = False,
    max_readings: int = MAX_HELD_READINGS,
    progress: Progress = None,
    sandbox: Runner | None = None,
) -> Comparison:
    """Fit each method to one survey, and score it on one test set.

    Methods run in a separate process, which is never sent the test truth.

    Parameters
    ----------
    data : Scenario, data set, or (Scans, Scans)
        What to simulate, what `generate` returned, or a survey and a test set.
    methods : list or dict, optional
        Names such as `"wknn:k=5"`, localizers, or scikit-learn regressors. A dict gives them your
        own labels. The default is `joint`, both papers' methods and the baselines.
    plan : Scenario, optional
        Each method that can use a floor plan runs again with this one, as `NAME+plan`.
    seeds : iterable of int
        A scenario gives new data for each. A seed also sets each `random_state` that is None.
    budget : Budget
        The time and memory that each method may spend.
    in_process : bool
        Run the methods in this process, so that breakpoints work and errors are raised. The
        budget is then not enforced.
    max_readings : int
        A larger simulated survey is thinned evenly in time, with a warning.
    progress : callable, optional
        Called with the steps done and the steps in all.
    sandbox : Sandbox, optional
        A process that is already running, to save the second that one takes to start.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> result = dw.compare(dw.load("two-labs"), ["wknn", "horus"])
    >>> dw.write_report(result, "comparison")
    """
    seeds, trials, thinned = list(seeds), list[Trial](), list[str]()
    if not seeds:
        raise InputError("a comparison needs at least one seed")
    tracing_share = 0 if plan is None else 1 / (len(seeds) + 1)  # about as long as one seed
    running = part_of(progress, tracing_share, 1)
    with nullcontext(sandbox) if sandbox else open_runner(in_process) as runner:
        estimators = label_methods(methods)
        if plan is not None and not any(map(takes_plan, estimators.values())):
            raise InputError("none of these methods can use a floor plan; joint can")
        for seed in seeds:
            if isinstance(data, Scenario) or not trials:
                survey, test, thinned = _scans_of(data, seed, max_readings)
                truth = Truth(survey, test)
            if plan is not None and not trials:
                tracing = part_of(progress, 0, tracing_share)
                estimators = with_plan(
                    estimators, plan, survey.access_points, survey.doors, tracing
                )
            for label, estimator in estimators.items():
                trials.append(run_trial(label, estimator, truth, seed, budget, runner))
                if running:
                    running(len(trials), len(seeds) * len(estimators))
    notes = []
    if len(seeds) > 1 and not isinstance(data, Scenario):
        notes.append("Every seed had the same data, and changed only the methods' own randomness.")
    simulated = not isinstance(data, tuple | list)
    if simulated and any("plan" in trial.run["given"] for trial in trials):
        notes.append(
            f"On simulated data, {WITH_PLAN} is a best case: the plan's prior comes from the same "
            "propagation model as the readings. Judge a method by its row without the plan."
        )
    comparison = Comparison.of(trials, notes, thinned)
    for message in comparison.warnings:
        warn(message)
    return comparison


def _scans_of(data: Any, seed: int, max_readings: int) -> tuple[Scans, Scans, list[str]]:
    if isinstance(data, Scenario):
        data = simulator.generate(data, seed)
    if hasattr(data, "children"):
        return simulated_scans(data, max_readings)
    if isinstance(data, tuple | list) and [type(part) for part in data] == [Scans, Scans]:
        return data[0], data[1], []
    raise InputError(
        "`data` must be a scenario from `load`, a data set, or a pair (survey, test) from "
        f"`read_scans`, not a {type(data).__name__}"
    )


def takes_plan(estimator: Any) -> bool:
    from localization import Localizer

    return isinstance(estimator, Localizer) and getattr(estimator, "prior", False) is None


def with_plan(
    estimators: dict[str, Any],
    plan: Scenario,
    access_points: Sequence[str],
    doors: Sequence[str],
    progress: Progress = None,
) -> dict[str, Any]:
    """The same methods, and after each that can use a floor plan, a copy that has it."""
    from scenarios.prior import plan_prior

    prior, both = plan_prior(plan, access_points, doors, progress=progress), {}
    for label, estimator in estimators.items():
        both[label] = estimator
        if takes_plan(estimator):
            both[label + WITH_PLAN] = copy(estimator).set_params(prior=prior)
    return both


def simulated_scans(data: xr.DataTree, max_readings: int) -> tuple[Scans, Scans, list[str]]:
    """A data set's survey and test scans, and a warning's text if the survey had to be thinned."""
    if "test" not in data.children:
        raise InputError("there are no test points to compare on; set count in the table [test]")
    survey, test = (data[name].to_dataset()[["rss", "door_open"]] for name in ("survey", "test"))
    if test["rss"].size > MAX_HELD_READINGS:
        raise InputError(
            f"the test set has {test['rss'].size:,} readings, and the limit for comparing is "
            f"{MAX_HELD_READINGS:,}; lower count, seconds or rate_hz in the table [test]"
        )
    notes, readings = [], survey["rss"].size
    if (stride := math.ceil(readings / max_readings)) > 1:
        survey = survey.isel(time=slice(None, None, stride))
        notes.append(
            f"The survey has {readings:,} readings. To save time and memory, every method was "
            f"given one scan in {stride}: {survey.sizes['time']:,} at each point."
        )
    # Name the scheduler: on a cluster's worker, the default would hand the work back to it.
    survey, test = (part.compute(scheduler="threads") for part in (survey, test))
    # Test times are on the survey's clock, where its labels would give the door states away.
    return group_scans(survey, "survey"), replace(group_scans(test, "test"), time=None), notes
