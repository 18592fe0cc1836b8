"""What a run's report shows of a building: a coarse radio map, and one telling link."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from scenarios.variants import with_setting
from simulator import RadioMap, Scenario, trace
from simulator.plan.floors import floor_area, grid

FINEST_SPACING = 0.25
CELLS = 4000
MAX_ACCESS_POINTS = 16
CANDIDATE_POINTS = 200
MAX_SCANS = 3600  # RPCA's square of 60 by 60, as in the MF-NB paper
WELL_HEARD_DBM = -80.0
CLEAR_STEP_DB = 10.0


@dataclass(frozen=True)
class Showcase:
    radio_map: RadioMap
    """On a grid, for a spread of the access points."""
    spacing: float
    ap: int
    """The link's access point, among those of `radio_map`."""
    position: NDArray[np.float64]
    door: str | None
    """The door that changes the link most, if any does."""
    hours: NDArray[np.float64]
    rss: NDArray[np.float32]
    door_open: NDArray[np.bool_]


def showcase(scenario: Scenario, survey: xr.Dataset) -> Showcase:
    """The link is well heard, and feels a door and suffers drops if any link does."""
    count = min(len(scenario.access_points), MAX_ACCESS_POINTS)
    shown = with_setting(scenario, "access_points", count)
    area = floor_area(scenario)
    spacing = max(FINEST_SPACING, round(float(np.sqrt(area / CELLS)), 2))
    cells = grid(scenario, spacing, scenario.survey.height)
    stride = -(-survey.sizes["point"] // CANDIDATE_POINTS)
    survey = survey.isel(point=slice(None, None, stride), time=slice(MAX_SCANS))
    survey = survey.sel(ap=shown.ap_names)
    spots = np.column_stack([survey[axis] for axis in "xyz"])
    both = trace(shown, np.vstack([cells, spots]))

    door_open = survey["door_open"].to_numpy()
    at_spots, shut = both.take(np.arange(len(spots)) + len(cells)), scenario.door_state()
    closed, effects = at_spots.rss_array(shut)[0], at_spots.door_effects(shut, 1.0)
    moves = (door_open.mean(axis=0) > 0.1) & (door_open.mean(axis=0) < 0.9)
    point, ap, door, delta_db = (column[moves[effects[2]]] for column in effects)
    step, strongest = np.zeros(closed.shape), np.full(closed.shape, -1)
    order = np.argsort(abs(delta_db))
    step[point[order], ap[order]] = abs(delta_db[order])
    strongest[point[order], ap[order]] = door[order]
    drops = survey["drop_rate"].to_numpy() > 0
    merit = step.clip(max=CLEAR_STEP_DB) + 4 * drops + (closed - WELL_HEARD_DBM).clip(max=0)
    spot, link = np.unravel_index((merit + step / 100).argmax(), merit.shape)
    felt = strongest[spot, link]
    return Showcase(
        both.take(np.arange(len(cells))),
        spacing,
        int(link),
        spots[spot],
        scenario.door_names[felt] if felt >= 0 else None,
        survey["time"].to_numpy() / 3600,
        survey["rss"][spot, :, link].to_numpy(),
        door_open[:, felt] if felt >= 0 else np.zeros(len(door_open), bool),
    )
