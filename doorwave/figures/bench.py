"""A benchmark's figures, each as wide as one column of a paper."""

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from doorwave.figures.errors import column_figure
from doorwave.figures.style import COLOURS, plain, styled

MAX_SHADED_RATIO = 3.0  # a method whose error triples is broken; darker adds nothing
INK, MUTED = "#1c232b", "#a9b4c0"


@styled()
def ranking(overall: pd.DataFrame) -> Figure:
    """Each method's overall error and its interval. Those that were given more are grey."""
    figure = column_figure(0.6 + 0.18 * len(overall))
    ax, y = figure.subplots(), np.arange(len(overall))
    colours = [MUTED if given else COLOURS[0] for given in overall["given"]]
    ax.barh(y, overall["overall_error_m"], 0.7, color=colours)
    ax.hlines(y, overall["low_m"], overall["high_m"], color=INK, linewidth=1)
    ax.set_yticks(y, [plain(method, 22) for method in overall["method"]], fontsize=8)
    ax.set(xlabel="Overall error (m)", ylim=(len(overall) - 0.4, -0.6))
    ax.tick_params(axis="y", length=0)
    ax.grid(True, axis="x")
    return figure


@styled()
def breakdown(ratios: pd.DataFrame) -> Figure:
    """A grid of methods by tracks, shaded by how many times each method's error grows."""
    figure = column_figure(0.9 + 0.19 * len(ratios))
    ax = figure.subplots()
    norm = LogNorm(1, MAX_SHADED_RATIO, clip=True)
    ax.pcolormesh(ratios.to_numpy(), cmap="OrRd", norm=norm, edgecolors="white", linewidth=0.5)
    for (row, column), ratio in np.ndenumerate(ratios.to_numpy()):
        if np.isfinite(ratio):
            text = f"{ratio:.1f}" if ratio < 10 else f"{ratio:.0f}"
            colour = "white" if norm(ratio) > 0.6 else INK
            ax.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=7, color=colour)
    methods = [plain(method, 16) for method in ratios.index]
    ax.set_yticks(np.arange(len(methods)) + 0.5, methods, fontsize=8)
    ax.set_xticks(np.arange(ratios.shape[1]) + 0.5, ratios.columns, rotation=90, fontsize=8)
    ax.xaxis.tick_top()
    ax.invert_yaxis()
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return figure
