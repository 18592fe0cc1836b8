"""The entries of a floor plan.

Lengths are in metres. An entry's heights count from its own floor, but an access point's z counts
from the ground floor.
"""

import math
import unicodedata
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, Self

import shapely
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from doorwave_base.errors import InputError, unknown
from doorwave_base.names import clean_name
from simulator.propagation.materials import MATERIALS, Material
from simulator.scenario.behaviour import AccessPointBehaviour, DoorBehaviour
from simulator.scenario.schema import Settings, keyword

TOLERANCE = 1e-3  # points closer than this are one point
DOOR_REACH = 0.02  # how far a door or window may lie from its wall's centre line
DEFAULT_HEAD_HEIGHT = 2.1  # the top of a standard door, with which windows are mostly aligned
DEFAULT_ANGLE_DEG = 90.0
MAX_THICKNESS = 5.0  # more is a thickness in centimetres or millimetres


def _plain_name(name: str) -> str:
    if not clean_name(name) or any(unicodedata.category(letter) == "Cc" for letter in name):
        raise InputError(f"{name!r} is blank or holds a control character")
    return clean_name(name)


def _has_height(position: Any) -> Any:
    if isinstance(position, list | tuple) and len(position) != 3:
        raise InputError(f"write [x, y, z], with z the height, not {len(position)} numbers")
    return position


def _simple_outline(points: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    """The corners, each once: the last one joins the first whether or not it repeats it."""
    sides = pairwise((*points, points[0]))
    corners = tuple(start for start, end in sides if math.dist(start, end) >= TOLERANCE)
    if len(corners) < 3 or shapely.MultiPoint(corners).convex_hull.area < TOLERANCE**2:
        raise InputError("an outline needs three corners that are not on one line")
    if not shapely.Polygon(corners).is_valid:
        raise InputError("the outline crosses itself; list its corners in order round it")
    return corners


Name = Annotated[str, Field(max_length=200), AfterValidator(_plain_name)]
MaterialName = Annotated[Name, AfterValidator(keyword)]
Coordinate = Annotated[float, Field(ge=-1e8, le=1e8)]
Point = tuple[Coordinate, Coordinate]
Outline = Annotated[tuple[Point, ...], Field(min_length=3), AfterValidator(_simple_outline)]
Top = Annotated[float, Field(ge=0.01, le=100)]
Thickness = Annotated[float, Field(gt=0, le=MAX_THICKNESS)]
FloorIndex = Annotated[int, Field(ge=-20, le=200)]
Frequency = Annotated[float, Field(ge=1, le=40)]
Construction = tuple[str | Material | None, float, float | None]
"""A built-in material's name or the constants of the user's own, a thickness, and a fixed loss."""


class OwnMaterial(Settings):
    """A material of your own, in the form of ITU-R P.2040. Other entries use it by its name."""

    name: MaterialName
    """It must differ from the names of all other materials."""
    permittivity: float = Field(ge=1, le=1000)
    """The real part of the relative permittivity."""
    conductivity: float = Field(ge=0, le=1e8)
    """The conductivity at 1 GHz, in S/m."""
    conductivity_exponent: float = Field(0.0, ge=-3, le=3)
    """The conductivity grows as this power of the frequency."""
    thickness: Thickness
    """The thickness of the entries that use this material and give none."""

    @model_validator(mode="after")
    def _is_new(self) -> Self:
        if self.name in MATERIALS:
            raise InputError(f"{self.name!r} is a built-in material; choose another name")
        return self

    @property
    def constants(self) -> Material:
        return Material(
            self.permittivity, self.conductivity, self.conductivity_exponent, self.thickness
        )


class Surface(Settings):
    """What a floor slab or a ceiling is made of. It needs a `material` or a `loss_db`."""

    DEFAULT_MATERIAL: ClassVar[str | None] = None
    _own_material: Material | None = None

    material: MaterialName | None = None
    """A built-in material, or one of `[[materials]]`."""
    thickness: Thickness | None = None
    """The default is the material's usual thickness."""
    loss_db: float | None = Field(None, ge=0, le=1000)
    """A fixed loss for each crossing, which replaces the material's loss. A surface without a
    material reflects nothing."""

    @model_validator(mode="before")
    @classmethod
    def _with_default_material(cls, table: Any) -> Any:
        if cls.DEFAULT_MATERIAL and isinstance(table, dict):
            given = {keyword(key) for key, value in table.items() if value is not None}
            if not given & {"material", "loss_db"}:
                return {**table, "material": cls.DEFAULT_MATERIAL}
        return table

    @model_validator(mode="after")
    def _has_substance(self) -> Self:
        if self.material is None and self.loss_db is None:
            raise InputError("needs a material or a loss_db")
        return self

    def with_material_from(self, materials: tuple[OwnMaterial, ...]) -> Self:
        """This entry, knowing its material's constants if that is one of the user's own."""
        if self.material is None or self.material in MATERIALS:
            return self
        own = {material.name: material for material in materials}
        if self.material not in own:
            raise unknown("material", self.material, [*MATERIALS, *own])
        entry = self.model_copy()
        entry._own_material = own[self.material].constants
        return entry

    @property
    def construction(self) -> Construction:
        """Material, thickness and fixed loss: equal for surfaces that treat a wave alike."""
        if self.material is None:
            return None, 0.0, self.loss_db
        built_in = MATERIALS.get(self.material)
        constants = built_in or self._own_material
        assert constants, "a building gives each entry the constants of its material"
        thickness = self.thickness or self._default_thickness(constants)
        return self.material if built_in else constants, thickness, self.loss_db

    def _default_thickness(self, material: Material) -> float:
        return material.default_thickness


class Wall(Surface):
    """A wall, drawn as a line through its corners. It needs a `material` or a `loss_db`."""

    points: tuple[Point, ...] = Field(min_length=2)
    """The corners of its centre line, each as `[x, y]`. To close an outline, repeat the first
    corner at the end."""
    height: Top | None = None
    """The height of its top. By default the wall reaches the ceiling."""
    floor: FloorIndex = 0
    """The floor that it stands on. The ground floor is 0."""

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        for a, b in pairwise(self.points):
            if math.dist(a, b) < TOLERANCE:
                raise InputError(f"zero-length wall at {list(a)}")
        return self


class Opening(Surface):
    """What doors and windows have in common: each cuts its own opening in a wall."""

    points: tuple[Point, Point]
    """Its two ends, each as `[x, y]`. Both must lie on a wall."""
    height: Top = DEFAULT_HEAD_HEIGHT
    """The height of its top. The wall continues above it."""
    floor: FloorIndex = 0
    """The floor that it is on."""

    @model_validator(mode="after")
    def _has_width(self) -> Self:
        if math.dist(*self.points) < 10 * TOLERANCE:
            raise InputError(f"zero-width {type(self).__name__.lower()} at {list(self.points[0])}")
        return self


class Door(DoorBehaviour, Opening):
    """A door. It cuts its own opening in a wall, and it is metal unless you say otherwise."""

    DEFAULT_MATERIAL = "metal"

    name: Name
    """It must differ from the names of the other doors."""
    swing: Annotated[Literal["left", "right"], BeforeValidator(keyword)] | None = None
    """The side that the door opens to, when you stand at the first point, which is the hinge, and
    look at the second. A door without a `swing` slides into the wall."""
    angle_deg: float = Field(DEFAULT_ANGLE_DEG, ge=1, le=180)
    """The angle by which it swings open."""
    double: bool = False
    """Whether it has two leaves, one hinged at each jamb. They open together, to the same side."""

    @model_validator(mode="after")
    def _swings_to_its_angle(self) -> Self:
        if self.swing is None and self.angle_deg != DEFAULT_ANGLE_DEG:
            raise InputError('angle_deg needs swing = "left" or "right"')
        return self


class Window(Opening):
    """A window. It cuts its own opening in a wall, and it is glass unless you say otherwise."""

    DEFAULT_MATERIAL = "glass"

    sill: float = Field(0.9, ge=0, le=100)
    """The height of its lower edge."""

    @model_validator(mode="after")
    def _has_height(self) -> Self:
        if self.sill >= self.height:
            raise InputError(
                f"sill = {self.sill:g} is not under height = {self.height:g}, which is its top"
            )
        return self


class Area(Settings):
    """A part of one floor."""

    points: Outline
    """The corners of its outline, each as `[x, y]`."""
    floor: FloorIndex = 0
    """The floor that it is on."""

    @property
    def polygon(self) -> shapely.Polygon:
        return shapely.Polygon(self.points)


class Furniture(Area, Surface):
    """A hollow box that stands on the floor. Its sides and top have the material and thickness."""

    height: Top
    """The height of its top."""
    name: Name | None = None
    """A name lets `[[changes]]` remove it. It must differ from those of other furniture."""


class Column(Area, Surface):
    """A solid pillar from floor to ceiling. It is concrete unless you say otherwise."""

    DEFAULT_MATERIAL = "concrete"

    thickness: Thickness | None = None
    """The thickness of each face of a hollow column. By default the column is solid."""

    @property
    def height(self) -> None:
        """None, as for a wall that reaches the ceiling."""

    def _default_thickness(self, material: Material) -> float:
        # Half the side of a square, and the radius of a circle. Rounded, so that equal columns
        # share one construction.
        half_width = 2 * self.polygon.area / self.polygon.length
        return min(max(round(half_width, 2), 0.01), MAX_THICKNESS)


class PictureSettings(Settings):
    """A picture that the editor shows under a floor. It changes no result."""

    file: str = Field(min_length=1, max_length=4096)
    """The picture's path, relative to the scenario file's folder."""
    points: tuple[Point, Point, Point]
    """Where its lower left, lower right and upper left corners lie, each as `[x, y]`."""
    floor: FloorIndex = 0
    """The floor that it shows."""
    page: int = Field(1, ge=1)
    """The page to show, if the file is a PDF."""

    @model_validator(mode="after")
    def _has_area(self) -> Self:
        if not shapely.MultiPoint(self.points).convex_hull.area:
            raise InputError("its three corners are on one line")
        return self


class Doubt(Settings):
    """A place that `doorwave import` was unsure of.

    The editor rings it until you mark it as checked. It changes no result.
    """

    point: Point
    """The place, as `[x, y]`."""
    reason: str = Field(min_length=1, max_length=200)
    """What to check there."""
    floor: FloorIndex = 0
    """The floor that it is on."""


class Void(Area):
    """An opening in the slab under a floor, such as an atrium or a stairwell."""


class ClosedArea(Area):
    """An area where nobody goes, such as a courtyard or a locked room. It does not stop waves."""


class AccessPoint(AccessPointBehaviour):
    """An access point, which is a vertically polarized transmitter."""

    name: Name
    """The name of its column in scan tables. It must differ from those of other access points."""
    position: Annotated[tuple[Coordinate, Coordinate, Coordinate], BeforeValidator(_has_height)]
    """`[x, y, z]`, with z counted from the ground floor."""
    power_dbm: float = Field(20.0, ge=-100, le=60)
    """The power that it transmits."""
    frequency_ghz: Frequency | None = None
    """The default is the scenario's `frequency_ghz`."""
    bands_ghz: tuple[Frequency, ...] | None = Field(None, min_length=1, max_length=8)
    """Gives it one radio at each of these frequencies, in place of `frequency_ghz`. Each radio gets
    a column with a name such as `NAME-2437`."""
    ssids: tuple[Name, ...] | None = Field(None, min_length=1, max_length=32)
    """The networks that each radio announces. Each gets a column with a name such as
    `NAME-guest`."""
    antenna: Annotated[Literal["isotropic", "dipole", "directional"], BeforeValidator(keyword)] = (
        "isotropic"
    )
    """`dipole` is a vertical half-wave dipole. A `directional` antenna needs `azimuth_deg`."""
    azimuth_deg: float | None = Field(None, ge=-360, le=360)
    """The direction that it faces, anticlockwise from the x axis. For an access point that lies on
    a wall's centre line, this also chooses the room."""
    beamwidth_deg: float = Field(65.0, ge=10, le=180)
    """The half-power beamwidth of a directional antenna, both horizontally and vertically."""

    @model_validator(mode="after")
    def _faces_somewhere(self) -> Self:
        if self.antenna == "directional" and self.azimuth_deg is None:
            raise InputError("a directional antenna needs azimuth_deg")
        return self

    @model_validator(mode="after")
    def _has_distinct_radios(self) -> Self:
        if self.bands_ghz and self.frequency_ghz:
            raise InputError("has both bands_ghz and frequency_ghz; give one or the other")
        if self.bands_ghz and len({round(f, 3) for f in self.bands_ghz}) < len(self.bands_ghz):
            raise InputError("bands_ghz holds a frequency twice")
        return self
