"""Calibration from a scan table, whose columns are matched to the scenario by name."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from doorwave_base.errors import InputError
from doorwave_base.progress import Progress
from doorwave_base.scans import Scans, find_names
from simulator import Scenario
from simulator.calibration import Calibration, calibrate


def calibrate_scans(
    scenario: Scenario,
    survey: Scans,
    *,
    residual: bool = True,
    workers: int | None = None,
    progress: Progress = None,
) -> Calibration:
    """`simulator.calibration.calibrate` for `Scans`. Names match in any letter case."""
    result = calibrate(
        scenario,
        survey.heard_by(tuple(scenario.ap_names)).rss,
        scan_points(scenario, survey),
        door_open=_door_labels(scenario, survey),
        device=survey.device,
        time=survey.time,
        residual=residual,
        workers=workers,
        progress=progress,
    )
    notes = list(result.notes)
    for kind, columns, names in (
        ("Access points", survey.access_points, scenario.ap_names),
        ("Doors", survey.doors, scenario.door_names),
    ):
        known = {name.casefold() for name in names}
        if strangers := [name for name in columns if name.casefold() not in known]:
            more = f" and {len(strangers) - 8} more" if len(strangers) > 8 else ""
            notes.append(
                f"{kind} not in the scenario, so unused: {', '.join(strangers[:8])}{more}."
            )
    return replace(result, notes=tuple(notes))


def scan_points(scenario: Scenario, scans: Scans) -> NDArray[np.float64]:
    """Where each scan was taken. Without `z`, at the scenario's survey height above its floor."""
    if scans.xy is None:
        raise InputError("a survey needs the columns x and y")
    floors, storey = scenario.floors, scenario.ceiling_height
    if scans.floor is None and scans.z is None and len(floors) > 1:
        raise InputError(
            f"the plan has {len(floors)} floors, so the survey needs a column floor or z"
        )
    floor = np.full(len(scans), floors[0])
    if scans.floor is not None and (len(floors) > 1 or np.ptp(scans.floor) > 0):
        floor = scans.floor  # one floor of each is the same floor, whatever its number
        if strangers := sorted(set(floor.tolist()) - set(floors)):
            raise InputError(
                f"column floor has {strangers[0]}, "
                f"and the plan's floors are {floors[0]} to {floors[-1]}"
            )
    z = floor * storey + scenario.survey.height if scans.z is None else scans.z
    if scans.z is not None and scans.floor is not None and ((z >= 0) & (z < storey)).all():
        z = z + floor * storey  # these heights count from each scan's own floor
    return np.column_stack([scans.xy, z])


def _door_labels(scenario: Scenario, survey: Scans) -> NDArray[np.float32] | None:
    if survey.door_open is None:
        return None
    source = find_names(scenario.door_names, survey.doors)
    return np.where(source >= 0, survey.door_open[:, source], np.float32(np.nan))
