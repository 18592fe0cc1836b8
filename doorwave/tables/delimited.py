"""Delimited text as an Arrow table, with the file's row number of each row."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from doorwave.tables import layout, limits
from doorwave_base.columns.roles import has_role
from doorwave_base.errors import InputError

IsCoarse = Callable[[str], bool] | None
"""Says by a column's name whether single precision will do for it, as it does for readings."""

READ_BYTES = 2**20  # larger blocks only take more memory

_NOT_PLAIN = re.compile(r"^0\d|[^-+.\deE]")  # text, or an identifier with leading zeros
_READING = r"([^\s,;]+):(-\d+(?:\.\d+)?)"
_LIST_OF_READINGS = re.compile(rf"\s*{_READING}([,; \t]+{_READING})*[,; \t]*[\r\n]")
_TEXT = pa.dictionary(pa.int32(), pa.string())  # labels repeat, so each is stored once


class Cells(NamedTuple):
    table: pa.Table
    row_numbers: pd.Index
    separator: str = ""
    has_header: bool = True
    is_bare: bool = False
    """Whether it is in a form that holds readings alone, with positions in another file."""


class ColumnTypes(NamedTuple):
    """By column number, as the first rows show them."""

    text: dict[int, pa.DataType]
    """Kept from Arrow's own typing, which would lose `007` or misread `1.234`."""
    numeric: dict[int, pa.DataType]
    """Saves Arrow from holding the whole parsed file while it infers them. They may prove wrong."""


@dataclass(frozen=True)
class _TextFile:
    """It is read in passes, so that a large file is never in memory as a whole."""

    path: Path
    encoding: str

    def open_bytes(self) -> pa.NativeFile:
        return pa.input_stream(self.path, "gzip" if self.path.suffix.lower() == ".gz" else None)

    def open_text(self) -> TextIO:
        """With its line ends as they are, and without a byte-order mark."""
        try:
            codec = codecs.lookup(self.encoding).name
            codec = "utf-8-sig" if codec == "utf-8" else codec
            return io.TextIOWrapper(self.open_bytes(), codec, newline="")
        except LookupError:
            raise InputError(f"`encoding`: unknown encoding {self.encoding!r}") from None

    def count_lines(self) -> int:
        """This pass also refuses a file that is too large, or is in another encoding."""
        limits.check_text_bytes(self.path.stat().st_size)
        size = line_feeds = returns = 0
        last = ""
        with self.open_text() as text:
            try:
                while part := text.read(READ_BYTES):
                    limits.check_text_bytes(size := size + len(part))
                    line_feeds += part.count("\n")
                    returns += 0 if line_feeds else part.count("\r")
                    last = part[-1]
            except UnicodeError:
                raise InputError(
                    f"not {self.encoding} text; save it as CSV UTF-8, or give `encoding` "
                    "(cp1252, utf-16...)"
                ) from None
        return (line_feeds or returns) + (last not in "\r\n")


def read_delimited(path: Path, encoding: str, decimal_comma: bool, is_coarse: IsCoarse) -> Cells:
    file = _TextFile(path, encoding)
    lines = file.count_lines()
    with file.open_text() as text:
        start = text.read(layout.SAMPLE_CHARACTERS)
        if _LIST_OF_READINGS.match(start):
            return _parse_lists((start + text.read()).splitlines())
    separator = layout.find_separator(start)
    sample = layout.sample_rows(start, separator)
    header = checked_header(sample)
    limits.check_size(lines, len(header.names))
    types = column_types(header, sample, decimal_comma, is_coarse)
    # Arrow would keep quotes that follow a space, and see a column at each of several spaces.
    if separator != " " and f'{separator} "' not in start:
        with suppress(pa.ArrowInvalid):  # rows of unequal length, which the pass below handles
            table = _parse(file.open_bytes, header.names, types, separator, header.end, encoding)
            if len(table) == lines - header.end:
                rows = pd.RangeIndex(header.end + 1, lines + 1)
                return Cells(table, rows, separator, header.is_given)
    with file.open_text() as text:
        parsed = layout.split_lines(text, separator)
        return parse_untidy(parsed, header, types, pad=False)._replace(separator=separator)


def _parse_lists(lines: list[str]) -> Cells:
    """A line for each scan, which lists what it heard: `ap1:-57,ap4:-80`."""
    names: dict[str, int] = {}
    rows, columns, values = [], [], []
    for row, line in enumerate(lines):
        if re.sub(_READING, "", line).strip(",; \t"):
            raise InputError(f"row {row + 1} is not a list of NAME:DBM, as the first row is")
        for name, value in re.findall(_READING, line):
            rows.append(row)
            columns.append(names.setdefault(name, len(names)))
            values.append(float(value))
    limits.check_size(len(lines), len(names))
    rss = np.full((len(names), len(lines)), np.nan, np.float32)
    rss[columns, rows] = values
    return Cells(pa.table(list(rss), list(names)), pd.RangeIndex(1, len(lines) + 1), is_bare=True)


def checked_header(sample: list[list[str]]) -> layout.Header:
    if (header := layout.find_header(sample)) is None:
        raise InputError("is empty")
    limits.check_size(0, len(header.names))
    return header


def is_label(name: str) -> bool:
    return has_role(name, "device", "burst", "bssid")


def column_types(
    header: layout.Header, sample: list[list[str]], decimal_comma: bool, is_coarse: IsCoarse
) -> ColumnTypes:
    rows = sample[header.end :]
    if decimal_comma or any(re.search(r"\d,\d", " ".join(row)) for row in rows):
        return ColumnTypes(dict.fromkeys(range(len(header.names)), _TEXT), {})
    types = ColumnTypes({}, {})
    columns = zip_longest(*rows, fillvalue="")
    for index, (name, cells) in enumerate(zip(header.names, columns, strict=False)):
        is_count = has_role(name, "burst", "scan", "time") and "".join(cells).isdigit()
        if (is_label(name) and not is_count) or any(map(_NOT_PLAIN.search, set(cells))):
            types.text[index] = _TEXT
        elif is_coarse and is_coarse(name):
            types.numeric[index] = pa.float32()
        elif is_coarse:
            is_whole = is_count or (max(map(len, cells)) > 13 and "".join(cells).isdigit())
            types.numeric[index] = pa.int64() if is_whole else pa.float64()
    return types


def _parse(
    open_bytes: Callable[[], pa.NativeFile],
    names: list[str],
    types: ColumnTypes,
    separator: str = ",",
    skip_rows: int = 0,
    encoding: str = "utf-8",
) -> pa.Table:
    def read(given: dict[int, pa.DataType]) -> pa.Table:
        reading = pyarrow.csv.ReadOptions(
            use_threads=False,  # threads parse far ahead, for twice the memory and CPU time
            block_size=max(READ_BYTES, 2**13 * len(names)),  # wide tables need tall blocks
            skip_rows=skip_rows,
            column_names=[str(index) for index in range(len(names))],
            encoding=encoding,
        )
        parsing = pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True)
        converting = pyarrow.csv.ConvertOptions(
            column_types={str(index): kind for index, kind in given.items()},
            null_values=[""],
            strings_can_be_null=True,
            true_values=[],
            false_values=[],
        )
        with open_bytes() as stream:
            return pyarrow.csv.read_csv(stream, reading, parsing, converting).rename_columns(names)

    if types.numeric:
        with suppress(pa.ArrowInvalid):  # a word further down a column of numbers
            return read(types.text | types.numeric)
    return read(types.text)


def parse_untidy(
    rows: Iterable[list[str]], header: layout.Header, types: ColumnTypes, pad: bool
) -> Cells:
    """Parse rows that blank lines, comments or stray separators disturb.

    With `pad`, short rows are filled up, since a sheet does not store its empty cells.
    """
    count = len(header.names)
    named = max(index for index, name in enumerate(header.names) if name) + 1
    tidy, row_numbers = io.StringIO(), []
    writer = csv.writer(tidy)
    for number, row in islice(enumerate(rows, 1), header.end, None):
        is_blank = not "".join(row).strip()
        is_comment = len(row) == 1 and row[0].startswith(("#", "```"))
        if is_comment or (is_blank and (pad or len(row) < 2)):
            continue
        if not (pad or is_blank) and (len(row) < named or "".join(row[count:]).strip()):
            raise InputError(
                f"row {number} has {len(row)} cells and the table has {count} columns; "
                "look for a missing or stray separator, or a file cut short"
            )
        writer.writerow((row + [""] * count)[:count])
        row_numbers.append(number)
    if not row_numbers:
        raise InputError("has a header but no rows")
    table = _parse(partial(pa.BufferReader, tidy.getvalue().encode()), header.names, types)
    return Cells(table, pd.Index(row_numbers), has_header=header.is_given)
