"""`doorwave paths`."""

from pathlib import Path
from typing import Annotated

import typer

from doorwave.commands.options import Force, OpenDoors, ScenarioName, door_names
from doorwave.figures import check_picture
from doorwave_base.errors import InputError


def command(
    scenario: ScenarioName,
    ap: Annotated[str, typer.Option(help="The access point.")],
    at: Annotated[str, typer.Option(metavar="X,Y[,Z]", help="The receiver's position.")],
    open_doors: OpenDoors = None,
    most: Annotated[int, typer.Option(min=1, max=50, help="How many paths to show.")] = 6,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Draw them too (.png, .svg, .pdf).")
    ] = None,
    force: Force = False,
) -> None:
    """Show the strongest paths of one link, with their mechanisms and doors."""
    import scenarios
    from doorwave.paths import link_paths

    if output:
        check_picture(output)
    loaded = scenarios.load(scenario)
    opened = door_names(open_doors, loaded.door_names) or ()
    link = link_paths(loaded, ap, _position(at), open_doors=opened, most=most)
    if output:
        link.save(output, force=force)
    typer.echo(link)


def _position(text: str) -> list[float]:
    try:
        return [float(number) for number in text.split(",")]
    except ValueError:
        raise InputError(f"--at: write X,Y or X,Y,Z in metres, not {text!r}") from None
