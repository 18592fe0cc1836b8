"""Cells as people type them: numbers, times, floors, door states and labels."""

import re
import unicodedata
import warnings
from functools import lru_cache
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doorwave.tables.names import SECONDS, split_unit
from doorwave_base.errors import InputError
from doorwave_base.units import METRES_PER_UNIT, length_unit

BLANKS = {"", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "none", "nd", "<na>"}
BLANKS |= {"not heard", "no signal"}
DOOR_WORDS = dict.fromkeys(["1", "true", "open", "yes"], True)
DOOR_WORDS |= dict.fromkeys(["0", "false", "closed", "shut", "no"], False)

_DASHES = str.maketrans("\u2212\u2013\u2014", "---")
_WITH_POINT = re.compile(r"[+-]?([1-9]\d{0,2}([, ']\d{3})+(\.\d*)?|\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?")
_SWAP_MARKS = str.maketrans(",.", ".,")
_FLOOR = re.compile(r"(?:(b|basement)|f|l|floor|level)? ?(-?\d+)(?:\.0*)? ?f?")


def plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_DASHES).strip().lower()


@lru_cache(maxsize=4096)
def readings_of(text: str) -> dict[str, float]:
    """A cell's value under each decimal mark that fits it: `1,234` has two, and a word none."""
    text = plain(text[:64]).removesuffix("dbm").rstrip()
    return {
        mark: float(re.sub("[, ']", "", spelling))
        for mark, spelling in ((".", text), (",", text.translate(_SWAP_MARKS)))
        if _WITH_POINT.fullmatch(spelling)
    }


def refuse(column: pd.Series, bad: Any, cause: str) -> NoReturn:
    """Raise for the first cell that the mask `bad` marks. A table's index is its row numbers."""
    first = int(np.argmax(np.asarray(bad)))
    value = column.iloc[first]
    shown = "an empty cell" if pd.isna(value) else repr(str(value)[:40])
    raise InputError(f"row {column.index[first]}, column {column.name!r}: {shown} {cause}")


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def numbers(column: pd.Series, *, blanks: bool = False) -> NDArray[np.float64]:
    """A column of `read_table` as finite numbers, or the reason why it was left as text."""
    if not is_numeric(column):
        text = column.astype("str")
        cells = [cell for cell in text.dropna().unique() if plain(cell) not in BLANKS]
        values = {cell: set(readings_of(cell).values()) for cell in cells}
        if wordy := [cell for cell in cells if not values[cell]]:
            refuse(
                column,
                text.isin(wordy),
                "is not a number; correct it, or leave it out with `ignore`",
            )
        if unclear := [cell for cell in cells if len(values[cell]) > 1]:
            refuse(column, text.isin(unclear), "reads two ways; give `decimal=point|comma`")
        column = text.map({cell: min(value) for cell, value in values.items()})
    result = column.to_numpy(np.float64, na_value=np.nan)
    if (bad := np.isinf(result) if blanks else ~np.isfinite(result)).any():
        refuse(column, bad, "is not a finite number; correct it, or delete the row")
    return result


def metres(column: pd.Series) -> NDArray[np.float64]:
    """Lengths, converted from the unit that the header gives in brackets."""
    unit = split_unit(str(column.name))[1]
    if unit in ("px", "deg", "°"):
        raise InputError(f"column {column.name!r}: positions must be lengths, such as metres")
    values = numbers(column) * METRES_PER_UNIT[length_unit(unit) or "m"]
    if (bad := np.abs(values) > 1e8).any():
        refuse(column, bad, "is too large for a position in metres")
    return values


def floors(column: pd.Series) -> NDArray[np.int64]:
    """Whole numbers, or names such as `G`, `2F`, `Level 2` and `B1`."""

    def number(cell: str) -> float:
        if found := _FLOOR.fullmatch(plain(cell)):
            return -float(found[2]) if found[1] else float(found[2])
        return 0 if plain(cell) in ("g", "gf", "ground", "ground floor") else np.nan

    if is_numeric(column):
        values = column.to_numpy(np.float64, na_value=np.nan)
    else:
        text = column.astype("str")
        values = text.map({cell: number(cell) for cell in text.dropna().unique()}).to_numpy(float)
    if (bad := (values != np.round(values)) | (np.abs(values) > 1e6)).any():
        refuse(column, bad, "is not a floor number; correct it, or leave it out with `ignore`")
    return values.astype(np.int64)


def door_states(column: pd.Series) -> pd.Series:
    """True for open, False for closed, and missing for anything else."""
    if is_numeric(column):
        is_open = column == 1
        return is_open.where(is_open | (column == 0))
    return column.astype("str").str.lower().map(DOOR_WORDS)


def labels(column: pd.Series, *, whole: bool = False) -> NDArray[Any]:
    """Text, with "" for an empty cell. With `whole`, plain whole numbers become integers."""
    if whole and column.dtype.kind in "iu":
        return column.to_numpy(np.int64)
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    texts = ["" if pd.isna(cell) else str(cell) for cell in distinct.tolist()]
    if all(re.fullmatch(r"-?\d+\.0+", text) for text in texts):  # a spreadsheet's number format
        texts = [text.partition(".")[0] for text in texts]
    if whole and all(re.fullmatch("0|-?[1-9][0-9]{0,17}", text) for text in texts):
        return np.array([int(text) for text in texts], np.int64)[codes]
    if long := [text for text in texts if len(text) > 200]:
        refuse(column, column.isin(long), "is longer than the limit of 200 characters")
    return np.array(texts, str)[codes]


def seconds(column: pd.Series, time_format: str | None = None) -> NDArray[np.float64]:
    """Times in seconds: since 1970 for dates, and since midnight for a time of day."""
    if column.isna().any():
        refuse(column, column.isna(), "is not a time; fill it in, or leave it out with `ignore`")
    if column.dtype.kind == "M":
        return _since_1970(pd.to_datetime(column, utc=True))
    if column.dtype.kind == "m":
        return column.dt.total_seconds().to_numpy()
    if is_numeric(column) and time_format is None:
        if not re.fullmatch(r"20\d{12}(\d{3})?", digits := str(column.iloc[0])):
            return _counted_seconds(column)
        time_format = "%Y%m%d%H%M%S" + "%f" * (len(digits) > 14)
    text = column.astype("str")
    if time_format is None and text.str.fullmatch(r"\d{1,3}:\d\d(:\d\d(\.\d+)?)?").all():
        clock = text.str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
        return pd.to_timedelta(clock).dt.total_seconds().to_numpy()
    formats = [time_format] if time_format else _date_formats(text.iloc[0])
    tries = [pd.to_datetime(text, format=form, utc=True, errors="coerce") for form in formats]
    fix = "give its layout, as in `time_format='%d/%m/%Y %H:%M:%S'`, or use `ignore`"
    if not (fits := [_since_1970(dates) for dates in tries if dates.notna().all()]):
        refuse(column, min((d.isna() for d in tries), key=sum), f"is not a time; {fix}")
    # Only intervals matter, so a survey within one day need not say which number is the month.
    if np.ptp(fits[0] - fits[-1]) > 1:
        refuse(column, fits[0] != fits[-1], f"could have the day or the month first; {fix}")
    return fits[0]


def _date_formats(example: str) -> list[str]:
    example = example[:64]
    if re.match(r"\d{4}-", example):
        return ["ISO8601"]
    orders = [False] if re.match(r"\d{4}", example) else [True, False]
    if re.match(r"\d\d?\.", example):
        orders = [True]
    with warnings.catch_warnings(action="ignore"):  # pandas remarks on an order that cannot fit
        guesses = [pd.tseries.api.guess_datetime_format(example, dayfirst=o) for o in orders]
    return [guess for guess in guesses if guess] or ["ISO8601"]


def _counted_seconds(column: pd.Series) -> NDArray[np.float64]:
    values = numbers(column)
    if unit := SECONDS.get(split_unit(str(column.name))[1]):
        return values * unit
    for per_second in (1e9, 1e6, 1e3):  # Unix time from 2001 to 2100, in finer units
        if ((values > 1e9 * per_second) & (values < 4.1e9 * per_second)).all():
            return values / per_second
    is_day_count = ((values > 36_526) & (values < 73_051)).all()  # a spreadsheet's 2000 to 2100
    if is_day_count and np.abs(values - values.round(3)).max() > 1e-7:
        in_seconds = (values - 25_569) * 86_400
        if np.abs(in_seconds - in_seconds.round()).max() < 0.05:
            return in_seconds.round()
    return values


def _since_1970(dates: pd.Series) -> NDArray[np.float64]:
    return (dates - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds().to_numpy()
