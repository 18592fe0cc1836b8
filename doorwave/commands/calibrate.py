"""`doorwave calibrate`: a scenario fitted to a survey."""

from pathlib import Path
from typing import Annotated

import typer

from doorwave.commands import table_options
from doorwave.commands.options import Force, ScenarioName, Workers
from doorwave.commands.table_options import reading_options
from doorwave.file_names import check_scenario_name


def command(
    scenario: ScenarioName,
    survey: Annotated[Path, typer.Argument(metavar="SURVEY", help="Scans with x and y.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="SCENARIO.toml", help="The fitted scenario.")
    ],
    residual: Annotated[
        bool, typer.Option(help="Keep a smooth correction for what the physics leaves unexplained.")
    ] = True,
    align: Annotated[
        bool, typer.Option(help="Shift, turn, mirror and scale the scenario to fit the survey.")
    ] = True,
    move_access_points: Annotated[
        bool, typer.Option(help="Move those that the survey shows to stand elsewhere.")
    ] = True,
    add_access_points: Annotated[
        bool, typer.Option(help="Add those that the survey heard and the scenario lacks.")
    ] = True,
    workers: Workers = None,
    force: Force = False,
    columns: table_options.Columns = None,
    ignore: table_options.Ignore = None,
    sheet: table_options.Sheet = None,
    decimal: table_options.Decimal = None,
    encoding: table_options.Encoding = None,
    xy_scale: table_options.XyScale = None,
    signal: table_options.Signal = None,
    not_heard: table_options.NotHeard = None,
    rss_unit: table_options.RssUnit = None,
    positions: table_options.Positions = None,
    time_format: table_options.TimeFormat = None,
) -> None:
    """Fit a scenario to a survey: its coordinates, access points, losses, devices and noise."""
    from doorwave.terminal import console, progress
    from doorwave_base.output import new_file

    reading = reading_options(locals())
    check_scenario_name(output)
    with new_file(output, force, inputs=[survey]) as path:
        import scenarios
        from doorwave.picture_paths import for_saving_as
        from doorwave.tables import read_scans
        from doorwave.tables.reading import naming
        from simulator.calibration import calibrate

        given, scans = scenarios.load(scenario), read_scans(survey, **reading)
        with naming(survey), progress("Calibrating") as advance:
            result = calibrate(
                given,
                scans,
                residual=residual,
                align=align,
                move_access_points=move_access_points,
                add_access_points=add_access_points,
                workers=workers,
                progress=advance,
            )
        for_saving_as(result.scenario, scenario, output).save(path)
    typer.echo(result.summary(findings=False))  # they were printed as notes
    console.print(f"Wrote {output}")
