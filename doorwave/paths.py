"""The strongest paths of one link, as text and as a picture."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike

import numpy as np
from numpy.typing import NDArray

from doorwave.maps import with_one_access_point
from doorwave_base.errors import InputError
from doorwave_base.output import new_file
from simulator import Scenario, trace
from simulator.plan.heights import table_points
from simulator.propagation.explain import Path


@dataclass(frozen=True, eq=False)
class LinkPaths:
    """One link in one door state. Print it for a line on each path."""

    scenario: Scenario
    ap: str
    point: NDArray[np.float64]
    door_open: NDArray[np.bool_]
    rss_dbm: float
    """Of all paths together."""
    paths: list[Path]
    """The strongest, in order."""

    @property
    def title(self) -> str:
        position = ", ".join(f"{value:.10g}" for value in self.point)
        return f"{self.ap} to ({position}): {self.rss_dbm:.1f} dBm"

    def __str__(self) -> str:
        return "\n".join([self.title, *map(_describe, self.paths)])

    def save(self, path: str | PathLike[str], force: bool = False) -> None:
        """Draw the paths on the floor plan, as `.png`, `.svg`, `.pdf` or `.jpg`."""
        from doorwave.figures.plan import paths_figure
        from doorwave.figures.style import save_picture

        floor = int(self.scenario.floor_at(self.point[2]))
        with new_file(path, force) as scratch:
            figure = paths_figure(self.scenario, floor, self.paths, self.door_open, self.title)
            save_picture(figure, scratch)


def link_paths(
    scenario: Scenario,
    ap: str,
    at: Sequence[float],
    *,
    open_doors: Iterable[str] = (),
    most: int = 6,
) -> LinkPaths:
    """Why a link reads what it reads: its strongest paths, with their mechanisms and doors.

    Parameters
    ----------
    scenario
        The building and its access points.
    ap
        The access point's name.
    at
        The receiver's x, y and z. Without z, it is at the survey's height on the lowest floor.
    open_doors
        Names of the doors that are open.
    most
        How many paths to keep.

    Returns
    -------
    LinkPaths
        Print it, or `save` it as a picture.
    """
    if len(at) not in (2, 3):
        raise InputError(f"`at` takes X,Y or X,Y,Z in metres, not {list(at)}")
    if len(at) == 2:
        points = table_points(scenario, at, floor=scenario.floors[0])
    else:
        points = table_points(scenario, at[:2], z=at[2])
    door_open = scenario.door_state(open_doors)
    radio_map = trace(with_one_access_point(scenario, ap), points)
    rss_dbm = radio_map.rss_array(door_open).item()
    paths = radio_map.paths(0, ap, door_open, most)
    return LinkPaths(scenario, ap, points[0], door_open, rss_dbm, paths)


def _describe(path: Path) -> str:
    notes = []
    if len(path.corners) > 2:
        notes.append("via " + " ".join(f"({x:z.2f}, {y:z.2f})" for x, y in path.corners[1:-1]))
    elif path.mechanism == "reflection":
        notes.append("off floors, ceilings or furniture tops")
    if path.doors:
        notes.append(", ".join(f"door {name}" for name in path.doors))
    mechanism = path.mechanism.replace("_", " ")
    return f"{path.power_dbm:7.1f} dBm  {mechanism:14}{'; '.join(notes)}".rstrip()
