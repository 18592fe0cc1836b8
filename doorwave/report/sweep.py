"""The report of a sweep."""

from collections.abc import Iterator
from functools import partial
from os import PathLike

import pandas as pd

from doorwave.figures.sweep import hours_needed, states_seen, trend
from doorwave.report.cells import cell
from doorwave.report.comparison import DOORS_RIGHT
from doorwave.report.opening import joined, seeds_text, shortened, who_had_more
from doorwave.report.page import Method, MethodList, Part, Picture, Section, Table, write_page
from doorwave.report.sweep_findings import findings
from doorwave.report.terminal import print_table
from doorwave.tables import write_table
from doorwave_base.errors import InputError
from doorwave_base.output import new_folder
from localization.evaluation.job import DATABASES_SHARE
from localization.evaluation.results import DOOR_ACCURACY, PAIRED

STATES = ["doors", "states", "states_seen", "states_seen_share", "survey_hours_needed"]
MEASURES = ["mean_error_m", *DOOR_ACCURACY, "fit_seconds", "seconds_per_query", "model_bytes"]
CONTEXT = ["scenario", "seeds", "budget_seconds", "budget_bytes", "reference", "description"]
SWEPT = {"doors": "the number of doors that move", "access_points": "the number of access points"}


def write_sweep(results: pd.DataFrame, folder: str | PathLike[str], *, force: bool = False) -> None:
    """`write_report` for a sweep's table."""
    needed = "method", *STATES, *MEASURES, *PAIRED.values(), *CONTEXT
    if missing := [name for name in needed if name not in results]:
        raise InputError(f"the table lacks the column {missing[0]}; give it as `sweep` returned it")
    given = results["given"].astype("string").fillna("")  # a CSV reads empty text back as NaN
    results = results.assign(given=given).reset_index(drop=True)
    setting = str(results.columns[0])
    sections = [Section("Accuracy", _accuracy(results)), Section("Cost", _cost(results))]
    if setting == "doors":
        sections.append(Section("Door states", _states(results)))
    shown = [setting, "method", "status", *MEASURES, "difference_m", "seed_sd_m", "located_share"]
    caption = (
        f"The difference is a method's mean error minus that of {results['reference'].iloc[0]}. "
        "Rows with the status projected were not run."
    )
    sections.append(Section("Every run", [Table("runs", results, caption, shown)]))
    title = f"Localizers against {SWEPT.get(setting, setting)}"
    with new_folder(folder, force) as scratch:
        write_table(results, scratch / "results.csv")
        write_page(scratch, title, sections, list(_opening(results)))


def print_sweep(results: pd.DataFrame) -> None:
    print_table(results, [str(results.columns[0]), "method", "status", *MEASURES])
    for sentence in findings(results):
        print(sentence)


def _opening(results: pd.DataFrame) -> Iterator[Part]:
    setting, first = results.columns[0], results.iloc[0]
    scans = results["survey_scans_per_point"]
    count = " to ".join(f"{n:,}" for n in sorted({scans.min(), scans.max()}))
    seeds = seeds_text([int(seed) for seed in str(first.seeds).split()])
    yield (
        f"The building {first.scenario} was simulated with {seeds}, while "
        f"{SWEPT.get(setting, setting)} was set to {joined(map(str, results[setting].unique()))}. "
        f"Each time, every method learnt from a survey of {count} scans at each reference point, "
        "with door labels. All methods then located the same test scans."
    )
    yield from findings(results)
    if results["difference_m"].notna().any():
        yield "Two methods count as level if the 95% interval of their difference includes zero."
    descriptions = shortened(dict(zip(results["method"], results["description"], strict=True)))
    yield MethodList("The methods", [Method(name, "", text) for name, text in descriptions.items()])


def _trend(
    name: str, results: pd.DataFrame, column: str, title: str, caption: str, **budgets: float
) -> list[Part]:
    """Nothing, if no method has a value."""
    if results[column].isna().all():
        return []
    limits = {key.replace("_", " "): limit for key, limit in budgets.items()}
    return [Picture(name, trend(results, column, title, partial(cell, column), limits), caption)]


def _accuracy(results: pd.DataFrame) -> list[Part]:
    errors = "The mean horizontal error, over all devices. The bands are 95% intervals."
    sensed = "The same, among the doors that a query senses."
    return [
        *who_had_more(results),
        *_trend("accuracy", results, "mean_error_m", "Mean error (m)", errors),
        *_trend("door-accuracy", results, "door_accuracy", "Doors judged right", DOORS_RIGHT),
        *_trend("sensed-doors", results, "sensed_door_accuracy", "Sensed doors right", sensed),
    ]


def _cost(results: pd.DataFrame) -> list[Part]:
    first, is_projected = results.iloc[0], (results["status"] == "projected").any()
    memory = {"memory_budget": first.budget_bytes}
    if is_projected:
        memory["limit_for_databases"] = DATABASES_SHARE * first.budget_bytes
    size = "The size of the fitted model."
    fit, query = "The time to learn from the survey.", "The time to locate one query."
    parts = [
        *_trend("model-size", results, "model_bytes", "Model size", size, **memory),
        *_trend("fit-time", results, "fit_seconds", "Fit time", fit, budget=first.budget_seconds),
        *_trend("query-time", results, "seconds_per_query", "Time per query", query),
    ]
    if is_projected:
        parts.append(
            "Hollow points are projections. Some may lie above the chart, and the last table has "
            "their values. A projected size is exact. A projected fit time is scaled up from "
            "building a sample of the databases. A projected query time extends the measured "
            "ones in proportion to the number of door states."
        )
    return parts or ["No run finished."]


def _states(results: pd.DataFrame) -> list[Part]:
    states = results[STATES].drop_duplicates("doors")
    hours = (
        "Where the survey saw every state, this is when the last one first appeared. Elsewhere "
        "it is projected from the rate at which new states appeared."
    )
    seen = "H doors have 2^H states, if no two move together. A survey sees only some."
    return [
        Picture("states", states_seen(states), seen),
        Picture("survey-hours", hours_needed(states), hours),
        Table("states", states, "Door states, and how many of them the survey saw."),
    ]
