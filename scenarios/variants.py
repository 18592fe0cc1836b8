"""A scenario with one setting changed, for sweeps and studies."""

from typing import Any

import numpy as np

from doorwave_base.errors import InputError
from simulator import Scenario
from simulator.plan.spreading import farthest_points
from simulator.scenario.schema import keyword

DOORS = "doors"
ACCESS_POINTS = "access_points"


def moving_doors(scenario: Scenario) -> list[str]:
    return [door.name for door in scenario.doors if door.state == "moving"]


def with_setting(scenario: Scenario, setting: str, value: Any) -> Scenario:
    """`doors` and `access_points` are counts. Any other setting is a key, like `survey.hours`.

    A key of a list's entries, such as `doors.loss_db`, changes every entry.
    """
    head, dot, key = (keyword(part) for part in setting.partition("."))
    if not dot and head == DOORS:
        return _with_moving_doors(scenario, value)
    if not dot and head == ACCESS_POINTS:
        return _with_access_points(scenario, value)
    if not dot:
        return scenario.replace(**{head: value})
    if not isinstance(getattr(scenario, head, None), tuple):
        return scenario.replace(**{head: {key: value}})
    if not getattr(scenario, head):
        raise InputError(f"{scenario.name} has no {head}, so {setting} would change nothing")
    return with_each(scenario, head, **{key: value})


def with_each(scenario: Scenario, table: str, /, **changes: Any) -> Scenario:
    """Set the same keys on every door, wall, access point or device."""
    entries = [entry.model_dump(exclude_unset=True) | changes for entry in getattr(scenario, table)]
    return scenario.replace(**{table: entries})


def _check_count(count: Any, low: int, high: int, what: str, scenario: Scenario) -> None:
    if not isinstance(count, int | np.integer) or not low <= count <= high:
        raise InputError(
            f"{scenario.name} has {high} {what}, so their number must be "
            f"a whole number from {low} to {high}, not {count!r}"
        )


def _with_moving_doors(scenario: Scenario, count: int) -> Scenario:
    """The rest stay closed. The order is fixed, so a larger count only adds doors."""
    free = moving_doors(scenario)
    _check_count(count, 0, len(free), "doors that move", scenario)
    pinned = {free[door] for door in np.random.default_rng(0).permutation(len(free))[count:]}
    doors = [
        door.model_dump(exclude_unset=True) | ({"state": "closed"} if door.name in pinned else {})
        for door in scenario.doors
    ]
    return scenario.replace(doors=doors)


def _with_access_points(scenario: Scenario, count: int) -> Scenario:
    """Each one kept is the farthest from those kept before it, so a few still cover the plan."""
    _check_count(count, 1, len(scenario.access_points), "access points", scenario)
    positions = np.array([ap.position for ap in scenario.access_points])
    kept = farthest_points(positions, count)
    entries = [scenario.access_points[ap].model_dump(exclude_unset=True) for ap in sorted(kept)]
    return scenario.replace(access_points=entries)
