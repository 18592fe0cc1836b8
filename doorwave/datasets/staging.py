"""Unfinished work lives in `NAME.partial`, and takes its real name only when it is whole."""

import errno
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from doorwave_base.errors import ExistingFileError
from doorwave_base.output import refuse_existing

MARKER = "unfinished.txt"
NOTE = "Doorwave did not finish this. Run the same command again to resume, or delete the folder.\n"
BUILDING_FILE = re.compile(r"building-\d{3,}(-test|-walks)?\.(toml|zarr|nc|parquet|csv|csv\.gz)")
SPARE_BYTES = 1_000_000  # for metadata
WORTH_KEEPING_BYTES = 50_000_000


def human_size(size: float) -> str:
    for unit in "kB", "MB", "GB":
        if (size := size / 1000) < 1000:
            return f"{size:.1f} {unit}"
    return f"{size / 1000:,.1f} TB"


def check_replaceable(path: Path, force: bool) -> None:
    """Even with `force`, a folder is replaced only if it is a Zarr store or a set of buildings."""
    if path.absolute() == Path.cwd() or path.name == "..":
        raise ExistingFileError(f"{path} holds the current folder; give the name of a new one")
    names = [item.name for item in path.iterdir()] if path.is_dir() else None
    if names != []:
        refuse_existing(path, force)
    if names:
        is_store = ".zgroup" in names or "zarr.json" in names
        if not is_store and not all(map(BUILDING_FILE.fullmatch, names)):
            raise ExistingFileError(
                f"{path} is a folder that holds other files; choose another name"
            )


@contextmanager
def staged(outputs: Sequence[Path], job: str, size: int, force: bool) -> Iterator[Path]:
    """Yield a folder in which to make files with the names of `outputs`, and then move them there.

    The folder outlives an interruption, and is given again to the same `job`. The first output
    moves last, so its presence says that the others are whole.
    """
    for path in outputs:
        check_replaceable(path, force)
    partial = outputs[0].with_name(f"{outputs[0].name}.partial")
    if partial.exists() and not (partial / job).is_dir():
        _discard(partial, force)
    _check_room(outputs[0], size - _bytes_in(partial))
    folder = partial / job
    try:
        partial.mkdir(parents=True, exist_ok=True)
        (partial / MARKER).write_text(NOTE, encoding="utf-8")
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise OSError(f"cannot write {outputs[0]}: {error.strerror}") from None
    try:
        yield folder
    except ValueError:
        # Mending a fault in the input makes another job, which a folder left here would block.
        if _bytes_in(partial) < WORTH_KEEPING_BYTES:
            shutil.rmtree(partial, ignore_errors=True)
        raise
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OSError(
            f"no room left for {outputs[0]}; free some space and run this again to resume"
        ) from None
    for path in outputs:
        check_replaceable(path, force)
    for path in outputs:
        if path.exists():
            path.replace(folder / f"replaced-{path.name}")
    for path in reversed(outputs):
        (folder / path.name).replace(path)
    shutil.rmtree(partial, ignore_errors=True)


def _discard(partial: Path, force: bool) -> None:
    names = {item.name for item in partial.iterdir()} if partial.is_dir() else {partial.name}
    if names and MARKER not in names:
        raise ExistingFileError(f"{partial} is in the way; move it, or choose another name")
    if names - {MARKER} and not force:
        raise ExistingFileError(
            f"{partial} holds unfinished work on other data; resume that with its own scenario, "
            "seed and options, or discard it with --force"
        )
    shutil.rmtree(partial)


def _bytes_in(folder: Path) -> int:
    return sum(item.stat().st_size for item in folder.rglob("*") if item.is_file())


def _check_room(path: Path, size: int) -> None:
    disk = next(folder for folder in path.absolute().parents if folder.exists())
    if size + SPARE_BYTES > (free := shutil.disk_usage(disk).free):
        raise OSError(
            f"{path} needs up to {human_size(size + SPARE_BYTES)}, and its disk has "
            f"{human_size(free)} free; lower the survey's hours, widen its spacing, or write "
            "elsewhere"
        )
