"""Doors from symbols and gaps, each lying on a wall."""

from dataclasses import dataclass, replace

import numpy as np
import shapely

from simulator.plan.floors import enclosed_area
from simulator.plan.importing.drawing import Shape, Use
from simulator.plan.importing.gaps import MIN_DOOR_WIDTH, Gap, bridged, find_gaps
from simulator.plan.importing.joints import SLIT
from simulator.plan.importing.segments import (
    TOUCH,
    Segment,
    as_lines,
    first_among_rivals,
    merged,
    middles_of,
    near,
    uncovered,
    vertices_of,
    without,
)
from simulator.plan.importing.symbols import DoorSymbol, Swing, door_symbols

# Lengths are in metres.
DEFAULT_DOOR_WIDTH = 0.9  # an office door
MIN_MARKED_WIDTH = 0.45  # a cupboard door; narrower symbols are handles and frames
SNAP = 0.6  # how far from a wall's face a door's symbol may be drawn
LINE_SNAP = 0.3  # the same for a line that is to lie along the doorway
MAX_LEAF_SPACING = 0.08  # between two leaves of one door


@dataclass(frozen=True)
class Doorway:
    """A door's closed leaf, and the symbol that it came from."""

    leaf: Segment
    source: Shape | None
    """None for a gap that nothing marks."""
    swings: tuple[Swing, ...] = ()


def with_doors(
    walls: list[Segment], shapes: list[Shape], columns: np.ndarray, unmarked_gaps: bool
) -> tuple[list[Segment], list[Doorway], list[complex]]:
    """Close the gaps that hold doors or windows, then put the other door symbols on walls.

    Returns the walls, the doors, and where symbols lie that are on no wall.
    """
    symbols = door_symbols(shapes)
    gaps = find_gaps(walls, symbols, columns)
    gaps = [gap for gap in gaps if gap.symbols or unmarked_gaps]
    has_openings = any(symbol.first.use.role == "opening" for symbol in symbols)
    closed = as_lines(walls + [gap.bridge for gap in gaps])
    facade = enclosed_area(closed, widest_gap=0.1).boundary if has_openings else None
    bridges, doors = [], []
    for gap in gaps:
        marks = [symbols[index] for index in gap.symbols]
        if _is_window(gap, marks, facade):
            bridges.append(replace(gap.bridge, use=Use("window", "glass")))
            continue
        bridges.append(gap.bridge)
        swings = tuple(swing for mark in marks for swing in mark.swings)
        doors.append(Doorway(gap.clear, marks[0].first if marks else None, swings))
    walls = bridged(walls, bridges)

    used = {index for gap in gaps for index in gap.symbols}
    rest = [symbol for index, symbol in enumerate(symbols) if index not in used]
    rest = [symbol for symbol in rest if not symbol.first.is_hint]
    outlines = np.array([symbol.outline for symbol in rest], object)
    strays, chords = [], []
    for symbol, indices in zip(rest, near(outlines, as_lines(walls), 2 * SNAP), strict=True):
        beside = [walls[index] for index in indices]
        leaves = (
            _along_wall(symbol.spans, beside)
            or _between_walls(symbol, beside)
            or _along_wall(symbol.open_leaves, beside)
            or _at_nearest_wall(symbol, beside)
        )
        is_door = bool(symbol.swings) or symbol.first.use.role == "door"
        for leaf, is_on_one_wall in leaves:
            if is_door or leaf.length >= MIN_DOOR_WIDTH:
                doors.append(Doorway(leaf, symbol.first, tuple(symbol.swings)))
                chords += [] if is_on_one_wall else [leaf]
        if is_door and not leaves:
            strays.append(complex(symbol.first.points[0]))
    doors = _apart(doors)
    standing = {door.leaf for door in doors}
    chords = [chord for chord in chords if chord in standing]
    walls = uncovered(walls, chords, slack=0.1, sine=0.5)
    return walls + _unsupported([door.leaf for door in doors], walls), doors, strays


def _unsupported(leaves: list[Segment], walls: list[Segment]) -> list[Segment]:
    """The stretches of wall to add, so that every door lies on one."""
    missing = []
    for leaf, indices in zip(leaves, near(as_lines(leaves), as_lines(walls), TOUCH), strict=True):
        missing += without(
            leaf, filter(None, (leaf.projection(walls[i], TOUCH, 0.002) for i in indices)), TOUCH
        )
    return missing


def _is_window(gap: Gap, marks: list[DoorSymbol], facade: shapely.Geometry | None) -> bool:
    """Where doors and windows share a layer: a plain line right across a gap in an outer wall."""
    if not marks or any(mark.swings or mark.first.use.role == "door" for mark in marks):
        return False
    middle = gap.clear.middle
    is_outer = shapely.dwithin(facade, shapely.Point(middle.real, middle.imag), 0.1)
    return gap.clear.length < MIN_DOOR_WIDTH or (bool(is_outer) and gap.covered > 0.9)


def _along_wall(spans: list[Segment], walls: list[Segment]) -> list[tuple[Segment, bool]]:
    """The stretches of the one wall that the lines follow best."""
    fits = []
    for wall in walls:
        close = [
            (s, projection)
            for s in spans
            if (projection := wall.projection(s, wall.thickness / 2 + LINE_SNAP))
        ]
        stretches = [
            (max(low, 0), min(high, wall.length))
            for low, high in merged((projection for _, projection in close), gap=MAX_LEAF_SPACING)
            if min(high, wall.length) - max(low, 0) > max(MIN_MARKED_WIDTH, 0.75 * (high - low))
        ]
        if stretches:
            offset = min(wall.distance(span.middle) for span, _ in close)
            width = sum(high - low for low, high in stretches)
            fits.append((width - 3 * max(offset - wall.thickness / 2, 0), wall, stretches))
    if not fits:
        return []
    _, wall, stretches = max(fits, key=lambda fit: fit[0])
    return [(wall.part(*stretch), True) for stretch in stretches]


def _between_walls(symbol: DoorSymbol, walls: list[Segment]) -> list[tuple[Segment, bool]]:
    """A door with a wall at each jamb: across a corridor, or cutting a bend short."""
    spans = symbol.spans or symbol.open_leaves
    if not (spans and walls):
        return []
    base = max(spans, key=lambda span: span.length)
    if not symbol.swings and len(symbol.outline.geoms) == 1:  # one line, which may be bent
        first, last = symbol.first.points[[0, -1]].tolist()
        spans = [base := Segment(first, last)] if abs(last - first) > base.length else spans
    low, high = max(
        merged(filter(None, (base.projection(span, 0.1) for span in spans)), gap=MAX_LEAF_SPACING),
        key=lambda stretch: stretch[1] - stretch[0],
    )
    jambs = [base.at(low), base.at(high)]
    hosts = [
        min(walls, key=lambda wall: wall.distance(jamb) - wall.thickness / 2) for jamb in jambs
    ]
    if any(
        w.distance(jamb) > w.thickness / 2 + LINE_SNAP for w, jamb in zip(hosts, jambs, strict=True)
    ):
        return []
    a, b = (wall.nearest(jamb) for wall, jamb in zip(hosts, jambs, strict=True))
    is_door = abs(b - a) > MIN_MARKED_WIDTH and hosts[0] is not hosts[1]
    return [(replace(hosts[0], a=a, b=b), False)] if is_door else []


def _at_nearest_wall(symbol: DoorSymbol, walls: list[Segment]) -> list[tuple[Segment, bool]]:
    """A door of the usual width, for a point or for a symbol that shows no doorway."""
    if not walls or symbol.first.use.role == "opening":
        return []
    centre = complex(vertices_of(symbol.outline.envelope.centroid)[0])
    width = min(max(symbol.first.door_width or DEFAULT_DOOR_WIDTH, MIN_MARKED_WIDTH), 10)
    wall = min(walls, key=lambda w: (round(w.distance(centre), 2), -min(w.length, width)))
    if wall.distance(centre) > wall.thickness / 2 + SNAP:
        return []
    along = wall.local(wall.nearest(centre)).real
    jambs = [wall.at(along + side * width / 2) for side in (-1, 1)]
    bend = [w for w in walls if w.sine(wall) < 0.4 and min(map(w.distance, jambs)) < 0.1]
    if (along < width / 2 or along > wall.length - width / 2) and len(bend) > 1:
        a, b = (min((w.nearest(j) for w in bend), key=lambda p: abs(p - j)) for j in jambs)
        if abs(b - a) > 0.9 * width:
            return [(replace(wall, a=a, b=b), False)]
    if wall.length < SLIT:
        return []
    start = max(min(along - width / 2, wall.length - width), 0)
    return [(wall.part(start, min(start + width, wall.length)), True)]


def _apart(doors: list[Doorway]) -> list[Doorway]:
    """Of doors that overlap or cross, the first."""
    leaves = [door.leaf for door in doors]
    rivals = near(middles_of(leaves, margin=0.05), as_lines(leaves), 2 * TOUCH)
    return [doors[number] for number in first_among_rivals(rivals)]
