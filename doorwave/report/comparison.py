"""The report of a comparison."""

from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path

import pandas as pd

from doorwave.figures.errors import error_cdfs, error_over_time, mean_errors
from doorwave.report import ERRORS, FILES
from doorwave.report.opening import joined, method_lists, seeds_text, who_had_more, who_won
from doorwave.report.page import Part, Picture, Section, Table, write_page
from doorwave.tables import write_table
from doorwave_base.output import new_folder
from doorwave_base.wording import counted
from localization.evaluation import Comparison
from localization.evaluation.provenance import Provenance
from localization.evaluation.results import ACCURACY, COSTS, DOOR_ACCURACY
from localization.evaluation.sensed_doors import MIN_EFFECT_DB

DEVICE_GROUPS = {"same": "The survey's device", "other": "Other devices"}
BRIEF = ["mean_error_m", "low_m", "high_m", "median_error_m", "p95_error_m", "sensed_door_accuracy"]
DOORS_RIGHT = (
    "How often a method judged a door's state right. A guess is right half of the time. In a large "
    "building most doors have no effect on a given scan, and no method can judge those. "
    f"A query senses a door if that door changed a link by {MIN_EFFECT_DB:g} dB or more at the "
    "nearest reference point."
)
SPLITS = {
    "device": "device",
    "door_state": "door state",
    "floor": "floor",
    "day": "day",
    "seed": "seed",
}


def write_comparison(
    comparison: Comparison,
    folder: str | PathLike[str],
    title: str | None = None,
    *,
    force: bool = False,
) -> None:
    """`write_report` for a comparison, under a `title`. It adds `errors.csv.gz`: every answer."""
    with new_folder(folder, force, FILES, inputs=[comparison.source]) as scratch:
        write_table(comparison.errors, scratch / ERRORS)
        write_results(comparison, scratch, title=title)


def write_results(
    comparison: Comparison, folder: Path, building: Iterable[Section] = (), title: str | None = None
) -> None:
    """Write `results.csv` and the page, with any sections on the `building` after the accuracy."""
    summary = comparison.summary()
    write_table(summary, folder / "results.csv")
    first, *rest = _sections(comparison, summary)
    opening = list(_opening(comparison, summary))
    write_page(folder, title or _title(comparison.provenance), [first, *building, *rest], opening)


def _title(provenance: Provenance | None) -> str:
    if provenance and provenance.scenario:
        return f"Localizers in {provenance.scenario}"
    if provenance and provenance.test_file:
        return f"Localizers on {provenance.test_file}"
    return "Comparison of localizers"


def _opening(comparison: Comparison, summary: pd.DataFrame) -> Iterator[Part]:
    if comparison.provenance:
        yield _what_was_done(comparison.provenance, summary)
    fair = summary[(summary["given"] == "") & (summary["status"] == "ok")]
    fair = fair.dropna(subset="mean_error_m").sort_values("mean_error_m", kind="stable")
    if len(fair):
        best, *others = fair["method"]
        differences = comparison.differences(best).set_index("method")
        is_clear = bool(others) and differences.loc[others[0], "significant"]
        yield who_won(fair.set_index("method")["mean_error_m"], "mean error", is_clear)
        if (share := fair["located_share"].iloc[0]) < 1:
            yield f"It located {share:.1%} of the queries. The others count as large errors."
    yield from comparison.warnings
    yield from method_lists(summary, summary.set_index("method")["mean_error_m"], "mean error")


def _what_was_done(data: Provenance, summary: pd.DataFrame) -> str:
    if data.scenario:
        source = f"Wi-Fi scans were simulated in the building {data.scenario}, with "
        source += f"{seeds_text(data.seeds)}. It has"
    elif data.survey_file and data.test_file:
        source = f"The survey was read from {data.survey_file}, and the test scans from "
        source += f"{data.test_file}. They cover"
    else:
        source = "The scans were given as a survey and a test set. They cover"
    contents = [counted(data.floors, "floor"), counted(data.access_points, "access point")]
    contents += [counted(data.doors, "door")] if data.doors else []
    queries = summary["queries"].max()
    task = f", and then located {counted(queries, 'test query', 'test queries')}"
    scans, points = counted(data.survey_scans, "scan"), counted(data.reference_points, "point")
    return (
        f"{source} {joined(contents)}. Each method learnt from a survey of {scans} at {points}"
        f"{'' if pd.isna(queries) else task}. An error is the horizontal distance from "
        "the true position."
    )


def _sections(comparison: Comparison, summary: pd.DataFrame) -> Iterator[Section]:
    ranked = summary.sort_values("mean_error_m", kind="stable")
    scored = ranked.dropna(subset="mean_error_m")
    if len(scored):
        yield Section("Accuracy", list(_accuracy(comparison, scored)))
    if len(unfinished := comparison.runs[comparison.runs["status"] != "ok"]):
        columns = ["method", "seed", "status", "detail"]
        yield Section("Runs that did not finish", [Table("unfinished", unfinished[columns])])
    if len(scored) > 1:
        yield Section("Paired differences", _differences(comparison, scored))
    if "day" in comparison.errors and comparison.errors["day"].nunique() > 1:
        caption = "Mean error of each day's test scans. Bands are 95% intervals."
        figure = error_over_time(comparison.split("day"))
        yield Section("Over time", [Picture("error-over-time", figure, caption)])
    if comparison.walks is not None:
        walks = comparison.walks.split().sort_values("mean_error_m")
        caption = "Error at each scan of the walks. Intervals resample whole walks."
        yield Section("Walks", [Table("walks", walks, caption, ["method", *BRIEF, "queries"])])
    if len(scored) and (splits := list(_splits(comparison))):
        yield Section("In detail", splits)
    caption = (
        "The times leave out compiling. A model's size is measured by pickling it. Peak memory "
        "is what the method needed beyond the libraries and the data."
    )
    yield Section("Cost", [Table("cost", ranked[["method", "status", *COSTS]], caption)])


def _accuracy(comparison: Comparison, scored: pd.DataFrame) -> Iterator[Part]:
    errors = comparison.errors
    if helped := who_had_more(scored):
        yield " ".join(["Not every method had the same information.", *helped])
    yield from comparison.notes
    if "device_group" in errors and errors["device_group"].nunique() > 1:
        table, names = comparison.split("device_group"), DEVICE_GROUPS.items()
        bars = {name: table[table["device_group"] == group] for group, name in names}
        panels = {name: errors[errors["device_group"] == group] for group, name in names}
    else:
        bars, panels = {"": scored}, {"": errors}
    caption = "Each method's mean error. The lines are 95% intervals."
    yield Picture("mean-error", mean_errors(bars), caption)
    yield from cdf_pictures(
        "error-cdf", panels, "The share of queries whose error is at most a given distance."
    )
    floors = errors["floor"].nunique() > 1 or errors["floor_error"].fillna(0).any()
    hidden = {"queries", *DOOR_ACCURACY} | (set() if floors else {"floor_hit_rate"})
    yield Table(
        "accuracy",
        scored[["method", *ACCURACY]],
        "The mean error with its 95% interval, and percentiles of the error. IPIN is the score of "
        "that competition: the 75th percentile, with 15 m added for each floor off. Located is "
        "the share of queries that got a position. The others count as at least 100 m.",
        ["method", *(name for name in ACCURACY if name not in hidden)],
    )
    if len(judged := scored.dropna(subset="door_accuracy")):
        yield Table("doors", judged[["method", *DOOR_ACCURACY]], DOORS_RIGHT)


def cdf_pictures(name: str, tables: Mapping[str, pd.DataFrame], caption: str) -> Iterator[Picture]:
    """The first has this name and caption, and the others are numbered from 2."""
    first, *others = error_cdfs(tables)
    yield Picture(name, first, caption)
    for number, figure in enumerate(others, 2):
        yield Picture(f"{name}-{number}", figure, "The same, on the same scale.")


def _differences(comparison: Comparison, scored: pd.DataFrame) -> list[Part]:
    unaided = scored[scored["given"] == ""]
    reference = (unaided if len(unaided) else scored)["method"].iloc[0]
    against_best = comparison.differences(reference).sort_values("difference_m")
    caption = (
        f"Each method's error minus that of {reference}, averaged over the queries. A difference "
        "is significant if its interval excludes 0. No correction is made for the number of pairs."
    )
    parts: list[Part] = [Table("differences", against_best, caption)]
    if len(scored) > 2:
        parts.append(
            Table("all-pairs", comparison.differences(), "The same for every pair of methods.")
        )
    return parts


def _splits(comparison: Comparison) -> Iterator[Part]:
    for column, name in {"device_group": "same or other device", **SPLITS}.items():
        if column in comparison.errors and comparison.errors[column].nunique() > 1:
            shown = [column, "method", *BRIEF, "located_share", "queries"]
            stem = f"by-{column.replace('_', '-')}"
            table = comparison.split(column).sort_values([column, "mean_error_m"])
            yield Table(stem, table, f"Errors by {name}.", shown)
