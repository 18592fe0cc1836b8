"""Localization errors: their distributions, and their means with intervals."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from doorwave.figures.labels import line_count, wrapped
from doorwave.figures.style import (
    COLOURS,
    INK,
    LINE_INCHES,
    add_legend,
    line_styles,
    new_figure,
    styled,
)

MAX_CDF_STEPS = 200  # finer steps do not show, and would swell the SVG
MAX_BANDS = 6  # more intervals than this hide the lines


@styled()
def error_cdfs(tables: Mapping[str, pd.DataFrame]) -> list[Figure]:
    """A figure for each titled table of `method` and `error_m`, all on one scale."""
    everything = pd.concat([errors[["method", "error_m"]] for errors in tables.values()])
    by_method = everything.groupby("method")["error_m"]
    looks = line_styles(list(by_method.mean().sort_values().index))
    reach = by_method.quantile(0.95).quantile(0.75)
    figures = []
    for title, errors in tables.items():
        figures.append(figure := new_figure())
        ax = figure.subplots()
        for method, error in errors.groupby("method", sort=False)["error_m"]:
            located = np.sort(error.dropna())
            steps = min(len(located), MAX_CDF_STEPS)
            rank = np.linspace(1, len(located), steps).round().astype(int)
            x, y = np.r_[0, located[rank - 1]], np.r_[0, rank / len(error)]
            ax.step(x, y, where="post", linewidth=1.2, **looks[method])
        ax.set(title=wrapped(title, 34), xlabel="Horizontal error (m)", ylabel="Share of queries")
        ax.set(xlim=(0, 1.2 * reach if reach > 0 else 1), ylim=(0, 1))
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        ax.grid(True)
        drawn = set(errors["method"].unique())
        add_legend(figure, {name: look for name, look in looks.items() if name in drawn})
    return figures


@styled()
def mean_errors(series: Mapping[str, pd.DataFrame]) -> Figure:
    """A bar for each table of `method`, `mean_error_m`, `low_m` and `high_m`; best on top."""
    means = pd.concat(series.values()).groupby("method")["mean_error_m"].mean()
    methods = list(means.dropna().sort_values().index)
    figure, ax = row_for_each(methods, 0.12 + 0.06 * len(series), 0.5 + 0.2 * len(series))
    height = 0.76 / len(series)
    for number, (name, table) in enumerate(series.items()):
        rows = table.set_index("method").reindex(methods)
        y = np.arange(len(methods)) + (number - (len(series) - 1) / 2) * height
        ax.barh(y, rows["mean_error_m"], 0.92 * height, color=COLOURS[number], label=name)
        ax.hlines(y, rows["low_m"], rows["high_m"], color=INK, linewidth=1)
    ax.set_xlabel("Mean error (m)")
    ax.grid(True, axis="x")
    if len(series) > 1:
        figure.legend(loc="outside upper right", ncols=len(series))
    return figure


def row_for_each(methods: Iterable[str], row_inches: float, extra: float) -> tuple[Figure, Axes]:
    """Axes whose y = 0, 1, ... are the methods, from the top down."""
    names = [wrapped(method, 18) for method in methods]
    row_inches = max(row_inches, LINE_INCHES * (line_count(names) + 0.2))
    figure = new_figure(extra + row_inches * len(names))
    ax = figure.subplots()
    ax.set_yticks(range(len(names)), names, fontsize=8)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    return figure, ax


@styled()
def error_over_time(by_day: pd.DataFrame) -> Figure:
    """A line for each method, from a table of `method`, `day` and the mean error's interval."""
    ranked = by_day.groupby("method")["mean_error_m"].mean().sort_values()
    looks = line_styles(list(ranked.index))
    figure = new_figure()
    ax = figure.subplots()
    for method, look in looks.items():
        rows = by_day[by_day["method"] == method]
        ax.plot(rows["day"], rows["mean_error_m"], marker="o", markersize=3, **look)
        if len(looks) <= MAX_BANDS:
            band = rows["day"], rows["low_m"], rows["high_m"]
            ax.fill_between(*band, color=look["color"], alpha=0.12, linewidth=0)
    ax.set(xlabel="Days after the survey", ylabel="Mean error (m)", ylim=(0, None))
    ax.grid(True)
    add_legend(figure, looks)
    return figure
