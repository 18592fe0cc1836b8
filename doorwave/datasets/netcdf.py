"""A finished Zarr store, copied into one NetCDF file."""

import io
from pathlib import Path
from typing import Any

import xarray as xr
from dask.callbacks import Callback

from doorwave_base.progress import Progress


class _ShieldedFile(io.FileIO):
    """Keeps a failed write from HDF5, which would crash the process, until `check` raises it."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            self.error = error
            return len(data)

    def truncate(self, size: int | None = None) -> int:
        return 0 if self.error else super().truncate(size)

    def check(self) -> None:
        if self.error:
            raise self.error


def copy_to_netcdf(store: Path, path: Path, progress: Progress) -> None:
    def report(key: Any, result: Any, graph: Any, state: dict[str, Any], worker: Any) -> None:
        raw.check()
        if progress:
            done = len(state["finished"])
            progress(done, done + sum(len(state[part]) for part in ("ready", "waiting", "running")))

    # Packed readings are copied as they are, not unpacked and packed again.
    with xr.open_datatree(
        store, engine="zarr", chunks={}, mask_and_scale=False, create_default_indexes=False
    ) as stored:
        groups = {node.path: _storable(node.to_dataset()) for node in stored.subtree}
        raw = _ShieldedFile(path, "w+")
        try:
            with Callback(posttask=report), io.BufferedRandom(raw) as file:
                xr.DataTree.from_dict(groups).to_netcdf(file, engine="h5netcdf")
        finally:
            raw.check()


def _storable(group: xr.Dataset) -> xr.Dataset:
    for name, variable in group.variables.items():
        variable.encoding = {}
        if variable.dtype.kind not in "bif" or not variable.size:
            variable.load()
        elif variable.ndim > 1:
            variable.encoding["chunksizes"] = variable.data.chunksize
            if name != "rss":
                variable.encoding |= {"zlib": True, "complevel": 1}
    return group
