"""Fit and query each method on a survey and a test set, apart from the truth and from the rest."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

import cloudpickle
import pandas as pd

from doorwave_base.errors import InputError
from doorwave_base.progress import Progress
from doorwave_base.scans import Scans
from localization import methods as registry
from localization.evaluation.isolation import Budget, Sandbox
from localization.evaluation.results import Comparison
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


def label_methods(
    methods: Methods | None, make: Callable[[str], Any] = registry.make
) -> dict[str, Any]:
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
    return {key: make(m) if isinstance(m, str) else m for key, m in labelled.items()}


def compare(
    survey: Scans,
    test: Scans,
    methods: Methods | None = None,
    *,
    seeds: Iterable[int] = (0,),
    budget: Budget = Budget(),  # noqa: B008 (frozen)
    progress: Progress = None,
    sandbox: Sandbox | None = None,
) -> Comparison:
    """Fit each method to `survey` and score it on `test`, once for each seed.

    A seed becomes the `random_state` of estimators that leave theirs unset. Each method runs in
    a process that is never sent the test truth; one that fails or overspends is recorded as such.
    """
    seeds, runs, errors = list(seeds), [], []
    if not seeds:
        raise InputError("a comparison needs at least one seed")
    with nullcontext(sandbox) if sandbox else Sandbox() as box:
        estimators, truth = label_methods(methods), Truth(survey, test)
        for seed in seeds:
            for label, estimator in estimators.items():
                run, scored = _try(estimator, survey, truth, seed, budget, box)
                runs.append({"method": label, "seed": seed, **run})
                if scored is not None:
                    errors.append(scored.assign(method=label, seed=seed))
                if progress:
                    progress(len(runs), len(seeds) * len(estimators))
    return Comparison.of(pd.DataFrame(runs), errors)


def _try(
    estimator: Any, survey: Scans, truth: Truth, seed: int, budget: Budget, sandbox: Sandbox
) -> tuple[dict[str, Any], pd.DataFrame | None]:
    true_state = bool(getattr(estimator, "uses_true_state", False))
    call = partial(_fit_and_locate, estimator, survey, truth.blinded(true_state), seed)
    status, value, peak = sandbox.run(call, budget)
    given = {
        "floor plan": getattr(estimator, "prior", None) is not None,
        "true door states": true_state,
    }
    run = {
        "status": status,
        "given": ", ".join(name for name, was in given.items() if was),
        "peak_memory_bytes": peak,
    }
    if status != "ok":
        return run | {"detail": value}, None
    estimate, costs = value
    if estimate is None:
        return run | costs | {"status": "projected", "peak_memory_bytes": math.nan}, None
    try:
        return run | costs, truth.score(estimate)
    except (ValueError, TypeError, AttributeError) as error:
        return run | {"status": "failed", "detail": f"its answer cannot be scored: {error}"}, None


def _fit_and_locate(
    estimator: Any, survey: Scans, scans: Scans, seed: int
) -> tuple[Estimate | None, dict[str, Any]]:
    """This runs in the sandbox. A model too large to build has projected costs, and no estimate."""
    from localization.evaluation.worker import clock
    from localization.papers.states import TooManyStates

    for name, value in getattr(estimator, "get_params", dict)().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            estimator.set_params(**{name: seed % 2**32})
    start = clock()
    try:
        fitted = registry.fit(estimator, survey)
    except TooManyStates as refusal:
        return None, {
            "fit_seconds": refusal.projected_seconds,
            "model_bytes": float(refusal.projected_bytes),
            "detail": str(refusal),
        }
    fitted_at = clock()
    estimate = registry.locate(fitted, scans)
    return estimate, {
        "fit_seconds": fitted_at - start,
        "seconds_per_query": (clock() - fitted_at) / max(len(estimate.xy), 1),
        "model_bytes": _pickled_size(fitted),
    }


class _Tally:
    """A file that keeps only its length."""

    size = 0

    def write(self, data: Any) -> None:
        self.size += memoryview(data).nbytes


def _pickled_size(model: Any) -> float:
    tally = _Tally()
    try:
        cloudpickle.dump(model, tally)
    except Exception:  # a model may hold anything, and its errors still count
        return math.nan
    return tally.size
