"""The sweep: which steps it has, where they run, and the table that they make."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from os import PathLike
from pathlib import Path
from queue import SimpleQueue
from typing import Any
from uuid import uuid4

import numpy as np
import pandas as pd

import scenarios
from doorwave_base.errors import InputError
from doorwave_base.progress import Progress
from doorwave_base.scheduler import use_scheduler
from localization import methods as registry
from localization.evaluation import Budget
from localization.evaluation.isolation import Sandbox
from localization.evaluation.trials import Methods, label_methods
from scenarios.sweep.step import Row, Step
from scenarios.variants import ACCESS_POINTS, DOORS, moving_doors, with_setting
from simulator import Scenario
from simulator.scenario.schema import keyword

DOOR_COUNTS = (1, 2, 4, 8, 12, 14, 16, 20, 32, 64)
METHODS = ("joint", "mf-nb", "mf-nb:states=seen", "wknn")
BUDGET = Budget(seconds=120, memory_gb=2)
OFFICE_DOORS = 8  # of the generated building, when the sweep is not over doors
MAX_DOORS = 1000  # 2^H must fit a float


def sweep(
    setting: str = DOORS,
    values: Iterable[Any] | None = None,
    methods: Methods | None = None,
    *,
    scenario: Scenario | None = None,
    seed: int = 0,
    budget: Budget = BUDGET,
    with_plan: bool = False,
    resume: str | PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = None,
) -> pd.DataFrame:
    """A row for each value of `setting` and each method. The building is an office unless given.

    Finished runs are kept in the folder `resume`, and are not run again. Steps take turns, so that
    their times compare, unless there are several `workers` or a dask.distributed `scheduler`.
    """
    setting = keyword(setting)
    values = _values(setting, values, scenario)
    make = partial(_enumerating, budget) if setting == DOORS else registry.make
    estimators = label_methods(METHODS if methods is None else methods, make)
    if scenario is None:
        doors = max(*values, 1) if setting == DOORS else OFFICE_DOORS
        aps = max(values) if setting == ACCESS_POINTS else None
        scenario = scenarios.office(doors, seed, access_points=aps)
    kept = None if resume is None else Path(resume).resolve()
    steps = [
        Step(with_setting(scenario, setting, value), estimators, seed, budget, with_plan, kept)
        for value in values
    ]
    parts = _run(steps, workers, scheduler, progress or (lambda done, total: None))
    rows = [
        {setting: value} | row for value, part in zip(values, parts, strict=True) for row in part
    ]
    table = pd.DataFrame(rows)
    return _project_query_time(table) if setting == DOORS else table


def _values(setting: str, values: Iterable[Any] | None, scenario: Scenario | None) -> list[Any]:
    if values is None and setting == DOORS:
        most = DOOR_COUNTS[-1] if scenario is None else len(moving_doors(scenario))
        values = [*(count for count in DOOR_COUNTS if count < most), most]
    given = () if values is None else values
    chosen = list(dict.fromkeys(v.item() if isinstance(v, np.generic) else v for v in given))
    if not chosen:
        raise InputError(f"give the values of {setting} to try")
    if setting not in (DOORS, ACCESS_POINTS):
        return chosen
    for count in chosen:
        if type(count) is not int or not 0 <= count <= MAX_DOORS:
            raise InputError(f"{setting}: {count!r} is not a whole number from 0 to {MAX_DOORS}")
    return sorted(chosen)


def _enumerating(budget: Budget, spec: str) -> Any:
    """Unless told otherwise, MF-NB builds all 2^H databases, in half of the memory budget."""
    from localization import MFNB

    estimator = registry.make(spec)
    if not isinstance(estimator, MFNB):
        return estimator
    max_bytes = float(f"{budget.memory_bytes() / 2:.2g}")  # round, to be the same on resuming
    paper = {"states": "all", "max_bytes": max_bytes, "max_seconds": budget.seconds}
    return estimator.set_params(**{key: value for key, value in paper.items() if key not in spec})


def _run(
    steps: list[Step],
    workers: int | None,
    scheduler: str | None,
    progress: Callable[[int, int], None],
) -> list[list[Row]]:
    progress(0, len(steps))
    if scheduler is None:
        return _run_here(steps, min(workers or 1, len(steps)), progress)
    graph = {f"sweep-{uuid4().hex}": (partial(_run_alone, step),) for step in steps}
    with use_scheduler(workers, scheduler) as run:
        return run(graph, list(graph), progress)


def _run_here(
    steps: list[Step], workers: int, progress: Callable[[int, int], None]
) -> list[list[Row]]:
    idle: SimpleQueue[Sandbox] = SimpleQueue()

    def run(step: Step) -> list[Row]:
        sandbox = idle.get()
        try:
            return step.run(sandbox)
        finally:
            idle.put(sandbox)

    # The sandboxes close before the threads are joined, so an interruption ends the runs in hand.
    with ThreadPoolExecutor(workers) as pool, ExitStack() as stack:
        for _ in range(workers):
            idle.put(stack.enter_context(Sandbox()))
        stack.callback(pool.shutdown, wait=False, cancel_futures=True)
        parts = []
        for part in pool.map(run, steps) if workers > 1 else map(run, steps):
            parts.append(part)
            progress(len(parts), len(steps))
        return parts


def _run_alone(step: Step) -> list[Row]:
    with Sandbox() as sandbox:
        return step.run(sandbox)


def _project_query_time(table: pd.DataFrame) -> pd.DataFrame:
    """Extend `a + b * 2^H` through a method's first and last runs, if they show it clearly."""
    for _, rows in table.groupby("method"):
        ran, beyond = rows[rows["status"] == "ok"], rows[rows["status"] == "projected"]
        states, seconds = ran["states"].to_numpy(), ran["seconds_per_query"].to_numpy()
        if len(ran) > 1 and states[-1] >= 1024 and seconds[-1] > 1.5 * seconds[0]:
            each = (seconds[-1] - seconds[0]) / (states[-1] - states[0])
            more = each * (beyond["states"] - states[-1])
            table.loc[beyond.index, "seconds_per_query"] = seconds[-1] + more
    return table
