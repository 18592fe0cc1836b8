"""A building's sheets packed into flat arrays with a grid index, and the queries made of them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from doorwave_base.kernels import i64, inline
from simulator.plan.network import Band
from simulator.plan.storeys import StoreyGeometry
from simulator.propagation.grids import Grid, cells_of, column_and_row, sort_into_cells
from simulator.scenario.elements import Construction

FAR = 1e5  # metres: beyond any building and any receiver
PATCH = 1.5  # metres of wall, or of floor each way, over which power counts as even: about a door
MAX_FLOOR_PATCHES = 20_000  # on a storey; past this they grow instead
PROBE = 0.02  # what lies beside a piece is looked up this far from it, clear of any rounding
MARGIN = 0.377  # round the grid, which keeps its lines off the round numbers that walls lie on
ON_THE_HULL = 1e-9  # metres; more than rounding, and less than any slant that a beam could notice
PIECES_PER_CELL = 1.5  # on average; anything from 0.3 to 3 is about as quick
TOP_STEP = 0.05  # furniture tops this close in height share their images

PIECE = np.dtype(
    [(name, "f8") for name in ("ax", "ay", "bx", "by", "nx", "ny")]  # the normal points left
    + [(name, "i4") for name in ("first_band", "last_band", "first_patch", "patches")]
    + [("left", "i4"), ("right", "i4")]  # the regions beside it
    + [("plain", "i4")]  # its surface, if that stands from floor to ceiling in any state, or -1
    + [("outer_faces", "i4")]  # 1 if all to its left is outside the `hull`, plus 2 if to its right
)
# A band that reaches the floor or the ceiling goes on without end, in case there is none.
BAND = np.dtype([("bottom", "f8"), ("top", "f8"), ("surface", "i4"), ("required", "i4")])
# What is level in a part of the plan. Region 0 has a whole floor and ceiling, and no furniture.
REGION = np.dtype(
    [("top", "f8"), ("surface", "i4")]  # the height of furniture, or 0, and what its top is made of
    + [(name, "i4") for name in ("top_number", "open_floor", "open_ceiling")]  # see `top_heights`
)


class Layout(NamedTuple):
    """Every storey's pieces, on copies of one grid that follow each other."""

    pieces: NDArray[np.void]
    bands: NDArray[np.void]
    regions: NDArray[np.void]
    floor_slabs: NDArray[np.int64]  # the surface under each storey, and over the last; or -1
    height: float  # of a storey
    grid: Grid
    piece_start: NDArray[np.uint32]  # by cell, into `cell_pieces`
    cell_pieces: NDArray[np.uint32]
    node_start: NDArray[np.uint32]  # by cell, into `nodes`
    nodes: NDArray[np.float64]  # (node, xy): the ends of pieces
    floor_patches: Grid


def required_state(band: Band) -> int:
    """The door state in which a band is there (see `paths.opened`), or -1 for any."""
    return -1 if band.door < 0 else 2 * band.door + band.when_open


def top_heights(storey: StoreyGeometry) -> NDArray[np.float64]:
    """The distinct heights of a storey's furniture tops, in order."""
    return np.array(sorted({round(top.height / TOP_STEP) for top in storey.tops})) * TOP_STEP


def hull(storeys: Sequence[StoreyGeometry]) -> NDArray[np.float64]:
    """The convex hull of all pieces, as rows (a, b, c) for which a x + b y + c < 0 inside it."""
    ends = [end for storey in storeys for panel in storey.panels for end in panel[:2]]
    outline = shapely.multipoints(np.reshape(ends, (-1, 2))).convex_hull if ends else None
    if not isinstance(outline, shapely.Polygon):
        return np.empty((0, 3))
    corners = shapely.get_coordinates(outline)[:: 1 if outline.exterior.is_ccw else -1]
    run = np.diff(corners, axis=0)
    normals = run[:, ::-1] * (1, -1) / np.hypot(*run.T)[:, None]
    return np.column_stack([normals, -(normals * corners[1:]).sum(axis=1)])


def beyond_hull(sides: NDArray[np.float64], x: NDArray, y: NDArray) -> NDArray[np.float64]:
    """About how far outside a `hull` each point lies; negative inside."""
    beyond = np.full(len(x), -np.inf)
    for a, b, c in sides.tolist():
        np.maximum(beyond, a * x + b * y + c, out=beyond)
    return beyond


def pack(
    storeys: Sequence[StoreyGeometry],
    floor_slabs: Sequence[Construction | None],
    surfaces: dict[Construction, int],
    height: float,
    hull_sides: NDArray[np.float64],
) -> Layout:
    """Index the storeys, lowest first. `surfaces` numbers every construction."""
    panels = [panel for storey in storeys for panel in storey.panels]
    counts = [len(storey.panels) for storey in storeys]
    storey_of = np.repeat(np.arange(len(storeys)), counts)
    ends = np.array([panel[:2] for panel in panels]).reshape(-1, 2, 2)
    bands = np.array(
        [
            (
                band.bottom if band.bottom > 0 else -math.inf,
                band.top if band.top < height else math.inf,
                surfaces[band.construction],
                required_state(band),
            )
            for panel in panels
            for band in panel.bands
        ],
        BAND,
    )
    pieces = _pieces(ends, np.array([len(panel.bands) for panel in panels], int), bands)
    regions = _mark_regions(storeys, pieces, storey_of, surfaces)
    x, y = ends.mean(axis=1).T
    for bit, step in ((1, ON_THE_HULL), (2, -ON_THE_HULL)):
        outside = beyond_hull(hull_sides, x + step * pieces["nx"], y + step * pieces["ny"]) > 0
        pieces["outer_faces"] += bit * outside

    points = ends.reshape(-1, 2) if panels else np.zeros((1, 2))
    corner, size = points.min(axis=0) - MARGIN, np.ptp(points, axis=0) + 2 * MARGIN
    grid = _grid(corner, size, math.sqrt(PIECES_PER_CELL * size.prod() / max(1, *counts)))
    cells = grid.columns * grid.rows
    piece, cell = _touching(grid, ends)
    order, piece_start = sort_into_cells(cell + cells * storey_of[piece], cells * len(storeys))
    nodes = np.array(
        [
            (number, *node)
            for number, storey in enumerate(storeys)
            for node in dict.fromkeys(end for panel in storey.panels for end in panel[:2])
        ]
    ).reshape(-1, 3)
    node_cells = cells_of(grid, nodes[:, 1:]) + cells * nodes[:, 0].astype(int)
    node_order, node_start = sort_into_cells(node_cells, cells * len(storeys))
    return Layout(
        pieces=pieces,
        bands=bands,
        regions=regions,
        floor_slabs=np.array([surfaces[slab] if slab else -1 for slab in floor_slabs]),
        height=float(height),
        grid=grid,
        piece_start=piece_start,
        cell_pieces=piece[order].astype(np.uint32),
        node_start=node_start,
        nodes=np.ascontiguousarray(nodes[node_order, 1:]),
        floor_patches=_grid(corner, size, max(PATCH, math.sqrt(size.prod() / MAX_FLOOR_PATCHES))),
    )


def _pieces(ends: NDArray, band_counts: NDArray, bands: NDArray[np.void]) -> NDArray[np.void]:
    run = ends[:, 1] - ends[:, 0]
    length = np.hypot(*run.T)
    pieces = np.zeros(len(ends), PIECE)
    pieces["ax"], pieces["ay"], pieces["bx"], pieces["by"] = ends.reshape(-1, 4).T
    pieces["nx"], pieces["ny"] = -run[:, 1] / length, run[:, 0] / length
    pieces["last_band"] = np.cumsum(band_counts)
    pieces["first_band"] = pieces["last_band"] - band_counts
    pieces["patches"] = np.ceil(length / PATCH - 1e-4)
    pieces["patches"] += pieces["patches"] == 0
    pieces["first_patch"] = np.cumsum(pieces["patches"]) - pieces["patches"]
    whole = np.isinf(bands["bottom"]) & np.isinf(bands["top"]) & (bands["required"] < 0)
    pieces["plain"] = -1
    pieces["plain"][np.repeat(np.arange(len(ends)), band_counts)[whole]] = bands["surface"][whole]
    return pieces


def _grid(corner: NDArray, size: NDArray, cell: float) -> Grid:
    columns, rows = np.ceil(size / cell).astype(int).tolist()
    return Grid(float(corner[0]), float(corner[1]), cell, cell, columns, rows)


def _touching(grid: Grid, ends: NDArray[np.float64]) -> tuple[NDArray, NDArray]:
    """Pairs of a piece and a cell that it touches, in the order of the pieces."""
    row, column = np.divmod(np.arange(grid.rows * grid.columns), grid.columns)
    x, y = grid.x + column * grid.width, grid.y + row * grid.depth
    boxes = shapely.box(x - 1e-4, y - 1e-4, x + grid.width + 1e-4, y + grid.depth + 1e-4)
    piece, cell = shapely.STRtree(boxes).query(shapely.linestrings(ends), "intersects")
    return piece, cell


def _mark_regions(
    storeys: Sequence[StoreyGeometry],
    pieces: NDArray[np.void],
    storey_of: NDArray[np.int64],
    surfaces: dict[Construction, int],
) -> NDArray[np.void]:
    """The distinct regions. Each piece is told which lie to its left and right."""
    numbers = {(0.0, 0, 0, False, False): 0}
    for number, storey in enumerate(storeys):
        above = storeys[number + 1].void if number + 1 < len(storeys) else shapely.Polygon()
        if not storey.tops and storey.void.is_empty and above.is_empty:
            continue
        own, heights = pieces[storey_of == number], top_heights(storey)
        tops = sorted(storey.tops, key=lambda top: top.height)
        kinds = [(0.0, 0, 0)] + [
            (top.height, surfaces[top.construction], int(abs(heights - top.height).argmin()))
            for top in tops
        ]
        outlines = shapely.STRtree([top.outline for top in tops])
        for side, offset in (("left", PROBE), ("right", -PROBE)):
            x = (own["ax"] + own["bx"]) / 2 + offset * own["nx"]
            y = (own["ay"] + own["by"]) / 2 + offset * own["ny"]
            probes = shapely.points(x, y)
            probe, top = outlines.query(probes, "within")
            highest = np.zeros(len(own), int)
            np.maximum.at(highest, probe, top + 1)
            voids = (shapely.within(probes, void).tolist() for void in (storey.void, above))
            pieces[side][storey_of == number] = [
                numbers.setdefault((*kinds[kind], *openings), len(numbers))
                for kind, *openings in zip(highest.tolist(), *voids, strict=True)
            ]
    return np.array(list(numbers), REGION)


@inline
def _meets(piece: np.void, x: float, y: float, ux: float, uy: float) -> float:
    """Distance along a line to the piece, or infinity.

    An end exactly on the line counts as left of it for every piece that shares it, so a line
    through a joint is neither let through nor stopped twice.
    """
    ax, ay, bx, by = piece["ax"] - x, piece["ay"] - y, piece["bx"] - x, piece["by"] - y
    side_a, side_b = ux * ay - uy * ax, ux * by - uy * bx
    distance = (ax * by - ay * bx) / (side_b - side_a)
    return distance if (side_a >= 0) != (side_b >= 0) else math.inf


@inline
def next_piece(
    layout: Layout,
    storey: int,
    line: tuple[float, float, float, float],
    start: float,
    stop: float,
    previous: int,
) -> tuple[int, float]:
    """The first piece after `previous` between two distances along a line, and its distance.

    With none, it gives -1 and `stop`. The line steps from cell to cell, after Amanatides and Woo.
    """
    (x, y, ux, uy), grid = line, layout.grid
    column, row = column_and_row(grid, x + start * ux, y + start * uy)
    per_x, per_y = grid.width / max(abs(ux), 1e-30), grid.depth / max(abs(uy), 1e-30)
    step_x, step_y = 1 if ux >= 0 else -1, 1 if uy >= 0 else -1
    exit_x = (column + (ux >= 0) - (x - grid.x) * (1 / grid.width)) * step_x * per_x
    exit_y = (row + (uy >= 0) - (y - grid.y) * (1 / grid.depth)) * step_y * per_y
    found, nearest = -1, stop
    while 0 <= column < grid.columns and 0 <= row < grid.rows:
        cell = np.uint32((storey * grid.rows + row) * grid.columns + column)
        for slot in range(layout.piece_start[cell], layout.piece_start[cell + np.uint32(1)]):
            index = i64(layout.cell_pieces[slot])
            distance = _meets(layout.pieces[index], x, y, ux, uy)
            # Pieces that meet the line at one point are taken in the order of their index.
            later = (distance > start) | ((distance == start) & (index > previous))
            if later & (distance < nearest) & (index != previous):
                found, nearest = index, distance
        if nearest <= min(exit_x, exit_y):
            break
        if exit_x < exit_y:
            column, exit_x = column + step_x, exit_x + per_x
        else:
            row, exit_y = row + step_y, exit_y + per_y
    return found, nearest


@inline
def region_before(layout: Layout, index: int, ux: float, uy: float) -> int:
    """The region that a line runs through before it meets a piece. With no piece, it is plain."""
    if index < 0:
        return 0
    piece = layout.pieces[index]
    return piece["right"] if ux * piece["nx"] + uy * piece["ny"] > 0 else piece["left"]


@inline
def share_along(piece: np.void, x: float, y: float) -> float:
    """The piece's nearest point, from 0 at one end to 1 at the other."""
    dx, dy = piece["bx"] - piece["ax"], piece["by"] - piece["ay"]
    share = ((x - piece["ax"]) * dx + (y - piece["ay"]) * dy) / (dx * dx + dy * dy)
    return min(max(share, 0.0), 1.0)


@inline
def nearest_piece(
    layout: Layout, storey: int, x: float, y: float, reach: float
) -> tuple[float, float, float]:
    """A point's distance from the nearest piece, at most `reach`, and its offset from it."""
    grid, nearest = layout.grid, (reach, reach, 0.0)
    left, bottom = column_and_row(grid, x - reach, y - reach)
    right, top = column_and_row(grid, x + reach, y + reach)
    for row in range(bottom, top + 1):
        cell = (storey * grid.rows + row) * grid.columns
        for slot in range(layout.piece_start[cell + left], layout.piece_start[cell + right + 1]):
            piece = layout.pieces[layout.cell_pieces[slot]]
            share = share_along(piece, x, y)
            dx = x - piece["ax"] - share * (piece["bx"] - piece["ax"])
            dy = y - piece["ay"] - share * (piece["by"] - piece["ay"])
            if dx * dx + dy * dy < nearest[0] ** 2:
                nearest = math.sqrt(dx * dx + dy * dy), dx, dy
    return nearest
