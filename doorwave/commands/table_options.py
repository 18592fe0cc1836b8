"""Options that settle what a table leaves open, for every command that reads one.

A command takes them as one keyword, `reading`, and passes it on:

    @scan_options
    def command(survey: Path, *, reading: Reading) -> None:
        scans = read_scans(survey, **reading)

`point_options` does the same for `read_points`.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from doorwave_base.errors import InputError

Reading = dict[str, Any]
Command = Callable[..., None]


def _option(kind: Any, flag: str, metavar: str, help: str) -> Any:
    return Annotated[kind | None, typer.Option(flag, metavar=metavar, help=help)]


_POINTS = {
    "columns": _option(
        list[str], "--column", "ROLE=NAME", "The table's column for a role, such as x=Easting."
    ),
    "ignore": _option(list[str], "--ignore", "NAME", "A column to leave out; * is a wildcard."),
    "sheet": _option(str, "--sheet", "NAME", "The Excel sheet to read."),
    "decimal": _option(str, "--decimal", "point|comma", "The table's decimal mark."),
    "encoding": _option(str, "--encoding", "NAME", "The table's text encoding, if not UTF-8."),
}
_SCANS = _POINTS | {
    "signal": _option(
        list[str], "--signal", "NAME", "A column that is an access point; * is a wildcard."
    ),
    "not_heard": _option(
        list[str], "--not-heard", "DBM|none", "A value that means not heard, such as -95."
    ),
    "time_format": _option(str, "--time-format", "FORMAT", "Of dates, such as '%d/%m/%Y %H:%M'."),
}


def pairs(flag: str, values: list[str], shape: str) -> list[tuple[str, str]]:
    """Split each `KEY=VALUE` of a repeated option."""
    for value in values:
        if "=" not in value:
            raise InputError(f"{flag}: write {shape}, not {value!r}")
    return [(key.strip(), value.strip()) for key, _, value in (v.partition("=") for v in values)]


def _parsed(given: Reading) -> Reading:
    if "columns" in given:
        chosen = pairs("--column", given["columns"], "ROLE=NAME")
        given["columns"] = {role.lower(): name for role, name in chosen}
    if "not_heard" in given:
        try:
            given["not_heard"] = [float(v) for v in given["not_heard"] if v.lower() != "none"]
        except ValueError:
            raise InputError("--not-heard: give a number, such as -95, or none") from None
    return given


def _taking(options: dict[str, Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(*arguments: Any, **keywords: Any) -> None:
            given = {name: value for name in options if (value := keywords.pop(name, None))}
            command(*arguments, **keywords, reading=_parsed(given))

        own = inspect.signature(command).parameters
        parameters = [parameter for name, parameter in own.items() if name != "reading"] + [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in options.items()
        ]
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return wrapper

    return decorate


point_options = _taking(_POINTS)
scan_options = _taking(_SCANS)
