"""The list of what a job wrote, which tells its files from the user's own.

An entry is a file, or a folder that is replaced only as a whole, such as a Zarr store.
"""

import json
import zlib
from pathlib import Path

FORMAT_VERSION = 1
SUFFIX = ".doorwave-files.json"
SAMPLED_BYTES = 2**16  # from each end of a file; reading all of a data set would double its cost

Checksums = dict[str, str]
"""Of each file of an entry, by its path within the entry."""


def checksums(entry: Path) -> Checksums:
    """Of a file, or of all the files below a folder."""
    files = entry.rglob("*") if entry.is_dir() else [entry]
    return {
        file.relative_to(entry).as_posix(): _checksum(file)
        for file in files
        if file.is_symlink() or not file.is_dir()
    }


def _checksum(path: Path) -> str:
    if path.is_symlink() or not path.is_file():
        return "not a plain file"
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(SAMPLED_BYTES)
        file.seek(max(size - SAMPLED_BYTES, len(head)))
        return f"{size}:{zlib.crc32(head + file.read()):08x}"


def foreign_file(entry: Path, written: Checksums) -> Path | None:
    """A file of this entry that Doorwave did not write, or that has changed since."""
    for name, checksum in sorted(checksums(entry).items()):
        if written.get(name) != checksum:
            return entry / name
    return None


def read_manifest(path: Path) -> dict[str, Checksums]:
    """The entries that still exist beside it. A missing or damaged list vouches for nothing."""
    try:
        entries = json.loads(path.read_text(encoding="utf-8"))["entries"]
        folder = path.parent.resolve()
        return {
            name: dict(written)
            for name, written in entries.items()
            if (folder / name).exists() and folder in (folder / name).resolve().parents
        }
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError, AttributeError):
        return {}


def write_manifest(path: Path, entries: dict[str, Checksums]) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, "entries": entries})
    path.write_text(text, encoding="utf-8")
