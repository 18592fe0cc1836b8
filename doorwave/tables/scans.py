"""Scan tables to and from `Scans`."""

import re
from collections.abc import Collection, Iterable, Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from doorwave.tables import cells, long_form, signals
from doorwave.tables.names import find_roles, key, listed, split_unit
from doorwave.tables.points import PLACE, matching, places
from doorwave.tables.reading import naming, read_table
from doorwave_base.errors import InputError, warn
from doorwave_base.scans import Scans

LABELS = (*PLACE, "time", "device", "burst")

_DOOR = re.compile(r"(?is)door\s*([:_ ])\s*(.+)")


def read_scans(
    path: str | PathLike[str],
    *,
    columns: Mapping[str, str] | None = None,
    ignore: Iterable[str] = (),
    signal: Iterable[str] = (),
    not_heard: Collection[float] | None = None,
    time_format: str | None = None,
    **reading: Any,
) -> Scans:
    """Read a table with a row per scan, or a row per reading.

    The options settle what a file leaves open. Each guess is an `InputWarning`.

    Parameters
    ----------
    path : path
        A CSV, Excel or Parquet file.
    columns : dict, optional
        The column for a role, such as `{"x": "Ost"}`.
    ignore, signal : list of str
        Columns to leave out, and columns that are access points. `*` is a wildcard.
    not_heard : list of float, optional
        The values that mean not heard, in place of those that would be inferred.
    time_format : str, optional
        The layout of dates, as for `strptime`.
    **reading
        `sheet`, `decimal` and `encoding`, as for `read_table`.

    Returns
    -------
    Scans
    """
    frame = read_table(path, **reading)
    with naming(path):
        frame = frame.drop(columns=matching(frame.columns, ignore))
        forced = matching(frame.columns, signal)
        free = [name for name in frame.columns if name not in forced]
        doors = _door_columns(frame, free)
        free = [name for name in free if name not in doors]
        roles = find_roles(free, ("bssid", "rssi"), columns)
        if _is_long(frame, roles):
            roles = find_roles(free, ("bssid", "rssi", "scan", *LABELS), columns)
            rss, names, frame = long_form.gather(frame, roles, doors, not_heard)
        else:
            roles = find_roles(_not_readings(frame, free), LABELS, columns)
            found = signals.signal_columns(frame, [n for n in free if n not in roles.values()])
            chosen = {*found, *forced} - set(roles.values())
            names = [name for name in frame.columns if name in chosen]
            rss = signals.readings(frame, names, not_heard)
            names = _without_unit(names)
            free = [name for name in free if name not in chosen]
        if not names:
            raise InputError(
                f"no readings in dBm (negative numbers) among {listed(frame.columns)}; for a row "
                "per reading, give `columns={'bssid': 'NAME', 'rssi': 'NAME'}`"
            )
        labels = _labels(frame, roles, time_format) | _doors(frame, doors)
    if left_out := [name for name in free if name not in roles.values()]:
        warn(f"{path}: left out the columns {listed(left_out)}")
    return Scans(rss, tuple(names), **labels)


def scans_frame(scans: Scans) -> pd.DataFrame:
    """The scan table of `scans`: labels, doors, then a column per access point."""
    labels: dict[str, Any] = {}
    if scans.xy is not None:
        labels["x"], labels["y"] = scans.xy.T
    for role in LABELS[2:]:
        if (values := getattr(scans, role)) is not None:
            labels[role] = values
    if scans.door_open is not None:
        for name, states in zip(scans.doors, scans.door_open.T, strict=True):
            labels[f"door:{name}"] = states.astype(np.int8)
    rss = pd.DataFrame(scans.rss, columns=list(scans.access_points))
    return pd.concat([pd.DataFrame(labels, index=rss.index), rss], axis=1)


def _holds_readings(column: pd.Series) -> bool:
    return cells.is_numeric(column) and bool(column.between(signals.WEAKEST, -20).any())


def _is_long(frame: pd.DataFrame, roles: Mapping[str, str]) -> bool:
    if "bssid" not in roles or "rssi" not in roles:
        return False
    if sum(map(signals.is_access_point, frame.columns)) > 1:
        return False  # the connected network, beside a column for each access point
    if key(roles["rssi"]) == "level" and not _holds_readings(frame[roles["rssi"]]):
        return False  # a storey, beside the name of the connected network
    return not pd.to_numeric(frame[roles["bssid"]].head(1000), errors="coerce").lt(0).any()


def _not_readings(frame: pd.DataFrame, names: list[str]) -> list[str]:
    """Without access points that happen to bear a role's everyday name, such as `east`."""
    everyday = {"east", "north", "level", "storey", "story", "phone", "height", "date"}

    def is_reading(name: str) -> bool:
        if key(name) in ("east", "north") and not {"x", "west", "south"} & set(map(key, names)):
            return False
        return _holds_readings(frame[name].pipe(pd.to_numeric, errors="coerce"))

    return [name for name in names if key(name) not in everyday or not is_reading(name)]


def _without_unit(names: list[str]) -> list[str]:
    bare = [stem if unit == "dbm" else n for n in names for stem, unit in [split_unit(n)]]
    return bare if len({name.casefold() for name in bare}) == len(names) else names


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
    states = [cells.door_states(frame[name]) for name in doors]
    for name, state in zip(doors, states, strict=True):
        if state.isna().any():
            cause = "is not 1 (open) or 0 (closed); correct it, or give `ignore=['door:*']`"
            cells.refuse(frame[name], state.isna(), cause)
    return {"door_open": np.array(states, bool).T.copy(), "doors": tuple(doors.values())}


def _labels(frame: pd.DataFrame, roles: Mapping[str, str], time_format: str | None) -> dict:
    found: dict[str, Any] = places(frame, roles)
    if "x" in found:
        found["xy"] = np.column_stack([found.pop("x"), found.pop("y")])
    if "z" in found and key(roles["z"]).startswith("height") and np.any(found.get("floor", 0)):
        del found["z"]  # above its own floor, whereas z counts from the ground floor
    given = {role: frame[name] for role, name in roles.items() if frame[name].notna().any()}
    if "device" in given:
        found["device"] = cells.labels(given["device"])
    if "burst" in given:
        if (bad := given["burst"].isna()).any():
            cells.refuse(given["burst"], bad, "should name a burst; fill it in, or use `ignore`")
        found["burst"] = cells.labels(given["burst"], whole=True)
    if "time" in given:
        found["time"] = cells.seconds(_with_date(frame, given["time"]), time_format)
    return found


def _with_date(frame: pd.DataFrame, time: pd.Series) -> pd.Series:
    """A time of day, joined to the date if that has a column of its own."""
    dates = [name for name in frame.columns if key(name) == "date" and name != time.name]
    if not dates or not re.match(r"\d\d?:\d\d", str(time.iloc[0])):
        return time
    day = frame[dates[0]].astype("str").str.removesuffix(" 00:00:00")
    return (day + " " + time.astype("str")).rename(time.name)
