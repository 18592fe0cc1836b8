"""One value of a sweep: simulate it, run each method, and keep each result as it comes."""

import hashlib
import json
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

import simulator
from localization import Scans
from localization.evaluation import Budget, Comparison
from localization.evaluation.isolation import Runner
from localization.evaluation.trials import run_trial
from localization.evaluation.truth import Truth
from scenarios.comparison import (
    MAX_QUICK_READINGS,
    WITH_PLAN,
    simulated_scans,
    takes_plan,
    with_plan,
)
from scenarios.sweep.states import coverage
from scenarios.variants import moving_doors
from simulator import Scenario

FORMAT_VERSION = 2  # of a kept run; runs of another version are repeated
Row = dict[str, Any]


@dataclass(frozen=True)
class Step:
    scenario: Scenario
    estimators: dict[str, Any]
    seed: int
    budget: Budget
    with_plan: bool
    kept: Path | None

    def run(self, runner: Runner) -> list[Row]:
        """A row for each method. Its `warnings` are a list, since this may run on a cluster."""
        files = self._files()
        rows = {label: _recall(path) for label, path in files.items()}
        if missing := [label for label, row in rows.items() if row is None]:
            truth, facts, thinned = self._simulate()
            estimators, survey = self.estimators, truth.survey
            if not estimators.keys() >= set(missing):
                estimators = with_plan(
                    estimators, self.scenario, survey.access_points, survey.doors
                )
            for label in missing:
                trial = run_trial(label, estimators[label], truth, self.seed, self.budget, runner)
                (summary,) = Comparison.of([trial]).summary().to_dict("records")
                row = {"doors": len(survey.doors)} | summary | facts
                rows[label] = row | {"warnings": thinned + trial.warnings}
                _keep(files[label], rows[label])
        return [row for row in rows.values() if row is not None]

    def _files(self) -> dict[str, Path | None]:
        """A run's file is named after all that decides its result."""
        shared = [
            FORMAT_VERSION,
            version("doorwave"),
            self.scenario.to_toml(),
            self.seed,
            self.budget,
        ]
        files = {}
        for label, estimator in self.estimators.items():
            settings: Row = getattr(estimator, "get_params", dict)()
            twice = self.with_plan and takes_plan(estimator)
            for name in (label, label + WITH_PLAN) if twice else (label,):
                key = repr([*shared, name, type(estimator).__qualname__, settings])
                digest = hashlib.sha256(key.encode()).hexdigest()[:24]
                files[name] = self.kept and self.kept / f"{digest}.json"
        return files

    def _simulate(self) -> tuple[Truth, Row, list[str]]:
        data, moving = simulator.generate(self.scenario, self.seed), moving_doors(self.scenario)
        survey, test, thinned = simulated_scans(data, MAX_QUICK_READINGS)
        survey, test = _with_doors(survey, moving), _with_doors(test, moving)
        scans = len(survey) // data["survey"].sizes["point"]
        one_point = survey.take(slice(scans))  # all points scan together
        assert one_point.time is not None
        door_open = (
            np.zeros((scans, 0), bool) if one_point.door_open is None else one_point.door_open
        )
        facts = coverage(door_open, one_point.time / 3600)
        return Truth(survey, test), facts | {"survey_scans_per_point": scans}, thinned


def _with_doors(scans: Scans, doors: list[str]) -> Scans:
    """Labels for these doors alone, so that H counts the doors that move."""
    if scans.door_open is None or not doors:
        return replace(scans, door_open=None, doors=())
    return replace(
        scans, door_open=scans.door_open[:, np.isin(scans.doors, doors)], doors=tuple(doors)
    )


def _recall(path: Path | None) -> Row | None:
    return json.loads(path.read_bytes()) if path and path.exists() else None


def _keep(path: Path | None, row: Any) -> None:
    """A failure is tried again on resuming, since its cause may have been mended."""
    if path and row["status"] != "failed":
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".part").write_text(json.dumps(row), encoding="utf-8")
        path.with_suffix(".part").replace(path)
