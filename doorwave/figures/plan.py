"""Floor plans, and radio maps and paths drawn on them."""

import math
import pathlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from numpy.typing import ArrayLike, NDArray

from doorwave.figures import check_picture
from doorwave.figures.style import COLOURS, new_figure, plain, styled
from simulator import Scenario
from simulator.plan.network import wall_network

if TYPE_CHECKING:
    from simulator import RadioMap
    from simulator.propagation.explain import Path

WALL, CLOSED, OPEN = "#1c2126", "#e03131", "#12b886"
BACKING = {"boxstyle": "round,pad=0.15", "color": "white", "alpha": 0.7, "linewidth": 0}
MAX_LABELS = 30
MAX_PIXELS = 2000  # along one side


def draw_plan(
    ax: Axes, scenario: Scenario, floor: int = 0, door_open: ArrayLike | None = None
) -> None:
    """Walls, doors (red when closed, green when open) and access points of one storey."""
    pieces = wall_network(scenario, floor)
    is_open = np.zeros(len(scenario.doors), bool) if door_open is None else np.asarray(door_open)
    walls, doors = [p for p in pieces if p.door < 0], [p for p in pieces if p.door >= 0]
    scale = 1.0 if len(pieces) < 300 else 0.5
    widths = [scale * (0.9 + 5 * min(wall.construction[1], 0.3)) for wall in walls]
    ax.add_collection(LineCollection([w[:2] for w in walls], colors=WALL, linewidths=widths))
    colours = [OPEN if is_open[door.door] else CLOSED for door in doors]
    ax.add_collection(LineCollection([d[:2] for d in doors], colors=colours, linewidths=3 * scale))
    here = zip(scenario.access_points, scenario.ap_floors == floor, strict=True)
    aps = [ap for ap, is_here in here if is_here]
    x, y = np.reshape([ap.position[:2] for ap in aps], (-1, 2)).T
    ax.plot(x, y, "^", markersize=6 * scale**0.5, color="white", markeredgecolor=WALL)
    for ap in aps if len(aps) <= MAX_LABELS else ():
        offset: dict[str, Any] = {"xytext": (5, 4), "textcoords": "offset points", "bbox": BACKING}
        ax.annotate(plain(ap.name, 16), ap.position[:2], fontsize=7, **offset).set_in_layout(False)
    ax.autoscale_view()
    ax.set_aspect("equal")
    ax.ticklabel_format(useOffset=False, style="plain")


def draw_radio_map(
    ax: Axes, radio_map: "RadioMap", values: ArrayLike, floor: int = 0, **image: Any
) -> AxesImage:
    """One value for each point of a map that was traced on a grid. `image` goes to `imshow`."""
    here = radio_map.scenario.floor_at(radio_map.points[:, 2]) == floor
    xy = radio_map.points[here, :2]
    low, size = xy.min(axis=0), np.ptp(xy, axis=0)
    steps = np.concatenate([np.diff(np.unique(axis.round(4))) for axis in xy.T])
    step = max(steps.min() if len(steps) else 1.0, size.max() / MAX_PIXELS)
    column, row = ((xy - low) / step).round().astype(int).T
    pixels = np.full((row.max() + 1, column.max() + 1), np.nan)
    pixels[row, column] = np.asarray(values)[here]
    (left, bottom), (right, top) = low - step / 2, low + size + step / 2
    return ax.imshow(pixels, origin="lower", extent=(left, right, bottom, top), **image)


def _panels(scenario: Scenario, count: int) -> tuple[Figure, list[Axes]]:
    x0, y0, x1, y1 = scenario.bounds
    aspect = float(np.clip((y1 - y0 + 1) / (x1 - x0 + 1), 0.15, 1.2))
    columns = 1 if count == 1 or aspect < 0.3 else 2
    rows = math.ceil(count / columns)
    figure = new_figure(rows * (7.5 * aspect / columns + 0.7))
    axes = [figure.add_subplot(rows, columns, number + 1) for number in range(count)]
    figure.supxlabel("metres", fontsize=9)
    return figure, axes


def _floor_name(scenario: Scenario, floor: int) -> str:
    return f", floor {floor}" if len(scenario.floors) > 1 else ""


@styled()
def map_figure(
    radio_map: "RadioMap", rss_dbm: NDArray[np.float32], door_open: ArrayLike, title: str
) -> Figure:
    """A panel for each storey that has points."""
    scenario = radio_map.scenario
    floors = np.unique(scenario.floor_at(radio_map.points[:, 2])).tolist()
    figure, axes = _panels(scenario, len(floors))
    top = float(rss_dbm.max())
    bottom = min(max(float(rss_dbm.min()), -100), top - 1)
    for ax, floor in zip(axes, floors, strict=True):
        image = draw_radio_map(ax, radio_map, rss_dbm, floor, vmin=bottom, vmax=top)
        draw_plan(ax, scenario, floor, door_open)
        ax.set_title(plain(title, 90) + _floor_name(scenario, floor))
    figure.colorbar(image, ax=axes, label="Mean power, dBm", shrink=0.8)
    return figure


@styled()
def paths_figure(
    scenario: Scenario, floor: int, paths: Sequence["Path"], door_open: ArrayLike, title: str
) -> Figure:
    """One link's paths, thicker where they are stronger."""
    figure, (ax,) = _panels(scenario, 1)
    draw_plan(ax, scenario, floor, door_open)
    for number, path in enumerate(paths):
        label = f"{path.power_dbm:.1f} dBm, {path.mechanism.replace('_', ' ')}"
        doors = f" ({plain(', '.join(path.doors), 30)})" if path.doors else ""
        width = max(2.8 + (path.power_dbm - paths[0].power_dbm) / 8, 0.7)
        colour = COLOURS[number % len(COLOURS)]
        ax.plot(*path.corners.T, color=colour, linewidth=width, label=label + doors)
    if paths:
        ax.plot(*paths[0].corners[-1], "o", color=WALL)
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    ax.set_title(plain(title, 90) + _floor_name(scenario, floor))
    return figure


@styled()
def save_picture(figure: Figure, path: pathlib.Path) -> None:
    """In the format that the name ends in."""
    check_picture(path)
    figure.savefig(path, dpi=150)
