"""Shapes from a DXF file's model space, with blocks expanded and curves flattened."""

import io
import logging
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import ezdxf
import ezdxf.path
import ezdxf.recover
import ezdxf.xclip
import numpy as np
import shapely
from ezdxf.math import Matrix44
from ezdxf.render import MeshBuilder
from numpy.typing import NDArray

from doorwave_base.errors import InputError
from simulator.plan.importing import drawing as limits
from simulator.plan.importing.drawing import Drawing, Shape, Use, read_bytes
from simulator.plan.importing.layers import IGNORE, LayerRules, guess, level_in, quoted

_UNITS = {1: "in", 2: "ft", 4: "mm", 5: "cm", 6: "m", 14: "dm", 21: "ft"}  # $INSUNITS
_DRAWN = {"LINE", "LWPOLYLINE", "POLYLINE", "MLINE", "ARC", "CIRCLE", "ELLIPSE", "SPLINE"}
_DRAWN |= {"HATCH", "SOLID", "TRACE", "3DFACE", "POINT", "MPOLYGON", "MESH"}
_PLAIN = {"LINE", "LWPOLYLINE", "POLYLINE", "ARC"}  # what an unexplained layer is searched for
_TEXTS = {"TEXT", "MTEXT"}
_UNREADABLE = {"3DSOLID", "REGION", "BODY", "SURFACE", "ACAD_PROXY_ENTITY"}  # closed formats
_UNDERLAYS = {"IMAGE", "PDFUNDERLAY", "DWFUNDERLAY", "DGNUNDERLAY"}
_SYMBOLS = ("door", "window", "opening", "column", "access-point")

_Source = tuple[str, str | None]  # a layer, and the block whose name says what it holds

logging.getLogger("ezdxf").addHandler(logging.NullHandler())  # it logs each oddity that it mends


class _Placed(NamedTuple):
    """An entity, and what it takes from the blocks that hold it."""

    entity: Any
    layer: str
    matrix: Matrix44 | None = None
    block: str | None = None
    """The block whose name says what this is."""
    symbol: int | None = None
    level: int | None = None
    is_frozen: bool = False
    """Whether a block that holds it is on a frozen layer, which is then its `layer`."""
    window: shapely.Geometry | None = None
    """The area that those blocks are clipped to."""


def read_dxf(path: Path, rules: LayerRules) -> Drawing:
    data = read_bytes(path)
    try:
        return _drawing(_load(data), rules)
    except (ezdxf.DXFError, ArithmeticError, LookupError, TypeError, StopIteration) as error:
        raise InputError(f"not a readable DXF file ({error}); export it again") from None
    except (AttributeError, AssertionError):
        raise InputError("a damaged DXF file; export it again") from None


def _load(data: bytes) -> Any:
    if data.startswith(b"AC10"):
        raise InputError("this is a DWG file; save it as DXF")
    if not data.startswith(b"AutoCAD Binary DXF"):
        if b"EOF" not in data[-1000:]:
            raise InputError("not a DXF file, or one that was cut short; export it again")
        if sum(map(data.count, (b"\n  0\n", b"\n  0\r\n"))) > limits.MAX_ENTITIES:
            raise InputError(f"holds more than the limit of {limits.MAX_ENTITIES:,} entities")
        # ezdxf takes `SECTION ` with a trailing space for another word, and finds an empty drawing.
        lines = map(bytes.rstrip, data.removeprefix(BOM_UTF8).splitlines())
        return ezdxf.recover.read(io.BytesIO(b"\n".join(lines)))[0]
    with TemporaryDirectory() as folder:  # ezdxf reads binary DXF only by file name
        (copy := Path(folder, "plan.dxf")).write_bytes(data)
        return ezdxf.readfile(copy)


def _drawing(document: Any, rules: LayerRules) -> Drawing:
    _check_expansion(document.modelspace(), {}, ())
    frozen = {layer.dxf.name.casefold() for layer in document.layers if layer.is_frozen()}
    hidden = frozen | {layer.dxf.name.casefold() for layer in document.layers if layer.is_off()}
    shown = list(_expand(document.modelspace(), _Placed(None, "0"), count(), frozen))
    placed = [item for item in shown if item.entity.dxftype() in _DRAWN]

    drawing = Drawing(unit=_UNITS.get(document.units) if document.dxfversion > "AC1009" else None)
    sources = Counter((item.layer, item.block) for item in placed)
    named = {source: _named_use(*source, rules, hidden) for source in sources}
    uses = _settled_uses(named, rules)
    for source, entities in sources.items():
        drawing.layers[uses[source]] += entities

    marked = set()
    for item in placed:
        name, use = uses[item.layer, item.block]
        is_hint = use == IGNORE and named[item.layer, item.block][1] is None
        if use == IGNORE and not (is_hint and item.entity.dxftype() in _PLAIN):
            continue
        if use.role == "access-point" and item.symbol is not None and item.matrix is not None:
            strokes = [] if item.symbol in marked else [np.array([item.matrix.origin.xyz])]
            marked.add(item.symbol)
        else:
            strokes = list(_strokes(item.entity, item.matrix))
        level = item.level if level_in(item.layer) is None else level_in(item.layer)
        width = _width(item.entity, item.matrix)
        for xyz in _clipped(strokes, item.window):
            points = xyz[:, 0] + 1j * xyz[:, 1]
            shape = Shape(points, use, name, level, xyz[:, 2].min(), width, np.ptp(xyz[:, 2]))
            drawing.add(replace(shape, symbol=item.symbol, is_hint=is_hint))

    visible = [item for item in shown if item.layer.casefold() not in hidden]
    drawing.shapes += _titles(visible)
    drawing.guesses += _unread(visible)
    return drawing


def _named_use(
    layer: str, block: str | None, rules: LayerRules, hidden: set[str]
) -> tuple[str, Use | None]:
    """The name that decides an entity's use, and that use if the name tells it."""
    is_hidden = layer.casefold() in hidden
    by_layer = rules.use(layer, is_hidden) or (IGNORE if is_hidden else guess(layer))
    if block is None or (by_layer and by_layer.role in ("ignore", "furniture")):
        return layer, by_layer
    by_block = rules.use(f"block {block}") or guess(block)
    agree = by_layer and by_block and by_layer.role == by_block.role
    return (layer, by_layer) if agree else (f"block {block}", by_block)


def _settled_uses(
    named: dict[_Source, tuple[str, Use | None]], rules: LayerRules
) -> dict[_Source, tuple[str, Use]]:
    """With the uses that depend on which other layers the drawing has."""
    roles = {use.role for _, use in named.values() if use and use.material != "glass"}
    uses = {}
    for source, (name, use) in named.items():
        if use is None:  # with no layer named for walls, any unexplained one may hold them
            use = IGNORE if roles & {"wall", "room"} else Use("wall")
        elif use.role == "room" and "wall" in roles and not rules.use(name):
            use = IGNORE  # beside real walls, these are outlines for areas
        uses[source] = name, use
    return uses


def _titles(items: list[_Placed]) -> Iterator[Shape]:
    """Texts that name a level."""
    for item in items:
        if (
            item.entity.dxftype() in _TEXTS
            and level_in(text := item.entity.plain_text()) is not None
        ):
            x, y, _ = (item.matrix or Matrix44()).transform(item.entity.dxf.insert)
            yield Shape(np.array([complex(x, y)]), Use("label"), item.layer, name=text)


def _unread(items: list[_Placed]) -> Iterator[str]:
    """What CAD shows, and this file does not hold as lines."""
    files, layers = set(), set()
    for entity, layer, *_ in items:
        if entity.dxftype() == "INSERT":
            files.add(entity.block().block.dxf.get("xref_path") or entity.dxf.name)
        elif entity.dxftype() in _UNDERLAYS | _UNREADABLE and guess(layer) != IGNORE:
            layers.add(layer)
    if files:
        yield (
            f"External references are not in this file, and are left out: {quoted(files)}. Bind "
            "them in CAD, and export again."
        )
    if layers:
        yield f"Solids, regions, proxy objects and images are left out, on {quoted(layers)}."


def _clipped(strokes: list[NDArray], window: shapely.Geometry | None) -> Iterator[NDArray]:
    for xyz in filter(len, strokes):
        if window is None:
            yield xyz
            continue
        line = shapely.LineString(xyz) if len(xyz) > 1 else shapely.Point(xyz[0])
        parts = [line] if window.covers(line) else shapely.get_parts(line.intersection(window))
        for part in parts:
            if len(xy := shapely.get_coordinates(part)):
                yield np.column_stack([xy, np.full(len(xy), xyz[:, 2].min())])


def _check_expansion(
    block: Any, known: dict[str, tuple[int, int]], within: tuple[str, ...]
) -> None:
    """Refuse blocks that hold themselves, nest too deeply or expand too far, before expanding."""
    if block.name in within:
        raise InputError(f"block {block.name!r} contains itself")
    if block.name not in known and len(within) <= limits.MAX_NESTING:
        size, depth = len(block), 0
        for insert in block.query("INSERT"):
            if (inner := insert.block()) is not None:
                _check_expansion(inner, known, (*within, block.name))
                copies = max(insert.dxf.row_count, 1) * max(insert.dxf.column_count, 1)
                size += copies * (known[inner.name][0] + 1)
                depth = max(depth, known[inner.name][1] + 1)
        known[block.name] = size, depth
    if block.name not in known or known[block.name][1] > limits.MAX_NESTING:
        raise InputError(f"blocks are nested deeper than the limit of {limits.MAX_NESTING}")
    if known[block.name][0] > limits.MAX_ENTITIES:
        raise InputError(f"expands to more than the limit of {limits.MAX_ENTITIES:,} entities")


def _expand(
    block: Any, outer: _Placed, numbers: Iterator[int], frozen: set[str]
) -> Iterator[_Placed]:
    """Every entity that is not marked invisible. An INSERT is an external reference."""
    for entity in block:
        if not entity.dxf.is_supported("invisible") or entity.dxf.invisible:
            continue
        layer = outer.layer if entity.dxf.layer == "0" or outer.is_frozen else entity.dxf.layer
        layer = ezdxf.decode_dxf_unicode(layer) if "\\U+" in layer else layer
        if entity.dxftype() != "INSERT":
            yield outer._replace(entity=entity, layer=layer)
        elif (inner := entity.block()) is not None:
            if inner.block_record.is_xref and not len(inner):
                yield outer._replace(entity=entity, layer=layer)
            by_name, by_layer = guess(inner.name), guess(layer)
            is_named = bool(by_name and by_name.role in _SYMBOLS and _is_symbol(inner))
            is_symbol = is_named or bool(by_layer and by_layer.role in _SYMBOLS)
            levels = (level_in(layer), None if is_symbol else level_in(inner.name), outer.level)
            for copy in entity.multi_insert() if entity.mcount > 1 else [entity]:
                matrix = copy.matrix44() if outer.matrix is None else copy.matrix44() @ outer.matrix
                symbol = next(numbers) if is_symbol and outer.symbol is None else outer.symbol
                name = outer.block or (inner.name if is_named else None)
                level = next((level for level in levels if level is not None), None)
                is_frozen = layer.casefold() in frozen
                window = _window(entity, matrix, outer.window)
                holder = _Placed(None, layer, matrix, name, symbol, level, is_frozen, window)
                yield from _expand(inner, holder, numbers, frozen)


def _window(
    insert: Any, matrix: Matrix44, outer: shapely.Geometry | None
) -> shapely.Geometry | None:
    """The area of a block that is shown, if it or one that holds it is clipped."""
    clip = ezdxf.xclip.XClip(insert)
    if not (clip.has_clipping_path and clip.is_clipping_enabled):
        return outer
    corners = matrix.transform_vertices(clip.get_block_clipping_path().vertices)
    window = shapely.make_valid(shapely.Polygon([(corner.x, corner.y) for corner in corners]))
    return window if outer is None else window & outer


def _is_symbol(block: Any) -> bool:
    """Not a whole plan that happens to be called `walls and doors`."""
    return not any((use := guess(e.dxf.get("layer", "0"))) and use.role == "wall" for e in block)


def _strokes(entity: Any, matrix: Matrix44 | None) -> Iterator[NDArray[np.float64]]:
    """An entity as polylines, (vertex, xyz). Each arc of a polyline is a stroke of its own."""
    kind = entity.dxftype()
    is_mesh = kind == "POLYLINE" and not (entity.is_2d_polyline or entity.is_3d_polyline)
    if is_mesh or kind == "MLINE" or (kind.endswith("POLYLINE") and entity.has_arc):
        for part in entity.virtual_entities():
            if part.dxftype() in _DRAWN - {"HATCH"}:
                yield from _strokes(part, matrix)
        return
    if kind == "MESH":
        outlines = [[*face, face[0]] for face in MeshBuilder.from_mesh(entity).faces_as_vertices()]
    elif kind in ("LINE", "POINT"):
        outlines = [[entity.dxf.start, entity.dxf.end] if kind == "LINE" else [entity.dxf.location]]
    else:
        paths = (
            ezdxf.path.from_hatch(entity)
            if kind in ("HATCH", "MPOLYGON")
            else [ezdxf.path.make_path(entity)]
        )
        outlines = [_flattened(part) for path in paths for part in path.sub_paths()]
    for vertices in outlines:
        placed = vertices if matrix is None else matrix.transform_vertices(vertices)
        yield np.array([vertex.xyz for vertex in placed]).reshape(-1, 3)


def _flattened(path: Any) -> list[Any]:
    corners = path.control_vertices()
    size = max((corner.distance(corners[0]) for corner in corners), default=0)
    reach = max((corner.magnitude for corner in corners), default=0)
    can_be_split = reach < min(limits.MAX_COORDINATE, size * 1e9)  # or splitting may never end
    if not (path.has_curves and can_be_split):
        return corners
    return list(path.flattening(size / 2000, segments=16))


def _width(entity: Any, matrix: Matrix44 | None) -> float | None:
    width = 0.0
    if entity.dxftype() == "LWPOLYLINE" and len(entity):
        width = entity.dxf.const_width or float(entity[0][2])
    elif entity.dxftype() == "POLYLINE":
        width = entity.dxf.default_start_width
    return width * (matrix.ux.magnitude if matrix else 1) if width > 0 else None
