"""Which columns are access points, and which values mean "not heard"."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doorwave.tables import cells
from doorwave.tables.names import split_unit, words
from doorwave.tables.reading import UNNAMED
from doorwave_base.errors import InputError, warn

WEAKEST, STRONGEST = -150, 30  # no receiver reports beyond these, in dBm
TYPICAL_MOST = -15  # a column of readings has its median below this
STRONGEST_FLOOR = -80
SAMPLE_CELLS = 2_000_000  # enough to show a floor
DEFAULT_FLOORS = (-100, -105, -110, -115, -120, -125, -127, -128, -130, -140)

# Quantities that can be negative, so that their values could pass for readings.
SIGNED = frozenset(
    """acc accel acceleration accelerometer alt altitude ambient angle average avg azimuth
    bearing bias compass delta depth direction elevation error gain gps gravity gyr gyro
    gyroscope heading lat latitude lng lon longitude mag magnetic magnetometer max mean
    median min noise offset orientation pitch roll rotation rsrp rsrq sensitivity sinr snr
    temp temperature threshold timezone tx txpower yaw""".split()  # noqa: SIM905
)
# These can too, but are also common within the names of access points.
SUMMARIES = frozenset(["best", "dbm", "rss", "rssi", "signal", "strongest", "x", "y", "z"])
OTHER = frozenset(
    """accuracy battery building buildingid c calibration celsius channel comment comments
    connected coord date db deg degrees description device east est estimate estimated field
    floor freq frequency height humidity id index label level location m mhz model name no
    north note notes number operator outdoor outside phone point pos position power pred
    predicted pressure ref relativeposition remark remarks room row s sample scene space
    spaceid speed ssid time times timestamp true truth user userid ut value zone""".split()  # noqa: SIM905
)
_ACCESS_POINT = re.compile(
    r"(?i)([0-9a-f]{2}[:_-]){5}[0-9a-f]{2}|^[0-9a-f]{12}$"
    r"|(?<![a-z])(w?ap|mac|bssid|rssi?|beacon|router|access.?point)[ _#-]?\d+$"
)


def signal_columns(frame: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Those of `names` that hold readings, judged by name and by value."""
    sure = {name for name in names if is_access_point(name)}
    found = [name for name in names if name in sure or _is_signal(frame, name, sure)]
    if len(found) == 1 and not sure:  # perhaps long form, under headers that we do not know
        for name in (name for name in names if not cells.is_numeric(frame[name])):
            if sum(map(is_access_point, frame[name].dropna().astype("str").unique()[:50])) > 1:
                raise InputError(
                    f"column {name!r} seems to name access points; if so, give "
                    f"`columns={ {'bssid': name, 'rssi': found[0]} }`, or else `ignore={[name]}`"
                )
    return found


def is_access_point(name: str) -> bool:
    """Whether the name leaves no doubt: a MAC address, `ap3`, `WAP017`."""
    return bool(_ACCESS_POINT.search(split_unit(name)[0]))


def _is_signal(frame: pd.DataFrame, name: str, sure: Collection[str]) -> bool:
    column, parts = frame[name], set(words(name))
    is_metadata = name[0].isalpha() and parts <= SIGNED | SUMMARIES | OTHER
    if is_metadata and parts & (SIGNED | SUMMARIES):
        return False
    if not cells.is_numeric(column):
        # A slip of the hand must be reported, and not make a column of readings pass for notes.
        texts = column.dropna().head(200).astype("str")
        negative = [min(cells.readings_of(text).values(), default=0) < -15 for text in texts]
        return not is_metadata and any(negative) and sum(negative) >= len(negative) / 4
    values = column.to_numpy(np.float64, na_value=np.nan)
    values = values[~np.isnan(values)]
    heard = values[(values != 0) & (values > WEAKEST) & (values < 100)]
    if not len(heard):  # never heard, or a constant such as a full battery
        is_silent = len(values) == 0 or ((values <= WEAKEST).all() and np.ptp(values) == 0)
        return is_silent and not is_metadata
    if heard.min() > TYPICAL_MOST:
        return False
    if name.startswith(UNNAMED):
        raise InputError(f"{name} holds readings; give it a name, or `ignore={[name]}`")
    fits = np.median(heard) < TYPICAL_MOST and heard.max() <= STRONGEST
    is_fraction = "ap" not in parts and (heard % 0.5 != 0).any()
    is_odd_one = is_fraction and len(sure) > 1 and _all_whole(frame, sure)
    if not fits or parts & SIGNED or is_odd_one:
        raise InputError(
            f"column {name!r} ({heard.min():g} to {heard.max():g}) may or may not be an access "
            f"point; settle it with `signal={[name]}` or `ignore={[name]}`"
        )
    return True


def _all_whole(frame: pd.DataFrame, names: Collection[str]) -> bool:
    return not any(cells.is_numeric(frame[n]) and (frame[n] % 1 > 0).any() for n in names)


def readings(
    frame: pd.DataFrame, names: Sequence[str], not_heard: Collection[float] | None
) -> NDArray[np.float32]:
    """The columns in dBm, (row, column), with NaN for every marker of "not heard"."""
    table = frame[list(names)]
    if text := [name for name, dtype in table.dtypes.items() if dtype.kind not in "iuf"]:
        table = table.assign(**{name: cells.numbers(table[name], blanks=True) for name in text})
    with np.errstate(over="ignore"):
        rss = np.array(table.to_numpy(np.float32, na_value=np.nan), order="C")
    marked = (rss <= WEAKEST) | ((rss >= 100) & (rss < np.inf))
    for value in [0] if not_heard is None else not_heard:
        marked |= rss == value
    np.putmask(rss, marked, np.nan)
    for index in np.flatnonzero((rss > 0).any(axis=0)).tolist():
        column = rss[:, index]
        if np.nanmax(column) > STRONGEST or np.nanmedian(column) > 0:
            cause = "is not a reading in dBm; if it means not heard, give `not_heard`"
            cells.refuse(table[names[index]], column == np.nanmax(column), f"{cause}, or `ignore`")
    if not_heard is None:
        for value in _floors(rss[:: rss.size // SAMPLE_CELLS | 1], names):
            warn(f"read {value} as not heard; if it is a reading, give `not_heard=[]`")
            np.putmask(rss, rss == value, np.nan)
    return rss


def _floors(rss: NDArray[np.float32], names: Sequence[str]) -> list[int]:
    """Weak values that stand in for "not heard": far more common than the levels beside them."""
    weak = rss[rss < STRONGEST_FLOOR + 6]
    total = rss.size - np.count_nonzero(np.isnan(rss))
    has_gaps = total < rss.size
    counts = np.bincount((weak - WEAKEST).round().astype(np.intp), minlength=100)
    floors = []
    for level in np.flatnonzero(counts[: STRONGEST_FLOOR - WEAKEST + 1]):
        value = int(level) + WEAKEST
        beside = np.delete(counts, level)[max(level - 5, 0) : level + 5].max()
        if counts[level] <= 3 * beside or (count := int((weak == value).sum())) <= 3 * beside:
            continue
        if value in DEFAULT_FLOORS:
            alone_suffices = (value < -100 or not has_gaps) and count >= total / 500
            if count >= 10 or alone_suffices:
                floors.append(value)
        elif count >= 10 and (value <= -105 or not has_gaps):
            columns = np.flatnonzero((rss == value).any(axis=0))
            is_plain = len(columns) > 1 and count > max(total / 25, 10 * beside)
            if value <= -105 or (value <= -90 and is_plain):
                floors.append(value)
            elif len(columns) > 1 and value == weak.min():
                raise InputError(
                    f"column {names[columns[0]]!r} and others hold {value} unusually often, "
                    f"which may mean not heard; give `not_heard=[{value}]` or `not_heard=[]`"
                )
    return floors
