"""Data sets to and from files, in the format that a name's ending says."""

from os import PathLike
from pathlib import Path

import xarray as xr
from dask.base import tokenize

from doorwave.datasets.netcdf import copy_to_netcdf
from doorwave.datasets.store import stored_bytes, write_store
from doorwave_base.errors import InputError, MissingFileError
from doorwave_base.output import new_files
from doorwave_base.output.staging import SUFFIX as PARTIAL_SUFFIX
from doorwave_base.progress import Progress, part_of
from doorwave_base.scheduler import use_scheduler
from simulator.measurement.dataset import FORMAT_VERSION

TABLES = ".parquet", ".csv", ".csv.gz"
FORMATS = ".zarr", ".nc", *TABLES
# The share of the time that making the Zarr blocks takes, before they are converted.
BLOCKS_SHARE = {".zarr": 1.0, ".nc": 0.6} | dict.fromkeys(TABLES, 0.1)


def dataset_format(path: Path, uji: bool = False) -> str:
    """The one of `FORMATS` that the name ends in."""
    suffix = next((suffix for suffix in FORMATS if path.name.lower().endswith(suffix)), None)
    if suffix is None:
        raise InputError(f"{path}: a data set's name must end in one of {', '.join(FORMATS)}")
    if uji and suffix not in TABLES:
        raise InputError(f"{path}: the UJIIndoorLoc layout is a table: {', '.join(TABLES)}")
    return suffix


def estimate_bytes(data: xr.DataTree, path: str | PathLike[str], uji: bool = False) -> int:
    """The most disk that writing `data` to this name needs at any time."""
    suffix = dataset_format(Path(path), uji)
    if suffix not in TABLES:
        return stored_bytes(data) * (1 if suffix == ".zarr" else 2)
    from doorwave.datasets import flat

    return stored_bytes(flat.table_columns(data)) + flat.table_bytes(data, Path(path), uji)


def write_dataset(
    data: xr.DataTree,
    path: str | PathLike[str],
    *,
    uji: bool = False,
    force: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = None,
) -> list[Path]:
    """Save a data set. The ending of the name chooses the format.

    Nothing appears at `path` until the data set is whole. If the call is interrupted, the same call
    resumes it.

    Parameters
    ----------
    data : xarray.DataTree
        A data set from `generate` or `open_dataset`.
    path : path
        Its name ends in `.zarr`, `.nc`, `.parquet`, `.csv` or `.csv.gz`. A table holds one group,
        so the survey goes to `NAME.csv` and the test scans go to `NAME-test.csv` beside it.
    uji : bool
        Give tables the columns of UJIIndoorLoc.
    force : bool
        Replace what an earlier call wrote under this name.
    workers : int, optional
        The number of threads. The default is one for each core.
    scheduler : str, optional
        The address of a dask.distributed scheduler. Its workers must see the folder of `path`.
    progress : callable, optional
        Called with the steps done and the steps in all.

    Returns
    -------
    list of Path
        The files that were made.
    """
    path = Path(path)
    suffix, size = dataset_format(path, uji), estimate_bytes(data, path, uji)
    outputs = {"all": path}
    if suffix in TABLES:
        from doorwave.datasets import flat

        if not uji:
            flat.check_names(data)
        data = flat.table_columns(data)
        outputs = flat.table_paths(data, path)
    job = tokenize({node.path: node.to_dataset() for node in data.subtree})
    companions = [output.name for output in outputs.values() if output != path]
    # Every format is made as Zarr first: that is what many workers can write, and what resumes.
    with (
        use_scheduler(workers, scheduler) as run,
        new_files(path, companions, force, resume=job, size=size) as folder,
    ):
        store = folder / (path.name if suffix == ".zarr" else "blocks")
        share = BLOCKS_SHARE[suffix]
        write_store(data, store, run, part_of(progress, 0, share))
        with use_scheduler(workers):
            if suffix == ".nc":
                copy_to_netcdf(store, folder / path.name, part_of(progress, share, 1))
            elif suffix in TABLES:
                tables = {group: folder / output.name for group, output in outputs.items()}
                with xr.open_datatree(store, engine="zarr", create_default_indexes=False) as stored:
                    flat.write_tables(stored, tables, uji, part_of(progress, share, 1))
    return list(outputs.values())


def open_dataset(path: str | PathLike[str]) -> xr.DataTree:
    """Open a stored data set, without loading its readings.

    Parameters
    ----------
    path : path
        A `.zarr` or `.nc` data set. For a scan table, use `read_scans`.

    Returns
    -------
    xarray.DataTree
        The same groups and variables that `generate` returned.
    """
    path = Path(path)
    if not path.exists():
        unfinished = path.with_name(path.name + PARTIAL_SUFFIX).exists()
        cause = "unfinished; run its command again to resume" if unfinished else "no such data set"
        raise MissingFileError(f"{path}: {cause}")
    try:
        if path.is_dir():
            data = xr.open_datatree(path, engine="zarr", chunks={}, consolidated=True)
        else:
            data = xr.open_datatree(path, engine="h5netcdf", chunks={})
    except PermissionError:
        raise
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{path}: not a finished Zarr or NetCDF data set") from error
    found = data.attrs.get("format_version")
    if found == FORMAT_VERSION:
        return data
    data.close()
    if found is None:
        raise InputError(f"{path}: not a finished Doorwave data set, as it has no format_version")
    raise InputError(f"{path}: this Doorwave reads format version {FORMAT_VERSION}, not {found}")
