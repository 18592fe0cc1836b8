"""A picture's pixels as walls, door symbols and windows, in metres."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import shapely
from PIL import Image

from simulator.plan.floors import enclosed_area
from simulator.plan.importing.drawing import Shape, Use
from simulator.plan.importing.gaps import MAX_DOOR_WIDTH
from simulator.plan.importing.pictures import styles, swings, windows
from simulator.plan.importing.pictures.ink import Ink, fused_lines, ink_of, occupied_cells
from simulator.plan.importing.pictures.regularizing import regularized
from simulator.plan.importing.pictures.strokes import Stroke, paint, strokes_of
from simulator.plan.importing.pictures.walls import Walls, bodies, select_walls
from simulator.plan.importing.segments import Segment, as_lines, as_points, uncovered

# What is recognized goes on layers, so that the user can name a material or leave a kind out.
LAYERS = {
    "walls": Use("wall"),
    "thin walls": Use("wall", "plasterboard"),
    "doors": Use("door"),
    "openings": Use("opening"),
    "windows": Use("window", "glass"),
    "stairs": Use("stairs"),
}
DOORWAY_DEPTH = 0.4  # m: about the thickness of an outer wall
MAX_FINE_PIXEL = 0.1  # m: in a coarser picture, a door's swing is under nine pixels across
RAGGED_PIXELS = 1.8  # by which a robot's map or a rough scan strays from a straight edge
MIN_THICKNESS_PIXELS = 1.8  # a narrower wall's thickness cannot be measured


def recognize(
    image: Image.Image, pixel: float, max_thickness: float, is_occupancy_map: bool
) -> list[Shape]:
    """`pixel` is the size of the image's pixels in metres."""
    if is_occupancy_map:
        return _from_ragged(occupied_cells(image, pixel, max_thickness), pixel, max_thickness, 0)
    if pixel > MAX_FINE_PIXEL:
        max_thickness = max(max_thickness, 14 * pixel)
        return _from_ragged(fused_lines(image, pixel), pixel, max_thickness, 16 * pixel)
    ink = ink_of(image, pixel, max_thickness)
    strokes = strokes_of(ink, max_thickness)
    frame = styles.sheet_frame(strokes, ink.mask.size * ink.step**2, ink.pixel)
    strokes = styles.others(strokes, frame)
    treads = styles.treads(strokes, ink.pixel)
    strokes = styles.others(strokes, treads)

    # Doors are sought along the walls, and the walls are clearer once the doors are gone.
    walls = select_walls(styles.by_style(strokes, ink.pixel, max_thickness), ink)
    hosts = walls.sure + walls.free + walls.thin
    arcs = swings.find_arcs(ink, hosts)
    solid = shapely.union_all(bodies([w for w in hosts if w.length > styles.LONG * 0.6], ink.pixel))
    shapely.prepare(solid)
    leaves = [swings.drawn_leaf(ink, arc, solid) for arc in arcs]
    sure = [arc for arc in arcs if arc.is_sure]
    strokes = swings.without_symbols(
        strokes,
        sure,
        [leaf for arc, leaf in zip(arcs, leaves, strict=True) if leaf and arc.is_sure],
        ink.pixel,
    )
    by_style = styles.by_style(strokes, ink.pixel, max_thickness)
    walls = select_walls(by_style, ink)

    shapes = list(_wall_shapes(walls, ink))
    shapes += _window_shapes(walls, by_style.light, sure, ink)
    for number, (arc, leaf) in enumerate(zip(arcs, leaves, strict=True)):
        door = Shape(arc.points, LAYERS["doors"], "doors", symbol=number)
        if not arc.is_sure:
            shapes.append(_hint(arc))
        else:
            shapes += [door, replace(door, points=np.array([leaf.a, leaf.b]))] if leaf else [door]
    shapes += map(_hint, swings.implied_arcs(by_style.light, walls.sure))
    return shapes + [_shape(tread, "stairs") for tread in treads]


def _from_ragged(
    image: Image.Image, pixel: float, max_thickness: float, shortest: float
) -> list[Shape]:
    """Walls that are all drawn alike, in black, with edges that are a pixel or two astray."""
    ink = ink_of(image, pixel, max_thickness)
    ink = replace(ink, pixel=RAGGED_PIXELS * ink.pixel)
    taken, strokes = np.zeros_like(ink.mask), []
    for stroke in sorted(strokes_of(ink, max_thickness), key=lambda stroke: -stroke.length):
        middle_line = ink.indices(np.linspace(stroke.a, stroke.b, 20, dtype=complex))
        if stroke.length > shortest and taken[middle_line].mean() < 0.6:
            strokes.append(stroke)
            paint(taken, ink, stroke, margin=ink.pixel)
    return list(_wall_shapes(select_walls(styles.StrokesByStyle(strokes, []), ink), ink))


def _shape(line: Segment, layer: str, width: float | None = None) -> Shape:
    return Shape(np.array([line.a, line.b]), LAYERS[layer], layer, width=width)


def _hint(arc: swings.Arc) -> Shape:
    return Shape(arc.points, Use("ignore"), "doors", is_hint=True)


def _doubt(line: Segment, reason: str) -> Shape:
    return Shape(np.array([line.middle]), Use("doubt"), "", name=reason)


def _wall_shapes(walls: Walls, ink: Ink) -> Iterator[Shape]:
    thinnest = max(0.7 * styles.MIN_SOLID_WIDTH, MIN_THICKNESS_PIXELS * ink.pixel)
    thin = [replace(stroke, use=LAYERS["thin walls"]) for stroke in walls.thin]
    for wall in regularized(walls.sure + walls.free + thin, ink.pixel):
        layer = "thin walls" if wall.use == LAYERS["thin walls"] else "walls"
        yield _shape(wall, layer, wall.thickness if wall.thickness > thinnest else None)
    for strokes, reason in (
        ([s for s in walls.free if s.length > 1], "wall that stands alone, and may be furniture"),
        (walls.thin, "light line taken for a partition"),
        (walls.left_out, "long line left out, which may be a wall"),
    ):
        yield from (_doubt(stroke, reason) for stroke in strokes)


def _window_shapes(
    walls: Walls, light: list[Stroke], arcs: list[swings.Arc], ink: Ink
) -> Iterator[Shape]:
    """Light lines that fill a gap in a wall, and windows that are drawn within a wall."""
    doorways = [replace(radius, thickness=DOORWAY_DEPTH) for arc in arcs for radius in arc.radii]
    lines = as_lines(walls.sure + walls.thin + walls.infills)
    facade = enclosed_area(lines, MAX_DOOR_WIDTH).boundary
    for infill in uncovered(walls.infills, doorways):
        is_outer = facade.dwithin(as_points([infill.middle])[0], DOORWAY_DEPTH)
        if infill.length > DOORWAY_DEPTH:
            is_glass = is_outer or infill.length > MAX_DOOR_WIDTH
            yield _shape(infill, "windows" if is_glass else "openings")
    panes = windows.panes_in_hollow_walls(walls.sure, light)
    panes += uncovered(windows.panes_by_fill(walls.sure, facade, ink), panes + doorways)
    yield from (_shape(pane, "windows") for pane in panes)
