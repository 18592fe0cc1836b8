"""The way in which a picture draws its walls: solid, as two lines, or as single heavy lines."""

from collections import defaultdict
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from simulator.plan.importing.joints import SLIT
from simulator.plan.importing.pictures.strokes import MAX_HUE_DISTANCE, MIN_STROKE_LENGTH, Stroke
from simulator.plan.importing.segments import (
    PARALLEL,
    as_lines,
    connected,
    near,
    straightened,
    without,
)

LONG = 2.5  # m: most walls are longer, and most furniture and lettering is shorter
MIN_SOLID_WIDTH = 0.07  # m: the thinnest partition. A narrower stroke is a line.
MAX_PEN_WIDTH = 0.145  # m: the lines of an enlarged screenshot are this wide
MAX_PEN_RATIO = 1.8  # between the weights of a wall's two faces
MIN_DOUBLE_SHARE = 0.25  # of the ink in long strokes, for walls to count as double-lined
MIN_CLASS_SHARE = 0.02  # of the long strokes' length: a rarer thickness or colour is not the walls'
MIN_LONG_SHARE = 0.2  # of the length drawn with one pen: furniture has less in long strokes
MAX_TREAD_SPACING = 0.65  # m: also takes in floor tiles
MIN_FRAME_SHARE = 0.65  # of the picture's area
MIN_TREADS = 5


class StrokesByStyle(NamedTuple):
    """Strokes by how they are drawn. Two lines side by side are one stroke, with a `pen`."""

    heavy: list[Stroke]
    """In the manner of the walls."""
    light: list[Stroke]


def is_solid(stroke: Stroke, pixel: float) -> bool:
    """Whether its width is likely to be a thickness, and not just that of a pen."""
    return stroke.thickness >= max(MIN_SOLID_WIDTH, 2.6 * pixel)


def by_style(strokes: list[Stroke], pixel: float, max_thickness: float) -> StrokesByStyle:
    """The style is that which most of the ink in long strokes has."""
    limit = max(MAX_PEN_WIDTH, 3 * pixel)

    def paired(some: list[Stroke]) -> list[Stroke]:
        pairs, singles = _paired([s for s in some if s.thickness < limit], pixel, max_thickness)
        return pairs + singles + [stroke for stroke in some if stroke.thickness >= limit]

    everything = paired(strokes)
    pairs = [stroke for stroke in everything if stroke.pen]
    if _long_ink(pairs) > MIN_DOUBLE_SHARE * _long_ink(everything):
        pen = _typical(pairs, [pair.pen for pair in pairs])
        pairs = [pair for pair in pairs if pair.pen > 0.55 * pen]
        heavy = _common(pairs, [pair.thickness for pair in pairs], 1.5 * pixel)
        # The two lines of a thin wall run into one.
        heavy += [
            s
            for s in everything
            if not s.pen and s.weight > 1.65 * pen and s.thickness > 0.7 * MIN_SOLID_WIDTH
        ]
        light = others(everything, heavy)
    else:
        heavy = _heavy_singles(strokes, pixel)
        heavy, light = paired(heavy), paired(others(strokes, heavy))
    usual = _common(heavy, [stroke.hue for stroke in heavy], MAX_HUE_DISTANCE)
    light += others(heavy, usual)
    return StrokesByStyle(sorted(usual, key=_longest_first), sorted(light, key=_longest_first))


def others(strokes: list[Stroke], some: list[Stroke]) -> list[Stroke]:
    chosen = set(some)
    return [stroke for stroke in strokes if stroke not in chosen]


def _long_ink(strokes: list[Stroke]) -> float:
    return sum(stroke.length * stroke.weight for stroke in strokes if stroke.length > LONG)


def _longest_first(stroke: Stroke) -> tuple[float, float, float]:
    return -stroke.length, stroke.a.real, stroke.a.imag


def _long_lengths(strokes: list[Stroke]) -> NDArray[np.float64]:
    """Each stroke's length, or 0 if it is short. In a tiny plan, the longest are long."""
    lengths = np.array([stroke.length for stroke in strokes])
    return np.where(lengths >= min(LONG, lengths.max(initial=0) / 2), lengths, 0)


def _typical(strokes: list[Stroke], values: list[float]) -> float:
    """The median of a value over the ink of long strokes."""
    ink = _long_lengths(strokes) * [stroke.weight for stroke in strokes]
    return float(np.quantile(values, 0.5, weights=ink, method="inverted_cdf"))


def _support(lengths: NDArray, values: NDArray, tolerance: float | NDArray) -> NDArray:
    """For each value, the sum of the lengths whose value is within `tolerance` of it."""
    some = lengths > 0
    tolerances = np.broadcast_to(tolerance, values.shape)
    pairs = zip(values, tolerances, strict=True)
    return np.array([lengths[some] @ (abs(values[some] - value) <= t) for value, t in pairs])


def _common(strokes: list[Stroke], values: list, tolerance: float) -> list[Stroke]:
    """Those whose value a fair share of the long strokes has."""
    lengths = _long_lengths(strokes)
    support = _support(lengths, np.array(values), tolerance)
    return list(compress(strokes, support >= MIN_CLASS_SHARE * lengths.sum()))


def _heavy_singles(strokes: list[Stroke], pixel: float) -> list[Stroke]:
    """Those that are solid, or drawn with a pen that is used for walls."""
    if not strokes:
        return []
    weights = np.array([stroke.weight for stroke in strokes])
    lengths = np.array([stroke.length for stroke in strokes])
    typical = _typical(strokes, weights.tolist())
    is_heavy = weights >= min(0.55 * typical, max(0.8 * MIN_SOLID_WIDTH, 1.5 * pixel))
    in_long = _support(_long_lengths(strokes), weights, 0.25 * weights)
    is_heavy &= in_long >= MIN_LONG_SHARE * _support(lengths, weights, 0.25 * weights)
    return [
        stroke
        for stroke, heavy in zip(strokes, is_heavy, strict=True)
        if heavy
        or (is_solid(stroke, pixel) and stroke.weight > 0.3 * min(stroke.thickness, typical))
    ]


def _paired(
    lines: list[Stroke], pixel: float, max_thickness: float
) -> tuple[list[Stroke], list[Stroke]]:
    """Lines side by side as one stroke, and the lines that are left.

    A line beside a wall could pair with its face too. So the spacings that are most common for
    their size go first, and each stretch of a line is used once.
    """
    geometries = as_lines(lines)
    options = []
    for number, indices in enumerate(near(geometries, geometries, max_thickness)):
        for index in indices:
            one, other = lines[number], lines[index]
            if (one.length, number) > (other.length, index) and (
                pair := _pair(one, other, max_thickness)
            ):
                options.append((pair, number, index))
    if not options:
        return [], lines
    candidates = [pair for pair, *_ in options]
    spacings = np.array([pair.thickness for pair in candidates])
    lengths = np.array([pair.length for pair in candidates])
    merit = (_support(_long_lengths(candidates), spacings, pixel) + lengths) / spacings**0.5
    used: dict[int, list[Stroke]] = defaultdict(list)
    pairs = []
    for pair, *faces in (options[index] for index in np.argsort(-merit, kind="stable")):
        taken = [pair.projection(part, max_thickness, 1) for face in faces for part in used[face]]
        for part in without(
            pair, filter(None, taken), max(MIN_STROKE_LENGTH, 0.9 * pair.thickness)
        ):
            pairs.append(part)
            for face in faces:
                used[face].append(part)
    singles = []
    for number, line in enumerate(lines):
        taken = [line.projection(part, max_thickness, 1) for part in used[number]]
        singles += without(line, filter(None, taken), MIN_STROKE_LENGTH)
    return across_junctions(pairs, pixel), singles


def _pair(one: Stroke, other: Stroke, max_thickness: float) -> Stroke | None:
    """The band between two lines, if they are alike and run together. `one` is the longer."""
    if not 1 / MAX_PEN_RATIO < one.weight / other.weight < MAX_PEN_RATIO:
        return None
    if not (
        overlap := one.projection(other, max_thickness, PARALLEL if other.length > 1.5 else 0.25)
    ):
        return None
    low, high = max(overlap[0], 0), min(overlap[1], one.length)
    a, b = (one.local(other.nearest(one.at(along))).imag for along in (low, high))
    spacing = abs(a + b) / 2
    if high - low < max(MIN_STROKE_LENGTH, 0.9 * spacing) or abs(a - b) > 0.6 * spacing:
        return None
    if spacing < (one.thickness + other.thickness) / 2:
        return None
    start, end = (one.a + complex(s, t / 2) * one.direction for s, t in ((low, a), (high, b)))
    pen = (one.weight + other.weight) / 2
    return replace(one, a=start, b=end, thickness=spacing, weight=2 * pen, pen=pen)


def across_junctions(strokes: list[Stroke], pixel: float) -> list[Stroke]:
    """Alike strokes in line as one, over the gap where another wall joins."""
    return straightened(strokes, 1.2 * pixel, SLIT)


def sheet_frame(strokes: list[Stroke], sheet_area: float, pixel: float) -> list[Stroke]:
    """The border of the sheet, with its title block: a single line that goes round the building.

    The outer wall of a closely cut picture is thick, or is joined to the walls within.
    """
    heavy = [stroke for stroke in strokes if stroke.length > 1]
    lines = as_lines(heavy)
    for group in connected(lines, MAX_PEN_WIDTH):
        box = shapely.envelope(shapely.multilinestrings(lines[group]))
        if box.area < MIN_FRAME_SHARE * sheet_area:
            continue
        # Axes and dimension lines may touch it, and so join it to the building.
        inner = box.buffer(-MAX_PEN_WIDTH - 2 * pixel)
        border = [
            heavy[n] for n in group if heavy[n].length > LONG and not inner.intersects(lines[n])
        ]
        if not border or sum(s.length for s in border) < 0.9 * box.length:
            continue
        pen = np.median([stroke.weight for stroke in border])
        alike = [s for s in strokes if 0.7 < s.weight / pen < 1.4]
        groups = (
            [alike[n] for n in members] for members in connected(as_lines(alike), MAX_PEN_WIDTH)
        )
        frame = [stroke for members in groups if set(members) & set(border) for stroke in members]
        rest = as_lines(others(heavy, frame))
        touching = shapely.dwithin(box.exterior, rest, 3 * MAX_PEN_WIDTH).sum()
        is_bare = sum(s.length for s in frame) < 1.5 * box.length and touching <= 4
        if pen < MAX_PEN_WIDTH and is_bare and shapely.length(rest).sum() > 0.7 * box.length:
            return frame
    return []


def treads(strokes: list[Stroke], pixel: float) -> list[Stroke]:
    """Lines of stairs and tiles: five or more alike, evenly spaced side by side."""
    limit = max(MAX_PEN_WIDTH, 3 * pixel)
    lines = [stroke for stroke in strokes if stroke.length > 0.6 and stroke.thickness < limit]
    geometries = as_lines(lines)
    found = set()
    for line, indices in zip(
        lines, near(geometries, geometries, 2 * MAX_TREAD_SPACING), strict=True
    ):
        abreast = [
            (line.local(other.middle).imag, other)
            for other in (lines[index] for index in indices)
            if line.sine(other) < 0.05
            and abs(line.local(other.middle).real - line.length / 2) < 0.3 * line.length
            and 0.6 < other.length / line.length < 1.7
        ]
        abreast.sort(key=lambda pair: pair[0])
        centre = min(range(len(abreast)), key=lambda index: abs(abreast[index][0]))
        row = abreast[max(centre - MIN_TREADS // 2, 0) : centre + MIN_TREADS // 2 + 1]
        steps = np.diff([offset for offset, _ in row])
        if len(row) == MIN_TREADS and steps.min() > 0.15 and np.ptp(steps) < 0.05 + 1.5 * pixel:
            found |= {stroke for _, stroke in row}
    return [stroke for stroke in strokes if stroke in found]
