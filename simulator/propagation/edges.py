"""The edges that diffract.

An edge has more than half a turn of air round it. Upright ones are free wall ends, outer corners,
jambs and the tips of open leaves. Level ones are lintels, the tops of low walls and of leaves, and
the rims of furniture and of voids.
"""

import math
from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from simulator.plan.network import Band, Node, Piece, by_node, far_end
from simulator.propagation.layout import Layout, required_state
from simulator.scenario.elements import Construction

WIDEST_WEDGE = math.radians(160)  # a blunter corner is a bend in a smooth wall
NARROWEST_GAP = 0.05  # an end or corner nearer than this to another wall leaves no way round
MAX_EDGE_LENGTH = 4.0  # a longer one is cut up, since one sample says how brightly each is lit
CLEAR_OF_RIM = 1e-3  # a void's edge lies this far inside it, and so not in a wall on the rim
UP, DOWN = (0.0, 0.0, 1.0), (0.0, 0.0, -1.0)

EDGE = np.dtype(
    [("start", "f8", 3), ("direction", "f8", 3), ("length", "f8")]
    + [("normal_a", "f8", 3), ("normal_b", "f8", 3)]  # of its two faces, outwards
    + [("inward", "f8", 3)]  # from the edge along one of its faces
    + [(name, "i4") for name in ("surface_a", "surface_b")]  # a single sheet has no second surface
    + [(name, "i4") for name in ("required_a", "required_b")]  # door states in which it is an edge
)


class _Spoke(NamedTuple):
    """A band that ends at a node."""

    bearing: float
    band: Band


def storey_edges(
    layout: Layout,
    storey: int,
    panels: tuple[Piece, ...],
    pieces: NDArray[np.void],
    surfaces: dict[Construction, int],
) -> tuple[NDArray[np.void], NDArray[np.void]]:
    """A storey's edges in every door state, and the rims of its floor's voids.

    `pieces` are its `panels`, as the layout holds them.
    """
    rows, rims = list(_upright_edges(panels, surfaces)), []
    sides = (pieces[name].tolist() for name in ("left", "right", "nx", "ny", "plain"))
    tops, is_void = layout.regions["top"].tolist(), layout.regions["open_floor"].tolist()
    for panel, left, right, nx, ny, plain in zip(panels, *sides, strict=True):
        if plain < 0:
            beside = tops[left], tops[right]
            rows += _level_edges(panel, (nx, ny), beside, layout.height, surfaces)
            if is_void[left] != is_void[right]:
                outward = (nx, ny) if is_void[left] else (-nx, -ny)
                rims += _void_rim(panel, outward, int(layout.floor_slabs[storey]))
    edges, void_rims = np.array(rows, EDGE), np.array(rims, EDGE)
    for found in edges, void_rims:
        found["start"][:, 2] += storey * layout.height
    return edges, void_rims


def _stretches(a: Node, b: Node, z: float) -> Iterator[tuple]:
    """The start, direction and length of each part of a level edge."""
    length = math.dist(a, b)
    ux, uy = (b[0] - a[0]) / length, (b[1] - a[1]) / length
    parts = math.ceil(length / MAX_EDGE_LENGTH)
    for part in range(parts):
        along = length * part / parts
        yield (a[0] + along * ux, a[1] + along * uy, z), (ux, uy, 0.0), length / parts


def _void_rim(panel: Piece, into_void: Node, surface: int) -> list[tuple]:
    x, y = into_void
    a, b = ((end[0] + CLEAR_OF_RIM * x, end[1] + CLEAR_OF_RIM * y) for end in panel[:2])
    rest = UP, DOWN, (-x, -y, 0.0), surface, -1, -1, -1
    return [(*stretch, *rest) for stretch in _stretches(a, b, 0.0)]


def _level_edges(
    panel: Piece,
    normal: Node,
    tops: tuple[float, float],
    height: float,
    surfaces: dict[Construction, int],
) -> Iterator[tuple]:
    """Where a band ends in air. `tops` are the heights of the furniture to its left and right."""
    left, right = (*normal, 0.0), (-normal[0], -normal[1], 0.0)
    for band in panel.bands:
        for z, inward in ((band.bottom, UP), (band.top, DOWN)):
            touching = [other for other in panel.bands if other is not band and z in other[:2]]
            if not 0 < z < height or any(other.door < 0 for other in touching):
                continue
            required = required_state(touching[0]) ^ 1 if touching else required_state(band)
            surface = surfaces[band.construction]
            if z not in tops:
                rest = left, right, inward, surface, -1
            elif tops[0] != tops[1]:  # the rim of furniture
                rest = right if z == tops[0] else left, UP, inward, surface, surface
            else:
                continue
            for stretch in _stretches(panel.a, panel.b, z):
                yield *stretch, *rest, required, -1


def _upright_edges(panels: tuple[Piece, ...], surfaces: dict[Construction, int]) -> Iterator[tuple]:
    solid = [panel for panel in panels if panel.bands]
    meeting = by_node(solid)
    found: list[tuple] = []
    for node, ending in meeting.items():
        spokes = []
        for panel in ending:
            x, y = far_end(panel, node)
            spokes += [_Spoke(math.atan2(y - node[1], x - node[0]), band) for band in panel.bands]
        found += [(node, *wedge) for wedge in _wedges(spokes)]
    for (node, bottom, top, first, last, required), hemmed_in in zip(
        found, _hemmed_in(found, solid), strict=True
    ):
        if not hemmed_in:
            a, b = first.bearing, last.bearing
            normals = (math.sin(a), -math.cos(a), 0.0), (-math.sin(b), math.cos(b), 0.0)
            faces = surfaces[first.band.construction], surfaces[last.band.construction]
            line = (*node, bottom), UP, top - bottom
            inward = math.cos(a), math.sin(a), 0.0
            yield *line, *normals, inward, faces[0], -1 if a == b else faces[1], *required


def _hemmed_in(wedges: list[tuple], panels: list[Piece]) -> NDArray[np.bool_]:
    """Whether each wedge is right beside a panel that is as tall, other than its own two faces."""
    lines = shapely.linestrings(np.array([panel[:2] for panel in panels]).reshape(-1, 2, 2))
    points = shapely.points(np.array([wedge[0] for wedge in wedges]).reshape(-1, 2))
    hemmed_in = np.zeros(len(wedges), bool)
    pairs = shapely.STRtree(lines).query(points, "dwithin", NARROWEST_GAP)
    for wedge, panel in pairs.T.tolist():
        (node, _, top, *_), other = wedges[wedge], panels[panel]
        is_thin_side = math.dist(other.a, other.b) < NARROWEST_GAP
        if node not in other[:2] and other.bands[-1].top >= top and not is_thin_side:
            hemmed_in[wedge] |= other.door < 0
    return hemmed_in


def _wedges(spokes: list[_Spoke]) -> Iterator[tuple]:
    """A node's edges: bottom, top, the two outer spokes, and two required door states or -1.

    A node at which more than two doors meet has none.
    """
    spokes.sort(key=lambda spoke: spoke.bearing)
    doors = sorted({spoke.band.door for spoke in spokes} - {-1})
    heights = sorted({z for spoke in spokes for z in spoke.band[:2]})
    for bottom, top in pairwise(heights if len(doors) <= 2 else ()):
        here = [spoke for spoke in spokes if spoke.band.bottom <= bottom < spoke.band.top]
        moving = [door for door in doors if any(spoke.band.door == door for spoke in here)]
        for states in product(*((2 * door, 2 * door + 1) for door in moving)):
            standing = [spoke for spoke in here if required_state(spoke.band) in (-1, *states)]
            for index, spoke in enumerate(standing):
                if (standing[index - 1].bearing - spoke.bearing) % math.tau < WIDEST_WEDGE:
                    yield bottom, top, spoke, standing[index - 1], (*states, -1, -1)[:2]
                    break
