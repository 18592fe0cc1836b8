"""What stands in a storey apart from its walls: columns, furniture, stairs and voids."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import shapely

from simulator.plan.floors import enclosed_area
from simulator.plan.importing.drawing import Shape, Use
from simulator.plan.importing.segments import TOUCH, Segment, as_line, as_lines

MAX_COLUMN_AREA = 4.0  # square metres: a larger outline is a shaft or a core
ROUND_COLUMN_RADII = (0.1, 0.6)  # m: smaller circles are pipes, and larger ones curved walls
MIN_COLUMN_AREA = 0.02  # square metres: a post of 0.15 m, about one wavelength
MIN_FURNITURE_AREA = 0.5  # square metres: leaves out chairs, which move and hardly block
MIN_VOID_AREA = 2.0  # square metres: the smallest flight between two storeys
MAX_TREAD_DEPTH = 0.4  # m: treads are 0.25 to 0.35 m deep
DETAIL = 0.05  # m: outlines are simplified by this, under half a wavelength


def with_round_columns(shapes: list[Shape]) -> list[Shape]:
    """Small circles among the walls are columns."""

    def is_column(shape: Shape) -> bool:
        points = shape.points
        if shape.use.role != "wall" or len(points) < 9 or abs(points[0] - points[-1]) > TOUCH:
            return False
        radii = np.abs(points - points[:-1].mean())
        is_round = np.ptp(radii) < 0.1 * radii.max()
        return is_round and ROUND_COLUMN_RADII[0] <= radii.max() <= ROUND_COLUMN_RADII[1]

    return [replace(s, use=Use("column")) if is_column(s) else s for s in shapes]


def column_outlines(shapes: list[Shape]) -> np.ndarray:
    """A polygon round each cluster of a column's strokes."""
    outlines = [as_line(shape.points) for shape in shapes if shape.use.role == "column"]
    touching = shapely.union_all(shapely.buffer(outlines, TOUCH, quad_segs=1))
    hulls = shapely.convex_hull(shapely.get_parts(touching))
    return hulls[shapely.area(hulls) < MAX_COLUMN_AREA]


def standing_columns(outlines: np.ndarray, walls: list[Segment]) -> list[shapely.Polygon]:
    """Those that are more than a part of a wall."""
    radii = np.array([wall.thickness / 2 + DETAIL for wall in walls])
    solid = shapely.union_all(shapely.buffer(as_lines(walls), radii, cap_style="square"))
    outside = shapely.area(shapely.difference(outlines, solid))
    columns = outlines[outside > shapely.area(outlines) / 2]
    return _tidy(shapely.buffer(columns, -TOUCH, join_style="mitre"), MIN_COLUMN_AREA)


def furniture_outlines(shapes: list[Shape]) -> list[tuple[shapely.Polygon, Use]]:
    """What each kind of furniture's strokes enclose. Pieces that touch are one."""
    kinds = defaultdict(list)
    for shape in shapes:
        if shape.use.role == "furniture":
            kinds[shape.use].append(shape)
    return [
        (outline, use)
        for use, strokes in kinds.items()
        for outline in _tidy(_enclosed(strokes, DETAIL), MIN_FURNITURE_AREA)
    ]


def void_outlines(shapes: list[Shape], below: list[Shape]) -> list[shapely.Polygon]:
    """Openings in the slab under a storey: its own voids, and the stairs that come up to it.

    A plan shows the stairs that rise from it. Where only the upper plan has any, those count.
    """
    stairs = _with_role(below, "stairs") or _with_role(shapes, "stairs")
    voids = _enclosed(_with_role(shapes, "void"), DETAIL)
    openings = shapely.union_all([*voids, *_enclosed(stairs, MAX_TREAD_DEPTH)])
    return _tidy(shapely.get_parts(openings), MIN_VOID_AREA)


def courtyard_outlines(shapes: list[Shape]) -> list[shapely.Polygon]:
    return _tidy(_enclosed(_with_role(shapes, "courtyard"), DETAIL), MIN_VOID_AREA)


def _with_role(shapes: list[Shape], role: str) -> list[Shape]:
    return [shape for shape in shapes if shape.use.role == role]


def _enclosed(strokes: list[Shape], widest_gap: float) -> np.ndarray:
    lines = np.array([as_line(shape.points) for shape in strokes], object)
    return shapely.get_parts(enclosed_area(lines, widest_gap))


def _tidy(areas: np.ndarray, min_area: float) -> list[shapely.Polygon]:
    """Valid polygons with few corners, to the millimetre."""
    rings = shapely.polygons(shapely.get_exterior_ring(areas[shapely.area(areas) >= min_area]))
    simple = shapely.set_precision(shapely.simplify(rings, DETAIL), 0.001)
    return [part for part in shapely.get_parts(simple) if part.area >= min_area / 2]
