"""Vertical edges that diffract, and by how much.

An edge is a node with more than half a turn of air round it: a free wall end, an outer corner, or
the jamb of an open door. It acts as a knife edge (ITU-R P.526), with the parameter taken from the
angle of deflection as in the uniform theory of diffraction, so it holds far off the axis too.
"""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np
import shapely
from numpy.typing import NDArray

from doorwave_base.kernels import inline
from simulator.plan.network import Node, Piece, by_node, far_end
from simulator.scenario.elements import Construction

WIDEST_WEDGE = math.radians(160)  # a blunter corner is a bend in a smooth wall
NARROWEST_GAP = 0.05  # a free end nearer than this to another wall leaves no way round

EDGE = np.dtype(
    [(name, "f8") for name in ("x", "y", "ax", "ay", "bx", "by")]  # the two faces' outward normals
    + [(name, "i4") for name in ("surface_a", "surface_b")]  # a free end has no second surface
    + [(name, "i4") for name in ("required_a", "required_b")]  # door states in which it is an edge
)


def find_edges(pieces: list[Piece], surfaces: dict[Construction, int]) -> NDArray[np.void]:
    """One storey's edges, in every state of the doors that end at them."""
    lines = shapely.linestrings(np.array([piece[:2] for piece in pieces]).reshape(-1, 2, 2))
    meeting = by_node(pieces)
    nodes = sorted(meeting)
    points = shapely.points(np.array(nodes).reshape(-1, 2))
    near = shapely.STRtree(lines).query(points, "dwithin", NARROWEST_GAP)[0]
    crowds = np.bincount(near, minlength=len(nodes)).tolist()
    rows = []
    for node, crowd in zip(nodes, crowds, strict=True):
        if len(meeting[node]) == 1 and crowd > 1:
            continue
        for standing, required_states in _door_cases(meeting[node]):
            if wedge := _wedge(node, standing):
                (start, first), (end, last) = wedge
                normals = math.sin(start), -math.cos(start), -math.sin(end), math.cos(end)
                second = -1 if last is first else surfaces[last.construction]
                rows.append(
                    (*node, *normals, surfaces[first.construction], second, *required_states)
                )
    return np.array(rows, EDGE)


def _door_cases(pieces: list[Piece]) -> Iterator[tuple[list[Piece], list[int]]]:
    """What stands at a node in each state of its doors, with that state's two door states."""
    doors = sorted({piece.door for piece in pieces} - {-1})
    for state in product((0, 1), repeat=len(doors)) if len(doors) <= 2 else ():
        is_open = dict(zip(doors, state, strict=True))
        required_states = [2 * door + bit for door, bit in is_open.items()]
        yield [p for p in pieces if not is_open.get(p.door)], [*required_states, -1, -1][:2]


def _wedge(node: Node, pieces: list[Piece]) -> list[tuple[float, Piece]] | None:
    """The two outer pieces with their bearings, anticlockwise, if all fit in a sharp wedge."""
    ends = [(far_end(piece, node), piece) for piece in pieces]
    spokes = [(math.atan2(y - node[1], x - node[0]), piece) for (x, y), piece in ends]
    spokes.sort(key=lambda spoke: spoke[0])
    for index, spoke in enumerate(spokes):
        if (spokes[index - 1][0] - spoke[0]) % math.tau < WIDEST_WEDGE:
            return [spoke, spokes[index - 1]]
    return None


@inline
def knife_edge(v: float) -> float:
    """Power relative to free space: ITU-R P.526's J(v), not yet capped at 1 on the lit side."""
    root = math.sqrt((v - 0.1) * (v - 0.1) + 1) + v - 0.1
    return 0.204174 / (root * root)


@inline
def fresnel_v(cos_deflection: float, before: float, after: float, wavelength: float) -> float:
    """2 sin(deflection / 2) sqrt(2 L / wavelength), which is P.526's v at small angles."""
    return math.sqrt(
        max(4 * (1 - cos_deflection) * before * after / (before + after), 0.0) / wavelength
    )


@inline
def direct_share(v: float, passed: float) -> float:
    """What the direct ray keeps as it clears an edge whose wall passes the share `passed`.

    With the edge's own wave, this makes up the lit side of the knife-edge curve. At the shadow
    boundary it equals the penetrating ray, so the sum is continuous.
    """
    return passed + (1 - passed) * min(knife_edge(-v) - knife_edge(v), 1.0)
