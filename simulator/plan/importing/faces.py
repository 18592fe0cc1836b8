"""Lines that run side by side, as the faces of one wall or two rooms' shared edge, made one."""

from itertools import pairwise
from typing import NamedTuple

from doorwave_base.errors import InputError
from simulator.plan.importing.drawing import Use
from simulator.plan.importing.segments import CROWDED, PARALLEL, TOUCH, Segment, as_lines, near

MAX_TAPER = 0.15  # m by which a wall's two faces may close in or part
SAME_LINE = 0.035  # m: closer lines are one line drawn twice, as no masonry wall is so thin
SAME_SHEET_LINE = 0.008  # m: the same for a pane or board, which may be 10 mm thick
MAX_FACES = 100  # side by side; more are hatching
THIN_SHEETS = ("glass", "metal", "wood", "plywood", "chipboard", "plasterboard")


class _Face(NamedTuple):
    """A neighbour, as seen from the line being cut up."""

    number: int
    low: float
    high: float
    intercept: float
    slope: float

    def offset(self, along: float) -> float:
        return self.intercept + self.slope * along


def centre_lines(lines: list[Segment], max_thickness: float) -> list[Segment]:
    """One segment for each stretch of each wall, with `thickness` the distance between its faces.

    Each line is cut wherever a neighbour starts or ends. Across each cut, the lines that lie within
    `max_thickness` of each other form a wall, and the first of them draws it.
    """
    geometries = as_lines(lines)
    walls = []
    for number, indices in enumerate(near(geometries, geometries, 2 * max_thickness)):
        line = lines[number]
        faces = [face for index in indices if (face := _face(line, lines[index], index))]
        cuts = sorted({edge for face in faces for edge in (face.low, face.high)})
        faces.sort(key=lambda face: -face.low)
        across: list[_Face] = []
        for low, high in pairwise(cuts):
            if high - low < TOUCH:
                continue
            middle = (low + high) / 2
            while faces and faces[-1].low < middle:
                across.append(faces.pop())
            across = [face for face in across if face.high > middle]
            if len(across) > MAX_FACES:
                raise InputError(CROWDED)
            band = _band(
                sorted((f.offset(middle), f.number, f) for f in across), number, max_thickness
            )
            if min(face.number for face in band) < number:
                continue
            right, left = band[0], band[-1]
            a, b = (
                line.a + line.direction * complex(s, (right.offset(s) + left.offset(s)) / 2)
                for s in (low, high)
            )
            use = max((lines[face.number].use for face in band), key=_precedence)
            thickness = left.offset(middle) - right.offset(middle)
            is_sheet = use.material in THIN_SHEETS and use.role == "wall"
            is_double = thickness > (SAME_SHEET_LINE if is_sheet else SAME_LINE)
            walls.append(Segment(a, b, use, thickness if is_double else 0))
    return walls


def _face(line: Segment, other: Segment, number: int) -> _Face | None:
    a, b = line.local(other.a), line.local(other.b)
    if abs(a.imag - b.imag) > PARALLEL * other.length:
        return None
    low, high = max(min(a.real, b.real), 0), min(max(a.real, b.real), line.length)
    slope = (b.imag - a.imag) / (b.real - a.real)
    if high - low < TOUCH / 2 or abs(slope) * (high - low) > MAX_TAPER:
        return None
    return _Face(number, low, high, a.imag - slope * a.real, slope)


def _band(across: list[tuple[float, int, _Face]], number: int, max_thickness: float) -> list[_Face]:
    """The faces of the wall that line `number` belongs to, from right to left."""
    while across[-1][0] - across[0][0] > max_thickness:
        gaps = [b[0] - a[0] for a, b in pairwise(across)]
        cuts = [cut for cut, gap in enumerate(gaps) if gap > SAME_LINE] or list(range(len(gaps)))
        if max(gaps) <= max_thickness and len(cuts) % 2 and len(cuts) > 1:
            cuts = cuts[1::2]  # an even count of faces pairs off: wall, space, wall
        cut = max(cuts, key=gaps.__getitem__) + 1
        is_right = any(index == number for _, index, _ in across[:cut])
        across = across[:cut] if is_right else across[cut:]
    return [face for _, _, face in across]


def _precedence(use: Use) -> tuple[bool, bool, bool, bool]:
    """What is stated beats what is left open, and a wall beats a room's edge."""
    is_stated = use.material is not None or use.loss_db is not None
    return is_stated, use.thickness is not None, use.role == "wall", use.material == "concrete"
