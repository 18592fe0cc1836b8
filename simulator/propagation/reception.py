"""Reflected rays, collected at receivers.

A ray stands for a thin wedge, and a receiver for a window half a metre wide across it. The share
of the window that the wedge covers sums to exactly 1 over a tree, however dense it is. Neither
the window nor the wedge reaches across a wall.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import i64, inline, kernel
from simulator.propagation import elevation_bins as bins
from simulator.propagation.floor_images import look_up
from simulator.propagation.layout import Layout, next_wall
from simulator.propagation.paths import (
    FACTORS,
    REFLECTION,
    Paths,
    add_factor,
    add_path,
    arrive,
    opened,
)
from simulator.propagation.ray_tree import WINDOW, RayTree

CLEAR, WALLED = -1, -2
HEIGHT_STEP = 0.1  # receivers share a table of floor and ceiling bounces to this height
BLOCK = 1024  # receivers whose arrivals fit in the cache
BATCH = 4096  # rays tested against a block's box at a time


class ReceiverGrid(NamedTuple):
    """Nearby points on one storey, sorted into the cells of a grid, row by row."""

    xy: NDArray[np.float64]
    z: NDArray[np.float64]  # above their own floor
    level: NDArray[np.int64]  # into `heights`
    heights: NDArray[np.float64]
    cell_start: NDArray[np.int64]
    box: tuple[float, float, float, float]
    cell: tuple[float, float]  # narrow and tall: a row costs more than a few more points in it
    columns: int
    rows: int


def into_blocks(xy: NDArray[np.float64], index: NDArray[np.int64]) -> list[NDArray[np.int64]]:
    """Halve a set of points along its longer side until each part is a block."""
    if len(index) <= BLOCK:
        return [index]
    along = xy[index, np.ptp(xy[index], axis=0).argmax()]
    halves = np.array_split(index[np.argpartition(along, len(index) // 2)], 2)
    return [block for half in halves for block in into_blocks(xy, half)]


def gather(
    xy: NDArray[np.float64], z: NDArray[np.float64]
) -> tuple[ReceiverGrid, NDArray[np.int64]]:
    """One block as `ReceiverGrid`, and the order that they are in."""
    low, high = xy.min(axis=0), xy.max(axis=0)
    width, depth = high - low
    spacing = max(math.sqrt(width * depth / len(xy)), max(width, depth) / len(xy), WINDOW)
    cell = float(spacing / 2), float(spacing * 2.5)
    column, row = ((xy - low) / cell).astype(np.int64).T
    columns, rows = int(column.max()) + 1, int(row.max()) + 1
    cells = row * columns + column
    order = np.argsort(cells, kind="stable")
    steps, level = np.unique(np.round(z[order] / HEIGHT_STEP), return_inverse=True)
    start = np.searchsorted(cells[order], np.arange(rows * columns + 1))
    box = (*low.tolist(), *high.tolist())
    heights = steps * HEIGHT_STEP
    return ReceiverGrid(xy[order], z[order], level, heights, start, box, cell, columns, rows), order


@inline
def _ahead_of(layout: Layout, wall: int, ray: np.void) -> tuple[float, float, float]:
    """(a, b, c) such that a x + b y + c is positive past the wall's line, going with the ray."""
    if wall < 0:
        return 0.0, 0.0, -1.0
    piece = layout.pieces[wall]
    sign = math.copysign(1.0, ray["ux"] * piece["nx"] + ray["uy"] * piece["ny"])
    a, b = sign * piece["nx"], sign * piece["ny"]
    return a, b, -a * piece["ax"] - b * piece["ay"]


@inline
def _sideways(layout: Layout, storey: int, ray: np.void, x: float, y: float, along: float) -> int:
    """What parts a point from a ray that passes beside it: `CLEAR`, `WALLED`, or a door."""
    dx, dy = ray["x"] + along * ray["ux"] - x, ray["y"] + along * ray["uy"] - y
    gap = math.sqrt(dx * dx + dy * dy) + 1e-12
    piece = next_wall(layout, storey, (x, y, dx / gap, dy / gap), 0.0, gap, i64(-1))[0]
    if not ray["start"] < along < ray["stop"]:  # past its end, it must face the wall there
        end = ray["leaves"] if along <= ray["start"] else ray["hits"]
        return CLEAR if piece == end else WALLED
    if piece < 0:
        return CLEAR
    return layout.pieces[piece]["door"] if layout.pieces[piece]["door"] >= 0 else WALLED


@inline
def _cells(low: float, high: float, per_metre: float, count: int) -> tuple[int, int]:
    """The half-open range of cells that an interval touches."""
    first = min(max(low * per_metre, 0.0), float(count))
    return int(first), int(min(max(high * per_metre + 1, first), float(count)))


@inline
def _place(ray: np.void, x: float, y: float) -> tuple[float, float]:
    """Distance along the ray from the source's image, and to one side of it."""
    dx, dy = x - ray["x"], y - ray["y"]
    return dx * ray["ux"] + dy * ray["uy"], abs(dy * ray["ux"] - dx * ray["uy"])


@inline
def _near_ray(
    layout: Layout, ray: np.void, spread: float, receivers: ReceiverGrid, near: NDArray[np.int32]
) -> int:
    """List the receivers between the ray's two walls whose window may touch its wedge."""
    x0, y0, x1, y1 = receivers.box
    sx, sy, ux, uy = ray["x"] - x0, ray["y"] - y0, ray["ux"], ray["uy"]
    beyond = _place(ray, x1 if ux > 0 else x0, y1 if uy > 0 else y0)[0]
    start, stop = ray["start"] - ray["lead"], ray["stop"] + ray["overhang"]
    end = min(stop, beyond + 1e-6)
    reach = WINDOW + end * spread / 2 + 1e-6
    ya, yb, pad_x, pad_y = sy + start * uy, sy + end * uy, reach * abs(uy), reach * abs(ux)
    per_y, (width, depth) = 1 / (uy if abs(uy) > 1e-12 else 1e-12), receivers.cell
    a0, b0, c0 = _ahead_of(layout, i64(ray["leaves"]), ray)
    a1, b1, c1 = _ahead_of(layout, i64(ray["hits"]), ray)
    if max(a0 * x0, a0 * x1) + max(b0 * y0, b0 * y1) + c0 <= 0:
        return 0  # all are behind it, as they are for a ray that leaves the building
    first, last = _cells(min(ya, yb) - pad_y, max(ya, yb) + pad_y, 1 / depth, receivers.rows)
    count, columns, starts = 0, receivers.columns, receivers.cell_start
    for row in range(first, last):
        xa = sx + ux * min(max((row * depth - sy - pad_y) * per_y, start), end)
        xb = sx + ux * min(max((row * depth + depth - sy + pad_y) * per_y, start), end)
        left, right = _cells(min(xa, xb) - pad_x, max(xa, xb) + pad_x, 1 / width, columns)
        for receiver in range(starts[row * columns + left], starts[row * columns + right]):
            x, y = receivers.xy[np.uint64(receiver), 0], receivers.xy[np.uint64(receiver), 1]
            along, across = _place(ray, x, y)
            near[np.uint64(count)] = receiver
            count += (
                (across < WINDOW + along * spread / 2)
                & (along > start)
                & (along < stop)
                & (a0 * x + b0 * y + c0 > 0)
                & (a1 * x + b1 * y + c1 < 0)
            )
    return count


@inline
def _path_of(tree: RayTree, index: int, beside: int, found: Paths) -> int:
    """A ray as a path. If `beside` is a door, the edge of the wedge reaches through it."""
    first, doorway = found.used[FACTORS], i64(tree.rays[index]["doorway"])
    if beside >= 0:
        add_factor(found, opened(beside), 0.0)
    while doorway >= 0:
        met = tree.doorways[doorway]
        add_factor(found, i64(met["required"]), np.float64(met["if_blocked"]))
        doorway = i64(met["previous"])
    return add_path(found, first, i64(REFLECTION), index)


@inline
def _in_box(tree: RayTree, first: int, box: tuple[float, ...], chosen: NDArray[np.int32]) -> int:
    """List the rays of one batch that come near a box."""
    extent, count = tree.extent, 0
    x0, y0, x1, y1 = box
    for index in range(first, min(first + BATCH, tree.used[0])):
        i = np.uint64(index)
        chosen[np.uint64(count)] = index
        count += (
            (extent[0, i] < x1) & (extent[1, i] < y1) & (extent[2, i] > x0) & (extent[3, i] > y0)
        )
    return count


@kernel
def receive(
    layout: Layout,
    storey: int,
    tree: RayTree,
    receivers: ReceiverGrid,
    clearance: NDArray[np.float64],
    table: NDArray[np.float32],
    weight: float,
    found: Paths,
) -> None:
    """Add the tree's reflected rays to `found`. `table` is the receivers' `tabulate`."""
    chosen, near = np.empty(BATCH, np.int32), np.empty(BLOCK + 1, np.int32)
    for first in range(0, tree.used[0], BATCH):
        for slot in range(_in_box(tree, first, receivers.box, chosen)):
            index = i64(chosen[slot])
            ray = tree.rays[index]
            count = _near_ray(layout, ray, tree.spread, receivers, near)
            if not count:
                continue
            path, power = _path_of(tree, index, i64(CLEAR), found), bins.load(tree.power, index)
            for place in range(count):
                receiver = i64(near[place] & (2 * BLOCK - 1))  # so it is known to be positive
                x, y = receivers.xy[receiver, 0], receivers.xy[receiver, 1]
                along, across = _place(ray, x, y)
                wedge, window = along * tree.spread / 2, min(WINDOW, clearance[receiver])
                covered = min(wedge, across + window) - max(-wedge, across - window)
                if covered <= 0:
                    continue
                way, past_its_ends = path, (along <= ray["start"]) | (along >= ray["stop"])
                if past_its_ends | (across > clearance[receiver]):
                    between = _sideways(layout, storey, ray, x, y, along)
                    if between == WALLED:
                        continue
                    if between != CLEAR:
                        way = _path_of(tree, index, between, found)
                length = math.sqrt(along * along + across * across)
                share = weight * covered / (2 * window)
                gain = look_up(table, receivers.level[receiver], length, share)
                arrive(found, way, receiver, bins.total(bins.times(gain, power)))
