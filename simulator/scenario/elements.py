"""The entries of a floor plan. Lengths are in metres, and z counts from the ground floor."""

import math
import unicodedata
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from doorwave_base.errors import InputError, unknown
from doorwave_base.names import clean_name
from simulator.propagation.materials import MATERIALS
from simulator.scenario.behaviour import AccessPointBehaviour, DoorBehaviour
from simulator.scenario.schema import Settings, keyword

TOLERANCE = 1e-3  # points closer than this are one point


def _known_material(name: str) -> str:
    if keyword(name) not in MATERIALS:
        raise unknown("material", name, MATERIALS)
    return keyword(name)


def _plain_name(name: str) -> str:
    if not clean_name(name) or any(unicodedata.category(letter) == "Cc" for letter in name):
        raise InputError(f"{name!r} is blank or holds a control character")
    return clean_name(name)


def _has_height(position: Any) -> Any:
    if isinstance(position, list | tuple) and len(position) != 3:
        raise InputError(f"write [x, y, z], with z the height, not {len(position)} numbers")
    return position


Name = Annotated[str, Field(max_length=200), AfterValidator(_plain_name)]
Coordinate = Annotated[float, Field(ge=-1e8, le=1e8)]
Point = tuple[Coordinate, Coordinate]
Construction = tuple[str | None, float, float | None]
FloorIndex = Annotated[int, Field(ge=-20, le=200)]
Frequency = Annotated[float, Field(ge=1, le=40)]


class Surface(Settings):
    """What a wall, door, floor or ceiling is made of."""

    material: Annotated[str, AfterValidator(_known_material)] | None = None
    """An ITU-R P.2040 material."""
    thickness: float | None = Field(None, gt=0, le=5)
    """In metres. Defaults to the material's usual thickness."""
    loss_db: float | None = Field(None, ge=0, le=1000)
    """A fixed loss per crossing, in place of the material's. Only a material reflects."""

    @model_validator(mode="after")
    def _has_substance(self) -> Self:
        if self.material is None and self.loss_db is None:
            raise InputError("needs a material or a loss_db")
        return self

    @property
    def construction(self) -> Construction:
        """Material, thickness and fixed loss: equal for surfaces that treat a wave alike."""
        if self.material is None:
            return None, 0.0, self.loss_db
        thickness = self.thickness or MATERIALS[self.material].default_thickness
        return self.material, thickness, self.loss_db


class Wall(Surface):
    """A polyline that runs from floor to ceiling."""

    points: tuple[Point, ...] = Field(min_length=2)
    """Corners along the wall's centre line, as `[x, y]`."""
    floor: FloorIndex = 0
    """The storey that it stands on; 0 is the ground floor."""

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        for a, b in pairwise(self.points):
            if math.dist(a, b) < TOLERANCE:
                raise InputError(f"zero-length wall at {list(a)}")
        return self


class Door(DoorBehaviour, Surface):
    """A floor-to-ceiling door. It cuts its own opening, and is metal unless told otherwise."""

    name: Name
    """Unique among doors."""
    points: tuple[Point, Point]
    """Its two jambs, on a wall."""
    floor: FloorIndex = 0
    """The storey that it stands on."""

    @model_validator(mode="before")
    @classmethod
    def _lossy_by_default(cls, table: Any) -> Any:
        if isinstance(table, dict):
            given = {keyword(key) for key, value in table.items() if value is not None}
            if not given & {"material", "loss_db"}:
                return {**table, "material": "metal"}
        return table

    @model_validator(mode="after")
    def _has_width(self) -> Self:
        if math.dist(*self.points) < 10 * TOLERANCE:
            raise InputError(f"zero-width door at {list(self.points[0])}")
        return self


class AccessPoint(AccessPointBehaviour):
    """A vertically polarized transmitter."""

    name: Name
    """Unique among access points; it names a column in scan tables."""
    position: Annotated[tuple[Coordinate, Coordinate, Coordinate], BeforeValidator(_has_height)]
    """`[x, y, z]`."""
    power_dbm: float = Field(20.0, ge=-100, le=60)
    """Transmitted power."""
    frequency_ghz: Frequency | None = None
    """Defaults to the scenario's."""
    antenna: Annotated[Literal["isotropic", "dipole", "directional"], BeforeValidator(keyword)] = (
        "isotropic"
    )
    """`dipole` is a vertical half-wave dipole; `directional` needs `azimuth_deg`."""
    azimuth_deg: float | None = Field(None, ge=-360, le=360)
    """Where it faces, anticlockwise from +x. On a wall's centre line, this picks the room."""
    beamwidth_deg: float = Field(65.0, ge=10, le=180)
    """Half-power beamwidth of a directional antenna, in both planes."""

    @model_validator(mode="after")
    def _faces_somewhere(self) -> Self:
        if self.antenna == "directional" and self.azimuth_deg is None:
            raise InputError("a directional antenna needs azimuth_deg")
        return self
