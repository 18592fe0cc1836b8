"""Outer walls for maps that give rooms and open areas, and the building only as a footprint."""

from collections import defaultdict
from dataclasses import replace

import shapely

from simulator.plan.importing.drawing import Shape, Use
from simulator.plan.importing.features import Feature, Kind
from simulator.plan.importing.layers import IGNORE
from simulator.plan.importing.segments import as_line, vertices_of

INSET = 0.7  # m: rooms may overhang their building's footprint by this much


def with_outlines(shapes: list[Shape], features: list[Feature]) -> list[Shape]:
    """Put each building's outline on the levels that it holds, and enclose bare open areas."""
    kinds = [features[shape.symbol or 0].kind for shape in shapes]
    spaces = defaultdict(list)
    rooms: dict[int | None, list[shapely.Geometry]] = defaultdict(list)
    for shape, kind in zip(shapes, kinds, strict=True):
        if (kind is Kind.OPEN_AREA or shape.use.role == "room") and len(shape.points) > 3:
            spaces[shape.level].append(area := _area(shape))
            rooms[shape.level] += [area] * (shape.use.role == "room")
    if len(spaces) > 1 and None in spaces:
        spaces[0] += spaces.pop(None)
        rooms[0] += rooms.pop(None)
    buildings = [s for s, k in zip(shapes, kinds, strict=True) if k is Kind.BUILDING and spaces]
    kept = [
        shape
        for shape, kind in zip(shapes, kinds, strict=True)
        if shape.use != IGNORE and not (kind is Kind.BUILDING and spaces)
    ]
    outlined = {s.level for s, kind in zip(shapes, kinds, strict=True) if kind is Kind.OUTLINE}
    opened = {s.level for s, kind in zip(shapes, kinds, strict=True) if kind is Kind.OPEN_AREA}
    for level in spaces.keys() - outlined:
        indoors = shapely.union_all(spaces[level])
        interior = indoors.buffer(-INSET)
        in_rooms = shapely.union_all(rooms[level]).buffer(-INSET)
        holders = {
            b.symbol for b in buildings if len(b.points) > 3 and _area(b).intersects(interior)
        }
        around = [ring for ring in buildings if ring.symbol in holders and len(ring.points) > 3]
        for building in around:  # a room that juts out brings its own walls
            parts = shapely.get_parts(as_line(building.points).difference(in_rooms))
            kept += [
                replace(building, points=vertices_of(p), level=level) for p in parts if p.length
            ]
        kept += [
            replace(ring, use=Use("courtyard"), level=level)
            for ring in around
            if any(_area(other).contains_properly(_area(ring)) for other in around)
            and not _area(ring).intersects(interior)
        ]
        if level in opened and not around:
            whole = indoors.buffer(0.3, join_style="mitre").buffer(-0.3, join_style="mitre")
            rings = shapely.get_exterior_ring(shapely.get_parts(whole))
            outer = Use("wall", "concrete")
            kept += [Shape(vertices_of(r), outer, "outline", level) for r in rings if r.length]
    return kept


def _area(shape: Shape) -> shapely.Geometry:
    polygon = shapely.Polygon(as_line(shape.points).coords)
    return shapely.make_valid(polygon, method="structure", keep_collapsed=False)
