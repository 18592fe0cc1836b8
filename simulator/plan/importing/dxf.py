"""Shapes from a DXF file's model space, with blocks expanded and curves flattened."""

import io
import logging
from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import ezdxf
import ezdxf.path
import ezdxf.recover
import numpy as np
from ezdxf.math import Matrix44
from numpy.typing import NDArray

from doorwave_base.errors import InputError
from simulator.plan.importing import drawing as limits
from simulator.plan.importing.drawing import Drawing, Shape, Use, read_bytes
from simulator.plan.importing.layers import IGNORE, LayerRules, guess, level_in

_UNITS = {1: "in", 2: "ft", 4: "mm", 5: "cm", 6: "m", 14: "dm", 21: "ft"}  # $INSUNITS
_DRAWN = {"LINE", "LWPOLYLINE", "POLYLINE", "MLINE", "ARC", "CIRCLE", "ELLIPSE", "SPLINE"}
_DRAWN |= {"HATCH", "SOLID", "TRACE", "3DFACE", "POINT"}
_SYMBOLS = ("door", "window", "opening", "column", "access-point")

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
        return ezdxf.recover.read(io.BytesIO(data.removeprefix(b"\xef\xbb\xbf")))[0]
    with TemporaryDirectory() as folder:  # ezdxf reads binary DXF only by file name
        (copy := Path(folder, "plan.dxf")).write_bytes(data)
        return ezdxf.readfile(copy)


def _drawing(document: Any, rules: LayerRules) -> Drawing:
    _check_expansion(document.modelspace(), {}, ())
    placed = list(_expand(document.modelspace(), _Placed(None, "0"), count()))
    hidden = {x.dxf.name.casefold() for x in document.layers if x.is_off() or x.is_frozen()}

    def use_of(layer: str, block: str | None) -> tuple[str, Use | None]:
        chosen = rules.use(layer)
        by_layer = chosen or (IGNORE if layer.casefold() in hidden else guess(layer))
        if block is None or by_layer == IGNORE:
            return layer, by_layer
        by_block = rules.use(f"block {block}") or guess(block)
        agree = by_layer and by_block and by_layer.role == by_block.role
        return (layer, by_layer) if agree else (f"block {block}", by_block)

    sources = Counter((item.layer, item.block) for item in placed)
    uses = {source: use_of(*source) for source in sources}
    roles = {use.role for _, use in uses.values() if use and use.material != "glass"}
    unexplained = {source for source, (_, use) in uses.items() if use is None}
    drawing = Drawing(unit=_UNITS.get(document.units) if document.dxfversion > "AC1009" else None)
    for source, (name, use) in uses.items():
        if use is None:  # with no layer named for walls, any unexplained one may hold them
            use = IGNORE if roles & {"wall", "room"} else Use("wall")
        elif use.role == "room" and "wall" in roles and not rules.use(name):
            use = IGNORE  # beside real walls, these are outlines for areas
        uses[source] = name, use
        drawing.layers[name, use] += sources[source]

    marked = set()
    for item in placed:
        name, use = uses[item.layer, item.block]
        is_hint = use == IGNORE and (item.layer, item.block) in unexplained
        if use is None or (use == IGNORE and not (is_hint and item.entity.dxftype() == "ARC")):
            continue
        if use.role == "access-point" and item.symbol is not None and item.matrix is not None:
            strokes = [] if item.symbol in marked else [np.array([item.matrix.origin.xyz])]
            marked.add(item.symbol)
        else:
            strokes = list(_strokes(item.entity, item.matrix))
        level = item.level if level_in(item.layer) is None else level_in(item.layer)
        width = _width(item.entity, item.matrix)
        for xyz in filter(len, strokes):
            points = xyz[:, 0] + 1j * xyz[:, 1]
            elevation = xyz[:, 2].min()
            drawing.add(
                Shape(
                    points, use, name, level, elevation, width, symbol=item.symbol, is_hint=is_hint
                )
            )
    return drawing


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


def _expand(block: Any, outer: _Placed, numbers: Iterator[int]) -> Iterator[_Placed]:
    for entity in block:
        kind = entity.dxftype()
        if (kind != "INSERT" and kind not in _DRAWN) or entity.dxf.invisible:
            continue
        layer = outer.layer if entity.dxf.layer == "0" else entity.dxf.layer
        layer = ezdxf.decode_dxf_unicode(layer) if "\\U+" in layer else layer
        if kind != "INSERT":
            yield outer._replace(entity=entity, layer=layer)
        elif (inner := entity.block()) is not None:
            by_name, by_layer = guess(inner.name), guess(layer)
            is_named = bool(by_name and by_name.role in _SYMBOLS and _is_symbol(inner))
            is_symbol = is_named or bool(by_layer and by_layer.role in _SYMBOLS)
            levels = (level_in(layer), None if is_symbol else level_in(inner.name), outer.level)
            for copy in entity.multi_insert() if entity.mcount > 1 else [entity]:
                matrix = copy.matrix44() if outer.matrix is None else copy.matrix44() @ outer.matrix
                symbol = next(numbers) if is_symbol and outer.symbol is None else outer.symbol
                name = outer.block or (inner.name if is_named else None)
                level = next((level for level in levels if level is not None), None)
                yield from _expand(
                    inner, _Placed(None, layer, matrix, name, symbol, level), numbers
                )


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
    if kind in ("LINE", "POINT"):
        outlines = [[entity.dxf.start, entity.dxf.end] if kind == "LINE" else [entity.dxf.location]]
    else:
        paths = ezdxf.path.from_hatch(entity) if kind == "HATCH" else [ezdxf.path.make_path(entity)]
        outlines = [_flattened(part) for path in paths for part in path.sub_paths()]
    for vertices in outlines:
        placed = vertices if matrix is None else matrix.transform_vertices(vertices)
        yield np.array([vertex.xyz for vertex in placed]).reshape(-1, 3)


def _flattened(path: Any) -> list[Any]:
    corners = path.control_vertices()
    size = max((corner.distance(corners[0]) for corner in corners), default=0)
    reach = max((corner.magnitude for corner in corners), default=0)
    if not (
        path.has_curves and reach < min(limits.MAX_COORDINATE, size * 1e9)
    ):  # else splitting may never end
        return corners
    return list(path.flattening(size / 2000, segments=16))


def _width(entity: Any, matrix: Matrix44 | None) -> float | None:
    width = 0.0
    if entity.dxftype() == "LWPOLYLINE" and len(entity):
        width = entity.dxf.const_width or float(entity[0][2])
    elif entity.dxftype() == "POLYLINE":
        width = entity.dxf.default_start_width
    return width * (matrix.ux.magnitude if matrix else 1) if width > 0 else None
