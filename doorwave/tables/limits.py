"""The largest tables that are read. Each limit keeps reading within a few gigabytes."""

from doorwave_base.errors import InputError

MAX_TEXT_BYTES = 1_000_000_000
MAX_CELLS = 200_000_000
MAX_COLUMNS = 25_000
MAX_EXCEL_BYTES = 500_000_000  # unzipped
MAX_EXCEL_CELLS = 20_000_000  # openpyxl takes minutes for these


def check_size(rows: int, columns: int, max_cells: int | None = None) -> None:
    limit = max_cells or MAX_CELLS
    if columns > MAX_COLUMNS:
        raise InputError(f"{columns:,} columns, and the limit is {MAX_COLUMNS:,}")
    if rows * columns > limit:
        raise InputError(f"{rows:,} rows of {columns:,} columns; the limit is {limit:,} cells")


def check_text_bytes(size: int) -> None:
    if size > MAX_TEXT_BYTES:
        raise InputError(f"holds more than the limit of {MAX_TEXT_BYTES:,} bytes of text")
