"""A column of times as seconds."""

import re
import warnings

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doorwave_base.columns import cells
from doorwave_base.columns.roles import SECONDS_PER_UNIT, split_unit

SECONDS_A_DAY = 86_400
UNIX_SECONDS = 1e9, 4.1e9  # 2001 to 2100
SPREADSHEET_DAYS = 36_526, 73_051  # 2000 to 2100
SPREADSHEET_DAY_OF_1970 = 25_569
MAX_DATE_LAYOUTS = 6  # in one column: with and without a time, seconds, fractions and a zone

_GIVE_LAYOUT = "give its layout, as in `time_format='%d/%m/%Y %H:%M:%S'`"
_CLOCK = r"\d{1,3}:\d\d(:\d\d(\.\d+)?)?"
_HALF_DAY_CLOCK = r"(?i)\d\d?:\d\d(:\d\d)? ?[ap]m"


def seconds(
    column: pd.Series, time_format: str | None = None, remedy: str | None = None
) -> NDArray[np.float64]:
    """Times in seconds: since 1970 for dates, and since midnight for a time of day.

    `remedy` is the advice for an unreadable date. The default names the options of scan tables.
    """
    if column.isna().any():
        cells.refuse(column, column.isna(), f"is not a time; fill it in, {cells.or_ignore(column)}")
    if column.dtype.kind == "M":
        return _since_1970(pd.to_datetime(column, utc=True))
    if column.dtype.kind == "m":
        return column.dt.total_seconds().to_numpy()
    if cells.is_numeric(column) and time_format is None:
        if not re.fullmatch(r"20\d{12}(\d{3})?", digits := str(column.iloc[0])):
            return _counted_seconds(column)
        time_format = "%Y%m%d%H%M%S" + ("%f" if len(digits) > 14 else "")
    text = column.astype("str")
    remedy = remedy or f"{_GIVE_LAYOUT}, {cells.or_ignore(text)}"
    if time_format is None and text.str.fullmatch(_HALF_DAY_CLOCK).all():
        return _past_midnight(_dated_seconds("1970-01-01 " + text, "mixed", remedy))
    if time_format is None and text.str.fullmatch(_CLOCK).all():
        clock = text.str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
        return _past_midnight(pd.to_timedelta(clock).dt.total_seconds().to_numpy())
    return _dated_seconds(text, time_format, remedy)


def with_date(time: pd.Series, date: pd.Series) -> pd.Series:
    """Times of day, joined to the dates in another column."""
    day = date.astype("str").str.removesuffix(" 00:00:00")
    return (day + " " + time.astype("str")).rename(time.name)


def _counted_seconds(column: pd.Series) -> NDArray[np.float64]:
    values = cells.numbers(column)
    if unit := SECONDS_PER_UNIT.get(split_unit(str(column.name))[1]):
        return values * unit
    for per_second in (1e9, 1e6, 1e3):
        if _all_within(values / per_second, UNIX_SECONDS):
            return values / per_second
    # A spreadsheet's count of days has long fractions, which come to whole seconds.
    if _all_within(values, SPREADSHEET_DAYS) and np.abs(values - values.round(3)).max() > 1e-7:
        in_seconds = (values - SPREADSHEET_DAY_OF_1970) * SECONDS_A_DAY
        if np.abs(in_seconds - in_seconds.round()).max() < 0.05:
            return in_seconds.round()
    return values


def _all_within(values: NDArray[np.float64], limits: tuple[float, float]) -> bool:
    return bool(limits[0] < values.min() and values.max() < limits[1])


def _past_midnight(clock: NDArray[np.float64]) -> NDArray[np.float64]:
    """A log in order of time runs on into the next day."""
    steps = np.diff(clock, prepend=clock[0])
    new_day = steps < -SECONDS_A_DAY / 2
    return clock + SECONDS_A_DAY * new_day.cumsum() if (new_day == (steps < 0)).all() else clock


def _dated_seconds(text: pd.Series, time_format: str | None, remedy: str) -> NDArray[np.float64]:
    if time_format:
        tries = [_parse_as(text, time_format)]
    elif re.match(r"\d{4}-", text.iloc[0]):
        tries = [_parse_as(text, "ISO8601")]
    elif re.match(r"\d\d?\.", text.iloc[0]):  # dates with points have the day first everywhere
        tries = [_parse_in_order(text, day_first=True)]
    else:
        tries = [_parse_in_order(text, day_first) for day_first in (True, False)]
    if not (fits := [times for times in tries if not np.isnan(times).any()]):
        cells.refuse(text, min(map(np.isnan, tries), key=sum), f"is not a time; {remedy}")
    # Only intervals matter, so a survey within one day need not say which number is the month.
    if np.ptp(fits[0] - fits[-1]) > 1:
        cells.refuse(text, fits[0] != fits[-1], f"could have the day or the month first; {remedy}")
    return fits[0]


def _parse_as(text: pd.Series, layout: str) -> NDArray[np.float64]:
    """Seconds since 1970, or NaN. A spreadsheet drops seconds that are zero, so they may vary."""
    bare = re.sub(r":%S(\.%f)?", "", layout)
    variants = layout, bare, bare.replace(":%M", ":%M:%S"), bare.replace(":%M", ":%M:%S.%f")
    times = np.full(len(text), np.nan)
    for variant in dict.fromkeys(variants):
        left = np.isnan(times)
        try:
            dates = pd.to_datetime(text[left], format=variant, utc=True, errors="coerce")
        except (ValueError, re.error):  # the user's layout is none
            break
        times[left] = _since_1970(dates)
    return times


def _parse_in_order(text: pd.Series, day_first: bool) -> NDArray[np.float64]:
    """Each layout that the column holds, so long as all have the day and month in one order."""
    times = np.full(len(text), np.nan)
    for _ in range(MAX_DATE_LAYOUTS):
        if not (left := np.isnan(times)).any():
            break
        example = text.iloc[left.argmax()][: cells.MAX_NUMBER_CHARACTERS]
        year_first = bool(re.match(r"\d{4}", example))
        with warnings.catch_warnings(action="ignore"):  # pandas remarks on an order that cannot fit
            layout = pd.tseries.api.guess_datetime_format(example, day_first and not year_first)
        if layout is None or layout.startswith("%m" if day_first else ("%d/%m", "%d-%m", "%d.%m")):
            break
        times[left] = _parse_as(text[left], layout)
    return times


def _since_1970(dates: pd.Series) -> NDArray[np.float64]:
    return (dates - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds().to_numpy()
