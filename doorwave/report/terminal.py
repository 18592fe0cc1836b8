"""Results as a table on standard output."""

from collections.abc import Mapping, Sequence

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from doorwave.report.cells import heading, holds_figures, readable
from doorwave.report.opening import who_had_more
from localization.evaluation import Comparison


def print_table(
    frame: pd.DataFrame, columns: Sequence[str], headings: Mapping[str, str] | None = None
) -> None:
    """Columns that are absent or empty are left out. Lines never wrap, so figures stay whole."""
    shown = frame[[name for name in columns if name in frame]].dropna(axis="columns", how="all")
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name, values in shown.items():
        title = (headings or {}).get(name) or heading(name)
        table.add_column(title, justify="right" if holds_figures(values) else "left")
    for row in readable(shown):
        table.add_row(*row)
    Console(markup=False, highlight=False, emoji=False, width=1000).print(table)


def print_summary(comparison: Comparison) -> None:
    """A comparison's methods, best first, and why any did not finish."""
    ranked = comparison.summary().sort_values("mean_error_m", kind="stable")
    columns = ["method", "mean_error_m", "p95_error_m"]
    if "device_group" in comparison.errors and comparison.errors["device_group"].nunique() > 1:
        columns += ["same_device_error_m", "other_devices_error_m"]
    else:
        columns += ["median_error_m"]
    columns += [name for name in ("floor_hit_rate", "located_share") if (ranked[name] < 1).any()]
    if len(scored := ranked.dropna(subset="mean_error_m")):
        print_table(scored, [*columns, "walk_error_m", "seconds_per_query"])
    for row in ranked[ranked["status"] != "ok"].itertuples():
        print(f"{row.method}: {row.status}: {row.detail}")
    if (ranked["status"] == "failed").any():
        print("To get the traceback of an exception in a method, add --in-process.")
    for note in *who_had_more(ranked), *comparison.notes:
        print(note)
