"""A whole building, checked for faults that no single entry shows."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Self

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, model_validator

from doorwave_base.errors import InputError, unknown
from doorwave_base.names import find_names, repeated_name
from simulator.scenario.elements import (
    TOLERANCE,
    AccessPoint,
    Construction,
    Door,
    Frequency,
    Name,
    Surface,
    Wall,
)
from simulator.scenario.schema import Settings

DOOR_REACH = 0.02  # how far a door may lie from its wall's centre line
DEFAULT_FLOOR_SLAB: Construction = ("concrete", 0.2, None)  # a common cast slab
MAX_WALL_SEGMENTS = 100_000  # a large hospital has some 20,000
MAX_DOORS = MAX_ACCESS_POINTS = 10_000  # each is a column of a scan table
MAX_EXTENT = 5_000.0  # metres; a larger plan is almost surely in other units
MAX_MAST_HEIGHT = 1_000.0  # above or below the storeys; more is a height in millimetres
RESERVED_NAMES = {"x", "y", "z", "floor", "time", "device", "burst"}  # columns of scan tables


class Building(Settings):
    """Walls, doors and access points, on one or more storeys of equal height."""

    name: Name = "building"
    """Shown in reports."""
    frequency_ghz: Frequency = 2.437
    """For access points that give none."""
    ceiling_height: float = Field(3.0, ge=1, le=100)
    """Storey k spans z from k to k + 1 times this."""
    floor: Surface | None = None
    """The slab under each storey. Without it: no ground, and concrete between storeys."""
    ceiling: Surface | None = None
    """The slab over the top storey. Without it, there is no ceiling."""
    walls: tuple[Wall, ...] = ()
    doors: tuple[Door, ...] = Field((), max_length=MAX_DOORS)
    access_points: tuple[AccessPoint, ...] = Field(min_length=1, max_length=MAX_ACCESS_POINTS)

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        for kind, names in (("doors", self.door_names), ("access_points", self.ap_names)):
            if name := repeated_name(names):
                raise InputError(f"{kind}: the name {name!r} is used more than once")
        for name in self.ap_names:
            if name.lower() in RESERVED_NAMES or name.lower().startswith("door:"):
                raise InputError(f"access_points: {name!r} is a reserved column of scan tables")
        return self

    @model_validator(mode="after")
    def _is_building_sized(self) -> Self:
        if (count := sum(len(wall.points) - 1 for wall in self.walls)) > MAX_WALL_SEGMENTS:
            raise InputError(f"walls: {count:,} segments, and the limit is {MAX_WALL_SEGMENTS:,}")
        x0, y0, x1, y1 = self.bounds
        if (extent := max(x1 - x0, y1 - y0)) > MAX_EXTENT:
            raise InputError(
                f"walls and access points span {extent:,.0f} m, and the limit is "
                f"{MAX_EXTENT:,.0f} m; are the coordinates in metres?"
            )
        bottom, top = self.z_range
        low, high = np.array([self.floors.start, self.floors.stop]) * self.ceiling_height
        for number, ap in enumerate(self.access_points, 1):
            if not bottom <= ap.position[2] <= top:
                raise InputError(
                    f"access_points #{number} ({ap.name}): z = {ap.position[2]:g} is below the "
                    "lowest floor or above the highest ceiling"
                )
            if not low - MAX_MAST_HEIGHT <= ap.position[2] <= high + MAX_MAST_HEIGHT:
                raise InputError(
                    f"access_points #{number} ({ap.name}): z = {ap.position[2]:g} is over "
                    f"{MAX_MAST_HEIGHT:g} m from the building; "
                    "is it in metres above the ground floor?"
                )
        return self

    @model_validator(mode="after")
    def _doors_lie_on_walls(self) -> Self:
        for floor in {door.floor for door in self.doors}:
            numbers = [n for n, door in enumerate(self.doors) if door.floor == floor]
            leaves = shapely.linestrings([self.doors[n].points for n in numbers])
            walls = shapely.STRtree(shapely.linestrings(self.wall_segments(floor)))
            along = np.linspace(0, 1, 17)
            probes = shapely.line_interpolate_point(leaves[:, None], along, normalized=True)
            found = np.zeros(probes.size, bool)
            found[walls.query(probes.ravel(), "dwithin", DOOR_REACH)[0]] = True
            for stray in np.flatnonzero(~found.reshape(probes.shape).all(axis=1)):
                door = self.doors[numbers[stray]]
                raise InputError(f"doors #{numbers[stray] + 1} ({door.name}): lies on no wall")
            inner = probes[:, 1:-1]
            probe, leaf = shapely.STRtree(leaves).query(inner.ravel(), "dwithin", 1e-3)
            for a, b in zip(probe // inner.shape[1], leaf, strict=True):
                if a != b:
                    first, second = self.doors[numbers[a]].name, self.doors[numbers[b]].name
                    raise InputError(f"doors: {first!r} and {second!r} overlap")
        return self

    @property
    def door_names(self) -> list[str]:
        """In the order of the file, which is that of a door state."""
        return [door.name for door in self.doors]

    @property
    def ap_names(self) -> list[str]:
        """In the order of the file, which is that of a radio map's columns."""
        return [ap.name for ap in self.access_points]

    @property
    def floors(self) -> range:
        """Storeys from the lowest to the highest that has a wall."""
        used = {wall.floor for wall in self.walls} or {0}
        return range(min(used), max(used) + 1)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """`(x_min, y_min, x_max, y_max)` of walls and access points."""
        points = [point for wall in self.walls for point in wall.points]
        x, y = zip(*points, *(ap.position[:2] for ap in self.access_points), strict=True)
        return min(x), min(y), max(x), max(y)

    def floor_at(self, z: ArrayLike) -> NDArray[np.int64]:
        """The floor that holds each height.

        Parameters
        ----------
        z : array_like
            Metres above the ground floor.

        Returns
        -------
        ndarray of int
            A height beyond the building gets the nearest floor.
        """
        floors = self.floors
        storey = np.floor(np.asarray(z, float) / self.ceiling_height)
        return np.clip(storey, floors[0], floors[-1]).astype(np.int64)

    @property
    def ap_floors(self) -> NDArray[np.int64]:
        """Each access point's storey. One at the very height of a ceiling hangs under it."""
        return self.floor_at([ap.position[2] - TOLERANCE for ap in self.access_points])

    @property
    def z_range(self) -> tuple[float, float]:
        """From the lowest floor to the highest ceiling; unbounded where there is none."""
        floors, height = self.floors, self.ceiling_height
        return (
            floors[0] * height if self.floor else -np.inf,
            (floors[-1] + 1) * height if self.ceiling else np.inf,
        )

    @property
    def floor_slabs(self) -> tuple[Construction | None, ...]:
        """The slabs from the lowest floor to the highest ceiling; None where there is none."""
        floor = self.floor.construction if self.floor else None
        ceiling = self.ceiling.construction if self.ceiling else None
        between = [floor or DEFAULT_FLOOR_SLAB] * (len(self.floors) - 1)
        return floor, *between, ceiling

    @property
    def decks(self) -> tuple[Construction | None, ...]:
        return self.floor_slabs

    def wall_segments(self, floor: int) -> NDArray[np.float64]:
        """Ends of one storey's straight wall pieces, doors not cut out: (segment, end, xy)."""
        ends = [pair for w in self.walls if w.floor == floor for pair in pairwise(w.points)]
        return np.array(ends, float).reshape(-1, 2, 2)

    def door_state(self, open_doors: Iterable[str] = ()) -> NDArray[np.bool_]:
        """The door state in which just the named doors are open.

        Parameters
        ----------
        open_doors : iterable of str
            Names of doors, in any letter case.

        Returns
        -------
        ndarray of bool
            One value for each door; True is open.
        """
        state = np.zeros(len(self.doors), bool)
        state[_find("door", open_doors, self.door_names)] = True
        return state

    def door_index(self, name: str) -> int:
        """A door's place in the list."""
        return _find("door", [name], self.door_names)[0]

    def ap_index(self, name: str) -> int:
        """An access point's place in the list."""
        return _find("access point", [name], self.ap_names)[0]


def _find(kind: str, wanted: Iterable[str], names: list[str]) -> list[int]:
    """Where each wanted name stands in `names`."""
    wanted = [wanted] if isinstance(wanted, str) else list(wanted)
    found = find_names(wanted, names)
    for missing in np.flatnonzero(found < 0):
        raise unknown(kind, wanted[missing], names)
    return found.tolist()
