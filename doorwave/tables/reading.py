"""Any table file as a tidy frame."""

import csv
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from doorwave.tables import limits
from doorwave.tables.delimited import Cells, IsCoarse, is_label, read_delimited
from doorwave.tables.writing import FORMULA_START
from doorwave_base.columns import cells
from doorwave_base.columns.roles import ROLES, has_role, matching
from doorwave_base.errors import InputError, MissingFileError
from doorwave_base.names import clean_name, repeated_name

DECIMAL_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}
MAX_EXACT_INTEGER = 2**53  # in a double

_TOTALS = ("total", "totals", "sum", "average", "mean")
_ESCAPED = re.compile(f"^'('*{FORMULA_START})")


@contextmanager
def naming(path: str | PathLike[str]) -> Iterator[None]:
    """Put the file's name before the message of whatever is wrong with it."""
    try:
        yield
    except MissingFileError:
        raise
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def read_table(
    path: str | PathLike[str],
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str = "UTF-8",
) -> pd.DataFrame:
    """Read CSV (any common separator, gzipped or not), Excel, Parquet or MATLAB.

    Parameters
    ----------
    path : path
        `book.xlsx#NAME` chooses a sheet or a MATLAB variable, as `sheet` does.
    sheet : str, optional
    decimal : {"point", "comma"}, optional
        For a file whose numbers do not show their decimal mark.
    encoding : str
        Of a text file.

    Returns
    -------
    DataFrame
        Titles and empty rows are gone, names and text are trimmed, and columns that hold only
        numbers are numeric. The index is the row number in the file.
    """
    with naming(path):
        return read_frame(path, sheet=sheet, decimal=decimal, encoding=encoding)


def read_frame(
    path: str | PathLike[str],
    ignore: Iterable[str] = (),
    is_coarse: IsCoarse = None,
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str = "UTF-8",
) -> pd.DataFrame:
    """`read_table` without the columns in `ignore`, and without the file's name in messages."""
    path = Path(path)
    if "#" in path.name and not path.exists():
        name, _, sheet = path.name.partition("#")
        path = path.with_name(name or path.name)
    if decimal is not None and decimal.lower() not in DECIMAL_MARKS:
        raise InputError(f"`decimal`: choose point or comma, not {decimal!r}")
    if path.is_dir():
        raise InputError("is a folder; give a table, such as a .csv file")
    if not path.exists():
        raise MissingFileError(f"{path}: No such file or directory")
    mark = DECIMAL_MARKS[decimal.lower()] if decimal else None
    try:
        # No name holds the Arrow table here, so `_tidy` can free it column by column.
        return _tidy(_read_cells(path, sheet, mark, encoding, is_coarse), mark, ignore)
    except PermissionError:
        raise
    except (pa.ArrowException, OSError, csv.Error, zlib.error, UnicodeError) as error:
        raise InputError(f"cannot be read as a table: {error}") from None


def _read_cells(
    path: Path, sheet: str | None, mark: str | None, encoding: str, is_coarse: IsCoarse
) -> Cells:
    match path.suffix.lower():
        case ".parquet" | ".pq":
            return _read_parquet(path)
        case ".xlsx" | ".xlsm":
            from doorwave.tables.excel import read_excel

            return read_excel(path, sheet, mark == ",")
        case ".mat":
            from doorwave.tables.matlab import read_matlab

            return read_matlab(path, sheet)
        case ".xls" | ".xlsb" | ".ods" | ".numbers":
            raise InputError("this kind of workbook is not read; save it as .xlsx or .csv")
    return read_delimited(path, encoding, mark == ",", is_coarse)


def _read_parquet(path: Path) -> Cells:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        limits.check_size(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
    index = [name for name in table.column_names if name.startswith("__index_level_")]
    return Cells(table.drop_columns(index), pd.RangeIndex(1, len(table) + 1))


def _tidy(source: Cells, mark: str | None, ignore: Iterable[str]) -> pd.DataFrame:
    separator = source.separator
    form = {"has_header": source.has_header, "is_bare": source.is_bare or not source.has_header}
    columns, row_numbers = _named_columns(source, ignore)
    del source
    _convert_text(columns, row_numbers, mark, separator)
    pool, values = pa.default_memory_pool(), {}
    for name in list(columns):
        values[name] = _to_pandas(columns.pop(name))
        if len(values) % max(len(columns) // 4, 1) == 0:
            pool.release_unused()  # Arrow would keep what it has freed, doubling the peak
    frame = pd.DataFrame(values, copy=False)
    frame.index = row_numbers[: len(frame)].rename("row")
    # Among access points alone, a row of bare separators is a scan that heard nothing.
    labelled = [name for name in values if has_role(name, *ROLES)]
    if labelled and (unlabelled := frame[labelled].isna().all(axis=1)).any():
        empty = frame[unlabelled].isna().all(axis=1)
        frame = frame.drop(index=empty.index[empty])
    if frame.empty:
        raise InputError("has a header but no rows")
    frame.attrs = form if form["is_bare"] else {}
    return frame


def _to_pandas(column: pa.ChunkedArray) -> object:
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return column.to_numpy()
    return column.to_pandas().array


def _unescaped(text: str, separator: str) -> str:
    """Without the apostrophe that keeps a formula from running in a text file."""
    return _ESCAPED.sub(r"\1", text) if separator else text


def _named_columns(
    source: Cells, ignore: Iterable[str]
) -> tuple[dict[str, pa.ChunkedArray], pd.Index]:
    """The columns that are to be read, under clean and distinct names, and their rows."""
    table, row_numbers = _data_rows(source.table, source.row_numbers)
    named = [
        (_unescaped(clean_name(name), source.separator) or f"{cells.UNNAMED} {number}", column)
        for number, (name, column) in enumerate(
            zip(table.column_names, table.columns, strict=True), 1
        )
        if (name or column.null_count < len(column)) and not pa.types.is_nested(column.type)
    ]
    ignored = set(matching((name for name, _ in named), ignore))
    named = [(name, column) for name, column in named if name not in ignored]
    if ignored and not named:
        raise InputError("`ignore` leaves no column")
    if twice := repeated_name(name for name, _ in named):
        raise InputError(f"column {twice!r} appears more than once; rename or delete one")
    return dict(named), row_numbers


def _is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_dictionary(kind)


def _data_rows(table: pa.Table, rows: pd.Index) -> tuple[pa.Table, pd.Index]:
    """Without a spreadsheet's closing totals, and the headers of files joined end to end."""
    if table.num_columns < 2 or not _is_text(table[0].type):
        return table, rows
    while len(table) > 1 and cells.plain(str(table[0][-1].as_py())).rstrip(":") in _TOTALS:
        table, rows = table[:-1], rows[:-1]
    if not all(map(_is_text, table.schema.types)):
        return table, rows
    same = [
        pc.equal(table[i].cast("string"), table.column_names[i]).fill_null(False) for i in (0, 1)
    ]
    keep = pc.invert(pc.and_(*same))
    return table.filter(keep), rows[keep.to_numpy()]


def _convert_text(
    columns: dict[str, pa.ChunkedArray], row_numbers: pd.Index, mark: str | None, separator: str
) -> None:
    """Trim each column of text, or make it numeric. Each distinct cell is looked at once."""
    texts = {}
    for name, column in columns.items():
        if pa.types.is_null(column.type) or pa.types.is_decimal(column.type):
            columns[name] = column.cast(pa.float64())
        elif not pa.types.is_primitive(column.type):
            coded = column.cast(pa.string()).combine_chunks().dictionary_encode()
            distinct = [
                unicodedata.normalize("NFC", text).strip() for text in coded.dictionary.to_pylist()
            ]
            texts[name] = [_unescaped(text, separator) for text in distinct]
            columns[name] = pa.chunked_array([coded.indices])
            if cells.UNCALCULATED in distinct:
                row = pc.index(coded.indices, distinct.index(cells.UNCALCULATED)).as_py()
                raise InputError(
                    f"row {row_numbers[row]}, column {name!r}: a formula with no stored value; "
                    f"open the workbook in a spreadsheet program and save it, or give "
                    f"`ignore={[name]}`"
                )
    as_numbers = {name: _possible_numbers(name, distinct) for name, distinct in texts.items()}
    mark = mark or _decimal_mark(as_numbers.values(), separator)
    for name, distinct in texts.items():
        values = _numbers(as_numbers[name], mark) or pa.array(
            [t or None for t in distinct], "string"
        )
        columns[name] = values.take(columns[name])


def _possible_numbers(name: str, distinct: list[str]) -> list[dict[str, float]]:
    """What each distinct cell could be as a number; nothing for a column of words or labels."""
    numbers = []
    for text in [] if is_label(name) else distinct:
        numbers.append(cells.values_by_mark(text))
        is_identifier = re.fullmatch(r"0\d+", text) and not has_role(name, "x", "y", "z", "floor")
        if is_identifier or not (numbers[-1] or cells.plain(text) in cells.BLANKS):
            return []
    return numbers


def _decimal_mark(columns: Iterable[list[dict[str, float]]], separator: str) -> str | None:
    """The mark that the cells with one value agree on. Semicolons go with decimal commas."""
    numbers = [cell for column in columns for cell in column]
    marks = {mark for cell in numbers if len(cell) == 1 for mark in cell}
    if marks:
        return marks.pop() if len(marks) == 1 else None
    if any(abs(cell[","]) < abs(cell["."]) for cell in numbers if cell):
        return "," if separator == ";" else None
    return "."


def _numbers(possible: list[dict[str, float]], mark: str | None) -> pa.Array | None:
    values = []
    for cell in possible:
        choices = {cell[mark]} if mark is not None and mark in cell else set(cell.values())
        if len(choices) > 1:
            return None
        values.append(choices.pop() if choices else None)
    whole = all(v is None or (abs(v) < MAX_EXACT_INTEGER and v % 1 == 0) for v in values)
    return pa.array(values, pa.float64()).cast(pa.int64() if whole else pa.float64())
