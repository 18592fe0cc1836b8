"""A whole building: its entries, and what follows from them together."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from doorwave_base.errors import unknown
from doorwave_base.names import find_names
from simulator.scenario.checks import check_building
from simulator.scenario.elements import (
    TOLERANCE,
    AccessPoint,
    ClosedArea,
    Column,
    Construction,
    Door,
    Doubt,
    Frequency,
    Furniture,
    Name,
    OwnMaterial,
    PictureSettings,
    Surface,
    Void,
    Wall,
    Window,
)
from simulator.scenario.radios import one_entry_per_name
from simulator.scenario.schema import Settings

DEFAULT_CEILING_HEIGHT = 3.0
DEFAULT_FLOOR_SLAB: Construction = ("concrete", 0.2, None)  # a common cast slab
CONCRETE_SLAB = {"material": DEFAULT_FLOOR_SLAB[0], "thickness": DEFAULT_FLOOR_SLAB[1]}
MAX_DOORS = MAX_ACCESS_POINTS = 10_000  # each is a column of a scan table


def _with_material(surface: Surface, info: ValidationInfo) -> Surface:
    if "materials" not in info.data:  # that table has an error of its own
        return surface
    return surface.with_material_from(info.data["materials"])


KnownMaterial = AfterValidator(_with_material)


class Building(Settings):
    """A floor plan and its access points, on one or more floors of equal height."""

    name: Name = "building"
    """The name that reports show."""
    frequency_ghz: Frequency = 2.437
    """The frequency of the access points that give none."""
    ceiling_height: float = Field(DEFAULT_CEILING_HEIGHT, ge=1, le=100)
    """The height of every floor. Floor k begins at z = k times this height."""
    materials: tuple[OwnMaterial, ...] = Field((), max_length=1000)  # before all that use them
    floor: Annotated[Surface, KnownMaterial] | None = None
    """The slab under each floor. If you leave it out, no ground reflects, and the slabs between
    floors are 0.2 m of concrete."""
    ceiling: Annotated[Surface, KnownMaterial] | None = None
    """The slab over the top floor. If you leave it out, the top floor is open to the sky."""
    pictures: tuple[PictureSettings, ...] = Field((), max_length=1000)
    doubts: tuple[Doubt, ...] = ()
    walls: tuple[Annotated[Wall, KnownMaterial], ...] = ()
    doors: tuple[Annotated[Door, KnownMaterial], ...] = Field((), max_length=MAX_DOORS)
    windows: tuple[Annotated[Window, KnownMaterial], ...] = ()
    furniture: tuple[Annotated[Furniture, KnownMaterial], ...] = ()
    columns: tuple[Annotated[Column, KnownMaterial], ...] = ()
    voids: tuple[Void, ...] = ()
    closed_areas: tuple[ClosedArea, ...] = ()
    access_points: Annotated[
        tuple[AccessPoint, ...], Field(min_length=1), AfterValidator(one_entry_per_name)
    ] = Field(max_length=MAX_ACCESS_POINTS)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        check_building(self)
        return self

    @property
    def solids(self) -> tuple[Furniture | Column, ...]:
        """All furniture and columns."""
        return *self.furniture, *self.columns

    @property
    def door_names(self) -> list[str]:
        """The doors' names in the order of the file. A door state has the same order."""
        return [door.name for door in self.doors]

    @property
    def ap_names(self) -> list[str]:
        """The access points' names in the order of the file. A radio map has the same order."""
        return [ap.name for ap in self.access_points]

    @property
    def floors(self) -> range:
        """The floors, from the lowest to the highest that has a wall."""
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
        """Each access point's floor. One at the very height of a ceiling hangs under it."""
        return self.floor_at([ap.position[2] - TOLERANCE for ap in self.access_points])

    @property
    def z_range(self) -> tuple[float, float]:
        """The z of the lowest floor and of the highest ceiling. A missing one is infinite."""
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

    def wall_segments(self, floor: int) -> NDArray[np.float64]:
        """One floor's straight stretches of wall, with no doors cut out, as (segment, end, xy)."""
        ends = [pair for w in self.walls if w.floor == floor for pair in pairwise(w.points)]
        return np.array(ends, float).reshape(-1, 2, 2)

    def door_state(self, open_doors: Iterable[str] = ()) -> NDArray[np.bool_]:
        """The door state in which the named doors, and those with `state = "open"`, are open.

        Parameters
        ----------
        open_doors : iterable of str
            Names of doors, in any letter case.

        Returns
        -------
        ndarray of bool
            One value for each door; True is open.
        """
        state = np.array([door.state == "open" for door in self.doors], bool)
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
