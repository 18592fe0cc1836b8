"""`doorwave export`."""

from pathlib import Path
from typing import Annotated

import typer

from doorwave.commands.options import Force, OpenDoors, ScenarioName, door_names


def command(
    scenario: ScenarioName,
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder for the scene.")],
    open_doors: OpenDoors = None,
    geometry_only: Annotated[
        bool,
        typer.Option("--geometry-only", help="Leave out clutter loss and a residual, if any."),
    ] = False,
    force: Force = False,
) -> None:
    """Write one door state as a Sionna RT scene."""
    import scenarios
    from doorwave.terminal import console
    from simulator.propagation.sionna import export_sionna

    loaded = scenarios.load(scenario)
    names = door_names(open_doors, loaded.door_names) or ()
    export_sionna(loaded, output, names, geometry_only=geometry_only, force=force)
    console.print(f"Wrote {output}; load_scene.py there loads it")
