"""Tables of positions: receiver points and access points."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

import pandas as pd

from doorwave.tables.coordinates import lacking, position_roles, read_positions
from doorwave.tables.reading import naming, read_frame
from doorwave.tables.signals import Content, content_of
from doorwave_base.columns import cells
from doorwave_base.columns.roles import POSITION_ROLES, chosen_roles, find_roles, quoted
from doorwave_base.errors import InputError, inform, warn
from doorwave_base.wording import counted

MAX_GHZ = 100  # a larger frequency is in MHz

_SETTINGS = {"power": "power_dbm", "frequency": "frequency_ghz", "azimuth": "azimuth_deg"}


def read_points(
    path: str | PathLike[str],
    *,
    columns: Mapping[str, str] | None = None,
    ignore: Iterable[str] = (),
    xy_scale: float | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """Read a table of positions.

    The result has the columns `x` and `y` in metres, and `z` and `floor` if the file has them,
    whatever the file calls them. Other columns stay as they are, in the file's order.

    Parameters
    ----------
    path : path
        A CSV, Excel or Parquet file.
    columns, ignore, xy_scale, **reading
        As for `read_scans`.

    Returns
    -------
    DataFrame
    """
    with naming(path):
        frame = read_frame(path, ignore, **reading)
        roles, used, values = _positions(frame, (), columns, xy_scale, project=True)
    blank = [
        name for role, name in roles.items() if role in POSITION_ROLES and frame[name].isna().all()
    ]
    replaced = [role for role in values if role in frame and role not in used.values()]
    frame = frame.drop(columns=list({*blank, *replaced}))
    as_lengths = {"longitude": "x", "latitude": "y"}
    frame = frame.rename(columns={name: as_lengths.get(role, role) for role, name in used.items()})
    inform(f"Read {path}: {counted(len(frame), 'point')}, from columns {quoted(used.values())}.")
    return frame.assign(**values)


def read_access_points(
    path: str | PathLike[str],
    *,
    columns: Mapping[str, str] | None = None,
    ignore: Iterable[str] = (),
    xy_scale: float | None = None,
    **reading: Any,
) -> list[dict[str, Any]]:
    """Read a table that has a row for each access point, in the form that `import_plan` takes.

    Longitude and latitude are returned as `x` and `y`, still in degrees.

    Parameters
    ----------
    path : path
        A table with x and y, and perhaps name, z, floor, power, frequency, antenna and azimuth.
    columns, ignore, xy_scale, **reading
        As for `read_scans`.

    Returns
    -------
    list of dict
    """
    more = ("name", "antenna", *_SETTINGS)
    with naming(path):
        frame = read_frame(path, ignore, **reading)
        roles, used, values = _positions(frame, more, columns, xy_scale, project=False)
        readings = [name for name in frame if content_of(frame[name]) is Content.READINGS]
        if "name" not in roles and len(set(readings) - set(used.values())) > 1:
            raise InputError("holds scans; give a table with a row for each access point")
        table = pd.DataFrame(values)
        for role in (role for role in more if role in roles):
            used[role] = roles[role]
            if role in _SETTINGS:
                table[_SETTINGS[role]] = cells.numbers(frame[roles[role]], blanks=True)
            else:
                table[role] = cells.labels(frame[roles[role]])
    if "frequency_ghz" in table:
        given = table.frequency_ghz
        table["frequency_ghz"] = given.where(given < MAX_GHZ, given / 1000)
    count = counted(len(table), "access point")
    inform(f"Read {path}: {count}, from columns {quoted(used.values())}.")
    if left_out := [name for name in frame.columns if name not in used.values()]:
        warn(f"{path}: left out {quoted(left_out)}")
    rows = table.to_dict("records")
    return [{k: v for k, v in row.items() if v != "" and not pd.isna(v)} for row in rows]


def _positions(
    frame: pd.DataFrame,
    more_roles: Iterable[str],
    columns: Mapping[str, str] | None,
    xy_scale: float | None,
    project: bool,
) -> tuple[dict[str, str], dict[str, str], dict[str, Any]]:
    """All roles that were found, those of position that were read, and x, y, z and floor."""
    chosen = chosen_roles(frame.columns, columns)
    roles = find_roles(frame.columns, (*POSITION_ROLES, *more_roles), chosen)
    used = position_roles(frame, roles, chosen)
    found = read_positions(frame, used, xy_scale, project=project)
    if "xy" not in found:
        raise lacking("x", frame)
    values = {"x": found["xy"][:, 0], "y": found["xy"][:, 1]}
    return roles, used, values | {role: found[role] for role in ("z", "floor") if role in found}
