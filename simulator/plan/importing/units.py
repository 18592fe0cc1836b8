"""The drawing's unit of length, checked against the sizes that buildings have."""

import math
from typing import NamedTuple

import numpy as np

from doorwave_base.errors import InputError
from doorwave_base.units import METRES_PER_UNIT, UNIT_NAMES, length_unit
from simulator.plan.importing.drawing import Drawing
from simulator.plan.importing.symbols import swing_of

MIN_PLAN_SIZE = 2.0  # m: one small room
MAX_PLAN_SIZE = 2000.0  # m: an airport terminal
# The sizes of usual buildings in metres, each with its standard deviation on a natural log scale.
TYPICAL_EXTENT = (30, 1.0)
TYPICAL_DOOR_WIDTH = (0.85, 0.25)
TYPICAL_THICKNESS = (0.18, 0.5)


class _Sizes(NamedTuple):
    """In the drawing's units."""

    extent: float
    wall_length: float
    """Half of all wall is in longer lines."""
    door: float | None
    thickness: float | None

    def is_possible(self, unit: str) -> bool:
        return (
            self.extent * METRES_PER_UNIT[unit] >= MIN_PLAN_SIZE
            and self.wall_length * METRES_PER_UNIT[unit] <= 1000
        )

    def is_plausible(self, unit: str) -> bool:
        metres = METRES_PER_UNIT[unit]
        # CAD programs default to inches, so long walls count sooner against those.
        longest = 150 if unit in ("in", "ft") else 450
        return (
            self.extent * metres >= 3.5
            and self.wall_length * metres <= longest
            and (self.door is None or 0.35 <= self.door * metres <= 2)
            and (self.thickness is None or 0.008 <= self.thickness * metres <= 3.5)
        )

    def misfit(self, unit: str) -> float:
        """Squared distance from a usual building, each size by its spread on a log scale."""
        sizes = (self.extent, self.door, self.thickness)
        typical = (TYPICAL_EXTENT, TYPICAL_DOOR_WIDTH, TYPICAL_THICKNESS)
        squares = sum(
            (math.log(size * METRES_PER_UNIT[unit] / median) / deviation) ** 2
            for size, (median, deviation) in zip(sizes, typical, strict=True)
            if size
        )
        return squares + (unit not in ("m", "mm"))  # most drawings are in one of those


def unit_named(text: str) -> str:
    if (unit := length_unit(text)) is None:
        raise InputError(f"`units`: choose from {', '.join(UNIT_NAMES)}, not {text!r}")
    return unit


def choose_unit(drawing: Drawing, given: str | None) -> str:
    """The unit of length. One that makes an implausible building is refused."""
    sizes = _measure(drawing)
    fitting = [unit for unit in METRES_PER_UNIT if unit != "dm" and sizes.is_plausible(unit)]
    likely = sorted(fitting, key=sizes.misfit)
    unit = given or drawing.unit
    if unit is None:
        is_clear = all(sizes.misfit(u) > sizes.misfit(likely[0]) + 3 for u in likely[1:])
        if likely and is_clear and likely[0] in ("m", "mm"):
            return likely[0]
        cause = "the file gives no unit of length"
    elif given and sizes.is_possible(given):
        return given
    elif sizes.is_plausible(unit) or drawing.origin is not None:
        return unit
    else:
        cause = (
            f"in {UNIT_NAMES[unit]}, the walls span {sizes.extent * METRES_PER_UNIT[unit]:,.4g} m"
        )
        if sizes.door:
            cause += f" and a door is {sizes.door * METRES_PER_UNIT[unit]:.2g} m wide"
        cause += ", which is implausible"
    if not likely:
        raise InputError(f"{cause}; give the unit with `units`")
    close = [u for u in likely[1:] if sizes.misfit(u) < sizes.misfit(likely[0]) + 2]
    spans = {unit: f"({sizes.extent * METRES_PER_UNIT[unit]:,.1f} m)" for unit in likely}
    others = "".join(f", or `units={unit!r}` {spans[unit]}" for unit in close)
    best = likely[0]
    raise InputError(
        f"{cause}; it is probably drawn in {UNIT_NAMES[best]} {spans[best]}: if so, use "
        f"`units={best!r}`{others}"
    )


def _measure(drawing: Drawing) -> _Sizes:
    walls = [shape.points for shape in drawing.shapes if shape.use.role in ("wall", "room")]
    starts = np.concatenate([points[:-1] for points in walls])
    steps = np.concatenate([np.diff(points) for points in walls])
    order = np.argsort(np.abs(steps))
    order = order[np.abs(steps[order]) > 0]
    starts, steps, lengths = starts[order], steps[order], np.abs(steps[order])
    corners = np.concatenate(walls)
    extent = max(np.ptp(corners.real), np.ptp(corners.imag))
    middle = np.searchsorted(np.cumsum(lengths), lengths.sum() / 2)

    doors = [shape for shape in drawing.shapes if shape.use.role in ("door", "opening")]
    radii = [s.radius for shape in doors if (s := swing_of(shape.points)) and s.is_quarter]
    # Handles and hinges are arcs too, so the larger ones count.
    door = float(np.percentile(radii, 75)) if radii else None
    if door and not 1e-4 < door / extent < 0.5:
        door = None

    # If most long lines have a parallel one very close by, those are the faces of walls.
    gaps = []
    for line in np.unique(np.linspace(middle, len(steps) - 1, 40).astype(int)):
        heading = steps[line] / lengths[line]
        a = (starts - starts[line] - steps[line] / 2) / heading
        b = a + steps / heading
        beside = (a.real * b.real < 0) & (np.abs(a.imag - b.imag) < 0.01 * lengths)
        offsets = np.abs(a.imag[beside])
        gaps.append(offsets[offsets > 1e-3 * lengths[line]].min(initial=np.inf))
    gap = float(np.sort(gaps)[len(gaps) // 2])
    is_thickness = gap < 0.06 * lengths[middle] and gap < 0.025 * min(
        np.ptp(corners.real), np.ptp(corners.imag)
    )
    return _Sizes(float(extent), float(lengths[middle]), door, gap if is_thickness else None)
