"""One floor's shapes as walls, doors, windows, columns, furniture and voids."""

from dataclasses import dataclass, replace

import shapely

from simulator.plan.importing import fittings
from simulator.plan.importing.doors import Doorway, with_doors
from simulator.plan.importing.drawing import Shape, Use
from simulator.plan.importing.segments import (
    PARALLEL,
    SLACK,
    TOUCH,
    Segment,
    as_lines,
    first_among_rivals,
    middles_of,
    near,
    straightened,
    uncovered,
)
from simulator.plan.importing.walls import MIN_WINDOW_WIDTH, wall_segments

UNMARKED_GAP = "gap with no door symbol"
MAX_WINDOW_WIDTH = 8.0  # m, about one structural bay: longer glass is a curtain wall


@dataclass(frozen=True)
class Storey:
    """What was understood on one floor."""

    walls: list[Segment]
    doors: list[Doorway]
    windows: list[Segment]
    columns: list[shapely.Polygon]
    furniture: list[tuple[shapely.Polygon, Use]]
    voids: list[shapely.Polygon]
    courtyards: list[shapely.Polygon]
    doubts: list[tuple[complex, str]]
    """The places that the user should check, each with the reason."""


def understood(
    shapes: list[Shape], below: list[Shape] | None, max_thickness: float, unmarked_gaps: bool
) -> Storey:
    """`below` holds the shapes of the floor underneath, if there is one."""
    columns = fittings.column_outlines(shapes)
    walls = wall_segments(shapes, columns, max_thickness)
    walls, doors, strays = with_doors(walls, shapes, columns, unmarked_gaps)
    walls, windows = _with_windows(walls, [door.leaf for door in doors])
    places = [(point, "door symbol on no wall, left out") for point in strays]
    places += [(complex(s.points[0]), str(s.name)) for s in shapes if s.use.role == "doubt"]
    places += [(d.leaf.middle, UNMARKED_GAP) for d in doors if d.source is None]
    return Storey(
        walls,
        doors,
        windows,
        fittings.standing_columns(columns, walls),
        fittings.furniture_outlines(shapes),
        [] if below is None else fittings.void_outlines(shapes, below),
        fittings.courtyard_outlines(shapes),
        list(dict.fromkeys(places)),
    )


def _with_windows(
    segments: list[Segment], leaves: list[Segment]
) -> tuple[list[Segment], list[Segment]]:
    """The walls, and the windows in them. Glass that continues no wall is a wall itself."""
    walls = [segment for segment in segments if segment.use.role != "window"]
    glass = [replace(s, thickness=0) for s in segments if s.use.role == "window"]
    panes = straightened(glass, TOUCH / 2, TOUCH)
    filled, windows = [], []
    for pane, indices in zip(panes, near(as_lines(panes), as_lines(walls), SLACK), strict=True):
        hosts = [walls[index] for index in indices if walls[index].sine(pane) < PARALLEL]
        if hosts and pane.length <= MAX_WINDOW_WIDTH:
            filled.append(replace(max(hosts, key=lambda wall: wall.length), a=pane.a, b=pane.b))
            windows.append(pane)
        else:
            filled.append(pane)
    windows = [pane for pane in uncovered(windows, leaves) if pane.length > MIN_WINDOW_WIDTH]
    # No two openings may overlap.
    openings = leaves + windows
    rivals = near(middles_of(openings, margin=0.02), as_lines(openings), 2 * TOUCH)
    kept = [number for number in first_among_rivals(rivals) if number >= len(leaves)]
    return walls + filled, [openings[number] for number in kept]
