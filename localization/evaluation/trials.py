"""A trial: one method is fitted to a survey and queried, apart from the truth and from the rest."""

from __future__ import annotations

import math
import re
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy, deepcopy
from functools import partial
from itertools import chain, count
from typing import TYPE_CHECKING, Any, NamedTuple

import cloudpickle
import pandas as pd

from doorwave_base.errors import InputError, InputWarning
from doorwave_base.progress import Progress
from doorwave_base.scans import Scans
from localization import methods as registry
from localization.descriptions import describe
from localization.evaluation.isolation import Budget, InProcess, Outcome, Runner
from localization.evaluation.shared_fits import MAX_SHARED_BYTES, SharedFit, group_by_fit
from localization.evaluation.truth import Truth

if TYPE_CHECKING:
    from localization.estimator import Estimate
    from localization.papers.states import TooManyStates

Methods = str | Iterable[Any] | Mapping[str, Any]
"""Names as `methods.make` reads them, or estimators; in a mapping, under labels of your own."""

DEFAULT_METHODS = (
    "joint",
    "joint-adaptive",
    "mf-nb",
    "mf-nb-mixture",
    "rssd-cs",
    "rssd-cs-nonneg",
    "knn",
    "wknn",
    "horus",
    "ssd",
    "rss-cs",
    "sorensen",
)
DEFAULT_REFERENCE = "wknn"  # the baseline of most papers
FLOOR_PLAN, TRUE_STATES, OTHER_SCANS = "floor plan", "true door states", "other test scans"
GIVEN = {FLOOR_PLAN: "uses_plan", TRUE_STATES: "uses_true_state", OTHER_SCANS: "uses_other_scans"}
"""What `given` may list, and the attribute by which a localizer declares each."""
DATABASES_SHARE = 0.5  # of MF-NB's memory budget, since searching the databases needs room too
MAX_WARNINGS = 5  # from one trial; a loop may warn of something slightly different each time


class Trial(NamedTuple):
    run: dict[str, Any]
    """A row of `Comparison.runs`."""
    errors: list[pd.DataFrame]
    """Rows of `Comparison.errors` for each test set. Empty if the method gave no answers."""
    warnings: list[str]

    def on(self, test_set: int) -> Trial:
        """The same trial, as if it had had this test set alone."""
        return self._replace(errors=self.errors[test_set : test_set + 1])


def label_methods(methods: Methods | None) -> dict[str, Any]:
    """Unfitted estimators by label. A name or parameter that is wrong fails here, before work."""
    if methods is None:
        methods = DEFAULT_METHODS
    if isinstance(methods, str) or hasattr(methods, "fit"):
        methods = [methods]
    if isinstance(methods, Mapping):
        labelled = {str(label): method for label, method in methods.items()}
    else:
        labelled = {}
        for method in methods:
            labelled[_label(method, labelled)] = method
    if not labelled:
        raise InputError("there are no methods to compare")
    for label, method in labelled.items():
        if isinstance(method, str):
            labelled[label] = registry.make(method)
        elif isinstance(method, type):
            raise InputError(f"{method.__name__} is a class; give an instance: {method.__name__}()")
        elif not (hasattr(method, "fit") and hasattr(method, "predict")):
            raise InputError(f"method {label!r} needs a fit and a predict method")
        _check_stored_parameters(labelled[label])
    return labelled


def _check_stored_parameters(estimator: Any) -> None:
    """scikit-learn finds a parameter by its name, and cannot even print an estimator otherwise."""
    try:
        getattr(estimator, "get_params", dict)()
    except AttributeError as error:
        raise InputError(
            f"{type(estimator).__name__}.__init__ must store each parameter under its own name, "
            f"as in self.{error.name} = {error.name}"
        ) from None


def with_reference(estimators: dict[str, Any], reference: str | None) -> tuple[dict[str, Any], str]:
    """The method that the others are paired with, added to them if need be."""
    if reference is None:
        reference = DEFAULT_REFERENCE if DEFAULT_REFERENCE in estimators else next(iter(estimators))
    elif reference not in estimators:
        estimators = estimators | label_methods({reference: reference})
    return estimators, reference


def _label(method: Any, taken: Collection[str]) -> str:
    """Estimators that print alike may still differ, so each gets a label of its own."""
    if isinstance(method, str):
        return method.strip()
    if not isinstance(method, type):
        _check_stored_parameters(method)
    label = re.sub(r"^<(?:\S*\.)?(\w+) object at \w+>$", r"\1", " ".join(repr(method).split()))
    labels = chain([label], (f"{label} #{number}" for number in count(2)))
    return next(label for label in labels if label not in taken)


def run_trials(
    estimators: Mapping[str, Any],
    truths: Sequence[Truth],
    seed: int,
    budget: Budget,
    runner: Runner,
    progress: Progress = None,
) -> list[Trial]:
    """Fit each method, and score it on test sets that share a survey.

    A method that fails or overspends is recorded as such. Methods whose fits would be the same are
    fitted once, and each reports the time and memory of that fit as its own.
    """
    trials = {}
    for labels in group_by_fit(estimators):
        shared = None
        for label in labels:
            job = _Job(estimators[label], seed, budget, shared, keep_fit=label != labels[-1])
            outcome, shared = _run_job(job, truths, runner)
            trials[label] = _scored(label, job, outcome, truths)
            if progress:
                progress(len(trials), len(estimators))
    return [trials[label] for label in estimators]


def run_trial(
    label: str, estimator: Any, truths: Sequence[Truth], seed: int, budget: Budget, runner: Runner
) -> Trial:
    """The same as `run_trials`, for one method."""
    return run_trials({label: estimator}, truths, seed, budget, runner)[0]


class _Job(NamedTuple):
    estimator: Any
    seed: int
    budget: Budget
    shared: SharedFit | None
    """An earlier method's fit, which stands in for this one's."""
    keep_fit: bool
    """Whether a later method can use the fit."""


class _Answer(NamedTuple):
    estimates: list[Estimate]
    facts: dict[str, Any]
    warnings: list[str]
    fit: SharedFit | None = None


def _run_job(
    job: _Job, truths: Sequence[Truth], runner: Runner
) -> tuple[Outcome, SharedFit | None]:
    """The outcome, and the fit that the next method of its group can use."""
    with_doors = TRUE_STATES in _given(job.estimator)
    tests = [truth.blinded(with_doors=with_doors) for truth in truths]
    inputs = job, None if job.shared else truths[0].survey, tests
    if isinstance(runner, InProcess):
        inputs = deepcopy(inputs)  # as sending them to a sandbox does
    if job.shared is None:
        outcome = runner.run(partial(_fit_and_locate, *inputs), job.budget)
        fit = outcome.value.fit if outcome.status == "ok" else None
        return outcome, fit and fit._replace(peak_memory_bytes=outcome.peak_memory_bytes)
    outcome = runner.run(partial(_fit_and_locate, *inputs), job.budget, job.shared.seconds)
    peak_bytes = max(outcome.peak_memory_bytes, job.shared.peak_memory_bytes)
    return outcome._replace(peak_memory_bytes=peak_bytes), job.shared


def _scored(label: str, job: _Job, outcome: Outcome, truths: Sequence[Truth]) -> Trial:
    estimator, seed, offered = job.estimator, job.seed, _given(job.estimator)
    status, value, peak_bytes = outcome
    run: dict[str, Any] = {
        "method": label,
        "seed": seed,
        "status": status,
        "given": ", ".join(offered),
        "peak_memory_bytes": peak_bytes,
        "description": describe(estimator),
    }
    if status != "ok":
        return Trial(run | {"detail": value}, [], [])
    estimates, facts, messages, _ = value
    run |= facts
    if FLOOR_PLAN in offered and FLOOR_PLAN not in run["given"]:
        run["detail"] = "it set the floor plan aside, which does not fit the survey"
    messages = [f"{label}: {message}" for message in messages]
    try:
        errors = [truth.score(each) for truth, each in zip(truths, estimates, strict=False)]
    except (ValueError, TypeError, AttributeError) as error:
        failure = {"status": "failed", "detail": f"its answer cannot be scored: {error}"}
        return Trial(run | failure, [], messages)
    return Trial(run, [table.assign(method=label, seed=seed) for table in errors], messages)


def _given(estimator: Any) -> list[str]:
    """What a method has besides the survey and the query itself."""
    from localization.wrappers import innermost

    localizer = innermost(estimator)
    if _adapts_by_default(localizer):
        localizer = copy(localizer).set_params(adapt=False)  # as `_configure` will
    return [name for name, flag in GIVEN.items() if getattr(localizer, flag, False)]


def _adapts_by_default(localizer: Any) -> bool:
    from localization import Localizer

    return isinstance(localizer, Localizer) and getattr(localizer, "adapt", None) == "auto"


def _fit_and_locate(job: _Job, survey: Scans | None, tests: Sequence[Scans]) -> _Answer:
    """This runs in the sandbox, so it returns its warnings with the estimates and the costs.

    A model too large to build has projected costs, and no estimates.
    """
    from localization.evaluation.worker import clock
    from localization.papers.states import TooManyStates

    _configure(job.estimator, job.seed, job.budget)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InputWarning)
        if job.shared:
            fitted, fit_seconds = job.shared.model_for(job.estimator), job.shared.seconds
            fit_warnings = job.shared.warnings
        else:
            assert survey is not None
            start = clock()
            try:
                fitted = registry.fit(job.estimator, survey)
            except TooManyStates as refusal:
                return _Answer([], _projected_costs(refusal), _messages(caught))
            fit_seconds, fit_warnings = clock() - start, _messages(caught)
        start = clock()
        estimates = [registry.locate(fitted, scans) for scans in tests]
        query_seconds = clock() - start
    for estimate in estimates:
        if not hasattr(estimate, "xy"):
            kind = type(estimate).__name__
            raise InputError(f"locate_bursts must return an Estimate, dw.Estimate(xy), not {kind}")

    queries, model_bytes = sum(len(estimate.xy) for estimate in estimates), _pickled_size(fitted)
    facts = {
        "given": ", ".join(_given(fitted)),
        "fit_seconds": fit_seconds,
        "seconds_per_query": query_seconds / max(queries, 1),
        "model_bytes": model_bytes,
    }
    fit = None
    if job.keep_fit and not job.shared and model_bytes <= MAX_SHARED_BYTES:
        fit = SharedFit(cloudpickle.dumps(fitted), fit_seconds, fit_warnings)
    messages = list(dict.fromkeys(fit_warnings + _messages(caught)))
    return _Answer(estimates, facts, messages[:MAX_WARNINGS], fit)


def _messages(caught: Sequence[warnings.WarningMessage]) -> list[str]:
    """Each distinct warning, on one line."""
    messages = dict.fromkeys(" ".join(str(each.message).split()) for each in caught)
    return list(messages)[:MAX_WARNINGS]


def _projected_costs(refusal: TooManyStates) -> dict[str, Any]:
    return {
        "status": "projected",
        "fit_seconds": refusal.projected_seconds,
        "model_bytes": float(refusal.projected_bytes),
        "peak_memory_bytes": math.nan,
        "detail": str(refusal),
    }


def _configure(estimator: Any, seed: int, budget: Budget) -> None:
    """Settle what the user left open, alike in every comparison."""
    from localization import MFNB
    from localization.wrappers import innermost

    for name, value in getattr(estimator, "get_params", dict)().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            estimator.set_params(**{name: seed % 2**32})
    localizer = innermost(estimator)
    if _adapts_by_default(localizer):
        localizer.set_params(adapt=False)  # no other method learns from the test scans
    if isinstance(localizer, MFNB):
        limits = {
            "max_bytes": DATABASES_SHARE * budget.memory_bytes(),
            "max_seconds": budget.seconds,
        }
        for name, limit in limits.items():
            if getattr(localizer, name) == getattr(MFNB(), name):
                setattr(localizer, name, limit)


class _ByteCounter:
    """A file that keeps only its length."""

    size = 0

    def write(self, data: Any) -> None:
        self.size += memoryview(data).nbytes


def _pickled_size(model: Any) -> float:
    counter = _ByteCounter()
    try:
        cloudpickle.dump(model, counter)
    except Exception:  # a model may hold anything, and its errors still count
        return math.nan
    return counter.size
