"""Calls in a separate process, which is stopped when it runs over a time or memory budget."""

import math
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import cloudpickle
import psutil

from doorwave_base.errors import InputError

POLL_SECONDS = 0.01  # a method can allocate only tens of megabytes in this time
CHILD_SEARCH_SECONDS = 0.25  # between searches for processes that the call started, which are slow
COMPILER_BYTES = 500e6  # allowed on top of the budget while Numba compiles
MAX_SETUP_SECONDS = 180.0  # starting and compiling are free up to this; all kernels take a minute

# Not multiprocessing: that reruns the caller's script, and a Dask worker may not use it.
_BOOT = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); sys.path[:] = sys.argv[1:]; "
    "from doorwave_base.memory import collect_rarely; collect_rarely(); "
    "from localization.evaluation.worker import serve; serve()"
)


@dataclass(frozen=True)
class Budget:
    """What one method may spend to fit a survey and locate the test scans.

    Parameters
    ----------
    seconds : float
        Wall time, without Numba's compiling.
    memory_gb : float, optional
        Beyond the libraries and the data. It never exceeds half of the memory that is free.
    """

    seconds: float = 600.0
    memory_gb: float | None = None

    def __post_init__(self) -> None:
        if not self.seconds > 0 or not (self.memory_gb is None or self.memory_gb > 0):
            raise InputError("the time and memory budgets must be greater than 0")

    def memory_bytes(self) -> float:
        """The memory limit at this moment."""
        return min(1e9 * (self.memory_gb or math.inf), psutil.virtual_memory().available / 2)


class Outcome(NamedTuple):
    status: str
    """`ok`, `failed`, `timeout` or `out of memory`."""
    value: Any
    """The call's result, or else why there is none."""
    peak_memory_bytes: float


class InProcess(AbstractContextManager["InProcess"]):
    """Stands in for `Sandbox` under a debugger: no budget is enforced, and errors are raised."""

    def __exit__(self, *_: object) -> None:
        pass

    def run(self, call: Callable[[], Any], budget: Budget, spent_seconds: float = 0.0) -> Outcome:
        return Outcome("ok", call(), math.nan)


class Sandbox:
    """One process, started at once and reused from call to call until a call goes wrong."""

    def __init__(self) -> None:
        # Another thread may close it mid-call, and must neither race a restart nor reap it twice.
        self._lock, self._closed = threading.Lock(), False
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
            self._stop()

    def run(self, call: Callable[[], Any], budget: Budget, spent_seconds: float = 0.0) -> Outcome:
        """The process is given `call`, and nothing else of this one's memory.

        `spent_seconds` is the part of the budget that earlier work has used.
        """
        with self._lock:
            if self._closed:
                raise RuntimeError("the sandbox is closed")
            if self._process.poll() is not None:
                self._stop()
                self._start()
        threading.Thread(target=self._send, args=(call,), daemon=True).start()
        outcome = self._watch(budget, spent_seconds)
        if outcome.status != "ok":
            with self._lock:
                self._stop()
        return outcome

    def _start(self) -> None:
        command = [sys.executable, "-P", "-c", _BOOT, *map(str, sys.path)]
        self._process = psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._family = [self._process]
        self._replies: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        threading.Thread(target=_receive, args=(self._process, self._replies), daemon=True).start()

    def _stop(self) -> None:
        self._find_family()
        for member in self._family:
            with suppress(psutil.Error):
                member.kill()
        self._process.wait()
        with suppress(OSError):
            self._process.stdin.close()

    def _send(self, call: Callable[[], Any]) -> None:
        pipe, replies = self._process.stdin, self._replies
        try:
            cloudpickle.dump(call, pipe)
            pipe.flush()
        except BrokenPipeError:
            pass  # the watch finds the process dead
        except Exception as error:
            replies.put(("failed", f"cannot be sent to another process: {error}"))

    def _find_family(self) -> None:
        with suppress(psutil.Error):
            self._family = [self._process, *self._process.children(recursive=True)]

    def _memory(self) -> int:
        total = 0
        for member in self._family:
            with suppress(psutil.Error):
                total += member.memory_info().rss
        return total

    def _watch(self, budget: Budget, spent_seconds: float) -> Outcome:
        """Follow the worker's messages until the call ends or passes its budget."""
        limit_bytes = budget.memory_bytes()
        resting_bytes = math.inf  # what the process holds apart from the call; set as that starts
        peak_bytes = setup_seconds = 0.0
        working = False  # as opposed to starting or compiling
        last_poll = last_search = time.monotonic()
        while True:
            kind, value = "", math.nan
            with suppress(queue.Empty):
                kind, value = self._replies.get(timeout=POLL_SECONDS)
            now = time.monotonic()
            if working or setup_seconds > MAX_SETUP_SECONDS:
                spent_seconds += now - last_poll
            else:
                setup_seconds += now - last_poll
            last_poll = now
            if kind == "started" or now - last_search > CHILD_SEARCH_SECONDS:
                self._find_family()
                last_search = now

            if kind == "uncached":
                _announce_compiling()
            elif kind == "started":
                resting_bytes, working = value, True
            elif kind == "compiling":
                working = False
            elif kind == "compiled":
                resting_bytes += max(value, 0)  # the compiler keeps what it took
                working = resting_bytes < math.inf

            used_bytes = self._memory() - resting_bytes
            if working or used_bytes > limit_bytes + COMPILER_BYTES:
                peak_bytes = max(peak_bytes, used_bytes)
            if kind in ("ok", "failed", "out of memory"):
                return Outcome(kind, value, peak_bytes)
            if peak_bytes > limit_bytes:
                why = f"stopped at the budget of {limit_bytes / 1e9:.3g} GB"
                return Outcome("out of memory", why, peak_bytes)
            if spent_seconds > budget.seconds:
                why = f"stopped at the budget of {budget.seconds:g} s"
                return Outcome("timeout", why, peak_bytes)


Runner = Sandbox | InProcess


def open_runner(in_process: bool) -> Runner:
    return InProcess() if in_process else Sandbox()


def _announce_compiling() -> None:
    """Whoever listens for Numba's compiling in this process hears of the other one's too."""
    from numba.core import event

    with event.trigger_event("numba:compile"):
        pass


def _receive(process: psutil.Popen, replies: queue.SimpleQueue[tuple[str, Any]]) -> None:
    with process.stdout as pipe:
        try:
            while True:
                replies.put(pickle.load(pipe))
        except (EOFError, pickle.UnpicklingError):
            replies.put(("failed", "its process crashed or was killed"))
        except Exception as error:
            replies.put(("failed", f"its result cannot be read: {error}"))
