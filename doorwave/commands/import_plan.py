"""`doorwave import`: a drawing to a scenario."""

from pathlib import Path
from typing import Annotated, Any

import typer

from doorwave.commands import table_options
from doorwave.commands.options import Force
from doorwave.commands.table_options import Reading, pairs, reading_options
from doorwave.file_names import check_scenario_name
from doorwave_base.errors import InputError


def command(
    drawing: Annotated[
        Path,
        typer.Argument(help="An image, PDF, SVG, ROS map (.yaml), DXF, GeoJSON, OSM or IMDF file."),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The .toml file to write.")],
    scale: Annotated[
        str | None,
        typer.Option(
            metavar="METRES_PER_PIXEL|1:N",
            help="Metres per pixel, or the scale on paper, such as 1:100.",
        ),
    ] = None,
    known_length: Annotated[
        str | None,
        typer.Option(
            metavar="[X0,Y0,X1,Y1,]METRES",
            help="A true length, in place of --scale: the building's longer side, or the distance "
            "between two pixels.",
        ),
    ] = None,
    page: Annotated[int, typer.Option(help="The page of a PDF file.")] = 1,
    picture: Annotated[
        Path | None,
        typer.Option(help="Where to write the preview.", show_default="OUTPUT as .png"),
    ] = None,
    units: Annotated[
        str | None,
        typer.Option(
            metavar="mm|cm|dm|m|in|ft",
            help="The unit of a CAD drawing or map, if the file has it wrong.",
        ),
    ] = None,
    layers: Annotated[
        list[str] | None,
        typer.Option(
            "--layer",
            metavar="NAME=USE",
            help="Say what a layer holds. USE is a material (brick, or brick:0.2 with a "
            "thickness), a loss (6dB), or one of wall, room, door, window, opening, column, "
            "furniture, stairs, void, access-point and ignore. Join them as in door:wood. In NAME, "
            "* is a wildcard. Repeatable.",
        ),
    ] = None,
    levels: Annotated[
        list[int] | None,
        typer.Option(
            "--level", metavar="N", help="A level to import. Repeatable.", show_default="all"
        ),
    ] = None,
    mirror: Annotated[bool, typer.Option("--mirror", help="Flip x. This is done first.")] = False,
    rotate_deg: Annotated[
        float,
        typer.Option(
            "--rotate",
            metavar="DEGREES",
            help="Turn anticlockwise about the origin. This is done second.",
        ),
    ] = 0.0,
    shift: Annotated[
        str, typer.Option(metavar="DX,DY", help="Move by this many metres. This is done last.")
    ] = "0,0",
    crop: Annotated[
        str | None,
        typer.Option(metavar="X0,Y0,X1,Y1", help="The part to keep, in metres after the shift."),
    ] = None,
    floors: Annotated[
        list[str] | None,
        typer.Option(
            "--floor",
            metavar="X0,Y0,X1,Y1[,DX,DY[,DEGREES]]",
            help="If the floors are drawn side by side, give a box round each, from the lowest "
            "up. DX, DY and DEGREES move it by hand.",
        ),
    ] = None,
    access_points: Annotated[
        str | None,
        typer.Option(
            metavar="TABLE|COUNT",
            help="A table with name, x and y, or how many to spread evenly.",
        ),
    ] = None,
    ceiling_height: Annotated[
        float, typer.Option(help="The height of each floor, in metres.")
    ] = 3.0,
    max_thickness: Annotated[
        float,
        typer.Option(help="The thickest wall, in metres. Closer parallel lines are one wall."),
    ] = 0.65,
    gap_doors: Annotated[
        bool | None,
        typer.Option(
            help="Put a moving door in each gap that has no door symbol, or leave it empty.",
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
    """Turn a picture, CAD drawing or map of a building into a scenario, with a preview."""
    from doorwave.importing import write_imported
    from doorwave.terminal import console, progress
    from doorwave_base.output import refuse_existing
    from simulator.plan.importing import import_plan

    reading = reading_options(locals())
    check_scenario_name(output)  # before the long work
    refuse_existing(output, force)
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
    console.print(f"Wrote {output}. Check it in {picture}, and correct it with doorwave edit.")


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
