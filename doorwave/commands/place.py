"""`doorwave place`: positions for access points."""

from pathlib import Path
from typing import Annotated

import typer

from doorwave.commands.options import Force, ScenarioName, Workers
from doorwave.file_names import check_scenario_name


def command(
    scenario: ScenarioName,
    count: Annotated[int, typer.Option(min=1, metavar="N", help="How many to place.")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="SCENARIO.toml", help="The scenario file to write."),
    ],
    keep: Annotated[
        bool, typer.Option("--keep", help="Keep the scenario's access points, and add to them.")
    ] = False,
    coverage_dbm: Annotated[
        float, typer.Option(help="The weakest power that counts as covered.")
    ] = -67.0,
    workers: Workers = None,
    force: Force = False,
) -> None:
    """Place access points for coverage and low localization error, whichever doors are open."""
    from doorwave.terminal import console, progress
    from doorwave_base.output import new_file

    check_scenario_name(output)
    with new_file(output, force) as path:
        import scenarios
        from doorwave.picture_paths import for_saving_as
        from scenarios.placement import place

        with progress("Trying positions") as advance:
            result = place(
                scenarios.load(scenario),
                count,
                keep=keep,
                coverage_dbm=coverage_dbm,
                workers=workers,
                progress=advance,
            )
        for_saving_as(result.scenario, scenario, output).save(path)
    typer.echo(f"{'name':<6}" + "".join(f" {f'{axis} (m)':>9}" for axis in "xyz"))
    for ap in result.scenario.access_points[-count:]:
        typer.echo(f"{ap.name:<6}" + "".join(f" {value:9.2f}" for value in ap.position))
    typer.echo(f"Covered at {coverage_dbm:g} dBm: {result.coverage:.1%} of the floor area.")
    typer.echo(f"Expected error, for ranking layouts: {result.expected_error_m:.1f} m.")
    console.print(f"Wrote {output}")
