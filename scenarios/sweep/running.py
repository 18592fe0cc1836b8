"""The sweep: which steps it has, where they run, and the table that they make."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version
from itertools import product
from os import PathLike
from pathlib import Path
from queue import SimpleQueue
from statistics import median_low
from typing import Any
from uuid import uuid4

import numpy as np
import pandas as pd

import scenarios
from doorwave_base.errors import InputError, warn
from doorwave_base.progress import Progress
from doorwave_base.scheduler import use_scheduler
from localization.evaluation import Budget, Comparison
from localization.evaluation.isolation import Runner, Sandbox, open_runner
from localization.evaluation.selection import Methods, label_methods, with_reference
from scenarios.comparison import WITH_PLAN, takes_plan
from scenarios.sweep.kept import checksum
from scenarios.sweep.step import Finished, Step
from scenarios.variants import ACCESS_POINTS, DOORS, moving_doors, with_setting
from simulator import Scenario
from simulator.propagation.trace_cache import TraceCache
from simulator.scenario.schema import keyword

DEFAULT_DOOR_COUNTS = (1, 2, 4, 8, 12, 14, 16, 20, 32, 64)  # closest where 2^H outgrows memory
DEFAULT_SWEEP_METHODS = ("joint", "mf-nb:states=all", "mf-nb", "wknn")
DEFAULT_SWEEP_BUDGET = Budget(seconds=120, memory_gb=2)  # what a laptop can spare
DEFAULT_OFFICE_DOORS = 8  # when the sweep is not over doors: a small office, quick to simulate
MAX_SWEPT_DOORS = 1000  # 2^H must fit a float
# Query times are projected only if fixed costs and timing noise cannot explain their growth.
MIN_PROJECTION_STATES = 1024
MIN_PROJECTION_GROWTH = 1.5


def sweep(
    setting: str = DOORS,
    values: Iterable[Any] | None = None,
    methods: Methods | None = None,
    *,
    scenario: Scenario | None = None,
    seed: int = 0,
    seeds: Iterable[int] | None = None,
    reference: str | None = None,
    budget: Budget = DEFAULT_SWEEP_BUDGET,
    with_plan: bool = False,
    in_process: bool = False,
    resume: str | PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = None,
) -> pd.DataFrame:
    """Compare methods again and again, while one setting of a scenario varies.

    Parameters
    ----------
    setting : str
        `doors` (how many move), `access_points` (how many are kept), or any key of a scenario,
        such as `survey.spacing`.
    values : iterable, optional
        The values to try. Door counts go from 1 to 64 by default.
    methods : list or dict, optional
        As for `compare`. The default is `joint`, `mf-nb:states=all`, `mf-nb` and `wknn`.
    scenario : Scenario, optional
        The default is a generated office with enough doors.
    seed : int
        The seed of the generated office and of its data.
    seeds : iterable of int, optional
        Seeds for the data, in place of `seed`. The building stays the same, and errors are pooled.
    reference : str, optional
        The method that the others are compared with, as in `bench`.
    budget : Budget
        The time and memory that each method may spend on each value.
    with_plan : bool
        Each method that can use a floor plan runs again with the scenario's, as `NAME+plan`.
    in_process : bool
        Run the methods in this process, for a debugger, as in `compare`.
    resume : path, optional
        A folder that keeps each finished run, so that it is not run again.
    workers : int, optional
        How many values run at once. By default they take turns, which keeps their times
        comparable.
    scheduler : str, optional
        The address of a dask.distributed scheduler to run on.
    progress : callable, optional
        Called with the steps done and the steps in all.

    Returns
    -------
    DataFrame
        A row for each value and method. The setting is the first column.

    Examples
    --------
    >>> table = dw.sweep("doors", [1, 4], ["mf-nb:states=all", "wknn"])
    >>> dw.write_report(table, "sweep")
    """
    if in_process and (scheduler or (workers or 1) > 1):
        raise InputError(
            "`in_process=True` runs one value at a time: drop `workers` and `scheduler`"
        )
    setting = keyword(setting)
    values = _values(setting, values, scenario)
    seeds = [seed] if seeds is None else list(dict.fromkeys(map(int, seeds)))
    if not seeds:
        raise InputError("a sweep needs at least one seed")
    estimators = label_methods(DEFAULT_SWEEP_METHODS if methods is None else methods)
    estimators, reference = with_reference(estimators, reference)
    scenario = scenario or _default_office(setting, values, seed)
    variants = [with_setting(scenario, setting, value) for value in values]
    steps = list(_steps(variants, estimators, seeds, budget, with_plan, resume))
    progress = progress or (lambda done, total: None)
    progress(0, len(steps))
    if scheduler is None:
        parts = _run_here(steps, min(workers or 1, len(steps)), in_process, progress)
    else:
        parts = _run_on_cluster(steps, workers, scheduler, progress)
    trials = [trial for part in parts for trial in part.trials]
    for message in dict.fromkeys(message for trial in trials for message in trial.warnings):
        warn(message)
    rows = [
        {setting: value} | row
        for number, value in enumerate(values)
        for row in _pooled(parts[number * len(seeds) : (number + 1) * len(seeds)], reference)
    ]
    table = pd.DataFrame(rows).assign(
        scenario=scenario.name,
        seeds=" ".join(map(str, seeds)),
        budget_seconds=budget.seconds,
        budget_bytes=budget.memory_bytes(),
    )
    return _project_query_time(table) if setting == DOORS else table


def _default_office(setting: str, values: Sequence[Any], seed: int) -> Scenario:
    """It has enough doors or access points for the largest value."""
    doors = max(*values, 1) if setting == DOORS else DEFAULT_OFFICE_DOORS
    access_points = max(values) if setting == ACCESS_POINTS else None
    return scenarios.office(doors, seed, access_points=access_points)


def _steps(
    variants: Sequence[Scenario],
    estimators: dict[str, Any],
    seeds: Sequence[int],
    budget: Budget,
    with_plan: bool,
    resume: str | PathLike[str] | None,
) -> Iterator[Step]:
    """A step for each variant and seed. A kept trial's file is named after all that decides it."""
    methods = {}
    for label, estimator in estimators.items():
        methods[label] = resume and checksum(estimator)
        if with_plan and takes_plan(estimator):
            methods[label + WITH_PLAN] = methods[label]
    if with_plan and len(methods) == len(estimators):
        raise InputError("none of these methods can use a floor plan; joint can")
    traces = TraceCache()
    for scenario, seed in product(variants, seeds):
        shared = version("doorwave"), scenario.to_toml(), seed, repr(budget)
        files: dict[str, Path | None] = dict.fromkeys(methods)
        if resume is not None:
            for label, method in methods.items():
                files[label] = Path(resume).resolve() / f"{checksum((shared, label, method))}.json"
        yield Step(scenario, estimators, seed, budget, files, traces)


def _pooled(seeds: Sequence[Finished], reference: str) -> list[dict[str, Any]]:
    """A row for each method, over one value's seeds. Facts of the survey are their median."""
    summary = Comparison.of([trial for seed in seeds for trial in seed.trials]).summary(reference)
    facts = {name: median_low(seed.facts[name] for seed in seeds) for name in seeds[0].facts}
    return [{"doors": facts["doors"]} | row | facts for row in summary.to_dict("records")]


def _values(setting: str, values: Iterable[Any] | None, scenario: Scenario | None) -> list[Any]:
    if values is None and setting == DOORS:
        last = DEFAULT_DOOR_COUNTS[-1] if scenario is None else len(moving_doors(scenario))
        values = [*(count for count in DEFAULT_DOOR_COUNTS if count < last), last]
    given = () if values is None else values
    chosen = list(dict.fromkeys(v.item() if isinstance(v, np.generic) else v for v in given))
    if not chosen:
        raise InputError(f"give the values of {setting} to try")
    if setting not in (DOORS, ACCESS_POINTS):
        return chosen
    for count in chosen:
        if type(count) is not int or not 0 <= count <= MAX_SWEPT_DOORS:
            raise InputError(
                f"{setting}: {count!r} is not a whole number from 0 to {MAX_SWEPT_DOORS}"
            )
    return sorted(chosen)


def _run_here(
    steps: list[Step], workers: int, in_process: bool, progress: Callable[[int, int], None]
) -> list[Finished]:
    idle: SimpleQueue[Runner] = SimpleQueue()

    def run(step: Step) -> Finished:
        sandbox = idle.get()
        try:
            return step.run(sandbox)
        finally:
            idle.put(sandbox)

    # The sandboxes close before the threads are joined, so an interruption ends the runs in hand.
    with ThreadPoolExecutor(workers) as pool, ExitStack() as stack:
        for _ in range(workers):
            runner = open_runner(in_process)
            stack.enter_context(runner)
            idle.put(runner)
        stack.callback(pool.shutdown, wait=False, cancel_futures=True)
        parts = []
        for part in pool.map(run, steps) if workers > 1 else map(run, steps):
            parts.append(part)
            progress(len(parts), len(steps))
        return parts


def _run_on_cluster(
    steps: list[Step], workers: int | None, scheduler: str, progress: Callable[[int, int], None]
) -> list[Finished]:
    graph = {f"sweep-{uuid4().hex}": (partial(_run_alone, step),) for step in steps}
    with use_scheduler(workers, scheduler) as run:
        return list(run(graph, list(graph), progress))


def _run_alone(step: Step) -> Finished:
    with Sandbox() as sandbox:
        return step.run(sandbox)


def _project_query_time(table: pd.DataFrame) -> pd.DataFrame:
    """Extend `a + b * 2^H` through a method's first and last runs, if they show it clearly."""
    for _, rows in table.groupby("method"):
        ran, beyond = rows[rows["status"] == "ok"], rows[rows["status"] == "projected"]
        states, seconds = ran["states"].to_numpy(), ran["seconds_per_query"].to_numpy()
        if len(ran) < 2 or states[-1] < MIN_PROJECTION_STATES:
            continue
        if seconds[-1] > MIN_PROJECTION_GROWTH * seconds[0]:
            each = (seconds[-1] - seconds[0]) / (states[-1] - states[0])
            more = each * (beyond["states"] - states[-1])
            table.loc[beyond.index, "seconds_per_query"] = seconds[-1] + more
    return table
