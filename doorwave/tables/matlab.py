"""A MATLAB file's matrix of readings, with the variables that have a row for each scan."""

import zlib
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.io
from numpy.typing import NDArray

from doorwave.tables import limits
from doorwave.tables.delimited import Cells
from doorwave.tables.matrices import MAX_POSITION_COLUMNS, numbered_access_points, position_columns
from doorwave.tables.signals import holds_dbm
from doorwave_base.columns.roles import POSITION_ROLES, has_role, quoted
from doorwave_base.errors import InputError

Variables = dict[str, NDArray[Any]]

# What SciPy and h5py raise for a file that is damaged, or of another kind.
_DAMAGE = (scipy.io.matlab.MatReadError, ValueError, TypeError, LookupError, OSError, zlib.error)


def read_matlab(path: Path, variable: str | None) -> Cells:
    """`variable` is part of the name of the readings, in a file that holds several sets."""
    variables = _load(path)
    name = _choose_readings(variables, variable, path.name)
    rss = variables.pop(name)
    if not _with_rows(variables, len(rss)) and _with_rows(variables, rss.shape[1]):
        rss = rss.T  # a column for each scan
    limits.check_size(*rss.shape)
    texts = [v for v in variables.values() if v.dtype.kind == "U" and v.shape == rss.shape[1:]]
    names = texts[0].tolist() if len(texts) == 1 else numbered_access_points(rss.shape[1])
    labels = _labels(_with_rows(variables, len(rss)), name, path)
    table = pa.table([*labels.values(), *rss.T.astype(np.float32)], [*labels, *names])
    return Cells(table, pd.RangeIndex(1, len(rss) + 1))


def _load(path: Path) -> Variables:
    limits.check_text_bytes(path.stat().st_size)
    try:
        if not h5py.is_hdf5(path):
            return dict(_arrays(scipy.io.loadmat(path, simplify_cells=True)))
        with h5py.File(path) as file:  # version 7.3
            return dict(_arrays(file))
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"cannot be read as a MATLAB file ({error}); save it again") from None


def _arrays(group: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """Numeric matrices, and vectors of numbers or text. A field is named `struct.field`."""
    for name, value in group.items():
        if name.startswith(("__", "#")):  # the format's own records
            continue
        if isinstance(value, Mapping):
            yield from _arrays(value, f"{prefix}{name}.")
            continue
        if isinstance(value, h5py.Dataset):
            limits.check_size(value.size, 1)
            value = value[()].T.squeeze()  # MATLAB stores by columns
        if not isinstance(value, np.ndarray) or value.ndim not in (1, 2) or not value.size:
            continue
        if value.dtype.kind in "iuf":
            yield prefix + name, value
        elif value.ndim == 1 and all(isinstance(item, str) for item in value):
            yield prefix + name, np.char.strip(value.astype(str))


def _choose_readings(variables: Variables, wanted: str | None, file_name: str) -> str:
    matrices = {name: value for name, value in variables.items() if value.ndim == 2}
    # Positions can be negative too, but are narrow. Readings without a sign are known by width.
    wide = [name for name, value in matrices.items() if min(value.shape) > MAX_POSITION_COLUMNS]
    in_dbm = [name for name, value in matrices.items() if holds_dbm(value.ravel())]
    found = [name for name in wide if name in in_dbm] or in_dbm or wide
    if not found:
        raise InputError(
            f"holds no matrix of readings among {quoted(variables) or 'its variables'}; "
            "a MATLAB table must first be saved by writetable, as .csv"
        )
    if wanted:
        fits = [name for name in matrices if name.casefold() == wanted.casefold()]
        fits = fits or [name for name in found if wanted.casefold() in name.casefold()]
        if len(fits) != 1:
            raise InputError(f"`sheet`: choose from {quoted(found)}")
        return fits[0]
    if len(found) > 1:
        raise InputError(
            f"holds several matrices of readings, {quoted(found)}; "
            f"choose one by writing '{file_name}#{found[0]}'"
        )
    return found[0]


def _with_rows(variables: Variables, count: int) -> Variables:
    """The vectors and narrow matrices that have a row for each of `count` scans."""
    turned = {name: v if len(v) == count else v.T for name, v in variables.items()}
    return {
        name: value
        for name, value in turned.items()
        if len(value) == count
        and (value.shape[1] <= MAX_POSITION_COLUMNS if value.ndim == 2 else _is_label(name))
    }


def _is_label(name: str) -> bool:
    return has_role(name.rpartition(".")[2], *POSITION_ROLES, "time", "device", "burst")


def _labels(variables: Variables, readings: str, path: Path) -> Variables:
    """Of several variables that could serve, the one whose name is nearest to the readings'."""

    def nearest(names: list[str]) -> str:
        likeness = [SequenceMatcher(None, name, readings).ratio() for name in names]
        if likeness.count(max(likeness)) > 1:
            raise InputError(f"any of {quoted(names)} could go with {readings!r}; save one alone")
        return names[int(np.argmax(likeness))]

    vectors = [name for name, value in variables.items() if value.ndim == 1]
    labels = {}
    for field in dict.fromkeys(name.rpartition(".")[2] for name in vectors):
        labels[field] = variables[nearest([v for v in vectors if v.rpartition(".")[2] == field])]
    matrices = [name for name in variables if name not in vectors]
    if not matrices or any(has_role(field, "x", "longitude") for field in labels):
        return labels
    name = nearest(matrices)
    return position_columns(variables[name], f"{path}: {name}") | labels
