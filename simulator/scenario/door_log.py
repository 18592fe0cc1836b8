"""A CSV log of door states, turned into the doors' schedules."""

import csv
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from doorwave_base.columns.roles import ROLES, has_role, key
from doorwave_base.errors import InputError, MissingFileError, listed, unknown, warn
from doorwave_base.names import name_key
from simulator.scenario.behaviour import MAX_HOURS, MOTION_KEYS
from simulator.scenario.schema import keyword

if TYPE_CHECKING:
    from simulator.scenario.scenario import Scenario

MAX_LOG_BYTES = 20_000_000  # its schedules must fit in a scenario file
UNIX_TIMES_FROM = 1e8  # seconds: three years of campaign, or a date in 1973
SERIAL_DATES = 40_000, 55_000  # the years 2009 to 2050, as a spreadsheet counts days
STATES = {"open": True, "opened": True, "1": True, "1.0": True, "true": True, "on": True}
STATES |= {"closed": False, "0": False, "0.0": False, "false": False, "off": False}

AnyScenario = TypeVar("AnyScenario", bound="Scenario")
Event = tuple[float, bool]


def with_door_log(scenario: AnyScenario, folder: Path = Path()) -> AnyScenario:
    """The scenario with `door_timing.log` read in, so that it no longer needs the file."""
    if scenario.door_timing.log is None:
        return scenario
    events = _read(folder / Path(scenario.door_timing.log).expanduser(), scenario.door_names)
    doors = []
    for door in scenario.doors:
        entry = door.model_dump(exclude_unset=True)
        if door.name in events:
            entry |= dict.fromkeys(MOTION_KEYS) | {"schedule": _schedule(events[door.name])}
        doors.append(entry)
    return scenario.replace(doors=doors, door_timing={"log": None})


def _read(path: Path, door_names: list[str]) -> dict[str, list[Event]]:
    """Each door's events, with times in seconds from the start of the survey."""
    if not path.is_file():
        raise MissingFileError(f"door_timing, log: no file {path}")
    if path.stat().st_size > MAX_LOG_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_LOG_BYTES:,} bytes")
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from None
    header = next((line for line in lines if _time_column(re.split(r'[,;\t"]', line))), "")
    delimiter = max(",;\t", key=header.count)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = ([cell.strip() for cell in row] for row in reader if "".join(row).strip())
    times, records = {}, []
    try:
        names = next((row for row in rows if _time_column(row)), [])  # a title may stand above it
        for time, door, state in _cells(names, rows, door_names):
            if keyword(state) not in STATES:
                raise InputError(f"the state {state!r} is not open or closed, or 1 or 0")
            times[reader.line_num] = _number_or_text(time, delimiter)
            records.append((reader.line_num, door, STATES[keyword(state)]))
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from None
    if not records:
        raise InputError(f"{path}: holds no door states")
    try:
        seconds = _survey_seconds(times, _time_column(names))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    events = defaultdict(list)
    for line, door, is_open in records:
        events[door].append((seconds[line], is_open))
    return events


def _time_column(names: list[str]) -> str | None:
    """Of `date` and `time`, it is the second."""
    fits = (name for name in names if has_role(name, "time"))
    return min(fits, key=lambda name: ROLES["time"].index(key(name)), default=None)


def _cells(
    names: list[str], rows: Iterator[list[str]], door_names: list[str]
) -> Iterator[tuple[str, str, str]]:
    """Time, door and state, from a row for each event or from a column for each door."""
    doors = {name_key(name): name for name in door_names}

    def door_of(name: str) -> str:
        if name_key(name) not in doors:
            raise unknown("door", name, door_names)
        return doors[name_key(name)]

    header = [name_key(name) for name in names]
    by_event = {"door", "state"} <= set(header)
    columns = {
        number: door_of(name.removeprefix("door:"))
        for number, name in enumerate(header)
        if not by_event and (name.startswith("door:") or name in doors)
    }
    if not (time_column := _time_column(names)) or not (by_event or columns):
        raise InputError("needs the columns time, door and state, or time and one for each door")
    others = (name for number, name in enumerate(header) if name and number not in columns)
    unused = [name for name in others if not has_role(name, "time")]
    if unused and not by_event and not any(name.startswith("door:") for name in header):
        warn(f"left out the door log's columns that name no door: {listed(unused)}")
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"the column {repeated[0]!r} is there twice")
    for row in rows:
        if any(row[len(header) :]):
            raise InputError(f"has {len(row)} cells, and the header {len(header)}")
        row += [""] * (len(header) - len(row))
        time = row[names.index(time_column)]
        if "date" in header and re.match(r"\d\d?:\d\d", time):
            time = f"{row[header.index('date')]} {time}"
        if by_event:
            yield time, door_of(row[header.index("door")]), row[header.index("state")]
        yield from ((time, door, row[number]) for number, door in columns.items() if row[number])


def _number_or_text(time: str, delimiter: str) -> float | str:
    thousands_mark = "." if delimiter == ";" else ","  # semicolons go with decimal commas
    if re.fullmatch(rf"[1-9]\d{{0,2}}[{thousands_mark}]\d{{3}}", time):
        raise InputError(f"the time {time!r} may be in thousands; write it without a separator")
    try:
        number = float(time.replace(",", "."))
    except ValueError:
        return time
    if not 0 <= number < math.inf:
        raise InputError(f"the time {time!r} is not a number of seconds from 0 up")
    return number


def _survey_seconds(by_line: dict[int, float | str], header: str | None) -> dict[int, float]:
    """Each line's time from the start of the survey, which is the earliest if they are dates."""
    import pandas as pd  # it is slow to import, and few scenarios have a log

    from doorwave_base.columns import cells, times

    column = pd.Series(by_line, name=header)
    is_text = column.map(lambda time: isinstance(time, str))
    if is_text.nunique() > 1:
        cause = "is not like the first time; give all as seconds or dates"
        cells.refuse(column, is_text != is_text.iloc[0], cause)
    seconds = times.seconds(column, remedy="write it like 2025-03-14 09:30:00")
    first, last = seconds.min(), seconds.max()
    if is_text.any() or first >= UNIX_TIMES_FROM:
        seconds = seconds - first
    elif SERIAL_DATES[0] < first <= last < SERIAL_DATES[1] and first % 1:
        raise InputError("its times look like a spreadsheet's day numbers; save them as dates")
    if seconds.max() > UNIX_TIMES_FROM:
        raise InputError("its times span over three years; give all as seconds or dates")
    return dict(zip(by_line, seconds.tolist(), strict=True))


def _schedule(events: list[Event]) -> list[tuple[float, float]]:
    """Open `[from, to]` hours. A door is closed until its first event, and keeps its last state."""
    switches: list[float] = []
    for seconds, is_open in sorted(events, key=lambda event: event[0]):
        if is_open != (len(switches) % 2 == 1):
            switches.append(seconds / 3600)
    spans = zip(switches[::2], [*switches[1::2], MAX_HOURS], strict=False)
    return [(start, end) for start, end in spans if start < end]
