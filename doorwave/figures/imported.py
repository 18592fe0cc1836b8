"""What `import` understood, over the lines that it was given."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Affine2D

from doorwave.figures.labels import wrapped
from doorwave.figures.plan import OPEN, WALL, draw_plan, plan_legend
from doorwave.figures.style import COLOURS, styled
from simulator.plan.importing import Imported
from simulator.plan.importing.drawing import Background
from simulator.plan.importing.segments import xy_of

WIDTHS = 8.0, 14.0  # inches, for the smallest and the largest buildings
METRES_PER_INCH = 3.0  # so that the names of doors fit between the walls
MAX_FLOORS_DRAWN = 12  # more panels would be too small to read
MAX_PICTURE_PIXELS = 2500  # along one side: about as many as the saved figure has
DRAWN = "#b4bac0"
DOUBT: dict[str, Any] = {"marker": "o", "markersize": 11, "fillstyle": "none", "linestyle": ""}
DOUBT |= {"color": "#e6009e", "markeredgewidth": 1.2}
TINTS = {"concrete": WALL, "glass": "#3aa6c9", "plasterboard": "#d9a514", "brick": "#8c5a3c"}


@styled()
def imported_figure(imported: Imported) -> Figure:
    """Draw an imported scenario over its original drawing, with a panel for each floor.

    Parameters
    ----------
    imported : Imported
        The result of `import_plan`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    scenario, floors = imported.scenario, list(imported.sources)[:MAX_FLOORS_DRAWN]
    x0, y0, x1, y1 = scenario.bounds
    columns = 1 if len(floors) <= 3 else 2
    rows = -(-len(floors) // columns)
    width = np.clip(columns * (x1 - x0) / METRES_PER_INCH, *WIDTHS)
    height = np.clip((y1 - y0 + 1) / (x1 - x0 + 1), 0.2, 1) * width / columns + 0.6
    figure = Figure(figsize=(width, rows * height), layout="constrained")
    materials = sorted({wall.material for wall in scenario.walls if wall.material})
    spare = cycle([COLOURS[index] for index in (0, 2, 3, 6, 1, 7)])
    tints = {material: TINTS.get(material) or next(spare) for material in materials}
    for panel, floor in enumerate(floors, 1):
        ax = figure.add_subplot(rows, columns, panel)
        if floor in imported.backgrounds:
            _draw_picture(ax, imported.backgrounds[floor])
        else:
            lines = [xy_of(shape.points) for shape in imported.sources[floor]]
            drawn = LineCollection(lines, colors=DRAWN, linewidths=0.5, zorder=0)
            ax.add_collection(drawn, autolim=False)
        draw_plan(ax, scenario, floor, np.ones(len(scenario.doors), bool), tints)
        doubts = [doubt.point for doubt in scenario.doubts if doubt.floor == floor]
        x, y = np.reshape(doubts, (-1, 2)).T
        ax.plot(x, y, **DOUBT)
        margin = 0.05 * max(x1 - x0, y1 - y0) + 0.3
        ax.axis((x0 - margin, x1 + margin, y0 - margin, y1 + margin))
        ax.set_title(f"{wrapped(scenario.name)}, floor {floor}")
    looks = {"As drawn": DRAWN, "Door, open": OPEN}
    looks |= {f"{material.capitalize()} wall": tint for material, tint in tints.items()}
    key: list[Artist] = [
        Line2D([], [], color=colour, label=label) for label, colour in looks.items()
    ]
    key += plan_legend(scenario)
    if scenario.doubts:
        key.append(Line2D([], [], **DOUBT, label="To check"))
    figure.legend(handles=key, loc="outside lower center", ncols=min(len(key), int(width / 1.5)))
    return figure


def _draw_picture(ax: Axes, background: Background) -> None:
    """Pale, and dark on light whichever way it was drawn, so that the scenario stands out."""
    image = background.image.convert("L")
    image.thumbnail((MAX_PICTURE_PIXELS, MAX_PICTURE_PIXELS))
    levels = np.asarray(image)
    middle = levels[tuple(slice(side // 3, 2 * side // 3 + 1) for side in levels.shape)]
    colours = "gray" if np.median(middle) > 127 else "gray_r"
    origin, right, up = background.corners - [0, *background.corners[[0, 0]]]
    frame = Affine2D.from_values(right.real, right.imag, up.real, up.imag, origin.real, origin.imag)
    ax.imshow(levels, colours, alpha=0.35, extent=(0, 1, 0, 1), transform=frame + ax.transData)
