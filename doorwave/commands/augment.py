"""`doorwave augment`: a dense training table from a scenario and a short survey."""

from pathlib import Path
from typing import Annotated

import typer

from doorwave.commands import table_options
from doorwave.commands.options import Force, ScenarioName, Seed, Workers
from doorwave.commands.table_options import reading_options


def command(
    scenario: ScenarioName,
    survey: Annotated[Path, typer.Argument(metavar="SURVEY", help="Real scans with x and y.")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="TABLE", help=".csv, .csv.gz, .parquet or .xlsx"),
    ],
    points: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="Where to scan.", show_default="the surveyed area"),
    ] = None,
    whole_building: Annotated[
        bool, typer.Option("--whole-building", help="Cover every floor, surveyed or not.")
    ] = False,
    spacing: Annotated[
        float | None,
        typer.Option(metavar="METRES", help="Of the grid.", show_default="by the survey's size"),
    ] = None,
    scans: Annotated[int, typer.Option(min=1, metavar="N", help="Scans at each point.")] = 40,
    seed: Seed = 0,
    workers: Workers = None,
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
    """Make a dense training table for any learner, from a floor plan and a short survey."""
    from doorwave.tables import read_points, read_scans, table_format, write_table
    from doorwave.terminal import console, progress
    from doorwave_base.output import new_file

    reading = reading_options(locals())
    table_format(output)
    with new_file(output, force, inputs=[survey, *filter(None, [points])]) as path:
        import scenarios
        from simulator.calibration import augment

        given, real = scenarios.load(scenario), read_scans(survey, **reading)
        targets = read_points(points, xy_scale=xy_scale) if points else None
        with progress("Calibrating") as advance:
            table = augment(
                given,
                real,
                targets,
                whole_building=whole_building,
                spacing=spacing,
                scans=scans,
                seed=seed,
                workers=workers,
                progress=advance,
            )
        write_table(table, path)
    console.print(f"Wrote {output}: {len(table):,} scans at {len(table) // scans:,} points")
