"""Which strokes are walls: those drawn as walls that hang together, and the lines between them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from simulator.plan.importing.gaps import MAX_DOOR_WIDTH, MAX_WIDTH_BESIDE_CORNER
from simulator.plan.importing.joints import SLIT, ends_of
from simulator.plan.importing.pictures.ink import Ink
from simulator.plan.importing.pictures.strokes import Stroke
from simulator.plan.importing.pictures.styles import LONG, StrokesByStyle, across_junctions
from simulator.plan.importing.segments import (
    PARALLEL,
    SLACK,
    Segment,
    as_lines,
    as_points,
    connected,
    groups_of,
    near,
    uncovered,
)

# Lengths are in metres.
MIN_NETWORK_SHARE = 0.2  # of the largest group's length: a smaller group needs more evidence
MIN_WING_LENGTH = 15.0  # of wall, as round one room: enough in any plan
MIN_FREE_WALL = 1.5  # shorter strokes that stand alone are letters and symbols
MIN_SPUR = 0.6  # shorter strokes that lead nowhere are letters that touch a wall
MIN_ROOM_WIDTH = 2.0  # a narrower loop that stands alone is furniture
MIN_THIN_WALL = 2.0  # shorter light lines between walls are counters and cupboards
MIN_PIER = 0.12  # shorter ink across a wall's line is a door's leaf or swing
MAX_SCREEN_THICKNESS = 0.25  # of a partition that stands alone; shelves are deeper
MAX_OPENING = 4.0  # across which walls in line still belong together
BESIDE = 0.35  # between the faces of a wall and of what stands against it


class Walls(NamedTuple):
    sure: list[Stroke]
    free: list[Stroke]
    """Drawn as walls, but standing alone."""
    thin: list[Stroke]
    """Light lines from wall to wall."""
    infills: list[Stroke]
    """Light lines that continue a wall: windows and closed doors."""
    left_out: list[Stroke]
    """Long strokes in the building that may be walls too."""


def select_walls(strokes: StrokesByStyle, ink: Ink) -> Walls:
    heavy = _without_companions(_without_lettering(strokes.heavy, ink.pixel))
    # Windows hold a facade's piers together.
    members = heavy + _between_walls(_infills(strokes.light, heavy, ink.pixel), heavy, ink)[0]
    linked = groups_of(_links(members, ink.pixel))
    groups = [[members[index] for index in group if index < len(heavy)] for group in linked]
    groups = sorted(filter(None, groups), key=_length, reverse=True)
    if not groups:
        return Walls([], [], [], [], [])
    enough = min(MIN_NETWORK_SHARE * _length(groups[0]), MIN_WING_LENGTH)
    large = [group for group in groups if _length(group) >= enough and _is_spread(group)]
    large = large or groups[:1]
    groups = [group for group in groups if group not in large]
    network = _without_spurs([stroke for group in large for stroke in group], ink.pixel)
    indoors = shapely.convex_hull(shapely.multilinestrings(as_lines(network))).buffer(BESIDE)
    free, rest = [], []
    for group in groups:
        if _is_free_wall(group, network, indoors, ink.pixel):
            free += _without_spurs(group, ink.pixel)
        else:
            rest += group
    if any(stroke.pen for stroke in network):
        network += _inked_gaps(network, ink, both_faces=True)
    network += _piers(network + free, ink)
    light = uncovered(strokes.light + rest, network + free, slack=1.5 * (ink.pixel + SLACK))
    light = _without_axes([s for s in light if s.length > SLIT], indoors, ink.pixel)
    infills, thin = _between_walls(light, network + free, ink)
    mended = _continuations([s for s in light if s not in infills + thin], network, ink.pixel)
    used = set(infills + thin + mended)
    thin += uncovered(mended, infills + thin, BESIDE)
    infills += uncovered(_inked_gaps(network, ink, both_faces=False), infills, BESIDE)
    doubtful = [s for s in light if s not in used and s.length > 1.5 * LONG]
    doubtful = [s for s in doubtful if indoors.contains(as_lines([s])[0])]
    return Walls(network, free, thin, infills, uncovered(doubtful, network + thin, 2 * BESIDE))


def bodies(strokes: Sequence[Segment], margin: float) -> np.ndarray:
    """The area of each stroke and its margin."""
    halves = np.array([stroke.thickness / 2 + margin for stroke in strokes])
    longer = [stroke.part(-margin, stroke.length + margin) for stroke in strokes]
    return shapely.buffer(as_lines(longer), halves, cap_style="flat")


def _length(strokes: list[Stroke]) -> float:
    return sum(stroke.length for stroke in strokes)


def _is_in_line(one: Segment, other: Segment, pixel: float) -> bool:
    longer, shorter = (one, other) if one.length > other.length else (other, one)
    reach = max(one.thickness, other.thickness) / 2 + 1.5 * pixel
    return one.sine(other) < PARALLEL and abs(longer.local(shorter.middle).imag) < reach


def _without_companions(strokes: list[Stroke]) -> list[Stroke]:
    """Without those that stand along a much longer one, as a shelf does along a wall."""
    lines = as_lines(strokes)
    kept = []
    for stroke, indices in zip(strokes, near(lines, lines, 1.0), strict=True):
        for other in (strokes[index] for index in indices):
            reach = (stroke.thickness + other.thickness) / 2 + BESIDE
            low, high = stroke.projection(other, reach) or (0, 0)
            is_along = min(high, stroke.length) - max(low, 0) > 0.8 * stroke.length
            if is_along and other.length > 1.3 * stroke.length:
                break
        else:
            kept.append(stroke)
    return kept


def _end_links(strokes: list[Stroke], pixel: float) -> list[list[int]]:
    """For each of `ends_of`, the strokes that it touches, or else faces across a doorway."""
    ends, lines = ends_of(strokes), as_lines(strokes)
    beside = near(as_points([end.b for end in ends]), lines, MAX_OPENING)
    beside = [[i for i in indices if i != number // 2] for number, indices in enumerate(beside)]
    touched = [
        [index for index in indices if _touches(end, strokes[index], pixel)]
        for end, indices in zip(ends, beside, strict=True)
    ]

    def faces(end: Stroke, index: int) -> bool:
        other = strokes[index]
        step = (other.nearest(end.b) - end.b) / end.direction
        if step.real <= 0:
            return False
        if not _is_in_line(end, other, pixel):
            is_ahead = abs(step.imag) < BESIDE / 2 and step.real < MAX_WIDTH_BESIDE_CORNER + BESIDE
            return is_ahead and end.length > LONG / 2
        if abs(end.thickness - other.thickness) > 1.5 * pixel + 0.2 * end.thickness:
            return False
        if min(end.length, other.length) > LONG / 2:
            return step.real < MAX_OPENING
        is_free = not touched[2 * index + int(abs(other.b - end.b) < abs(other.a - end.b))]
        return is_free and step.real < MAX_DOOR_WIDTH

    return [
        touched[number] or [index for index in beside[number] if faces(end, index)]
        for number, end in enumerate(ends)
    ]


def _touches(end: Stroke, other: Stroke, pixel: float) -> bool:
    return other.distance(end.b) < 0.75 * (end.thickness + other.thickness) + 2 * pixel + SLACK


def _without_lettering(strokes: list[Stroke], pixel: float) -> list[Stroke]:
    """Without the clusters of three or more strokes that are all short."""
    lettering = set()
    for group in connected(bodies(strokes, pixel), 0):
        if len(group) > 2 and max(strokes[index].length for index in group) < MIN_FREE_WALL:
            lettering.update(group)
    return [stroke for index, stroke in enumerate(strokes) if index not in lettering]


def _links(strokes: list[Stroke], pixel: float) -> list[list[int]]:
    """For each stroke, those that it hangs together with."""
    by_end, lines = _end_links(strokes, pixel), as_lines(strokes)
    return [
        crossed + by_end[2 * number] + by_end[2 * number + 1]
        for number, crossed in enumerate(near(lines, lines, 0))
    ]


def _matches(stroke: Stroke, walls: list[Stroke], pixel: float) -> bool:
    """Whether some long walls are as thick and as dark."""
    alike = [
        wall
        for wall in walls
        if wall.length > LONG
        and abs(wall.thickness - stroke.thickness) < 1.5 * pixel + 0.1 * wall.thickness
        and (bool(wall.pen) != bool(stroke.pen) or 0.7 < stroke.weight / wall.weight < 1.4)
    ]
    return _length(alike) > stroke.length + LONG


def _without_spurs(strokes: list[Stroke], pixel: float) -> list[Stroke]:
    """Without strokes that lead nowhere, and are short or unlike the walls."""
    for _ in range(3):  # the depth of a letter
        links = _end_links(strokes, pixel)
        kept = [
            stroke
            for stroke, first, second in zip(strokes, links[::2], links[1::2], strict=True)
            if stroke.length > 1.5 * LONG
            or (first and second and stroke.length > 1.5 * stroke.thickness + MIN_SPUR)
            or (
                (stroke.length > MIN_SPUR or (first and second))
                and _matches(stroke, strokes, pixel)
            )
        ]
        if len(kept) in (0, len(strokes)):
            break
        strokes = kept
    return strokes


def _is_spread(group: list[Stroke]) -> bool:
    """Whether it spans a room both ways, as a scale bar, a heading or a shelf does not."""
    corners = shapely.get_coordinates(
        shapely.oriented_envelope(shapely.multilinestrings(as_lines(group)))
    )
    return len(corners) > 2 and np.hypot(*np.diff(corners, axis=0).T).min() >= MIN_ROOM_WIDTH


def _is_free_wall(
    group: list[Stroke], network: list[Stroke], indoors: shapely.Geometry, pixel: float
) -> bool:
    longest = max(group, key=lambda stroke: stroke.length)
    lines = shapely.multilinestrings(as_lines(group))
    if longest.length < MIN_FREE_WALL or not indoors.contains(lines):
        return False
    is_loop = len(group) > 3 and all(_end_links(group, pixel))
    is_screen = longest.length > 1.2 * LONG and longest.thickness < MAX_SCREEN_THICKNESS
    return (is_screen or _matches(longest, network, pixel)) and not (
        is_loop and not _is_spread(group)
    )


def _open_ends(walls: list[Stroke], pixel: float) -> list[Stroke]:
    """Those of `ends_of` that are not within another wall."""
    ends = ends_of(walls)
    holders = near(as_points([end.at(end.length - pixel) for end in ends]), bodies(walls, pixel), 0)
    return [end for end, indices in zip(ends, holders, strict=True) if len(indices) < 2]


def _inked_gaps(walls: list[Stroke], ink: Ink, both_faces: bool) -> list[Stroke]:
    """Gaps with ink all the way across, though it made no clean stroke.

    That is a window or a closed door, or more of a hollow wall if it follows both faces.
    """
    ends = _open_ends(walls, ink.pixel)
    rays = [end.part(end.length + 2 * SLACK, end.length + MAX_OPENING) for end in ends]
    areas = bodies(walls, 0)
    found: list[Stroke] = []
    for end, ray, indices in zip(ends, as_lines(rays), near(as_lines(rays), areas, 0), strict=True):
        hits = shapely.intersection(ray, areas[indices])
        width = min(shapely.distance(as_points([end.b])[0], hits), default=0)
        if width > BESIDE:
            half = end.thickness / 2 + 1.5 * ink.pixel
            across = np.linspace(-half, half, 3 * int(half / ink.step + 1))
            band = np.arange(0, width, ink.step)[:, None] + 1j * across
            pixels = ink.indices(end.b + band * end.direction)
            inked = ink.mask[pixels] | ink.faint[pixels]
            sides = np.array_split(inked, 3, axis=1)[::2] if both_faces else [inked]
            if all(side.any(axis=1).mean() > 0.9 for side in sides):
                gap = end.part(end.length, end.length + width)
                found += uncovered([gap], found, BESIDE)
    return found


def _piers(walls: list[Stroke], ink: Ink) -> list[Stroke]:
    """The stubs of wall beyond doorways, which are too short to be found as strokes."""
    solid = shapely.STRtree(bodies(walls, ink.pixel))

    def count_at(point: complex) -> int:
        return len(solid.query(as_points([point])[0], "intersects"))

    ends = _open_ends(walls, ink.pixel)
    piers: list[Stroke] = []
    for end in ends:  # the list grows, as a pier may have another doorway beyond it
        runs = _runs_ahead(end, ink)
        if not runs or runs[0].distance(end.b) > MAX_DOOR_WIDTH + ink.pixel:
            continue
        pier = runs[0]
        way = as_lines([Segment(end.at(end.length + BESIDE), pier.at(0.05))])[0]
        is_known = any(other.distance(pier.middle) < other.thickness for other in piers)
        if is_known or len(solid.query(way, "intersects")):
            continue
        # Lettering in line with a wall neither joins another wall nor has a doorway beyond.
        if count_at(pier.middle) or count_at(pier.b) or (runs[1:] and count_at(runs[1].middle)):
            piers.append(pier)
            ends.append(pier)
    return piers


def _runs_ahead(end: Stroke, ink: Ink) -> list[Stroke]:
    """The stretches beyond a wall's end, and apart from it, in which both faces go on."""
    along = np.arange(0, 2.5 * MAX_DOOR_WIDTH, ink.step)
    half = end.thickness / 2 if end.pen else max(end.thickness / 2 - ink.pixel, 0)
    faces = end.b + (along[:, None] + 1j * np.array([-half, half])) * end.direction
    slack = 1j * end.direction * ink.step * np.array([-1, 0, 1] if end.pen else [0])
    is_inked = np.all(ink.mask[ink.indices(faces[..., None] + slack)].any(axis=2), axis=1)
    edges = np.flatnonzero(np.diff(is_inked, prepend=False, append=False)) * ink.step
    return [
        end.part(end.length + start, end.length + stop)
        for start, stop in edges.reshape(-1, 2)
        if stop - start > MIN_PIER and start > BESIDE
    ]


def _without_axes(lines: list[Stroke], indoors: shapely.Geometry, pixel: float) -> list[Stroke]:
    """Without the lines of a grid, which go on outside the building."""
    outside = shapely.length(shapely.difference(as_lines(lines), indoors)) > MIN_SPUR
    axes = [line for line, is_out in zip(lines, outside, strict=True) if is_out and not line.pen]
    return [
        line
        for line in lines
        if line.pen
        or not any(
            _is_in_line(line, axis, pixel) and 0.6 < line.weight / axis.weight < 1.7
            for axis in axes
        )
    ]


def _infills(light: list[Stroke], walls: list[Stroke], pixel: float) -> list[Stroke]:
    """Those that are in line with a wall, and reach it."""
    touched = near(as_lines(light), bodies(walls, 0), 2 * (SLACK + pixel))
    return [
        stroke
        for stroke, indices in zip(light, touched, strict=True)
        if any(_is_in_line(stroke, walls[index], pixel + SLACK) for index in indices)
    ]


def _continuations(light: list[Stroke], walls: list[Stroke], pixel: float) -> list[Stroke]:
    """Long light strokes that are in line with a wall at each end, at most a doorway away."""
    long = [stroke for stroke in light if stroke.length > LONG]
    ends = ends_of(long)
    beside = near(as_points([end.b for end in ends]), as_lines(walls), MAX_DOOR_WIDTH)
    is_met = [
        any(_is_in_line(end, walls[index], pixel) for index in indices)
        for end, indices in zip(ends, beside, strict=True)
    ]
    return [
        stroke for number, stroke in enumerate(long) if all(is_met[2 * number : 2 * number + 2])
    ]


def _between_walls(
    light: list[Stroke], walls: list[Stroke], ink: Ink
) -> tuple[list[Stroke], list[Stroke]]:
    """The light strokes that continue a wall, and the long ones that join walls."""
    lines, reach = as_lines(light), 2 * (SLACK + ink.pixel)
    infills = _infills(light, walls, ink.pixel)
    thin = [
        stroke
        for stroke, indices in zip(light, near(lines, bodies(walls, 0), reach), strict=True)
        if stroke.length > MIN_THIN_WALL
        and stroke not in infills
        and not _has_arrowheads(stroke, walls, indices, ink)
    ]
    clear = uncovered(thin, walls + infills, 2 * BESIDE)
    thin = [
        stroke for stroke in across_junctions(clear, ink.pixel) if stroke.length > MIN_THIN_WALL
    ]
    # Drop those with a loose end, until none is left.
    while candidates := infills + thin:
        tips = as_points([end.b for end in ends_of(candidates)])
        held = near(tips, bodies(candidates + walls, 0), reach)
        loose = set()
        for number, indices in enumerate(held):
            stroke = candidates[number // 2]
            others = [index for index in indices if index != number // 2]
            if all(i < len(candidates) and _runs_beside(stroke, candidates[i]) for i in others):
                loose.add(stroke)
        if not loose:
            break
        infills, thin = ([s for s in strokes if s not in loose] for strokes in (infills, thin))
    return infills, thin


def _runs_beside(one: Segment, other: Segment) -> bool:
    span = one.projection(other, 2 * BESIDE)
    return span is not None and min(span[1], one.length) - max(span[0], 0) > BESIDE


def _has_arrowheads(stroke: Stroke, walls: list[Stroke], touched: list[int], ink: Ink) -> bool:
    """Whether it widens just before both ends, as a dimension line does."""
    inset = max((walls[index].thickness for index in touched), default=0) + 2 * ink.pixel
    along = inset + np.arange(0, 0.3, ink.step)
    side = stroke.thickness / 2 + 1.5 * ink.pixel
    for end in (stroke, stroke.reversed()):
        flanks = end.a + (along[:, None] + 1j * side * np.array([-1, 1])) * end.direction
        if ink.mask[ink.indices(flanks)].all(axis=1).sum() < 2:
            return False
    return True
