"""Straight segments of wall, and the plane geometry on them. A point is x + iy, in metres."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self, TypeVar

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from doorwave_base.errors import InputError
from simulator.plan.importing.drawing import Points, Shape, Use

TOUCH = 0.002  # m: points this close are one, since scenarios are written to the millimetre
SLACK = 0.06  # m: drafting error, by which lines that should meet may miss
PARALLEL = 0.14  # sine of the widest angle, 8 degrees, between lines that run together
# Work grows with the pairs of neighbours. A plan has about ten for each line, hatching far more.
MAX_NEIGHBOURS = 150  # on average
MIN_LINES_COUNTED = 3000  # so that a small plan may be crowded throughout
QUERY_BATCH = 64  # lines looked up at once, so that a refusal comes before memory is spent
CROWDED = (
    "too many lines lie close together to be walls; check `units`, or leave out hatching with "
    "`layers={'NAME': 'ignore'}`"
)

Interval = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Segment:
    """A straight line from `a` to `b`."""

    a: complex
    b: complex
    use: Use = Use("wall")  # noqa: RUF009
    thickness: float = 0.0
    """Its thickness in the drawing; 0 for a bare line."""

    @property
    def length(self) -> float:
        return abs(self.b - self.a)

    @property
    def direction(self) -> complex:
        return (self.b - self.a) / abs(self.b - self.a)

    @property
    def middle(self) -> complex:
        return (self.a + self.b) / 2

    def local(self, point: complex) -> complex:
        """The distance along the segment from `a`, plus i times the distance to its left."""
        return (point - self.a) / self.direction

    def at(self, along: float) -> complex:
        return self.a + along * self.direction

    def part(self, start: float, end: float) -> Self:
        return replace(self, a=self.at(start), b=self.at(end))

    def reversed(self) -> Self:
        return replace(self, a=self.b, b=self.a)

    def nearest(self, point: complex) -> complex:
        return self.at(min(max(self.local(point).real, 0), self.length))

    def distance(self, point: complex) -> float:
        return abs(self.nearest(point) - point)

    def sine(self, other: "Segment") -> float:
        return abs((other.direction / self.direction).imag)

    def projection(self, other: "Segment", reach: float, sine: float = PARALLEL) -> Interval | None:
        """The stretch of this segment's line along which `other` runs, within `reach` of it."""
        a, b = self.local(other.a), self.local(other.b)
        if abs(a.imag - b.imag) > sine * other.length:
            return None
        low, high = sorted((a.real, b.real))
        middle = (min(max(low, 0), high) + max(min(high, self.length), low)) / 2
        offset = a.imag + (b.imag - a.imag) * (middle - a.real) / (b.real - a.real)
        return (low, high) if abs(offset) <= reach else None

    def crossing(self, other: "Segment") -> tuple[float, float]:
        """How far along each segment their two lines cross."""
        start, heading = self.local(other.a), other.direction / self.direction
        along_other = -start.imag / heading.imag
        return (start + along_other * heading).real, along_other


AnySegment = TypeVar("AnySegment", bound=Segment)


def segments_of(shapes: Iterable[Shape]) -> list[Segment]:
    segments = (
        Segment(
            a, b, shape.use, shape.width or (shape.is_centre_line and shape.use.thickness) or 0.0
        )
        for shape in shapes
        for a, b in pairwise(shape.points.tolist())
        if abs(b - a) > TOUCH
    )
    return list(dict.fromkeys(segments))


def xy_of(points: Points) -> np.ndarray:
    return np.column_stack([points.real, points.imag])


def as_line(points: Points) -> shapely.Geometry:
    xy = xy_of(points)
    return shapely.LineString(xy) if len(xy) > 1 else shapely.Point(xy[0])


def vertices_of(geometry: shapely.Geometry) -> Points:
    x, y = shapely.get_coordinates(geometry).T
    return x + 1j * y


def as_lines(segments: Sequence[Segment]) -> np.ndarray:
    ends = np.array([(segment.a, segment.b) for segment in segments], complex).reshape(-1, 2)
    return shapely.linestrings(np.stack([ends.real, ends.imag], axis=-1))


def as_points(points: Sequence[complex]) -> np.ndarray:
    return shapely.points(np.real(points), np.imag(points))


def near(these: np.ndarray, those: np.ndarray, reach: float) -> list[list[int]]:
    """For each geometry of `these`, the indices of `those` within `reach`."""
    tree, total = shapely.STRtree(those), 0
    found: list[list[int]] = [[] for _ in these]
    for start in range(0, len(these), QUERY_BATCH):
        pairs = tree.query(these[start : start + QUERY_BATCH], "dwithin", reach)
        total += pairs.shape[1]
        if total > MAX_NEIGHBOURS * (len(these) + len(those) + MIN_LINES_COUNTED):
            raise InputError(CROWDED)
        for this, that in pairs.T.tolist():
            found[start + this].append(that)
    return [sorted(indices) for indices in found]


def middles_of(segments: Sequence[Segment], margin: float) -> np.ndarray:
    """Lines without a share of each end, so that those which only meet there do not touch."""
    return as_lines([p.part(margin * p.length, (1 - margin) * p.length) for p in segments])


def first_among_rivals(rivals: list[list[int]]) -> list[int]:
    """The indices that have no earlier kept one among their rivals."""
    kept: set[int] = set()
    beaten: set[int] = set()
    for number, indices in enumerate(rivals):
        if kept.isdisjoint(indices) and number not in beaten:
            kept.add(number)
            beaten.update(indices)
    return sorted(kept)


def connected(geometries: Sequence[shapely.Geometry] | np.ndarray, reach: float) -> list[list[int]]:
    """The indices of each group that hangs together."""
    array = np.array(geometries, object)
    return groups_of(near(array, array, reach))


def groups_of(links: list[list[int]]) -> list[list[int]]:
    """The connected components of a graph, given each node's neighbours."""
    ends = np.array([(a, b) for a, others in enumerate(links) for b in others], int).reshape(-1, 2)
    graph = coo_array((np.ones(len(ends)), tuple(ends.T)), (len(links), len(links)))
    count, labels = connected_components(graph, directed=False)
    groups: list[list[int]] = [[] for _ in range(count)]
    for node, label in enumerate(labels):
        groups[label].append(node)
    return groups


def merged(intervals: Iterable[Interval], gap: float = 0.0) -> list[Interval]:
    result: list[Interval] = []
    for low, high in sorted(intervals):
        if result and low <= result[-1][1] + gap:
            result[-1] = result[-1][0], max(high, result[-1][1])
        else:
            result.append((low, high))
    return result


def without(
    segment: AnySegment, intervals: Iterable[Interval], shortest: float = 0.02
) -> list[AnySegment]:
    """What is left of a segment outside the intervals."""
    cuts = [(low, high) for low, high in merged(intervals) if high > 0 and low < segment.length]
    if not cuts:
        return [segment]
    edges = [0, *(edge for cut in cuts for edge in cut), segment.length]
    stretches = zip(edges[::2], edges[1::2], strict=True)
    return [segment.part(low, high) for low, high in stretches if high - low > shortest]


def uncovered(
    segments: list[AnySegment],
    covers: Sequence[Segment],
    slack: float = 0.03,
    sine: float = PARALLEL,
) -> list[AnySegment]:
    """The segments, less the stretches where a cover runs in the same place."""
    widest = max((line.thickness for lines in (segments, covers) for line in lines), default=0)
    beside = near(as_lines(segments), as_lines(covers), widest / 2 + slack)
    left = []
    for segment, indices in zip(segments, beside, strict=True):
        reaches = [
            (covers[i], max(segment.thickness, covers[i].thickness) / 2 + slack) for i in indices
        ]
        left += without(
            segment, filter(None, (segment.projection(*pair, sine) for pair in reaches))
        )
    return left


def straightened(segments: list[AnySegment], tolerance: float, gap: float) -> list[AnySegment]:
    """Alike segments of one straight line as one, across gaps of up to `gap`."""
    segments = sorted(segments, key=lambda segment: -segment.length)
    lines = as_lines(segments)
    beside, taken, result = near(lines, lines, gap + tolerance), set(), []
    for first, base in enumerate(segments):
        if first in taken:
            continue
        taken.add(first)
        run = [first]
        for member in run:
            for index in beside[member]:
                other = segments[index]
                if (
                    index not in taken
                    and other.use == base.use
                    and abs(other.thickness - base.thickness) <= 1.2 * tolerance
                    and max(abs(base.local(end).imag) for end in (other.a, other.b)) <= tolerance
                ):
                    taken.add(index)
                    run.append(index)
        along = [base.local(end).real for i in run for end in (segments[i].a, segments[i].b)]
        result.append(base.part(min(along), max(along)) if len(run) > 1 else base)
    return result
