"""Text, Excel and Parquet files as Arrow tables, with the row number of each row."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from doorwave.tables import layout
from doorwave.tables.names import has_role, listed
from doorwave_base.errors import InputError

MAX_TEXT_BYTES = 1_000_000_000
MAX_CELLS = 200_000_000
MAX_COLUMNS = 25_000
MAX_EXCEL_BYTES = 500_000_000  # unzipped
MAX_EXCEL_CELLS = 20_000_000

# What openpyxl lets through from its XML and zip readers.
_DAMAGE = (LookupError, TypeError, SyntaxError, EOFError, RuntimeError, zipfile.BadZipFile)
_NOT_PLAIN = re.compile(r"^0\d|[^-+.\deE]")  # text, or an identifier with leading zeros


class Cells(NamedTuple):
    table: pa.Table
    row_numbers: NDArray[np.int64]
    separator: str = ""


def check_size(rows: int, columns: int, limit: int | None = None) -> None:
    limit = limit or MAX_CELLS
    if columns > MAX_COLUMNS:
        raise InputError(f"{columns:,} columns, and the limit is {MAX_COLUMNS:,}")
    if rows * columns > limit:
        raise InputError(f"{rows:,} rows of {columns:,} columns; the limit is {limit:,} cells")


def read_parquet(path: Path) -> Cells:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
    index = [name for name in table.column_names if name.startswith("__index_level_")]
    return Cells(table.drop_columns(index), np.arange(1, len(table) + 1))


def read_text(path: Path, encoding: str, decimal_comma: bool) -> Cells:
    text = _decoded(path, encoding)
    separator = layout.find_separator(text)
    sample = layout.sample_rows(text, separator)
    header = _header(sample)
    lines = (text.count("\n") or text.count("\r")) + (not text.endswith(("\n", "\r")))
    check_size(lines, len(header.names))
    types = _text_columns(header, sample, decimal_comma)
    data = text.encode()
    del text
    try:
        table = _parse(data, header.names, types, separator, skip=header.end)
        spaced = f'{separator} "'.encode() in data[:100_000]  # Arrow would keep these quotes
        if len(table) == lines - header.end and not spaced:
            return Cells(table, np.arange(header.end + 1, lines + 1), separator)
    except pa.ArrowInvalid:
        pass  # rows of unequal length: the pass below mends them, or says which is wrong
    lines_of = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    rows = csv.reader(lines_of, delimiter=separator, skipinitialspace=True)
    return _squared(rows, header, types, pad=False)._replace(separator=separator)


def read_excel(path: Path, sheet: str | None, decimal_comma: bool) -> Cells:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(part.file_size for part in archive.infolist())
    except (zipfile.BadZipFile, RuntimeError):
        raise InputError("not an Excel workbook; save it as .xlsx or .csv") from None
    if size > MAX_EXCEL_BYTES:
        raise InputError(f"unzips to over the limit of {MAX_EXCEL_BYTES:,} bytes; save it as .csv")
    # openpyxl warns of the styles and extensions that it skips; only values are read here.
    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        try:
            with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
                page, sample = _choose_sheet(book.worksheets, sheet)
                header = _header(sample)
                types = _text_columns(header, sample, decimal_comma)
                return _squared(_sheet_rows(page), header, types, pad=True)
        except _DAMAGE as error:
            raise InputError(f"a damaged Excel workbook ({error}); save it again") from None


def _decoded(path: Path, encoding: str) -> str:
    parts, size = [], 0
    with pa.input_stream(path, "gzip" if path.suffix.lower() == ".gz" else None) as stream:
        while part := stream.read(2**24):
            parts.append(part)
            if max(size := size + len(part), path.stat().st_size) > MAX_TEXT_BYTES:
                raise InputError(f"holds more than the limit of {MAX_TEXT_BYTES:,} bytes of text")
    try:
        return b"".join(parts).decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise InputError(
            f"not {encoding} text; save it as CSV UTF-8, or give `encoding` (cp1252, utf-16...)"
        ) from None
    except LookupError:
        raise InputError(f"`encoding`: unknown encoding {encoding!r}") from None


def _header(sample: list[list[str]]) -> layout.Header:
    if header := layout.find_header(sample):
        check_size(0, len(header.names))
        return header
    if any(cell.strip() for row in sample for cell in row):
        raise InputError("no header; add a first row that names each column")
    raise InputError("is empty")


def _text_columns(header: layout.Header, sample: list[list[str]], decimal_comma: bool) -> set[int]:
    """Columns to keep from Arrow's own typing, which would lose `007` or misread `1.234`."""
    rows = sample[header.end :]
    if decimal_comma or any(re.search(r"\d,\d", " ".join(row)) for row in rows):
        return set(range(len(header.names)))
    text = set()
    columns = zip_longest(*rows, fillvalue="")
    for index, (name, cells) in enumerate(zip(header.names, columns, strict=False)):
        is_count = has_role(name, "burst") and "".join(cells).isdigit()
        if (is_label(name) and not is_count) or any(map(_NOT_PLAIN.search, set(cells))):
            text.add(index)
    return text


def is_label(name: str) -> bool:
    return has_role(name, "device", "burst", "bssid")


def _parse(data: bytes, names: list[str], text: set[int], separator: str, skip: int) -> pa.Table:
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(
            column_names=[str(index) for index in range(len(names))],
            skip_rows=skip,
            block_size=max(2**20, 2**14 * len(names)),  # wide tables need tall blocks
        ),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in data),
        pyarrow.csv.ConvertOptions(
            column_types={str(index): pa.string() for index in text},
            null_values=[""],
            strings_can_be_null=True,
            true_values=[],
            false_values=[],
        ),
    )
    return table.rename_columns(names)


def _squared(rows: Iterable[list[str]], header: layout.Header, text: set[int], pad: bool) -> Cells:
    """Parse rows that blank lines, comments, repeated headers or stray separators disturb."""
    width = max(index for index, name in enumerate(header.names) if name) + 1
    clean, row_numbers = io.StringIO(), []
    writer = csv.writer(clean)
    for number, row in islice(enumerate(rows, 1), header.end, None):
        if len(row) < 2 and (not "".join(row).strip() or row[0].startswith(("#", "```"))):
            continue
        blank = not "".join(row).strip()
        if pad and blank:
            continue
        if not (pad or blank) and (len(row) < width or "".join(row[len(header.names) :]).strip()):
            raise InputError(
                f"row {number} has {len(row)} cells and the header has {len(header.names)}; "
                "look for a missing or stray separator, or a file cut short"
            )
        writer.writerow((row + [""] * len(header.names))[: len(header.names)])
        row_numbers.append(number)
    if not row_numbers:
        raise InputError("has a header but no rows")
    table = _parse(clean.getvalue().encode(), header.names, text, ",", skip=0)
    return Cells(table, np.array(row_numbers))


def _sheet_rows(page: Any) -> Iterator[list[str]]:
    page.reset_dimensions()  # programs often store wrong ones
    width = 1
    for count, row in enumerate(page.iter_rows(values_only=True), 1):
        check_size(count, width := max(width, len(row)), MAX_EXCEL_CELLS)
        yield ["" if cell is None else str(cell) for cell in row]


def _choose_sheet(pages: list[Any], wanted: str | None) -> tuple[Any, list[list[str]]]:
    """The named sheet, or the only one that looks like a table of numbers, and its first rows."""
    titles = listed(page.title for page in pages)
    if wanted is None:
        pages = [page for page in pages if page.sheet_state == "visible"]
    else:
        pages = [page for page in pages if page.title.casefold() == wanted.casefold()]
    if not pages:
        raise InputError(f"`sheet`: choose from {titles}")
    samples = [list(islice(_sheet_rows(page), layout.SAMPLE_ROWS)) for page in pages]

    def likeness(sample: list[list[str]]) -> tuple[bool, bool]:
        header = layout.find_header(sample)
        has_readings = any(re.match(r"-\d", cell) for row in sample for cell in row)
        return bool(header and (header.evidence > 1 or has_readings)), header is not None

    scores = [likeness(sample) for sample in samples]
    if scores.count(max(scores)) > 1 and any(max(scores)):
        raise InputError(f"several sheets hold a table; choose with `sheet` from {titles}")
    best = scores.index(max(scores))
    return pages[best], samples[best]
