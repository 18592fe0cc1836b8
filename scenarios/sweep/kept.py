"""Finished trials, kept in a folder so that a sweep can resume."""

import hashlib
import io
import json
import pickle
import sys
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any
from uuid import uuid4

import pandas as pd

from doorwave_base.output import new_file
from localization.evaluation.trials import Trial

FORMAT_VERSION = 5  # trials of another version are run again
# What Python adds to a class of its own accord, some of it only once the class is used.
BOOKKEEPING = {"__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "_abc_impl"}
Facts = dict[str, float]


def recall(path: Path | None) -> tuple[Trial, Facts] | None:
    """A kept trial, and the facts of its survey."""
    if path is None or not path.exists():
        return None
    kept = json.loads(path.read_bytes())
    errors = [pd.DataFrame(table) for table in kept["errors"]]
    return Trial(kept["run"], errors, kept["warnings"]), kept["facts"]


def keep(path: Path | None, trial: Trial, facts: Facts) -> None:
    """A failure is not kept, since its cause may be mended before the sweep resumes."""
    if path is None or trial.run["status"] == "failed":
        return
    kept = trial._asdict() | {"errors": [table.to_dict("list") for table in trial.errors]}
    with new_file(path, force=True) as scratch:
        scratch.write_text(json.dumps(kept | {"facts": facts}), encoding="utf-8")


def checksum(value: Any) -> str:
    """Of a value's contents and its classes' code, so that any change to a method shows."""
    file = io.BytesIO()
    try:
        _CodePickler(file).dump((FORMAT_VERSION, value))
    except Exception:  # a method may hold anything; then it is always run again
        return uuid4().hex
    return hashlib.sha256(file.getvalue()).hexdigest()[:32]


class _CodePickler(pickle.Pickler):
    """Writes what a class or function does, where `pickle` writes only its name."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self._seen: set[Any] = set()

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, staticmethod | classmethod):
            return [value.__func__]
        if isinstance(value, ModuleType):
            return value.__name__, self._sources(value.__name__)
        if not isinstance(value, type | FunctionType):
            return None
        name = value.__module__, value.__qualname__
        if value in self._seen:
            return name
        self._seen.add(value)
        bases = value.__bases__ if isinstance(value, type) else ()
        if value.__module__ != "__main__" and "<" not in value.__qualname__:
            return name, self._sources(value.__module__), bases
        return name, _definition(value), bases  # it is in a script, a notebook or a function

    def _sources(self, module: str) -> list[bytes]:
        """The files of a module's package. A lone module may import any file beside it."""
        package = module.partition(".")[0]
        file = getattr(sys.modules.get(package), "__file__", None)
        file = file or getattr(sys.modules.get(module), "__file__", None)
        if file is None or package in self._seen or package in sys.stdlib_module_names:
            return []
        self._seen.add(package)
        folder = Path(file).parent
        files = folder.rglob("*.py") if Path(file).stem == "__init__" else folder.glob("*.py")
        return [hashlib.sha256(path.read_bytes()).digest() for path in sorted(files)]


def _definition(value: type | FunctionType) -> Any:
    if isinstance(value, type):
        return {name: part for name, part in vars(value).items() if name not in BOOKKEEPING}
    used = [value.__globals__.get(name) for name in _names(value.__code__)]
    enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
    return value.__code__, value.__defaults__, value.__kwdefaults__, used, enclosed


def _names(code: CodeType) -> list[str]:
    inner = (part for part in code.co_consts if isinstance(part, CodeType))
    return [*code.co_names, *(name for part in inner for name in _names(part))]
