"""A drawing to a scenario: read, scale, then find each storey's walls and doors."""

import math
from collections.abc import Collection, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from doorwave_base.errors import InputError, warn
from doorwave_base.progress import Progress
from doorwave_base.units import METRES_PER_UNIT, UNIT_NAMES
from simulator.plan.floors import floor_area
from simulator.plan.importing import access_points as aps
from simulator.plan.importing import storeys
from simulator.plan.importing.doors import Storey, with_doors
from simulator.plan.importing.drawing import Drawing, Shape
from simulator.plan.importing.entries import door_entries, wall_entries
from simulator.plan.importing.geojson import read_geojson
from simulator.plan.importing.guesses import guesses_about
from simulator.plan.importing.layers import LayerRules, quoted
from simulator.plan.importing.result import Imported
from simulator.plan.importing.symbols import with_stray_doors
from simulator.plan.importing.units import MAX_PLAN_SIZE, choose_unit, unit_named
from simulator.plan.importing.walls import wall_segments
from simulator.scenario.scenario import Scenario

SLAB = {"material": "concrete", "thickness": 0.2}  # floors and ceilings, as in most offices
MAX_AP_COUNT = 5000  # to spread; more is a mistyped number
# A larger default survey is thinned, so that `doorwave run` takes a minute or so.
MAX_SURVEY_POINTS = 1000
MAX_SURVEY_READINGS = 10_000_000


def import_plan(
    path: str | PathLike[str],
    *,
    units: str | None = None,
    layers: Mapping[str, str] | None = None,
    levels: Collection[int] = (),
    shift: tuple[float, float] = (0, 0),
    crop: storeys.Box | None = None,
    access_points: Sequence[Mapping[str, Any]] | int | None = None,
    ceiling_height: float = 3.0,
    max_thickness: float = 0.65,
    gap_doors: bool = True,
    progress: Progress = None,
) -> Imported:
    """Turn a DXF, GeoJSON or IMDF file into a scenario.

    Each guess that changes the result is raised as an `InputWarning`. Needs the `plans` extra.

    Parameters
    ----------
    path : path
        The drawing.
    units : {"mm", "cm", "dm", "m", "in", "ft"}, optional
        In place of the file's own unit of length.
    layers : dict, optional
        A use for each pattern of layer names, in place of the guess: a role such as `"door"` or
        `"ignore"`, a material such as `"brick:0.2"`, or a loss such as `"6dB"`.
    levels : list of int, optional
        The drawing's levels to import. The default is all.
    shift : (dx, dy)
        Added to the drawing, in metres. `crop` and `access_points` are in the shifted frame.
    crop : (x_min, y_min, x_max, y_max), optional
        The box to keep.
    access_points : list of dict or int, optional
        Rows with `x` and `y`, as from `read_access_points`, or how many to spread evenly. The
        default is those that the drawing marks, or else one for each 100 square metres.
    ceiling_height : float
        Of every storey, in metres.
    max_thickness : float
        Parallel lines this close, in metres, are the faces of one wall.
    gap_doors : bool
        Whether an unmarked gap of a door's width gets a door.
    progress : callable, optional
        Called with the floors done and the floors in all.

    Returns
    -------
    Imported
        Its `scenario`, and a `summary()` to check.

    Examples
    --------
    >>> scenario = dw.import_plan("studio.dxf", layers={"A-DOOR": "door:wood"}).scenario
    """
    path, rules = Path(path), LayerRules(layers or {})
    units = unit_named(units) if units else None
    _check_options(shift, crop, ceiling_height, max_thickness)
    if isinstance(access_points, int) and not 1 <= access_points <= MAX_AP_COUNT:
        raise InputError(f"`access_points`: give a table, or a count from 1 to {MAX_AP_COUNT:,}")
    try:
        drawing = _read(path, rules, units)
        unit = choose_unit(drawing, units)
        shapes = storeys.in_metres(drawing.shapes, METRES_PER_UNIT[unit], complex(*shift))
        by_level = _chosen(storeys.by_level(with_stray_doors(shapes)), levels, crop)
        lowest = min(by_level) if len(by_level) == 1 or min(by_level) > 0 else 0
        sources = {level - lowest: shapes for level, shapes in by_level.items()}
        built = {}
        for floor, shapes in sources.items():
            built[floor] = with_doors(wall_segments(shapes, max_thickness), shapes, gap_doors)
            if progress:
                progress(len(built), len(sources))
        scenario = _building(path, built, ceiling_height)

        guesses = list(guesses_about(drawing, scenario, built))
        if not (units or drawing.unit):
            guesses.append(f"The file gives no unit; its sizes suggest {UNIT_NAMES[unit]}.")
        if lowest:
            guesses.append(f"Level {lowest} is floor 0.")
        if access_points is None and not (access_points := aps.drawn(by_level) or None):
            guesses.append("Access points are spread evenly; give your own with `access_points`.")
        if access_points is None or isinstance(access_points, int):
            entries = aps.spread(scenario, access_points)
        else:
            rows = aps.projected(access_points, drawing.origin, complex(*shift))
            floors = {level: level - lowest for level in by_level}
            if len({row.get("floor") for row in rows}) == len(floors) == 1 and not levels:
                floors = {rows[0].get("floor", 0): 0}  # one storey, whatever its number
            entries = aps.within(aps.from_rows(rows, floors, ceiling_height), scenario, crop)
            if left_out := len(rows) - len(entries):
                guesses.append(f"Access points outside the crop or levels, left out: {left_out}.")
        if campaign := _thinned_survey(scenario, len(entries)):
            guesses.append("[survey] is thinned, so that simulating this large plan stays quick.")
        scenario = scenario.replace(access_points=entries, **campaign)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    for guess in guesses:
        warn(guess)
    note = f"Lengths are in {UNIT_NAMES[unit]}."
    if (origin := drawing.origin) is not None:
        note = f"x is east and y north of longitude {origin.real}, latitude {origin.imag}."
    return Imported(scenario, guesses, [note], drawing.layers, sources, built)


def _building(path: Path, built: dict[int, Storey], ceiling_height: float) -> Scenario:
    """The scenario, with a stand-in for the access point that every scenario needs."""
    walls = [wall for floor, storey in built.items() for wall in wall_entries(storey.walls, floor)]
    if not walls:
        raise InputError("no line is long enough to be a wall; check `units` and `layers`")
    stand_in = [*walls[0]["points"][0], walls[0].get("floor", 0) * ceiling_height]
    name = "".join(filter(str.isprintable, path.name.split(".")[0])).strip()[:200] or "plan"
    table = {"name": name, "ceiling_height": ceiling_height, "floor": SLAB, "ceiling": SLAB}
    table |= {"walls": walls, "doors": door_entries(built)}
    return Scenario.from_dict(table | {"access_points": [{"name": "ap", "position": stand_in}]})


def _check_options(
    shift: tuple[float, float],
    crop: storeys.Box | None,
    ceiling_height: float,
    max_thickness: float,
) -> None:
    if not np.isfinite([*shift, *(crop or ())]).all():
        raise InputError("`shift` and `crop` take finite numbers, in metres")
    if crop and not (crop[0] < crop[2] and crop[1] < crop[3]):
        raise InputError("`crop`: give X_MIN,Y_MIN,X_MAX,Y_MAX, each minimum below its maximum")
    if not 1 <= ceiling_height <= 100:
        raise InputError("`ceiling_height`: give 1 to 100 metres")
    if not 0.05 <= max_thickness <= 3:
        raise InputError("`max_thickness`: give 0.05 to 3 metres")


def _read(path: Path, rules: LayerRules, units: str | None) -> Drawing:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix == ".dxf":
        from simulator.plan.importing.dxf import read_dxf

        drawing = read_dxf(path, rules)
    elif suffix in (".geojson", ".json", ".zip", ".imdf") or path.is_dir():
        drawing = read_geojson(path, rules, units)
    else:
        raise InputError("give a .dxf or .geojson file, or IMDF; CAD programs save DWG as DXF")
    names = sorted({name for name, _ in drawing.layers})
    rules.check_all_matched(names)
    if not any(map(storeys.is_built, drawing.shapes)):
        hint = (
            f"; name them with `layers={{'NAME': 'wall'}}`, from {quoted(names)}" if names else ""
        )
        raise InputError(f"found no walls{hint}")
    return drawing


def _chosen(
    by_level: dict[int, list[Shape]], levels: Collection[int], crop: storeys.Box | None
) -> dict[int, list[Shape]]:
    for level in set(levels) - by_level.keys():
        raise InputError(
            f"`levels`: no walls on {level}; choose from {', '.join(map(str, by_level))}"
        )
    by_level = {
        level: shapes for level, shapes in by_level.items() if not levels or level in levels
    }
    whole = storeys.bounds([shape for shapes in by_level.values() for shape in shapes])
    spans = f"the walls span {storeys.spans(whole)}"
    if crop:
        by_level = {level: storeys.cropped(shapes, crop) for level, shapes in by_level.items()}
        by_level = {
            n: shapes for n, shapes in by_level.items() if any(map(storeys.is_built, shapes))
        }
        if not by_level:
            raise InputError(f"`crop` holds no walls; after any shift, {spans}")
    x0, y0, x1, y1 = storeys.bounds([shape for shapes in by_level.values() for shape in shapes])
    if max(x1 - x0, y1 - y0) > MAX_PLAN_SIZE:
        raise InputError(
            f"{spans}, over the limit of {MAX_PLAN_SIZE:,.0f} m; use `crop` or `units`"
        )
    return by_level


def _thinned_survey(scenario: Scenario, access_points: int) -> dict[str, Any]:
    """A thinner survey than the default, where that would make `run` take too long."""
    area, default = floor_area(scenario), scenario.survey
    spacing = max(default.spacing, math.ceil(math.sqrt(area / MAX_SURVEY_POINTS)))
    hourly = area / spacing**2 * access_points * default.rate_hz * 3600
    if spacing == default.spacing and hourly * default.hours <= MAX_SURVEY_READINGS:
        return {}
    rate = (
        int(1000 * default.rate_hz * min(MAX_SURVEY_READINGS / (hourly * default.hours), 1)) / 1000
    )
    return {
        "survey": {"spacing": spacing, "hours": default.hours, "rate_hz": max(rate, 0.001)},
        "test": {"rate_hz": default.rate_hz},
    }
