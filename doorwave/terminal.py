"""Messages and progress. They go to standard error, and never read users' text as markup."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from doorwave_base.errors import InputWarning

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


class _CompileNotice(event.Listener):
    """Explains the wait, once, when Numba starts to compile."""

    shown = False

    def on_start(self, _: object) -> None:
        if not self.shown:
            self.shown = True
            console.print("Compiling for this machine. This happens once, and is cached.")

    def on_end(self, _: object) -> None:
        pass


class _Printer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        console.print(record.getMessage())


@contextmanager
def _printing_the_log() -> Iterator[None]:
    log, printer = logging.getLogger("doorwave"), _Printer()
    level = log.level
    log.addHandler(printer)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(printer)
        log.setLevel(level)


@contextmanager
def notices(reword: Callable[[str], str]) -> Iterator[None]:
    """Print what the block reads, and each `InputWarning` once, and announce compiling."""
    show_other, shown = warnings.showwarning, set()

    def show(message: Warning | str, category: type[Warning], *where: Any) -> None:
        if not issubclass(category, InputWarning):
            show_other(message, category, *where)
        elif str(message) not in shown:
            shown.add(str(message))
            console.print(f"note: {reword(str(message))}")

    with warnings.catch_warnings(), event.install_listener("numba:compile", _CompileNotice()):
        warnings.simplefilter("always", InputWarning)
        warnings.showwarning = show  # type: ignore[assignment]
        with _printing_the_log():
            yield


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Show a bar, and yield a function that takes (done, total). A log gets a line per tenth."""
    if not console.is_terminal:
        console.print(f"{description} ...")
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(
        *columns, TimeElapsedColumn(), console=console, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(description, total=None)
        logged = 0

        def advance(done: int, total: int) -> None:
            nonlocal logged
            bar.update(task, completed=done, total=total)
            tenths = 10 * done // max(total, 1)
            if not console.is_terminal and tenths > logged and (bar.tasks[0].elapsed or 0) > 5:
                logged = tenths
                console.print(f"{description}: {10 * tenths}%")

        yield advance
        bar.update(task, completed=1, total=1)
