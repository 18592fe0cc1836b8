"""Uniform grids over the plan, and the cells of one that lie near a stretch of line."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import inline


class Grid(NamedTuple):
    """Cells, numbered row by row. Those on the border take what lies beyond it."""

    x: float  # the lower corner
    y: float
    width: float  # of a cell
    depth: float
    columns: int
    rows: int


def cells_of(grid: Grid, xy: NDArray[np.float64]) -> NDArray[np.int64]:
    """The cell of each point inside the grid."""
    column, row = ((xy - grid[:2]) / grid[2:4]).astype(np.int64).T
    return row * grid.columns + column


def sort_into_cells(cells: NDArray[np.int64], count: int) -> tuple[NDArray, NDArray]:
    """The order that groups items by cell, and where each of `count` cells starts in it."""
    order = np.argsort(cells, kind="stable")
    return order, np.searchsorted(cells[order], np.arange(count + 1)).astype(np.uint32)


@inline
def column_and_row(grid: Grid, x: float, y: float) -> tuple[int, int]:
    column = min(max((x - grid.x) * (1 / grid.width), 0.0), grid.columns - 1.0)
    row = min(max((y - grid.y) * (1 / grid.depth), 0.0), grid.rows - 1.0)
    return int(column), int(row)


@inline
def _span(low: float, high: float, count: int) -> tuple[int, int]:
    """The half-open range of cells that an interval touches, in units of cells."""
    first = min(max(low, 0.0), float(count))
    return int(first), int(min(max(high + 1, first), float(count)))


class Strip(NamedTuple):
    """A rectangle round a stretch of line, in units of a grid's cells."""

    low_x: float  # where the line is lowest
    low_y: float
    rise: float  # from there to its other end
    run_per_rise: float
    pad_x: float  # how far the rectangle reaches from the line
    pad_y: float


@inline
def strip_round(grid: Grid, beam: np.void, margin: float) -> Strip:
    """A strip that holds a beam, and all within `margin` of its sides."""
    per_x, per_y, ux, uy = 1 / grid.width, 1 / grid.depth, beam["ux"], beam["uy"]
    if abs(uy) < 1e-9:
        uy = 1e-9
    # The furthest cell, along the beam, is in a corner of the grid.
    corner_x = grid.x + (grid.width * grid.columns if ux > 0 else 0.0)
    corner_y = grid.y + (grid.depth * grid.rows if uy > 0 else 0.0)
    near, last = beam["near"], (corner_x - beam["x"]) * ux + (corner_y - beam["y"]) * uy
    far = max(min(beam["far"], last), near)
    reach = margin + far * beam["flare"]
    lowest = near if uy > 0 else far
    return Strip(
        (beam["x"] + lowest * ux - grid.x) * per_x,
        (beam["y"] + lowest * uy - grid.y) * per_y,
        (far - near) * abs(uy) * per_y,
        ux * per_x / (uy * per_y),
        reach * abs(uy) * per_x,
        reach * abs(ux) * per_y,
    )


@inline
def rows_near(grid: Grid, strip: Strip) -> tuple[int, int]:
    """The half-open range of rows that a strip touches."""
    return _span(strip.low_y - strip.pad_y, strip.low_y + strip.rise + strip.pad_y, grid.rows)


@inline
def cells_near(grid: Grid, strip: Strip, row: int) -> tuple[int, int]:
    """The half-open range of cells in one row that a strip touches."""
    bottom = min(max(row - strip.low_y - strip.pad_y, 0.0), strip.rise) * strip.run_per_rise
    top = min(max(row + 1 - strip.low_y + strip.pad_y, 0.0), strip.rise) * strip.run_per_rise
    left, right = min(bottom, top) - strip.pad_x, max(bottom, top) + strip.pad_x
    first, last = _span(strip.low_x + left, strip.low_x + right, grid.columns)
    return row * grid.columns + first, row * grid.columns + last
