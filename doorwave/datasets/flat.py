"""A data set as flat tables: one file per group, in our layout or in UJIIndoorLoc's."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from doorwave.datasets.store import is_packed
from doorwave.tables import scans_frame, table_format, write_table
from doorwave.tables.scans import access_points_read_back
from doorwave_base.errors import InputError
from doorwave_base.progress import Progress
from doorwave_base.scans import Scans
from scenarios.scans import group_scans

CELLS_AT_ONCE = 2**22
LABEL_CELLS = 20  # what a row's labels cost, in readings
UJI_COLUMNS, UJI_NOT_HEARD = 520, 100


def table_paths(data: xr.DataTree, path: Path) -> dict[str, Path]:
    """The survey goes to `NAME.csv`, and each other group beside it, as in `NAME-test.csv`."""
    cut = len(path.name) - len(table_format(path))
    stem, suffix = path.name[:cut], path.name[cut:]
    first, *others = sorted(data.children, key=lambda group: group != "survey")
    return {first: path} | {group: path.with_name(f"{stem}-{group}{suffix}") for group in others}


def table_columns(data: xr.DataTree) -> xr.DataTree:
    """The data set without the truth that a table has no column for."""
    groups = {name: node.to_dataset()[["rss", "door_open"]] for name, node in data.children.items()}
    return xr.DataTree.from_dict(groups)


def check_names(data: xr.DataTree) -> None:
    """Refuse access points that the reader would silently take for metadata, by asking it."""
    names = tuple(map(str, data.leaves[0].to_dataset()["ap"].to_numpy()))
    try:
        read = access_points_read_back(names)
    except InputError:
        return  # the reader will name the column, and the option that settles it
    if len(read) < len(names):
        lost = ", ".join(repr(name) for name in names if name not in read)
        raise InputError(
            f"access_points: in a scan table, {lost} would be read as metadata, not as an access "
            "point; choose another name, or write .zarr or .nc"
        )


def table_bytes(data: xr.DataTree, path: Path, uji: bool) -> int:
    """A generous estimate of the tables' size."""
    total = 0
    for group in data.children.values():
        sizes, whole = group.sizes, is_packed(group["rss"].variable)
        if uji and sizes["ap"] > UJI_COLUMNS:
            raise InputError(
                f"the UJIIndoorLoc layout has {UJI_COLUMNS} access points, not {sizes['ap']}"
            )
        row = 80 + 2 * sizes["door"] + (UJI_COLUMNS if uji else sizes["ap"]) * (5 if whole else 11)
        total += sizes["point"] * sizes["time"] * row
    return total if table_format(path) == ".csv" else total // 2


def write_tables(data: xr.DataTree, paths: dict[str, Path], uji: bool, progress: Progress) -> None:
    total, done = sum(data[group]["rss"].size for group in paths), 0
    names = np.concatenate([data[group]["device"].values for group in paths])
    phones = pd.Index(pd.unique(names))

    def frames(group: str) -> Iterator[pd.DataFrame]:
        nonlocal done
        for part in _parts(data[group].to_dataset(), uji):
            scans = group_scans(part, group)
            yield _uji_frame(scans, part, phones) if uji else scans_frame(scans)
            if progress:
                progress(done := done + scans.rss.size, total)

    for group, path in paths.items():
        write_table(frames(group), path)


def _parts(group: xr.Dataset, uji: bool) -> Iterator[xr.Dataset]:
    """Pieces in the table's order, small enough that memory stays flat."""
    sizes = group.sizes
    cells = LABEL_CELLS + (UJI_COLUMNS if uji else sizes["ap"] + sizes["door"])
    rows = max(CELLS_AT_ONCE // cells, 1)
    points = max(rows // sizes["time"], 1)
    for point in range(0, sizes["point"], points):
        for scan in range(0, sizes["time"], rows):
            yield group.isel(point=slice(point, point + points), time=slice(scan, scan + rows))


def _uji_frame(scans: Scans, part: xr.Dataset, phones: pd.Index) -> pd.DataFrame:
    """All 529 columns of the original, since scripts pick them by position."""
    whole = is_packed(part["rss"].variable)
    rss = np.full((UJI_COLUMNS, len(scans)), UJI_NOT_HEARD, np.int16 if whole else np.float32)
    rss[: len(scans.access_points)] = np.nan_to_num(scans.rss, nan=UJI_NOT_HEARD).T
    frame = pd.DataFrame(rss.T, columns=[f"WAP{n + 1:03}" for n in range(UJI_COLUMNS)], copy=False)
    assert scans.xy is not None and scans.time is not None and scans.device is not None
    seconds = scans.time.astype(np.int64) if 1 / part.attrs["rate_hz"] % 1 == 0 else scans.time
    return frame.assign(
        LONGITUDE=scans.xy[:, 0],
        LATITUDE=scans.xy[:, 1],
        FLOOR=scans.floor,
        BUILDINGID=0,
        SPACEID=part["point"].values.repeat(part.sizes["time"]),
        RELATIVEPOSITION=1,
        USERID=0,
        PHONEID=phones.get_indexer(scans.device),
        TIMESTAMP=seconds,
    )
