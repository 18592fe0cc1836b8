"""A table file as `Scans`."""

import re
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from doorwave.tables import long_form, matrices, readings, signals
from doorwave.tables.bursts import with_distinct_bursts
from doorwave.tables.coordinates import position_roles, read_positions
from doorwave.tables.forms import ScanReadings, from_long_form, from_wide_form
from doorwave.tables.reading import naming, read_frame
from doorwave.tables.summary import report_scans
from doorwave.tables.unnamed_floors import refuse_unnamed_floors
from doorwave.tables.writing import scans_frame
from doorwave_base import positions as geometry
from doorwave_base.columns import cells, times
from doorwave_base.columns.roles import (
    POSITION_ROLES,
    ROLES,
    chosen_roles,
    column_option,
    find_roles,
    has_role,
    key,
    matching,
    quoted,
)
from doorwave_base.errors import InputError, InputWarning, listed, unknown, warn
from doorwave_base.names import name_key, repeated_name
from doorwave_base.scans import Scans

File = str | PathLike[str]

LABEL_ROLES = (*POSITION_ROLES, "time", "device", "burst")
MAX_STOREY_SPAN_M = 6.0  # heights that spread this far without a gap are not on one floor

_DOOR = re.compile(r"(?is)door\s*([:_ ])\s*(.+)")


def read_scans(
    path: File,
    *,
    columns: Mapping[str, str] | None = None,
    ignore: Iterable[str] = (),
    signal: Iterable[str] = (),
    not_heard: Collection[float] | None = None,
    rss_unit: str = "dbm",
    xy_scale: float | None = None,
    positions: File | Mapping[str, File] | None = None,
    time_format: str | None = None,
    **reading: Any,
) -> Scans:
    """Read a scan table, which has a row for each scan or a row for each reading.

    Most files need no option. A table that can be read in two ways is refused, and the message
    names the option that settles it. Each guess is reported as an `InputWarning`.

    Parameters
    ----------
    path : path
        A CSV, Excel, Parquet or MATLAB file. `FILE#NAME` chooses a sheet or a variable in it.
    columns : dict, optional
        The name of the column that plays a role, such as `{"x": "Ost"}`.
    ignore : list of str
        Columns to leave out. `*` is a wildcard.
    signal : list of str
        Columns that are access points, whatever their names and values. `*` is a wildcard.
    not_heard : list of float, optional
        The values that mean "not heard". By default they are inferred from the readings.
    rss_unit : {"dbm", "unsigned", "percent"}
        What positive readings are: dBm without the minus sign, or signal quality in percent.
    xy_scale : float, optional
        The length in metres of one unit of x and y, such as a pixel.
    positions : path or dict, optional
        A second file that holds the position of each row, or a dict from each table to such a
        file. By default, a headerless `*rss*` file is paired with the `*crd*` file beside it.
    time_format : str, optional
        The layout of dates, as for `datetime.strptime`.
    **reading
        `sheet`, `decimal` ("point" or "comma") and `encoding`.

    Returns
    -------
    Scans

    Examples
    --------
    >>> survey = dw.read_scans("survey.csv")
    >>> survey.rss.shape  # scan, access point
    (880, 6)
    """
    if (rss_unit := rss_unit.lower()) not in readings.RSS_UNITS:
        raise InputError(f"`rss_unit`: {unknown('unit', rss_unit, readings.RSS_UNITS)}")
    precise = {name_key(name) for name in (columns or {}).values()}

    def is_coarse(name: str) -> bool:
        return not has_role(name, *ROLES) and name_key(name) not in precise

    with naming(path):
        frame = read_frame(path, ignore, is_coarse, **reading)
        frame = _with_positions(frame, Path(path), positions, bool(columns or ignore), reading)
        chosen = chosen_roles(frame.columns, columns)
        found, doors = _find_readings(frame, chosen, signal, not_heard, rss_unit)
        del frame
        rows, roles = found.rows, found.roles
        places = position_roles(rows, roles, chosen)
        labels = read_positions(rows, places, xy_scale) | _labels(rows, roles, time_format)
        labels |= _doors(rows, doors)
        scans = Scans(found.rss, tuple(found.access_points), source=Path(path).name, **labels)
        scans = _with_floors(scans, places, str(path))
        used = {*places.values(), *doors}
        used |= {name for role, name in roles.items() if role not in POSITION_ROLES}
        left_out = rows[[name for name in rows.columns if name not in used and key(name) != "date"]]
        refuse_unnamed_floors(scans, left_out)
    scans = with_distinct_bursts(scans, str(path))
    pa.default_memory_pool().release_unused()  # the rest of the job has no use for it
    report_scans(str(path), scans, found.markers, left_out)
    return scans


def access_points_read_back(names: Sequence[str]) -> Sequence[str]:
    """Which of these access points `read_scans` would find in a table of their readings."""
    scans = Scans(np.full((1, len(names)), -50, np.float32), tuple(names), xy=np.zeros((1, 2)))
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        return _find_readings(scans_frame(scans), {}, (), None, "dbm")[0].access_points


def _find_readings(
    frame: pd.DataFrame,
    chosen: Mapping[str, str],
    signal: Iterable[str],
    not_heard: Collection[float] | None,
    rss_unit: str,
) -> tuple[ScanReadings, dict[str, str]]:
    """The readings in whichever form the table has, and the door that each door column names."""
    forced = matching(frame.columns, signal)
    doors = _door_columns(frame, [name for name in frame.columns if name not in forced])
    free = [name for name in frame.columns if name not in doors and name not in forced]
    if not forced and (links := long_form.find_link_columns(frame, free, chosen)):
        roles = find_roles(free, ("scan", *LABEL_ROLES), links)
        return from_long_form(frame, roles, doors, "bssid" in chosen, not_heard, rss_unit), doors
    roles = find_roles(_not_readings(frame, free), LABEL_ROLES, chosen)
    return from_wide_form(frame, roles, free, forced, not_heard, rss_unit), doors


def _with_positions(
    frame: pd.DataFrame,
    path: Path,
    positions: File | Mapping[str, File] | None,
    is_described: bool,
    reading: Mapping[str, Any],
) -> pd.DataFrame:
    """Name the columns of a headerless table, and add those of its file of positions."""
    if isinstance(positions, Mapping):
        files = (
            file for table, file in positions.items() if Path(table).resolve() == path.resolve()
        )
        positions = next(files, None)
    if frame.attrs.get("is_bare"):
        positions = positions or matrices.positions_beside(path)
    if not frame.attrs.get("has_header", True) and not is_described:
        frame = _as_access_points(frame)
    if positions is None:
        return frame
    with naming(positions):
        places = read_frame(positions, **reading)
        if not places.attrs.get("has_header", True):
            matrix = np.column_stack([cells.numbers(places[name]) for name in places])
            places = pd.DataFrame(matrices.position_columns(matrix, str(positions)))
        if len(places) != len(frame):
            raise InputError(f"has {len(places):,} rows, and the readings {len(frame):,}")
    if shared := [name for name in places if name in frame]:
        raise InputError(f"both it and {positions} have {quoted(shared)}; `ignore` one's")
    return pd.concat([places.set_axis(frame.index), frame], axis=1)


def _as_access_points(frame: pd.DataFrame) -> pd.DataFrame:
    """A headerless table, all of whose columns must then be readings of one kind."""
    if frame.shape[1] > 1 and frame.iloc[:, -1].isna().all():  # a separator ends each line
        frame = frame.iloc[:, :-1]
    names = matrices.numbered_access_points(frame.shape[1])
    renamed = frame.set_axis(names, axis=1)
    fits = max(
        signals.access_point_columns(renamed, names),
        signals.unsigned_columns(renamed, names),
        key=len,
    )
    if len(fits) < len(names):
        other = frame.columns[next(index for index, name in enumerate(names) if name not in fits)]
        raise InputError(
            f"no header, and {other} does not hold readings; add a first row that names each "
            f"column, or give roles as in {column_option('x', other)}, or `ignore={[other]}`"
        )
    return renamed


def _not_readings(frame: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Without access points that happen to bear a role's everyday name, such as `east`."""
    keys = set(map(key, names))

    def is_reading(name: str) -> bool:
        if has_role(name, "x", "y"):  # coordinates can be negative too
            if key(name) not in ("east", "north") or not keys & {"x", "west", "south"}:
                return False
        elif not has_role(name, "floor", "device", "time") and key(name) != "height":
            return False
        return signals.holds_dbm(
            pd.to_numeric(frame[name].head(1000), errors="coerce").to_numpy(float)
        )

    return [name for name in names if not is_reading(name)]


def _door_columns(frame: pd.DataFrame, names: list[str]) -> dict[str, str]:
    """Column to door name: every `door:NAME`, and `door NAME` where it holds door states."""
    return {
        name: found[2]
        for name in names
        if (found := _DOOR.fullmatch(name))
        and frame[name].notna().any()
        and (found[1] == ":" or cells.door_states(frame[name]).notna().all())
    }


def _doors(frame: pd.DataFrame, doors: Mapping[str, str]) -> dict[str, Any]:
    if not doors:
        return {}
    if twice := repeated_name(doors.values()):
        raise InputError(f"door {twice!r} has two columns; delete one")
    door_open = np.empty((len(frame), len(doors)), bool)
    for index, name in enumerate(doors):
        state = cells.door_states(frame[name])
        if state.isna().any():
            cause = "is not 1 (open) or 0 (closed); correct it, or give `ignore=['door:*']`"
            cells.refuse(frame[name], state.isna(), cause)
        door_open[:, index] = state
    return {"door_open": door_open, "doors": tuple(doors.values())}


def _labels(frame: pd.DataFrame, roles: Mapping[str, str], time_format: str | None) -> dict:
    given = {role: frame[name] for role, name in roles.items() if frame[name].notna().any()}
    found = {}
    for role in given.keys() & {"device", "burst"}:
        column = given[role]
        if column.isna().any():
            cause = f"should name a {role}; fill it in, {cells.or_ignore(column)}"
            cells.refuse(column, column.isna(), cause)
        found[role] = cells.labels(column, whole=role == "burst")
    if (time := given.get("time")) is not None:
        dates = [name for name in frame.columns if key(name) == "date" and name != time.name]
        if dates and re.match(r"\d\d?:\d\d", str(time.iloc[0])):
            time = times.with_date(time, frame[dates[0]])
        found["time"] = times.seconds(time, time_format)
    return found


def _with_floors(scans: Scans, places: Mapping[str, str], source: str) -> Scans:
    """Floors must never merge, so a table that has z and no floor gets its floors from z."""
    if scans.z is None:
        return scans
    if scans.floor is not None:
        is_above_own_floor = key(places["z"]) == "height" and scans.floor.any()
        return replace(scans, z=None) if is_above_own_floor else scans
    heights = geometry.storey_heights(scans.z)
    floor = geometry.nearest_storey(scans.z, heights)
    if np.quantile(np.abs(scans.z - heights[floor]), 0.75) > MAX_STOREY_SPAN_M / 2:
        raise InputError(
            f"column {places['z']!r} spans {np.ptp(scans.z):.3g} m and shows no distinct floors; "
            f"add a column floor, or give `ignore={[places['z']]}`"
        )
    if len(heights) == 1:
        return scans
    warn(
        f"{source}: no column floor, so z near {listed(f'{z:.1f}' for z in heights)} m was taken "
        f"for floors 0 to {len(heights) - 1}; if it is one floor, give `ignore={[places['z']]}`"
    )
    return replace(scans, floor=floor, floor_heights=tuple(heights.tolist()))
