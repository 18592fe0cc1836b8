"""The main job: a floor plan to traces, to a comparison of localizers, to a report."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import simulator
from doorwave_base.errors import InputError
from doorwave_base.output import RESULTS, new_folder
from doorwave_base.progress import Progress, part_of
from localization.evaluation import Budget, Comparison
from localization.evaluation.isolation import open_runner
from localization.evaluation.trials import Methods, label_methods
from scenarios.comparison import (
    MAX_HELD_READINGS,
    MAX_QUICK_READINGS,
    compare,
    default_methods,
    takes_plan,
    with_plan,
)
from simulator import Scenario
from simulator.plan.floors import floor_area

if TYPE_CHECKING:
    import xarray as xr

DATASET = "dataset.zarr"
MAX_PLAN_SIZE = 5e6  # square metres times access points times doors; a 64-door office is 3.5e6
MIN_DOORS_COUNTED = 20  # tracing costs about this many doors' worth even with none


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
    with (
        new_folder(Path(output), force, [DATASET, *RESULTS]) as folder,
        open_runner(in_process) as runner,
    ):
        # Imported here, so that the sandbox's process starts on another core meanwhile.
        from doorwave.datasets import open_dataset, write_dataset
        from doorwave.report.building import building_sections
        from doorwave.report.comparison import write_results

        if methods is None:
            methods = default_methods(scenario)
            methods += ["mf-nb-true-state"] if scenario.doors else []
        estimators = label_methods(methods)
        data = simulator.generate(scenario, seed)
        _check_size(data, scenario.name)
        # The shares of the progress are those of the time in the built-in scenarios.
        write_dataset(data, folder / DATASET, progress=part_of(progress, 0, 0.2))
        data = open_dataset(folder / DATASET)
        estimators, notes = _offer_plan(estimators, scenario, part_of(progress, 0.2, 0.3))
        comparison = compare(
            data,
            estimators,
            seeds=[seed],
            budget=budget,
            max_readings=MAX_QUICK_READINGS,
            progress=part_of(progress, 0.3, 0.8),
            sandbox=runner,
        )
        comparison = replace(comparison, notes=(*comparison.notes, *notes))
        # Drawn only now: work on the other core would slow the methods that are being timed.
        write_results(comparison, folder, building_sections(scenario, data))
    if progress:
        progress(1, 1)
    return comparison


def _check_size(data: "xr.DataTree", name: str) -> None:
    """Refuse before simulating what thinning cannot bring into memory afterwards."""
    survey, test = data["survey"]["rss"], data["test"]["rss"]
    for table, readings in ("survey", survey.size // survey.sizes["time"]), ("test", test.size):
        if readings > MAX_HELD_READINGS:
            raise InputError(
                f"{name}: [{table}] would give each method at least {readings:,} readings, and the "
                f"limit is {MAX_HELD_READINGS:,}; use fewer points, or doorwave generate"
            )


def _offer_plan(
    estimators: dict[str, Any], scenario: Scenario, progress: Progress
) -> tuple[dict[str, Any], list[str]]:
    """Add the rows that have the floor plan, unless tracing it would dwarf the rest of the run."""
    if not any(map(takes_plan, estimators.values())):
        return estimators, []
    doors = max(len(scenario.doors), MIN_DOORS_COUNTED)
    if floor_area(scenario) * len(scenario.access_points) * doors > MAX_PLAN_SIZE:
        return estimators, [
            "No method was given the floor plan, which takes minutes to trace finely at this "
            f"size. To try it: doorwave compare {DATASET} --plan SCENARIO -o DIR"
        ]
    return with_plan(estimators, scenario, scenario.ap_names, scenario.door_names, progress), []
