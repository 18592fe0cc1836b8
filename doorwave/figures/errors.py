"""Localization errors: their distributions, and their means with intervals."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from doorwave.figures.style import COLOURS, line_styles, new_figure, plain, styled

MAX_CDF_STEPS = 300  # finer steps do not show, and would swell the SVG
MAX_BANDS = 6  # more intervals than this hide the lines
COLUMN_INCHES = 3.5  # IEEE's two-column format


@styled()
def error_cdfs(panels: Mapping[str, pd.DataFrame]) -> Figure:
    """A panel for each table of `method` and `error_m`."""
    everything = pd.concat([errors[["method", "error_m"]] for errors in panels.values()])
    looks = line_styles(list(everything["method"].unique()))
    figure = new_figure(max(3.6, 0.2 * len(looks)))
    axes = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    for ax, (title, errors) in zip(axes, panels.items(), strict=True):
        for method, error in errors.groupby("method", sort=False)["error_m"]:
            located = np.sort(error.dropna())
            steps = min(len(located), MAX_CDF_STEPS)
            rank = np.linspace(1, len(located), steps).round().astype(int)
            x, y = np.r_[0, located[rank - 1]], np.r_[0, rank / len(error)]
            ax.step(x, y, where="post", **looks[method])
        ax.set(title=plain(title), xlabel="Horizontal error (m)")
        ax.grid(True)
    reach = everything.groupby("method")["error_m"].quantile(0.95).quantile(0.75)
    axes[0].set(xlim=(0, 1.2 * reach if reach > 0 else 1), ylim=(0, 1), ylabel="Queries within")
    axes[0].yaxis.set_major_formatter(PercentFormatter(1))
    handles = [Line2D([], [], **look) for look in looks.values()]
    figure.legend(handles, [plain(name, 30) for name in looks], loc="outside right center")
    return figure


@styled()
def mean_errors(series: Mapping[str, pd.DataFrame]) -> Figure:
    """A bar for each table of `method`, `mean_error_m`, `low_m` and `high_m`; best on top."""
    means = pd.concat(series.values()).groupby("method")["mean_error_m"].mean()
    methods = list(means.dropna().sort_values().index)
    figure = new_figure(0.9 + len(methods) * (0.12 + 0.13 * len(series)))
    ax, height = figure.subplots(), 0.76 / len(series)
    for number, (name, table) in enumerate(series.items()):
        rows = table.set_index("method").reindex(methods)
        y = np.arange(len(methods)) + (number - (len(series) - 1) / 2) * height
        ax.barh(y, rows["mean_error_m"], 0.92 * height, color=COLOURS[number], label=plain(name))
        ax.hlines(y, rows["low_m"], rows["high_m"], color="#1c232b", linewidth=1)
    ax.set_yticks(range(len(methods)), [plain(method) for method in methods])
    ax.set(xlabel="Mean horizontal error (m)", ylim=(len(methods) - 0.4, -0.6))
    ax.tick_params(axis="y", length=0)
    ax.grid(True, axis="x")
    if len(series) > 1:
        figure.legend(loc="outside upper right", ncols=len(series))
    return figure


@styled()
def error_over_time(by_day: pd.DataFrame, column_width: bool = False) -> Figure:
    """A line for each method, from a table of `method`, `day` and the mean error's interval."""
    ranked = by_day.groupby("method")["mean_error_m"].mean().sort_values()
    looks = line_styles(list(ranked.index))
    figure = column_figure(2.2 + 0.1 * len(looks)) if column_width else new_figure()
    ax = figure.subplots()
    for method, look in looks.items():
        rows = by_day[by_day["method"] == method]
        ax.plot(rows["day"], rows["mean_error_m"], marker="o", markersize=3, **look)
        if len(looks) <= MAX_BANDS:
            band = rows["day"], rows["low_m"], rows["high_m"]
            ax.fill_between(*band, color=look["color"], alpha=0.12, linewidth=0)
    ax.set(xlabel="Days after the survey", ylabel="Mean error (m)", ylim=(0, None))
    ax.grid(True)
    handles, names = ax.get_lines(), [plain(name, 24) for name in looks]
    if column_width:
        figure.legend(handles, names, loc="outside lower center", ncols=2, fontsize=8)
    else:
        figure.legend(handles, names, loc="outside right center")
    return figure


def column_figure(height: float) -> Figure:
    """As wide as one column of a paper, so that its text needs no scaling there."""
    figure = new_figure(height)
    figure.set_figwidth(COLUMN_INCHES)
    return figure
