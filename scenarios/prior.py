"""A floor plan's traced radio map, as the prior of the joint localizer."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from doorwave_base.errors import InputError
from doorwave_base.progress import Progress
from doorwave_base.scans import find_names
from localization.joint.doors import per_link
from localization.joint.prior import Prior
from simulator import RadioMap, Scenario, trace
from simulator.plan.floors import floor_area, grid

FINEST_STEP = 0.5  # metres
MAX_LINKS = 2_000_000  # points times access points
DEEPEST_DBM = -110.0  # what a door does further down, no receiver hears
MIN_EFFECT_DB = 0.5


def plan_prior(
    scenario: Scenario,
    access_points: Sequence[str] | None = None,
    doors: Sequence[str] | None = None,
    *,
    height: float | None = None,
    progress: Progress = None,
) -> Prior:
    """Trace the building on a fine grid, `height` metres above each floor.

    `access_points` and `doors` name the survey's columns, and are matched to the plan's in any
    letter case. Those that the plan lacks are learnt from the survey alone.

    A calibrated `[residual]` is left out. The localizer learns its own from the survey, and would
    take one that was fitted to the same survey for a perfect plan, with too small a radius.
    """
    access_points = scenario.ap_names if access_points is None else access_points
    link = find_names(access_points, scenario.ap_names)
    if (link < 0).all():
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

    area = floor_area(scenario)
    step = max(FINEST_STEP, float(np.sqrt(area * len(link) / MAX_LINKS)))
    points = grid(scenario, step, scenario.survey.height if height is None else height)
    radio_map = trace(scenario, points, progress=progress)
    rss, effects = _additive(radio_map, link, door)
    rss[:, link < 0] = np.nan
    return Prior(points[:, :2], scenario.floor_at(points[:, 2]), rss, effects, step, tuple(names))


def _additive(
    radio_map: RadioMap, link: NDArray[np.int64], door: NDArray[np.int64]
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
    known = (door[:, None] >= 0) & (link >= 0)
    effects = effects[:, np.where(known, door[:, None] * aps + link, len(pinned) * aps).ravel()]
    middle = radio_map.rss_array(ends).clip(min=DEEPEST_DBM).mean(axis=0)[:, link]
    return middle - per_link(effects, np.full(len(door), 0.5, np.float32), len(link)), effects
