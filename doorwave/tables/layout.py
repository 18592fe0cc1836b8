"""Where the table lies in a text file or a sheet: its separator, header and first data row."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from doorwave_base.columns.cells import BLANKS, plain, values_by_mark
from doorwave_base.columns.roles import has_role, is_unit

SAMPLE_ROWS = 60  # a title and notes may take most of these
SAMPLE_COLUMNS = 64  # enough to tell names from values
SAMPLE_CHARACTERS = 4_000_000  # holds the header and a few rows of the widest table
SEPARATORS = "\t;|,"
MAX_NUMBER_IN_HEADER = -10  # a row with a lower number holds readings

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_TELLING_ROLES = ("x", "longitude"), ("y", "latitude"), ("bssid",), ("rssi",)


class Header(NamedTuple):
    names: list[str]
    end: int
    """How many rows come before the data."""
    evidence: int
    """How many of x, y, BSSID and RSSI it names."""
    is_given: bool = True
    """False if the file has no header, and the names are `numbered`."""


def numbered(count: int) -> list[str]:
    """Names for the columns of a table that has none."""
    return [f"column {number}" for number in range(1, count + 1)]


def split_lines(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """The cells of each row."""
    if separator == " ":  # aligned columns also have spaces at the ends of a line
        lines = (line.strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def sample_rows(text: str, separator: str) -> list[list[str]]:
    lines = (line[0] for line in _LINE.finditer(text))
    return list(islice(split_lines(lines, separator), SAMPLE_ROWS))


def find_separator(text: str) -> str:
    """The separator that splits the most rows alike.

    `csv.Sniffer` is misled by a title, and by decimal commas, which also recur in every row.
    """

    def agreement(separator: str) -> tuple[bool, int, int]:
        try:
            rows = sample_rows(text, separator)
        except csv.Error:  # the wrong separator can make a whole wide row one oversized field
            return False, 0, 0
        widths = Counter(len(row) for row in rows if len(row) > 1)
        width = max(widths, key=lambda width: width * widths[width], default=0)
        header = find_header(rows) if width else None
        is_plain_table = header and (
            header.evidence > 1 or (separator == " " and not header.is_given)
        )
        return bool(is_plain_table), widths[width], width

    scores = {separator: agreement(separator) for separator in SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    return " " if not any(scores[best]) and agreement(" ")[0] else best


def find_header(rows: list[list[str]]) -> Header | None:
    """The row that reads most like column names, with a row of units below it folded in."""
    filled = [list(islice(filter(None, map(str.strip, row)), SAMPLE_COLUMNS)) for row in rows]
    values = [[values_by_mark(cell) for cell in row] for row in filled]

    def likeness(row: int) -> tuple[int, int, bool]:
        texts = {cell for cell, value in zip(filled[row], values[row], strict=True) if not value}
        texts = {cell for cell in texts if plain(cell) not in BLANKS}
        roles = sum(any(has_role(text, *role) for text in texts) for role in _TELLING_ROLES)
        return roles, len(texts), any(map(any, values[row + 1 : row + 2]))

    def holds_readings(row: int) -> bool:
        return any(min(value.values()) < MAX_NUMBER_IN_HEADER for value in values[row] if value)

    def could_be_header(row: int) -> bool:
        is_title = len(filled[row]) == 1 and not likeness(row)[0] and width > min(len(rows[row]), 2)
        if is_title or holds_readings(row):
            return False
        if likeness(row)[1]:
            return True
        # Access points may be named by rising numbers, as when pandas saves an array.
        numbers = [int(cell) for cell in filled[row] if cell.isdecimal()]
        rises = len(numbers) == len(filled[row]) > 1 and all(a < b for a, b in pairwise(numbers))
        return rises and row == used[0] and any(map(holds_readings, used))

    if not (used := [row for row in range(len(rows)) if filled[row]]):
        return None
    width = max(map(len, filled))
    if not (candidates := list(filter(could_be_header, used))):
        first = next((row for row in used if any(values[row])), used[0])
        return Header(numbered(len(rows[first])), first, 0, is_given=False)
    best = max(candidates, key=likeness)
    names, end = [cell.strip() for cell in rows[best]], best + 1
    below = [plain(cell).strip("()[]") for cell in rows[end]] if end < len(rows) else []
    is_rule = likeness(best)[0] > 0 and set("".join(below)) == {"-"}
    if is_rule or (any(map(is_unit, below)) and not any(values[end])):
        for column, unit in enumerate(below[: len(names)]):
            if is_unit(unit) and names[column]:
                names[column] += f" ({unit})"
        end += 1
    return Header(names, end, likeness(best)[0])
