"""`doorwave export`."""

from pathlib import Path
from typing import Annotated

import typer

from doorwave.commands.options import Force, OpenDoors, ScenarioName, door_names


def command(
    scenario: ScenarioName,
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder for the scene.")],
    open_doors: OpenDoors = None,
    force: Force = False,
) -> None:
    """Write one door state as a Sionna RT scene."""
    import scenarios
    from doorwave.terminal import console
    from simulator.propagation.sionna import export_sionna

    loaded = scenarios.load(scenario)
    export_sionna(loaded, output, door_names(open_doors, loaded.door_names) or (), force=force)
    console.print(f"Wrote {output}; load_scene.py there loads it")
