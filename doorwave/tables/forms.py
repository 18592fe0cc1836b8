"""The readings of a table, in wide form (a row per scan) or in long form (a row per reading)."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pandas as pd

from doorwave.tables import long_form, readings, signals
from doorwave_base.columns import cells
from doorwave_base.columns.roles import has_role, quoted, split_unit
from doorwave_base.errors import InputError
from doorwave_base.names import repeated_name


@dataclass(frozen=True)
class ScanReadings:
    """The readings of a table, and the columns that are left to label its scans."""

    rss: readings.Readings
    access_points: Sequence[str]
    markers: readings.Markers
    roles: dict[str, str]
    rows: pd.DataFrame
    """A row for each scan, without the columns of readings."""


def from_long_form(
    frame: pd.DataFrame,
    roles: dict[str, str],
    doors: Collection[str],
    is_chosen: bool,
    not_heard: Collection[float] | None,
    rss_unit: str,
) -> ScanReadings:
    """`is_chosen` says that the user named the column of access points."""
    column = frame[roles["rssi"]]
    is_positive = cells.is_numeric(column) and column.max() > 0
    if is_positive and (levels := _negative_levels(column)):
        is_positive = len(levels) == 1 and rss_unit != "dbm"
    if is_positive and rss_unit == "dbm":
        readings.refuse_unsigned(frame, [roles["rssi"]])
    values, markers = readings.to_dbm(
        frame, [roles["rssi"]], not_heard, rss_unit if is_positive else "dbm"
    )
    rss, names, rows = long_form.gather(frame, values[:, 0], roles, doors, is_chosen)
    return ScanReadings(rss, names, markers, roles, rows)


def from_wide_form(
    frame: pd.DataFrame,
    roles: dict[str, str],
    free: Sequence[str],
    forced: Sequence[str],
    not_heard: Collection[float] | None,
    rss_unit: str,
) -> ScanReadings:
    """The `forced` columns are access points, and the `free` ones may be."""
    free = [name for name in free if name not in roles.values()]
    if any(has_role(name, "bssid") and not cells.is_numeric(frame[name]) for name in free):
        free = [name for name in free if not has_role(name, "rssi")]  # of the connected network
    positive = _positive_readings(frame, forced or free) if rss_unit != "dbm" else []
    if positive:
        names = list(forced or positive)
    else:
        rss_unit, names = "dbm", [*forced, *signals.access_point_columns(frame, free)]
        has_dbm = any(signals.content_of(frame[name]) is signals.Content.READINGS for name in names)
        if not has_dbm and (positive := _positive_readings(frame, forced or free)):
            readings.refuse_unsigned(frame, positive)
    if not names:
        raise InputError(
            f"no readings in dBm (negative numbers) among {quoted(frame.columns)}; for a row per "
            "reading, give `columns={'bssid': 'NAME', 'rssi': 'NAME'}`"
        )
    kept = set(names) - set(roles.values())
    names = [name for name in frame.columns if name in kept]
    if len(names) == 1 and not forced:
        _refuse_hidden_long_form(frame, free, names[0])
    rss, markers = readings.to_dbm(frame, names, not_heard, rss_unit)
    return ScanReadings(rss, _without_unit(names), markers, roles, frame.drop(columns=names))


def _positive_readings(frame: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """The columns that hold readings as positive numbers; none if the table is in dBm.

    A command's tables share `rss_unit`, though one of them may be in dBm. One negative level
    alone is a marker of not heard.
    """
    levels: set[float] = set()
    for name in names:
        if not signals.is_other_quantity(name):
            levels |= _negative_levels(frame[name])
        if len(levels) > 1:
            return []
    found = signals.unsigned_columns(frame, names)
    is_heard = (frame[found] > 0) & (frame[found] != signals.MIN_MARKER)
    return found if is_heard.any(axis=None) else []


def _negative_levels(column: pd.Series) -> set[float]:
    values = pd.to_numeric(column, errors="coerce")
    return set(values[values < 0].unique())


def _refuse_hidden_long_form(frame: pd.DataFrame, names: Sequence[str], signal: str) -> None:
    """One column of readings beside one of names may be long form, under unknown headers."""
    if signals.is_access_point(signal):
        return
    others = [name for name in names if name != signal and not has_role(name, "scan")]
    for name in sorted(others, key=lambda name: cells.is_numeric(frame[name])):
        could_name = has_role(signal, "rssi") or not cells.is_numeric(frame[name])
        if could_name and 1 < frame[name].nunique() <= max(len(frame) / 2, 2):
            raise InputError(
                f"column {name!r} may name access points; if so, give "
                f"`columns={ {'bssid': name, 'rssi': signal} }`, or else `ignore={[name]}`"
            )


def _without_unit(names: list[str]) -> list[str]:
    units = [split_unit(name) for name in names]
    bare = [
        stem if unit in ("dbm", "%") and name.endswith((")", "]")) else name
        for name, (stem, unit) in zip(names, units, strict=True)
    ]
    return names if bare == names or repeated_name(bare) else bare
