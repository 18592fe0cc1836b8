"""A disk cache for Numba kernels that notices a change to anything a kernel can inline.

Numba's own cache checks only the file that defines a kernel. After an upgrade it would keep
running the old code of functions and constants from other files.
"""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile

from doorwave_base.errors import PACKAGES

# A kernel sees its module's globals, so only imports that are not indented can reach it. Parsing
# every file with `ast` instead would add a tenth of a second to each start.
IMPORT = re.compile(r"^(?:from ([\w.]+) import (\([^)]*\)|.*)|import ([\w.]+))", re.MULTILINE)
INSTALL_FOLDER = Path(__file__).parents[1]


class SourceKeyedCache(FunctionCache):
    """Keeps a kernel under a digest of its own file and of all our files that it imports."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._digest = source_digest(Path(function.__code__.co_filename))
        # The digest is part of the name, since Numba unpickles an index before it checks it, and
        # an old index may name classes that no longer exist.
        name = f"{self._impl.filename_base}.{self._digest}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, self._digest)

    def save_overload(self, sig: Any, data: Any) -> None:
        """Store a compiled kernel, and delete what older sources left of it."""
        super().save_overload(sig, data)
        kernel_name = self._impl.filename_base.partition("-")[0]  # its line number follows
        for path in Path(self.cache_path).glob(f"{kernel_name}-*.nb[ic]"):
            if self._digest not in path.name:
                with suppress(OSError):
                    path.unlink()


@cache
def source_digest(path: Path) -> str:
    """Of a file, and of our own modules that it imports, directly or through others."""
    found, waiting = {path}, [path]
    while waiting:
        new = set(_imported_files(waiting.pop())) - found
        found |= new
        waiting += new
    sources = sorted(_source(file) for file in found)
    return hashlib.sha256("\0".join(sources).encode()).hexdigest()[:16]


@cache
def _source(path: Path) -> str:
    return path.read_text(encoding="utf-8")


@cache
def _imported_files(path: Path) -> tuple[Path, ...]:
    files = []
    for module in _imported_modules(_source(path)):
        if module.partition(".")[0] in PACKAGES:
            stem = INSTALL_FOLDER.joinpath(*module.split("."))
            files += [stem.with_suffix(".py"), stem / "__init__.py"]
    return tuple(file for file in files if file.is_file())


def _imported_modules(source: str) -> Iterator[str]:
    for package, names, module in IMPORT.findall(source):
        yield package or module
        for name in re.findall(r"\w+", names):  # any of them may be a module
            yield f"{package}.{name}"
