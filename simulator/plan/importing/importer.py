"""A drawing to a scenario: read, scale, then find each storey's walls and doors."""

import math
from collections.abc import Collection, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from doorwave_base.errors import InputError
from doorwave_base.progress import Progress
from simulator.plan.floors import floor_area
from simulator.plan.importing import access_points as aps
from simulator.plan.importing import storeys
from simulator.plan.importing.doors import Storey, with_doors
from simulator.plan.importing.drawing import Drawing, Shape
from simulator.plan.importing.entries import door_entries, wall_entries
from simulator.plan.importing.geojson import read_geojson
from simulator.plan.importing.layers import Rules
from simulator.plan.importing.result import Imported
from simulator.plan.importing.symbols import with_stray_doors
from simulator.plan.importing.units import LARGEST, METRES, NAMES, choose_unit, unit_named
from simulator.plan.importing.walls import wall_pieces
from simulator.scenario.scenario import Scenario

SLAB = {"material": "concrete", "thickness": 0.2}
MAX_PLACED = 5000
SURVEY_POINTS, SURVEY_READINGS = 1000, 10_000_000  # a larger default survey is thinned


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

    `layers` maps a pattern for layer names to a use, such as `"brick:0.2"` or `"ignore"`. `shift`
    is added to the drawing, in metres. `crop` (x_min, y_min, x_max, y_max) and access points are
    in the shifted frame. `access_points` is rows with `x` and `y`, or how many to place.
    """
    path, rules = Path(path), Rules(layers or {})
    units = unit_named(units) if units else None
    _check_options(shift, crop, ceiling_height, max_thickness)
    if isinstance(access_points, int) and not 1 <= access_points <= MAX_PLACED:
        raise InputError(f"--access-points: give a table, or a count from 1 to {MAX_PLACED:,}")
    try:
        drawing = _read(path, rules, units)
        unit, reason = choose_unit(drawing, units)
        shapes = storeys.in_metres(drawing.shapes, METRES[unit], complex(*shift))
        plans = _chosen(storeys.by_level(with_stray_doors(shapes)), levels, crop)
        lowest = min(plans) if len(plans) == 1 or min(plans) > 0 else 0
        sources, built = {level - lowest: shapes for level, shapes in plans.items()}, {}
        for floor, shapes in sources.items():
            built[floor] = with_doors(wall_pieces(shapes, max_thickness), shapes, gap_doors)
            if progress:
                progress(len(built), len(plans))
        plan = _building(path, built, ceiling_height)

        notes = [f"Lengths are in {NAMES[unit]}, {reason}."]
        if (origin := drawing.origin) is not None:
            notes = [f"x is east and y north of longitude {origin.real}, latitude {origin.imag}."]
        notes += [f"Level {lowest} is floor 0."] * bool(lowest)
        if access_points is None:
            access_points = aps.drawn(plans) or None
        if access_points is None or isinstance(access_points, int):
            entries = aps.spread(plan, access_points)
            notes.append("Access points are spread evenly; give your own with --access-points.")
        else:
            rows = aps.projected(access_points, origin, complex(*shift))
            floors = {level: level - lowest for level in plans}
            if len({row.get("floor") for row in rows}) == len(plans) == 1 and not levels:
                floors = {rows[0].get("floor", 0): 0}  # one storey, whatever its number
            entries = aps.within(aps.from_rows(rows, floors, ceiling_height), plan, crop)
            if left_out := len(rows) - len(entries):
                notes.append(f"Access points outside the crop or levels, left out: {left_out}.")
        scenario = plan.replace(access_points=entries, **_survey(plan, len(entries)))
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    return Imported(scenario, drawing.layers, notes, sources, built)


def _building(path: Path, built: dict[int, Storey], ceiling_height: float) -> Scenario:
    """The plan, with a stand-in for the access point that every scenario needs."""
    walls = [wall for floor, storey in built.items() for wall in wall_entries(storey.walls, floor)]
    if not walls:
        raise InputError("no line is long enough to be a wall; check --units and --layer")
    stand_in = [*walls[0]["points"][0], walls[0].get("floor", 0) * ceiling_height]
    name = "".join(filter(str.isprintable, path.name.split(".")[0])).strip()[:200] or "plan"
    table = {"name": name, "ceiling_height": ceiling_height, "floor": SLAB, "ceiling": SLAB}
    table |= {"walls": walls, "doors": door_entries(built)}
    return Scenario.from_dict(table | {"access_points": [{"name": "ap", "position": stand_in}]})


def _check_options(
    shift: tuple[float, float], crop: storeys.Box | None, ceiling_height: float, thickest: float
) -> None:
    if not np.isfinite([*shift, *(crop or ())]).all():
        raise InputError("--shift and --crop take finite numbers, in metres")
    if crop and not (crop[0] < crop[2] and crop[1] < crop[3]):
        raise InputError("--crop: give X_MIN,Y_MIN,X_MAX,Y_MAX, each minimum below its maximum")
    if not 1 <= ceiling_height <= 100:
        raise InputError("--ceiling-height: give 1 to 100 metres")
    if not 0.05 <= thickest <= 3:
        raise InputError("--max-thickness: give 0.05 to 3 metres")


def _read(path: Path, rules: Rules, units: str | None) -> Drawing:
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
        listing = ", ".join(map(repr, names[:40]))
        hint = f"; name them with --layer NAME=wall, from {listing}" if names else ""
        raise InputError(f"found no walls{hint}")
    return drawing


def _chosen(
    plans: dict[int, list[Shape]], levels: Collection[int], crop: storeys.Box | None
) -> dict[int, list[Shape]]:
    for level in set(levels) - plans.keys():
        raise InputError(f"--level: no walls on {level}; choose from {', '.join(map(str, plans))}")
    plans = {level: shapes for level, shapes in plans.items() if not levels or level in levels}
    whole = storeys.bounds([shape for shapes in plans.values() for shape in shapes])
    spans = f"the walls span {storeys.spans(whole)}"
    if crop:
        plans = {level: storeys.cropped(shapes, crop) for level, shapes in plans.items()}
        plans = {n: shapes for n, shapes in plans.items() if any(map(storeys.is_built, shapes))}
        if not plans:
            raise InputError(f"--crop holds no walls; after any shift, {spans}")
    x0, y0, x1, y1 = storeys.bounds([shape for shapes in plans.values() for shape in shapes])
    if max(x1 - x0, y1 - y0) > LARGEST:
        raise InputError(f"{spans}, over the limit of {LARGEST:,.0f} m; use --crop or --units")
    return plans


def _survey(plan: Scenario, access_points: int) -> dict[str, Any]:
    """A thinner survey than the default, where that would make `run` take too long."""
    area, usual = floor_area(plan), plan.survey
    spacing = max(usual.spacing, math.ceil(math.sqrt(area / SURVEY_POINTS)))
    hourly = area / spacing**2 * access_points * usual.rate_hz * 3600
    if spacing == usual.spacing and hourly * usual.hours <= SURVEY_READINGS:
        return {}
    rate = int(1000 * usual.rate_hz * min(SURVEY_READINGS / (hourly * usual.hours), 1)) / 1000
    return {
        "survey": {"spacing": spacing, "hours": usual.hours, "rate_hz": max(rate, 0.001)},
        "test": {"rate_hz": usual.rate_hz},
    }
