"""A trial: one method is fitted to a survey and queried, apart from the truth and from the rest."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Mapping
from copy import deepcopy
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import cloudpickle
import pandas as pd

from doorwave_base.errors import InputError, InputWarning
from doorwave_base.scans import Scans
from localization import methods as registry
from localization.evaluation.isolation import Budget, InProcess, Runner
from localization.evaluation.truth import Truth

if TYPE_CHECKING:
    from localization.estimator import Estimate

Methods = str | Iterable[Any] | Mapping[str, Any]
"""Names as `methods.make` reads them, or estimators; in a mapping, under labels of your own."""

DEFAULT_METHODS = (
    "joint",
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
MAX_WARNINGS = 5  # from one trial; a loop may warn of something slightly different each time


class Trial(NamedTuple):
    run: dict[str, Any]
    """A row of `Comparison.runs`."""
    errors: pd.DataFrame | None
    """Rows of `Comparison.errors`, if the method answered."""
    warnings: list[str]


def label_methods(methods: Methods | None) -> dict[str, Any]:
    """Unfitted estimators by label. A name or parameter that is wrong fails here, before work."""
    if isinstance(methods, Mapping):
        labelled = dict(methods)
    else:
        labelled = {}
        chosen = [methods] if isinstance(methods, str) else methods
        for method in DEFAULT_METHODS if chosen is None else chosen:
            label = method.strip() if isinstance(method, str) else " ".join(repr(method).split())
            labelled[label] = method
    if not labelled:
        raise InputError("there are no methods to compare")
    return {key: registry.make(m) if isinstance(m, str) else m for key, m in labelled.items()}


def run_trial(
    label: str, estimator: Any, truth: Truth, seed: int, budget: Budget, runner: Runner
) -> Trial:
    """Fit and score one method. One that fails or overspends is recorded as such."""
    true_state = bool(getattr(estimator, "uses_true_state", False))
    given = {
        "floor plan": getattr(estimator, "prior", None) is not None,
        "true door states": true_state,
    }
    if isinstance(runner, InProcess):
        estimator = deepcopy(estimator)  # as sending it to a sandbox does
    scans = truth.blinded(true_state)
    call = partial(_fit_and_locate, estimator, truth.survey, scans, seed, budget)
    status, value, peak_bytes = runner.run(call, budget)
    run = {
        "method": label,
        "seed": seed,
        "status": status,
        "given": ", ".join(name for name, was in given.items() if was),
        "peak_memory_bytes": peak_bytes,
    }
    if status != "ok":
        return Trial(run | {"detail": value}, None, [])
    estimate, facts, messages = value
    run |= facts
    messages = [f"{label}: {message}" for message in messages]
    if estimate is None:
        return Trial(run, None, messages)
    try:
        return Trial(run, truth.score(estimate).assign(method=label, seed=seed), messages)
    except (ValueError, TypeError, AttributeError) as error:
        failure = {"status": "failed", "detail": f"its answer cannot be scored: {error}"}
        return Trial(run | failure, None, messages)


def _fit_and_locate(
    estimator: Any, survey: Scans, scans: Scans, seed: int, budget: Budget
) -> tuple[Estimate | None, dict[str, Any], list[str]]:
    """This runs in the sandbox, so it returns its warnings with the estimate and the costs."""
    _configure(estimator, seed, budget)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InputWarning)
        estimate, costs = _timed(estimator, survey, scans)
    messages = dict.fromkeys(" ".join(str(each.message).split()) for each in caught)
    return estimate, costs, list(messages)[:MAX_WARNINGS]


def _configure(estimator: Any, seed: int, budget: Budget) -> None:
    """Fill in what the user left unset: random states, and the limits of MF-NB's databases."""
    from localization import MFNB

    for name, value in getattr(estimator, "get_params", dict)().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            estimator.set_params(**{name: seed % 2**32})
    if isinstance(estimator, MFNB):
        # Half of the memory, since searching the databases needs room too.
        limits = {"max_bytes": budget.memory_bytes() / 2, "max_seconds": budget.seconds}
        for name, limit in limits.items():
            if getattr(estimator, name) == getattr(MFNB(), name):
                setattr(estimator, name, limit)


def _timed(estimator: Any, survey: Scans, scans: Scans) -> tuple[Estimate | None, dict[str, Any]]:
    """A model too large to build has projected costs, and no estimate."""
    from localization.evaluation.worker import clock
    from localization.papers.states import TooManyStates

    start = clock()
    try:
        fitted = registry.fit(estimator, survey)
    except TooManyStates as refusal:
        return None, {
            "status": "projected",
            "fit_seconds": refusal.projected_seconds,
            "model_bytes": float(refusal.projected_bytes),
            "peak_memory_bytes": math.nan,
            "detail": str(refusal),
        }
    fitted_at = clock()
    estimate = registry.locate(fitted, scans)
    return estimate, {
        "fit_seconds": fitted_at - start,
        "seconds_per_query": (clock() - fitted_at) / max(len(estimate.xy), 1),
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
