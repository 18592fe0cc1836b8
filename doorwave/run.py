"""The main job: a floor plan to traces, to a comparison of localizers, to a report."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import simulator
from doorwave_base.arrays import distinct_rows
from doorwave_base.errors import InputError
from doorwave_base.memory import release_memory, trim_memory
from doorwave_base.output import RESULTS, new_folder
from doorwave_base.progress import Progress, part_of
from localization.evaluation import Budget, Comparison
from localization.evaluation.isolation import open_runner
from localization.evaluation.selection import Methods, label_methods
from localization.evaluation.warming import warming_up
from scenarios.comparison import (
    MAX_HELD_READINGS,
    MAX_QUICK_READINGS,
    compare,
    default_methods,
    takes_plan,
    with_plan,
)
from simulator import Scenario
from simulator.plan.floors import grid
from simulator.propagation.trace_cache import TraceCache

if TYPE_CHECKING:
    import xarray as xr

DATASET = "dataset.zarr"
# A run traces the plan's prior more coarsely than `locate` does, to stay quick in large buildings.
QUICK_PRIOR_LINKS = 350_000
MAX_QUICK_SPACING_M = 1.0  # half the usual spacing of a survey
MAX_LINKS_AT_ONCE = 1_000_000  # a radio map of about 300 MB


def run(
    scenario: Scenario,
    output: str | PathLike[str],
    methods: Methods | None = None,
    *,
    seed: int = 0,
    budget: Budget = Budget(),  # noqa: B008 (frozen)
    in_process: bool = False,
    force: bool = False,
    progress: Progress = None,
) -> Comparison:
    """Simulate a scenario, compare localizers in it, and write a report of both.

    Parameters
    ----------
    scenario : Scenario
    output : path
        The folder for `dataset.zarr`, `results.csv` and `report.html`.
    methods, budget, in_process, progress
        As for `compare`.
    seed : int
        Of all random numbers.
    force : bool
        Replace earlier results in the folder.

    Returns
    -------
    Comparison
    """
    if not (scenario.test.count or scenario.test.points):
        raise InputError(f"{scenario.name}: test, count: a run needs at least one test point")
    with new_folder(Path(output), force, [DATASET, *RESULTS]) as folder:
        with open_runner(in_process) as runner:
            if methods is None:
                methods = default_methods(scenario)
                methods += ["mf-nb-true-state"] if scenario.doors else []
            estimators = label_methods(methods)
            # The shares of the progress are those of the time in the built-in scenarios.
            with warming_up(runner, estimators.values()):
                data, estimators = _simulate(
                    scenario, seed, folder / DATASET, estimators, part_of(progress, 0, 0.3)
                )
            release_memory()
            comparison = compare(
                data,
                estimators,
                seeds=[seed],
                budget=budget,
                max_readings=MAX_QUICK_READINGS,
                progress=part_of(progress, 0.3, 0.8),
                sandbox=runner,
            )
        # Drawn only now: work on the other core would slow the methods that are being timed.
        from doorwave.report.building import building_sections
        from doorwave.report.comparison import write_results

        write_results(comparison, folder, building_sections(scenario, data))
    if progress:
        progress(1, 1)
    return comparison


def _simulate(
    scenario: Scenario, seed: int, path: Path, estimators: dict[str, Any], progress: Progress
) -> tuple["xr.DataTree", dict[str, Any]]:
    """Write the data set, and add a row with the floor plan for each method that can use one."""
    # Imported here, so that the sandbox's process starts on another core meanwhile.
    from doorwave.datasets import open_dataset, write_dataset
    from scenarios.prior import MAX_PRIOR_LINKS, prior_spacing

    traces, aps = TraceCache(), len(scenario.access_points)
    data = simulator.generate(scenario, seed, tracer=traces.trace)
    _check_size(data, scenario.name)
    wants_plan = any(map(takes_plan, estimators.values()))
    quick_spacing = min(prior_spacing(scenario, aps, QUICK_PRIOR_LINKS), MAX_QUICK_SPACING_M)
    spacing = max(quick_spacing, prior_spacing(scenario, aps, MAX_PRIOR_LINKS))
    if wants_plan:
        _trace_at_once(traces, scenario, data, spacing, part_of(progress, 0, 0.6))
    write_dataset(data, path, progress=part_of(progress, 0.6 * wants_plan, 0.9))
    if wants_plan:
        trim_memory()
        names = scenario.ap_names, scenario.door_names
        estimators = with_plan(estimators, scenario, *names, spacing=spacing, tracer=traces.trace)
    return open_dataset(path), estimators


def _check_size(data: "xr.DataTree", name: str) -> None:
    """Refuse before simulating what thinning cannot bring into memory afterwards."""
    survey, test = data["survey"]["rss"], data["test"]["rss"]
    for table, readings in ("survey", survey.size // survey.sizes["time"]), ("test", test.size):
        if readings > MAX_HELD_READINGS:
            raise InputError(
                f"{name}: [{table}] would give each method at least {readings:,} readings, and the "
                f"limit is {MAX_HELD_READINGS:,}; use fewer points, or doorwave generate"
            )


def _trace_at_once(
    traces: TraceCache, scenario: Scenario, data: "xr.DataTree", spacing: float, progress: Progress
) -> None:
    """Trace the points of the data set and of the plan's prior together, if they fit in memory.

    In a large building, launching the rays costs more than collecting them at the points.
    """
    points = [grid(scenario, spacing, scenario.survey.height)]
    for group in data.children.values():
        names = ("true_x", "true_y", "z") if "true_x" in group.coords else ("x", "y", "z")
        points.append(np.column_stack([group[name].to_numpy().ravel() for name in names]))
    together = np.vstack(points)
    together = together[distinct_rows(together)[0]]
    # The prior leaves a residual out, so it then needs a trace of its own.
    if len(together) * len(scenario.access_points) <= MAX_LINKS_AT_ONCE and not scenario.residual:
        traces.trace(scenario, together, progress=progress)
