"""Unfinished work lives in a folder `NAME.partial`, which one job holds at a time."""

import errno
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from doorwave_base.errors import ExistingFileError, InputError
from doorwave_base.wording import human_size

SUFFIX = ".partial"
MARKER, LOCK = "unfinished.txt", "lock"
NOTE = "Doorwave did not finish this. Run the same command again, or delete the folder.\n"
NOT_RESUMABLE = "work"
SPARE_BYTES = 1_000_000  # for metadata
WORTH_KEEPING_BYTES = 50_000_000  # less is made again in about a second
DISK_FULL = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


def is_staged(path: Path) -> bool:
    """Whether a path lies within another job's unfinished work, where all files are ours."""
    parents = path.absolute().parents
    return any(folder.name.endswith(SUFFIX) and (folder / MARKER).exists() for folder in parents)


@contextmanager
def staged(
    partial: Path, output: Path, *, resume: str | None, size: int, force: bool
) -> Iterator[Path]:
    """Lock `partial`, and yield a folder in it in which to make `output`, of `size` bytes.

    With a `resume` key the folder outlives an interruption, and is given again for the same key.
    """
    work = partial / (resume or NOT_RESUMABLE)
    with _locked(partial, output):
        _discard_other_work(partial, work if resume else None, force)
        _check_room(partial, output, size - _bytes_in(work))
        work.mkdir(exist_ok=True)
        keep = resume is not None
        try:
            yield work
            keep = False
        except InputError:
            # Mending a fault in the input makes another job, which work left here would block.
            keep = keep and _bytes_in(work) >= WORTH_KEEPING_BYTES
            raise
        except OSError as error:
            if error.errno not in DISK_FULL:
                raise
            remedy = "free some space and run this again" + (" to resume" if keep else "")
            raise OSError(f"no room left for {output}; {remedy}") from None
        finally:
            if not keep:
                shutil.rmtree(work, ignore_errors=True)


@contextmanager
def _locked(partial: Path, output: Path) -> Iterator[None]:
    """The system frees the lock of a killed job. Folders made here go again if they stay empty."""
    from filelock import FileLock, Timeout

    names = _names_in(partial)
    if partial.is_file() or (names - {LOCK} and MARKER not in names):
        raise ExistingFileError(f"{partial} is in the way; move it, or choose another name")
    if blocking := [path for path in partial.parents if path.is_file()]:
        raise InputError(f"cannot write {output}: {blocking[0]} is a file, not a folder")
    missing = [path for path in partial.parents if not path.exists()]
    with ExitStack() as cleanup:
        try:
            partial.mkdir(parents=True, exist_ok=True)
            lock = FileLock(partial / LOCK, timeout=0)
            lock.acquire()
            cleanup.callback(_remove_if_unused, partial, missing)
            cleanup.callback(lock.release)
            (partial / MARKER).write_text(NOTE, encoding="utf-8")
        except Timeout:
            raise InputError(f"another job is writing {output}; wait for it to end") from None
        except OSError as error:
            raise OSError(f"cannot write {output}: {error.strerror}") from None
        yield


def _remove_if_unused(partial: Path, parents_made: list[Path]) -> None:
    if _names_in(partial) <= {MARKER, LOCK}:
        with suppress(OSError):
            for name in MARKER, LOCK:
                (partial / name).unlink(missing_ok=True)
            for folder in partial, *parents_made:
                folder.rmdir()


def _discard_other_work(partial: Path, wanted: Path | None, force: bool) -> None:
    for folder in partial.iterdir():
        if folder == wanted or not folder.is_dir():
            continue
        if folder.name != NOT_RESUMABLE and not force:
            raise ExistingFileError(
                f"{partial} holds unfinished work on other data; resume that with its own "
                "scenario, seed and options, or discard it with `force=True`"
            )
        shutil.rmtree(folder)


def _check_room(partial: Path, output: Path, size: int) -> None:
    free = shutil.disk_usage(partial).free
    if size > 0 and size + SPARE_BYTES > free:
        raise OSError(
            f"{output} needs up to {human_size(size + SPARE_BYTES)}, and its disk has "
            f"{human_size(free)} free; lower the survey's hours, widen its spacing, or write "
            "elsewhere"
        )


def _names_in(folder: Path) -> set[str]:
    return {path.name for path in folder.iterdir()} if folder.is_dir() else set()


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
