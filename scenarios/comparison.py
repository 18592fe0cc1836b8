"""Compare methods on simulated data, or with a floor plan to help them."""

from __future__ import annotations

import math
import tomllib
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

import simulator
from doorwave_base.errors import InputError, warn
from doorwave_base.progress import Progress, part_of
from localization import Scans
from localization.evaluation import Budget, Comparison
from localization.evaluation.isolation import Runner, open_runner
from localization.evaluation.provenance import Provenance
from localization.evaluation.selection import DEFAULT_METHODS, Methods, label_methods
from localization.evaluation.trials import Trial, run_trials
from localization.evaluation.truth import Truth
from scenarios.scans import group_scans
from simulator import Scenario
from simulator.propagation.trace_cache import TraceCache

if TYPE_CHECKING:
    import xarray as xr

MAX_HELD_READINGS = 200_000_000  # 0.8 GB, held once here and once by the method
MAX_QUICK_READINGS = 10_000_000  # of a survey in `run` and `sweep`: each method fits in seconds
WITH_PLAN = "+plan"
FOLLOWS_WALKS = "joint:walk=true"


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
        What to simulate, what `generate` returned, or a survey and a test set. Simulated walks are
        scored too, apart from the test points.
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
    seeds, trials, cautions = list(dict.fromkeys(seeds)), list[Trial](), list[str]()
    if not seeds:
        raise InputError("a comparison needs at least one seed")
    tracing_share = 0 if plan is None else 1 / (len(seeds) + 1)  # about as long as one seed
    running = part_of(progress, tracing_share, 1)
    with nullcontext(sandbox) if sandbox else open_runner(in_process) as runner:
        estimators = label_methods(default_methods(data) if methods is None else methods)
        if plan is not None and not any(map(takes_plan, estimators.values())):
            raise InputError("none of these methods can use a floor plan; joint can")
        tracer = TraceCache().trace
        for number, seed in enumerate(seeds):
            if isinstance(data, Scenario):
                simulated = simulator.generate(data, seed, tracer=tracer)
                truths, found = simulated_truths(simulated, max_readings)
                cautions += found
            elif not trials:
                truths, found = _truths_of(data, max_readings)
                cautions += found
            if plan is not None and not trials:
                survey, tracing = truths[0].survey, part_of(progress, 0, tracing_share)
                estimators = with_plan(
                    estimators, plan, survey.access_points, survey.doors, tracing
                )
            share = part_of(running, number / len(seeds), (number + 1) / len(seeds))
            trials += run_trials(estimators, truths, seed, budget, runner, share)
    notes = []
    if len(seeds) > 1 and not isinstance(data, Scenario):
        notes.append("Every seed had the same data, and changed only the methods' own randomness.")
    if not is_pair(data) and any("plan" in trial.run["given"] for trial in trials):
        notes.append(
            f"On simulated data, {WITH_PLAN} is a best case: the plan's prior comes from the same "
            "propagation model as the readings. Judge a method by its row without the plan."
        )
    comparison = Comparison.of(trials, notes, cautions)
    for message in comparison.warnings:
        warn(message)
    source = getattr(data, "encoding", {}).get("source")
    return replace(comparison, source=source, provenance=_provenance(data, truths[0], seeds))


def _provenance(data: Any, truth: Truth, seeds: Sequence[int]) -> Provenance:
    if isinstance(data, Scenario):
        return Provenance.of(truth, data.name, seeds)
    if "scenario" not in getattr(data, "attrs", {}):
        return Provenance.of(truth)
    name = tomllib.loads(data.attrs["scenario"])["name"]
    return Provenance.of(truth, name, [int(data.attrs["seed"])])


def default_methods(data: Any) -> list[str]:
    """Where there are walks, one more method follows them."""
    if isinstance(data, Scenario):
        walks = bool(data.walks.count or data.walks.routes)
    else:
        walks = "walks" in getattr(data, "children", ())
    return [*DEFAULT_METHODS, FOLLOWS_WALKS] if walks else list(DEFAULT_METHODS)


def _truths_of(data: Any, max_readings: int) -> tuple[list[Truth], list[str]]:
    if hasattr(data, "children"):
        return simulated_truths(data, max_readings)
    if is_pair(data):
        truth = Truth.of_tables(*data)
        return [truth], truth.cautions()
    raise InputError(
        "`data` must be a scenario from `load`, a data set, or a pair (survey, test) from "
        f"`read_scans`, not a {type(data).__name__}"
    )


def is_pair(data: Any) -> bool:
    """Whether it is a survey and a test set."""
    return isinstance(data, tuple | list) and [type(part) for part in data] == [Scans, Scans]


def takes_plan(estimator: Any) -> bool:
    from localization import Localizer
    from localization.wrappers import innermost

    localizer = innermost(estimator)
    return isinstance(localizer, Localizer) and getattr(localizer, "prior", False) is None


def with_plan(
    estimators: dict[str, Any],
    plan: Scenario,
    access_points: Sequence[str],
    doors: Sequence[str],
    progress: Progress = None,
    **options: Any,
) -> dict[str, Any]:
    """The same methods, and after each that can use a floor plan, a copy that has it.

    The `options` are those of `plan_prior`.
    """
    from localization.wrappers import innermost
    from scenarios.prior import plan_prior

    prior, both = plan_prior(plan, access_points, doors, progress=progress, **options), {}
    for label, estimator in estimators.items():
        both[label] = estimator
        if takes_plan(estimator):
            both[label + WITH_PLAN] = deepcopy(estimator)
            innermost(both[label + WITH_PLAN]).set_params(prior=prior)
    return both


def simulated_truths(
    data: xr.DataTree, max_readings: int, doors: Sequence[str] | None = None
) -> tuple[list[Truth], list[str]]:
    """A data set's test points and its walks, whichever it has, and what to warn of.

    With `doors`, the scans carry the labels of those doors alone.
    """
    groups = [group for group in ("test", "walks") if group in data.children]
    if not groups:
        raise InputError("there are no test points to compare on; set count in the table [test]")
    stride = math.ceil((readings := data["survey"]["rss"].size) / max_readings)
    for group in groups:
        if (size := data[group]["rss"].size) > MAX_HELD_READINGS:
            raise InputError(
                f"the test set has {size:,} readings, and the limit for comparing is "
                f"{MAX_HELD_READINGS:,}; lower count, seconds or rate_hz in the table [{group}]"
            )
    survey = held_scans(data, "survey", doors, stride)
    truths = [simulated_truth(survey, data, group, doors) for group in groups]
    cautions = [caution for truth in truths for caution in truth.cautions()]
    if stride > 1:
        cautions.append(
            f"The survey has {readings:,} readings. To save time and memory, every method was "
            f"given {len(survey) // data['survey'].sizes['point']:,} of the "
            f"{data['survey'].sizes['time']:,} scans at each point, evenly spaced in time."
        )
    return truths, cautions


def simulated_truth(
    survey: Scans, data: xr.DataTree, group: str, doors: Sequence[str] | None
) -> Truth:
    """A data set's group `test` or `walks`, as the test set for a survey."""
    scans = held_scans(data, group, doors)
    walk = np.arange(len(scans)) // data[group].sizes["time"] if group == "walks" else None
    return Truth(survey, scans, walk)


def simulated_scans(data: xr.DataTree, max_readings: int) -> tuple[Scans, Scans, list[str]]:
    """A data set's survey and test scans, and what to warn of."""
    if "test" not in data.children:
        raise InputError("there are no test points to compare on; set count in the table [test]")
    (truth, *_), cautions = simulated_truths(data, max_readings)
    return truth.survey, truth.test, cautions


def held_scans(
    data: xr.DataTree, group: str, doors: Sequence[str] | None, stride: int = 1
) -> Scans:
    """One scan in `stride` of a group, in memory."""
    import dask.threaded

    part = data[group].to_dataset()[["rss", "door_open"]].isel(time=slice(None, None, stride))
    if doors is not None:
        part = part.isel(door=np.isin(part["door"], doors))
    # On a cluster's worker, the default scheduler would hand the work back to the cluster. Giving
    # this one by name would import `distributed`, which is slow and large.
    return group_scans(part.compute(scheduler=dask.threaded.get), group)
