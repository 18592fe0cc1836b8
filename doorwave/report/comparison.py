"""The report of a comparison."""

from collections.abc import Iterator
from os import PathLike

import pandas as pd

from doorwave.figures.errors import error_cdfs, error_over_time, mean_errors
from doorwave.report.page import Part, Picture, Section, Table, write_page
from doorwave.tables import write_table
from doorwave_base.output import RESULTS, new_folder
from localization.evaluation import Comparison
from localization.evaluation.results import ACCURACY, COSTS

FILES = (*RESULTS, "errors.csv.gz")
DEVICE_GROUPS = {"same": "The survey's device", "other": "Other devices"}
BRIEF = ["mean_error_m", "low_m", "high_m", "median_error_m", "p95_error_m", "door_accuracy"]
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
    title: str = "Comparison",
    *,
    force: bool = False,
) -> None:
    """`write_report` for a comparison, under a `title`. It adds `errors.csv.gz`: every answer."""
    with new_folder(folder, force, FILES, inputs=[comparison.source]) as scratch:
        summary = comparison.summary()
        write_table(summary, scratch / "results.csv")
        write_table(comparison.errors, scratch / "errors.csv.gz")
        write_page(scratch, title, list(comparison_sections(comparison, summary)), verdict(summary))


def verdict(summary: pd.DataFrame) -> str:
    """The best method that had only the survey to go on, in a sentence."""
    fair = summary[(summary["given"] == "") & (summary["status"] == "ok")]
    fair = fair.dropna(subset="mean_error_m")
    if fair.empty:
        return ""
    best = fair.loc[fair["mean_error_m"].idxmin()]
    share = "" if best.located_share == 1 else f", of which it located {best.located_share:.1%}"
    return (
        f"From the survey alone, {best.method} had the least mean error: "
        f"{best.mean_error_m:.2f} m over {best.queries:,.0f} test queries{share}."
    )


def comparison_sections(comparison: Comparison, summary: pd.DataFrame) -> Iterator[Section]:
    ranked = summary.sort_values("mean_error_m", kind="stable")
    scored = ranked.dropna(subset="mean_error_m")
    if len(unfinished := comparison.runs[comparison.runs["status"] != "ok"]):
        columns = ["method", "seed", "status", "detail"]
        yield Section("Runs that did not finish", [Table("unfinished", unfinished[columns])])
    if len(scored):
        yield Section("Accuracy", list(_accuracy(comparison, scored)))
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
        "Times leave out Numba's compiling. The model's size is that of its pickle. Peak memory "
        "is the growth of the method's process, beyond the libraries and the data."
    )
    yield Section("Cost", [Table("cost", ranked[["method", "status", *COSTS]], caption)])


def _accuracy(comparison: Comparison, scored: pd.DataFrame) -> Iterator[Part]:
    errors = comparison.errors
    if len(helped := scored[scored["given"] != ""]):
        gifts = "; ".join(f"{row.method} was given the {row.given}" for row in helped.itertuples())
        yield f"Not every method had the same information: {gifts}. The rest had only the survey."
    yield from comparison.warnings
    yield from comparison.notes
    if "device_group" in errors and errors["device_group"].nunique() > 1:
        table, names = comparison.split("device_group"), DEVICE_GROUPS.items()
        bars = {name: table[table["device_group"] == group] for group, name in names}
        panels = {name: errors[errors["device_group"] == group] for group, name in names}
    else:
        bars, panels = {"": scored}, {"": errors}
    caption = "Mean error. Lines are 95% intervals, from resampling test points."
    yield Picture("mean-error", mean_errors(bars), caption)
    yield Picture("error-cdf", error_cdfs(panels), "The share of queries within each error.")
    floors = errors["floor"].nunique() > 1 or errors["floor_error"].fillna(0).any()
    hidden = {"queries"} if floors else {"queries", "floor_hit_rate"}
    yield Table(
        "accuracy",
        scored[["method", *ACCURACY]],
        "Horizontal error in metres. A query that a method declines counts as the diagonal of the "
        "surveyed area, and as at least 100 m. IPIN is the 75th percentile with 15 m added for "
        "each wrong floor. Only doors that move are scored.",
        ["method", *(name for name in ACCURACY if name not in hidden)],
    )


def _differences(comparison: Comparison, scored: pd.DataFrame) -> list[Part]:
    unaided = scored[scored["given"] == ""]
    reference = (unaided if len(unaided) else scored)["method"].iloc[0]
    against_best = comparison.differences(reference).sort_values("difference_m")
    caption = (
        f"Mean error minus that of {reference}, query by query. A difference is "
        "significant if its interval excludes 0; no correction is made for the number of pairs."
    )
    parts: list[Part] = [Table("differences", against_best, caption)]
    if len(scored) > 2:
        parts.append(Table("all-pairs", comparison.differences(), "The same for every pair."))
    return parts


def _splits(comparison: Comparison) -> Iterator[Part]:
    for column, name in {"device_group": "same or other device", **SPLITS}.items():
        if column in comparison.errors and comparison.errors[column].nunique() > 1:
            shown = [column, "method", *BRIEF, "located_share", "queries"]
            stem = f"by-{column.replace('_', '-')}"
            yield Table(stem, comparison.split(column), f"Errors by {name}.", shown)
