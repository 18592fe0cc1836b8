"""The report of a benchmark."""

from collections.abc import Iterator
from os import PathLike

import pandas as pd

from doorwave.figures.bench import breakdown, ranking
from doorwave.figures.errors import error_over_time
from doorwave.report import ERRORS, FILES
from doorwave.report.opening import joined, method_lists, seeds_text, who_had_more, who_won
from doorwave.report.page import Part, Picture, Section, Table, write_page
from doorwave.report.terminal import print_table
from doorwave.tables import write_table
from doorwave_base.output import new_folder
from doorwave_base.wording import counted
from localization.evaluation.results import costs_by_method
from scenarios.suite import Bench
from scenarios.suite.tracks import QUIET, ROOMS, TRACKS

OVERALL = "overall"
OWN = "The user's own survey and test scans"
MEAN_ERRORS = "The mean horizontal error, ± half the width of its 95% interval."


def write_bench(result: Bench, folder: str | PathLike[str], *, force: bool = False) -> None:
    """`write_report` for a benchmark. It adds `errors.csv.gz`: every answer."""
    with new_folder(folder, force, FILES) as scratch:
        summary, overall = result.summary(), result.overall()
        errors = pd.concat({name: each.errors for name, each in result.tracks.items()})
        write_table(summary, scratch / "results.csv")
        write_table(errors.droplevel(1).reset_index(names="track"), scratch / ERRORS)
        sections = list(_sections(result, summary, overall))
        opening = list(_opening(result, summary, overall))
        write_page(scratch, "Benchmark of localizers", sections, opening)


def print_bench(result: Bench) -> None:
    """The ranking, each method's worst track, and why any did not finish."""
    summary, overall = result.summary(), result.overall()
    ratios = _ratios_to_quiet(summary, overall)
    if ratios.size:
        worst = [f"{row.idxmax()} (x{row.max():.1f})" for _, row in ratios.iterrows()]
        overall = overall.assign(worst_track=worst)
    columns = ["rank", "method", "overall_error_m", "low_m", "high_m", "ratio", "worst_track"]
    headings = {
        "ratio": f"Ratio to {result.reference}",
        "difference_m": f"Minus {result.reference} (m)",
    }
    print_table(overall.replace({"given": {"": None}}), [*columns, "given"], headings)
    unfinished = summary[summary["status"] != "ok"].drop_duplicates(["method", "detail"])
    for row in unfinished.itertuples():
        print(f"{row.method} on {row.track}: {row.status}: {row.detail}")
    for name in [name for name in result.tracks if name not in result.ranked_tracks]:
        print(f"\nOn {name}:")
        rows = summary[summary["track"] == name].sort_values("mean_error_m")
        print_table(rows, ["method", "mean_error_m", "low_m", "high_m", "difference_m"], headings)


def _opening(result: Bench, summary: pd.DataFrame, overall: pd.DataFrame) -> Iterator[Part]:
    yield from _what_was_done(result)
    ranked = overall[overall["rank"].notna()].set_index("method")["overall_error_m"]
    if len(ranked):
        ratios = result.overall(ranked.index[0]).set_index("method")
        is_clear = len(ranked) > 1 and ratios.loc[ranked.index[1], "ratio_low"] > 1
        yield who_won(ranked, "overall error", is_clear)
    yield from result.warnings
    errors_m = overall.set_index("method")["overall_error_m"]
    yield from method_lists(summary, errors_m, "overall error")


def _what_was_done(result: Bench) -> Iterator[str]:
    own = [name for name in result.tracks if name not in TRACKS]
    if tracks := len(result.tracks) - len(own):
        yield (
            f"Wi-Fi scans were simulated in generated offices of {joined(map(str, ROOMS))} rooms, "
            f"with {seeds_text(range(len(ROOMS)))}. Each method ran on {counted(tracks, 'track')} "
            f"of Doorwave's standard suite, version {result.suite_version}. A track is one "
            "condition, such as other phones or a sparse survey. The overall error is the "
            "geometric mean of the tracks' mean horizontal errors."
        )
    if own:
        ran = "The methods also ran" if tracks else "The methods ran"
        role = "do not count towards the ranking" if tracks else "give the overall error"
        yield f"{ran} on scan tables that the user supplied: {joined(own)}. These tables {role}."


def _sections(result: Bench, summary: pd.DataFrame, overall: pd.DataFrame) -> Iterator[Section]:
    if len(unfinished := summary[summary["status"] != "ok"]):
        table = Table("unfinished", unfinished[["track", "method", "status", "detail"]])
        yield Section("Runs that did not finish", [table])
    yield Section("Results", list(_results(result, summary, overall)))
    if len(by_day := _by_day(result, overall)):
        yield Section("Over time", _over_time(by_day, overall))
    if len(paired := summary.dropna(subset="difference_m")):
        yield Section("Paired differences", [_differences(paired, overall, result.reference)])
    caption = "Times and sizes are means over the tracks. Peak memory is the greatest on any track."
    yield Section("Cost", [Table("cost", costs_by_method(summary).reset_index(), caption)])
    conditions = [TRACKS[name].description if name in TRACKS else OWN for name in result.tracks]
    tracks = pd.DataFrame({"track": list(result.tracks), "condition": conditions})
    yield Section("Tracks", [Table("tracks", tracks, "What each track tests.")])


def _over_time(by_day: pd.DataFrame, overall: pd.DataFrame) -> list[Part]:
    caption = "The mean error at the same test points, as the survey gets older."
    cells = _plus_minus(by_day["mean_error_m"], by_day["low_m"], by_day["high_m"])
    days = _wide(by_day.assign(track=by_day["day"].map("day {}".format)), cells, overall)
    return [
        Picture("error-over-time", error_over_time(by_day), caption),
        _in_metres("by-day", days, MEAN_ERRORS),
    ]


def _differences(paired: pd.DataFrame, overall: pd.DataFrame, reference: str) -> Table:
    cells = _plus_minus(
        paired["difference_m"], paired["difference_low_m"], paired["difference_high_m"], "+"
    )
    caption = (
        f"Each method's error minus that of {reference}, averaged over the queries, ± half the "
        "width of its 95% interval. No correction is made for the number of pairs."
    )
    return _in_metres("differences", _wide(paired, cells, overall), caption)


def _results(result: Bench, summary: pd.DataFrame, overall: pd.DataFrame) -> Iterator[Part]:
    if helped := who_had_more(summary):
        yield " ".join(["Methods that had more than the survey are not ranked.", *helped])
    if len(overall):
        caption = "Each method's overall error. The lines are 95% intervals."
        yield Picture("ranking", ranking(overall), caption)
    if (ratios := _ratios_to_quiet(summary, overall)).size:
        caption = "What breaks each method: its error on each track, divided by its quiet one."
        yield Picture("breakdown", breakdown(ratios), caption)
    cells = _plus_minus(summary["mean_error_m"], summary["low_m"], summary["high_m"])
    table = _wide(summary, cells.where(summary["status"] == "ok", summary["status"]), overall)
    if len(overall):
        means = _plus_minus(overall["overall_error_m"], overall["low_m"], overall["high_m"])
        table.insert(1, OVERALL, table["method"].map(means.set_axis(overall["method"])), True)
    yield _in_metres("errors", table, MEAN_ERRORS)
    if len(overall):
        caption = f"The ranking. The ratio divides an overall error by that of {result.reference}."
        yield Table(OVERALL, overall.replace({"given": {"": None}}), caption)
    floors = summary[summary["floor_hit_rate"] < 1]["track"]
    if len(floors):
        rows = summary.loc[
            summary["track"].isin(floors), ["track", "method", "floor_hit_rate", "ipin_score_m"]
        ]
        caption = (
            "How often the floor was right. IPIN is the 75th percentile of the error, with 15 m "
            "added for each floor off. A row is empty if the method gives no floor."
        )
        yield Table("floors", rows, caption)


def _in_metres(name: str, table: pd.DataFrame, caption: str) -> Table:
    """Its columns, after `method`, are named by the user or the suite, and stay as they are."""
    return Table(name, table, caption, headings={key: f"{key} (m)" for key in table.columns[1:]})


def _plus_minus(value: pd.Series, low: pd.Series, high: pd.Series, sign: str = "") -> pd.Series:
    text = value.map(f"{{:{sign}z.2f}}".format).where(value.notna(), "")
    return text + ((high - low) / 2).map(" ± {:.2f}".format).where(low.notna(), "")


def _wide(rows: pd.DataFrame, cells: pd.Series, overall: pd.DataFrame) -> pd.DataFrame:
    """A row for each method, best first, and a column for each track."""
    table = rows.assign(cell=cells).pivot(index="method", columns="track", values="cell")
    methods = [
        name for name in dict.fromkeys([*overall["method"], *rows["method"]]) if name in table.index
    ]
    return table.loc[methods, rows["track"].unique()].reset_index(allow_duplicates=True)


def _ratios_to_quiet(summary: pd.DataFrame, overall: pd.DataFrame) -> pd.DataFrame:
    """Of the ranked methods' errors on the suite's other tracks. Empty without the quiet one."""
    errors = summary.pivot(index="method", columns="track", values="mean_error_m")
    errors = errors.loc[overall["method"]].filter(TRACKS)
    if QUIET not in errors:
        return pd.DataFrame()
    return errors.drop(columns=QUIET).div(errors[QUIET], axis=0)


def _by_day(result: Bench, overall: pd.DataFrame) -> pd.DataFrame:
    if result.over_time is None or result.over_time.errors.empty:
        return pd.DataFrame()
    by_day = result.over_time.split("day")
    return by_day[by_day["method"].isin(overall["method"])]
