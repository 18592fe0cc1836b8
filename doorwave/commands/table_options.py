"""Options that settle what a table leaves open, for every command that reads one.

A command's parameter has the name of the reader's, so that messages show the right flag.
"""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from doorwave_base.errors import InputError

Reading = dict[str, Any]
"""Keywords for `read_scans`, `read_points` or `read_access_points`."""

Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="ROLE=NAME",
        help="Say which column of a table plays a role, such as x=Easting.",
    ),
]
Ignore = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Leave this column out. * is a wildcard.")
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The Excel sheet to read.")]
Decimal = Annotated[
    str | None, typer.Option(metavar="point|comma", help="The decimal mark that a table uses.")
]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="A table's text encoding, if it is not UTF-8.")
]
Signal = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Read this column as an access point. * is a wildcard."),
]
NotHeard = Annotated[
    list[str] | None,
    typer.Option(metavar="DBM|none", help="A value that stands for 'not heard', such as -95."),
]
TimeFormat = Annotated[
    str | None,
    typer.Option(metavar="FORMAT", help="The layout of a table's dates, such as '%d/%m/%Y %H:%M'."),
]
RssUnit = Annotated[
    str | None,
    typer.Option(
        metavar="unsigned|percent",
        help="Read positive readings as dBm without the minus sign, or as percent.",
    ),
]
XyScale = Annotated[
    float | None,
    typer.Option(
        metavar="METRES", help="The length of one unit of a table's x and y, such as a pixel."
    ),
]
Positions = Annotated[
    list[str] | None,
    typer.Option(metavar="TABLE=FILE", help="Take the position of each row of TABLE from FILE."),
]

_ANY_TABLE = ("columns", "ignore", "sheet", "decimal", "encoding", "xy_scale")
_SCAN_TABLE = ("signal", "not_heard", "rss_unit", "positions", "time_format")


def reading_options(arguments: Mapping[str, Any]) -> Reading:
    """The table options among a command's `arguments`, as the readers take them."""
    reading = {
        name: arguments[name]
        for name in _ANY_TABLE + _SCAN_TABLE
        if arguments.get(name) not in (None, [])
    }
    if "columns" in reading:
        chosen = pairs("--column", reading["columns"], "ROLE=NAME")
        reading["columns"] = {role.lower(): name for role, name in chosen}
    if "positions" in reading:
        reading["positions"] = dict(pairs("--positions", reading["positions"], "TABLE=FILE"))
    if "not_heard" in reading:
        markers = [marker for marker in reading["not_heard"] if marker.lower() != "none"]
        try:
            reading["not_heard"] = [float(marker) for marker in markers]
        except ValueError:
            raise InputError("--not-heard: give a number, such as -95, or none") from None
    return reading


def pairs(flag: str, values: list[str], shape: str) -> list[tuple[str, str]]:
    """Split each `KEY=VALUE` of a repeated option."""
    for value in values:
        if "=" not in value:
            raise InputError(f"{flag}: write {shape}, not {value!r}")
    return [(key.strip(), value.strip()) for key, _, value in (v.partition("=") for v in values)]
