"""A fitted model as a NumPy archive of plain arrays. Nothing in it is pickled, so none can run."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from doorwave_base.errors import InputError
from localization.joint.doors import DoorTable
from localization.joint.mapping import Grid
from localization.joint.scoring import Scorer, Settings
from localization.joint.training import Model

FORMAT, FORMAT_VERSION = "doorwave joint localizer", 1
_ARRAYS = "origin", "surveyed", "door_column", "plan_trust", "heights"


def write(path: Path, model: Model, notes: dict[str, Any], overwrite: bool) -> None:
    """`notes` is whatever else the estimator keeps, as JSON."""
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "noise": model.scorer.noise,
        "spacing": model.spacing,
        "settings": model.settings,
        "notes": notes,
    }
    arrays = model.scorer.grid._asdict() | model.scorer.table._asdict()
    arrays |= {name: getattr(model, name) for name in _ARRAYS}
    archive = io.BytesIO()
    np.savez(archive, header=np.array(json.dumps(header)), **arrays)
    with path.open("wb" if overwrite else "xb") as file:
        file.write(archive.getbuffer())


def read(path: Path) -> tuple[Model, dict[str, Any]]:
    faults = ValueError, KeyError, TypeError, IndexError, EOFError, zipfile.BadZipFile, zlib.error
    with path.open("rb") as file:
        try:
            with np.load(file, allow_pickle=False) as archive:
                header = json.loads(archive["header"].item())
                version = header["format_version"] if header["format"] == FORMAT else None
                if version == FORMAT_VERSION:
                    return _model(header, archive), header["notes"]
        except (*faults, NotImplementedError):
            version = None
    if version is None:
        raise InputError(f"{path}: not a saved joint localizer, or a damaged one")
    raise InputError(
        f"{path}: this Doorwave reads models of version {FORMAT_VERSION}, not {version}; fit again"
    )


def _model(header: dict[str, Any], arrays: Any) -> Model:
    grid = Grid(*(np.ascontiguousarray(arrays[name], np.float32) for name in Grid._fields))
    table = DoorTable(*(arrays[name] for name in DoorTable._fields))
    scorer = Scorer(grid, table, float(header["noise"]))
    settings = Settings(*((float(single), float(long)) for single, long in header["settings"]))
    others = {name: arrays[name] for name in _ARRAYS}
    model = Model(scorer, settings, spacing=float(header["spacing"]), **others)
    if not _is_sound(model, header["notes"]["n_features_in_"]):
        raise InputError("inconsistent arrays")
    return model


def _is_sound(model: Model, columns: int) -> bool:
    """The kernels check no bounds, so every shape and index is checked here."""
    grid, table = model.scorer.grid, model.scorer.table
    (links, cells), (doors,) = grid.level.shape, grid.open_chance.shape
    slots, entries = len(table.door), len(table.link)
    shapes: list[tuple[tuple[int, ...], list[Any]]] = [
        ((3, cells), [grid.place]),
        ((links, cells), [grid.variance, grid.heard_odds]),
        (
            (cells,),
            [grid.log_prior, grid.at_spot, grid.silence, grid.audible, model.heights.sum(axis=1)],
        ),
        ((links,), [grid.weight, model.surveyed, model.plan_trust]),
        ((cells + 1,), [table.first_slot]),
        ((slots + 1,), [table.first_link]),
        ((entries,), [table.link, table.effect_db]),
        ((slots,), [table.door]),
        ((2,), [model.origin]),
    ]
    indices: list[tuple[Any, int]] = [
        (table.first_slot, slots + 1),
        (table.first_link, entries + 1),
        (table.door, doors),
        (table.link, links),
        (model.door_column, doors),
        (model.surveyed, columns),
    ]
    return (
        cells > 0
        and all(array.shape == shape for shape, group in shapes for array in group)
        and all(a.dtype.kind == "i" and ((a >= 0) & (a < stop)).all() for a, stop in indices)
        and all(np.isfinite(array).all() for array in (*grid, table.effect_db))
    )
