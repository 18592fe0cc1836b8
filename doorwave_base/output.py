"""Output that is whole or absent, and never replaces a user's file unasked."""

import errno
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path

from doorwave_base.errors import ExistingFileError, InputError

RESULTS = ("results.csv", "report.html")


def refuse_existing(path: Path, force: bool) -> None:
    if path.exists() and not force:
        raise ExistingFileError(
            f"{path} exists; choose another name, or replace it with `force=True`"
        )


def refuse_input(output: Path, *inputs: Path | None) -> None:
    """Measurements are never replaced by what was made from them, even with `--force`."""
    if output.exists() and any(path and path.exists() and path.samefile(output) for path in inputs):
        raise InputError(f"{output} is an input too; choose another name for the output")


@contextmanager
def new_file(path: Path, force: bool = False) -> Iterator[Path]:
    """Yield a scratch path of the same name, and move it to `path` if the block succeeds.

    Enter it before long work, so that an unwritable place fails at once.
    """
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a file name")
    refuse_existing(path, force)
    with _scratch(path.parent, path) as scratch:
        yield scratch / path.name
        refuse_existing(path, force)
        (scratch / path.name).replace(path)


def fresh_path(name: str | Path) -> Path:
    """`name`, or else the first of `name-2`, `name-3`, ... that does not exist."""
    paths = chain([Path(name)], (Path(f"{name}-{number}") for number in count(2)))
    return next(path for path in paths if not os.path.lexists(path))


@contextmanager
def new_folder(path: Path, force: bool = False, names: Iterable[str] = RESULTS) -> Iterator[Path]:
    """Yield a scratch folder, and move what it holds into `path` if the block succeeds.

    Enter it before long work: it fails at once if the place is unwritable, or has one of `names`.
    Whatever else `path` holds is left alone, even with `force`.
    """
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file; give a folder name")
    if (path / ".zgroup").exists():
        raise ExistingFileError(f"{path} is a data set; give another folder for the output")
    for name in names:
        refuse_existing(path / name, force)
    with _scratch(path, path) as scratch:
        yield scratch
        _move_in(scratch, path, force)


@contextmanager
def _scratch(folder: Path, target: Path) -> Iterator[Path]:
    """A hidden folder in `folder`. Those made on the way to it go too, if they stay empty."""
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        if in_the_way := [path for path in (folder, *folder.parents) if path.is_file()]:
            raise NotADirectoryError(errno.ENOTDIR, f"{in_the_way[0]} is a file, not a folder")
        folder.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=".doorwave-", dir=folder))
    except OSError as error:
        raise OSError(f"cannot write {target}: {error.strerror}") from None
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        with suppress(OSError):
            for path in missing:
                path.rmdir()


def _items(folder: Path) -> Iterator[Path]:
    """Every file below a folder. A Zarr store counts as one, since two must never be mixed."""
    for path in sorted(folder.iterdir()):
        yield from _items(path) if path.is_dir() and path.suffix != ".zarr" else [path]


def _files_of(report: Path) -> list[Path]:
    """The figures and tables that an earlier report names, which must not outlive it."""
    page = report.read_bytes() if report.exists() else b""
    named = re.findall(rb'<span class="file">((?:figures|tables)/[\w-]+\.(?:svg|csv))<', page)
    paths = [Path(name.decode()) for name in named]
    return paths + [path.with_suffix(".pdf") for path in paths if path.suffix == ".svg"]


def _move_in(scratch: Path, folder: Path, force: bool) -> None:
    items = [item.relative_to(scratch) for item in _items(scratch)]
    items.sort(key=lambda item: item.name in RESULTS)  # their presence says that all is there
    for item in items:
        old, inside = folder / item, (folder / item).parent
        replaceable = force and (item.suffix == ".zarr" or not old.is_dir())
        if (old.exists() and not replaceable) or inside.is_file():
            kept = scratch.rename(fresh_path(folder / "new-results"))
            raise ExistingFileError(f"{old} is in the way, so the results are in {kept}")
    replaced = Path(tempfile.mkdtemp(dir=scratch))
    stale = _files_of(folder / "report.html") if Path("report.html") in items else []
    for number, item in enumerate([*reversed(items), *stale]):
        if (folder / item).exists():
            (folder / item).rename(replaced / str(number))
    for item in items:
        (folder / item).parent.mkdir(parents=True, exist_ok=True)
        (scratch / item).replace(folder / item)
