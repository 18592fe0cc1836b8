"""`doorwave edit`."""

from pathlib import Path
from typing import Annotated

import typer

from doorwave.commands import table_options
from doorwave.commands.table_options import reading_options


def command(
    source: Annotated[
        Path | None,
        typer.Argument(
            metavar="[SCENARIO|PICTURE]", help="A scenario to correct, or a picture to draw over."
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="SCENARIO.toml", help="Save to this new file instead."
        ),
    ] = None,
    scale: Annotated[
        float | None,
        typer.Option(min=1e-6, max=1e3, metavar="METRES", help="The picture's metres per pixel."),
    ] = None,
    survey: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="A survey whose points to show.")
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="PORT", help="The local port to listen on."),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
    columns: table_options.Columns = None,
    xy_scale: table_options.XyScale = None,
    sheet: table_options.Sheet = None,
    decimal: table_options.Decimal = None,
    encoding: table_options.Encoding = None,
) -> None:
    """Draw or correct a floor plan in the browser, with a live radio map."""
    from doorwave.editor import edit

    reading, points = reading_options(locals()), None
    if survey is not None:
        from doorwave.tables import read_points

        points = read_points(survey, **reading)
    edit(source, output=output, scale=scale, survey=points, port=port, browser=browser)
