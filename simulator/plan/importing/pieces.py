"""Straight pieces of wall, and the plane geometry on them. A point is x + iy, in metres."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import shapely

from doorwave_base.errors import InputError
from simulator.plan.importing.drawing import Points, Shape, Use

TOUCH = 0.002
PARALLEL = 0.14  # sine of the widest angle between lines that run together
MAX_NEIGHBOURS = 150  # on average
CROWDED = (
    "too many lines lie close together to be walls; check --units, or leave out hatching with "
    "--layer NAME=ignore"
)

Interval = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Piece:
    a: complex
    b: complex
    use: Use = Use("wall")  # noqa: RUF009
    body: float = 0.0
    """Its thickness in the drawing; 0 for a bare line."""

    @property
    def length(self) -> float:
        return abs(self.b - self.a)

    @property
    def direction(self) -> complex:
        return (self.b - self.a) / abs(self.b - self.a)

    def local(self, point: complex) -> complex:
        """The distance along the piece from `a`, plus i times the distance to its left."""
        return (point - self.a) / self.direction

    def at(self, along: float) -> complex:
        return self.a + along * self.direction

    def part(self, start: float, end: float) -> "Piece":
        return replace(self, a=self.at(start), b=self.at(end))

    def reversed(self) -> "Piece":
        return replace(self, a=self.b, b=self.a)

    def nearest(self, point: complex) -> complex:
        return self.at(min(max(self.local(point).real, 0), self.length))

    def distance(self, point: complex) -> float:
        return abs(self.nearest(point) - point)

    def sine(self, other: "Piece") -> float:
        return abs((other.direction / self.direction).imag)

    def shadow(self, other: "Piece", reach: float, sine: float = PARALLEL) -> Interval | None:
        """The stretch of this piece's line along which `other` runs, within `reach` of it."""
        a, b = self.local(other.a), self.local(other.b)
        if abs(a.imag - b.imag) > sine * other.length:
            return None
        low, high = sorted((a.real, b.real))
        middle = (min(max(low, 0), high) + max(min(high, self.length), low)) / 2
        offset = a.imag + (b.imag - a.imag) * (middle - a.real) / (b.real - a.real)
        return (low, high) if abs(offset) <= reach else None

    def crossing(self, other: "Piece") -> tuple[float, float]:
        """How far along each piece their two lines cross."""
        start, heading = self.local(other.a), other.direction / self.direction
        along_other = -start.imag / heading.imag
        return (start + along_other * heading).real, along_other


def pieces_of(shapes: Iterable[Shape]) -> list[Piece]:
    pieces = (
        Piece(a, b, shape.use, shape.width or (shape.is_centre_line and shape.use.thickness) or 0.0)
        for shape in shapes
        for a, b in pairwise(shape.points.tolist())
        if abs(b - a) > TOUCH
    )
    return list(dict.fromkeys(pieces))


def as_line(points: Points) -> shapely.Geometry:
    xy = np.column_stack([points.real, points.imag])
    return shapely.LineString(xy) if len(xy) > 1 else shapely.Point(xy[0])


def as_points(geometry: shapely.Geometry) -> Points:
    x, y = shapely.get_coordinates(geometry).T
    return x + 1j * y


def as_lines(pieces: Sequence[Piece]) -> np.ndarray:
    ends = np.array([(piece.a, piece.b) for piece in pieces], complex).reshape(-1, 2)
    return shapely.linestrings(np.stack([ends.real, ends.imag], axis=-1))


def as_dots(points: Sequence[complex]) -> np.ndarray:
    return shapely.points(np.real(points), np.imag(points))


def near(these: np.ndarray, those: np.ndarray, reach: float) -> list[list[int]]:
    """For each geometry of `these`, the indices of `those` within `reach`."""
    tree, total = shapely.STRtree(those), 0
    found: list[list[int]] = [[] for _ in these]
    for start in range(0, len(these), 64):
        pairs = tree.query(these[start : start + 64], "dwithin", reach)
        if (total := total + pairs.shape[1]) > MAX_NEIGHBOURS * (len(these) + len(those) + 3000):
            raise InputError(CROWDED)
        for this, that in pairs.T.tolist():
            found[start + this].append(that)
    return [sorted(indices) for indices in found]


def united(intervals: Iterable[Interval], gap: float = 0.0) -> list[Interval]:
    merged: list[Interval] = []
    for low, high in sorted(intervals):
        if merged and low <= merged[-1][1] + gap:
            merged[-1] = merged[-1][0], max(high, merged[-1][1])
        else:
            merged.append((low, high))
    return merged


def without(piece: Piece, intervals: Iterable[Interval], shortest: float = 0.02) -> list[Piece]:
    """What is left of a piece outside the intervals."""
    cuts = [(low, high) for low, high in united(intervals) if high > 0 and low < piece.length]
    if not cuts:
        return [piece]
    edges = [0, *(edge for cut in cuts for edge in cut), piece.length]
    stretches = zip(edges[::2], edges[1::2], strict=True)
    return [piece.part(low, high) for low, high in stretches if high - low > shortest]


def uncovered(
    pieces: list[Piece], covers: list[Piece], slack: float = 0.03, sine: float = PARALLEL
) -> list[Piece]:
    """The pieces, less the stretches where a cover runs in the same place."""
    widest = max((piece.body for piece in pieces + covers), default=0)
    beside = near(as_lines(pieces), as_lines(covers), widest / 2 + slack)
    left = []
    for piece, indices in zip(pieces, beside, strict=True):
        reaches = [(covers[i], max(piece.body, covers[i].body) / 2 + slack) for i in indices]
        left += without(piece, filter(None, (piece.shadow(*pair, sine) for pair in reaches)))
    return left


def straightened(pieces: list[Piece], tolerance: float, gap: float) -> list[Piece]:
    """Alike pieces of one straight line as one, across gaps of up to `gap`."""
    pieces = sorted(pieces, key=lambda piece: -piece.length)
    lines = as_lines(pieces)
    beside, taken, result = near(lines, lines, gap + tolerance), set(), []
    for first, base in enumerate(pieces):
        if first in taken:
            continue
        taken.add(first)
        run = [first]
        for member in run:
            for index in beside[member]:
                other = pieces[index]
                if (
                    index not in taken
                    and other.use == base.use
                    and abs(other.body - base.body) <= 1.2 * tolerance
                    and max(abs(base.local(end).imag) for end in (other.a, other.b)) <= tolerance
                ):
                    taken.add(index)
                    run.append(index)
        along = [base.local(end).real for i in run for end in (pieces[i].a, pieces[i].b)]
        result.append(base.part(min(along), max(along)) if len(run) > 1 else base)
    return result
