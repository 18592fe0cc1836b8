"""The look that all figures share, and saving them."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.rcsetup import cycler

from doorwave.figures import check_picture
from doorwave.figures.labels import FAMILY, add_fonts, line_count, wrapped

COLOURS = ["#1f5fa8", "#d9622b", "#2a9068", "#8b55b0", "#b8900f", "#3aa6c9", "#c2456f", "#5c6670"]
INK = "#1c232b"
COLUMN_INCHES = 3.5  # one column of IEEE's format, and about the width of a phone
PAGE_INCHES = 7.16  # both columns
LINE_INCHES = 0.14  # of small text
MAX_TWO_COLUMN_LETTERS = 19  # of a legend's names, side by side in one column of a paper
STYLE: Any = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#8a929a",
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "font.family": FAMILY,
    "font.size": 9,
    "grid.color": "#e4e7ea",
    "legend.columnspacing": 1.2,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "legend.labelspacing": 0.3,
    "lines.linewidth": 1.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "doorwave",
    "xtick.color": "#4a525a",
    "ytick.color": "#4a525a",
}
# So that equal figures are equal files.
NO_DATES = {".svg": {"Date": None, "Creator": None}, ".pdf": {"CreationDate": None}}
Looks = Mapping[str, Mapping[str, Any]]
"""The properties of each name's line."""


@contextmanager
def styled() -> Iterator[None]:
    """Put `@styled()` on a function that draws."""
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        # `add_fonts` says so once, where Matplotlib would for each letter.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def new_figure(height: float = 2.5, width: float = COLUMN_INCHES) -> Figure:
    """At its size in a paper, so that its text needs no scaling there."""
    return Figure(figsize=(width, height), layout="constrained")


def line_styles(names: Sequence[str]) -> dict[str, dict[str, Any]]:
    """A distinct colour and dash for each name."""
    looks = [{"color": c, "linestyle": dash} for dash in ("-", "--", ":") for c in COLOURS]
    return dict(zip(names, map(dict, cycle(looks)), strict=False))


def add_legend(figure: Figure, looks: Looks) -> None:
    """Name the lines under a column's figure, which grows to make room."""
    columns = 2 if max(map(len, looks), default=0) <= MAX_TWO_COLUMN_LETTERS else 1
    names = [wrapped(name, 40 // columns) for name in looks]
    lines = sum(line_count([name]) for name in names)
    figure.set_figheight(figure.get_figheight() + LINE_INCHES * (1 + lines / columns))
    handles = [Line2D([], [], **look) for look in looks.values()]
    figure.legend(handles, names, loc="outside lower center", ncols=columns)


@styled()
def save_picture(figure: Figure, *paths: Path) -> None:
    """Write a figure to each path, in the format that its name ends in."""
    # Publishers ask for TrueType (42), but Matplotlib can embed other outlines only as Type 3.
    font_type = 3 if add_fonts(figure) else 42
    for path in paths:
        check_picture(path)
        undated = NO_DATES.get(path.suffix.lower())
        options: dict[str, Any] = {"metadata": undated} if undated else {}
        with mpl.rc_context({"pdf.fonttype": font_type}):
            figure.savefig(path, dpi=200, **options)
        figure.set_layout_engine("none")  # laying out again would cost as much as drawing
