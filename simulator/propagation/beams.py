"""A beam: the wedge of the plan that one image of an access point lights, from wall to wall.

Beams are cut at every corner that they pass, so shadows and the edges of doorways are exact however
few beams are launched, and however far they run.
"""

import math

import numpy as np

from doorwave_base.kernels import i64, inline
from simulator.propagation.grids import cells_near, rows_near, strip_round
from simulator.propagation.layout import FAR, Layout, next_piece

ON_THE_EDGE = 1e-8  # metres: a corner this near to a beam's outline is not inside it

BEAM = np.dtype(
    [(name, "f8") for name in ("x", "y")]  # the image
    + [(name, "f8") for name in ("right_x", "right_y", "left_x", "left_y")]  # its sides, as units
    + [(name, "f8") for name in ("ux", "uy", "flare")]  # its axis, and the tangent to each side
    # It starts and stops at lines: the points d from the image for which normal · d = offset.
    + [(name, "f8") for name in ("start_nx", "start_ny", "start_offset")]
    + [(name, "f8") for name in ("stop_nx", "stop_ny", "stop_offset")]
    + [(name, "f4") for name in ("start", "stop", "near", "far")]  # along its axis, and at most
    + [(name, "f4") for name in ("launch_height", "skipped", "period")]  # for its `phase`
    + [("settled", "f4")]  # the length up to which it has met floor slabs and tops
    + [("draw", "f4")]  # its number in Russian roulette, from 0 to 1
    + [(name, "i4") for name in ("leaves", "hits")]  # pieces, or -1
    + [("patch", "i4")]  # of wall, where it stops
    + [(name, "i4") for name in ("parent", "power", "doors", "region")]  # rows of other lists
    + [(name, "i2") for name in ("storey", "reflections", "crossings", "family", "bank")]
    + [("cut", "?"), ("outdoors", "?")],  # whether it stops in mid-air; has left the building
    align=True,
)

Line = tuple[float, float, float]
Sides = tuple[float, float, float, float]


@inline
def start_line(beam: np.void) -> Line:
    return beam["start_nx"], beam["start_ny"], beam["start_offset"]


@inline
def stop_line(beam: np.void) -> Line:
    return beam["stop_nx"], beam["stop_ny"], beam["stop_offset"]


@inline
def start_at(beam: np.void, line: Line) -> None:
    beam["start_nx"], beam["start_ny"], beam["start_offset"] = line


@inline
def stop_at(beam: np.void, line: Line) -> None:
    beam["stop_nx"], beam["stop_ny"], beam["stop_offset"] = line


@inline
def beyond(line: Line, dx: float, dy: float) -> float:
    """How far past a line a point lies, given relative to the image."""
    return line[0] * dx + line[1] * dy - line[2]


@inline
def _distance_to(line: Line, ux: float, uy: float) -> float:
    return line[2] / max(line[0] * ux + line[1] * uy, 1e-12)


@inline
def line_across(beam: np.void, length: float) -> Line:
    """A line through the axis at `length` that stays between the beam's start and stop."""
    start, stop = start_line(beam), stop_line(beam)
    dx, dy = length * beam["ux"], length * beam["uy"]
    of_start, of_stop = -beyond(stop, dx, dy), beyond(start, dx, dy)
    nx, ny = of_start * start[0] + of_stop * stop[0], of_start * start[1] + of_stop * stop[1]
    scale = 1 / math.sqrt(nx * nx + ny * ny)
    return nx * scale, ny * scale, (nx * dx + ny * dy) * scale


@inline
def sides_of(beam: np.void) -> Sides:
    return beam["right_x"], beam["right_y"], beam["left_x"], beam["left_y"]


@inline
def set_sides(beam: np.void, sides: Sides) -> None:
    """Give a beam its sides, and the axis halfway between them."""
    right_x, right_y, left_x, left_y = sides
    beam["right_x"], beam["right_y"], beam["left_x"], beam["left_y"] = sides
    x, y = right_x + left_x, right_y + left_y
    scale = 1 / math.sqrt(x * x + y * y)
    beam["ux"], beam["uy"] = x * scale, y * scale
    beam["flare"] = 2 * (right_x * left_y - right_y * left_x) * scale * scale


@inline
def measure(beam: np.void) -> None:
    """Work out where a beam starts and stops along its axis, and how far its corners reach."""
    start, stop = start_line(beam), stop_line(beam)
    right_x, right_y, left_x, left_y = sides_of(beam)
    beam["start"] = _distance_to(start, beam["ux"], beam["uy"])
    beam["stop"] = _distance_to(stop, beam["ux"], beam["uy"])
    near = min(_distance_to(start, right_x, right_y), _distance_to(start, left_x, left_y))
    far = max(_distance_to(stop, right_x, right_y), _distance_to(stop, left_x, left_y))
    beam["near"] = near * (1 - beam["flare"] ** 2 - 1e-6)  # the 1e-6 covers rounding to float32
    beam["far"] = min(far * (1 + 1e-6), FAR)


@inline
def _narrowed(beam: np.void, sides: Sides, x: float, y: float) -> Sides:
    """The sides, with one moved in to a corner if that lies between them."""
    right_x, right_y, left_x, left_y = sides
    dx, dy = x - beam["x"], y - beam["y"]
    if min(right_x * dy - right_y * dx, dx * left_y - dy * left_x) <= ON_THE_EDGE:
        return sides
    scale = 1 / math.sqrt(dx * dx + dy * dy)
    if beam["ux"] * dy - beam["uy"] * dx >= 0:
        return right_x, right_y, dx * scale, dy * scale
    return dx * scale, dy * scale, left_x, left_y


@inline
def find_stop(layout: Layout, beam: np.void) -> Sides:
    """Stop a beam at the piece that its axis meets. Returns the sides of the part that gets there.

    Pieces never cross. So any other that reaches into the beam, but not to its axis, must end
    inside it, and it is enough to look for corners.
    """
    x, y, ux, uy = axis = beam["x"], beam["y"], beam["ux"], beam["uy"]
    start, storey = _distance_to(start_line(beam), ux, uy), i64(beam["storey"])
    hits, stop = next_piece(layout, storey, axis, start, FAR, i64(beam["leaves"]))
    beam["hits"] = hits
    sides = sides_of(beam)
    if hits < 0:
        stop_at(beam, (ux, uy, FAR))
    else:
        piece = layout.pieces[hits]
        cos = ux * piece["nx"] + uy * piece["ny"]
        forward = math.copysign(1.0, cos)
        stop_at(beam, (forward * piece["nx"], forward * piece["ny"], stop * abs(cos)))
        sides = _narrowed(beam, sides, piece["ax"], piece["ay"])
        sides = _narrowed(beam, sides, piece["bx"], piece["by"])
    measure(beam)

    grid, nodes = layout.grid, layout.nodes
    strip, cells = strip_round(grid, beam, ON_THE_EDGE), storey * grid.rows * grid.columns
    bottom, top = rows_near(grid, strip)
    for row in range(bottom, top):
        first, last = cells_near(grid, strip, row)
        for node in range(layout.node_start[cells + first], layout.node_start[cells + last]):
            dx, dy = nodes[node, 0] - x, nodes[node, 1] - y
            between_ends = min(beyond(start_line(beam), dx, dy), -beyond(stop_line(beam), dx, dy))
            between_sides = min(sides[0] * dy - sides[1] * dx, dx * sides[3] - dy * sides[2])
            if min(between_ends, between_sides) > ON_THE_EDGE:
                sides = _narrowed(beam, sides, nodes[node, 0], nodes[node, 1])
    return sides


@inline
def mirror(beam: np.void) -> None:
    """Turn a beam that has passed its start line into the one that is reflected there."""
    nx, ny, offset = start_line(beam)
    right_x, right_y, left_x, left_y = sides_of(beam)
    beam["x"] += 2 * offset * nx
    beam["y"] += 2 * offset * ny
    right, left = 2 * (right_x * nx + right_y * ny), 2 * (left_x * nx + left_y * ny)
    axis = 2 * (beam["ux"] * nx + beam["uy"] * ny)
    beam["right_x"], beam["right_y"] = left_x - left * nx, left_y - left * ny
    beam["left_x"], beam["left_y"] = right_x - right * nx, right_y - right * ny
    beam["ux"] -= axis * nx
    beam["uy"] -= axis * ny
    start_at(beam, (-nx, -ny, offset))
