"""The two papers' figures, drawn from our studies."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from doorwave.figures.labels import wrapped
from doorwave.figures.plan import draw_plan
from doorwave.figures.style import COLOURS, PAGE_INCHES, new_figure, styled
from simulator import Scenario

GREY = "#aab2ba"


def _trace(ax: Axes, link: xr.Dataset, colour: str) -> None:
    hours = link["time"] / 3600
    ax.plot(hours, link["raw_dbm"], ".", ms=2, color=colour, label="Readings", rasterized=True)
    where = f"{wrapped(link['ap'].item())} at ({link['x']:g}, {link['y']:g})"
    ax.set(title=where, xlabel="Time (h)", ylabel="RSS (dBm)", xlim=(0, hours[-1] or None))


@styled()
def two_levels(link: xr.Dataset) -> Figure:
    """A link's trace, its median with the door closed and open, and when the door was open."""
    figure = new_figure(3, PAGE_INCHES)
    ax, is_open = figure.subplots(), link["door_open"].values
    _trace(ax, link, COLOURS[0])
    for state, name, dash in (is_open, "open", "-"), (~is_open, "closed", "--"):
        if state.any():
            level = float(link["raw_dbm"][state].median())
            ax.axhline(level, color=COLOURS[1], linestyle=dash, label=f"{name}: {level:.0f} dBm")
    shade = {"color": "#e9edf1", "step": "post", "linewidth": 0, "zorder": 0}
    label, height = f"{wrapped(link['door'].item())} is open", ax.get_xaxis_transform()
    ax.fill_between(link["time"] / 3600, 0, is_open, transform=height, label=label, **shade)  # type: ignore[arg-type]
    figure.legend(loc="outside upper right", ncols=4, markerscale=3)
    return figure


@styled()
def closed_and_open(scenario: Scenario, map_dbm: xr.DataArray) -> Figure:
    figure = new_figure(2.8, PAGE_INCHES)
    axes = figure.subplots(1, 2, sharey=True)
    maps = map_dbm.set_index(cell=["cell_y", "cell_x"]).unstack("cell")
    x, y, limits = maps["cell_x"], maps["cell_y"], (float(maps.min()), float(maps.max()))
    for ax, doors in zip(axes, ("closed", "open"), strict=True):
        mesh = ax.pcolormesh(x, y, maps.sel(doors=doors), clim=limits, rasterized=True)
        draw_plan(
            ax,
            scenario,
            map_dbm.floor,
            np.full(len(scenario.doors), doors == "open"),
            transmitter=map_dbm.ap,
        )
        ax.set_title(f"{wrapped(map_dbm.ap)}, doors {doors}")
    figure.colorbar(mesh, ax=axes, label="Mean power (dBm)", shrink=0.8)
    return figure


@styled()
def denoising(link: xr.Dataset, table: pd.DataFrame) -> Figure:
    """A trace before and after RPCA, and each access point's deviation at that point."""
    figure = new_figure(3.2, PAGE_INCHES)
    left, right = figure.subplots(1, 2, width_ratios=[3, 2])
    _trace(left, link, GREY)
    left.plot(link["time"] / 3600, link["denoised_dbm"], ".", ms=2, label="RPCA", rasterized=True)
    figure.legend(loc="outside upper right", ncols=2, markerscale=4)
    x = np.arange(len(table))
    right.bar(x - 0.2, table["raw_deviation_db"], 0.4, color=GREY)
    right.bar(x + 0.2, table["denoised_deviation_db"], 0.4, color=COLOURS[0])
    right.set_xticks(x, [wrapped(name, 12) for name in table["access_point"]], rotation=90)
    right.set(title="Every access point there", ylabel="Standard deviation (dB)")
    return figure


@styled()
def two_devices(signals: xr.Dataset) -> Figure:
    figure = new_figure(3, PAGE_INCHES)
    first, second = (wrapped(name, 20) for name in signals["ap"].values)
    panels = {
        f"RSS of {first} (dBm)": signals["rss_dbm"].isel(ap=0),
        f"{first} minus {second} (dB)": signals["rssd_db"],
    }
    for ax, (title, values) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        lines = ax.plot(1 + np.arange(len(values)), values, marker="o", markersize=3)
        gap = float(abs(values.diff("device")).max())
        ax.set(title=f"At most {gap:.1f} dB apart", xlabel="Test point", ylabel=title)
        ax.grid(True)
    figure.legend(lines, ["Survey's device", "Other device"], loc="outside upper right", ncols=2)
    return figure


@styled()
def across_conditions(
    table: pd.DataFrame, series: Mapping[str, str], label: str, published: float | None = None
) -> Figure:
    """A row per condition, with a dot for each of `series`: column to name."""
    figure = new_figure(1.2 + 0.22 * len(table), PAGE_INCHES)
    ax, rows = figure.subplots(), np.arange(len(table))
    for (column, name), marker in zip(series.items(), "osD^v", strict=False):
        ax.plot(table[column], rows, marker, markersize=5, label=name)
    ax.axvline(0, color="#4a525a", linewidth=0.8)
    if published is not None:
        ax.axvline(published, color="#4a525a", linestyle="--", linewidth=1, label="Published")
    names = (table["varied"] + ": " + table["setting"]).str.removeprefix("nothing: ")
    ax.set_yticks(rows, names)
    ax.set(xlabel=label, ylim=(len(table) - 0.5, -0.5))
    ax.grid(True)
    figure.legend(loc="outside upper right", ncols=3)
    return figure
