"""A trial: one method is fitted to a survey and queried, apart from the truth and from the rest."""

from __future__ import annotations

import math
import re
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import deepcopy
from functools import partial
from itertools import chain, count
from typing import TYPE_CHECKING, Any, NamedTuple

import cloudpickle
import pandas as pd

from doorwave_base.errors import InputError, InputWarning
from doorwave_base.scans import Scans
from localization import methods as registry
from localization.descriptions import describe
from localization.evaluation.isolation import Budget, InProcess, Runner
from localization.evaluation.truth import Truth

if TYPE_CHECKING:
    from localization.estimator import Estimate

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
    return labelled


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
    label = re.sub(r"^<(?:\S*\.)?(\w+) object at \w+>$", r"\1", " ".join(repr(method).split()))
    labels = chain([label], (f"{label} #{number}" for number in count(2)))
    return next(label for label in labels if label not in taken)


def run_trial(
    label: str, estimator: Any, truths: Sequence[Truth], seed: int, budget: Budget, runner: Runner
) -> Trial:
    """Fit one method, and score it on test sets that share a survey.

    A method that fails or overspends is recorded as such.
    """
    offered = _given(estimator)
    tests = [truth.blinded(with_doors=TRUE_STATES in offered) for truth in truths]
    inputs = estimator, truths[0].survey, tests
    if isinstance(runner, InProcess):
        inputs = deepcopy(inputs)  # as sending them to a sandbox does
    call = partial(_fit_and_locate, *inputs, seed, budget)
    status, value, peak_bytes = runner.run(call, budget)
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
    estimates, facts, messages = value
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
    return [name for name, flag in GIVEN.items() if getattr(localizer, flag, False)]


def _fit_and_locate(
    estimator: Any, survey: Scans, tests: Sequence[Scans], seed: int, budget: Budget
) -> tuple[list[Estimate], dict[str, Any], list[str]]:
    """This runs in the sandbox, so it returns its warnings with the estimates and the costs."""
    _configure(estimator, seed, budget)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InputWarning)
        estimates, facts = _timed(estimator, survey, tests)
    messages = dict.fromkeys(" ".join(str(each.message).split()) for each in caught)
    return estimates, facts, list(messages)[:MAX_WARNINGS]


def _configure(estimator: Any, seed: int, budget: Budget) -> None:
    """Settle what the user left open, alike in every comparison."""
    from localization import MFNB, Localizer
    from localization.wrappers import innermost

    for name, value in getattr(estimator, "get_params", dict)().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            estimator.set_params(**{name: seed % 2**32})
    localizer = innermost(estimator)
    if isinstance(localizer, Localizer) and getattr(localizer, "adapt", None) == "auto":
        localizer.set_params(adapt=False)  # no other method learns from the test scans
    if isinstance(localizer, MFNB):
        limits = {
            "max_bytes": DATABASES_SHARE * budget.memory_bytes(),
            "max_seconds": budget.seconds,
        }
        for name, limit in limits.items():
            if getattr(localizer, name) == getattr(MFNB(), name):
                setattr(localizer, name, limit)


def _timed(
    estimator: Any, survey: Scans, tests: Sequence[Scans]
) -> tuple[list[Estimate], dict[str, Any]]:
    """A model too large to build has projected costs, and no estimates."""
    from localization.evaluation.worker import clock
    from localization.papers.states import TooManyStates

    start = clock()
    try:
        fitted = registry.fit(estimator, survey)
    except TooManyStates as refusal:
        return [], {
            "status": "projected",
            "fit_seconds": refusal.projected_seconds,
            "model_bytes": float(refusal.projected_bytes),
            "peak_memory_bytes": math.nan,
            "detail": str(refusal),
        }
    fitted_at = clock()
    estimates = [registry.locate(fitted, scans) for scans in tests]
    if not all(hasattr(estimate, "xy") for estimate in estimates):
        raise InputError("locate_bursts must return an Estimate")
    queries = sum(len(estimate.xy) for estimate in estimates)
    return estimates, {
        "given": ", ".join(_given(fitted)),
        "fit_seconds": fitted_at - start,
        "seconds_per_query": (clock() - fitted_at) / max(queries, 1),
        "model_bytes": _pickled_size(fitted),
    }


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
