"""Compare methods on simulated data, or with a floor plan to help them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from copy import copy
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

import simulator
from doorwave_base.errors import InputError
from doorwave_base.progress import Progress
from localization import Scans, evaluation
from localization.evaluation import Budget, Comparison
from localization.evaluation.isolation import Sandbox
from localization.evaluation.trials import Methods, label_methods
from scenarios.scans import group_scans
from simulator import Scenario

if TYPE_CHECKING:
    import xarray as xr

MAX_READINGS = 200_000_000  # 0.8 GB, held once here and once by the method
WITH_PLAN = "+plan"


def compare(
    data: Scenario | xr.DataTree | tuple[Scans, Scans],
    methods: Methods | None = None,
    *,
    plan: Scenario | None = None,
    seeds: Iterable[int] = (0,),
    budget: Budget = Budget(),  # noqa: B008 (frozen)
    max_readings: int = MAX_READINGS,
    progress: Progress = None,
    sandbox: Sandbox | None = None,
) -> Comparison:
    """Run each method on a scenario, a data set, or a survey and a test set.

    A scenario gives new data for each seed. Each method that can use `plan` runs both without it
    and, as `NAME+plan`, with it. A simulated survey is thinned in time to `max_readings`.
    """
    seeds, parts, notes = list(seeds), list[Comparison](), list[str]()
    if not seeds:
        raise InputError("a comparison needs at least one seed")

    rounds = len(seeds) + (plan is not None)  # tracing the plan counts as one

    def advance(finished: int, done: int, total: int) -> None:
        if progress:
            progress(finished * total + done, rounds * total)

    with nullcontext(sandbox) if sandbox else Sandbox() as box:
        estimators = label_methods(methods)
        if plan is not None and not any(map(takes_plan, estimators.values())):
            raise InputError("none of these methods can use a floor plan; joint can")
        for seed in seeds:
            if isinstance(data, tuple):
                survey, test = data
            elif isinstance(data, Scenario):
                survey, test, notes = simulated_scans(simulator.generate(data, seed), max_readings)
            elif not parts:
                survey, test, notes = simulated_scans(data, max_readings)
            if plan is not None and not parts:
                estimators = with_plan(
                    estimators, plan, survey.access_points, survey.doors, partial(advance, 0)
                )
            parts.append(
                evaluation.compare(
                    survey,
                    test,
                    estimators,
                    seeds=[seed],
                    budget=budget,
                    progress=partial(advance, len(parts) + rounds - len(seeds)),
                    sandbox=box,
                )
            )
    if len(seeds) > 1 and not isinstance(data, Scenario):
        notes.append("Every seed had the same data, and changed only the methods' own randomness.")
    runs = pd.concat([part.runs for part in parts])
    if runs["given"].str.contains("plan").any() and not isinstance(data, tuple):
        notes.append(
            f"On simulated data, {WITH_PLAN} is a best case: the plan's prior comes from the same "
            "propagation model as the readings. Judge a method by its row without the plan."
        )
    return Comparison.of(runs, [part.errors for part in parts], notes)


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
    """A data set's survey and test scans, and a note if the survey had to be thinned."""
    if "test" not in data.children:
        raise InputError("there are no test points to compare on; set count in the table [test]")
    survey, test = (data[name].to_dataset()[["rss", "door_open"]] for name in ("survey", "test"))
    if test["rss"].size > MAX_READINGS:
        raise InputError(
            f"the test set has {test['rss'].size:,} readings, and the limit for comparing is "
            f"{MAX_READINGS:,}; lower count, seconds or rate_hz in the table [test]"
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
