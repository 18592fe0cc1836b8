"""`doorwave export`."""

from pathlib import Path
from typing import Annotated

import typer

from doorwave.commands.options import Force, OpenDoors, ScenarioName, open_doors


def command(
    scenario: ScenarioName,
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder for the scene.")],
    doors: OpenDoors = None,
    force: Force = False,
) -> None:
    """Write one door state as a Sionna RT scene."""
    import scenarios
    from doorwave.terminal import console
    from doorwave_base.output import new_folder
    from simulator.propagation.sionna import FILES, export_scene

    site = scenarios.load(scenario)
    is_open = site.door_state(open_doors(doors, site.door_names))
    with new_folder(output, force, FILES) as scratch:
        export_scene(site, is_open, scratch)
    console.print(f"Wrote {output}; load_scene.py there loads it")
