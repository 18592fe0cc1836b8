"""A benchmark's ranking, and what breaks each method."""

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from doorwave.figures.errors import row_for_each
from doorwave.figures.style import COLOURS, INK, styled

MAX_SHADED_RATIO = 3.0  # a method whose error triples is broken; darker adds nothing
MUTED = "#a9b4c0"


@styled()
def ranking(overall: pd.DataFrame) -> Figure:
    """Each method's overall error and its interval. Those that were given more are grey."""
    figure, ax = row_for_each(overall["method"], 0.18, 0.6)
    y = np.arange(len(overall))
    colours = [MUTED if given else COLOURS[0] for given in overall["given"]]
    ax.barh(y, overall["overall_error_m"], 0.7, color=colours)
    ax.hlines(y, overall["low_m"], overall["high_m"], color=INK, linewidth=1)
    ax.set_xlabel("Overall error (m)")
    ax.grid(True, axis="x")
    return figure


@styled()
def breakdown(ratios: pd.DataFrame) -> Figure:
    """A grid of methods by tracks, shaded by how many times each method's error grows."""
    figure, ax = row_for_each(ratios.index, 0.19, 1.2)
    norm = LogNorm(1, MAX_SHADED_RATIO, clip=True)
    edges = (np.arange(count + 1) - 0.5 for count in reversed(ratios.shape))
    ax.pcolormesh(*edges, ratios.to_numpy(), cmap="OrRd", norm=norm, edgecolors="white", lw=0.5)
    for (row, column), ratio in np.ndenumerate(ratios.to_numpy()):
        if np.isfinite(ratio):
            text = f"{ratio:.1f}" if ratio < 10 else f"{ratio:.0f}"
            colour = "white" if norm(ratio) > 0.6 else INK
            ax.text(column, row, text, ha="center", va="center", size=7, color=colour)
    ax.set_xticks(range(ratios.shape[1]), ratios.columns, rotation=90, fontsize=8)
    ax.set_xlabel("Error, as a multiple of the quiet track's", fontsize=8)
    ax.xaxis.tick_top()
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return figure
