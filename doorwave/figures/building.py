"""A run's building: its plan, its radio map with doors closed and open, and one link's trace."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from doorwave.figures.plan import CLOSED, OPEN, WALL, draw_plan, draw_radio_map, plan_legend
from doorwave.figures.style import COLOURS, WIDTH, new_figure, plain, styled
from doorwave.report.showcase import Showcase
from localization.papers.fingerprints import MIN_RPCA_SCANS, MISSING_DBM
from localization.papers.rpca import denoise
from simulator import Scenario

MAX_FLOORS = 6
MANY_POINTS = 2000  # more are drawn as pixels, to keep the file small


def _side_by_side(scenario: Scenario, count: int, extra: float) -> tuple[Figure, Sequence[Axes]]:
    x0, y0, x1, y1 = scenario.bounds
    aspect = float(np.clip((y1 - y0 + 1) / (x1 - x0 + 1), 0.12, 0.9))
    columns = 1 if count == 1 or aspect < 0.4 else 2
    rows = math.ceil(count / columns)
    figure = new_figure(rows * (min((WIDTH - 1.5) / columns * aspect, 5) + 0.5) + extra)
    return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


@styled()
def campaign(scenario: Scenario, data: xr.DataTree) -> Figure:
    """The plan of the lowest storeys, with the reference points and test points."""
    floors = scenario.floors[:MAX_FLOORS]
    figure, axes = _side_by_side(scenario, len(floors), 0.4)
    looks = {"survey": ("o", COLOURS[0], "Reference point"), "test": (".", "#9aa3ad", "Test point")}
    for ax, floor in zip(axes, floors, strict=True):
        for group, (marker, colour, _) in looks.items():
            here = data[group]["floor"].to_numpy() == floor
            x, y = np.unique([data[group][axis].to_numpy()[here] for axis in "xy"], axis=1)
            size, many = (3.5 if len(x) < 300 else 1.5), len(x) > MANY_POINTS
            ax.plot(x, y, marker, color=colour, markersize=size, zorder=1, rasterized=many)
        draw_plan(ax, scenario, floor)
        ax.set_title(f"Floor {floor}" if len(floors) > 1 else "")
    keys: list[Artist] = [
        Line2D([], [], ls="", marker=m, color=c, ms=4, label=name) for m, c, name in looks.values()
    ]
    keys.append(Line2D([], [], ls="", marker="^", mfc="white", mec=WALL, label="Access point"))
    if scenario.doors:
        keys.append(Line2D([], [], color=CLOSED, linewidth=3, label="Door"))
    keys += plan_legend(scenario)
    figure.legend(handles=keys, loc="outside lower center", ncols=min(len(keys), 7))
    return figure


@styled()
def closed_and_open(show: Showcase, power_range: tuple[float, float]) -> Figure:
    """One access point's map on the storey of the shown link, whose receiver is ringed."""
    scenario = show.radio_map.scenario
    floor = int(scenario.floor_at(show.position[2]))
    titles = ["All doors closed", "All doors open"] if scenario.doors else [""]
    figure, axes = _side_by_side(scenario, len(titles), 0.1)
    for is_open, (ax, title) in enumerate(zip(axes, titles, strict=True)):
        state = scenario.door_state(scenario.door_names if is_open else ())
        values = show.radio_map.rss_array(state)[0, :, show.ap]
        image = draw_radio_map(ax, show.radio_map, values, floor)
        image.set_clim(power_range)
        draw_plan(ax, scenario, floor, state)
        ax.plot(*show.position[:2], "o", mfc="none", mec="white", markersize=8, mew=1.5)
        ax.set_title(title)
    figure.colorbar(image, ax=axes, label="Mean power (dBm)", shrink=0.85)
    return figure


@styled()
def link_trace(show: Showcase) -> Figure:
    """Readings, and RPCA's low-rank part of each door state's series, as MF-NB computes it."""
    figure = new_figure(3.2)
    ax, filled = figure.subplots(), np.nan_to_num(show.rss, nan=MISSING_DBM)
    low_rank = np.full(len(filled), np.nan)
    for state in (False, True):
        if len(scans := np.flatnonzero(show.door_open == state)) >= MIN_RPCA_SCANS:
            cleaned = denoise(filled[scans])
            low_rank[scans[: len(cleaned)]] = cleaned
    if show.door is not None:
        changes = np.flatnonzero(np.diff(np.r_[False, show.door_open, False]))
        starts, ends = np.append(show.hours, show.hours[-1])[changes].reshape(-1, 2).T
        band: Any = {"color": OPEN, "alpha": 0.14, "lw": 0, "transform": ax.get_xaxis_transform()}
        label = f"Door {plain(show.door)} open"
        ax.broken_barh(list(zip(starts, ends - starts, strict=True)), (0, 1), label=label, **band)
    dots: Any = {"markersize": 2.5, "markeredgewidth": 0, "rasterized": True}
    heard = ~np.isnan(show.rss)
    ax.plot(show.hours, show.rss, "o", color="#8a929a", label="Reading", **dots)
    ax.plot(show.hours[~heard], filled[~heard], "o", color=COLOURS[1], label="Not heard", **dots)
    ax.plot(show.hours, low_rank, color=COLOURS[0], linewidth=0.6, label="After RPCA")
    ax.set(xlabel="Hours", ylabel="RSS (dBm)")
    ax.margins(x=0)
    figure.legend(loc="outside upper right", ncols=4, markerscale=2)
    return figure
