"""Tables of positions: receiver points and access points."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from doorwave.tables import cells
from doorwave.tables.names import column_option, find_roles, key, listed
from doorwave.tables.reading import naming, read_table
from doorwave_base.errors import InputError

PLACE = ("x", "y", "z", "floor")
_SETTINGS = {
    "power": "power_dbm",
    "frequency": "frequency_ghz",
    "antenna": "antenna",
    "azimuth": "azimuth_deg",
}


def read_points(
    path: str | PathLike[str],
    *,
    columns: Mapping[str, str] | None = None,
    ignore: Iterable[str] = (),
    **reading: Any,
) -> pd.DataFrame:
    """A table with `x` and `y` in metres, and `z` and `floor` if it has them, under those names.

    Other columns stay as they are, in the file's order.

    Parameters
    ----------
    path : path
        A CSV, Excel or Parquet file.
    columns, ignore, **reading
        As for `read_scans`.

    Returns
    -------
    DataFrame
    """
    frame = read_table(path, **reading)
    with naming(path):
        frame = frame.drop(columns=matching(frame.columns, ignore))
        roles = find_roles(frame.columns, PLACE, columns)
        values = places(frame, roles)
        if "x" not in values:
            raise InputError(_lacking("x", frame))
    blank = [roles[role] for role in PLACE if role in roles and role not in values]
    frame = frame.drop(columns=blank + [r for r in values if r in frame and roles[r] != r])
    return frame.rename(columns={roles[role]: role for role in values}).assign(**values)


def read_access_points(
    path: str | PathLike[str],
    *,
    columns: Mapping[str, str] | None = None,
    ignore: Iterable[str] = (),
    **reading: Any,
) -> list[dict[str, Any]]:
    """A row for each access point, as `import_plan` takes them. Longitude and latitude pass.

    Parameters
    ----------
    path : path
        A table with x and y, and perhaps name, z, floor, power, frequency, antenna and azimuth.
    columns, ignore, **reading
        As for `read_scans`.

    Returns
    -------
    list of dict
    """
    frame = read_table(path, **reading)
    with naming(path):
        frame = frame.drop(columns=matching(frame.columns, ignore))
        roles = find_roles(frame.columns, (*PLACE, "name", *_SETTINGS), columns)
        values = places(frame, roles, degrees=True)
        if "x" not in values:
            raise InputError(_lacking("x", frame))
        table = pd.DataFrame(values)
        if "name" in roles:
            table["name"] = cells.labels(frame[roles["name"]])
        for role in _SETTINGS.keys() & roles.keys():
            read = cells.labels if role == "antenna" else partial(cells.numbers, blanks=True)
            table[_SETTINGS[role]] = read(frame[roles[role]])
    if "frequency_ghz" in table:
        given = table.frequency_ghz
        table["frequency_ghz"] = given.where(given < 100, given / 1000)  # from MHz
    rows = table.to_dict("records")
    return [{k: v for k, v in row.items() if v != "" and not pd.isna(v)} for row in rows]


def matching(names: Iterable[str], patterns: Iterable[str]) -> list[str]:
    """The names that equal a pattern, or fit its `*` and `?`, in any letter case."""
    wanted = [p.strip().casefold() for p in ([patterns] if isinstance(patterns, str) else patterns)]
    return [
        name
        for name in names
        if any(name.casefold() == p or fnmatchcase(name.casefold(), p) for p in wanted)
    ]


def places(
    frame: pd.DataFrame, roles: Mapping[str, str], degrees: bool = False
) -> dict[str, np.ndarray]:
    """Whichever of x, y, z and floor the table fills in."""
    given = {r: frame[roles[r]] for r in PLACE if r in roles and frame[roles[r]].notna().any()}
    if ("x" in given) != ("y" in given):
        raise InputError(_lacking("y" if "x" in given else "x", frame))
    values = {
        role: cells.floors(column) if role == "floor" else cells.metres(column)
        for role, column in given.items()
    }
    if "x" in values and not degrees and key(roles["x"]) in ("longitude", "lon", "lng"):
        # UJIIndoorLoc uses these names for projected coordinates.
        x, y = values["x"], values["y"]
        if np.abs(x).max() <= 180 and np.abs(y).max() <= 90 and np.ptp(x) + np.ptp(y) < 0.5:
            raise InputError(
                f"columns {roles['x']!r} and {roles['y']!r} are in degrees; add x and y in "
                "metres, or leave them out with `ignore`"
            )
    return values


def _lacking(role: str, frame: pd.DataFrame) -> str:
    return f"no {role} values among {listed(frame.columns)}; name them with {column_option(role)}"
