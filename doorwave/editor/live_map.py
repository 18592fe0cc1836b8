"""The radio map of the floor being edited. Only what a change affects is traced again."""

import json
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doorwave.editor.document import Tables
from doorwave_base.errors import InputError
from doorwave_base.kernels import in_threads
from simulator import RadioMap, Scenario, trace
from simulator.plan.floors import footprint, grid
from simulator.scenario.building import Building

TRACED_KEYS = {*Building.model_fields, "format_version", "propagation", "residual"}
CELLS = 2000  # half-metre cells on a 20-room floor, which one access point traces within a blink
FINEST_SPACING = 0.2
MAPS_KEPT = 256  # of one access point each: a large floor's, or some seconds of dragging


def live_map(tables: Tables, floor: int, ap: str | None, open_doors: list[str]) -> dict[str, Any]:
    """The mean power from one access point, or from the strongest, as rows from the top down."""
    scenario = Scenario.from_dict(tables, "No radio map yet")
    if floor not in scenario.floors:
        raise InputError("No radio map yet: this floor has no walls")
    spacing = max(FINEST_SPACING, round((footprint(scenario, floor).area / CELLS) ** 0.5, 2))
    points = grid(scenario, spacing, scenario.survey.height, floor)
    if not len(points):
        raise InputError("No radio map: there is nowhere to stand on this floor")
    entries = [entry for entry in tables["access_points"] if ap in (None, entry["name"])]
    if not entries:
        raise InputError(f"No radio map: there is no access point {ap!r}")

    def power(entry: Tables) -> NDArray[np.float32]:
        alone = {key: value for key, value in tables.items() if key in TRACED_KEYS}
        radio_map = _traced(json.dumps(alone | {"access_points": [entry]}), points.tobytes())
        return radio_map.rss_array(scenario.door_state(open_doors))[0].max(axis=1)

    strongest = np.max(in_threads(power, entries), axis=0)
    source = ap or "the strongest access point"
    return _as_picture(points, spacing, strongest) | {"floor": floor, "source": source}


@lru_cache(MAPS_KEPT)
def _traced(tables: str, points: bytes) -> RadioMap:
    """The arguments are JSON and raw coordinates, which a cache can compare."""
    return trace(Scenario.from_dict(json.loads(tables)), np.frombuffer(points).reshape(-1, 3))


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
