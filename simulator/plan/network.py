"""One storey's walls as a clean planar network, however they were drawn.

Walls are cut where they meet, overlaps become one piece, doors take their stretch of wall, and
needless joints go. So splitting, reversing or repeating a wall leaves the network as it was.
"""

import math
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from doorwave_base.errors import InputError
from simulator.scenario.building import DOOR_REACH, Building
from simulator.scenario.elements import TOLERANCE, Construction

Node = tuple[float, float]
DIGITS = 6  # rounding to microns hides the error of subtracting a far origin
MAX_MEETINGS = 200_000  # of one segment with another, counted from both sides
MEETINGS_EACH = 8  # allowed on top: with itself, and at its two ends


class Piece(NamedTuple):
    """A straight stretch of wall or door that others touch only at its ends, with `a < b`."""

    a: Node
    b: Node
    construction: Construction
    door: int  # -1 for a wall


def wall_network(building: Building, floor: int, origin: Node = (0.0, 0.0)) -> list[Piece]:
    """The storey's pieces, sorted, relative to `origin`. Where walls overlap, the later counts."""
    segments = (building.wall_segments(floor) - origin).round(DIGITS)
    if not len(segments):
        return []
    constructions = [
        w.construction for w in building.walls if w.floor == floor for _ in w.points[1:]
    ]
    numbers = [number for number, door in enumerate(building.doors) if door.floor == floor]
    leaves = np.array([building.doors[number].points for number in numbers]).reshape(-1, 2, 2)
    leaves = (leaves - origin).round(DIGITS)

    walls = shapely.STRtree(shapely.linestrings(segments))
    joints = [segments.reshape(-1, 2), _jambs(leaves, segments, walls), _crossings(walls)]
    nodes = _distinct(np.concatenate(joints).round(DIGITS))
    spans = {(a, b): constructions[segment] for a, b, segment in _cut(segments, walls, nodes)}
    pieces = [Piece(a, b, construction, -1) for (a, b), construction in spans.items()]
    for leaf, piece in _covered(leaves, np.array(list(spans)).reshape(-1, 2, 2)):
        door = building.doors[numbers[leaf]]
        pieces[piece] = pieces[piece]._replace(construction=door.construction, door=numbers[leaf])
    return sorted(_join(pieces), key=lambda piece: piece[:2])


def by_node(pieces: list[Piece]) -> dict[Node, list[Piece]]:
    """The pieces that end at each node."""
    meeting = defaultdict(list)
    for piece in pieces:
        meeting[piece.a].append(piece)
        meeting[piece.b].append(piece)
    return meeting


def far_end(piece: Piece, node: Node) -> Node:
    return piece.b if piece.a == node else piece.a


def _along(points: NDArray[np.float64], segments: NDArray[np.float64]) -> NDArray[np.float64]:
    """Where each point projects onto its segment: 0 at the start, 1 at the end."""
    run = segments[:, 1] - segments[:, 0]
    return ((points - segments[:, 0]) * run).sum(1) / (run * run).sum(1)


def _parallel(first: NDArray[np.float64], second: NDArray[np.float64]) -> NDArray[np.bool_]:
    u, v = first[:, 1] - first[:, 0], second[:, 1] - second[:, 0]
    return (u * v).sum(1) ** 2 > 0.5 * (u * u).sum(1) * (v * v).sum(1)


def _jambs(
    leaves: NDArray[np.float64], segments: NDArray[np.float64], walls: shapely.STRtree
) -> NDArray[np.float64]:
    """Door ends, moved onto the walls that they lie along."""
    ends = leaves.reshape(-1, 2)
    end, wall = walls.query(shapely.points(ends), "dwithin", DOOR_REACH)
    keep = _parallel(leaves[end // 2], segments[wall])
    ends, hosts = ends[end[keep]], segments[wall[keep]]
    share = _along(ends, hosts).clip(0, 1)[:, None]
    return hosts[:, 0] + share * (hosts[:, 1] - hosts[:, 0])


def _crossings(walls: shapely.STRtree) -> NDArray[np.float64]:
    lines, points = walls.geometries, []
    room = MAX_MEETINGS + MEETINGS_EACH * len(lines)
    for start in range(0, len(lines), 64):  # a few at a time, to refuse a tangle early
        first, second = walls.query(lines[start : start + 64], "intersects") + np.c_[[start, 0]]
        if (room := room - len(first)) < 0:
            raise InputError(
                f"walls: they cross or overlap more than {MAX_MEETINGS // 2:,} times on one "
                "storey; was hatching or a grid taken for walls?"
            )
        a, b = lines[first[first < second]], lines[second[first < second]]
        crossing = shapely.crosses(a, b)
        points.append(shapely.get_coordinates(shapely.intersection(a[crossing], b[crossing])))
    return np.concatenate(points)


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
    segments: NDArray[np.float64], walls: shapely.STRtree, nodes: NDArray[np.float64]
) -> list[tuple[Node, Node, int]]:
    """Each segment as the spans between the nodes that lie on it."""
    node, wall = walls.query(shapely.points(nodes), "dwithin", 1.01 * TOLERANCE)
    order = np.lexsort((_along(nodes[node], segments[wall]), wall))
    stops = zip(map(tuple, nodes[node[order]].tolist()), wall[order].tolist(), strict=True)
    return [(min(a, b), max(a, b), i) for (a, i), (b, j) in pairwise(stops) if i == j]


def _covered(leaves: NDArray[np.float64], spans: NDArray[np.float64]) -> list[tuple[int, int]]:
    """Pairs of a door and a span that it replaces."""
    middles = spans.mean(axis=1)
    tree = shapely.STRtree(shapely.points(middles))
    leaf, span = tree.query(shapely.linestrings(leaves), "dwithin", DOOR_REACH)
    share = _along(middles[span], leaves[leaf])
    keep = (share > 0) & (share < 1) & _parallel(leaves[leaf], spans[span])
    return list(zip(leaf[keep].tolist(), span[keep].tolist(), strict=True))


def _join(pieces: list[Piece]) -> set[Piece]:
    """Remove the joints at which a piece simply carries straight on."""
    meeting = by_node(pieces)
    for node in sorted(meeting):
        if len(meeting[node]) != 2 or meeting[node][0][2:] != meeting[node][1][2:]:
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
    return {piece for ends in meeting.values() for piece in ends}
