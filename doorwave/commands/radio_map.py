"""`doorwave map`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from doorwave.commands import table_options
from doorwave.commands.options import Force, OpenDoors, ScenarioName, Workers, open_doors
from doorwave.commands.table_options import reading_options
from doorwave.figures import PICTURES
from doorwave_base.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from simulator import RadioMap, Scenario

PICTURE_POINTS = 8_000
TABLE_SPACING = 1.0


def command(
    scenario: ScenarioName,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="A table (.csv, .parquet) or picture (.png, .svg)."),
    ],
    points: Annotated[
        Path | None, typer.Option(help="A table with x, y, and z or floor.", show_default="a grid")
    ] = None,
    doors: OpenDoors = None,
    ap: Annotated[
        str | None, typer.Option(help="Just this access point.", show_default="all, or strongest")
    ] = None,
    spacing: Annotated[
        float | None, typer.Option(min=0.01, max=100, help="Of the grid, in metres.")
    ] = None,
    height: Annotated[float, typer.Option(min=0, help="Above the floor, without z.")] = 1.5,
    workers: Workers = None,
    force: Force = False,
    columns: table_options.Columns = None,
    ignore: table_options.Ignore = None,
    sheet: table_options.Sheet = None,
    decimal: table_options.Decimal = None,
    encoding: table_options.Encoding = None,
) -> None:
    """Write the mean received power, without shadowing or noise."""
    import scenarios
    from doorwave.terminal import console, progress
    from doorwave_base.output import new_file, refuse_input
    from simulator import trace

    reading = reading_options(locals())
    refuse_input(output, points)
    site = scenarios.load(scenario)
    is_open = site.door_state(open_doors(doors, site.door_names))
    if ap is not None:
        site = site.replace(access_points=[site.access_points[site.ap_index(ap)]])
    is_picture = output.suffix.lower() in PICTURES
    if not is_picture:
        _check_table_name(output)
    table = None
    if points is None:
        xyz = _grid(site, spacing, height, is_picture)
    else:
        from doorwave.tables import read_points

        table = read_points(points, **reading)
        xyz = table[["x", "y"]].assign(z=_heights(site, table, height)).to_numpy(float)
    with new_file(output, force) as scratch:
        with progress("Tracing") as advance:
            radio_map = trace(site, xyz, workers=workers, progress=advance)
        if is_picture:
            from doorwave.figures.plan import map_figure, save_picture

            title = f"{site.name}: {ap or 'strongest access point'}, {is_open.sum()} doors open"
            strongest = radio_map.rss_array(is_open)[0].max(axis=1)
            save_picture(map_figure(radio_map, strongest, is_open, title), scratch)
        else:
            from doorwave.tables import write_table

            write_table(_with_power(table, radio_map, is_open.tolist(), doors is not None), scratch)
    console.print(f"Wrote {output}")


def _check_table_name(output: Path) -> None:
    from doorwave.tables import table_format

    try:
        table_format(output)
    except ValueError as error:
        raise InputError(f"{error}; a picture's in one of {', '.join(PICTURES)}") from None


def _grid(site: "Scenario", spacing: float | None, height: float, is_picture: bool) -> "np.ndarray":
    from simulator.plan.floors import floor_area, grid

    if spacing is None:
        spacing = (floor_area(site) / PICTURE_POINTS) ** 0.5 if is_picture else TABLE_SPACING
    if not len(xyz := grid(site, spacing, height)):
        raise InputError(f"a spacing of {spacing:g} m puts no point inside; lower --spacing")
    return xyz


def _heights(site: "Scenario", table: "pd.DataFrame", height: float) -> "pd.Series | float":
    if "z" in table:
        return table.z
    return table.get("floor", site.floors[0]) * site.ceiling_height + height


def _with_power(
    table: "pd.DataFrame | None", radio_map: "RadioMap", is_open: list[bool], chosen: bool
) -> "pd.DataFrame":
    """The table's own `door:NAME` columns give each row's state, unless one was `chosen`."""
    import numpy as np
    import pandas as pd

    site = radio_map.scenario
    if table is None:
        table = pd.DataFrame(radio_map.points, columns=["x", "y", "z"])
        if len(site.floors) > 1:
            table["floor"] = site.floor_at(table.z)
    states = np.tile(np.array(is_open, bool), (len(table), 1))
    for column in (name for name in table.columns if name.lower().startswith("door:")):
        door = site.door_state([column[len("door:") :]]).argmax()
        if chosen:
            table[column] = int(is_open[door])
        elif table[column].isin([0, 1]).all():
            states[:, door] = table[column]
        else:
            raise InputError(f"column {column!r} must hold 0 or 1; or give the state with --open")
    rss = radio_map.rss_at(np.arange(len(table)), states).astype(float).round(3)
    names = {name.casefold() for name in site.ap_names}
    kept = table[[column for column in table.columns if column.casefold() not in names]]
    return pd.concat([kept, pd.DataFrame(rss, table.index, site.ap_names)], axis=1)
