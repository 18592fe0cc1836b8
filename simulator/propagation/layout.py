"""A building packed into flat arrays with a grid index, and the queries that kernels make of it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from doorwave_base.kernels import inline, kernel
from simulator.plan.network import Piece
from simulator.scenario.elements import Construction

PATCH = 1.5  # metres of wall over which the ray tree sums the power around it
PIECE = np.dtype(
    [(name, "f8") for name in ("ax", "ay", "bx", "by", "nx", "ny")]
    + [(name, "i4") for name in ("surface", "door", "first_patch", "patches")]
)


class Layout(NamedTuple):
    """Pieces of wall, and for each storey a grid whose cells list the pieces that touch them."""

    pieces: NDArray[np.void]
    cell_start: NDArray[np.int32]
    cell_pieces: NDArray[np.int32]
    corner: float  # both coordinates of the grid's lower corner
    cell: float
    per_metre: float
    columns: int
    rows: int


def pack(
    storeys: Sequence[list[Piece]], surfaces: dict[Construction, int], size: tuple[float, float]
) -> Layout:
    """Index pieces that lie between the origin and `size`."""
    flat = [piece for storey in storeys for piece in storey]
    ends = np.array([piece[:2] for piece in flat]).reshape(-1, 2, 2)
    run = ends[:, 1] - ends[:, 0]
    length = np.hypot(*run.T)
    pieces = np.empty(len(flat), PIECE)
    pieces["ax"], pieces["ay"], pieces["bx"], pieces["by"] = ends.reshape(-1, 4).T
    pieces["nx"], pieces["ny"] = -run[:, 1] / length, run[:, 0] / length
    pieces["surface"] = [surfaces[piece.construction] for piece in flat]
    pieces["door"] = [piece.door for piece in flat]
    pieces["patches"] = np.ceil(length / PATCH)
    pieces["first_patch"] = np.cumsum(pieces["patches"]) - pieces["patches"]

    corner = -0.377  # off the round numbers that walls lie on
    width, depth = size[0] - 2 * corner, size[1] - 2 * corner
    cell = math.sqrt(width * depth / max(1, *map(len, storeys)))
    columns, rows = math.ceil(width / cell), math.ceil(depth / cell)
    y, x = corner + cell * np.mgrid[:rows, :columns].reshape(2, -1)
    boxes = shapely.STRtree(shapely.box(x - 1e-4, y - 1e-4, x + cell + 1e-4, y + cell + 1e-4))
    piece, box = boxes.query(shapely.linestrings(ends), "intersects")
    box += np.repeat(np.arange(len(storeys)), list(map(len, storeys)))[piece] * rows * columns
    order = np.lexsort((piece, box))
    start = np.searchsorted(box[order], np.arange(len(storeys) * rows * columns + 1))
    return Layout(
        pieces,
        start.astype(np.int32),
        piece[order].astype(np.int32),
        corner,
        cell,
        1 / cell,
        columns,
        rows,
    )


@inline
def _meets(piece: np.void, x: float, y: float, ux: float, uy: float) -> float:
    """Distance along a line to the piece, or infinity.

    An end exactly on the line counts as left of it for every piece that shares it, so a line
    through a joint is neither let through nor stopped twice.
    """
    ax, ay, bx, by = piece["ax"] - x, piece["ay"] - y, piece["bx"] - x, piece["by"] - y
    side_a, side_b = ux * ay - uy * ax, ux * by - uy * bx
    distance = (ax * by - ay * bx) / (side_b - side_a)
    return distance if (side_a >= 0) != (side_b >= 0) else math.inf


@inline
def _cell_of(layout: Layout, coordinate: float, count: int) -> int:
    return int(min(max((coordinate - layout.corner) * layout.per_metre, 0.0), count - 1.0))


@inline
def next_wall(
    layout: Layout,
    storey: int,
    line: tuple[float, float, float, float],
    start: float,
    stop: float,
    previous: int,
) -> tuple[int, float]:
    """The first piece after `previous`, between two distances along a line, or -1."""
    x, y, ux, uy = line
    column = _cell_of(layout, x + start * ux, layout.columns)
    row = _cell_of(layout, y + start * uy, layout.rows)
    per_x, per_y = layout.cell / max(abs(ux), 1e-30), layout.cell / max(abs(uy), 1e-30)
    step_x, step_y = 1 if ux >= 0 else -1, 1 if uy >= 0 else -1
    exit_x = (column + (ux >= 0) - (x - layout.corner) * layout.per_metre) * step_x * per_x
    exit_y = (row + (uy >= 0) - (y - layout.corner) * layout.per_metre) * step_y * per_y
    found, nearest = -1, stop
    while 0 <= column < layout.columns and 0 <= row < layout.rows:
        cell = (storey * layout.rows + row) * layout.columns + column
        for slot in range(layout.cell_start[cell], layout.cell_start[cell + 1]):
            index = layout.cell_pieces[np.uint32(slot)]
            distance = _meets(layout.pieces[np.uint32(index)], x, y, ux, uy)
            # Pieces that meet the line at one point are taken in the order of their index.
            later = (distance > start) | ((distance == start) & (index > previous))
            if later & (distance < nearest) & (index != previous):
                found, nearest = index, distance
        if nearest <= min(exit_x, exit_y):
            break
        if exit_x < exit_y:
            column, exit_x = column + step_x, exit_x + per_x
        else:
            row, exit_y = row + step_y, exit_y + per_y
    return found, nearest


@inline
def side_of(piece: np.void, x: float, y: float) -> float:
    """Signed distance from the piece's line."""
    return (x - piece["ax"]) * piece["nx"] + (y - piece["ay"]) * piece["ny"]


@inline
def share_along(piece: np.void, x: float, y: float) -> float:
    """The piece's nearest point, from 0 at one end to 1 at the other."""
    dx, dy = piece["bx"] - piece["ax"], piece["by"] - piece["ay"]
    share = ((x - piece["ax"]) * dx + (y - piece["ay"]) * dy) / (dx * dx + dy * dy)
    return min(max(share, 0.0), 1.0)


@kernel
def nearest_walls(
    layout: Layout, storey: int, xy: NDArray[np.float64], clearance: NDArray[np.float64]
) -> None:
    """Lower each point's `clearance` to its distance from the nearest piece."""
    for point in range(len(xy)):
        x, y, reach = xy[point, 0], xy[point, 1], clearance[point]
        first = _cell_of(layout, x - reach, layout.columns)
        last = _cell_of(layout, x + reach, layout.columns)
        for row in range(
            _cell_of(layout, y - reach, layout.rows), _cell_of(layout, y + reach, layout.rows) + 1
        ):
            cells = (storey * layout.rows + row) * layout.columns
            for slot in range(
                layout.cell_start[cells + first], layout.cell_start[cells + last + 1]
            ):
                piece = layout.pieces[layout.cell_pieces[slot]]
                share = share_along(piece, x, y)
                dx = piece["ax"] + share * (piece["bx"] - piece["ax"]) - x
                dy = piece["ay"] + share * (piece["by"] - piece["ay"]) - y
                clearance[point] = min(clearance[point], math.sqrt(dx * dx + dy * dy))
