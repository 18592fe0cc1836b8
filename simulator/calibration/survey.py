"""A survey's arrays, checked against the scenario."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from doorwave_base.errors import InputError, listed, warn
from doorwave_base.scans import Scans, find_names
from simulator.scenario.campaign import Device
from simulator.scenario.scenario import Scenario

MIN_POINTS = 5
MAX_DEVICES = 200
OUTSIDE = 50.0  # metres beyond the plan, at which a survey is in other coordinates


@dataclass(frozen=True)
class Survey:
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
        points = scan_points(scenario, scans)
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
        return cls(readings[:, aps], aps, places, labels, *_devices(scenario, names), times)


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


def _warn_of_unused(kind: str, columns: tuple[str, ...], names: list[str]) -> None:
    if unused := [columns[index] for index in np.flatnonzero(find_names(columns, names) < 0)]:
        warn(f"{kind} of the survey that are not in the scenario, so unused: {listed(unused)}")


def _shaped(name: str, values: ArrayLike, dtype: type, *shape: int) -> NDArray:
    array: NDArray = np.asarray(values, dtype)
    if array.shape != shape:
        raise InputError(f"{name} must have shape {shape}, not {array.shape}")
    return array


def _check_places(scenario: Scenario, points: NDArray[np.float64], heard: NDArray) -> None:
    bottom, top = scenario.z_range
    for wrong, cause in (
        (~np.isfinite(points).all(axis=1), "has no position"),
        ((points[:, 2] < bottom) | (points[:, 2] > top), "is under the floor or over the ceiling"),
    ):
        if wrong.any():
            raise InputError(
                f"scan {wrong.argmax() + 1}, at {points[wrong.argmax()].tolist()}, {cause}"
            )
    places = np.unique(points[heard].round(3) @ [1, np.pi * 1e3, np.e * 1e6])
    if len(places) < MIN_POINTS:
        raise InputError(
            f"the scenario's access points were heard at {len(places)} points, "
            f"and calibration needs at least {MIN_POINTS}"
        )
    low, high = np.reshape(scenario.bounds, (2, 2))
    outside = np.maximum(low - points[:, :2], points[:, :2] - high).max(axis=1)
    if scenario.walls and np.median(outside) > OUTSIDE:
        x, y = np.median(points[:, :2], axis=0)
        raise InputError(
            f"the survey lies round ({x:.0f}, {y:.0f}), and the plan between "
            f"({low[0]:.0f}, {low[1]:.0f}) and ({high[0]:.0f}, {high[1]:.0f}); "
            "they must share coordinates, in metres (see doorwave import --shift)"
        )


def _devices(scenario: Scenario, names: NDArray[np.str_]) -> tuple[NDArray[np.intp], list[Device]]:
    """Each scan's device, numbered from the most used. A scan that names none is the survey's."""
    found, index = np.unique(names, return_inverse=True)
    tidy = [name.strip() or scenario.survey.device for name in found.tolist()]
    found, merged = np.unique(tidy, return_inverse=True)
    if len(found) > MAX_DEVICES:
        raise InputError(
            f"{len(found):,} devices, and the limit is {MAX_DEVICES}; "
            "to treat them as one, leave the column out with --ignore"
        )
    order = np.argsort(-np.bincount(merged[index]), kind="stable")
    known = {device.name: device for device in scenario.devices}
    devices = [known.get(name) or Device(name=name) for name in found[order].tolist()]
    return np.argsort(order)[merged[index]], devices
