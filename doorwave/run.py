"""The main job: a floor plan to traces, to a comparison of localizers, to a report."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import simulator
from doorwave_base.errors import InputError
from doorwave_base.output import RESULTS, new_folder
from localization.evaluation import Budget, Comparison
from localization.evaluation.isolation import Sandbox
from localization.evaluation.trials import DEFAULT_METHODS, Methods, label_methods
from simulator import Scenario
from simulator.plan.floors import floor_area

if TYPE_CHECKING:
    import xarray as xr

DATASET = "dataset.zarr"
MAX_READINGS = 10_000_000  # of the survey that the methods get; the data set has them all
LARGEST_PLAN = 5e6  # square metres times access points times doors; a 64-door office is 3.5e6
Stage = Callable[[str], AbstractContextManager[Callable[[int, int], None] | None]]


def run(
    scenario: Scenario,
    output: str | PathLike[str],
    methods: Methods | None = None,
    *,
    seed: int = 0,
    budget: Budget = Budget(),  # noqa: B008 (frozen)
    force: bool = False,
    stage: Stage = lambda description: nullcontext(),
) -> Comparison:
    """Write `dataset.zarr`, `results.csv` and `report.html` in the folder `output`.

    `stage` is entered for each step, as `doorwave.terminal.progress` is.
    """
    if not (scenario.test.count or scenario.test.points):
        raise InputError(f"{scenario.name}: test, count: a run needs at least one test point")
    with (
        new_folder(Path(output), force, [DATASET, *RESULTS]) as folder,
        ThreadPoolExecutor(1) as background,
        Sandbox() as sandbox,  # closed first, which ends the comparison after an interruption
    ):
        # Imported here, so that the sandbox's process starts on another core meanwhile.
        from doorwave.datasets import open_dataset, write_dataset
        from doorwave.report.building import building_sections
        from doorwave.report.comparison import comparison_sections, verdict
        from doorwave.report.page import write_page
        from doorwave.tables import write_table
        from scenarios.comparison import compare

        if methods is None and scenario.doors:
            methods = [*DEFAULT_METHODS, "mf-nb-true-state"]
        estimators = label_methods(methods)
        with stage(f"Simulating {scenario.name}") as progress:
            data = simulator.generate(scenario, seed)
            _check_size(data, scenario.name)
            write_dataset(data, folder / DATASET, progress=progress)
        data = open_dataset(folder / DATASET)
        estimators, notes = _offer_plan(estimators, scenario, stage)
        with stage("Comparing localizers") as progress:
            comparing = background.submit(
                compare,
                data,
                estimators,
                seeds=[seed],
                budget=budget,
                max_readings=MAX_READINGS,
                progress=progress,
                sandbox=sandbox,
            )
            building = [section.drawn(folder) for section in building_sections(scenario, data)]
            comparison = comparing.result()
        comparison = replace(comparison, notes=(*comparison.notes, *notes))
        with stage("Writing the report"):
            summary = comparison.summary()
            write_table(summary, folder / "results.csv")
            sections = [*building, *comparison_sections(comparison, summary)]
            write_page(folder, scenario.name, sections, verdict(summary))
    return comparison


def _check_size(data: "xr.DataTree", name: str) -> None:
    """Refuse before simulating what thinning cannot bring into memory afterwards."""
    from scenarios.comparison import MAX_READINGS as MAX_HELD

    survey, test = data["survey"]["rss"], data["test"]["rss"]
    for table, readings in ("survey", survey.size // survey.sizes["time"]), ("test", test.size):
        if readings > MAX_HELD:
            raise InputError(
                f"{name}: [{table}] would give each method at least {readings:,} readings, and the "
                f"limit is {MAX_HELD:,}; use fewer points, or doorwave generate"
            )


def _offer_plan(
    estimators: dict[str, Any], scenario: Scenario, stage: Stage
) -> tuple[dict[str, Any], list[str]]:
    """Add the rows that have the floor plan, unless tracing it would dwarf the rest of the run."""
    from scenarios.comparison import takes_plan, with_plan

    if not any(map(takes_plan, estimators.values())):
        return estimators, []
    area = floor_area(scenario)
    if area * len(scenario.access_points) * max(len(scenario.doors), 20) > LARGEST_PLAN:
        return estimators, [
            "No method was given the floor plan, which takes minutes to trace finely at this "
            f"size. To try it: doorwave compare {DATASET} --plan SCENARIO -o DIR"
        ]
    with stage("Tracing the plan") as progress:
        return with_plan(estimators, scenario, scenario.ap_names, scenario.door_names, progress), []
