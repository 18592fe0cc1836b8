"""A scenario moved into other coordinates. It works on plain tables, which need not be valid."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simulator.scenario.building import DEFAULT_CEILING_HEIGHT
from simulator.scenario.checks import AREAS, LINES

COORDINATE_KEYS = {"point", "points", "position", "positions", "move", "routes"}
STOREY_TABLES = {*LINES, *AREAS, "stairs", "pictures", "doubts"}
OTHER_SIDE = {"left": "right", "right": "left"}
DECIMALS = 4  # a tenth of a millimetre, so that what met before still meets


def moved_table(
    table: Mapping[str, Any], matrix: ArrayLike, shift: ArrayLike, floors: int = 0
) -> dict[str, Any]:
    """A scenario's tables with each (x, y) at `matrix @ (x, y) + shift`, and `floors` higher.

    `matrix` (2, 2) may turn, mirror and scale. Heights and thicknesses are not scaled.
    """
    matrix, shift = np.asarray(matrix, float), np.asarray(shift, float)
    determinant = float(np.linalg.det(matrix))
    rise = floors * table.get("ceiling_height", DEFAULT_CEILING_HEIGHT)

    def entry(old: Any, is_on_a_storey: bool) -> Any:
        if isinstance(old, list | tuple):
            return [entry(item, is_on_a_storey) for item in old]
        if not isinstance(old, Mapping):
            return old
        new = dict(old)
        for key in COORDINATE_KEYS & new.keys():
            new[key] = _moved_points(new[key], matrix, shift, rise)
        for key in STOREY_TABLES & new.keys():  # such as the furniture of a change
            new[key] = entry(new[key], True)
        if new.get("azimuth_deg") is not None:
            angle = math.radians(new["azimuth_deg"])
            x, y = matrix @ (math.cos(angle), math.sin(angle))
            new["azimuth_deg"] = round(math.degrees(math.atan2(y, x)), DECIMALS)
        if determinant < 0 and new.get("swing") in OTHER_SIDE:
            new["swing"] = OTHER_SIDE[new["swing"]]
        if floors and is_on_a_storey:
            new["floor"] = new.get("floor", 0) + floors
        return new

    moved = {name: entry(value, name in STOREY_TABLES) for name, value in table.items()}
    if moved.get("residual"):
        moved["residual"]["distance"] *= math.sqrt(abs(determinant))
    return moved


def _moved_points(value: Any, matrix: NDArray, shift: NDArray, rise: float) -> Any:
    """Every [x, y] or [x, y, z], however deep in lists and tables."""
    if isinstance(value, Mapping):
        return {key: _moved_points(item, matrix, shift, rise) for key, item in value.items()}
    if not isinstance(value, list | tuple):
        return value
    if len(value) >= 2 and all(isinstance(number, int | float) for number in value):
        xy = (matrix @ value[:2] + shift).round(DECIMALS) + 0.0
        return [*xy.tolist(), *(z + rise for z in value[2:])]
    return [_moved_points(item, matrix, shift, rise) for item in value]
