"""A survey, matched to its scenario and checked."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from doorwave_base.arrays import distinct_rows
from doorwave_base.errors import InputError, inform, listed, warn
from doorwave_base.names import find_names
from doorwave_base.scans import Scans
from simulator.calibration.alignment import floor_offset
from simulator.measurement.devices import find_devices
from simulator.plan.heights import table_points
from simulator.plan.moving import moved_table
from simulator.scenario.noise import Device
from simulator.scenario.scenario import Scenario

MIN_POINTS = 5  # four to fit, and one to leave out
MAX_DEVICES = 200  # each is a column of the regression


@dataclass(frozen=True)
class MatchedSurvey:
    """One row per scan. Scans that heard nothing are kept: they are evidence too."""

    rss: NDArray[np.float32]
    """(scan, column): the access points in `known`, then those in `missing`."""
    known: NDArray[np.intp]
    """Those of the scenario that were heard at all."""
    missing: tuple[str, ...]
    """Those that were heard, and that the scenario lacks."""
    aps: NDArray[np.intp]
    """Each column's place in the scenario, once the missing ones are appended to it."""
    points: NDArray[np.float64]
    door_open: NDArray[np.float32]
    """(scan, door): 1, 0 or NaN."""
    device: NDArray[np.intp]
    devices: list[Device]
    """With every setting filled in from the scenario. The first took the most scans."""
    time: NDArray[np.float64] | None


class Match(NamedTuple):
    scenario: Scenario
    """With its floors numbered as in the survey."""
    survey: MatchedSurvey
    findings: list[str]


def as_scans(
    scenario: Scenario,
    rss: ArrayLike,
    points: ArrayLike,
    door_open: ArrayLike | None,
    device: ArrayLike | None,
    time: ArrayLike | None,
) -> Scans:
    """Plain arrays, whose columns are in the scenario's order."""
    scans = len(np.atleast_1d(np.asarray(rss)))

    def shaped(name: str, values: ArrayLike, dtype: type, *inner: int) -> NDArray:
        array: NDArray = np.asarray(values, dtype)
        if array.shape != (scans, *inner):
            raise InputError(f"`{name}` must have shape {(scans, *inner)}, not {array.shape}")
        return array

    xyz, doors = shaped("points", points, float, 3), tuple(scenario.door_names)
    return Scans(
        shaped("rss", rss, np.float32, len(scenario.access_points)),
        tuple(scenario.ap_names),
        xy=xyz[:, :2],
        z=xyz[:, 2],
        time=None if time is None else shaped("time", time, float),
        device=None if device is None else shaped("device", device, str),
        door_open=None if door_open is None else shaped("door_open", door_open, float, len(doors)),
        doors=() if door_open is None else doors,
    )


def match(scenario: Scenario, scans: Scans, align: bool, add_missing: bool) -> Match:
    """Match access points and doors by name, and floors by where access points are loudest."""
    if scans.xy is None:
        raise InputError("a survey needs the columns x and y")
    has_position = np.isfinite(scans.xy).all(axis=1)
    if not has_position.all():
        scan = has_position.argmin()
        raise InputError(f"scan {scan + 1}, at {scans.xy[scan].tolist()}, has no position")
    if (np.isinf(scans.rss) | (scans.rss > 30) | (scans.rss < -200)).any():
        raise InputError("readings must be in dBm, with NaN for not heard")
    scans = scans.without_strays()
    assert scans.xy is not None

    is_heard = np.asarray(np.isfinite(scans.rss).any(axis=0))
    column = find_names(scenario.ap_names, scans.access_points)
    known = np.flatnonzero((column >= 0) & is_heard[column])
    others = np.setdiff1d(np.flatnonzero(is_heard), column)
    missing = tuple(scans.access_points[other] for other in others)
    inform(f"{len(known):,} of the {is_heard.sum():,} access points heard are in the scenario.")
    if missing and not add_missing:
        warn(f"access points that the scenario lacks, so unused: {listed(missing)}")
        others, missing = others[:0], ()
    rss = scans.rss[:, np.append(column[known], others)].astype(np.float32, copy=False)

    findings = []
    if align and (offset := _floor_offset(scenario, scans, column)):
        table = moved_table(scenario.model_dump(exclude_unset=True), np.eye(2), (0, 0), offset)
        lowest, scenario = scenario.floors[0], Scenario.from_dict(table, scenario.name)
        findings.append(
            f"the scenario's floors are renumbered as in the survey: {lowest} is now "
            f"{scenario.floors[0]}, and so on"
        )
    points = table_points(scenario, scans.xy, scans.z, scans.stated_floor)
    positions = len(distinct_rows(points[np.isfinite(rss).any(axis=1)].round(3))[0])
    if positions < MIN_POINTS:
        raise InputError(
            f"the scenario's access points were heard at {positions} points, "
            f"and calibration needs at least {MIN_POINTS}"
        )
    aps = np.append(known, len(scenario.access_points) + np.arange(len(missing)))
    labels = _door_labels(scenario, scans)
    devices = _devices(scenario, scans)
    survey = MatchedSurvey(rss, known, missing, aps, points, labels, *devices, scans.time)
    return Match(scenario, survey, findings)


def _floor_offset(scenario: Scenario, scans: Scans, column: NDArray[np.intp]) -> int:
    """0 if the numbers cannot matter: there is one storey, or z counts from the ground floor."""
    if scans.stated_floor is None or len(scenario.floors) == 1:
        return 0
    if scans.z is not None and ((scans.z < 0) | (scans.z > scenario.ceiling_height)).any():
        return 0
    rss = np.where(column >= 0, scans.rss[:, column], np.nan)
    return floor_offset(scenario, scans.stated_floor, rss)


def _door_labels(scenario: Scenario, scans: Scans) -> NDArray[np.float32]:
    if scans.door_open is None or not scans.doors:
        return np.broadcast_to(np.float32(np.nan), (len(scans), len(scenario.doors)))
    is_unused = find_names(scans.doors, scenario.door_names) < 0
    if is_unused.any():
        warn(
            f"doors that the scenario lacks, so unused: {listed(np.array(scans.doors)[is_unused])}"
        )
    column = find_names(scenario.door_names, scans.doors)
    return np.where(column >= 0, scans.door_open[:, column], np.nan).astype(np.float32)


def _devices(scenario: Scenario, scans: Scans) -> tuple[NDArray[np.intp], list[Device]]:
    """Each scan's device, numbered from the most used. A scan that names none is the survey's."""
    labels = np.full(len(scans), "") if scans.device is None else scans.device.astype(str)
    found, index = np.unique(labels, return_inverse=True)
    tidy = [name.strip() or scenario.survey.device for name in found.tolist()]
    found, merged = np.unique(tidy, return_inverse=True)
    if len(found) > MAX_DEVICES:
        raise InputError(
            f"{len(found):,} devices, and the limit is {MAX_DEVICES}; "
            "to treat them as one, leave the column out with `ignore`"
        )
    order = np.argsort(-np.bincount(merged[index]), kind="stable")
    names = found[order].tolist()
    declared = (*(Device(name=name) for name in names), *scenario.devices)
    devices = find_devices(scenario.model_copy(update={"devices": declared}), 0, names)
    return np.argsort(order)[merged[index]], devices
