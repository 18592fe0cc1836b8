"""One storey's walls as a clean planar network, however they were drawn.

Walls are cut where they meet, overlaps become one piece, doors and windows take their part of the
wall, and needless joints go. So splitting, reversing or repeating a wall leaves the network as it
was. Heights count from the storey's own floor.
"""

import math
from collections import defaultdict
from functools import lru_cache, reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from simulator.plan.doubled_walls import merge_doubled_walls
from simulator.plan.segments import Segments, along, are_parallel, near_pairs, point_at
from simulator.scenario.building import Building
from simulator.scenario.elements import DOOR_REACH, TOLERANCE, Construction, Door, Wall, Window

Node = tuple[float, float]
Span = tuple[Node, Node]
DIGITS = 6  # rounding to microns hides the error of subtracting a far origin
DOORWAY_DEPTH = 0.3  # a wall this close behind a door is the other face of the door's own wall
ALONG_WALL_DEG = 45.0  # a door lies along a wall, not across it; wide, since the wall may curve


class Band(NamedTuple):
    """What a piece is made of between two heights."""

    bottom: float
    top: float
    construction: Construction
    door: int = -1  # the door whose leaf this is, or -1
    when_open: bool = False  # whether that leaf is here while its door is open, or while closed


class Piece(NamedTuple):
    """A straight, upright sheet. Its bands run upwards, and there is air where it has none."""

    a: Node
    b: Node
    bands: tuple[Band, ...]

    @property
    def door(self) -> int:
        """The door whose leaf is one of the bands, or -1."""
        return max((band.door for band in self.bands), default=-1)

    @property
    def construction(self) -> Construction:
        """That of its door, or else of its tallest band."""
        return max(self.bands, key=lambda band: (band.door, band.top - band.bottom)).construction


def wall_network(building: Building, floor: int, origin: Node = (0.0, 0.0)) -> list[Piece]:
    """The storey's walls, windows and closed doors, sorted, and relative to `origin`.

    Pieces touch only at their ends, and have `a < b`. Where walls overlap, the later counts.
    """
    walls = tuple(wall for wall in building.walls if wall.floor == floor)
    windows = tuple(window for window in building.windows if window.floor == floor)
    doors = tuple((n, door) for n, door in enumerate(building.doors) if door.floor == floor)
    return list(_network(walls, windows, doors, building.ceiling_height, tuple(origin)))


@lru_cache(maxsize=64)  # the engine, figures and reports all ask for the same storeys
def _network(
    walls: tuple[Wall, ...],
    windows: tuple[Window, ...],
    doors: tuple[tuple[int, Door], ...],
    ceiling: float,
    origin: Node,
) -> tuple[Piece, ...]:
    if not walls:
        return ()
    wall_bands = [Band(0.0, wall.height or ceiling, wall.construction) for wall in walls]
    opening_bands = [Band(w.sill, min(w.height, ceiling), w.construction) for w in windows]
    opening_bands += [Band(0.0, min(d.height, ceiling), d.construction, n) for n, d in doors]
    jambs = [window.points for window in windows] + [door.points for _, door in doors]
    openings = (np.reshape(jambs, (-1, 2, 2)) - origin).round(DIGITS)
    segments, wall_of, openings = merge_doubled_walls(walls, openings, origin)
    segments = segments.round(DIGITS)
    stacks = _stacks(segments, [(wall_bands[wall],) for wall in wall_of], openings)
    _cut_openings(stacks, openings, opening_bands)
    return _join([Piece(a, b, bands) for (a, b), bands in stacks.items() if bands])


def planar(pieces: list[Piece]) -> tuple[Piece, ...]:
    """Pieces, cut so that they touch only at their ends. Where bands overlap, the later counts."""
    if not pieces:
        return ()
    segments = np.array([piece[:2] for piece in pieces]).round(DIGITS)
    stacks = _stacks(segments, [piece.bands for piece in pieces], segments[:0])
    return _join([Piece(a, b, bands) for (a, b), bands in stacks.items()])


def _stacks(
    segments: Segments, bands: list[tuple[Band, ...]], openings: Segments
) -> dict[Span, tuple[Band, ...]]:
    """The segments cut at every joint, crossing and jamb, with the bands of each span."""
    tree = shapely.STRtree(shapely.linestrings(segments))
    joints = [segments.reshape(-1, 2), _jambs(openings, segments, tree), _crossings(tree)]
    nodes = _distinct(np.concatenate(joints).round(DIGITS))
    stacks: dict[Span, tuple[Band, ...]] = {}
    for a, b, segment in _cut(segments, tree, nodes):
        stacks[a, b] = reduce(_overlaid, bands[segment], stacks.get((a, b), ()))
    return stacks


def _cut_openings(
    stacks: dict[Span, tuple[Band, ...]], openings: Segments, bands: list[Band]
) -> None:
    """Put doors and windows in their walls, and carry doorways through walls just behind them."""
    keys = list(stacks)
    spans = np.reshape(keys, (-1, 2, 2))
    middles, lines = shapely.points(spans.mean(axis=1)), shapely.linestrings(openings)
    opening, span = shapely.STRtree(middles).query(lines, "dwithin", DOORWAY_DEPTH)
    share = along(spans[span].mean(axis=1), openings[opening])
    between_jambs = (share > 0) & (share < 1)
    is_on = shapely.dwithin(lines[opening], middles[span], DOOR_REACH)
    is_on &= are_parallel(openings[opening], spans[span], ALONG_WALL_DEG)
    is_behind = ~is_on & are_parallel(openings[opening], spans[span])
    for pair in np.flatnonzero(between_jambs & is_behind):
        band, key = bands[opening[pair]], keys[span[pair]]
        if band.door >= 0:
            stacks[key] = _without(stacks[key], band.bottom, band.top)
    for pair in np.flatnonzero(between_jambs & is_on):  # in the order of the openings: doors last
        band, key = bands[opening[pair]], keys[span[pair]]
        stacks[key] = _overlaid(stacks[key], band)


def _without(bands: tuple[Band, ...], bottom: float, top: float) -> tuple[Band, ...]:
    """What is left of bands under `bottom` and over `top`."""
    under = [band._replace(top=min(band.top, bottom)) for band in bands if band.bottom < bottom]
    over = [band._replace(bottom=max(band.bottom, top)) for band in bands if band.top > top]
    return *under, *over


def _overlaid(bands: tuple[Band, ...], new: Band) -> tuple[Band, ...]:
    """Bands with `new` in place of whatever was at its heights. Like neighbours become one."""
    if new.door >= 0:  # a piece belongs to one door at most
        bands = tuple(band for band in bands if band.door < 0)
    merged: list[Band] = []
    for band in sorted([*_without(bands, new.bottom, new.top), new], key=lambda band: band.bottom):
        if merged and merged[-1].top == band.bottom and merged[-1][2:] == band[2:]:
            merged[-1] = merged[-1]._replace(top=band.top)
        else:
            merged.append(band)
    return tuple(merged)


def by_node(pieces: list[Piece]) -> dict[Node, list[Piece]]:
    """The pieces that end at each node."""
    meeting = defaultdict(list)
    for piece in pieces:
        meeting[piece.a].append(piece)
        meeting[piece.b].append(piece)
    return meeting


def far_end(piece: Piece, node: Node) -> Node:
    return piece.b if piece.a == node else piece.a


def _jambs(openings: Segments, segments: Segments, tree: shapely.STRtree) -> NDArray[np.float64]:
    """The ends of doors and windows, moved onto the walls that they lie along."""
    ends = openings.reshape(-1, 2)
    points = shapely.points(ends)
    end, wall = tree.query(points, "dwithin", DOORWAY_DEPTH)
    is_on = shapely.dwithin(points[end], tree.geometries[wall], DOOR_REACH)
    keep = are_parallel(openings[end // 2], segments[wall])
    keep |= is_on & are_parallel(openings[end // 2], segments[wall], ALONG_WALL_DEG)
    ends, hosts = ends[end[keep]], segments[wall[keep]]
    return point_at(hosts, along(ends, hosts).clip(0, 1))


def _crossings(tree: shapely.STRtree) -> NDArray[np.float64]:
    first, second = tree.geometries[near_pairs(tree)]
    crossing = shapely.crosses(first, second)
    return shapely.get_coordinates(shapely.intersection(first[crossing], second[crossing]))


def _distinct(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """One point for each cluster that is within the tolerance."""
    points = np.array(sorted(set(map(tuple, points.tolist()))))
    tree = shapely.STRtree(shapely.points(points))
    first, second = tree.query(tree.geometries, "dwithin", TOLERANCE)
    keep = np.ones(len(points), bool)
    for i, j in sorted(zip(first[first < second], second[first < second], strict=True)):
        keep[j] &= not keep[i]
    return points[keep]


def _cut(
    segments: Segments, tree: shapely.STRtree, nodes: NDArray[np.float64]
) -> list[tuple[Node, Node, int]]:
    """Each segment as the spans between the nodes that lie on it."""
    node, wall = tree.query(shapely.points(nodes), "dwithin", 1.01 * TOLERANCE)
    order = np.lexsort((along(nodes[node], segments[wall]), wall))
    stops = zip(map(tuple, nodes[node[order]].tolist()), wall[order].tolist(), strict=True)
    return [(min(a, b), max(a, b), i) for (a, i), (b, j) in pairwise(stops) if i == j]


def _join(pieces: list[Piece]) -> tuple[Piece, ...]:
    """Remove the joints at which a piece simply carries straight on, and sort."""
    meeting = by_node(pieces)
    for node in sorted(meeting):
        if len(meeting[node]) != 2 or meeting[node][0].bands != meeting[node][1].bands:
            continue
        first, second = meeting[node]
        a, b = sorted([far_end(first, node), far_end(second, node)])
        off_line = (b[0] - a[0]) * (node[1] - a[1]) - (b[1] - a[1]) * (node[0] - a[0])
        length = math.dist(a, b)
        between = length > max(math.dist(a, node), math.dist(node, b))
        if between and abs(off_line) < 0.1 * TOLERANCE * length:
            del meeting[node]
            for end in (a, b):
                others = [piece for piece in meeting[end] if piece not in (first, second)]
                meeting[end] = [*others, first._replace(a=a, b=b)]
    joined = {piece for ends in meeting.values() for piece in ends}
    return tuple(sorted(joined, key=lambda piece: piece[:2]))
