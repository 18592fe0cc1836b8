"""Tables out. Users' text stays text when a spreadsheet opens them."""

import gzip
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from doorwave_base.errors import InputError
from doorwave_base.output import new_file
from doorwave_base.positions import WGS84, reproject
from doorwave_base.scans import Scans

FORMATS = (".csv", ".csv.gz", ".parquet", ".xlsx")
FORMULA_START = r"[=+\-@\t\r]"
EXCEL_ROWS, EXCEL_COLUMNS = 1_048_576, 16_384

# Apostrophes before a formula get one more, so that taking one off always restores the text.
_NEEDS_ESCAPE = f"^('*{FORMULA_START})"


def table_format(path: str | PathLike[str]) -> str:
    """The one of `FORMATS` that the name ends in. Call it to refuse a name before long work."""
    for suffix in FORMATS:
        if Path(path).name.lower().endswith(suffix):
            return suffix
    raise InputError(f"{Path(path).name}: a table's name must end in one of {', '.join(FORMATS)}")


def write_table(
    frames: Scans | pd.DataFrame | Iterable[pd.DataFrame],
    path: str | PathLike[str],
    force: bool = False,
) -> None:
    """Write scans or a DataFrame as a table, without its index. No half-written file is left.

    Parameters
    ----------
    frames : Scans, DataFrame, or an iterable of DataFrames with the same columns
    path : path
        Its name ends in `.csv`, `.csv.gz`, `.parquet` or `.xlsx`.
    force : bool
        Replace the file if it exists.

    Examples
    --------
    >>> dw.write_table(dw.read_scans("survey.csv"), "survey.parquet")
    """
    suffix = table_format(path)
    if isinstance(frames, Scans):
        frames = scans_frame(frames)
    with new_file(path, force) as scratch:
        parts = iter([frames] if isinstance(frames, pd.DataFrame) else frames)
        if (frame := next(parts, None)) is None:
            raise InputError(f"{scratch.name}: nothing to write")
        first = _arrow(frame)
        tables = chain([first], map(_arrow, parts))
        if suffix == ".parquet":
            _write_parquet(tables, first.schema, scratch)
        elif suffix == ".xlsx":
            _write_excel(tables, first.column_names, scratch)
        else:
            with scratch.open("wb") as file, _packed(file, suffix) as stream:
                _write_csv(tables, first.column_names, stream)


def scans_frame(scans: Scans) -> pd.DataFrame:
    """Lay scans out as a DataFrame: their labels, their doors, then each access point.

    Parameters
    ----------
    scans : Scans

    Returns
    -------
    DataFrame
        Positions that were read as degrees are `longitude` and `latitude` again.
    """
    labels: dict[str, Any] = {}
    if scans.xy is not None and scans.epsg is not None:
        labels["longitude"], labels["latitude"] = reproject(scans.xy, scans.epsg, WGS84).T
    elif scans.xy is not None:
        labels["x"], labels["y"] = scans.xy.T
    optional = {"z": scans.z, "floor": scans.stated_floor, "time": scans.time}
    optional |= {"device": scans.device, "burst": scans.burst}
    labels |= {name: values for name, values in optional.items() if values is not None}
    if scans.door_open is not None:
        for name, states in zip(scans.doors, scans.door_open.T, strict=True):
            labels[f"door:{name}"] = states.astype(np.int8)
    rss = pd.DataFrame(scans.rss, columns=list(scans.access_points))
    return pd.concat([pd.DataFrame(labels, index=rss.index), rss], axis=1)


def _packed(file: Any, suffix: str) -> AbstractContextManager[Any]:
    if suffix == ".csv":
        return nullcontext(file)
    # No name or time inside, so that equal tables give equal bytes.
    return gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0)


def _arrow(frame: pd.DataFrame) -> pa.Table:
    def array(column: pd.Series) -> pa.Array:
        if column.dtype == object or isinstance(column.dtype, pd.CategoricalDtype):
            column = column.astype(object).convert_dtypes()
            if column.dtype == object:
                column = column.astype("string")
        return pa.array(column, from_pandas=True)

    return pa.table([array(column) for _, column in frame.items()], [str(n) for n in frame.columns])


def _write_parquet(tables: Iterator[pa.Table], schema: pa.Schema, path: Path) -> None:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetWriter(path, schema, compression="zstd") as writer:
        for table in tables:
            writer.write_table(table.cast(schema))


def _write_csv(tables: Iterator[pa.Table], names: list[str], file: Any) -> None:
    def field(name: str) -> str:
        name = re.sub(_NEEDS_ESCAPE, r"'\1", name)
        return '"' + name.replace('"', '""') + '"' if re.search('[,;|"\t\r\n]', name) else name

    def escaped(column: pa.ChunkedArray) -> pa.ChunkedArray:
        if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            return pc.replace_substring_regex(column, _NEEDS_ESCAPE, r"'\1")
        if pa.types.is_floating(column.type):
            try:  # whole-dB readings print the same, and several times faster, as integers
                return column.cast(pa.int32())
            except pa.ArrowInvalid:
                pass
        return column

    file.write((",".join(map(field, names)) + "\n").encode())
    for table in tables:
        safe = pa.table([escaped(column) for column in table.columns], names)
        pyarrow.csv.write_csv(safe, file, pyarrow.csv.WriteOptions(include_header=False))


def _write_excel(tables: Iterator[pa.Table], names: list[str], path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))
        text.data_type = "s"  # openpyxl takes text that starts with = for a formula
        return text

    kept, rows = [], 1
    for table in tables:
        kept.append(table)
        if (rows := rows + len(table)) > EXCEL_ROWS or len(names) > EXCEL_COLUMNS:
            raise InputError(
                f"{path.name}: a sheet holds {EXCEL_ROWS:,} rows and {EXCEL_COLUMNS:,} columns at "
                "most; write .csv or .parquet"
            )
    book = Workbook(write_only=True)
    sheet = book.create_sheet("table")
    sheet.append([cell(name) for name in names])
    for batch in (batch for table in kept for batch in table.to_batches(4096)):
        columns = [
            # Through text, so that a float32's -57.3 does not show as -57.29999924.
            column.cast("string").cast("float64") if pa.types.is_float32(column.type) else column
            for column in batch.columns
        ]
        for row in zip(*(column.to_pylist() for column in columns), strict=True):
            sheet.append([cell(value) for value in row])
    book.save(path)
