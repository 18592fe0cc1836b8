"""Floor plans, and radio maps and paths drawn on them."""

import math
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from numpy.typing import ArrayLike, NDArray
from rich.cells import cell_len

from doorwave.figures.labels import wrapped
from doorwave.figures.names import write_name
from doorwave.figures.style import (
    COLOURS,
    COLUMN_INCHES,
    LINE_INCHES,
    PAGE_INCHES,
    new_figure,
    styled,
)
from simulator import Scenario
from simulator.plan.leaves import open_leaves
from simulator.plan.network import Piece, wall_network

if TYPE_CHECKING:
    from simulator import RadioMap
    from simulator.propagation.explain import Path

WALL, CLOSED, OPEN, WINDOW = "#1c2126", "#e03131", "#12b886", "#4dabf7"
TRANSMITTER, DOOR_NAME = "#ff8a3d", "#a61e1e"
AREA_LOOKS: dict[str, dict[str, Any]] = {
    "voids": {"label": "Void", "facecolor": "white", "edgecolor": "#8a929a", "hatch": "xx"},
    "closed_areas": {
        "label": "Closed area",
        "facecolor": "white",
        "edgecolor": "#8a929a",
        "hatch": "//",
    },
    "furniture": {"label": "Furniture", "facecolor": "#d8c3a5", "edgecolor": "#7a6648"},
    "columns": {"label": "Column", "facecolor": "#5c6670", "edgecolor": WALL},
}
LOW_WALL_DASHES = (0, (3, 1.2))
LETTERS_PER_SQUARE_INCH = 10  # in the names of one kind; more would hide the floor plan
MAX_NARROW_LETTERS = 70  # in all the names on a floor; more need the width of a page
MAX_NAMED_OPEN_DOORS = 4  # in a title; more are counted
KEY_INCHES = 1.15  # the width of one entry of a legend
PATH_KEY_INCHES = 2.3
MAX_PIXELS = 2000  # along one side
MIN_FILLED_SHARE = 0.02  # of the pixels; a long slanted building fills more than this
MANY_PIECES = 300  # a floor plan with more is drawn with thinner lines


def draw_plan(
    ax: Axes,
    scenario: Scenario,
    floor: int = 0,
    door_open: ArrayLike | None = None,
    tints: Mapping[Any, str] | None = None,
    transmitter: str | None = None,
) -> None:
    """One floor: its walls, windows, areas, access points, and doors, red if closed or else green.

    `tints` gives walls a colour by their material. A `transmitter` is the only access point named.
    """
    pieces = wall_network(scenario, floor)
    scale = 1.0 if len(pieces) < MANY_PIECES else 0.5
    _draw_walls(ax, scenario, [piece for piece in pieces if piece.door < 0], scale, tints or {})
    windows = [window.points for window in scenario.windows if window.floor == floor]
    ax.add_collection(LineCollection(windows, colors=WINDOW, linewidths=2.2 * scale))
    is_open = scenario.door_state() if door_open is None else np.asarray(door_open)
    _draw_doors(ax, pieces, open_leaves(scenario, floor), is_open, scale)
    for table, look in AREA_LOOKS.items():
        outlines = [area.points for area in getattr(scenario, table) if area.floor == floor]
        areas = PolyCollection(outlines, linewidth=0.6, **look)
        areas.set_label("")  # `plan_legend` names them, once and only if there are any
        ax.add_collection(areas)
    _draw_access_points(ax, scenario, floor, scale, transmitter)
    _name_doors(ax, scenario, floor)
    ax.autoscale_view()
    ax.set_aspect("equal")
    ax.ticklabel_format(useOffset=False, style="plain")
    ax.set(xlabel="x (m)", ylabel="y (m)")


def plan_legend(scenario: Scenario) -> list[Artist]:
    """Legend entries for what `draw_plan` draws of this scenario, walls and doors apart."""
    keys: list[Artist] = []
    if scenario.windows:
        keys.append(Line2D([], [], color=WINDOW, linewidth=2.2, label="Window"))
    if any(wall.height and wall.height < scenario.ceiling_height for wall in scenario.walls):
        keys.append(Line2D([], [], color=WALL, linestyle=LOW_WALL_DASHES, label="Low wall"))
    return keys + [Patch(**look) for table, look in AREA_LOOKS.items() if getattr(scenario, table)]


def add_keys(figure: Figure, keys: Sequence[Artist], key_inches: float = KEY_INCHES) -> None:
    """Put a legend under a figure, which grows to make room."""
    columns = int(figure.get_figwidth() / key_inches)
    rows = math.ceil(len(keys) / columns)
    figure.set_figheight(figure.get_figheight() + LINE_INCHES * (1 + rows))
    figure.legend(handles=keys, loc="outside lower center", ncols=columns, handlelength=1.2)


def _draw_walls(
    ax: Axes, scenario: Scenario, walls: list[Piece], scale: float, tints: Mapping[Any, str]
) -> None:
    is_low = [wall.bands[-1].top < scenario.ceiling_height for wall in walls]
    is_overhead = [wall.bands[0].bottom > 0 for wall in walls]  # a doorway with no leaf
    lines = LineCollection(
        [wall[:2] for wall in walls],
        colors=[tints.get(wall.construction[0], WALL) for wall in walls],
        linewidths=[scale * (0.9 + 5 * min(wall.construction[1], 0.3)) for wall in walls],
    )
    if any(is_low) or any(is_overhead):
        styles = zip(is_low, is_overhead, strict=True)
        lines.set_linestyle(
            [LOW_WALL_DASHES if low else ":" if over else "-" for low, over in styles]
        )
    ax.add_collection(lines)


def _draw_doors(
    ax: Axes, pieces: list[Piece], leaves: list[Piece], is_open: NDArray[np.bool_], scale: float
) -> None:
    """A closed door fills its doorway. An open one leaves a thin line there, and shows its leaf."""
    doorways = [piece for piece in pieces if piece.door >= 0]
    swinging = {leaf.door for leaf in leaves}
    closed = [piece[:2] for piece in doorways if not is_open[piece.door]]
    ax.add_collection(LineCollection(closed, colors=CLOSED, linewidths=3 * scale))
    opened = [piece for piece in doorways if is_open[piece.door]]
    widths = [scale * (0.8 if piece.door in swinging else 3) for piece in opened]
    ax.add_collection(LineCollection([p[:2] for p in opened], colors=OPEN, linewidths=widths))
    standing = [leaf[:2] for leaf in leaves if is_open[leaf.door]]
    outlined: Any = [withStroke(linewidth=3.6 * scale, foreground="white")]  # maps are green too
    ax.add_collection(
        LineCollection(standing, colors=OPEN, linewidths=2.2 * scale, path_effects=outlined)
    )


def _draw_access_points(
    ax: Axes, scenario: Scenario, floor: int, scale: float, transmitter: str | None
) -> None:
    aps = list(compress(scenario.access_points, scenario.ap_floors == floor))
    x, y = np.reshape([ap.position[:2] for ap in aps], (-1, 2)).T
    ax.plot(x, y, "^", markersize=6 * scale**0.5, color="white", markeredgecolor=WALL)
    if transmitter is not None:
        aps = [ap for ap in aps if ap.name == transmitter]
        for ap in aps:
            ax.plot(*ap.position[:2], "^", markersize=8, color=TRANSMITTER, markeredgecolor=WALL)
    if _names_fit(ax, [ap.name for ap in aps]):
        for ap in aps:
            write_name(ax, ap.name, ap.position[:2], "above", WALL)


def _name_doors(ax: Axes, scenario: Scenario, floor: int) -> None:
    """Each name stands under its door, or beside it if the door runs up the page."""
    doors = [door for door in scenario.doors if door.floor == floor]
    if not _names_fit(ax, [door.name for door in doors]):
        return
    for door in doors:
        middle, (across, up) = np.mean(door.points, axis=0), np.ptp(door.points, axis=0)
        write_name(ax, door.name, middle, "right" if up > across else "below", DOOR_NAME)


def _names_fit(ax: Axes, names: Sequence[str]) -> bool:
    square_inches = ax.bbox.width * ax.bbox.height / ax.figure.dpi**2
    room = max(MAX_NARROW_LETTERS, LETTERS_PER_SQUARE_INCH * square_inches)
    return len(names) == 1 or cell_len("".join(names)) <= room


def plan_figure(scenario: Scenario, extra_inches: float = 0) -> tuple[Figure, Axes]:
    """For one floor: a column wide if the building is small and compact, and otherwise a page."""
    letters = cell_len("".join(scenario.door_names + scenario.ap_names)) / len(scenario.floors)
    aspect = _aspect(scenario)
    width = COLUMN_INCHES if letters <= MAX_NARROW_LETTERS and aspect > 0.4 else PAGE_INCHES
    figure = new_figure(min((width - 0.6) * aspect, 5) + 0.8 + extra_inches, width)
    return figure, figure.subplots()


def _aspect(scenario: Scenario) -> float:
    """Depth over width, within what makes a readable figure."""
    x0, y0, x1, y1 = scenario.bounds
    return float(np.clip((y1 - y0 + 1) / (x1 - x0 + 1), 0.12, 1.2))


def draw_radio_map(
    ax: Axes, radio_map: "RadioMap", values: ArrayLike, floor: int = 0, **scale: Any
) -> ScalarMappable:
    """One value for each point: as pixels if the points lie on a grid, and otherwise as dots."""
    ax.use_sticky_edges = False  # or the outer walls would be cut off at the image's edges
    here = radio_map.scenario.floor_at(radio_map.points[:, 2]) == floor
    xy = radio_map.points[here, :2]
    low, size = xy.min(axis=0), np.ptp(xy, axis=0)
    steps = np.concatenate([np.diff(np.unique(axis.round(4))) for axis in xy.T])
    step = max(steps.min() if len(steps) else 1.0, size.max() / MAX_PIXELS)
    column, row = ((xy - low) / step).round().astype(int).T
    if len(xy) < MIN_FILLED_SHARE * (row.max() + 1) * (column.max() + 1):
        return ax.scatter(xy[:, 0], xy[:, 1], 16, np.asarray(values)[here], linewidths=0, **scale)
    pixels = np.full((row.max() + 1, column.max() + 1), np.nan)
    pixels[row, column] = np.asarray(values)[here]
    (left, bottom), (right, top) = low - step / 2, low + size + step / 2
    return ax.imshow(pixels, origin="lower", extent=(left, right, bottom, top), **scale)


def _panels(scenario: Scenario, count: int, plan_inches: float) -> tuple[Figure, list[Axes]]:
    """The panels share a width of `plan_inches`. In a lower figure, titles would be cut off."""
    aspect = _aspect(scenario)
    columns = 1 if count == 1 or aspect < 0.3 else 2
    rows = math.ceil(count / columns)
    figure = new_figure(rows * (plan_inches * aspect / columns + 0.8), PAGE_INCHES)
    axes = [figure.add_subplot(rows, columns, number + 1) for number in range(count)]
    return figure, axes


def _door_keys(door_open: ArrayLike) -> list[Artist]:
    looks = {False: (CLOSED, "Closed door"), True: (OPEN, "Open door")}
    shown = (looks[state] for state in np.unique(door_open).tolist())
    return [Line2D([], [], color=colour, linewidth=3, label=label) for colour, label in shown]


def door_state_suffix(scenario: Scenario, door_open: NDArray[np.bool_]) -> str:
    """Which doors are open, for a title."""
    opened = list(compress(scenario.door_names, door_open))
    if not scenario.doors:
        return ""
    if len(opened) in (0, len(door_open)):
        return f", all doors {'open' if opened else 'closed'}"
    if len(opened) > MAX_NAMED_OPEN_DOORS:
        return f", {len(opened)} of {len(door_open)} doors open"
    return f", open doors: {', '.join(opened)}"


def floor_suffix(scenario: Scenario, floor: int) -> str:
    return f", floor {floor}" if len(scenario.floors) > 1 else ""


@styled()
def map_figure(
    radio_map: "RadioMap",
    rss_dbm: NDArray[np.float32],
    door_open: NDArray[np.bool_],
    transmitter: str | None,
) -> Figure:
    """A panel for each floor that has points. Without a `transmitter`, it is the strongest's."""
    scenario = radio_map.scenario
    floors = np.unique(scenario.floor_at(radio_map.points[:, 2])).tolist()
    figure, axes = _panels(scenario, len(floors), PAGE_INCHES - 1.4)  # less the colour bar
    top = float(rss_dbm.max())
    bottom = min(max(float(rss_dbm.min()), -100), top - 1)
    for ax, floor in zip(axes, floors, strict=True):
        image = draw_radio_map(ax, radio_map, rss_dbm, floor, vmin=bottom, vmax=top)
        draw_plan(ax, scenario, floor, door_open, transmitter=transmitter)
        ax.set_title(f"Floor {floor}" if len(scenario.floors) > 1 else "")
    title = f"{scenario.name}: {transmitter or 'strongest access point'}"
    figure.suptitle(wrapped(title + door_state_suffix(scenario, door_open), 80), fontsize=10)
    if keys := _door_keys(door_open) + plan_legend(scenario):
        add_keys(figure, keys)
    figure.colorbar(image, ax=axes, label="Mean power (dBm)", shrink=0.8)
    return figure


@styled()
def paths_figure(
    scenario: Scenario, floor: int, paths: Sequence["Path"], door_open: ArrayLike, title: str
) -> Figure:
    """One link's paths, thicker where they are stronger."""
    figure, (ax,) = _panels(scenario, 1, PAGE_INCHES - 0.4)
    draw_plan(ax, scenario, floor, door_open)
    for number, path in enumerate(paths):
        label = f"{path.power_dbm:.1f} dBm, {path.mechanism.replace('_', ' ')}"
        doors = f" ({wrapped(', '.join(path.doors), 30)})" if path.doors else ""
        width = max(2.8 + (path.power_dbm - paths[0].power_dbm) / 8, 0.7)
        colour = COLOURS[number % len(COLOURS)]
        ax.plot(*path.corners.T[:2], color=colour, linewidth=width, label=label + doors)
    if paths:
        # The transmitter may be on another floor, where `draw_plan` does not show it.
        start, end = paths[0].corners[[0, -1], :2]
        ax.plot(*start, "^", ms=8, color=TRANSMITTER, markeredgecolor=WALL, label="Transmitter")
        ax.plot(*end, "o", color=WALL, label="Receiver")
    if keys := ax.get_legend_handles_labels()[0] + _door_keys(door_open) + plan_legend(scenario):
        add_keys(figure, keys, PATH_KEY_INCHES)
    ax.set_title(wrapped(title + floor_suffix(scenario, floor), 60))
    return figure
