"""`doorwave locate`: positions for a table of scans."""

from pathlib import Path
from typing import Annotated

import typer

from doorwave.commands import table_options
from doorwave.commands.options import Force
from doorwave.commands.table_options import reading_options

LENGTH_DECIMALS = 6  # a millimetre, even if the survey is in kilometres


def command(
    survey: Annotated[
        Path,
        typer.Argument(metavar="SURVEY", help="Scans with x and y, or a model from --save (.npz)."),
    ],
    scans: Annotated[Path, typer.Argument(metavar="SCANS", help="The scans to locate.")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="TABLE", help=".csv, .csv.gz, .parquet or .xlsx"),
    ],
    method: Annotated[
        str,
        typer.Option(
            "--method",
            "-m",
            metavar="NAME",
            help="joint, mf-nb, rssd-cs, wknn:k=5, package.module:Class, ...",
        ),
    ] = "joint",
    plan: Annotated[
        str | None, typer.Option(metavar="SCENARIO", help="A floor plan, for the joint localizer.")
    ] = None,
    walk: Annotated[
        bool, typer.Option("--walk", help="Follow each device through the scans' times.")
    ] = False,
    save: Annotated[
        Path | None, typer.Option(metavar="MODEL.npz", help="Keep the fitted joint localizer.")
    ] = None,
    force: Force = False,
    columns: table_options.Columns = None,
    ignore: table_options.Ignore = None,
    sheet: table_options.Sheet = None,
    decimal: table_options.Decimal = None,
    encoding: table_options.Encoding = None,
    signal: table_options.Signal = None,
    not_heard: table_options.NotHeard = None,
    time_format: table_options.TimeFormat = None,
    xy_scale: table_options.XyScale = None,
    rss_unit: table_options.RssUnit = None,
    positions: table_options.Positions = None,
) -> None:
    """Locate scans from a survey: a row for each burst, or for each scan without bursts."""
    from doorwave.locating import locate
    from doorwave.tables import table_format, write_table
    from doorwave.terminal import console, progress
    from doorwave_base.output import new_file

    reading = reading_options(locals())
    table_format(output)
    options = {"plan": plan, "walk": walk, "save": save, "force": force, **reading}
    with new_file(output, force, inputs=[survey, scans]) as path, progress("Locating") as advance:
        table = locate(survey, scans, method, progress=advance, **options)
        for name in {"x", "y", "radius"} & set(table):  # one at a time, to copy no more than that
            table[name] = table[name].round(LENGTH_DECIMALS)
        write_table(table, path)
    located = int(table["x"].notna().sum())
    kind = "bursts" if "burst" in table else "scans"
    console.print(f"Located {located:,} of {len(table):,} {kind}: {output}")
    if located < len(table):
        console.print("The others heard none of the survey's access points, and have no position.")
