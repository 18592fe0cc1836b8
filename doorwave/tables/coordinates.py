"""A table's positions in metres, from lengths in any unit, pixels or degrees."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doorwave_base import positions
from doorwave_base.columns import cells
from doorwave_base.columns.roles import (
    DEGREES,
    PIXELS,
    POSITION_ROLES,
    column_option,
    quoted,
    split_unit,
)
from doorwave_base.errors import InputError
from doorwave_base.units import METRES_PER_UNIT, length_unit

Floats = NDArray[np.float64]

MAX_COORDINATE_M = 1e8  # past every map projection's
MAX_SITE_DEGREES = 0.05  # about 5 km, past any campus; as metres it is less than a hand's width
MAX_DEGREES_FROM_SITE = 1.0
MAX_ROWS_JUDGED = 10_000  # enough for a quantile


def position_roles(
    frame: pd.DataFrame, roles: Mapping[str, str], chosen: Mapping[str, str]
) -> dict[str, str]:
    """The roles of position that are read. Lengths go before degrees, unless those were chosen."""
    given = {r: roles[r] for r in POSITION_ROLES if r in roles and frame[roles[r]].notna().any()}
    pairs = [("x", "y"), ("longitude", "latitude")]
    if "longitude" in chosen or not given.keys() & {"x", "y"}:
        pairs.reverse()
    given = {role: name for role, name in given.items() if role not in pairs[1]}
    if len(missing := [role for role in pairs[0] if role not in given]) == 1:
        raise lacking(missing[0], frame)
    return given


def lacking(role: str, frame: pd.DataFrame) -> InputError:
    return InputError(
        f"no {role} values among {quoted(frame.columns)}; name them with {column_option(role)}"
    )


def read_positions(
    frame: pd.DataFrame, roles: Mapping[str, str], xy_scale: float | None, *, project: bool = True
) -> dict[str, Any]:
    """Whichever of `xy`, `z`, `floor` and `epsg` the columns of `position_roles` give.

    Without `project`, degrees stay as they are.
    """
    if xy_scale is not None and not 0 < xy_scale < math.inf:
        raise InputError(f"`xy_scale` must be a positive number of metres, not {xy_scale}")
    found: dict[str, Any] = {}
    if "z" in roles:
        found["z"] = _metres(frame[roles["z"]], None)
    if "floor" in roles:
        found["floor"] = cells.floors(frame[roles["floor"]])
    columns = [frame[roles[role]] for role in ("x", "y", "longitude", "latitude") if role in roles]
    if not columns:
        return found
    xy = np.column_stack([_metres(column, xy_scale) for column in columns])
    names = [str(column.name) for column in columns]
    is_named_degrees = "longitude" in roles or split_unit(names[0])[1] in DEGREES
    if project and xy_scale is None and _could_be_degrees(xy, is_named_degrees):
        if not is_named_degrees:
            raise InputError(
                f"columns {names[0]!r} and {names[1]!r} vary too little for metres; if they are "
                f"degrees, give `columns={ {'longitude': names[0], 'latitude': names[1]} }`, or "
                "else the metres in one unit, as `xy_scale=1`"
            )
        xy, found["epsg"] = _projected(xy, columns)
    return found | {"xy": xy}


def _metres(column: pd.Series, xy_scale: float | None) -> Floats:
    """A unit of length in the header goes before `xy_scale`."""
    unit = split_unit(str(column.name))[1]
    if length := length_unit(unit):
        xy_scale = METRES_PER_UNIT[length]
    elif xy_scale is None and unit in PIXELS:
        raise InputError(
            f"column {column.name!r} is in pixels; give the metres in one as `xy_scale`"
        )
    values = cells.numbers(column) * (xy_scale or 1.0)
    if (bad := np.abs(values) > MAX_COORDINATE_M).any():
        cells.refuse(column, bad, "is too large for a position in metres")
    return values


def _could_be_degrees(xy: Floats, is_named_degrees: bool) -> bool:
    """UJIIndoorLoc has projected coordinates under the names longitude and latitude."""
    sample = xy[:: len(xy) // MAX_ROWS_JUDGED + 1]
    fixes = sample[sample.any(axis=1)]  # a receiver without a fix writes 0,0
    if not len(fixes):
        return False
    low, high = np.quantile(fixes, [0.05, 0.95], axis=0, method="nearest")
    if is_named_degrees:
        return bool(np.abs(high).max() <= 360 and (high - low).max() < MAX_DEGREES_FROM_SITE)
    return bool(0 < (high - low).max() < MAX_SITE_DEGREES)


def _projected(degrees: Floats, columns: list[pd.Series]) -> tuple[Floats, int]:
    centre = np.median(degrees, axis=0)
    if abs(centre[1]) > 90:
        cells.refuse(columns[1], np.abs(degrees[:, 1]) > 90, "is no latitude; are the two swapped?")
    for column, is_far in zip(
        columns, (np.abs(degrees - centre) > MAX_DEGREES_FROM_SITE).T, strict=True
    ):
        if is_far.any():
            cells.refuse(
                column, is_far, "is far from the other rows; correct it, or delete the row"
            )
    epsg = positions.utm_epsg(*centre)
    return positions.reproject(degrees, positions.WGS84, epsg), epsg
