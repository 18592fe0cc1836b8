"""What a run's report shows of a building: a coarse radio map, and one telling link."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from scenarios.variants import with_setting
from simulator import RadioMap, Scenario, trace
from simulator.plan.floors import floor_area, grid

FINEST_SPACING = 0.25  # half the width over which the engine averages reflections
CELLS = 4000  # smooth at a page's width, and about 100 kB for each access point
MIN_SHOWN_ACCESS_POINTS, MAX_SHOWN_ACCESS_POINTS = 4, 16
MAX_ACCESS_POINTS_TIMES_DOORS = 1000  # the time to trace and the page's size both grow with it
CANDIDATE_POINTS = 200  # reference points among which the link is sought
MAX_SCANS = 3600  # RPCA's square of 60 by 60, as in the MF-NB paper
WELL_HEARD_DBM = -65.0  # under this, missed readings hide the door's step
CLEAR_STEP_DB = 10.0  # a larger step is no easier to see
DROPS_WORTH_DB = 4.0  # how much of a step is given up for a link that shows drops too
MIN_STATE_SHARE = 0.1  # of the trace, in each of a door's two states


@dataclass(frozen=True)
class Showcase:
    radio_map: RadioMap
    """Traced on a grid, for some access points that are spread over the building."""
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
    shown = with_setting(scenario, "access_points", _shown_count(scenario))
    area = floor_area(scenario)
    spacing = max(FINEST_SPACING, round(float(np.sqrt(area / CELLS)), 2))
    cells = grid(scenario, spacing, scenario.survey.height)
    stride = -(-survey.sizes["point"] // CANDIDATE_POINTS)
    survey = survey.isel(point=slice(None, None, stride), time=slice(MAX_SCANS))
    survey = survey.sel(ap=shown.ap_names)
    points = np.column_stack([survey[axis] for axis in "xyz"])
    both = trace(shown, np.vstack([cells, points]))
    at_points = both.take(np.arange(len(points)) + len(cells))

    # Naming the scheduler saves Dask from importing `distributed` to look for a cluster.
    labels = survey[["door_open", "drop_rate"]].compute(scheduler="threads")
    door_open = labels["door_open"].to_numpy()
    step_db, door = _largest_door_effects(at_points, door_open)
    weakness_db = (WELL_HEARD_DBM - at_points.rss_array(scenario.door_state())[0]).clip(min=0)
    has_drops = labels["drop_rate"].to_numpy() > 0
    merit = step_db.clip(max=CLEAR_STEP_DB) + DROPS_WORTH_DB * has_drops - weakness_db
    merit += step_db / 100  # settles ties
    point, ap = np.unravel_index(merit.argmax(), merit.shape)
    felt = door[point, ap]
    return Showcase(
        both.take(np.arange(len(cells))),
        spacing,
        int(ap),
        points[point],
        scenario.door_names[felt] if felt >= 0 else None,
        survey["time"].to_numpy() / 3600,
        survey["rss"][point, :, ap].compute(scheduler="threads").to_numpy(),
        door_open[:, felt] if felt >= 0 else np.zeros(len(door_open), bool),
    )


def _shown_count(scenario: Scenario) -> int:
    affordable = MAX_ACCESS_POINTS_TIMES_DOORS // max(len(scenario.doors), 1)
    count = min(max(affordable, MIN_SHOWN_ACCESS_POINTS), MAX_SHOWN_ACCESS_POINTS)
    return min(count, len(scenario.access_points))


def _largest_door_effects(
    radio_map: RadioMap, door_open: NDArray[np.bool_]
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """For each link, the largest effect in dB of a door that moves, and that door or else -1."""
    moves = abs(door_open.mean(axis=0) - 0.5) < 0.5 - MIN_STATE_SHARE
    point, ap, door, effect_db = radio_map.door_effects(radio_map.scenario.door_state(), 1.0)
    order = np.argsort(abs(effect_db))  # so that the largest is assigned last
    order = order[moves[door[order]]]
    step_db, largest = np.zeros(radio_map.shape), np.full(radio_map.shape, -1)
    step_db[point[order], ap[order]] = abs(effect_db[order])
    largest[point[order], ap[order]] = door[order]
    return step_db, largest
