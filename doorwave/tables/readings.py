"""Columns of readings as dBm, with NaN for every marker of "not heard"."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doorwave.tables.signals import MAX_DBM, MAX_NEAR_DBM, MAX_TYPICAL_DBM, MIN_DBM, MIN_MARKER
from doorwave_base.columns import cells
from doorwave_base.columns.roles import quoted
from doorwave_base.errors import InputError

Readings = NDArray[np.float32]

RSS_UNITS = ("dbm", "unsigned", "percent")
# Windows defines signal quality as linear from 0 % at -100 dBm to 100 % at -50 dBm.
DBM_AT_0_PERCENT, DB_PER_PERCENT = -100, 0.5
BLOCK_CELLS = 2**20  # masks of this size stay in the cache
SAMPLE_CELLS = 2_000_000  # enough to show a fill value

# A fill value is a weak level that stands in for "not heard". Real levels have smooth counts.
MAX_FILL_DBM = -80
CUSTOMARY_FILLS = (-100, -105, -110, -115, -120, -125, -127, -128, -130, -140)
NEIGHBOURS_DB = 5
MIN_EXCESS = 3  # times the count of each neighbouring level
MIN_FILL_COUNT = 10  # fewer could be chance
MAX_UNRECEIVABLE_DBM = -105  # under the thermal noise of a 20 MHz channel by several dB


class Markers(NamedTuple):
    """The values that were read as not heard."""

    certain: list[float]
    inferred: list[int]


def to_dbm(
    frame: pd.DataFrame,
    names: Sequence[str],
    not_heard: Collection[float] | None,
    rss_unit: str = "dbm",
) -> tuple[Readings, Markers]:
    """The readings, (row, column), and the markers of not heard that were found among them."""
    columns = [
        column.to_numpy() if cells.is_numeric(column) else cells.numbers(column, blanks=True)
        for column in (frame[name] for name in names)
    ]
    rss = np.empty((len(frame), len(names)), np.float32)
    markers: set[float] = set()
    strongest = -np.inf
    step = max(BLOCK_CELLS // len(names), 1)
    for start in range(0, len(rss), step):
        block = rss[start : start + step]
        with np.errstate(over="ignore"):
            block[:] = np.array([column[start : start + step] for column in columns], np.float32).T
        markers |= _blank_markers(block, not_heard or (), rss_unit)
        strongest = np.fmax(strongest, np.fmax.reduce(block, axis=None))

    if rss_unit != "dbm":
        rss[rss == 0] = np.nan
        _convert(rss, frame, names, rss_unit)
    elif strongest > MAX_NEAR_DBM:
        _check_strongest(rss, frame, names)
    inferred = []
    if not_heard is None and rss_unit != "percent":
        inferred = _fill_values(rss[:: rss.size // SAMPLE_CELLS | 1], names)
        if rss_unit == "dbm" and strongest == 0:  # among positive readings, 0 dBm is one too
            inferred.append(0)
        for value in inferred:
            rss[rss == value] = np.nan
    return rss, Markers(sorted(markers), inferred)


def _blank_markers(block: Readings, not_heard: Collection[float], rss_unit: str) -> set[float]:
    """Set to NaN what cannot be a reading. Returns the extreme values among them."""
    min_marker = MIN_MARKER if rss_unit == "dbm" else -MIN_DBM
    is_marker = (block <= MIN_DBM) | ((block >= min_marker) & (block < np.inf))
    for value in not_heard:
        is_marker |= block == value
    if not is_marker.any():
        return set()
    marked = block[is_marker]
    np.putmask(block, is_marker, np.nan)
    return {float(marked.min()), float(marked.max())}


def _refuse_cell(
    frame: pd.DataFrame, names: Sequence[str], bad: NDArray[np.bool_], cause: str
) -> NoReturn:
    index = int(bad.any(axis=0).argmax())
    column = frame[names[index]]
    value = float(cells.numbers(column, blanks=True)[bad[:, index].argmax()])
    remedy = f"if it means not heard, give `not_heard=[{value:g}]`; else correct it"
    cells.refuse(column, bad[:, index], f"{cause}; {remedy}, {cells.or_ignore(column)}")


def _convert(rss: Readings, frame: pd.DataFrame, names: Sequence[str], rss_unit: str) -> None:
    if rss_unit == "unsigned":
        rss[:] = -np.abs(rss)
        if (bad := rss > MAX_NEAR_DBM).any():
            _refuse_cell(frame, names, bad, "is not a reading without its sign")
        return
    if (bad := (rss < 0) | (rss > 100)).any():
        _refuse_cell(frame, names, bad, "is not a percentage")
    rss[:] = DBM_AT_0_PERCENT + DB_PER_PERCENT * rss


def _check_strongest(rss: Readings, frame: pd.DataFrame, names: Sequence[str]) -> None:
    """Real readings near 0 dBm are few and vary. One level alone, such as 1 or -1, is a marker."""
    strong = rss[(rss > MAX_TYPICAL_DBM) & (rss != 0)]
    if not len(strong):
        return
    if strong.max() > MAX_DBM:
        _refuse_cell(frame, names, rss > MAX_DBM, "is not a reading in dBm")
    level = strong[0]
    if (strong == level).all():
        if level % 1 == 0 and (level > 0 or (level > MAX_NEAR_DBM and len(strong) > 1)):
            _refuse_cell(frame, names, rss == level, "is far stronger than any other reading")
    elif np.count_nonzero(strong > 0) > np.count_nonzero(rss < 0):
        refuse_unsigned(frame, names)


def refuse_unsigned(frame: pd.DataFrame, names: Sequence[str]) -> NoReturn:
    """For a table whose only likely readings are positive."""
    values = frame[list(names)]
    raise InputError(
        f"the readings in {quoted(names)} are positive ({values.min().min():g} to "
        f"{values.max().max():g}), and dBm is negative; give `rss_unit='unsigned'` if they lack "
        "the minus sign, or `rss_unit='percent'` if they are signal quality"
    )


def _fill_values(rss: Readings, names: Sequence[str]) -> list[int]:
    """Weak levels that are far more common than their neighbours, and so mean not heard."""
    weak = rss[rss <= MAX_FILL_DBM + NEIGHBOURS_DB]
    total = rss.size - np.count_nonzero(np.isnan(rss))
    has_gaps = total < rss.size  # a table that marks "not heard" already needs no fill value
    counts = np.bincount((weak - MIN_DBM).round().astype(np.intp), minlength=-MIN_DBM)
    fills = []
    for level in np.flatnonzero(counts[: MAX_FILL_DBM - MIN_DBM + 1]):
        value = int(level) + MIN_DBM
        beside = np.delete(counts, level)[
            max(level - NEIGHBOURS_DB, 0) : level + NEIGHBOURS_DB
        ].max()
        if counts[level] <= MIN_EXCESS * beside:
            continue
        count = np.count_nonzero(weak == value)
        if count <= MIN_EXCESS * beside:
            continue
        if value in CUSTOMARY_FILLS:
            # In a small table even one is telling, unless it could be a real weak reading.
            is_telling = (value < -100 or not has_gaps) and count >= total / 500
            if count >= MIN_FILL_COUNT or is_telling:
                fills.append(value)
        elif count >= MIN_FILL_COUNT and value <= MAX_UNRECEIVABLE_DBM:
            fills.append(value)
        elif count >= MIN_FILL_COUNT and not has_gaps:
            columns = np.flatnonzero((rss == value).any(axis=0))
            if len(columns) < min(len(names), 2):  # one link can sit at one level
                continue
            if value <= -90 and count > max(total / 25, 10 * beside):  # no receiver does that
                fills.append(value)
            elif value == weak.min() and len(columns) > 1:
                raise InputError(
                    f"column {names[columns[0]]!r} and others hold {value} unusually often, "
                    f"which may mean not heard; give `not_heard=[{value}]` or `not_heard=[]`"
                )
    return fills
