"""The report of a sweep."""

from collections.abc import Iterator
from os import PathLike

import pandas as pd

from doorwave.figures.sweep import state_growth, trends
from doorwave.report.cells import cell, size
from doorwave.report.page import Part, Picture, Section, Table, write_page
from doorwave.report.terminal import print_table
from doorwave.tables import write_table
from doorwave_base.errors import InputError
from doorwave_base.output import new_folder

STATES = ["doors", "states", "states_seen", "states_seen_share", "survey_hours_needed"]
MEASURES = ["mean_error_m", "door_accuracy", "fit_seconds", "seconds_per_query", "model_bytes"]
COSTS = {"model_bytes": "Model size", "fit_seconds": "Fit", "seconds_per_query": "Per query"}


def write_sweep(results: pd.DataFrame, folder: str | PathLike[str], *, force: bool = False) -> None:
    """`write_report` for a sweep's table."""
    if missing := [name for name in ("method", *STATES, *MEASURES) if name not in results]:
        raise InputError(f"the table lacks the column {missing[0]}; give it as `sweep` returned it")
    setting = str(results.columns[0])
    sections = [Section("Accuracy", list(_accuracy(results))), Section("Cost", _cost(results))]
    if setting == "doors":
        sections.append(Section("Door states", _states(results)))
    shown = [
        setting,
        "method",
        "status",
        *MEASURES,
        "seed_sd_m",
        "peak_memory_bytes",
        "located_share",
    ]
    sections.append(Section("Every run", [Table("runs", results, columns=shown)]))
    title = "As the doors multiply" if setting == "doors" else f"Sweep of {setting}"
    with new_folder(folder, force) as scratch:
        write_table(results, scratch / "results.csv")
        write_page(scratch, title, sections, " ".join(_limits(results)))


def print_sweep(results: pd.DataFrame) -> None:
    print_table(results, [str(results.columns[0]), "method", "status", *MEASURES])
    for sentence in _limits(results):
        print(sentence)


def _limits(results: pd.DataFrame) -> Iterator[str]:
    """Where each method first stopped, and why."""
    setting = results.columns[0]
    for method, rows in results[results["status"] != "ok"].groupby("method", sort=False):
        first = rows.iloc[0]
        where = f"{setting} = {first[setting]}"
        if first.status == "projected":
            ran = results.loc[(results["method"] == method) & (results["status"] == "ok"), setting]
            so_far = f"ran up to {setting} = {ran.iloc[-1]}, and " if len(ran) else ""
            yield (
                f"{method} {so_far}is over its budget at {where}, where its model would take "
                f"{size(first.model_bytes)}; from there on its costs are projections."
            )
        else:
            yield f"{method} did not finish at {where} ({first.status}: {first.detail})."


def _accuracy(results: pd.DataFrame) -> Iterator[Part]:
    scans = results["survey_scans_per_point"]
    count = " to ".join(f"{n:,}" for n in sorted({scans.min(), scans.max()}))
    helped = results.loc[results["given"] != "", ["method", "given"]].drop_duplicates()
    gifts = "".join(f" {row.method} also had the {row.given}." for row in helped.itertuples())
    yield (
        "The building and the seeds are the same throughout. Each method had a survey of "
        f"{count} scans at each point, spread over the whole campaign, with door labels.{gifts} "
        "Errors are over the survey's device and other devices together."
    )
    panels = {"mean_error_m": "Mean error (m)", "door_accuracy": "Moving doors judged right"}
    if panels := {name: title for name, title in panels.items() if results[name].notna().any()}:
        caption = (
            "Bands are 95% intervals, from resampling test points. A door far from the receiver "
            "leaves no mark on its scans, so no method can do better there than guess."
        )
        yield Picture("accuracy", trends(results, panels, cell), caption)


def _cost(results: pd.DataFrame) -> list[Part]:
    panels = {name: title for name, title in COSTS.items() if results[name].notna().any()}
    if not panels:
        return ["No run finished."]
    caption = "Hollow points are projections, and may run off the top; the table has their values."
    parts: list[Part] = [Picture("cost", trends(results, panels, cell), caption)]
    if (projected := results["status"] == "projected").any():
        parts.append(
            f"{results.loc[projected, 'detail'].iloc[0].partition(';')[0]}. A projected size is "
            "exact. A projected fit is just the building of databases, scaled up from a sample. A "
            "projected query extends the measured times in proportion to the number of states."
        )
    return parts


def _states(results: pd.DataFrame) -> list[Part]:
    states = results[STATES].drop_duplicates("doors")
    caption = (
        "Where the survey saw every state, the time is when the last one first appeared. Elsewhere "
        "it is projected from the rate at which new states appeared."
    )
    return [Picture("states", state_growth(states), caption), Table("states", states)]
