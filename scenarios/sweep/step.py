"""One value and seed of a sweep: simulate it, run each method, and keep each trial as it ends."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import simulator
from localization.evaluation import Budget
from localization.evaluation.isolation import Runner
from localization.evaluation.trials import Trial, run_trial
from scenarios.comparison import MAX_QUICK_READINGS, simulated_truths, with_plan
from scenarios.sweep.kept import Facts, keep, recall
from scenarios.sweep.states import independent_doors, survey_coverage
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
            for label, trial, found in self._run_trials(missing, runner):
                trials[label], facts = trial, found
                keep(self.files[label], trial, facts)
        return Finished([trials[label] for label in self.files], facts)

    def _run_trials(self, labels: list[str], runner: Runner) -> Iterator[tuple[str, Trial, Facts]]:
        """The scans carry one label for each door or group that moves, so that H counts those.

        A floor plan has an effect for each door of a group, so its rows get the labels of them all.
        """
        scenario, estimators = self.scenario, self.estimators
        data = simulator.generate(scenario, self.seed, tracer=self.traces.trace)
        labelled_with = cache(partial(simulated_truths, data, MAX_QUICK_READINGS))
        moving = tuple(moving_doors(scenario))
        independent = tuple(
            scenario.door_names[door] for door in sorted(independent_doors(scenario))
        )
        survey = labelled_with(independent)[0][0].survey
        facts = {
            "doors": len(moving),
            **survey_coverage(scenario, data["survey"].to_dataset()),
            "survey_scans_per_point": len(survey) // data["survey"].sizes["point"],
        }
        if not estimators.keys() >= set(labels):
            estimators = with_plan(estimators, scenario, survey.access_points, moving)
        for label in labels:
            truths, cautions = labelled_with(independent if label in self.estimators else moving)
            trial = run_trial(label, estimators[label], truths, self.seed, self.budget, runner)
            yield label, trial._replace(warnings=cautions + trial.warnings), facts
