"""A trial: one method is fitted to a survey and queried, apart from the truth and from the rest."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from doorwave_base.memory import trim_memory
from doorwave_base.progress import Progress
from localization.descriptions import describe
from localization.evaluation.isolation import Budget, InProcess, Outcome, Runner
from localization.evaluation.job import FLOOR_PLAN, TRUE_STATES, Job, fit_and_locate, given_to
from localization.evaluation.shared_fits import SharedFit, group_by_fit
from localization.evaluation.truth import Truth


class Trial(NamedTuple):
    run: dict[str, Any]
    """A row of `Comparison.runs`."""
    errors: list[pd.DataFrame]
    """Rows of `Comparison.errors` for each test set. Empty if the method gave no answers."""
    warnings: list[str]

    def on(self, test_set: int) -> Trial:
        """The same trial, as if it had had this test set alone."""
        return self._replace(errors=self.errors[test_set : test_set + 1])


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
            job = Job(estimators[label], seed, budget, shared, keep_fit=label != labels[-1])
            trim_memory()  # of what loading the data or the last method left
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


def _run_job(job: Job, truths: Sequence[Truth], runner: Runner) -> tuple[Outcome, SharedFit | None]:
    """The outcome, and the fit that the next method of its group can use."""
    with_doors = TRUE_STATES in given_to(job.estimator)
    tests = [truth.blinded(with_doors=with_doors) for truth in truths]
    inputs = job, None if job.shared else truths[0].survey, tests
    if isinstance(runner, InProcess):
        inputs = deepcopy(inputs)  # as sending them to a sandbox does
    if job.shared is None:
        outcome = runner.run(partial(fit_and_locate, *inputs), job.budget)
        fit = outcome.value.fit if outcome.status == "ok" else None
        return outcome, fit and fit._replace(peak_memory_bytes=outcome.peak_memory_bytes)
    outcome = runner.run(partial(fit_and_locate, *inputs), job.budget, job.shared.seconds)
    peak_bytes = max(outcome.peak_memory_bytes, job.shared.peak_memory_bytes)
    return outcome._replace(peak_memory_bytes=peak_bytes), job.shared


def _scored(label: str, job: Job, outcome: Outcome, truths: Sequence[Truth]) -> Trial:
    estimator, seed, offered = job.estimator, job.seed, given_to(job.estimator)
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
