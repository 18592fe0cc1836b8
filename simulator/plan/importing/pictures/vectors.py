"""The lines of a vector PDF or SVG drawing, in its own unit and with y up."""

import ctypes
import io
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from doorwave_base.errors import InputError
from simulator.plan.importing import storeys
from simulator.plan.importing.drawing import Drawing, Points, Shape
from simulator.plan.importing.layers import IGNORE, LayerRules, guess
from simulator.plan.importing.pictures.files import pdf_page, svg_document, svg_text
from simulator.plan.importing.pictures.recognition import LAYERS
from simulator.plan.importing.pictures.styles import MIN_SOLID_WIDTH
from simulator.plan.importing.segments import Segment, as_lines, near, segments_of

INKSCAPE_LABEL = "{http://www.inkscape.org/namespaces/inkscape}label"
CURVE = np.linspace(0, 1, 9)[1:]  # where a curve is sampled: within 0.5 % on a quarter circle
MAX_LINES = 200_000  # read from one file; of a larger one, only the pixels are used


def read_lines(path: Path, page: int) -> list[Shape]:
    """Every visible stroke and outline of a fill, with the name of its layer if it has one."""
    lines: list[Shape] = []
    for line in _pdf_lines(path, page) if path.suffix.lower() == ".pdf" else _svg_lines(path):
        if len(lines) == MAX_LINES:
            return []
        if len(line.points) > 1 and np.isfinite(line.points).all():
            lines.append(line)
    return lines


def layered_drawing(lines: list[Shape], rules: LayerRules) -> Drawing | None:
    """The lines as a CAD drawing, if some layer is for walls."""
    names = Counter(line.layer for line in lines if line.layer)
    uses = {name: rules.use(name) or guess(name) for name in names}
    if not any(use and use.role == "wall" for use in uses.values()):
        return None
    drawing = Drawing()
    drawing.layers.update({(name, uses[name] or IGNORE): n for name, n in names.items()})
    for line in lines:
        use = uses.get(line.layer)
        if use is None:
            drawing.layers[line.layer, IGNORE] += line.layer == ""
        if use != IGNORE:
            drawing.add(replace(line, use=use or IGNORE, is_hint=use is None))
    return drawing


def without_pen_widths(shapes: list[Shape]) -> list[Shape]:
    """A narrow stroke's width is that of the pen, and no wall's thickness."""
    return [s if (s.width or 0) >= MIN_SOLID_WIDTH else replace(s, width=None) for s in shapes]


def snapped(shapes: list[Shape], lines: list[Shape], pixel: float) -> list[Shape]:
    """Recognized walls, moved exactly onto the strokes or faces that they were seen in."""
    numbers = [
        n for n, shape in enumerate(shapes) if shape.use in (LAYERS["walls"], LAYERS["thin walls"])
    ]
    walls = [segment for n in numbers for segment in segments_of([shapes[n]])]
    drawn = [segment for segment in segments_of(lines) if segment.length > 0.5]
    shapes = list(shapes)
    beside = near(as_lines(walls), as_lines(drawn), 0.4)
    for number, wall, indices in zip(numbers, walls, beside, strict=True):
        if exact := _exact(wall, [drawn[index] for index in indices], 1.5 * pixel):
            points = np.array([exact.at(exact.local(end).real) for end in (wall.a, wall.b)])
            width = exact.thickness if wall.thickness else None
            shapes[number] = replace(shapes[number], points=points, width=width)
    return shapes


def _exact(wall: Segment, lines: list[Segment], tolerance: float) -> Segment | None:
    """The stroke along a wall's middle, or the line between those along its two faces."""
    lines = sorted(
        (line for line in lines if wall.sine(line) < 0.01), key=lambda line: -line.length
    )

    def along(offset: float) -> Iterator[Segment]:
        return (
            line
            for line in lines
            if abs(wall.local(line.nearest(wall.middle)).imag - offset) < tolerance
        )

    for line in along(0):
        if not wall.thickness or abs(line.thickness - wall.thickness) < tolerance:
            return line
    left, right = (next(along(side * wall.thickness / 2), None) for side in (1, -1))
    if not (left and right) or left is right:
        return None
    offset = left.local(right.nearest(wall.middle)).imag
    shift = 0.5j * offset * left.direction
    return Segment(left.a + shift, left.b + shift, thickness=abs(offset))


def _svg_lines(path: Path) -> Iterator[Shape]:
    import svgelements

    root, (width, height), *_ = svg_document(path)
    # Styles and groups are inherited, so the innermost group with a telling name gives the layer.
    for element in root.iter():
        if element.tag.endswith("path"):
            element.attrib.setdefault("d", "")  # which svgelements needs, and the standard does not
        names = [element.get(key) for key in (INKSCAPE_LABEL, "data-name", "class", "id")]
        if name := next((n for n in names if n and guess(n)), element.get(INKSCAPE_LABEL)):
            element.set("layer", name)
    try:
        document = svgelements.SVG.parse(io.StringIO(svg_text(root, width, height)))
        elements = [e for e in document.elements() if isinstance(e, svgelements.Shape)]
    except (ValueError, TypeError, IndexError, ArithmeticError, RecursionError) as error:
        raise InputError(f"not a readable SVG file: {error}") from None
    for element in elements:
        is_stroked = element.stroke is not None and element.stroke.value is not None
        if element.values.get("visibility") == "hidden":
            continue
        pen = element.implicit_stroke_width if is_stroked else None
        for part in svgelements.Path(abs(element)).as_subpaths():
            points = []
            for segment in part:
                is_curve = isinstance(segment, svgelements.Curve)
                ends = [segment.point(t) for t in CURVE] if is_curve else [segment.end]
                points += [complex(end.x, height - end.y) for end in ends if end is not None]
            yield Shape(np.array(points), IGNORE, element.values.get("layer", ""), width=pen)


def _pdf_lines(path: Path, number: int) -> Iterator[Shape]:
    from pypdfium2 import PdfMatrix, raw

    with pdf_page(path, number) as page:
        left, bottom, right, top = page.get_bbox()
        size = complex(right - left, top - bottom)
        turn = storeys.turn_by(-page.get_rotation())
        corners = np.array([0, size.real, size.imag * 1j, size]) * turn
        origin = complex(corners.real.min(), corners.imag.min())
        holders = [(PdfMatrix(), "")]  # of the page, and of each form that is open
        for item in page.get_objects():
            outer, outer_layer = holders[item.level]
            if item.type not in (raw.FPDF_PAGEOBJ_FORM, raw.FPDF_PAGEOBJ_PATH):
                continue
            matrix, layer = item.get_matrix().multiply(outer), _pdf_layer(item) or outer_layer
            if item.type == raw.FPDF_PAGEOBJ_FORM:
                holders[item.level + 1 :] = [(matrix, layer)]
                continue
            a, b, c, d, e, f = matrix.get()
            fill, stroke, pen = ctypes.c_int(), ctypes.c_int(), ctypes.c_float()
            raw.FPDFPath_GetDrawMode(item, fill, stroke)
            raw.FPDFPageObj_GetStrokeWidth(item, pen)
            width = pen.value * abs(a * d - b * c) ** 0.5 if stroke.value else None
            for points in _pdf_subpaths(item):
                points = points.real * complex(a, b) + points.imag * complex(c, d) + complex(e, f)
                points = (points - complex(left, bottom)) * turn - origin
                yield Shape(points, IGNORE, layer, width=width)


def _pdf_layer(item: Any) -> str:
    """The name of its optional content group, which is how CAD programs write layers."""
    from pypdfium2 import raw

    for index in range(raw.FPDFPageObj_CountMarks(item)):
        text, size = (ctypes.c_ushort * 256)(), ctypes.c_ulong()
        mark = raw.FPDFPageObj_GetMark(item, index)
        if raw.FPDFPageObjMark_GetParamStringValue(mark, b"Name", text, ctypes.sizeof(text), size):
            return bytes(text)[: size.value].decode("utf-16-le", "replace").rstrip("\0")
    return ""


def _pdf_subpaths(item: Any) -> Iterator[Points]:
    from pypdfium2 import raw

    points: list[complex] = []
    controls: list[complex] = []
    x, y = ctypes.c_float(), ctypes.c_float()
    for index in range(raw.FPDFPath_CountSegments(item)):
        segment = raw.FPDFPath_GetPathSegment(item, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        kind, point = raw.FPDFPathSegment_GetType(segment), complex(x.value, y.value)
        if kind == raw.FPDF_SEGMENT_MOVETO or not points:
            yield np.array(points, complex)
            points = [point]
        elif kind == raw.FPDF_SEGMENT_LINETO:
            points.append(point)
        elif len(controls := [*controls, point]) == 3:  # a cubic Bézier curve
            t, s = CURVE, 1 - CURVE
            first, second, end = controls
            points += list(s**3 * points[-1] + 3 * s * t * (s * first + t * second) + t**3 * end)
            controls = []
        if raw.FPDFPathSegment_GetClose(segment):
            points.append(points[0])
    yield np.array(points, complex)
