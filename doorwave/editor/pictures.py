"""The pictures under a floor plan: placed, shown, and searched for walls."""

import io
import math
from pathlib import Path

import numpy as np

from doorwave.editor.document import Tables, as_tables
from doorwave.editor.fields import KINDS
from doorwave.picture_paths import picture_path
from doorwave_base.errors import InputError
from simulator.plan.importing import import_plan
from simulator.plan.importing.pictures.files import PICTURES, Picture, load_picture
from simulator.plan.moving import moved_table

PROVISIONAL_WIDTH = 30.0  # metres, until the user sets the scale
MAX_SHOWN_PIXELS = 6000  # along a side; browsers are slow to pan a larger one


def _load(path: Path, page: int = 1) -> Picture:
    try:
        return load_picture(path, page)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def picture_entry(path: Path, folder: Path, scale: float | None) -> tuple[Tables, bool]:
    """A `[[pictures]]` entry for a scenario in `folder`, and whether its scale is still unknown."""
    if path.suffix.lower() not in PICTURES:
        raise InputError(f"{path}: not a scenario or a picture; convert it with doorwave import")
    picture = _load(path)
    known_scale = scale or picture.scale
    width, height = np.multiply(picture.size, known_scale or PROVISIONAL_WIDTH / picture.size[0])
    corners = picture.origin + picture.heading * np.array([0, width, 1j * height])
    points = np.column_stack([corners.real, corners.imag]).round(4).tolist()
    return {"file": picture_path(path, folder), "points": points}, not known_scale


def as_png(path: Path, page: int) -> bytes:
    image, file = _load(path, page).image, io.BytesIO()
    image.thumbnail((MAX_SHOWN_PIXELS, MAX_SHOWN_PIXELS))
    image.save(file, "png", compress_level=1)
    return file.getvalue()


def with_found_walls(tables: Tables, entry: Tables, path: Path) -> Tables:
    """The scenario with what `import_plan` finds in one floor's picture, in place of its own."""
    floor, corners = entry.get("floor", 0), np.array(entry["points"], float)
    page = entry.get("page", 1)
    scale = math.dist(*corners[:2]) / _load(path, page).size[0]
    found = as_tables(import_plan(path, scale=scale, page=page).scenario)

    # The import has its own frame. The picture's corners in both give the move from one to another.
    own_corners = np.array(found["pictures"][0]["points"])
    matrix = np.linalg.solve(own_corners[1:] - own_corners[0], corners[1:] - corners[0]).T
    found = moved_table(found, matrix, corners[0] - matrix @ own_corners[0], floor)

    changed = dict(tables)
    # Doors, windows and doubts belong to the old walls, so they go even if none are found.
    for kind in (KINDS.keys() & found.keys() - {"access_points"}) | {"doors", "windows", "doubts"}:
        elsewhere = [old for old in tables.get(kind, []) if old.get("floor", 0) != floor]
        changed[kind] = elsewhere + found.get(kind, [])
    if floor:
        for door in found.get("doors", []):
            door["name"] += f"-floor-{floor}"
    return changed
