"""A drawing to a scenario: read, scale, then find each storey's walls and doors."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from doorwave_base.errors import InputError, warn
from doorwave_base.progress import Progress
from simulator.plan.floors import floor_area
from simulator.plan.importing import access_points as aps
from simulator.plan.importing import storeys
from simulator.plan.importing.drawing import Drawing, Shape
from simulator.plan.importing.entries import building_table, picture_entries
from simulator.plan.importing.fittings import with_round_columns
from simulator.plan.importing.guesses import guesses_about
from simulator.plan.importing.layers import LayerRules
from simulator.plan.importing.reading import read_drawing
from simulator.plan.importing.result import Imported
from simulator.plan.importing.sheets import stacked
from simulator.plan.importing.storeys import Similarity
from simulator.plan.importing.symbols import with_glazing, with_stray_doors
from simulator.plan.importing.understanding import understood
from simulator.plan.importing.unexplained import with_adopted_walls
from simulator.plan.importing.units import MAX_PLAN_SIZE, Scale
from simulator.scenario.building import CONCRETE_SLAB
from simulator.scenario.elements import MAX_THICKNESS
from simulator.scenario.scenario import Scenario

MAX_AP_COUNT = 5000  # to spread; more is a mistyped number
# A larger default survey is thinned, so that `doorwave run` takes a minute or so.
MAX_SURVEY_POINTS = 1000
MAX_SURVEY_READINGS = 10_000_000


def import_plan(
    path: str | PathLike[str],
    *,
    scale: float | str | None = None,
    known_length: float | Sequence[float] | None = None,
    units: str | None = None,
    page: int = 1,
    layers: Mapping[str, str] | None = None,
    levels: Collection[int] = (),
    mirror: bool = False,
    rotate_deg: float = 0.0,
    shift: tuple[float, float] = (0, 0),
    crop: storeys.Box | None = None,
    floors: Sequence[Sequence[float]] = (),
    access_points: Sequence[Mapping[str, Any]] | int | None = None,
    ceiling_height: float = 3.0,
    max_thickness: float = 0.65,
    gap_doors: bool | None = None,
    progress: Progress = None,
) -> Imported:
    """Turn a picture, CAD drawing or map of a building into a scenario.

    Each guess that changes the result is raised as an `InputWarning`. This function needs the
    `plans` extra.

    Parameters
    ----------
    path : path
        An image, PDF, SVG, ROS occupancy map, DXF, GeoJSON, OpenStreetMap or IMDF file.
    scale : float or str, optional
        The metres per pixel, or per other unit of the drawing. It may also be the scale on paper,
        such as `"1:100"`.
    known_length : float or (x0, y0, x1, y1, metres), optional
        A true length in metres, in place of `scale`. One number is the building's extent along x
        or y, whichever is longer. Five numbers are two points of the drawing and their distance.
    units : {"mm", "cm", "dm", "m", "in", "ft"}, optional
        The unit of length, if the file states none or a wrong one.
    page : int
        The page of a PDF file, counted from 1.
    layers : dict, optional
        What layers hold, in place of Doorwave's guess. A key is a layer's name, in which `*` is a
        wildcard. A value is a use such as `"door"` or `"ignore"`, a material such as
        `"brick:0.2"`, or a loss such as `"6dB"`.
    levels : list of int, optional
        The drawing's levels to import. The default is all.
    mirror : bool
        Whether to flip the drawing, so that x becomes -x. This is done first.
    rotate_deg : float
        Turns the drawing anticlockwise about its origin. This is done second.
    shift : (dx, dy)
        Moves the drawing by this many metres. This is done last, and `crop`, `floors` and
        `access_points` are in the coordinates that result.
    crop : (x_min, y_min, x_max, y_max), optional
        The part of the drawing to keep, in metres.
    floors : list of tuple, optional
        If the floors are drawn side by side, a box round each, from the lowest up. Each floor is
        moved to where its walls best match those below. To move one yourself, add `dx, dy` to its
        box, and optionally an angle in degrees to turn it about its centre.
    access_points : list of dict or int, optional
        Rows with `x` and `y`, as from `read_access_points`, or how many to spread evenly. The
        default is those that the drawing marks, or else one for each 100 square metres.
    ceiling_height : float
        The height of every floor, in metres.
    max_thickness : float
        The thickest wall, in metres. Parallel lines that are closer are the faces of one wall.
    gap_doors : bool, optional
        By default, an unmarked gap of a door's width is a doorway that stays open. True puts a
        moving door in it, and False leaves it a gap up to the ceiling.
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
    size = Scale.given(units, scale, known_length)
    _check_options((*shift, rotate_deg), crop, ceiling_height, max_thickness)
    if isinstance(access_points, int) and not 1 <= access_points <= MAX_AP_COUNT:
        raise InputError(f"`access_points`: give a table, or a count from 1 to {MAX_AP_COUNT:,}")
    frame = Similarity(storeys.turn_by(rotate_deg), complex(*shift), mirror)
    try:
        drawing = read_drawing(path, rules, size, page, max_thickness)
        stack = stacked(_prepared(drawing, frame, crop), floors, drawing.is_sheet)
        by_level = _chosen(stack.levels, levels)
        lowest = min(by_level) if len(by_level) == 1 or min(by_level) > 0 else 0
        sources = {level - lowest: shapes for level, shapes in by_level.items()}
        built = {}
        unmarked_gaps = drawing.shows_gaps and gap_doors is not False
        for floor, shapes in sources.items():
            below = sources.get(floor - 1)
            built[floor] = understood(shapes, below, max_thickness, unmarked_gaps)
            if progress:
                progress(len(built), len(sources))
        table = building_table(built, bool(gap_doors), ceiling_height)
        backgrounds = {}
        if background := drawing.background:
            for level in by_level:
                corners = stack.moves[level](frame(background.corners))
                backgrounds[level - lowest] = background._replace(corners=corners)
            table["pictures"] = picture_entries(path, page, backgrounds)
        scenario = _building(path, table, ceiling_height)

        guesses = drawing.guesses + stack.guesses
        guesses += guesses_about(drawing, scenario, built, gap_doors)
        if lowest:
            guesses.append(f"Level {lowest} is floor 0.")
        if access_points is None and not (access_points := aps.drawn(by_level) or None):
            guesses.append("Access points are spread evenly; give your own with `access_points`.")
        if access_points is None or isinstance(access_points, int):
            entries = aps.spread(scenario, access_points)
        else:
            rows = aps.projected(access_points, drawing.origin, frame)
            floor_of = {level: level - lowest for level in by_level}
            entries, about_rows = aps.from_table(rows, scenario, floor_of, crop, not levels)
            guesses += about_rows
        if campaign := _thinned_survey(scenario, len(entries)):
            guesses.append("The plan is large, so its [survey] has fewer scans than the default.")
        scenario = scenario.replace(access_points=entries, **campaign)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    for guess in guesses:
        warn(guess)
    return Imported(scenario, guesses, path, drawing.notes, drawing.layers, sources, backgrounds)


def _prepared(drawing: Drawing, frame: Similarity, crop: storeys.Box | None) -> list[Shape]:
    """The shapes that are kept, in the scenario's frame, each with the use that its form shows."""
    shapes = whole = frame.moved(drawing.shapes)
    if crop:
        shapes = storeys.cropped(shapes, crop)
        outside = {shape.layer for shape in whole} - {shape.layer for shape in shapes}
        drawing.layers = Counter({k: n for k, n in drawing.layers.items() if k[0] not in outside})
    shapes = with_stray_doors(with_adopted_walls(drawing, shapes))
    shapes = with_glazing(with_round_columns(shapes))
    if not any(map(storeys.is_built, shapes)):
        cause = "`crop` holds no walls" if crop else "found only columns and doors"
        spans = storeys.spans(storeys.bounds(whole))
        raise InputError(" ".join([f"{cause}; the walls span {spans}.", *drawing.guesses]))
    return shapes


def _building(path: Path, table: dict[str, Any], ceiling_height: float) -> Scenario:
    """The scenario, with a stand-in for the access point that every scenario needs."""
    if not (walls := table.get("walls")):
        raise InputError("no line is long enough to be a wall; check the scale, and `layers`")
    if (thickest := max(wall.get("thickness", 0) for wall in walls)) > MAX_THICKNESS:
        raise InputError(f"a wall would be {thickest:.1f} m thick; check the scale")
    stand_in = [*walls[0]["points"][0], walls[0].get("floor", 0) * ceiling_height]
    name = "".join(filter(str.isprintable, path.name.split(".")[0])).strip()[:200] or "plan"
    settings = {"name": name, "ceiling_height": ceiling_height}
    slabs = {"floor": CONCRETE_SLAB, "ceiling": CONCRETE_SLAB}
    access_points = {"access_points": [{"name": "ap", "position": stand_in}]}
    return Scenario.from_dict(settings | slabs | table | access_points)


def _check_options(
    move: Sequence[float],
    crop: storeys.Box | None,
    ceiling_height: float,
    max_thickness: float,
) -> None:
    if not np.isfinite([*move, *(crop or ())]).all():
        raise InputError("`rotate_deg`, `shift` and `crop` take finite numbers")
    if crop and not (crop[0] < crop[2] and crop[1] < crop[3]):
        raise InputError("`crop`: give X_MIN,Y_MIN,X_MAX,Y_MAX, each minimum below its maximum")
    if not 1 <= ceiling_height <= 100:
        raise InputError("`ceiling_height`: give 1 to 100 metres")
    if not 0.05 <= max_thickness <= 3:
        raise InputError("`max_thickness`: give 0.05 to 3 metres")


def _chosen(by_level: dict[int, list[Shape]], levels: Collection[int]) -> dict[int, list[Shape]]:
    for level in set(levels) - by_level.keys():
        raise InputError(
            f"`levels`: no walls on {level}; choose from {', '.join(map(str, by_level))}"
        )
    by_level = {
        level: shapes for level, shapes in by_level.items() if not levels or level in levels
    }
    x0, y0, x1, y1 = box = storeys.bounds([s for shapes in by_level.values() for s in shapes])
    if max(x1 - x0, y1 - y0) > MAX_PLAN_SIZE:
        raise InputError(
            f"the walls span {storeys.spans(box)}, over the limit of {MAX_PLAN_SIZE:,.0f} m; use "
            "`crop`, or check the scale"
        )
    return by_level


def _thinned_survey(scenario: Scenario, access_points: int) -> dict[str, Any]:
    """A thinner survey than the default, where that would make `run` take too long."""
    area, default = floor_area(scenario), scenario.survey
    spacing = max(default.spacing, math.ceil(math.sqrt(area / MAX_SURVEY_POINTS)))
    hourly = area / spacing**2 * access_points * default.rate_hz * 3600
    if spacing == default.spacing and hourly * default.hours <= MAX_SURVEY_READINGS:
        return {}
    share = min(MAX_SURVEY_READINGS / (hourly * default.hours), 1)
    rate = int(1000 * default.rate_hz * share) / 1000
    return {
        "survey": {"spacing": spacing, "hours": default.hours, "rate_hz": max(rate, 0.001)},
        "test": {"rate_hz": default.rate_hz},
    }
