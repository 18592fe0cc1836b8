"""One value and seed of a sweep: simulate it, run each method, and keep each trial as it ends."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import simulator
from localization.evaluation import Budget
from localization.evaluation.isolation import Runner
from localization.evaluation.trials import Trial, run_trial
from localization.evaluation.truth import Truth
from scenarios.comparison import MAX_QUICK_READINGS, simulated_truths, with_plan
from scenarios.sweep.kept import Facts, keep, recall
from scenarios.sweep.states import survey_coverage
from scenarios.variants import moving_doors
from simulator import Scenario
from simulator.propagation.trace_cache import TraceCache


class Finished(NamedTuple):
    trials: list[Trial]
    facts: Facts
    """Of the survey: its doors, their states, and its length."""


@dataclass(frozen=True)
class Step:
    scenario: Scenario
    estimators: dict[str, Any]
    seed: int
    budget: Budget
    files: dict[str, Path | None]
    """Where each row's trial is kept, if it is. Rows that `estimators` lacks have the plan."""
    traces: TraceCache
    """Shared by the steps that run in one process."""

    def run(self, runner: Runner) -> Finished:
        trials, facts = dict[str, Trial](), Facts()
        for label, path in self.files.items():
            if kept := recall(path):
                trials[label], facts = kept
        if missing := [label for label in self.files if label not in trials]:
            truths, facts, cautions = self._simulate()
            estimators, survey = self.estimators, truths[0].survey
            if not estimators.keys() >= set(missing):
                estimators = with_plan(
                    estimators, self.scenario, survey.access_points, survey.doors
                )
            for label in missing:
                trial = run_trial(label, estimators[label], truths, self.seed, self.budget, runner)
                trials[label] = trial._replace(warnings=cautions + trial.warnings)
                keep(self.files[label], trials[label], facts)
        return Finished([trials[label] for label in self.files], facts)

    def _simulate(self) -> tuple[list[Truth], Facts, list[str]]:
        """Only the doors that move are labelled, so that H counts those."""
        data = simulator.generate(self.scenario, self.seed, tracer=self.traces.trace)
        moving = moving_doors(self.scenario)
        truths, cautions = simulated_truths(data, MAX_QUICK_READINGS, moving)
        scans = len(truths[0].survey) // data["survey"].sizes["point"]
        facts = survey_coverage(self.scenario, data["survey"].to_dataset())
        return truths, {"doors": len(moving), **facts, "survey_scans_per_point": scans}, cautions
