"""Zarr stores, written a block at a time. A block that is already there is not made again."""

from functools import partial
from pathlib import Path
from typing import Any, Final

import dask.array as da
import numcodecs
import numpy as np
import xarray as xr
import zarr
from numpy.typing import NDArray

from doorwave_base.errors import InputError
from doorwave_base.kernels import kernel
from doorwave_base.progress import Progress
from doorwave_base.scheduler import Run
from simulator.measurement.blocks import BLOCK_READINGS
from simulator.measurement.dataset import NOT_HEARD, PACKED

# Version 2 of the format, because every reader opens it, and its consolidated metadata is standard.
ZARR_FORMAT: Final = 2


def is_packed(variable: xr.Variable) -> bool:
    return variable.encoding.get("_FillValue") == NOT_HEARD


def stored_bytes(data: xr.DataTree) -> int:
    """An upper bound, as it counts no compression."""
    variables = [v for node in data.subtree for v in node.variables.values()]
    return sum(_padded_size(v) * (1 if is_packed(v) else v.dtype.itemsize) for v in variables)


def write_store(data: xr.DataTree, store: Path, run: Run, progress: Progress) -> None:
    """Make or finish the store. The root's attributes go in last, to mark it as complete."""
    groups = {node.path: _storable(node.to_dataset(inherit=False)) for node in data.subtree}
    laid_out = store.with_name(f"{store.name}.laid-out")
    if not (laid_out.exists() and store.exists()):
        groups["/"].attrs = {}
        xr.DataTree.from_dict(groups).to_zarr(
            store, mode="w", compute=False, consolidated=False, zarr_format=ZARR_FORMAT
        )
        laid_out.touch()
    graph, files = _missing_blocks(groups, store.absolute())
    run(graph, list(files), progress)
    if not all(file.exists() for file in files.values()):
        raise OSError(f"blocks are missing from {store}; every worker must share that folder")
    for leftover in list(store.rglob("*.partial")):  # of a write that was killed
        leftover.unlink(missing_ok=True)
    xr.Dataset(attrs=data.attrs).to_zarr(
        store, mode="a", consolidated=True, zarr_format=ZARR_FORMAT
    )


def _padded_size(variable: xr.Variable) -> int:
    return int(
        np.prod([max(sizes) * len(sizes) for sizes in variable.chunks or ()] or variable.size)
    )


def _storable(group: xr.Dataset) -> xr.Dataset:
    """A copy with regular blocks, and no encoding but ours."""
    group = group.copy()
    for name, variable in group.variables.items():
        if is_packed(variable) and not variable.chunks:
            variable.data = da.from_array(variable.data, f"{4 * BLOCK_READINGS} B")
        if variable.chunks and (variable.dtype.kind not in "bif" or not variable.size):
            variable.load()
        elif variable.chunks:
            variable.data = variable.data.rechunk(variable.data.chunksize)
        # Noise hardly compresses, and trying would take longer than making it.
        compressors = None if name == "rss" else [numcodecs.Zstd(1)]
        variable.encoding = (PACKED if is_packed(variable) else {}) | {"compressors": compressors}
    return group


def _missing_blocks(
    groups: dict[str, xr.Dataset], store: Path
) -> tuple[dict[Any, Any], dict[Any, Path]]:
    """A graph that writes what the store lacks, and the file that each of its tasks leaves."""
    graph: dict[Any, Any] = {}
    files = {}
    for path, group in groups.items():
        for name, variable in group.variables.items():
            if not variable.chunks:
                continue
            folder = store / path.strip("/") / str(name)
            array = zarr.open_array(folder, mode="r+", zarr_format=ZARR_FORMAT)
            array = array.with_config({"write_empty_chunks": True})  # a file shows it is done
            graph.update(variable.data.dask)
            present = {file.name for file in folder.iterdir()}
            for index in np.ndindex(variable.data.numblocks):
                if (file := array.metadata.encode_chunk_key(index)) not in present:
                    key = (f"write-{folder}", *index)
                    work = partial(_write_block, array, index, is_packed(variable))
                    graph[key], files[key] = (work, (variable.data.name, *index)), folder / file
    return graph, files


def _write_block(array: zarr.Array, index: tuple[int, ...], packed: bool, block: NDArray) -> None:
    array.set_block_selection(
        index, _pack(block) if packed else block.astype(array.dtype, copy=False)
    )


def _pack(readings: NDArray[np.float32]) -> NDArray[np.int8]:
    packed = np.empty(readings.shape, np.int8)
    if not _to_bytes(np.ravel(readings), packed.ravel()):
        raise InputError("rss is to be stored as whole dB, but holds others; clear its encoding")
    return packed


@kernel
def _to_bytes(readings: Any, packed: Any) -> bool:
    """Returns whether nothing was lost. One pass, where NumPy needs four."""
    exact = True
    for n in range(len(readings)):
        fits = abs(readings[n]) <= 127
        byte = np.int8(np.int32(readings[n] if fits else np.float32(NOT_HEARD)))
        packed[n] = byte
        exact &= (fits & (np.float32(byte) == readings[n])) | np.isnan(readings[n])
    return exact
