"""The `doorwave` command."""

import io
import os
import signal
import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from doorwave.commands.flags import with_flags
from doorwave_base.errors import InputError
from doorwave_base.memory import collect_rarely

COMMANDS = {
    "run": "run",
    "map": "radio_map",
    "generate": "generate",
    "locate": "locate",
    "compare": "compare",
    "sweep": "sweep",
    "bench": "bench",
    "study": "study",
    "import": "import_plan",
    "edit": "edit",
    "calibrate": "calibrate",
    "augment": "augment",
    "place": "place",
    "paths": "paths",
    "export": "export",
}
EXTRAS = {"distributed": "cluster"} | dict.fromkeys(
    ["ezdxf", "pypdfium2", "pyproj", "resvg_py", "skimage", "svgelements", "yaml"], "plans"
)
BUG = (
    "This is a bug in Doorwave, not a fault in your input. Please report it, with the lines above."
)

app = typer.Typer(
    help="Indoor Wi-Fi simulator and localization bench, with doors that open and close.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _for_the_terminal(name: str, command: Callable[..., None]) -> Callable[..., None]:
    """Show a command's notices, and word them and its errors with the command's own flags."""

    @wraps(command)
    def run(*arguments: Any, **options: Any) -> None:
        from doorwave.terminal import notices

        def in_flags(message: str) -> str:
            group: Any = typer.main.get_command(app)
            return with_flags(message, group.commands[name].params)

        try:
            with notices(in_flags):
                command(*arguments, **options)
        except InputError as error:
            error.args = (in_flags(str(error)),)
            raise
        except KeyboardInterrupt:
            hint = " Run the same command again to resume." if name == "sweep" else ""
            typer.echo(f"Stopped.{hint}", err=True)
            raise

    return run


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"doorwave {import_module('importlib.metadata').version('doorwave')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    sys.path.append(str(Path.cwd()))  # where a user's own --method lives


for name, module in COMMANDS.items():
    command = import_module(f"doorwave.commands.{module}").command
    app.command(name)(_for_the_terminal(name, command))


def _message(error: Exception) -> str | None:
    """What to tell the user of a fault that is theirs or their machine's. None for our own."""
    if isinstance(error, ModuleNotFoundError):
        module = (error.name or "").partition(".")[0]
        if module in EXTRAS:
            install = f'pip install ".[{EXTRAS[module]}]"'
            return f"this needs {module}; in the Doorwave folder, run: {install}"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, InputError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    return None


def main() -> None:
    """Run a command. A fault in the input is a message; `DOORWAVE_DEBUG=1` keeps its traceback."""
    collect_rarely()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names that its encoding lacks
    # A job queue's polite kill clears up as Ctrl-C does.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app()
    except Exception as error:
        message = _message(error)
        if message is None:
            error.add_note(BUG)
        if message is None or os.environ.get("DOORWAVE_DEBUG"):
            raise
        sys.exit(f"error: {message}")
    finally:
        signal.signal(signal.SIGTERM, previous)
