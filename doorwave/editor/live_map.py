"""The radio map of the floor being edited. Only what a change affects is traced again."""

import json
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doorwave.editor.document import Tables
from doorwave_base.errors import InputError
from doorwave_base.kernels import blocks, cores, in_threads
from simulator import RadioMap, Scenario, trace
from simulator.plan.floors import footprint, grid
from simulator.scenario.building import Building
from simulator.scenario.elements import AccessPoint

SHARED_KEYS = {*Building.model_fields, "format_version", "propagation", "residual"}
SHARED_KEYS -= {"name", "pictures", "doubts", "access_points"}
"""The tables on which the map of every access point depends."""
CELLS = 2000  # half-metre cells on a 20-room floor, which one access point traces within a blink
FINEST_SPACING = 0.2
MAPS_KEPT = 256  # of one access point each: a large floor's, or some seconds of dragging
ANSWER_SECONDS = 0.3  # after this long, the page gets what has been traced so far


@dataclass(frozen=True)
class _Floor:
    """What the maps of all access points share. The cache compares only the key."""

    key: tuple[str, bytes]
    scenario: Scenario = field(compare=False)
    points: NDArray[np.float64] = field(compare=False)


def live_map(
    tables: Tables,
    floor: int,
    ap: str | None,
    open_doors: list[str],
    near: Sequence[float] = (0, 0),
    done: int = 0,
) -> dict[str, Any]:
    """The mean power from one access point, or from the strongest, as rows from the top down.

    A large building takes several calls. Access points are taken in order of their distance from
    `near`, after skipping the `done` nearest. The answer says how many are `done` of the `total`.
    """
    scenario = Scenario.from_dict(tables, "No radio map yet")
    if floor not in scenario.floors:
        raise InputError("No radio map yet: this floor has no walls")
    spacing = max(FINEST_SPACING, round((footprint(scenario, floor).area / CELLS) ** 0.5, 2))
    points = grid(scenario, spacing, scenario.survey.height, floor)
    if not len(points):
        raise InputError("No radio map: there is nowhere to stand on this floor")
    wanted = [entry for entry in scenario.access_points if ap in (None, entry.name)]
    if not wanted:
        raise InputError(f"No radio map: there is no access point {ap!r}")
    wanted.sort(key=lambda entry: math.dist(entry.position, (*near, points[0, 2])))

    text = json.dumps({key: tables.get(key) for key in SHARED_KEYS}, sort_keys=True)
    shared = _Floor((text, points.tobytes()), scenario, points)
    door_state = scenario.door_state(open_doors)

    def power(entry: AccessPoint) -> NDArray[np.float32]:
        return _traced(shared, entry).rss_array(door_state).ravel()

    deadline, waiting, maps = time.monotonic() + ANSWER_SECONDS, wanted[done:], []
    for batch in blocks(len(waiting), cores()):
        maps += in_threads(power, waiting[batch])
        if time.monotonic() >= deadline:
            break
    progress = {"floor": floor, "ap": ap, "done": done + len(maps), "total": len(wanted)}
    return _as_picture(points, spacing, np.max(maps, axis=0)) | progress


@lru_cache(MAPS_KEPT)
def _traced(floor: _Floor, ap: AccessPoint) -> RadioMap:
    return trace(floor.scenario.model_copy(update={"access_points": (ap,)}), floor.points)


def _as_picture(points: NDArray[np.float64], spacing: float, rss: NDArray) -> dict[str, Any]:
    left, top = points[:, 0].min() - spacing / 2, points[:, 1].max() + spacing / 2
    column = ((points[:, 0] - left) / spacing).astype(int)
    row = ((top - points[:, 1]) / spacing).astype(int)
    cells = np.full((row.max() + 1, column.max() + 1), None)
    cells[row, column] = rss.astype(float).round(1)
    right, bottom = left + cells.shape[1] * spacing, top - cells.shape[0] * spacing
    return {
        "corners": [[left, bottom], [right, bottom], [left, top]],
        "spacing": spacing,
        "columns": cells.shape[1],
        "rss": cells.ravel().tolist(),
    }
