"""A floor plan's traced radio map, as the prior of the joint localizer."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from doorwave_base.errors import InputError
from doorwave_base.progress import Progress
from doorwave_base.scans import find_names
from localization.joint.doors import sum_over_doors
from localization.joint.prior import Prior
from simulator import RadioMap, Scenario, trace
from simulator.plan.floors import floor_area, grid

FINEST_STEP_M = 0.5  # finer than the best error that a plan gives
MAX_PRIOR_LINKS = 2_000_000  # points times access points, which bounds the time to trace
DEEPEST_DBM = -110.0  # what a door does further down, no receiver hears
MIN_EFFECT_DB = 0.5  # half the localizer's own limit, since the survey may scale effects up


def plan_prior(
    scenario: Scenario,
    access_points: Sequence[str] | None = None,
    doors: Sequence[str] | None = None,
    *,
    height: float | None = None,
    spacing: float | None = None,
    tracer: Callable[..., RadioMap] = trace,
    progress: Progress = None,
) -> Prior:
    """Trace a scenario on a fine grid, as the prior of a `JointLocalizer`.

    A calibrated `[residual]` is left out. The localizer learns its own from the survey, and would
    take one that was fitted to the same survey for a perfect plan, with too small a radius.

    Parameters
    ----------
    scenario : Scenario
        The building, in the survey's coordinates.
    access_points, doors : sequence of str, optional
        The survey's columns, which are matched to the scenario's by name. Those that the scenario
        lacks are learnt from the survey alone. The default is the scenario's own.
    height : float, optional
        Of the receiver above its floor, in metres. The default is that of the scenario's survey.
    spacing : float, optional
        Of the grid, in metres. The default is 0.5, or more in a very large building.
    tracer : callable
        Stands in for `trace`, for example to reuse a radio map.
    progress : callable, optional
        Called with the steps done and the steps in all.

    Returns
    -------
    Prior
    """
    access_points = scenario.ap_names if access_points is None else access_points
    ap_index = find_names(access_points, scenario.ap_names)
    if (ap_index < 0).all():
        raise InputError(
            f"the plan and the survey share no access point: {scenario.name} has "
            f"{', '.join(scenario.ap_names[:3])}, the survey {', '.join(access_points[:3])}"
        )
    names = list(scenario.door_names if doors is None else doors)
    labelled = set(find_names(names, scenario.door_names))
    names += [
        door.name
        for number, door in enumerate(scenario.doors)
        if number not in labelled and door.state not in ("open", "closed")
    ]
    door = find_names(names, scenario.door_names)

    step = spacing or prior_spacing(scenario, len(ap_index), MAX_PRIOR_LINKS)
    points = grid(scenario, step, scenario.survey.height if height is None else height)
    radio_map = tracer(scenario.without_residual(), points, progress=progress)
    rss, effects = _additive(radio_map, ap_index, door)
    rss[:, ap_index < 0] = np.nan
    return Prior(points[:, :2], scenario.floor_at(points[:, 2]), rss, effects, step, tuple(names))


def prior_spacing(scenario: Scenario, ap_count: int, max_links: int) -> float:
    """The finest useful grid that has about `max_links` links at most."""
    return max(FINEST_STEP_M, float(np.sqrt(floor_area(scenario) * ap_count / max_links)))


def _additive(
    radio_map: RadioMap, ap_index: NDArray[np.int64], door: NDArray[np.int64]
) -> tuple[NDArray[np.float32], sparse.csr_array]:
    """A base map and one effect per door, whose sums come close to the traced states.

    Doors in series or side by side do not quite add, so each effect is the mean of what the door
    does with the others closed and with the others open.
    """
    pinned = np.array([each.state == "open" for each in radio_map.scenario.doors], bool)
    ends = np.tile(pinned, (2, 1))
    ends[:, door[door >= 0]] = [[False], [True]]

    points, aps = radio_map.shape
    effects = sparse.csr_array((points, len(pinned) * aps + 1), dtype=np.float32)
    for state in ends:
        point, ap, which, delta_db = radio_map.door_effects(state, MIN_EFFECT_DB / 5, DEEPEST_DBM)
        effects += sparse.csr_array((delta_db / 2, (point, which * aps + ap)), effects.shape)
    effects.data[np.abs(effects.data) < MIN_EFFECT_DB] = 0
    effects.eliminate_zeros()
    # The spare last column is empty, and stands for whatever the plan lacks.
    known = (door[:, None] >= 0) & (ap_index >= 0)
    effects = effects[:, np.where(known, door[:, None] * aps + ap_index, len(pinned) * aps).ravel()]
    middle = radio_map.rss_array(ends).clip(min=DEEPEST_DBM).mean(axis=0)[:, ap_index]
    return middle - sum_over_doors(
        effects, np.full(len(door), 0.5, np.float32), len(ap_index)
    ), effects
