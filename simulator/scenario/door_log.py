"""A CSV log of door states, turned into the doors' schedules."""

import csv
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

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
    header = next((line for line in lines if re.search(r"(?i)\btime\b", line)), "")
    delimiter = max(",;\t", key=header.count)
    thousands_mark = "." if delimiter == ";" else ","  # semicolons go with decimal commas
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = ([cell.strip() for cell in row] for row in reader if "".join(row).strip())
    events = defaultdict(list)
    try:
        for time, door, state in _cells(rows, door_names):
            if keyword(state) not in STATES:
                raise InputError(f"the state {state!r} is not open or closed, or 1 or 0")
            events[door].append((_seconds(time, thousands_mark), STATES[keyword(state)]))
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from None
    if not events:
        raise InputError(f"{path}: holds no door states")
    times = [time for door in events.values() for time, _ in door]
    if SERIAL_DATES[0] < min(times) <= max(times) < SERIAL_DATES[1] and min(times) % 1:
        raise InputError(
            f"{path}: its times look like a spreadsheet's day numbers; save them as dates"
        )
    origin = min(times) if min(times) >= UNIX_TIMES_FROM else 0
    if max(times) - origin > UNIX_TIMES_FROM:
        raise InputError(f"{path}: its times span over three years; give all as seconds or dates")
    return {name: [(time - origin, state) for time, state in door] for name, door in events.items()}


def _cells(rows: Iterator[list[str]], door_names: list[str]) -> Iterator[tuple[str, str, str]]:
    """Time, door and state, from a row for each event or from a column for each door."""
    doors = {name_key(name): name for name in door_names}

    def door_of(name: str) -> str:
        if name_key(name) not in doors:
            raise unknown("door", name, door_names)
        return doors[name_key(name)]

    headers = ([name_key(name) for name in row] for row in rows)
    header = next((row for row in headers if "time" in row), [])  # a title may stand above it
    by_event = {"door", "state"} <= set(header)
    columns = {
        number: door_of(name.removeprefix("door:"))
        for number, name in enumerate(header)
        if not by_event and (name.startswith("door:") or name in doors)
    }
    if "time" not in header or not (by_event or columns):
        raise InputError("needs the columns time, door and state, or time and one for each door")
    unused = [
        n for number, n in enumerate(header) if n not in ("", "time") and number not in columns
    ]
    if unused and not by_event and not any(name.startswith("door:") for name in header):
        warn(f"left out the door log's columns that name no door: {listed(unused)}")
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"the column {repeated[0]!r} is there twice")
    for row in rows:
        if any(row[len(header) :]):
            raise InputError(f"has {len(row)} cells, and the header {len(header)}")
        row += [""] * (len(header) - len(row))
        time = row[header.index("time")]
        if by_event:
            yield time, door_of(row[header.index("door")]), row[header.index("state")]
        yield from ((time, door, row[number]) for number, door in columns.items() if row[number])


def _seconds(text: str, thousands_mark: str) -> float:
    """A number of seconds, or an ISO date and time as Unix time."""
    if re.fullmatch(rf"[1-9]\d{{0,2}}[{thousands_mark}]\d{{3}}", text):
        raise InputError(f"the time {text!r} may be in thousands; write it without a separator")
    try:
        seconds = float(text.replace(",", "."))
    except ValueError:
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            seconds = math.nan
        else:  # a time without a zone is read as it stands, whatever this computer's zone
            seconds = (moment - datetime(1970, 1, 1, tzinfo=moment.tzinfo and UTC)).total_seconds()
    if not 0 <= seconds < math.inf:
        raise InputError(f"the time {text!r} is not in seconds, or like 2025-03-14 09:30:00")
    return seconds


def _schedule(events: list[Event]) -> list[tuple[float, float]]:
    """Open `[from, to]` hours. A door is closed until its first event, and keeps its last state."""
    switches: list[float] = []
    for seconds, is_open in sorted(events, key=lambda event: event[0]):
        if is_open != (len(switches) % 2 == 1):
            switches.append(seconds / 3600)
    spans = zip(switches[::2], [*switches[1::2], MAX_HOURS], strict=False)
    return [(start, end) for start, end in spans if start < end]
