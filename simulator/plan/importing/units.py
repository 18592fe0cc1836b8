"""The drawing's unit of length, checked against the sizes that buildings have."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from doorwave_base.errors import InputError
from doorwave_base.units import METRES_PER_UNIT, UNIT_NAMES, length_unit
from simulator.plan.importing.doors import DEFAULT_DOOR_WIDTH
from simulator.plan.importing.drawing import Drawing
from simulator.plan.importing.symbols import swing_of

MIN_PLAN_SIZE = 2.0  # m: one small room
MAX_PLAN_SIZE = 2000.0  # m: an airport terminal
# The sizes of usual buildings in metres, each with its standard deviation on a natural log scale.
TYPICAL_EXTENT = (30, 1.0)
TYPICAL_DOOR_WIDTH = (0.85, 0.25)
TYPICAL_THICKNESS = (0.15, 0.7)
TYPICAL_ROOM_WIDTH = (4.0, 0.6)
MAX_GOOD_MISFIT = 9.5  # the 95th percentile of a chi-squared variable of four sizes
MAX_EXCESS_MISFIT = 16  # four standard deviations: a stated unit that fits so much worse is wrong


@dataclass(frozen=True)
class Scale:
    """What the user says of a drawing's size, in one of three ways or none."""

    unit: str | None = None
    metres: float | None = None
    """For each unit of the drawing."""
    ratio: float | None = None
    """Of a true length to that on paper."""
    length: float | None = None
    """The true length, in metres, of the longer side of the box round the walls."""

    @classmethod
    def given(
        cls,
        units: str | None,
        scale: float | str | None,
        known_length: float | Sequence[float] | None,
    ) -> "Scale":
        """From the parameters of `import_plan`."""
        unit = length_unit(units) if units else None
        if units and not unit:
            raise InputError(f"`units`: choose from {', '.join(UNIT_NAMES)}, not {units!r}")
        if scale is not None and known_length is not None:
            raise InputError("give `scale` or `known_length`, not both")
        if known_length is not None:
            *ends, length = np.atleast_1d(np.asarray(known_length, float)).tolist()
            drawn = math.dist(ends[:2], ends[2:]) if len(ends) == 4 else None
            if not 0 < length < math.inf or (ends and not 0 < (drawn or 0) < math.inf):
                raise InputError("`known_length`: give METRES, or X0,Y0,X1,Y1,METRES")
            return cls(unit, metres=length / drawn) if drawn else cls(unit, length=length)
        if scale is None:
            return cls(unit)
        try:
            numbers = [float(number) for number in str(scale).split(":", 1)]
        except ValueError:
            numbers = [math.nan]
        if not all(0 < number < math.inf for number in numbers):
            raise InputError(
                f"`scale`: give metres per pixel, or a ratio such as 1:100, not {scale!r}"
            )
        return cls(unit, ratio=numbers[1] / numbers[0]) if numbers[1:] else cls(unit, numbers[0])


class _Sizes(NamedTuple):
    """In the drawing's units."""

    extent: float
    wall_length: float
    """Half of all wall is in longer lines."""
    door: float | None
    thickness: float | None
    room: float | None
    """The usual distance from a wall to the next."""
    is_decimal: bool
    """Whether more lengths are whole tens than whole dozens."""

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

    def is_beaten(self, unit: str) -> bool:
        """Whether another unit fits far better. A large hall is no sign of inches or feet."""
        rivals = [
            other
            for other, metres in METRES_PER_UNIT.items()
            if other in ("mm", "cm", "m") or metres > METRES_PER_UNIT[unit]
        ]
        misfits = [self.misfit(rival) for rival in rivals if self.is_plausible(rival)]
        best = min(misfits, default=math.inf)
        return best < MAX_GOOD_MISFIT and self.misfit(unit) > best + MAX_EXCESS_MISFIT

    def misfit(self, unit: str) -> float:
        """Squared distance from a usual building, each size by its spread on a log scale."""
        sizes = (self.extent, self.door, self.thickness, self.room)
        typical = (TYPICAL_EXTENT, TYPICAL_DOOR_WIDTH, TYPICAL_THICKNESS, TYPICAL_ROOM_WIDTH)
        squares = sum(
            (math.log(size * METRES_PER_UNIT[unit] / median) / deviation) ** 2
            for size, (median, deviation) in zip(sizes, typical, strict=True)
            if size
        )
        if unit == "in" and self.is_decimal:
            squares += 2
        return squares + (unit not in ("m", "mm"))  # most drawings are in one of those


def metres_per_unit(drawing: Drawing, scale: Scale) -> float:
    """The true length of one unit of the drawing, which is added to its notes or guesses."""
    if scale.metres:
        metres = scale.metres
    elif scale.length:
        metres = scale.length / _measure(drawing).extent
    elif scale.ratio:
        if not (unit := scale.unit or drawing.unit):
            raise InputError("`scale` as a ratio needs the unit on paper too; give `units`")
        metres = scale.ratio * METRES_PER_UNIT[unit]
    else:
        unit = _chosen_unit(drawing, scale.unit)
        if not (scale.unit or drawing.unit):
            drawing.guesses.append(f"The file gives no unit; its sizes suggest {UNIT_NAMES[unit]}.")
        note = f"Lengths are in {UNIT_NAMES[unit]}."
        if (origin := drawing.origin) is not None:
            note = f"x is east and y north of longitude {origin.real}, latitude {origin.imag}."
        drawing.notes.append(note)
        return METRES_PER_UNIT[unit]
    drawing.notes.append(f"One unit of the drawing is {metres:.6g} m.")
    return metres


def _chosen_unit(drawing: Drawing, given: str | None) -> str:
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
    elif drawing.origin is not None or (sizes.is_plausible(unit) and not sizes.is_beaten(unit)):
        return unit
    else:
        cause = f"in {UNIT_NAMES[unit]}, the walls span {_in_metres(sizes.extent, unit)}"
        if sizes.door:
            cause += f" and a door is {_in_metres(sizes.door, unit, 2)} wide"
        elif sizes.thickness:
            cause += f" and are {_in_metres(sizes.thickness, unit, 2)} thick"
        cause += ", which is implausible"
    if sizes.door and not likely:
        metres = float(f"{DEFAULT_DOOR_WIDTH / sizes.door:.3g}")
        raise InputError(
            f"{cause}; it is probably plotted to scale: if its doors are {DEFAULT_DOOR_WIDTH} m "
            f"wide, use `scale={metres:g}` ({sizes.extent * metres:,.1f} m), or else `known_length`"
        )
    if not likely:
        raise InputError(f"{cause}; give `units`, `scale` or `known_length`")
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
    gaps, rooms = [], []
    for line in np.unique(np.linspace(middle, len(steps) - 1, 40).astype(int)):
        heading = steps[line] / lengths[line]
        a = (starts - starts[line] - steps[line] / 2) / heading
        b = a + steps / heading
        beside = (a.real * b.real < 0) & (np.abs(a.imag - b.imag) < 0.01 * lengths)
        offsets = np.abs(a.imag[beside])
        gaps.append(offsets[offsets > 1e-3 * lengths[line]].min(initial=np.inf))
        rooms.append(offsets[offsets > 0.15 * lengths[middle]].min(initial=np.inf))
    gap = float(np.sort(gaps)[len(gaps) // 2])
    is_thickness = gap < 0.06 * lengths[middle] and gap < 0.025 * min(
        np.ptp(corners.real), np.ptp(corners.imag)
    )
    room = float(np.sort(rooms)[len(rooms) // 2])
    tens, dozens = (np.isclose(lengths / n, (lengths / n).round(), 0, 1e-6).sum() for n in (10, 12))
    return _Sizes(
        float(extent),
        float(lengths[middle]),
        door,
        gap if is_thickness else None,
        room if math.isfinite(room) else None,
        bool(tens > dozens),
    )


def _in_metres(length: float, unit: str, digits: int = 3) -> str:
    """To a few significant digits, but as `18,300 m` and not `1.83e+04 m`."""
    return f"{float(f'{length * METRES_PER_UNIT[unit]:.{digits}g}'):,.10g} m"
