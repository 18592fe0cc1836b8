"""Door symbols: the strokes that belong together, and where their closed leaves would lie."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import shapely

from simulator.plan.importing.drawing import Points, Shape, Use
from simulator.plan.importing.segments import (
    SLACK,
    Segment,
    as_line,
    as_lines,
    as_points,
    connected,
    near,
    segments_of,
)

SWING_RADII = (0.55, 1.3)  # m: the widths of single leaves
SWING_ANGLES_DEG = (15, 135)  # from a door drawn ajar to one thrown back
MIN_GLAZING_LENGTH = 2.6  # m: longer than a double door with its frame
MAX_BLOCK_SPACING = 0.3  # m between the strokes of one door in a block that may hold several


class Swing(NamedTuple):
    """The arc that a door's edge sweeps."""

    hinge: complex
    ends: tuple[complex, complex]

    @property
    def radius(self) -> float:
        return abs(self.ends[0] - self.hinge)

    @property
    def is_quarter(self) -> bool:
        turn = (self.ends[0] - self.hinge) / (self.ends[1] - self.hinge)
        return abs(turn.real) < 0.2

    @property
    def middle(self) -> complex:
        """A point within the area that it sweeps."""
        return sum(self.ends) / 2

    @property
    def radii(self) -> list[Segment]:
        return [Segment(self.hinge, end) for end in self.ends]


@dataclass(frozen=True)
class DoorSymbol:
    """The strokes of one door."""

    first: Shape
    """Gives its use and name."""
    outline: shapely.Geometry
    spans: list[Segment]
    """Lines that may lie along the doorway."""
    open_leaves: list[Segment]
    """Likewise, but more probably the leaf standing open."""
    swings: list[Swing]


def swing_of(points: Points) -> Swing | None:
    """The polyline as an arc that a door could sweep, if it is one."""
    if len(points) < 5:
        return None
    a, b, c = (complex(points[index]) for index in (0, len(points) // 2, -1))
    if a == b or abs((ratio := (c - a) / (b - a)).imag) < 1e-3:
        return None
    # The centre of the circle through three points.
    hinge = a + (b - a) * (ratio - abs(ratio) ** 2) / (2j * ratio.imag)
    spokes = points - hinge
    if np.ptp(np.abs(spokes)) > 0.03 * abs(a - hinge):
        return None
    sweep = np.degrees(np.abs(np.angle(spokes[1:] / spokes[:-1])).sum())
    return Swing(hinge, (a, c)) if SWING_ANGLES_DEG[0] <= sweep <= SWING_ANGLES_DEG[1] else None


def _is_door_swing(swing: Swing | None) -> bool:
    return swing is not None and SWING_RADII[0] <= swing.radius <= SWING_RADII[1]


def with_stray_doors(shapes: list[Shape]) -> list[Shape]:
    """Give a door's arc and its leaf, drawn among walls or windows, to the doors.

    Hints that are not the size of a door are dropped.
    """
    shapes = [s for s in shapes if not s.is_hint or _is_door_swing(swing_of(s.points))]
    built = [i for i, shape in enumerate(shapes) if shape.use.role in ("wall", "window")]
    swings = [
        (index, swing)
        for index in built
        if (swing := swing_of(shapes[index].points)) and _is_door_swing(swing)
    ]
    if not swings:
        return shapes
    outlines = np.array([as_line(shapes[index].points) for index in built])
    hinges = np.array([as_line(np.array([swing.hinge])) for _, swing in swings])
    for (arc, swing), indices in zip(swings, near(hinges, outlines, SLACK), strict=True):
        leaves = [
            built[index]
            for index in indices
            if shapes[built[index]].level == shapes[arc].level
            and (shapely.hausdorff_distance(outlines[index], as_lines(swing.radii)) < 0.08).any()
        ]
        for index in [arc, *leaves] if leaves else []:
            shapes[index] = replace(shapes[index], use=Use("door"))
    return shapes


def with_glazing(shapes: list[Shape]) -> list[Shape]:
    """Where doors and windows share a layer, a run of lines too long for a door is glass."""
    openings = [index for index, shape in enumerate(shapes) if shape.use.role == "opening"]
    arcs = {index: swing_of(shapes[index].points) for index in openings}
    plain = [index for index in openings if not arcs[index]]
    lines = np.array([as_line(shapes[index].points) for index in plain], object)
    radii = as_lines([radius for arc in arcs.values() if arc for radius in arc.radii])
    leaves = shapely.STRtree(shapely.buffer(radii, 2 * SLACK)).query(lines, "within")[0]
    plain, lines = np.delete(plain, leaves).tolist(), np.delete(lines, leaves)
    shapes = list(shapes)
    for members in connected(lines, SLACK):
        run = shapely.geometrycollections(lines[members])
        if 2 * shapely.minimum_bounding_radius(run) > MIN_GLAZING_LENGTH:
            for index in (plain[member] for member in members):
                shapes[index] = replace(shapes[index], use=Use("window", "glass"))
    return shapes


def door_symbols(shapes: list[Shape]) -> list[DoorSymbol]:
    """One for each block or feature, and for each cluster of loose strokes that touch."""
    groups = defaultdict(list)
    for shape in shapes:
        if shape.use.role in ("door", "opening"):
            groups[shape.symbol].append(shape)
    clusters = [
        [strokes[index] for index in members]
        for number, strokes in groups.items()
        for members in connected(
            [as_line(s.points) for s in strokes], SLACK if number is None else MAX_BLOCK_SPACING
        )
    ]
    # The two leaves of a double door may be two blocks, whose edges meet when it is closed.
    edges = [
        shapely.multipoints(as_points([span.b for span in symbol.spans if symbol.swings]))
        for symbol in map(_symbol, clusters)
    ]
    clusters = [[s for i in members for s in clusters[i]] for members in connected(edges, SLACK)]
    return [_symbol(c) for c in clusters + [[shape] for shape in shapes if shape.is_hint]]


def _symbol(strokes: list[Shape]) -> DoorSymbol:
    arcs = [swing_of(shape.points) for shape in strokes]
    swings = [swing for swing in arcs if swing and 0.25 <= swing.radius <= 2]
    lines = segments_of(
        shape for shape, arc in zip(strokes, arcs, strict=True) if arc not in swings
    )
    spans = [] if swings else lines
    open_leaves: list[Segment] = []
    for radius in (radius for swing in swings for radius in swing.radii):
        drawn = (radius.projection(line, 0.07) for line in lines)
        is_drawn = any(
            s and min(s[1], radius.length) - max(s[0], 0) > radius.length / 2 for s in drawn
        )
        (open_leaves if is_drawn else spans).append(radius)
    outline = shapely.GeometryCollection([as_line(shape.points) for shape in strokes])
    first = next((shape for shape in strokes if shape.use.role == "door"), strokes[0])
    return DoorSymbol(first, outline, spans, open_leaves, swings)
