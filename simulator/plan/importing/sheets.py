"""Floors that are drawn side by side on one sheet, stacked into one building."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import shapely
from scipy import fft, ndimage
from scipy.spatial import KDTree

from doorwave_base.errors import InputError
from simulator.plan.importing import storeys
from simulator.plan.importing.drawing import Points, Shape
from simulator.plan.importing.layers import level_in
from simulator.plan.importing.segments import as_lines, segments_of, xy_of
from simulator.plan.importing.storeys import Box, Similarity

MIN_FLOOR_SPACING = 3.0  # m of empty sheet between two floors; gaps within one are narrower
MAX_TITLE_DISTANCE = 15.0  # m from a floor's walls to its title
MIN_FLOOR_SHARE = 0.05  # of the largest floor's box; smaller groups are legends and scraps
CELL = 0.1  # m: walls are matched on this grid, as their thickness differs by as much
MAX_CELLS = 1000  # along one side of that grid, which bounds the time
MIN_TURN_GAIN = 1.3  # floors are rarely drawn turned, so that must match clearly better


class Stack(NamedTuple):
    """Each level's shapes, and how they were moved from their place on the sheet."""

    levels: dict[int, list[Shape]]
    moves: dict[int, Similarity]
    guesses: list[str]


def stacked(shapes: list[Shape], floors: Sequence[Sequence[float]], is_sheet: bool) -> Stack:
    """Sort shapes into levels: by the user's boxes, by what the file states, or by titles.

    Only on a sheet, and not on a map, can levels lie side by side.
    """
    by_level = storeys.by_level(shapes)
    boxes, given = {}, {}
    if floors:
        for level, numbers in enumerate(floors):
            boxes[level], given[level] = _box_and_move(numbers)
    elif is_sheet and len(by_level) == 1:
        boxes = _titled_boxes(shapes)
    if boxes:
        by_level = {level: storeys.cropped(shapes, boxes[level]) for level in sorted(boxes)}
        for level in by_level:
            if not any(map(storeys.is_built, by_level[level])):
                spans = storeys.spans(storeys.bounds(shapes))
                raise InputError(f"`floors`: box {level + 1} holds no walls; they span {spans}")
    elif not (is_sheet and _lie_apart(by_level)):
        return Stack(by_level, dict.fromkeys(by_level, Similarity()), [])

    stack = Stack({}, {}, [])
    for level, drawn in by_level.items():
        below = [shape for lower in stack.levels.values() for shape in lower]
        move = given.get(level) or Similarity()
        if below and not given.get(level):
            move, share = _aligned(drawn, below)
            stack.guesses.append(_wording(level, move, share, drawn, boxes.get(level)))
        stack.levels[level] = move.moved(drawn)
        stack.moves[level] = move
    return stack


def _box_and_move(numbers: Sequence[float]) -> tuple[Box, Similarity | None]:
    if len(numbers) not in (4, 6, 7) or not np.isfinite(numbers).all():
        raise InputError("`floors`: give X0,Y0,X1,Y1 for each, then perhaps DX,DY and an angle")
    x0, y0, x1, y1, *rest = numbers
    box = min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)
    if not rest:
        return box, None
    turn = storeys.turn_by(rest[2] if len(rest) == 3 else 0)
    return box, Similarity(turn, _centre(box) * (1 - turn) + complex(*rest[:2]))


def _centre(box: Box) -> complex:
    return complex(box[0] + box[2], box[1] + box[3]) / 2


def _wording(
    level: int, move: Similarity, share: float, drawn: list[Shape], box: Box | None
) -> str:
    x0, y0, x1, y1 = storeys.bounds(drawn)
    box = box or (x0 - 1, y0 - 1, x1 + 1, y1 + 1)
    step = move(np.array([_centre(box)]))[0] - _centre(box)
    numbers = *box, step.real, step.imag, np.angle(move.factor, deg=True)
    as_given = tuple(round(float(number), 2) + 0.0 for number in numbers)
    return (
        f"Level {level} is drawn beside the others. It was moved so that {share:.0%} of its walls "
        f"stand on lower ones, which is the same as `floors=[{as_given}]`."
    )


def _lie_apart(by_level: dict[int, list[Shape]]) -> bool:
    boxes = [shapely.box(*storeys.bounds(shapes)) for shapes in by_level.values()]
    return len(boxes) > 1 and all(a.disjoint(b) for a, b in combinations(boxes, 2))


def _titled_boxes(shapes: list[Shape]) -> dict[int, Box]:
    """A box for each level, if every separate group of walls has a title such as `Level 2`."""
    titles = [shape for shape in shapes if shape.use.role == "label"]
    if len(titles) < 2:
        return {}
    walls = as_lines(segments_of(filter(storeys.is_built, shapes)))
    parts = shapely.box(*np.transpose(storeys.separate_parts(walls, MIN_FLOOR_SPACING)))
    parts = parts[shapely.area(parts) > MIN_FLOOR_SHARE * shapely.area(parts).max()]
    inside = shapely.contains_properly(parts[:, None], parts).any(axis=0)
    parts = parts[~inside]
    named: list[set[int]] = [set() for _ in parts]
    for title in titles:
        distances = shapely.distance(parts, shapely.Point(*xy_of(title.points)[0]))
        if distances.min() < MAX_TITLE_DISTANCE and (level := level_in(title.name)) is not None:
            named[distances.argmin()].add(level)
    if len(parts) < 2 or any(len(levels) != 1 for levels in named):
        return {}
    boxes = {levels.pop(): part.bounds for levels, part in zip(named, parts, strict=True)}
    # B1 and B2 alone name buildings more often than basements.
    return boxes if len(boxes) == len(parts) and max(boxes) >= 0 else {}


def _aligned(drawn: list[Shape], below: list[Shape]) -> tuple[Similarity, float]:
    """The move that lays most of a floor's walls on those below, and that share.

    It is the peak of their cross-correlation, over all shifts and the four right angles.
    """
    corners, corners_below = _corners(drawn), _corners(below)
    extent = max(np.ptp(xy_of(points), axis=0).max() for points in (corners, corners_below))
    cell = max(CELL, extent / MAX_CELLS)
    size = fft.next_fast_len(int(2 * extent / cell) + 8)
    points = _points_along(drawn, cell)
    target, target_origin = _on_grid(_points_along(below, cell), cell, size)
    spectrum = fft.rfft2(ndimage.gaussian_filter(target, 1.0, mode="wrap"))
    fits = []
    for turn in (1, 1j, -1, -1j):
        source, origin = _on_grid(points * turn, cell, size)
        overlap = fft.irfft2(spectrum * fft.rfft2(source).conj(), (size, size))
        peak = np.array(np.unravel_index(overlap.argmax(), overlap.shape))
        step = complex(*((peak + size // 2) % size - size // 2)) * cell
        score = overlap.max() * (MIN_TURN_GAIN if turn == 1 else 1)
        fits.append((score, Similarity(turn, target_origin + step - origin)))
    move = max(fits, key=lambda fit: fit[0])[1]

    # Corners that both floors have give the shift exactly.
    misses = _to_nearest(move(corners), corners_below)
    if len(close := misses[np.abs(misses) < 2 * cell]):
        correction = complex(np.median(close.real), np.median(close.imag))
        move = move._replace(shift=move.shift + correction)
    misses = _to_nearest(move(points), _points_along(below, cell))
    return move, float(np.mean(np.abs(misses) < 3 * cell))


def _corners(shapes: list[Shape]) -> Points:
    return np.concatenate([shape.points for shape in shapes if storeys.is_built(shape)])


def _points_along(shapes: list[Shape], cell: float) -> Points:
    walls = segments_of(filter(storeys.is_built, shapes))
    return np.concatenate([np.linspace(w.a, w.b, int(2 * w.length / cell) + 2) for w in walls])


def _on_grid(points: Points, cell: float, size: int) -> tuple[np.ndarray, complex]:
    """The cells that hold a point, and where the first cell lies."""
    origin = complex(points.real.min(), points.imag.min())
    grid = np.zeros((size, size), np.float32)
    grid[tuple(np.round(xy_of(points - origin) / cell).astype(int).T)] = 1
    return grid, origin


def _to_nearest(points: Points, targets: Points) -> Points:
    return targets[KDTree(xy_of(targets)).query(xy_of(points))[1]] - points
