"""What the readers make of a file: shapes, each with the use that its layer gives it."""

import gzip
import zlib
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from doorwave_base.errors import InputError

# At these limits an import takes minutes and a few gigabytes.
MAX_BYTES = 300_000_000  # unpacked
MAX_ENTITIES = 2_000_000  # with every block expanded
MAX_VERTICES = 500_000  # on the layers that are used
MAX_NESTING = 32  # of blocks or collections; real drawings stay under ten
MAX_COORDINATE = 1e12  # in any unit: UTM northings in millimetres reach 1e10

LayerRole = Literal[
    "wall",
    "room",
    "window",
    "door",
    "opening",
    "column",
    "furniture",
    "stairs",
    "void",
    "access-point",
    "ignore",
]
# A label is a point named by a text, and a doubt one named by the reason to check there.
Role = LayerRole | Literal["courtyard", "label", "doubt"]
Points = NDArray[np.complex128]  # x + iy


class Use(NamedTuple):
    """What a layer's shapes stand for. A material of None is settled later, by thickness."""

    role: Role
    material: str | None = None
    thickness: float | None = None
    loss_db: float | None = None
    height: float | None = None
    """Of furniture."""


@dataclass(frozen=True, slots=True)
class Shape:
    """A polyline, or a single point."""

    points: Points
    use: Use
    layer: str
    level: int | None = None
    """None where the file does not say."""
    elevation: float = 0.0
    width: float | None = None
    """Of a wide polyline, in the drawing's units."""
    height: float = 0.0
    """Of an upright face of a solid wall, whose foot is at `elevation`."""
    is_centre_line: bool = False
    """Of a wall whose thickness the file states."""
    symbol: int | None = None
    """Equal for the strokes of one block or feature."""
    name: str | None = None
    door_width: float | None = None
    """In metres, for a door given as a point."""
    is_doorless: bool = False
    """A doorway with no leaf in it."""
    is_hint: bool = False
    """On an unexplained layer: it counts only where walls and doors bear it out."""


class Background(NamedTuple):
    """The picture that a drawing was read from."""

    image: Image
    corners: Points
    """Lower left, lower right and upper left."""


@dataclass
class Drawing:
    """A file's shapes, and what else it says."""

    shapes: list[Shape] = field(default_factory=list)
    unit: str | None = None
    """As the file declares it."""
    origin: complex | None = None
    """Longitude + i latitude of (0, 0), if the file was projected."""
    layers: Counter[tuple[str, Use]] = field(default_factory=Counter)
    """How many entities each layer gave to each use."""
    background: Background | None = None
    shows_gaps: bool = True
    """False if it is too coarse to tell a doorway from a break in a line."""
    is_sheet: bool = True
    """False for a map, on which everything is where it stands."""
    guesses: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    vertices: int = 0
    hint_vertices: int = 0

    def add(self, shape: Shape) -> None:
        if shape.is_hint:
            self.hint_vertices += len(shape.points)
            if self.hint_vertices > MAX_VERTICES:
                return  # no reason to refuse a drawing whose named layers are within the limit
        else:
            self.vertices += len(shape.points)
        if self.vertices > MAX_VERTICES:
            raise InputError(
                f"more than the limit of {MAX_VERTICES:,} vertices; leave layers out with "
                "`layers={'NAME': 'ignore'}`"
            )
        if not (np.abs(np.append(shape.points, shape.elevation)) < MAX_COORDINATE).all():
            raise InputError(f"layer {shape.layer!r}: a coordinate is not finite, or is too large")
        if len(shape.points):
            self.shapes.append(shape)


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"holds more than the limit of {MAX_BYTES:,} bytes; export fewer layers")


def read_bytes(path: Path) -> bytes:
    """The file, unpacked if its name ends in .gz."""
    check_size(path.stat().st_size)
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"cannot be unpacked: {error}") from None
    check_size(len(data))
    return data
