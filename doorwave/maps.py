"""A scenario's radio map in one door state, as a table or a picture."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from doorwave.figures import PICTURES
from doorwave_base.errors import InputError
from doorwave_base.names import name_key
from doorwave_base.output import Inputs, new_file
from doorwave_base.progress import Progress
from simulator import Scenario, trace
from simulator.plan.floors import floor_area, grid
from simulator.plan.heights import table_points

if TYPE_CHECKING:  # a picture is drawn without pandas, which is slow to import
    import pandas as pd

PICTURE_POINTS = 8_000  # smooth at a page's width, and traced in a fraction of a second
TABLE_SPACING = 1.0
MAX_GRID_POINTS = 1_000_000  # more than a picture has pixels, or a spreadsheet rows
MAX_LINKS = 20_000_000  # a few minutes of tracing, and a few gigabytes
DOOR_COLUMN = "door:"


def map_table(
    scenario: Scenario,
    points: "pd.DataFrame | None" = None,
    *,
    open_doors: Iterable[str] | None = None,
    ap: str | None = None,
    spacing: float | None = None,
    height: float | None = None,
    workers: int | None = None,
    progress: Progress = None,
) -> "pd.DataFrame":
    """The mean received power at some points, without shadowing or noise.

    Parameters
    ----------
    scenario
        The building and its access points.
    points
        A table with `x` and `y`, and perhaps `z` and `floor`, as `read_points` gives it. A column
        `door:NAME` sets that door's state for each row. The default is a grid on every floor.
    open_doors
        Names of the doors that are open. This overrides the `door:NAME` columns.
    ap
        Just this access point.
    spacing
        Of the grid, in metres; 1 by default.
    height
        Above the floor, for points without `z`. The default is the survey's.
    workers
        Threads to use; all cores by default.
    progress
        Called with the steps done and the steps in all.

    Returns
    -------
    pandas.DataFrame
        The points' own columns, and a column in dBm for each access point.
    """
    import pandas as pd

    scenario = with_one_access_point(scenario, ap)
    xyz = _positions(scenario, points, spacing, height, default_spacing=TABLE_SPACING)
    if points is None:
        points = pd.DataFrame(xyz, columns=["x", "y", "z"])
        if len(scenario.floors) > 1:
            points["floor"] = scenario.floor_at(xyz[:, 2])
    points, door_open = _door_states(scenario, points, open_doors)
    radio_map = trace(scenario, xyz, workers=workers, progress=progress)
    rss = radio_map.rss_at(np.arange(len(xyz)), door_open).astype(float).round(3)
    replaced = set(map(name_key, scenario.ap_names))
    kept = points[[column for column in points.columns if name_key(str(column)) not in replaced]]
    return pd.concat([kept, pd.DataFrame(rss, points.index, scenario.ap_names)], axis=1)


def write_map(
    scenario: Scenario,
    path: str | PathLike[str],
    points: "pd.DataFrame | None" = None,
    *,
    open_doors: Iterable[str] | None = None,
    ap: str | None = None,
    spacing: float | None = None,
    height: float | None = None,
    force: bool = False,
    inputs: Inputs = (),
    workers: int | None = None,
    progress: Progress = None,
) -> None:
    """Save the mean received power as a table or a picture.

    Parameters
    ----------
    scenario, points, open_doors, ap, spacing, height, workers, progress
        As for `map_table`. Without `ap`, a picture shows the strongest access point.
    path
        A table (`.csv`, `.parquet`, `.xlsx`) or a picture (`.png`, `.svg`, `.pdf`, `.jpg`).
    force
        Replace the file if it exists.
    inputs
        Files that must not be replaced, even with `force`.
    """
    is_picture = Path(path).suffix.lower() in PICTURES
    if not is_picture:
        _check_table_name(path)
    with new_file(path, force, inputs=inputs) as scratch:
        if is_picture:
            from doorwave.figures.plan import map_figure
            from doorwave.figures.style import save_picture

            scenario = with_one_access_point(scenario, ap)
            smooth = (floor_area(scenario) / PICTURE_POINTS) ** 0.5
            xyz = _positions(scenario, points, spacing, height, default_spacing=smooth)
            door_open = _one_door_state(scenario, points, open_doors)
            radio_map = trace(scenario, xyz, workers=workers, progress=progress)
            strongest = radio_map.rss_array(door_open)[0].max(axis=1)
            transmitter = None if ap is None else scenario.ap_names[0]
            save_picture(map_figure(radio_map, strongest, door_open, transmitter), scratch)
        else:
            from doorwave.tables import write_table

            table = map_table(
                scenario,
                points,
                open_doors=open_doors,
                ap=ap,
                spacing=spacing,
                height=height,
                workers=workers,
                progress=progress,
            )
            write_table(table, scratch)


def _check_table_name(path: str | PathLike[str]) -> None:
    from doorwave.tables import table_format

    try:
        table_format(path)
    except InputError as error:
        raise InputError(f"{error}; a picture's in one of {', '.join(PICTURES)}") from None


def with_one_access_point(scenario: Scenario, name: str | None) -> Scenario:
    """The scenario without its other access points, which then need no tracing."""
    if name is None:
        return scenario
    chosen = scenario.access_points[scenario.ap_index(name)]
    return scenario.model_copy(update={"access_points": (chosen,)})


def _positions(
    scenario: Scenario,
    points: "pd.DataFrame | None",
    spacing: float | None,
    height: float | None,
    default_spacing: float,
) -> NDArray[np.float64]:
    """The table's points, or else a grid, as (point, xyz)."""
    if points is None:
        spacing = default_spacing if spacing is None else spacing
        height = scenario.survey.height if height is None else height
        xyz, remedy = _grid(scenario, spacing, height), "raise `spacing`"
    elif spacing is not None:
        raise InputError("`spacing` is for a grid; give either it or `points`")
    else:
        xy, z, floor = points[["x", "y"]], points.get("z"), points.get("floor")
        xyz, remedy = table_points(scenario, xy, z, floor, height=height), "use fewer `points`"
    if len(xyz) * (aps := len(scenario.access_points)) > MAX_LINKS:
        raise InputError(
            f"{len(xyz):,} points and {aps:,} access points make {len(xyz) * aps:,} links, and a "
            f"map's limit is {MAX_LINKS:,}; {remedy}, or choose one `ap`"
        )
    return xyz


def _grid(scenario: Scenario, spacing: float, height: float) -> NDArray[np.float64]:
    if len(scenario.floors) > 1 and height >= scenario.ceiling_height:
        raise InputError(
            f"`height` counts from each floor, so it must be under {scenario.ceiling_height:g} m"
        )
    xyz = grid(scenario, spacing, height, max_points=MAX_GRID_POINTS)
    if not len(xyz):
        raise InputError(f"a grid of {spacing:g} m puts no point inside; lower `spacing`")
    return xyz


def _one_door_state(
    scenario: Scenario, points: "pd.DataFrame | None", open_doors: Iterable[str] | None
) -> NDArray[np.bool_]:
    if points is None:
        return scenario.door_state(open_doors or ())
    _, states = _door_states(scenario, points, open_doors)
    if (states != states[0]).any():
        raise InputError("a picture shows one door state, and the rows differ; give `open_doors`")
    return states[0]


def _door_states(
    scenario: Scenario, points: "pd.DataFrame", open_doors: Iterable[str] | None
) -> tuple["pd.DataFrame", NDArray[np.bool_]]:
    """Each row's door state, and the table with its `door:NAME` columns made to agree."""
    chosen = scenario.door_state(open_doors or ())
    states, points = np.tile(chosen, (len(points), 1)), points.copy()
    for column in points.columns:
        if not str(column).lower().startswith(DOOR_COLUMN):
            continue
        door = scenario.door_index(column[len(DOOR_COLUMN) :])
        if open_doors is not None:
            points[column] = int(chosen[door])
        elif points[column].isin([0, 1]).all():
            states[:, door] = points[column]
        else:
            raise InputError(f"column {column!r} must hold 0 or 1; or give `open_doors`")
    return points, states
