"""`doorwave paths`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from doorwave.commands.options import Force, OpenDoors, ScenarioName, open_doors
from doorwave.figures import check_picture
from doorwave_base.errors import InputError


def command(
    scenario: ScenarioName,
    ap: Annotated[str, typer.Option(help="The access point.")],
    at: Annotated[str, typer.Option(metavar="X,Y[,Z]", help="The receiver; z is 1.5 if left out.")],
    doors: OpenDoors = None,
    most: Annotated[int, typer.Option(min=1, max=50, help="How many paths to show.")] = 6,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Draw them too (.png, .svg, .pdf).")
    ] = None,
    force: Force = False,
) -> None:
    """Show the strongest paths of one link, with their mechanisms and doors."""
    import scenarios
    from doorwave_base.output import new_file
    from simulator import trace

    if output:
        check_picture(output)
    site = scenarios.load(scenario)
    is_open = site.door_state(open_doors(doors, site.door_names))
    point, number = _position(at), site.ap_index(ap)
    with new_file(output, force) if output else nullcontext() as scratch:
        radio_map = trace(site, [point])
        paths = radio_map.paths(0, ap, is_open, most)
        title = f"{ap} to ({at}): {radio_map.rss_array(is_open)[0, 0, number]:.1f} dBm"
        typer.echo(title)
        for path in paths:
            via = " ".join(f"({x:z.2f}, {y:z.2f})" for x, y in path.corners[1:-1])
            notes = (via and f"via {via}", ", ".join(f"door {name}" for name in path.doors))
            mechanism = path.mechanism.replace("_", " ")
            typer.echo(f"{path.power_dbm:7.1f} dBm  {mechanism:14}{'; '.join(filter(None, notes))}")
        if scratch:
            from doorwave.figures.plan import paths_figure, save_picture

            floor = int(site.floor_at(point[2]))
            save_picture(paths_figure(site, floor, paths, is_open, title), scratch)


def _position(text: str) -> list[float]:
    try:
        x, y, *z = map(float, text.split(","))
        (height,) = z or [1.5]
    except ValueError:
        raise InputError(f"--at: write X,Y or X,Y,Z in metres, not {text!r}") from None
    return [x, y, height]
