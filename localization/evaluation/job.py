"""What runs in the sandbox: fitting one method, querying it, and measuring its costs."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, NamedTuple

import cloudpickle

from doorwave_base.errors import InputError, InputWarning
from doorwave_base.memory import trim_memory
from doorwave_base.scans import Scans
from localization import methods as registry
from localization.evaluation.isolation import Budget
from localization.evaluation.shared_fits import MAX_SHARED_BYTES, SharedFit

if TYPE_CHECKING:
    from localization.estimator import Estimate
    from localization.papers.states import TooManyStates

FLOOR_PLAN, TRUE_STATES, OTHER_SCANS = "floor plan", "true door states", "other test scans"
GIVEN = {FLOOR_PLAN: "uses_plan", TRUE_STATES: "uses_true_state", OTHER_SCANS: "uses_other_scans"}
"""What `given` may list, and the attribute by which a localizer declares each."""
DATABASES_SHARE = 0.5  # of MF-NB's memory budget, since searching the databases needs room too
MAX_WARNINGS = 5  # from one trial; a loop may warn of something slightly different each time


class Job(NamedTuple):
    estimator: Any
    seed: int
    budget: Budget
    shared: SharedFit | None
    """An earlier method's fit, which stands in for this one's."""
    keep_fit: bool
    """Whether a later method can use the fit."""


class Answer(NamedTuple):
    estimates: list[Estimate]
    facts: dict[str, Any]
    warnings: list[str]
    fit: SharedFit | None = None


def given_to(estimator: Any) -> list[str]:
    """What a method has besides the survey and the query itself."""
    from localization.wrappers import innermost

    localizer = innermost(estimator)
    if _adapts_by_default(localizer):
        localizer = copy(localizer).set_params(adapt=False)  # as `_configure` will
    return [name for name, flag in GIVEN.items() if getattr(localizer, flag, False)]


def _adapts_by_default(localizer: Any) -> bool:
    from localization import Localizer

    return isinstance(localizer, Localizer) and getattr(localizer, "adapt", None) == "auto"


def fit_and_locate(job: Job, survey: Scans | None, tests: Sequence[Scans]) -> Answer:
    """Return the warnings with the estimates and the costs, since this runs in another process.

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
                return Answer([], _projected_costs(refusal), _messages(caught))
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
        "given": ", ".join(given_to(fitted)),
        "fit_seconds": fit_seconds,
        "seconds_per_query": query_seconds / max(queries, 1),
        "model_bytes": model_bytes,
    }
    fit = None
    if job.keep_fit and not job.shared and model_bytes <= MAX_SHARED_BYTES:
        trim_memory()  # the copy would otherwise come on top of the fit's own peak
        fit = SharedFit(cloudpickle.dumps(fitted), fit_seconds, fit_warnings)
    messages = list(dict.fromkeys(fit_warnings + _messages(caught)))
    return Answer(estimates, facts, messages[:MAX_WARNINGS], fit)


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
