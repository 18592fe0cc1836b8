"""The process that `isolation.Sandbox` starts: it runs the calls that arrive on standard input."""

import gc
import os
import pickle
import queue
import sys
import threading
import time
import traceback
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import cloudpickle
import psutil
from numba.core import event

from doorwave_base.errors import PACKAGES, InputError
from doorwave_base.memory import release_memory


class _CompileClock(event.Listener):
    """Counts Numba's compiling and cache loading, which are no part of a method's cost."""

    def __init__(self) -> None:
        self.tell: Callable[[str, int], None] = lambda kind, grown: None
        self.seconds, self._since, self._depth, self._held = 0.0, 0.0, 0, 0
        self._lock = threading.Lock()

    def on_start(self, _: Any) -> None:
        with self._lock:
            self._depth += 1
            if self._depth == 1:
                self._since, self._held = time.perf_counter(), psutil.Process().memory_info().rss
                self.tell("compiling", 0)

    def on_end(self, _: Any) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth == 0:
                self.seconds += time.perf_counter() - self._since
                self.tell("compiled", psutil.Process().memory_info().rss - self._held)


class _CacheMiss(event.Listener):
    """Says, once, that Numba really compiles rather than loads."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell, self._told = tell, False

    def on_start(self, _: Any) -> None:
        if not self._told:
            self._told = True
            self._tell("uncached")

    def on_end(self, _: Any) -> None:
        pass


_compiling = _CompileClock()


def clock() -> float:
    """Seconds from an arbitrary start, standing still while Numba compiles."""
    return time.perf_counter() - _compiling.seconds


def _listen(requests: IO[bytes], calls: queue.SimpleQueue[Any]) -> None:
    while True:
        try:
            calls.put(pickle.load(requests))
        except (EOFError, OSError):
            os._exit(0)  # the parent is gone, so stop even in the middle of a call
        except Exception as error:
            calls.put(error)


def _resting_bytes() -> int:
    """Hand freed memory back first, or a call that reuses it would seem to need none."""
    release_memory()
    process = psutil.Process()
    return sum(member.memory_info().rss for member in [process, *process.children(recursive=True)])


def _describe(error: BaseException) -> str:
    """The error, and the last line of the user's own code that led to it, if there is one."""
    message = " ".join(str(error).split())[:400]
    if not isinstance(error, InputError):
        message = f"{type(error).__name__}: {message}"
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        path = Path(frame.f_code.co_filename)
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        is_library = package in (*PACKAGES, *sys.stdlib_module_names)
        if not (is_library or "site-packages" in path.parts):
            # Code from a script or notebook arrives without the name of its file.
            where = frame.f_code.co_name if path.name.startswith("<") else path.name
            return f"{message} ({where}, line {line})"
    return message


def serve() -> None:
    # Keep the pipes to ourselves: what a method prints goes to standard error.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr

    def tell(kind: str, value: Any = None) -> None:
        replies.write(cloudpickle.dumps((kind, value)))
        replies.flush()

    _compiling.tell = tell
    event.register("numba:compiler_lock", _compiling)
    event.register("numba:compile", _CacheMiss(tell))
    import_module("localization.estimator")  # scikit-learn loads while the parent prepares data
    gc.freeze()  # so that collecting between calls skips the libraries
    calls: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, calls), daemon=True).start()
    while True:
        try:
            if isinstance(call := calls.get(), Exception):
                raise call
            tell("started", _resting_bytes())
            tell("ok", call())
            del call
        except MemoryError as error:
            tell("out of memory", _describe(error))
        except BaseException as error:
            tell("failed", _describe(error))
