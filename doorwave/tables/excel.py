"""A sheet of an Excel workbook, as its user sees it."""

import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

from doorwave.tables import delimited, layout, limits
from doorwave_base.columns.cells import UNCALCULATED
from doorwave_base.columns.roles import quoted
from doorwave_base.errors import InputError

# What openpyxl lets through from its XML and zip readers.
_DAMAGE = (LookupError, TypeError, SyntaxError, EOFError, RuntimeError, zipfile.BadZipFile)
# Its streaming reader shows neither merged cells nor which cells are formulas, so we look.
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_FORMULA = re.compile(
    rb'<(?:\w+:)?c (?P<attributes>[^>]*?r="(?P<cell>[A-Z]+\d+)"[^>]*)>\s*'
    rb"<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*</(?:\w+:)?f>)\s*(?:<(?:\w+:)?v>(?P<value>[^<]*))?"
)


def read_excel(path: Path, sheet: str | None, decimal_comma: bool) -> delimited.Cells:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > limits.MAX_EXCEL_BYTES:
                raise InputError(
                    f"unzips to over the limit of {limits.MAX_EXCEL_BYTES:,} bytes; save it as .csv"
                )
            is_uncalculated = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
    except _DAMAGE:
        raise InputError("not an Excel workbook; save it as .xlsx or .csv") from None
    # openpyxl warns of the styles and extensions that it skips; only values are read here.
    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        try:
            with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
                page = _choose_sheet(book.worksheets, sheet, path.name)
                rows = list(_rows_as_shown(page, is_uncalculated))
        except _DAMAGE as error:
            raise InputError(f"a damaged Excel workbook ({error}); save it again") from None
    sample = rows[: layout.SAMPLE_ROWS]
    header = delimited.checked_header(sample)
    types = delimited.column_types(header, sample, decimal_comma, None)
    return delimited.parse_untidy(rows, header, types, pad=True)


def _stored_rows(page: Any) -> Iterator[list[str]]:
    page.reset_dimensions()  # programs often store wrong ones
    width = 1
    for count, row in enumerate(page.iter_rows(values_only=True), 1):
        width = max(width, len(row))
        limits.check_size(count, width, limits.MAX_EXCEL_CELLS)
        yield ["" if cell is None else str(cell) for cell in row]


def _rows_as_shown(page: Any, is_uncalculated: bool) -> Iterator[list[str]]:
    """With cells that are merged downwards filled in, and formulas without a value marked.

    A program that cannot calculate stores nothing, or 0 and the request to calculate on loading.
    """
    with page._get_source() as source:
        xml = source.read()
    uncalculated, merged = defaultdict(list), defaultdict(list)
    for formula in _FORMULA.finditer(xml):
        is_empty = not formula["value"] and b't="str"' not in formula["attributes"]
        if is_empty or (is_uncalculated and formula["value"] == b"0"):
            row_number, column = coordinate_to_tuple(formula["cell"].decode())
            uncalculated[row_number].append(column - 1)
    for area in _MERGED.findall(xml):
        column, first_row, _, last_row = range_boundaries(area.decode())
        merged[first_row].append((column - 1, last_row))
    del xml

    carried: dict[int, tuple[str, int]] = {}  # by column: the text, and its last row
    for number, row in enumerate(_stored_rows(page), 1):
        shown = {column: text for column, (text, last) in carried.items() if number <= last}
        if any(row) or number in uncalculated:
            for column, text in (
                shown | dict.fromkeys(uncalculated.pop(number, ()), UNCALCULATED)
            ).items():
                row += [""] * (column + 1 - len(row))
                row[column] = text
        for column, last_row in merged.get(number, ()):
            carried[column] = "".join(row[column : column + 1]), last_row
        yield row


def _choose_sheet(pages: list[Any], wanted: str | None, file_name: str) -> Any:
    """The named sheet, or the only one that looks like a table of numbers."""
    titles = quoted(page.title for page in pages)
    if wanted is None:
        pages = [page for page in pages if page.sheet_state == "visible"]
    else:
        pages = [page for page in pages if page.title.casefold() == wanted.casefold()]
    if not pages:
        raise InputError(f"`sheet`: choose from {titles}")

    def likeness(page: Any) -> tuple[bool, bool]:
        sample = list(islice(_stored_rows(page), layout.SAMPLE_ROWS))
        header = layout.find_header(sample)
        has_readings = any(re.match(r"-\d", cell) for row in sample for cell in row)
        return bool(header and (header.evidence > 1 or has_readings)), header is not None

    scores = [likeness(page) for page in pages]
    if scores.count(max(scores)) > 1 and any(max(scores)):
        raise InputError(
            f"several sheets hold a table; choose with `sheet` from {titles}, or write "
            f"'{file_name}#{pages[scores.index(max(scores))].title}'"
        )
    return pages[scores.index(max(scores))]
