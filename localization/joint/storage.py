"""A fitted model as a NumPy archive of plain arrays. Nothing in it is pickled, so none can run."""

import json
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from doorwave_base.errors import InputError
from localization.joint.cell_map import GIVEN_FIELDS, CellMap, group_cells
from localization.joint.doors import CellDoors
from localization.joint.prior import Prior
from localization.joint.scoring import Scorer, Tuning
from localization.joint.training import JointModel

FORMAT, FORMAT_VERSION = "doorwave joint localizer", 2
_ARRAYS = "origin", "ap_column", "door_column", "plan_weight", "heights"
_PRIOR_ARRAYS = "xy", "floor", "rss"
_CSR_ARRAYS = "data", "indices", "indptr"
# The names in the file are part of the format. These fields have another one in the code.
_STORED_AS = {
    "position": "place",
    "is_reference_point": "at_spot",
    "level_dbm": "level",
    "variance_db2": "variance",
    "detection_log_odds": "heard_odds",
    "ap_weight": "weight",
    "open_probability": "open_chance",
    "first_effect": "first_link",
    "ap": "link",
    "ap_column": "surveyed",
    "plan_weight": "plan_trust",
}


def write(path: Path, model: JointModel, prior: Prior | None, notes: dict[str, Any]) -> None:
    """`notes` is whatever else the estimator keeps, as JSON."""
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "noise": model.scorer.noise_db2,
        "spacing": model.spacing,
        "settings": model.tuning,
        "is_version_1": model.scorer.cells.is_version_1,
        "notes": notes,
    }
    arrays = {name: getattr(model.scorer.cells, name) for name in GIVEN_FIELDS}
    arrays |= model.scorer.doors._asdict() | {"group": model.scorer.groups.of_cell}
    arrays |= {name: getattr(model, name) for name in _ARRAYS}
    arrays = {_STORED_AS.get(name, name): array for name, array in arrays.items()}
    if prior is not None:
        header["prior"] = {"step": float(prior.step), "doors": prior.doors}
        arrays |= {f"prior_{name}": getattr(prior, name) for name in _PRIOR_ARRAYS}
        arrays |= {f"prior_{name}": getattr(prior.effects, name) for name in _CSR_ARRAYS}
    with path.open("wb") as file:  # given a name, NumPy would add .npz to it
        np.savez(file, header=np.array(json.dumps(header)), **arrays)


def read(path: Path) -> tuple[JointModel, Prior | None, dict[str, Any]]:
    faults = ValueError, KeyError, TypeError, IndexError, EOFError, zipfile.BadZipFile, zlib.error
    with path.open("rb") as file:
        try:
            with np.load(file, allow_pickle=False) as archive:
                header = json.loads(archive["header"].item())
                version = header["format_version"] if header["format"] == FORMAT else None
                if version in range(1, FORMAT_VERSION + 1):
                    return _model(header, archive), _prior(header, archive), header["notes"]
        except (*faults, NotImplementedError):
            version = None
    if version is None:
        raise InputError(f"{path}: not a saved joint localizer, or a damaged one")
    raise InputError(
        f"{path}: this Doorwave reads models up to version {FORMAT_VERSION}, not {version}"
    )


def _model(header: dict[str, Any], archive: Any) -> JointModel:
    def stored(name: str) -> Any:
        return archive[_STORED_AS.get(name, name)]

    arrays = _new_since_version_1(stored) if header["format_version"] == 1 else {}
    for name in (*GIVEN_FIELDS, *CellDoors._fields, *_ARRAYS, "group"):
        if name not in arrays:
            arrays[name] = stored(name)
    is_version_1 = header["format_version"] == 1 or bool(header["is_version_1"])
    cell_map = CellMap.build(is_version_1=is_version_1, **arrays)
    cell_doors = CellDoors(*(arrays[name] for name in CellDoors._fields))
    if not _is_sound(cell_map, cell_doors, arrays, header["notes"]["n_features_in_"]):
        raise ValueError("inconsistent arrays")
    groups = group_cells(cell_map, np.unique(arrays["group"], return_inverse=True)[1])
    return JointModel(
        scorer=Scorer(cell_map, groups, cell_doors, float(header["noise"])),
        tuning=Tuning(*((float(single), float(long)) for single, long in header["settings"])),
        spacing=float(header["spacing"]),
        **{name: arrays[name] for name in _ARRAYS},
    )


def _new_since_version_1(stored: Callable[[str], Any]) -> dict[str, Any]:
    """Strengths of zero give every cell the same similarity, so they change no answer."""
    aps = len(stored("ap_weight"))
    return {
        "point_position": np.zeros((3, 1)),
        "point_strength": np.zeros((aps, 1)),
        "zero_strength_dbm": np.zeros(aps),
        "group": stored("position")[2],  # a whole floor, since zones were not kept
    }


def _prior(header: dict[str, Any], archive: Any) -> Prior | None:
    """Only a new fit needs it. Version 1 did not keep it."""
    if "prior" not in header:
        return None
    xy, floor, rss = (archive[f"prior_{name}"] for name in _PRIOR_ARRAYS)
    doors = tuple(header["prior"]["doors"])
    entries = tuple(archive[f"prior_{name}"] for name in _CSR_ARRAYS)
    effects = sparse.csr_array(entries, shape=(len(rss), len(doors) * rss.shape[1]))
    effects.check_format()
    return Prior(xy, floor, rss, effects, float(header["prior"]["step"]), doors)


def _is_sound(
    cell_map: CellMap, cell_doors: CellDoors, arrays: dict[str, Any], columns: int
) -> bool:
    """The kernels check no bounds, so every shape and index is checked here."""
    (aps, cells), (doors,) = cell_map.level_dbm.shape, cell_map.open_probability.shape
    slots, entries = len(cell_doors.door), len(cell_doors.ap)
    shapes: list[tuple[tuple[int, ...], list[Any]]] = [
        ((3, cells), [cell_map.position]),
        ((aps, cells), [cell_map.variance_db2, cell_map.detection_log_odds]),
        ((aps, cell_map.point_position.shape[1]), [cell_map.point_strength]),
        ((cells,), [cell_map.log_prior, cell_map.is_reference_point, arrays["group"]]),
        ((cells,), [arrays["heights"].sum(axis=1)]),
        ((aps,), [cell_map.ap_weight, cell_map.zero_strength_dbm]),
        ((aps,), [arrays["ap_column"], arrays["plan_weight"]]),
        ((cells + 1,), [cell_doors.first_slot]),
        ((slots + 1,), [cell_doors.first_effect]),
        ((entries,), [cell_doors.ap, cell_doors.effect_db]),
        ((slots,), [cell_doors.door]),
        ((2,), [arrays["origin"]]),
    ]
    indices: list[tuple[Any, int]] = [
        (cell_doors.first_slot, slots + 1),
        (cell_doors.first_effect, entries + 1),
        (cell_doors.door, doors),
        (cell_doors.ap, aps),
        (arrays["door_column"], doors),
        (arrays["ap_column"], columns),
    ]
    return (
        cells > 0
        and bool((cell_map.point_strength >= 0).all())
        and all(array.shape == shape for shape, group in shapes for array in group)
        and all(a.dtype.kind == "i" and ((a >= 0) & (a < stop)).all() for a, stop in indices)
        and all(np.isfinite(array).all() for array in (*cell_map, cell_doors.effect_db))
    )
