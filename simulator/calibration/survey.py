"""A survey's arrays, checked against the scenario."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from doorwave_base.arrays import distinct_rows
from doorwave_base.errors import InputError, listed, warn
from doorwave_base.names import find_names
from doorwave_base.scans import Scans
from simulator.plan.heights import table_points
from simulator.scenario.noise import Device
from simulator.scenario.scenario import Scenario

MIN_POINTS = 5  # one for each fold of the left-out error
MAX_DEVICES = 200  # each is a column of the regression
MAX_OUTSIDE_M = 50.0  # further beyond the floor plan, a survey is in other coordinates


@dataclass(frozen=True)
class MatchedSurvey:
    """One row per scan. Scans that heard nothing are kept: they are evidence too."""

    rss: NDArray[np.float32]
    """(scan, access point), for the access points in `aps`."""
    aps: NDArray[np.intp]
    """Those of the scenario that were heard at all."""
    points: NDArray[np.float64]
    door_open: NDArray[np.float32]
    """(scan, door): 1, 0 or NaN."""
    device: NDArray[np.intp]
    devices: list[Device]
    """As the scenario has them. The first took the most scans."""
    time: NDArray[np.float64] | None

    @classmethod
    def of_scans(cls, scenario: Scenario, scans: Scans) -> Self:
        """Match a scan table's access points and doors to the scenario's, by name."""
        rss = scans.heard_by(tuple(scenario.ap_names)).rss
        door_open = None
        if scans.door_open is not None:
            column = find_names(scenario.door_names, scans.doors)
            door_open = np.where(column >= 0, scans.door_open[:, column], np.float32(np.nan))
        if scans.xy is None:
            raise InputError("a survey needs the columns x and y")
        points = table_points(scenario, scans.xy, scans.z, scans.floor)
        survey = cls.checked(scenario, rss, points, door_open, scans.device, scans.time)
        _warn_of_unused("access points", scans.access_points, scenario.ap_names)
        _warn_of_unused("doors", scans.doors, scenario.door_names)
        return survey

    @classmethod
    def checked(
        cls,
        scenario: Scenario,
        rss: ArrayLike,
        points: ArrayLike,
        door_open: ArrayLike | None,
        device: ArrayLike | None,
        time: ArrayLike | None,
    ) -> Self:
        scans = len(np.atleast_1d(np.asarray(rss)))
        readings = _shaped("rss", rss, np.float32, scans, len(scenario.access_points))
        places = _shaped("points", points, float, scans, 3)
        labels = np.broadcast_to(np.float32(np.nan), (scans, len(scenario.doors)))
        if door_open is not None:
            labels = _shaped("door_open", door_open, np.float32, *labels.shape)
        if (np.isinf(readings) | (readings > 30) | (readings < -200)).any():
            raise InputError("readings must be in dBm, with NaN for not heard")
        aps = np.flatnonzero(np.isfinite(readings).any(axis=0))
        _check_places(scenario, places, np.isfinite(readings).any(axis=1))
        names = np.full(scans, "") if device is None else _shaped("device", device, str, scans)
        times = None if time is None else _shaped("time", time, float, scans)
        places = table_points(scenario, places[:, :2], places[:, 2])
        return cls(readings[:, aps], aps, places, labels, *_devices(scenario, names), times)


def _warn_of_unused(kind: str, columns: tuple[str, ...], names: list[str]) -> None:
    if unused := [columns[index] for index in np.flatnonzero(find_names(columns, names) < 0)]:
        warn(f"{kind} of the survey that are not in the scenario, so unused: {listed(unused)}")


def _shaped(name: str, values: ArrayLike, dtype: type, *shape: int) -> NDArray:
    array: NDArray = np.asarray(values, dtype)
    if array.shape != shape:
        raise InputError(f"`{name}` must have shape {shape}, not {array.shape}")
    return array


def _check_places(scenario: Scenario, points: NDArray[np.float64], heard: NDArray) -> None:
    for scan in np.flatnonzero(~np.isfinite(points).all(axis=1)):
        raise InputError(f"scan {scan + 1}, at {points[scan].tolist()}, has no position")
    places = distinct_rows(points[heard].round(3))[0]
    if len(places) < MIN_POINTS:
        raise InputError(
            f"the scenario's access points were heard at {len(places)} points, "
            f"and calibration needs at least {MIN_POINTS}"
        )
    low, high = np.reshape(scenario.bounds, (2, 2))
    outside = np.maximum(low - points[:, :2], points[:, :2] - high).max(axis=1)
    if scenario.walls and np.median(outside) > MAX_OUTSIDE_M:
        x, y = np.median(points[:, :2], axis=0)
        raise InputError(
            f"the survey lies round ({x:.0f}, {y:.0f}), and the plan between "
            f"({low[0]:.0f}, {low[1]:.0f}) and ({high[0]:.0f}, {high[1]:.0f}); "
            "they must share coordinates, in metres"
        )


def _devices(scenario: Scenario, names: NDArray[np.str_]) -> tuple[NDArray[np.intp], list[Device]]:
    """Each scan's device, numbered from the most used. A scan that names none is the survey's."""
    found, index = np.unique(names, return_inverse=True)
    tidy = [name.strip() or scenario.survey.device for name in found.tolist()]
    found, merged = np.unique(tidy, return_inverse=True)
    if len(found) > MAX_DEVICES:
        raise InputError(
            f"{len(found):,} devices, and the limit is {MAX_DEVICES}; "
            "to treat them as one, leave the column out with `ignore`"
        )
    order = np.argsort(-np.bincount(merged[index]), kind="stable")
    known = {device.name: device for device in scenario.devices}
    devices = [known.get(name) or Device(name=name) for name in found[order].tolist()]
    default = {"sensitivity_dbm": scenario.noise.sensitivity_dbm}
    devices = [d.model_copy(update=default) if d.sensitivity_dbm is None else d for d in devices]
    return np.argsort(order)[merged[index]], devices
