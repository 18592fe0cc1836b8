"""Where the leaves of open doors stand."""

import cmath
import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import shapely

from simulator.plan.network import DIGITS, Band, Node, Piece, wall_network
from simulator.plan.segments import along, are_parallel, lengths
from simulator.scenario.building import Building
from simulator.scenario.elements import TOLERANCE, Door

GAP_DEG = 1.0  # a leaf stops this far short of a sheet that it would lie on, as on its handle
MAX_STOPS = 4  # of such steps back; more sheets than this never meet along one line


def open_leaves(building: Building, floor: int, origin: Node = (0.0, 0.0)) -> list[Piece]:
    """The leaves that stand in the room while their doors are open, by door. `a` is the hinge."""
    if not any(door.swing and door.floor == floor for door in building.doors):
        return []
    pieces = wall_network(building, floor, origin)
    doorways: dict[int, list[Node]] = defaultdict(list)
    for piece in pieces:
        doorways[piece.door] += piece[:2]
    leaves = []
    for number in sorted(doorways.keys() - {-1}):
        door = building.doors[number]
        top = min(door.height, building.ceiling_height)
        band = Band(0.0, top, door.construction, number, when_open=True)
        leaves += [(*leaf, band) for leaf in _swings(door, doorways[number], origin)]
    if not leaves:
        return []
    hinges, open_runs, turns, bands = zip(*leaves, strict=True)
    runs = np.array(open_runs)
    for _ in range(MAX_STOPS):
        ends = np.stack([hinges, hinges + np.c_[runs.real, runs.imag]], axis=1).round(DIGITS)
        lying = _lies_on_another(ends, np.array([piece[:2] for piece in pieces]))
        if not lying.any():
            break
        runs *= np.exp(-1j * math.radians(GAP_DEG) * lying * turns)
    return [
        Piece(tuple(a), tuple(b), (band,))
        for (a, b), band in zip(ends.tolist(), bands, strict=True)
    ]


def _swings(door: Door, doorway: list[Node], origin: Node) -> Iterator[tuple[Node, complex, int]]:
    """Each leaf's hinge, its run from there when open, and its turn: +1 is anticlockwise."""
    if door.swing is None:
        return

    def on_the_wall(jamb: Node) -> Node:
        local = jamb[0] - origin[0], jamb[1] - origin[1]
        return min(doorway, key=lambda node: math.dist(node, local))

    first, second = map(on_the_wall, door.points)
    side = 1 if door.swing == "left" else -1
    hung = [(first, second, side)]
    if door.double:
        hung.append((second, first, -side))
    for hinge, jamb, turn in hung:
        closed = (complex(*jamb) - complex(*hinge)) / len(hung)
        yield hinge, closed * cmath.rect(1, turn * math.radians(door.angle_deg)), turn


def _lies_on_another(leaves: np.ndarray, walls: np.ndarray) -> np.ndarray:
    """For each leaf: whether a stretch of it lies on a wall, or on an earlier leaf."""
    sheets = np.concatenate([walls, leaves])
    tree = shapely.STRtree(shapely.linestrings(sheets))
    leaf, sheet = tree.query(tree.geometries[len(walls) :], "dwithin", 2 * TOLERANCE)
    shares = np.clip([along(sheets[sheet, end], leaves[leaf]) for end in (0, 1)], 0, 1)
    overlaps = np.ptp(shares, axis=0) * lengths(leaves[leaf]) > TOLERANCE
    overlaps &= are_parallel(leaves[leaf], sheets[sheet], GAP_DEG / 2)
    return np.isin(np.arange(len(leaves)), leaf[overlaps & (sheet < len(walls) + leaf)])
