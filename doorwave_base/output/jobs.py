"""A job's files: checked before the work, made out of sight, and moved into place together.

Enter these blocks before long work, so that a name which cannot be written fails at once.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, count
from os import PathLike
from pathlib import Path

from doorwave_base.errors import ExistingFileError, InputError
from doorwave_base.output import manifest, staging
from doorwave_base.output.manifest import checksums, foreign_file, read_manifest, write_manifest

RESULTS = ("results.csv", "report.html")
Inputs = Iterable[str | PathLike[str] | None]


@contextmanager
def new_file(
    path: str | PathLike[str], force: bool = False, *, inputs: Inputs = ()
) -> Iterator[Path]:
    """Yield a scratch path of the same name, and move it to `path` if the block succeeds."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a file name")
    with new_files(path, force=force, inputs=inputs) as scratch:
        yield scratch / path.name


@contextmanager
def new_files(
    path: Path,
    companions: Sequence[str] = (),
    force: bool = False,
    *,
    inputs: Inputs = (),
    resume: str | None = None,
    size: int = 0,
) -> Iterator[Path]:
    """Yield a scratch folder in which to make `path`, and the files named `companions` beside it.

    `path` may be a folder, such as a Zarr store. It moves last, so its presence says that all is
    there. `inputs` are never replaced. `resume` and `size` are as for `staging.staged`.
    """
    if path.name in ("", "..") or path.resolve() == Path.cwd():
        raise ExistingFileError(f"{path} holds the current folder; give the name of a new one")
    listing = path.with_name(f".{path.name}{manifest.SUFFIX}")
    destination = _Destination(listing, force, _resolved(inputs), named=path.name)
    names = [*companions, path.name]
    partial = path.with_name(path.name + staging.SUFFIX)
    with staging.staged(partial, path, resume=resume, size=size, force=force) as scratch:
        destination.check(names)
        yield scratch
        destination.move_in(scratch, [name for name in names if (scratch / name).exists()])


@contextmanager
def new_folder(
    path: str | PathLike[str],
    force: bool = False,
    names: Iterable[str] = RESULTS,
    *,
    inputs: Inputs = (),
) -> Iterator[Path]:
    """Yield a scratch folder, and move what it holds into `path` if the block succeeds.

    `names` are checked at once. An earlier job's files go, and the user's own files stay.
    """
    path = Path(path)
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file; give a folder name")
    if (path / ".zgroup").exists():
        raise ExistingFileError(f"{path} is a data set; give another folder for the output")
    destination = _Destination(path / manifest.SUFFIX, force, _resolved(inputs))
    partial = path / f".doorwave{staging.SUFFIX}"
    with staging.staged(partial, path, resume=None, size=0, force=force) as scratch:
        destination.check([name for name in names if not _is_plain_folder(path / name)])
        yield scratch
        made = [entry.relative_to(scratch).as_posix() for entry in _entries(scratch)]
        made.sort(key=lambda name: name in RESULTS)  # their presence says that all is there
        destination.move_in(scratch, made)


def fresh_path(stem: str | Path, suffix: str = "") -> Path:
    """The first of `stem`, `stem-2`, `stem-3`, ... that does not exist, with this ending."""
    numbers = chain([""], (f"-{number}" for number in count(2)))
    paths = (Path(f"{stem}{number}{suffix}") for number in numbers)
    return next(path for path in paths if not os.path.lexists(path))


def refuse_existing(path: Path, force: bool) -> None:
    """Nothing is replaced unasked."""
    if path.exists() and not force:
        raise ExistingFileError(
            f"{path} exists; choose another name, or replace it with `force=True`"
        )


def refuse_input(output: Path, *inputs: Path | None) -> None:
    """Measurements are never replaced by what was made from them, even with `force`."""
    if _holds_input(output, _resolved(inputs)):
        raise InputError(f"{output} is an input too; choose another name for the output")


@dataclass(frozen=True)
class _Destination:
    """The folder that a job's files go to, with the list of what an earlier job wrote there."""

    listing: Path
    force: bool
    inputs: list[Path]
    named: str | None = None
    """The file that the user named, which `force` replaces whoever wrote it."""

    @property
    def folder(self) -> Path:
        return self.listing.parent

    def check(self, names: Sequence[str]) -> None:
        """Refuse, unless each of these names is free or may be replaced."""
        if staging.is_staged(self.listing):
            return
        earlier = read_manifest(self.listing)
        for name in reversed(names):
            self._check_replaceable(name, earlier.get(name, {}))
        for name in reversed(earlier):
            refuse_existing(self.folder / name, self.force)

    def _check_replaceable(self, name: str, written: manifest.Checksums) -> None:
        path = self.folder / name
        if path.parent.is_file():
            raise ExistingFileError(f"{path.parent} is a file, where a folder must go")
        if not path.exists() or (path.is_dir() and not any(path.iterdir())):
            return
        refuse_input(path, *self.inputs)
        named_file = name == self.named and path.is_file()
        if not named_file and (foreign := foreign_file(path, written)):
            raise ExistingFileError(
                f"{foreign} exists, and is not as Doorwave wrote it, so it is never replaced; "
                "move it, or choose another name for the output"
            )
        refuse_existing(path, self.force)

    def move_in(self, scratch: Path, names: Sequence[str]) -> None:
        """Replace the earlier job's entries by these, in their order."""
        try:
            self.check(names)  # again, as the work may have been long
        except InputError as error:
            kept = scratch.rename(fresh_path(self.folder / "new-results"))
            raise ExistingFileError(f"{error}. The new files are in {kept}") from None
        entries = {}
        leaving = [self.folder / name for name in reversed(names)]
        for name, written in read_manifest(self.listing).items():
            path = self.folder / name
            if name in names or foreign_file(path, written):
                continue
            if _holds_input(path, self.inputs):
                entries[name] = written
            else:
                leaving.append(path)
        entries |= {name: checksums(scratch / name) for name in names}

        if list(entries) == [self.named] and (scratch / names[0]).is_file():
            leaving.remove(self.folder / names[0])  # one file replaces another in a single step
            entries = {}  # and needs no list, since the user names it
        self._set_aside(leaving, scratch)
        if entries and not staging.is_staged(self.listing):
            write_manifest(self.listing, entries)
        else:
            self.listing.unlink(missing_ok=True)
        for name in names:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).replace(self.folder / name)

    def _set_aside(self, paths: Sequence[Path], scratch: Path) -> None:
        """Move old entries into the scratch folder, which is quick, and is deleted afterwards."""
        for path in paths:
            if os.path.lexists(path):
                path.rename(fresh_path(scratch / ".replaced"))
                if path.parent != self.folder:
                    with suppress(OSError):
                        path.parent.rmdir()


def _resolved(inputs: Inputs) -> list[Path]:
    """The files that exist. An input may name a sheet of one, as in `book.xlsx#survey`."""
    names = [os.fspath(path) for path in inputs if path]
    paths = map(Path, {*names, *(name.rpartition("#")[0] for name in names if "#" in name)})
    return [path.resolve() for path in paths if path.exists()]


def _holds_input(path: Path, inputs: Sequence[Path]) -> bool:
    """Whether `path` is one of the inputs, or a folder with one inside."""
    if not path.exists():
        return False
    return any(path.samefile(place) for given in inputs for place in (given, *given.parents))


def _is_plain_folder(path: Path) -> bool:
    """A Zarr store is one entry, since two must never be mixed. Other folders are merged."""
    return path.is_dir() and path.suffix != ".zarr"


def _entries(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        yield from _entries(path) if _is_plain_folder(path) else [path]
