"""Any table file as a tidy frame."""

import csv
import errno
import os
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from doorwave.tables import files
from doorwave.tables.cells import BLANKS, plain, readings_of
from doorwave.tables.names import ROLES, has_role
from doorwave.tables.writing import FORMULA_START
from doorwave_base.errors import InputError, MissingFileError

DECIMAL_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}
UNNAMED = "unnamed column"

_TOTALS = ("total", "totals", "sum", "average", "mean")
_ESCAPED = re.compile(f"^'('*{FORMULA_START})")


@contextmanager
def naming(path: str | PathLike[str]) -> Iterator[None]:
    """Put the file's name before the message of whatever is wrong with it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def read_table(
    path: str | PathLike[str],
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str = "UTF-8",
) -> pd.DataFrame:
    """Read CSV (any common separator, gzipped or not), Excel or Parquet.

    Titles and empty rows are gone, names and text are trimmed, and columns that hold only numbers
    are numeric. The index is the row number in the file. `decimal` is `point` or `comma`, for a
    file whose numbers do not show which.
    """
    path = Path(path)
    if decimal is not None and decimal.lower() not in DECIMAL_MARKS:
        raise InputError(f"`decimal`: choose point or comma, not {decimal!r}")
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a table, such as a .csv file")
    if not path.exists():
        raise MissingFileError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    mark = DECIMAL_MARKS[decimal.lower()] if decimal else None
    with naming(path):
        try:
            return _tidy(_cells(path, sheet, mark, encoding), mark)
        except PermissionError:
            raise
        except (pa.ArrowException, OSError, csv.Error, zlib.error) as error:
            raise InputError(f"cannot be read as a table: {error}") from None


def _cells(path: Path, sheet: str | None, mark: str | None, encoding: str) -> files.Cells:
    match path.suffix.lower():
        case ".parquet" | ".pq":
            return files.read_parquet(path)
        case ".xlsx" | ".xlsm":
            return files.read_excel(path, sheet, mark == ",")
        case ".xls" | ".xlsb" | ".ods" | ".numbers":
            raise InputError("this kind of workbook is not read; save it as .xlsx or .csv")
    return files.read_text(path, encoding, mark == ",")


def _tidy(cells: files.Cells, mark: str | None) -> pd.DataFrame:
    def tidy_text(text: str) -> str:
        text = unicodedata.normalize("NFC", text).strip()
        return _ESCAPED.sub(r"\1", text) if cells.separator else text

    table, row_numbers = _data_rows(cells.table, cells.row_numbers)
    columns, texts = {}, {}
    names = [tidy_text(name) for name in table.column_names]
    twice = [name for name, count in Counter(n.casefold() for n in names).items() if count > 1]
    for number, (name, column) in enumerate(zip(names, table.columns, strict=True), 1):
        if name and name.casefold() in twice:
            raise InputError(f"column {name!r} appears more than once; rename or delete one")
        if not name and column.null_count == len(column):
            continue
        name = name or f"{UNNAMED} {number}"
        if pa.types.is_null(column.type) or pa.types.is_decimal(column.type):
            column = column.cast(pa.float64())
        elif not (pa.types.is_primitive(column.type) or pa.types.is_nested(column.type)):
            coded = column.cast(pa.string()).combine_chunks().dictionary_encode()
            texts[name] = [tidy_text(text) for text in coded.dictionary.to_pylist()]
            column = coded.indices
        if not pa.types.is_nested(column.type):
            columns[name] = column

    readings = {name: _readings(name, distinct) for name, distinct in texts.items()}
    mark = mark or _decimal_mark(readings, cells.separator)
    for name, distinct in texts.items():
        values = _numbers(readings[name], mark) or pa.array([t or None for t in distinct], "string")
        columns[name] = values.take(columns[name])

    frame = pa.table(columns).to_pandas(split_blocks=False)
    frame.index = pd.Index(row_numbers[: len(frame)], name="row")
    # Among access points alone, a row of bare separators is a scan that heard nothing.
    labelled = [name for name in columns if has_role(name, *ROLES)]
    if labelled and (unlabelled := frame[labelled].isna().all(axis=1)).any():
        empty = frame[unlabelled].isna().all(axis=1)
        frame = frame.drop(index=empty.index[empty])
    if frame.empty:
        raise InputError("has a header but no rows")
    return frame


def _data_rows(table: pa.Table, rows: np.ndarray) -> tuple[pa.Table, np.ndarray]:
    """Without a spreadsheet's closing totals, and the headers of files joined end to end."""
    if table.num_columns < 2 or not pa.types.is_string(table[0].type):
        return table, rows
    while len(table) > 1 and plain(table[0][-1].as_py() or "").rstrip(":") in _TOTALS:
        table, rows = table[:-1], rows[:-1]
    if not all(map(pa.types.is_string, table.schema.types)):
        return table, rows
    same = [pc.equal(table[i], table.column_names[i]).fill_null(False) for i in (0, 1)]
    keep = pc.invert(pc.and_(*same))
    return table.filter(keep), rows[keep.to_numpy()]


def _readings(name: str, distinct: list[str]) -> list[dict[str, float]]:
    """What each distinct cell could be as a number; nothing for a column of words or labels."""
    readings = []
    for text in [] if files.is_label(name) else distinct:
        readings.append(readings_of(text))
        is_identifier = re.fullmatch(r"0\d+", text) and not has_role(name, "x", "y", "z", "floor")
        if is_identifier or not (readings[-1] or plain(text) in BLANKS):
            return []
    return readings


def _decimal_mark(readings: dict[str, list[dict[str, float]]], separator: str) -> str | None:
    """The mark that the cells with one reading agree on. Semicolons go with decimal commas."""
    cells = [cell for column in readings.values() for cell in column]
    marks = {mark for cell in cells if len(cell) == 1 for mark in cell}
    if marks:
        return marks.pop() if len(marks) == 1 else None
    if any(abs(cell[","]) < abs(cell["."]) for cell in cells if cell):
        return "," if separator == ";" else None
    return "."


def _numbers(readings: list[dict[str, float]], mark: str | None) -> pa.Array | None:
    values = []
    for cell in readings:
        choices = {cell[mark]} if mark is not None and mark in cell else set(cell.values())
        if len(choices) > 1:
            return None
        values.append(choices.pop() if choices else None)
    whole = all(value is None or (abs(value) < 2**53 and value % 1 == 0) for value in values)
    return pa.array(values, pa.float64()).cast(pa.int64() if whole else pa.float64())
