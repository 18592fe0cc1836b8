"""Results against the setting that a sweep varied."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator, PercentFormatter

from doorwave.figures.labels import wrapped
from doorwave.figures.style import INK, add_legend, line_styles, new_figure, styled

DURATIONS = [*10.0 ** np.arange(-6, 2), 60, 600, 3600, 86_400, 30 * 86_400, 31_557_600]
HIGHEST_DECADES = 3  # a log axis ends this far above what was measured; projections run off it
MAX_TICKS = 12
PROJECTED: dict[str, Any] = {"linestyle": ":", "marker": "o", "markerfacecolor": "white"}


@styled()
def trend(
    results: pd.DataFrame,
    column: str,
    title: str,
    tick: Callable[[float], str],
    budgets: Mapping[str, float],
) -> Figure:
    """A line for each method, and a level one for each budget. The setting is the first column."""
    looks = line_styles(list(results["method"].unique()))
    for look, size in zip(looks.values(), np.linspace(6, 3, len(looks)), strict=True):
        look |= {"marker": "o", "markersize": size}  # so that equal results do not hide each other
    figure = new_figure()
    ax = figure.subplots()
    x = _setting_axis(ax, results.iloc[:, 0])
    known = results.assign(x=x).sort_values("x").dropna(subset=column)
    for method, rows in known.groupby("method", sort=False):
        _draw(ax, rows, column, looks[method])
    measured = known.loc[known["status"] == "ok", column]
    if column == "mean_error_m":
        ax.set_ylim(0, 1.1 * ax.get_ylim()[1])
    elif column.endswith("door_accuracy"):
        ax.set_ylim(min(0.45, measured.min() - 0.02), 1)
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    elif (known[column] > 0).any():
        ax.set_yscale("log")
        if measured.max() > 0:
            top = min(known[column].max(), measured.max() * 10**HIGHEST_DECADES)
            ax.set_ylim(measured[measured > 0].min() / 3, 3 * max([top, *budgets.values()]))
        if "seconds" in column:
            ax.yaxis.set_major_locator(FixedLocator(DURATIONS))
        ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: tick(value)))
    looks = {name: look for name, look in looks.items() if (known["method"] == name).any()}
    if (known["status"] == "projected").any():
        looks["projected"] = PROJECTED | {"color": "#5c6670", "markersize": 4}
    for (name, limit), dash in zip(budgets.items(), ("-", "--"), strict=False):
        look = looks[f"{name}, {tick(limit)}"] = {"color": INK, "linestyle": dash, "linewidth": 0.8}
        ax.axhline(limit, **look)
    _finish(ax, title)
    add_legend(figure, looks)
    return figure


@styled()
def states_seen(states: pd.DataFrame) -> Figure:
    """How many door states there are, and how many the survey saw."""
    figure = new_figure()
    ax = figure.subplots()
    x = _setting_axis(ax, states["doors"])
    ax.semilogy(x, states["states"], "o-", markersize=4, color=INK, label="all, 2^H")
    ax.semilogy(x, states["states_seen"], "o-", markersize=4, label="seen in the survey")
    ax.update_datalim([(x.min(), 1), (x.min(), 10)])  # less than a decade may hold no tick
    ax.legend()
    _finish(ax, "Door states")
    return figure


@styled()
def hours_needed(states: pd.DataFrame) -> Figure:
    """How long a survey must wait to see every door state."""
    figure = new_figure()
    ax = figure.subplots()
    x = _setting_axis(ax, states["doors"])
    wait = states["survey_hours_needed"].where(states["survey_hours_needed"] > 0)
    ax.plot(x, wait, markersize=4, color=INK, label="projected", **PROJECTED)
    seen = wait.where(states["states_seen_share"] == 1)
    ax.plot(x, seen, "o-", markersize=4, color=INK, label="measured")
    ax.legend()
    if wait.notna().any():
        ax.set_yscale("log")
    _finish(ax, "Hours to see every state")
    return figure


def _setting_axis(ax: Axes, setting: pd.Series) -> pd.Series:
    """Where each row goes: numbers at their value, and words in their order."""
    numeric = pd.api.types.is_numeric_dtype(setting) and not pd.api.types.is_bool_dtype(setting)
    x = setting.astype(float) if numeric else pd.Series(pd.factorize(setting)[0], setting.index)
    if x.min() > 0 and x.max() >= 8 * x.min():
        ax.set_xscale("log")
    place = np.log(x) if ax.get_xscale() == "log" else x
    ticks: list[Any] = []
    for row in place.sort_values(ascending=False).index:
        if not ticks or place[ticks[-1]] - place[row] > np.ptp(place) / MAX_TICKS:
            ticks.append(row)
    ax.set_xticks(x[ticks], [wrapped(value, 10) for value in setting[ticks]])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.update_datalim([(x.min(), 1), (x.max(), 1)], updatey=False)
    ax.set_xlabel("Moving doors" if setting.name == "doors" else wrapped(setting.name, 36))
    return x


def _draw(ax: Axes, rows: pd.DataFrame, column: str, look: dict[str, Any]) -> None:
    ran = rows["status"] == "ok"
    if not ran.all():
        ax.plot(rows["x"], rows[column], **look | PROJECTED)
    ax.plot(rows["x"], rows[column].where(ran), **look)
    if column == "mean_error_m":
        band = rows["x"], rows["low_m"], rows["high_m"]
        ax.fill_between(*band, color=look["color"], alpha=0.12, linewidth=0)


def _finish(ax: Axes, title: str) -> None:
    ax.yaxis.set_minor_locator(NullLocator())
    ax.set_ylabel(title)
    ax.grid(True)
