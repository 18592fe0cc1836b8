"""`doorwave import`: a drawing to a scenario."""

from pathlib import Path
from typing import Annotated, Any

import typer

from doorwave.commands import table_options
from doorwave.commands.options import Force
from doorwave.commands.table_options import Reading, pairs, reading_options
from doorwave_base.errors import InputError


def command(
    drawing: Annotated[
        Path,
        typer.Argument(help="An image, PDF, SVG, ROS map (.yaml), DXF, GeoJSON, OSM or IMDF file."),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The scenario file, .toml.")],
    scale: Annotated[
        str | None,
        typer.Option(
            metavar="METRES_PER_PIXEL|1:N",
            help="Metres for each pixel or other unit of the drawing, or its scale on paper.",
        ),
    ] = None,
    known_length: Annotated[
        str | None,
        typer.Option(
            metavar="[X0,Y0,X1,Y1,]METRES",
            help="In place of --scale: the walls' longer side, or from one pixel to another.",
        ),
    ] = None,
    page: Annotated[int, typer.Option(help="Of a PDF file.")] = 1,
    picture: Annotated[
        Path | None,
        typer.Option(help="Where to draw what was understood.", show_default="OUTPUT as .png"),
    ] = None,
    units: Annotated[
        str | None, typer.Option(metavar="mm|cm|m|in|ft", help="In place of the file's own unit.")
    ] = None,
    layers: Annotated[
        list[str] | None,
        typer.Option(
            "--layer",
            metavar="NAME=USE",
            help="In place of a guess: a material (brick, brick:0.2), a loss (6dB), or wall, room, "
            "door, window, opening, column, furniture, stairs, void, access-point or ignore. "
            "* is a wildcard.",
        ),
    ] = None,
    levels: Annotated[
        list[int] | None, typer.Option("--level", help="A level to import.", show_default="all")
    ] = None,
    mirror: Annotated[bool, typer.Option("--mirror", help="Flip x, before turning.")] = False,
    rotate_deg: Annotated[
        float, typer.Option("--rotate", help="Degrees anticlockwise, before the shift.")
    ] = 0.0,
    shift: Annotated[
        str, typer.Option(metavar="DX,DY", help="Added to the drawing, in metres.")
    ] = "0,0",
    crop: Annotated[
        str | None,
        typer.Option(metavar="X0,Y0,X1,Y1", help="The box to keep, in metres after the shift."),
    ] = None,
    floors: Annotated[
        list[str] | None,
        typer.Option(
            "--floor",
            metavar="X0,Y0,X1,Y1[,DX,DY[,DEGREES]]",
            help="The box round each floor drawn on the sheet, from the lowest up, and its move.",
        ),
    ] = None,
    access_points: Annotated[
        str | None,
        typer.Option(
            metavar="TABLE|COUNT", help="A table with name, x and y, or how many to place."
        ),
    ] = None,
    ceiling_height: Annotated[float, typer.Option(help="Of each storey, in metres.")] = 3.0,
    max_thickness: Annotated[
        float, typer.Option(help="Lines this close, in metres, are faces of one wall.")
    ] = 0.65,
    gap_doors: Annotated[
        bool | None,
        typer.Option(
            help="Put a moving door in each unmarked gap, or nothing.",
            show_default="an open doorway",
        ),
    ] = None,
    force: Force = False,
    columns: table_options.Columns = None,
    ignore: table_options.Ignore = None,
    sheet: table_options.Sheet = None,
    decimal: table_options.Decimal = None,
    encoding: table_options.Encoding = None,
    xy_scale: table_options.XyScale = None,
) -> None:
    """Turn a DXF, GeoJSON or IMDF floor plan into a scenario, and draw what was understood."""
    from doorwave.importing import write_imported
    from doorwave.terminal import console, progress
    from doorwave_base.output import refuse_existing
    from simulator.plan.importing import import_plan

    reading = reading_options(locals())
    refuse_existing(output, force)  # before the long work
    with progress(f"Importing {drawing.name}") as advance:
        imported = import_plan(
            drawing,
            scale=scale,
            known_length=_numbers("--known-length", known_length, 1, 5) if known_length else None,
            units=units,
            page=page,
            mirror=mirror,
            rotate_deg=rotate_deg,
            floors=[_numbers("--floor", box, 4, 6, 7) for box in floors or ()],
            layers=dict(pairs("--layer", layers or [], "NAME=USE")),
            levels=levels or (),
            shift=_numbers("--shift", shift, 2),
            crop=_numbers("--crop", crop, 4) if crop else None,
            access_points=_access_points(access_points, reading),
            ceiling_height=ceiling_height,
            max_thickness=max_thickness,
            gap_doors=gap_doors,
            progress=advance,
        )
    picture = write_imported(imported, output, picture=picture, force=force)
    console.print(imported.summary(guesses=False))
    console.print(f"Wrote {output}. Check it against {picture}; --layer corrects a guess.")


def _numbers(flag: str, text: str, *counts: int) -> Any:
    try:
        numbers = tuple(map(float, text.strip("()").replace(",", " ").split()))
    except ValueError:
        numbers = ()
    if len(numbers) not in counts:
        count = " or ".join(map(str, counts))
        raise InputError(f"{flag}: give {count} numbers with commas between them, not {text!r}")
    return numbers


def _access_points(given: str | None, reading: Reading) -> Any:
    if given is None or given.isdecimal():
        return given and int(given)
    from doorwave.tables import read_access_points

    return read_access_points(given, **reading)
