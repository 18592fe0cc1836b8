"""Cells as people type them: numbers, floors, door states and labels."""

import re
import unicodedata
from functools import lru_cache
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doorwave_base.errors import InputError
from doorwave_base.names import clean_name

BLANKS = {"", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "none", "nd", "<na>"}
BLANKS |= {"not heard", "no signal", "-inf"}
DOOR_WORDS = dict.fromkeys(["1", "true", "open", "yes"], True)
DOOR_WORDS |= dict.fromkeys(["0", "false", "closed", "shut", "no"], False)
UNNAMED = "unnamed column"
UNCALCULATED = "#UNCALCULATED!"  # stands for a formula whose value the workbook does not hold
MAX_NUMBER_CHARACTERS = 64  # a double needs 24
MAX_LABEL_CHARACTERS = 200  # every scan's label takes the room of the longest
MAX_FLOOR = 1_000_000  # far past any building, and safely an integer

_DASHES = str.maketrans("\u2212\u2013\u2014", "---")
_WITH_POINT = re.compile(r"[+-]?([1-9]\d{0,2}([, ']\d{3})+(\.\d*)?|\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?")
_ACCOUNTING_MINUS = re.compile(r"^(?:\(([\d.,]+)\)|([\d.,]+)-)$")  # (57) or 57-
_SWAP_MARKS = str.maketrans(",.", ".,")
_FLOOR = re.compile(r"(?:(b|basement)|f|l|floor|level)? ?(-?\d+)(?:\.0*)? ?f?")


def plain(text: str) -> str:
    """Trimmed, in lower case, and with ordinary digits, spaces and minus signs."""
    return unicodedata.normalize("NFKC", text).translate(_DASHES).strip().lower()


@lru_cache(maxsize=4096)
def values_by_mark(text: str) -> dict[str, float]:
    """A cell's value under each decimal mark that fits it: `1,234` has two, and a word none."""
    text = plain(text[:MAX_NUMBER_CHARACTERS]).removesuffix("dbm").removesuffix("%").rstrip()
    text = _ACCOUNTING_MINUS.sub(r"-\1\2", text)
    return {
        mark: float(re.sub("[, ']", "", spelling))
        for mark, spelling in ((".", text), (",", text.translate(_SWAP_MARKS)))
        if _WITH_POINT.fullmatch(spelling)
    }


def refuse(column: pd.Series, bad: Any, cause: str) -> NoReturn:
    """Raise for the first cell that the mask `bad` marks. A table's index is its row numbers."""
    first = int(np.argmax(np.asarray(bad)))
    value = column.iloc[first]
    shown = "an empty cell" if pd.isna(value) else repr(str(value).removesuffix(".0")[:40])
    raise InputError(f"row {column.index[first]}, column {column.name!r}: {shown} {cause}")


def or_ignore(column: pd.Series) -> str:
    """The last resort that a message offers."""
    return f"or give `ignore={[column.name]}`"


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def numbers(column: pd.Series, *, blanks: bool = False) -> NDArray[np.float64]:
    """A column of `read_table` as finite numbers, or the reason why it was left as text."""
    if not is_numeric(column):
        text = column.astype("str")
        filled = [cell for cell in text.dropna().unique() if plain(cell) not in BLANKS]
        values = {cell: set(values_by_mark(cell).values()) for cell in filled}
        if wordy := [cell for cell in filled if not values[cell]]:
            refuse(column, text.isin(wordy), f"is not a number; correct it, {or_ignore(column)}")
        if unclear := [cell for cell in filled if len(values[cell]) > 1]:
            refuse(column, text.isin(unclear), "reads two ways; give `decimal=point|comma`")
        column = text.map({cell: min(value) for cell, value in values.items()})
    result = column.to_numpy(np.float64, na_value=np.nan)
    if (bad := np.isinf(result) if blanks else ~np.isfinite(result)).any():
        refuse(column, bad, "is not a finite number; correct it, or delete its row or column")
    return result


def floors(column: pd.Series) -> NDArray[np.int64]:
    """Whole numbers, or names such as `G`, `2F`, `Level 2` and `B1`."""

    def number(cell: str) -> float:
        if found := _FLOOR.fullmatch(plain(cell)):
            return -float(found[2]) if found[1] else float(found[2])
        return 0 if plain(cell) in ("g", "gf", "ground", "ground floor") else np.nan

    if is_numeric(column):
        values = column.to_numpy(np.float64, na_value=np.nan)
    else:
        text = column.astype("str")
        values = text.map({cell: number(cell) for cell in text.dropna().unique()}).to_numpy(float)
    if (bad := (values != np.round(values)) | (np.abs(values) > MAX_FLOOR)).any():
        refuse(column, bad, f"is not a floor number; correct it, {or_ignore(column)}")
    return values.astype(np.int64)


def door_states(column: pd.Series) -> pd.Series:
    """True for open, False for closed, and missing for anything else."""
    if is_numeric(column):
        is_open = column == 1
        return is_open.where(is_open | (column == 0))
    return column.astype("str").str.lower().map(DOOR_WORDS)


def labels(column: pd.Series, *, whole: bool = False) -> NDArray[Any]:
    """Text, with "" for an empty cell. With `whole`, plain whole numbers become integers."""
    if whole and column.dtype.kind in "iu":
        return column.to_numpy(np.int64)
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    texts = ["" if pd.isna(cell) else clean_name(str(cell)) for cell in distinct.tolist()]
    if all(re.fullmatch(r"-?\d+\.0+", text) for text in texts):  # a spreadsheet's number format
        texts = [text.partition(".")[0] for text in texts]
    if whole and all(re.fullmatch("0|-?[1-9][0-9]{0,17}", text) for text in texts):
        return np.array([int(text) for text in texts], np.int64)[codes]
    if long := [text for text in texts if len(text) > MAX_LABEL_CHARACTERS]:
        refuse(column, column.isin(long), f"has over {MAX_LABEL_CHARACTERS} characters, the limit")
    return np.array(texts, str)[codes]
