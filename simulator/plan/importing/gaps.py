"""Gaps in walls, and what fills them: a door, a window or nothing."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import shapely

from simulator.plan.importing.joints import CORNER, ends_of, extended, free_ends
from simulator.plan.importing.segments import (
    SLACK,
    TOUCH,
    Segment,
    as_lines,
    as_points,
    first_among_rivals,
    merged,
    middles_of,
    near,
)
from simulator.plan.importing.symbols import DoorSymbol

# Lengths are in metres.
MAX_GAP_WIDTH = 8.0  # a garage or hall door
MIN_DOOR_WIDTH = 0.6  # of an unmarked gap: the narrowest standard leaf
MAX_DOOR_WIDTH = 2.05  # of an unmarked gap between two wall ends: two leaves of 1 m
MAX_WIDTH_BESIDE_CORNER = 1.3  # between a wall's end and another's side: any wider is a corridor
PASSAGE = 0.7  # the least room behind a doorway for a person to pass
JAMB_DEPTH = 0.35  # walls met within this of the first belong to the same jamb
MIN_AISLE_WIDTH = 1.05  # wider than a single door
MAX_BAY_WIDTH = 8.0  # between two of the walls that an aisle passes
MIN_MARKED_SHARE = 0.4  # of a gap's width: one leaf of a double door spans just under half


@dataclass(frozen=True)
class Gap:
    bridge: Segment
    """The wall that would close it."""
    clear: Segment
    """The part between the jambs."""
    is_in_line: bool
    """Whether the wall carries on beyond it."""
    is_mutual: bool
    """Whether that wall ends freely too."""
    is_passable: bool
    """Not when a wall or window runs just behind it."""
    symbols: tuple[int, ...] = ()
    covered: float = 0.0
    """The share of its width that the symbols' lines span."""

    @property
    def is_doorway(self) -> bool:
        widest = MAX_DOOR_WIDTH if self.is_in_line else MAX_WIDTH_BESIDE_CORNER
        return self.is_passable and MIN_DOOR_WIDTH - TOUCH <= self.clear.length <= widest


class _Hit(NamedTuple):
    width: float
    point: complex
    wall: Segment
    is_in_line: bool


def find_gaps(walls: list[Segment], symbols: list[DoorSymbol], columns: np.ndarray) -> list[Gap]:
    """The gaps that something explains, or that may be doorways. No two of them cross."""
    gaps = _marked(_ahead_of_free_ends(walls), symbols)
    sure = _apart([g for g in gaps if g.symbols or (g.is_mutual and g.is_doorway)])
    # Closing those turns many free ends into corners, which have no doorway ahead.
    rest = _ahead_of_free_ends(bridged(walls, [gap.bridge for gap in sure]))
    gaps = sure + _apart([gap for gap in rest if gap.is_doorway])
    in_columns = near(middles_of([gap.clear for gap in gaps], margin=0.2), columns, 0)
    aisles = _in_aisles(gaps, walls)
    return [
        gap
        for number, gap in enumerate(gaps)
        if gap.symbols or not (in_columns[number] or number in aisles)
    ]


def _in_aisles(gaps: list[Gap], walls: list[Segment]) -> set[int]:
    """Wide gaps that stand three or more in a row: a way that passes the ends of walls."""
    wide = [n for n, g in enumerate(gaps) if not g.symbols and g.clear.length > MIN_AISLE_WIDTH]
    middles = [gaps[number].clear.middle for number in wide]
    in_the_way = shapely.STRtree(as_lines(walls))
    found = set()
    beside = near(as_points(middles), as_points(middles), MAX_BAY_WIDTH)
    for number, middle, indices in zip(wide, middles, beside, strict=True):
        clear, sides = gaps[number].clear, {}
        for index in indices:
            step = (middles[index] - middle) / clear.direction
            is_abreast = abs(step.real) < clear.length / 4 and abs(step.imag) > PASSAGE
            if is_abreast and clear.sine(gaps[wide[index]].clear) < CORNER:
                way = as_lines([Segment(middle, middles[index])])[0]
                if not len(in_the_way.query(way, "intersects")):
                    sides[wide[index]] = step.imag > 0
        if len(set(sides.values())) == 2:
            found |= {number, *sides}
    return found


def bridged(walls: list[Segment], bridges: list[Segment]) -> list[Segment]:
    """The walls with the bridges over their gaps, and the corners that these make closed."""
    return extended(walls + bridges) if bridges else walls


def _apart(gaps: list[Gap]) -> list[Gap]:
    """Of gaps that cross, the best: marked, then in line, then narrowest."""
    gaps.sort(key=lambda g: (not g.symbols, not g.is_in_line, g.clear.length))
    bridges = [gap.bridge for gap in gaps]
    rivals = near(middles_of(bridges, margin=0.2), as_lines(bridges), SLACK)
    return [gaps[number] for number in first_among_rivals(rivals)]


def _ahead_of_free_ends(walls: list[Segment]) -> list[Gap]:
    ends = [end for end, free in zip(ends_of(walls), free_ends(walls), strict=True) if free]
    rays = [replace(end, a=end.b, b=end.b + MAX_GAP_WIDTH * end.direction) for end in ends]
    beside = near(as_lines(rays), as_lines(walls), PASSAGE)
    free_tips, gaps = {end.b for end in ends}, []
    for end, ray, indices in zip(ends, rays, beside, strict=True):
        others = [walls[index] for index in indices]
        hits = sorted(filter(None, (_hit(ray, other) for other in others)), key=lambda h: h.width)
        if not hits or (width := hits[0].width) <= SLACK:
            continue
        hits = [hit for hit in hits if hit.width < width + JAMB_DEPTH]
        onward = next((hit for hit in hits if hit.is_in_line), None)
        if not onward and end.length <= end.thickness + SLACK:
            continue
        # A bridge runs straight to the side of a wall in preference to slanting to its end.
        target = min(hits, key=lambda h: (abs(ray.local(h.point).imag) > 0.02, h is not onward))
        like = onward.wall if onward and ray.use.role == "window" else ray
        bridge = replace(like, a=ray.a, b=target.point)
        clear = bridge if bridge.length - width < 0.02 else bridge.part(0, width)
        behind = merged(filter(None, (ray.part(0, width).projection(o, PASSAGE) for o in others)))
        blocked = sum(max(min(high, width) - max(low, 0), 0) for low, high in behind)
        is_mutual = onward is not None and onward.point in free_tips
        gaps.append(Gap(bridge, clear, onward is not None, is_mutual, blocked < 0.6 * width))
    return gaps


def _hit(ray: Segment, wall: Segment) -> _Hit | None:
    """Where a ray from a wall's end meets another wall's side, or its end."""
    beam, sine = max(ray.thickness, wall.thickness) / 2 + SLACK, ray.sine(wall)
    if sine >= CORNER:
        along, along_wall = ray.crossing(wall)
        meets = along > SLACK and -beam <= along_wall <= wall.length + beam
        return (
            _Hit(along - wall.thickness / (2 * sine), ray.at(along), wall, False) if meets else None
        )
    tip = min(wall.a, wall.b, key=lambda point: ray.local(point).real)
    ahead = ray.local(tip)
    bend = sine * ahead.real  # a curved wall drifts off its tangent
    meets = ahead.real > SLACK and abs(ahead.imag) <= beam + bend
    return _Hit(ahead.real, tip, wall, True) if meets else None


def _marked(gaps: list[Gap], symbols: list[DoorSymbol]) -> list[Gap]:
    """The gaps, each with the door symbols that span it."""
    lines = as_lines([gap.clear for gap in gaps])
    outlines = np.array([symbol.outline for symbol in symbols], object)
    marked = []
    for gap, indices in zip(gaps, near(lines, outlines, 0.5), strict=True):
        spanned = {index: parts for index in indices if (parts := _spanned(gap, symbols[index]))}
        stretches = merged(part for parts in spanned.values() for part in parts)
        clear = gap.clear
        covered = sum(high - low for low, high in stretches) / clear.length
        is_hinted = all(symbols[index].first.is_hint for index in spanned)
        if covered > MIN_MARKED_SHARE and (gap.is_doorway or not is_hinted):
            if clear.length > MAX_DOOR_WIDTH and all(symbols[index].swings for index in spanned):
                clear = clear.part(stretches[0][0], stretches[-1][1])
            gap = replace(gap, clear=clear, symbols=tuple(spanned), covered=covered)
        marked.append(gap)
    return marked


def _spanned(gap: Gap, symbol: DoorSymbol) -> list[tuple[float, float]]:
    """The stretches of a gap that a symbol's lines run along. A point spans a whole doorway."""
    clear = gap.clear
    if not (symbol.spans or symbol.open_leaves):
        along = clear.local(complex(symbol.first.points[0])).real
        return [(0, clear.length)] if -SLACK < along < clear.length + SLACK < 3 else []
    spans = symbol.spans
    if gap.is_in_line or not spans:
        spans = spans + symbol.open_leaves
    projections = filter(
        None, (clear.projection(span, clear.thickness / 2 + 0.15) for span in spans)
    )
    inside = [(max(low, 0), min(high, clear.length)) for low, high in projections]
    return [(low, high) for low, high in inside if high - low > 0.15]
