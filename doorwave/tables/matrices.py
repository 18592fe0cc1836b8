"""Readings and positions as bare matrices, row by row, as many public data sets come."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doorwave_base.errors import InputError, warn

MAX_POSITION_COLUMNS = 5  # x, y, z, floor and building
POSITION_FILE_WORDS = ("crd", "coordinates", "coords")  # in place of `rss` in the file's name


def numbered_access_points(count: int) -> list[str]:
    return [f"ap{number}" for number in range(1, count + 1)]


def positions_beside(path: Path) -> Path | None:
    """The file that a headerless file of readings is paired with: `trncrd.csv` by `trnrss.csv`."""
    if not (found := re.fullmatch(r"(?i)(.*)rss(?:is?)?(.*)", path.name)):
        return None
    wanted = [f"{found[1]}{word}{found[2]}".casefold() for word in POSITION_FILE_WORDS]
    return min(
        (file for file in path.parent.iterdir() if file.name.casefold() in wanted), default=None
    )


def position_columns(matrix: NDArray[Any], source: str) -> dict[str, NDArray[Any]]:
    """The columns of a matrix of positions by role, in the order that public data sets use."""
    count = matrix.shape[1]
    if not 2 <= count <= MAX_POSITION_COLUMNS:
        raise InputError(f"{source} has {count} columns, where positions have x, y, z and floor")
    roles = ["x", "y", "z", "floor"][:count]
    if count == 3 and np.array_equal(matrix[:, 2], matrix[:, 2].round()):
        roles[2] = "floor"
    if count > 2:
        warn(f"{source} has no header; took its first {len(roles)} columns for {', '.join(roles)}")
    return dict(zip(roles, matrix.T, strict=False))
