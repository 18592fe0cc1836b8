"""`doorwave map`."""

from pathlib import Path
from typing import Annotated

import typer

from doorwave.commands import table_options
from doorwave.commands.options import Force, OpenDoors, ScenarioName, Workers, door_names
from doorwave.commands.table_options import reading_options


def command(
    scenario: ScenarioName,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="A table (.csv, .parquet) or picture (.png, .svg)."),
    ],
    points: Annotated[
        Path | None, typer.Option(help="A table with x, y, and z or floor.", show_default="a grid")
    ] = None,
    open_doors: OpenDoors = None,
    ap: Annotated[
        str | None, typer.Option(help="Just this access point.", show_default="all, or strongest")
    ] = None,
    spacing: Annotated[
        float | None, typer.Option(min=0.01, max=100, help="Of the grid, in metres.")
    ] = None,
    height: Annotated[
        float | None,
        typer.Option(min=0, help="Above the floor, without z.", show_default="the survey's"),
    ] = None,
    workers: Workers = None,
    force: Force = False,
    columns: table_options.Columns = None,
    ignore: table_options.Ignore = None,
    sheet: table_options.Sheet = None,
    decimal: table_options.Decimal = None,
    encoding: table_options.Encoding = None,
    xy_scale: table_options.XyScale = None,
) -> None:
    """Write the mean received power, without shadowing or noise."""
    import scenarios
    from doorwave.maps import write_map
    from doorwave.terminal import console, progress

    reading = reading_options(locals())
    loaded, table = scenarios.load(scenario), None
    if points is not None:
        from doorwave.tables import read_points

        table = read_points(points, **reading)
    with progress("Tracing") as advance:
        write_map(
            loaded,
            output,
            table,
            open_doors=door_names(open_doors, loaded.door_names),
            ap=ap,
            spacing=spacing,
            height=height,
            force=force,
            inputs=[points],
            workers=workers,
            progress=advance,
        )
    console.print(f"Wrote {output}")
