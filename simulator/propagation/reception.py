"""Beams, collected at receivers.

A receiver averages over a window across the beam. The shares of it that neighbouring beams cover
sum to exactly 1. The window shrinks near a wall, so that it never reaches across one.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doorwave_base import simd
from doorwave_base.kernels import i64, inline, kernel
from simulator.propagation import beams
from simulator.propagation.antennas import Source
from simulator.propagation.floor_images import CORE, HEIGHT_STEP, FloorImages, image_gains
from simulator.propagation.grids import (
    Grid,
    cells_near,
    cells_of,
    rows_near,
    sort_into_cells,
    strip_round,
)
from simulator.propagation.layout import Layout, nearest_piece, next_piece
from simulator.propagation.paths import FACTORS, REFLECTION, Paths, add_factor, add_path, arrive
from simulator.propagation.ray_tree import RayTree

WINDOW = 0.25  # metres to each side: about the area over which fading is averaged out
MAX_BLOCK = 2048  # receivers whose sums fit in the cache
MIN_WINDOW = 0.2  # nearer a wall than this, the window steps back from it rather than shrink
WAYS_BACK = (0.0, 0.8, -0.8, 1.4, -1.4)  # radians from straight back, tried in turn in a corner
SHORT_OF_WALL = 0.98  # of the distance to a wall, so that rounding lets nothing through
WINDOW_AT = np.dtype([("x", "f8"), ("y", "f8"), ("half_width", "f4"), ("level", "i4")])


class ReceiverGrid(NamedTuple):
    """Nearby points on one storey, sorted by their windows into the cells of a grid."""

    points: NDArray[np.float64]  # x, y, and z above the lowest floor
    windows: NDArray[np.void]
    storey: int
    grid: Grid
    cell_start: NDArray[np.uint32]


class BeamIndex(NamedTuple):
    """A tree's beams, sorted by storey and then by their set of doors."""

    order: NDArray[np.int32]
    storey_start: NDArray[np.int64]
    boxes: NDArray[np.float32]  # (x_min, y_min, x_max, y_max) of each, in that order


def gather(
    layout: Layout, storey: int, points: NDArray[np.float64]
) -> tuple[ReceiverGrid, NDArray[np.int64]]:
    """One block of points as a `ReceiverGrid`, and the order that they are in."""
    windows = np.empty(len(points), WINDOW_AT)
    _place_windows(layout, storey, points, windows)
    xy = np.column_stack([windows["x"], windows["y"]])
    low = xy.min(axis=0)
    width, depth = (xy.max(axis=0) - low).tolist()
    spacing = max(math.sqrt(width * depth / len(xy)), max(width, depth) / len(xy), WINDOW)
    # Cells are narrow and tall, since a row costs more than a few more points in it.
    cell_x, cell_y = spacing / 2, spacing * 2.5
    columns, rows = int(width / cell_x) + 1, int(depth / cell_y) + 1
    grid = Grid(float(low[0]), float(low[1]), cell_x, cell_y, columns, rows)
    order, cell_start = sort_into_cells(cells_of(grid, xy), grid.columns * grid.rows)
    return ReceiverGrid(points[order], windows[order], storey, grid, cell_start), order


@kernel
def _place_windows(
    layout: Layout, storey: int, points: NDArray[np.float64], windows: NDArray[np.void]
) -> None:
    """Centre a window on each point, or on a roomier place just beside it."""
    for number in range(len(points)):
        x, y, window = points[number, 0], points[number, 1], windows[number]
        above_floor = points[number, 2] - storey * layout.height
        window["level"] = math.floor(above_floor / HEIGHT_STEP + 0.5)
        clearance, dx, dy = nearest_piece(layout, storey, x, y, 2 * WINDOW)
        window["x"], window["y"], step = x, y, MIN_WINDOW - clearance
        for turn in WAYS_BACK:
            if clearance > 0.99 * MIN_WINDOW:
                break
            bearing = math.atan2(dy, dx) + turn
            ux, uy = math.cos(bearing), math.sin(bearing)
            room = nearest_piece(layout, storey, x + step * ux, y + step * uy, MIN_WINDOW)[0]
            in_the_way = next_piece(layout, storey, (x, y, ux, uy), 0.0, step, -1)[0]
            if room > clearance and in_the_way < 0:
                window["x"], window["y"], clearance = x + step * ux, y + step * uy, room
        window["half_width"] = min(max(SHORT_OF_WALL * clearance, 1e-12), WINDOW)


def index_beams(tree: RayTree, storeys: int) -> BeamIndex:
    """Beams with the same doors come together, so that they reach a receiver as one path."""
    used = tree.beams[: tree.used[0]]
    order, boxes = np.empty(len(used), np.int32), np.empty((len(used), 4), np.float32)
    index = BeamIndex(order, np.zeros(storeys + 1, np.int64), boxes)
    _index_beams(used, np.zeros((storeys, tree.doors.used[0]), np.int32), index)
    return index


@kernel
def _index_beams(used: NDArray[np.void], places: NDArray[np.int32], index: BeamIndex) -> None:
    """A counting sort. `places` is zero for each (storey, set of doors)."""
    for number in range(len(used)):
        places[used[number]["storey"], used[number]["doors"]] += 1
    total = 0
    for storey in range(places.shape[0]):
        for doors in range(places.shape[1]):
            count, places[storey, doors] = places[storey, doors], total
            total += count
        index.storey_start[storey + 1] = total
    for number in range(len(used)):
        beam = used[number]
        place = places[beam["storey"], beam["doors"]]
        places[beam["storey"], beam["doors"]] += 1
        index.order[place] = number
        near_x, far_x = beam["x"] + beam["near"] * beam["ux"], beam["x"] + beam["far"] * beam["ux"]
        near_y, far_y = beam["y"] + beam["near"] * beam["uy"], beam["y"] + beam["far"] * beam["uy"]
        near = 2 * WINDOW + beam["near"] * beam["flare"]
        far = 2 * WINDOW + beam["far"] * beam["flare"]
        index.boxes[place, 0] = min(near_x - near, far_x - far)
        index.boxes[place, 1] = min(near_y - near, far_y - far)
        index.boxes[place, 2] = max(near_x + near, far_x + far)
        index.boxes[place, 3] = max(near_y + near, far_y + far)


@inline
def _near_beam(beam: np.void, block: ReceiverGrid, near: NDArray[np.uint32]) -> int:
    """List the receivers whose windows a beam may touch. No branch depends on a single one."""
    strip, count = strip_round(block.grid, beam, WINDOW), np.uint64(0)
    x, y, ux, uy, flare = beam["x"], beam["y"], beam["ux"], beam["uy"], beam["flare"]
    nearest, furthest, reach = beam["near"], beam["far"], WINDOW * (1 + flare * flare)
    bottom, top = rows_near(block.grid, strip)
    for row in range(bottom, top):
        first, last = cells_near(block.grid, strip, row)
        for number in range(block.cell_start[first], block.cell_start[last]):
            dx, dy = block.windows[number]["x"] - x, block.windows[number]["y"] - y
            along, across = dx * ux + dy * uy, abs(dy * ux - dx * uy)
            near[count] = number
            count += np.uint64(
                (across < reach + along * flare) & (along >= nearest) & (along <= furthest)
            )
    return i64(count)


@inline
def _covered(beam: np.void, window: np.void) -> tuple[float, float]:
    """The width of a window that a beam covers, and its whole width."""
    dx, dy = window["x"] - beam["x"], window["y"] - beam["y"]
    half = min(np.float64(window["half_width"]), 0.25 * (abs(dx) + abs(dy)))  # clear of the source
    to_right = min(beam["right_x"] * dy - beam["right_y"] * dx, half)
    to_left = min(dx * beam["left_y"] - dy * beam["left_x"], half)
    # The middle of the covered part must lie between the beam's two ends.
    aside = 0.5 * (to_left - to_right)
    dx, dy = dx - aside * beam["uy"], dy + aside * beam["ux"]
    after_start = beams.beyond(beams.start_line(beam), dx, dy) >= 0
    before_stop = beams.beyond(beams.stop_line(beam), dx, dy) < 0
    return max(to_right + to_left, 0.0) * (after_start & before_stop), 2 * half


@inline
def _flush(
    tree: RayTree,
    number: int,
    lit: NDArray[np.uint32],
    count: int,
    gains: NDArray[np.float64],
    found: Paths,
) -> None:
    """Add the gains at `count` lit receivers as one path, with the doors of the given beam."""
    first, doors = found.used[FACTORS], i64(tree.beams[number]["doors"])
    while doors:
        add_factor(found, i64(tree.doors.sets[doors]["required"]), 0.0)
        doors = i64(tree.doors.sets[doors]["previous"])
    path = add_path(found, first, REFLECTION, number)
    for slot in range(count):
        arrive(found, path, i64(lit[slot]), gains[lit[slot]])
        gains[lit[slot]] = 0.0


@kernel
def receive(
    tree: RayTree,
    index: BeamIndex,
    source: Source,
    images: FloorImages,
    block: ReceiverGrid,
    found: Paths,
) -> None:
    """Add the tree's beams to `found`: one path for each set of doors, or if it lists all, each."""
    size, grid, boxes = len(block.windows), block.grid, index.boxes
    near, lit, gains = np.empty(size + 1, np.uint32), np.empty(size + 1, np.uint32), np.zeros(size)
    x1, y1 = grid.x + grid.width * grid.columns, grid.y + grid.depth * grid.rows
    count, previous, last = 0, 0, index.storey_start[block.storey + 1]
    for slot in range(index.storey_start[block.storey], last + 1):
        number = previous
        if slot < last:
            inside_x = (boxes[slot, 0] < x1) & (boxes[slot, 2] > grid.x)
            if not inside_x & (boxes[slot, 1] < y1) & (boxes[slot, 3] > grid.y):
                continue
            number = i64(index.order[slot])
        beam = tree.beams[number]
        same_doors = beam["doors"] == tree.beams[previous]["doors"]
        if count and (slot == last or found.lists_all or not same_doors):
            _flush(tree, previous, lit, count, gains, found)
            count = 0
        if slot == last:
            break
        previous, power = number, simd.load(tree.power, beam["power"])
        family, bank = i64(beam["family"]), i64(beam["bank"])
        for place in range(_near_beam(beam, block, near)):
            receiver = near[place]
            covered, width = _covered(beam, block.windows[receiver])
            dx, dy = block.points[receiver, 0] - beam["x"], block.points[receiver, 1] - beam["y"]
            squared = dx * dx + dy * dy
            length, level = math.sqrt(squared), i64(block.windows[receiver]["level"])
            gain = simd.total(power * image_gains(images, source, family, bank, length, level))
            gain *= covered / (width * (squared + CORE))
            if source.absorption > 0.0:
                gain *= math.exp(-source.absorption * length)
            lit[np.uint64(count)] = receiver
            count += (gains[receiver] == 0) & (gain > 0)
            gains[receiver] += gain
