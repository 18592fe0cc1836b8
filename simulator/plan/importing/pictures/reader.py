"""A picture as a drawing in metres."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from doorwave_base.errors import InputError
from simulator.plan.importing import storeys
from simulator.plan.importing.drawing import Background, Drawing, Shape
from simulator.plan.importing.layers import IGNORE, LayerRules
from simulator.plan.importing.pictures import vectors
from simulator.plan.importing.pictures.files import Picture, load_picture, pdf_page_count
from simulator.plan.importing.pictures.ink import working_step
from simulator.plan.importing.pictures.recognition import LAYERS, MAX_FINE_PIXEL, recognize
from simulator.plan.importing.pictures.walls import bodies
from simulator.plan.importing.segments import TOUCH, segments_of
from simulator.plan.importing.storeys import Similarity
from simulator.plan.importing.units import MAX_PLAN_SIZE, MIN_PLAN_SIZE, Scale

MAX_SHEET_SIZE = 2 * MAX_PLAN_SIZE  # m


def read_picture(
    path: Path, rules: LayerRules, scale: Scale, page: int, max_thickness: float
) -> Drawing:
    """From its own lines where a vector drawing names its wall layers, or else from its pixels."""
    picture = load_picture(path, page)
    lines = vectors.read_lines(path, page) if picture.is_vector else []
    drawing = vectors.layered_drawing(lines, rules)
    metres = _metres_per_unit(picture, scale)

    def shapes_at(metres: float) -> list[Shape]:
        if not MIN_PLAN_SIZE <= (size := metres * max(picture.size)) <= MAX_SHEET_SIZE:
            raise InputError(f"the whole picture would be {size:,.1f} m across; {_advice(picture)}")
        if drawing:
            return vectors.without_pen_widths(Similarity(metres).moved(drawing.shapes))
        source = picture
        if picture.is_vector:
            step = working_step(metres * max(picture.size) / 1e4, _in_pixels(picture, 1e4))
            source = load_picture(path, page, round(size / step), text=False)
        pixel = metres * picture.size[0] / source.image.width
        shapes = recognize(source.image, pixel, max_thickness, picture.scale is not None)
        if not any(map(storeys.is_built, shapes)):
            raise InputError(
                f"found no walls at {metres:.3g} m per {picture.unit}; check the scale"
            )
        return vectors.snapped(shapes, Similarity(metres).moved(lines), pixel)

    shapes = shapes_at(metres)
    if scale.length:  # the first scale came from the whole picture, with its margins
        for _ in range(2):
            walls = segments_of(filter(storeys.is_built, shapes))
            x0, y0, x1, y1 = shapely.total_bounds(bodies(walls, TOUCH))
            correction = scale.length / max(x1 - x0, y1 - y0)
            metres *= correction
            is_close = abs(correction - 1) < 0.1
            shapes = Similarity(correction).moved(shapes) if is_close else shapes_at(metres)

    result = drawing or Drawing()
    if not drawing:
        uses = {layer: rules.use(layer) or use for layer, use in LAYERS.items()}
        shapes = [_with_use(shape, uses) for shape in shapes if uses.get(shape.layer) != IGNORE]
        result.layers.update((s.layer, s.use) for s in shapes if s.layer in uses and not s.is_hint)
        if metres > MAX_FINE_PIXEL and not (picture.is_vector or picture.scale):
            result.shows_gaps = False
            result.guesses.append(
                f"At {metres:.2g} m per pixel, only the longer walls can be made out, roughly, and "
                f"no doors. Use a picture finer than {MAX_FINE_PIXEL / 2:g} m per pixel if you can."
            )
    frame = Similarity(picture.heading, picture.origin)
    result.shapes = frame.moved(shapes)
    width, height = np.multiply(picture.size, metres)
    result.background = Background(picture.image, frame(np.array([0, width, 1j * height])))
    result.notes.append(f"One {picture.unit} is {metres:.6g} m.")
    if (pages := pdf_page_count(path)) > 1:
        result.guesses.append(f"This is page {page} of {pages}; `page` picks another.")
    return result


def _in_pixels(picture: Picture, long_side: float) -> tuple[int, int]:
    width, height = (round(side * long_side / max(picture.size)) for side in picture.size)
    return width, height


def _with_use(shape: Shape, uses: dict) -> Shape:
    return shape if shape.is_hint else replace(shape, use=uses.get(shape.layer, shape.use))


def _metres_per_unit(picture: Picture, scale: Scale) -> float:
    if scale.unit:
        raise InputError(f"`units` is for CAD drawings and maps; {_advice(picture)}")
    if scale.ratio:
        if picture.unit_on_paper is None:
            raise InputError(f"it does not say its size on paper; {_advice(picture)}")
        return scale.ratio * picture.unit_on_paper
    if scale.length:
        return scale.length / (0.8 * max(picture.size))  # a usual margin
    if metres := scale.metres or picture.scale:
        return metres
    raise InputError(f"it needs a scale; {_advice(picture)}")


def _advice(picture: Picture) -> str:
    width, height = picture.size
    ratio = " or as on paper, such as 1:100" if picture.unit_on_paper else ""
    return (
        f"it is {width:g} by {height:g} {picture.unit}s. Give `scale` in metres per {picture.unit}"
        f"{ratio}, or give the building's longer side in metres as `known_length`"
    )
