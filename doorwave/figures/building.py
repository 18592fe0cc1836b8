"""A run's building: its plan, its radio map with doors closed and open, and one link's trace."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from doorwave.figures.labels import wrapped
from doorwave.figures.plan import (
    CLOSED,
    OPEN,
    WALL,
    add_keys,
    door_state_suffix,
    draw_plan,
    draw_radio_map,
    floor_suffix,
    plan_figure,
    plan_legend,
)
from doorwave.figures.showcase import Showcase
from doorwave.figures.style import COLOURS, new_figure, styled
from localization.papers.fingerprints import MIN_RPCA_SCANS, MISSING_DBM
from localization.papers.rpca import denoise
from simulator import Scenario

COLOUR_BAR_INCHES = 0.7
MANY_POINTS = 2000  # more are drawn as pixels, to keep the file small


@styled()
def campaign(scenario: Scenario, data: xr.DataTree, floor: int) -> Figure:
    """One floor's floor plan, with the reference points and test points."""
    figure, ax = plan_figure(scenario)
    looks = {"survey": ("o", COLOURS[0], "Reference point"), "test": (".", "#9aa3ad", "Test point")}
    for group, (marker, colour, _) in looks.items():
        here = data[group]["floor"].to_numpy() == floor
        x, y = np.unique([data[group][axis].to_numpy()[here] for axis in "xy"], axis=1)
        size, many = (2.5 if len(x) < 300 else 1.5), len(x) > MANY_POINTS
        ax.plot(x, y, marker, color=colour, markersize=size, zorder=1, rasterized=many)
    draw_plan(ax, scenario, floor)
    ax.set_title(wrapped(scenario.name + floor_suffix(scenario, floor), 34))
    keys: list[Artist] = [
        Line2D([], [], ls="", marker=m, color=c, ms=4, label=name) for m, c, name in looks.values()
    ]
    keys.append(Line2D([], [], ls="", marker="^", mfc="white", mec=WALL, label="Access point"))
    if scenario.doors:
        keys.append(Line2D([], [], color=CLOSED, linewidth=3, label="Door"))
    keys += plan_legend(scenario)
    add_keys(figure, keys)
    return figure


@styled()
def shown_map(show: Showcase, power_range: tuple[float, float], doors_open: bool) -> Figure:
    """One access point's map on the floor of the shown link, whose receiver is ringed."""
    scenario = show.radio_map.scenario
    floor, name = int(scenario.floor_at(show.position[2])), scenario.ap_names[show.ap]
    state = scenario.door_state(scenario.door_names if doors_open else ())
    figure, ax = plan_figure(scenario, COLOUR_BAR_INCHES)
    values = show.radio_map.rss_array(state)[0, :, show.ap]
    image = draw_radio_map(ax, show.radio_map, values, floor)
    image.set_clim(power_range)
    draw_plan(ax, scenario, floor, state, transmitter=name)
    ax.plot(*show.position[:2], "o", mfc="none", mec="white", markersize=8, mew=1.5)
    doors = door_state_suffix(scenario, state)
    ax.set_title(wrapped(name + floor_suffix(scenario, floor) + doors, 34))
    figure.colorbar(image, label="Mean power (dBm)", location="bottom", aspect=40, shrink=0.8)
    return figure


@styled()
def link_trace(show: Showcase) -> Figure:
    """Readings, and RPCA's low-rank part of each door state's series, as MF-NB computes it."""
    figure = new_figure(2.9)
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
        label = wrapped(f"Door {show.door} open", 22)
        ax.broken_barh(list(zip(starts, ends - starts, strict=True)), (0, 1), label=label, **band)
    dots: Any = {"markersize": 1.8, "markeredgewidth": 0, "rasterized": True}
    heard = ~np.isnan(show.rss)
    ax.plot(show.hours, show.rss, "o", color="#aab2ba", label="Reading", **dots)
    ax.plot(show.hours[~heard], filled[~heard], "o", color=COLOURS[1], label="Not heard", **dots)
    ax.plot(show.hours, low_rank, "o", color=COLOURS[0], label="After RPCA", **dots)
    name, (x, y) = show.radio_map.scenario.ap_names[show.ap], show.position[:2]
    title = wrapped(f"{name}, heard at ({x:.1f} m, {y:.1f} m)", 34)
    ax.set(title=title, xlabel="Time (h)", ylabel="RSS (dBm)")
    ax.margins(x=0)
    figure.legend(loc="outside lower center", ncols=2, markerscale=3)
    return figure
