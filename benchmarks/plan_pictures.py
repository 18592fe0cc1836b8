"""Our own floor plans, drawn in the styles that people's pictures have, with labels and clutter."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline
from PIL import Image, ImageFilter

from simulator import Scenario

MARGIN = 4.0  # m of paper round the building
MIN_DRAWN_THICKNESS = 0.08  # m
LABELS = ["Office 214", "LAB", "Meeting room", "B-17", "STORE", "Kitchen", "12.5 m²", "WC"]


@dataclass(frozen=True)
class Style:
    """Widths are in metres of the building."""

    scale: float = 0.025
    """Metres per pixel."""
    paper: str = "white"
    fill: str = "black"
    """Of walls, or "none"."""
    outline: str = "none"
    hatch: str | None = None
    single_line: float = 0.0
    """If set, every wall is one line this wide."""
    pen: float = 0.03
    lines: str = "black"
    door_colour: str | None = None
    swings: bool = True
    dashed: bool = False
    tinted_rooms: bool = False
    furniture_fill: str = "none"
    grid: bool = False
    frame: bool = False
    font: str = "DejaVu Sans"
    text_height: float = 0.4
    quality: int | None = 70
    """Of the JPEG, or None for a PNG."""
    scanned: bool = False


STYLES = {
    "solid": Style(),
    "double": Style(scale=0.02, fill="none", outline="black", pen=0.025, lines="#333333"),
    "dark": Style(
        scale=0.03, paper="black", fill="none", outline="white", lines="#d0d0d0",
        door_colour="magenta", quality=None,
    ),
    "hatched": Style(scale=0.0125, fill="white", outline="black", hatch="////", pen=0.02),
    "gaps": Style(scale=0.05, fill="#404040", lines="#707070", pen=0.05, swings=False, quality=60),
    "sketch": Style(scale=0.03, single_line=0.07, pen=0.025, text_height=0.5),
    "brochure": Style(
        scale=0.022, fill="#5a6570", lines="#8a8a8a", dashed=True, tinted_rooms=True,
        furniture_fill="#d9c9a8", font="DejaVu Serif", text_height=0.5, quality=80,
    ),
    "blueprint": Style(
        scale=0.018, paper="#1b3f8b", fill="#6f8fd0", outline="white", lines="#dfe8ff", pen=0.022,
        grid=True, frame=True, font="DejaVu Sans Mono", quality=60,
    ),
    "scan": Style(scale=0.017, fill="none", outline="black", frame=True, scanned=True, quality=50),
    "screenshot": Style(
        scale=0.04, paper="#20242a", fill="#e8e8e8", lines="#9aa4b0", pen=0.04,
        door_colour="#ffd24a", text_height=0.6, quality=65,
    ),
}  # fmt: skip
# Nothing in the recognizer was tuned on these.
UNSEEN_STYLES = {
    "print": Style(
        scale=0.028, paper="#f4efe2", fill="#b9b9b9", outline="#202020", lines="#404040",
        pen=0.028, frame=True, font="STIXGeneral", text_height=0.55, quality=55,
    ),
    "web": Style(
        scale=0.035, fill="#24466b", lines="#777777", pen=0.035, door_colour="#b5482a",
        tinted_rooms=True, furniture_fill="#e4e4e4", quality=75,
    ),
    "night": Style(
        scale=0.021, paper="#101820", fill="none", outline="#9fe8ff", lines="#7fa08f", pen=0.024,
        grid=True, dashed=True, font="DejaVu Sans Mono", quality=65,
    ),
    "photocopy": Style(scale=0.024, lines="#202020", swings=False, scanned=True, quality=60),
}  # fmt: skip


def placed(scenario: Scenario, angle_deg: float = 0.0) -> Scenario:
    """The ground floor's walls, doors and access points, turned and moved into the picture's frame.

    Doors swing in turn to either side, and the longer outer walls get windows.
    """
    turn = np.exp(1j * np.radians(angle_deg))
    corners = np.array([complex(*point) for wall in scenario.walls for point in wall.points]) * turn
    shift = complex(MARGIN - corners.real.min(), MARGIN - corners.imag.min())

    def moved(points):
        return [[(p := complex(x, y) * turn + shift).real, p.imag] for x, y, *_ in points]

    walls = [
        {"points": moved(w.points), "material": w.material or "brick", "thickness": w.thickness}
        for w in scenario.walls
        if w.floor == 0
    ]
    doors = [
        {"name": d.name, "points": moved(d.points), "swing": ["left", "right"][number % 2]}
        | {"double": bool(shapely.LineString(d.points).length > 1.3)}
        for number, d in enumerate(scenario.doors)
        if d.floor == 0
    ]
    aps = [
        {"name": ap.name, "position": [*moved([ap.position])[0], 2.5]}
        for ap in scenario.access_points[:8]
    ]
    lines = shapely.union_all(
        [shapely.LineString(wall["points"]) for wall in walls], grid_size=1e-3
    )
    outside = shapely.union_all(shapely.polygonize(shapely.get_parts(lines)).geoms).boundary
    taken = shapely.MultiLineString([door["points"] for door in doors])
    windows = []
    for edge in shapely.get_parts(lines):
        pane = shapely.LineString([edge.interpolate(edge.length / 2 + s) for s in (-0.8, 0.8)])
        is_outer = outside.buffer(0.01).covers(pane) and pane.length > 1.599
        if edge.length > 3 and is_outer and not pane.dwithin(taken, 0.5):
            windows.append({"points": list(pane.coords)})
    slab = {"material": "concrete", "thickness": 0.2}
    table = {"walls": walls, "doors": doors, "windows": windows, "access_points": aps}
    return Scenario.from_dict(table | {"floor": slab, "ceiling": slab})


def draw(scenario: Scenario, style: Style, path: Path, seed: int = 0) -> Path:
    """Write a picture, whose suffix comes from the style unless it is `.pdf` or `.svg`.

    One pixel, or one point of a vector file, is `style.scale` metres.
    """
    random = np.random.default_rng(seed)
    width, height = (np.ceil((side + MARGIN) / style.scale) for side in scenario.bounds[2:])
    figure = Figure(figsize=(width / 72, height / 72), dpi=72, facecolor=style.paper)
    limits = {"xlim": (0, width * style.scale), "ylim": (0, height * style.scale)}
    ax = figure.add_axes((0, 0, 1, 1), **limits)
    ax.set_axis_off()
    settings = {"lines.linewidth": style.pen / style.scale, "lines.color": style.lines}
    settings |= {"patch.linewidth": style.pen / style.scale, "hatch.linewidth": 1.0}
    settings |= {"font.family": style.font, "font.size": style.text_height / style.scale}
    settings |= {"text.color": style.lines, "path.snap": False, "lines.solid_capstyle": "butt"}
    with rc_context(settings):
        _draw_rooms(ax, scenario, style, random)
        _draw_walls(ax, scenario, style)
        _draw_doors(ax, scenario, style)
        _draw_sheet(ax, scenario, style)
        if path.suffix in (".pdf", ".svg"):
            figure.savefig(path)
            return path
        figure.savefig(buffer := io.BytesIO(), format="png")
    image = Image.open(buffer).convert("RGB")
    if style.scanned:
        levels = np.asarray(image.convert("L").filter(ImageFilter.GaussianBlur(0.8)), float)
        light = np.linspace(0.95, 0.7, image.width)
        levels = (30 + 0.88 * levels) * light + random.normal(0, 6, levels.shape)
        image = Image.fromarray(levels.clip(0, 255).astype(np.uint8))
    path = path.with_suffix(".jpg" if style.quality else ".png")
    image.save(path, quality=style.quality)
    return path


def _area(ax: Axes, area: shapely.Geometry, **look) -> None:
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(area)))
    outline = Outline.make_compound_path(*(Outline(ring.coords, closed=True) for ring in rings))
    ax.add_patch(PathPatch(outline, **look))


def _line(ax: Axes, points, style: Style, **look) -> None:
    ax.plot(np.real(points), np.imag(points), **{"color": style.lines} | look)


def _thickness(wall, style: Style) -> float:
    return style.single_line or max(wall.construction[1], MIN_DRAWN_THICKNESS)


def _host_thickness(scenario: Scenario, opening, style: Style) -> float:
    middle = shapely.LineString(opening.points).centroid
    host = min(scenario.walls, key=lambda wall: shapely.LineString(wall.points).distance(middle))
    return _thickness(host, style)


def _draw_walls(ax: Axes, scenario: Scenario, style: Style) -> None:
    lines = [shapely.LineString(wall.points) for wall in scenario.walls]
    halves = [_thickness(wall, style) / 2 for wall in scenario.walls]
    solid = shapely.union_all(shapely.buffer(lines, halves, cap_style="square", join_style="mitre"))
    for opening in scenario.doors + scenario.windows:
        half = _host_thickness(scenario, opening, style) / 2 + 0.01
        solid -= shapely.LineString(opening.points).buffer(half, cap_style="flat")
    _area(ax, solid, facecolor=style.fill, edgecolor=style.outline, hatch=style.hatch, zorder=3)
    for window in scenario.windows:
        a, b = (complex(*point) for point in window.points)
        across = 0.5j * (b - a) / abs(b - a) * _host_thickness(scenario, window, style)
        colour = style.lines if style.outline == "none" else style.outline
        for side in (-1, 0, 1):
            _line(ax, [a + side * across, b + side * across], style, color=colour)


def _draw_doors(ax: Axes, scenario: Scenario, style: Style) -> None:
    colour = style.door_colour or style.lines
    for door in scenario.doors if style.swings else ():
        a, b = (complex(*point) for point in door.points)
        side = 1j if door.swing == "left" else -1j
        face = side * (b - a) / abs(b - a) * _host_thickness(scenario, door, style) / 2
        leaves = (
            [(a, (b - a) / 2, side), (b, (a - b) / 2, -side)] if door.double else [(a, b - a, side)]
        )
        for hinge, leaf, turn in leaves:
            hinge += face * (style.fill == "none")  # CAD hinges on the face, sketches in the middle
            arc = hinge + leaf * turn ** np.linspace(0, 1, 25)
            _line(ax, arc, style, color=colour, linestyle="--" if style.dashed else "-")
            _line(ax, [hinge, arc[-1]], style, color=colour)


def _draw_rooms(ax: Axes, scenario: Scenario, style: Style, random: np.random.Generator) -> None:
    """Each room's tint, label, furniture and symbols."""
    walls = shapely.union_all(shapely.linestrings(scenario.wall_segments(0)), grid_size=1e-3)
    doors = shapely.MultiLineString([door.points for door in scenario.doors]).buffer(1.0)
    a, b = (complex(*point) for point in scenario.wall_segments(0)[0])
    heading = (b - a) / abs(b - a)
    for room in shapely.get_parts(shapely.polygonize(shapely.get_parts(walls))):
        if style.tinted_rooms:
            _area(ax, room, facecolor=random.uniform(0.8, 1, 3), edgecolor="none")
        x, y = room.representative_point().coords[0]
        ax.text(x, y, random.choice(LABELS), ha="center", va="center", zorder=4)
        free = room.buffer(-0.2) - doors
        x0, y0, x1, y1 = room.bounds
        for _ in range(int(room.area / 5)):
            centre = complex(random.uniform(x0, x1), random.uniform(y0, y1))
            size = [1.6 + 0.8j, 0.45 + 0.45j, 2 + 0.4j, 1.2 + 0.6j, 0][random.integers(5)]
            outline = np.array([size, -size.conjugate(), -size, size.conjugate()]) / 2
            if not size:  # a round table
                outline = 0.5 * np.exp(1j * np.linspace(0, 2 * np.pi, 30))
            outline = centre + outline * heading * 1j ** random.integers(2)
            piece = shapely.Polygon(np.column_stack([outline.real, outline.imag]))
            if free.contains(piece):
                _area(ax, piece, facecolor=style.furniture_fill, edgecolor=style.lines)
                free -= piece.buffer(0.1)
        if room.area > 25:  # an escape route
            tail = complex(x, y - 0.6)
            _arrow(ax, tail, tail + 1.5 * heading, style, "-|>")
    for ap in scenario.access_points:
        ax.plot(*ap.position[:2], "^", color="red", markersize=0.35 / style.scale, zorder=5)


def _arrow(ax: Axes, tail: complex, head: complex, style: Style, kind: str) -> None:
    look = {"arrowstyle": kind, "color": style.lines, "shrinkA": 0, "shrinkB": 0}
    ax.annotate("", (head.real, head.imag), (tail.real, tail.imag), arrowprops=look)


def _draw_sheet(ax: Axes, scenario: Scenario, style: Style) -> None:
    """Dimensions, title, north arrow, scale bar, and perhaps axes and a frame."""
    x0, y0, x1, y1 = scenario.bounds
    _arrow(ax, complex(x0, y0 - 1.2), complex(x1, y0 - 1.2), style, "<|-|>")
    _arrow(ax, complex(x0 - 1.2, y0), complex(x0 - 1.2, y1), style, "<->")
    for x in (x0, x1):
        _line(ax, [complex(x, y0 - 0.3), complex(x, y0 - 1.5)], style)
    ax.text((x0 + x1) / 2, y0 - 1.1, f"{x1 - x0:.2f} m", ha="center", va="bottom")
    ax.text(x0, y1 + 1.3, "FIRST FLOOR PLAN", fontsize=1.0 / style.scale, weight="bold")
    _arrow(ax, complex(x1 + 2, y1 - 2), complex(x1 + 2, y1), style, "-|>")
    ax.text(x1 + 2, y1 + 0.2, "N", ha="center")
    _line(
        ax, [complex(x0, y0 - 2.6), complex(x0 + 5, y0 - 2.6)], style, linewidth=0.15 / style.scale
    )
    ax.text(x0 + 5.2, y0 - 2.7, "5 m")
    for x in np.arange(x0, x1, 6) if style.grid else ():
        _line(ax, [complex(x, y0 - 2), complex(x, y1 + 1)], style, linestyle="-.", alpha=0.7)
    if style.frame:
        sheet = shapely.box(0.5, 0.5, x1 + MARGIN - 0.5, y1 + MARGIN - 0.5)
        block = shapely.box(x1 - 4, 0.5, x1 + MARGIN - 0.5, 2.0)
        for box in (sheet, block):
            _area(ax, box, facecolor="none", edgecolor=style.lines, linewidth=0.08 / style.scale)
        ax.text(x1 - 3.7, 1.1, "Drawing A-101")
