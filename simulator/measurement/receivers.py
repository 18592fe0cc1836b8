"""The campaigns: who scans, where and when."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import shapely
from numpy.typing import NDArray

from doorwave_base.errors import InputError
from simulator.measurement.devices import other_devices
from simulator.measurement.randomness import Keys, named_key, named_keys, subkeys, uniforms
from simulator.measurement.routes import CLEARANCE, Routes
from simulator.plan.floors import footprint, grid
from simulator.plan.heights import table_points
from simulator.scenario.scenario import Scenario

MAX_SCANS_PER_POINT = 2**31 - 2**12  # the kernels count scans in 32 bits
MAX_WALK_SCANS = 10_000_000  # each is a point to trace


@dataclass(frozen=True)
class Receivers:
    """One group of a data set. Arrays have a row per receiver."""

    group: str
    positions: NDArray[np.float64]
    """(receiver, time, xyz) for walks, else (receiver, 1, xyz)."""
    device: NDArray[np.object_]
    start: NDArray[np.float64]
    """Time of the first scan, in seconds."""
    keys: Keys
    """Of their noise. A key stays the same when other receivers are added."""
    scans: int
    rate_hz: float

    def __len__(self) -> int:
        return len(self.positions)

    def take(self, rows: slice) -> Self:
        arrays = "positions", "device", "start", "keys"
        return replace(self, **{name: getattr(self, name)[rows] for name in arrays})

    def seconds(self, scans: range) -> NDArray[np.float64]:
        """When these scans are taken: (receiver, time), or (1, time) if all start together."""
        start = self.start[:1] if (self.start == self.start[0]).all() else self.start
        return start[:, None] + np.arange(scans.start, scans.stop) / self.rate_hz


def plan_campaign(scenario: Scenario, seed: int) -> list[Receivers]:
    """The survey, then the test bursts and the walks if the scenario has any."""
    if (height := scenario.survey.height) >= scenario.ceiling_height and (
        scenario.ceiling or len(scenario.floors) > 1
    ):
        raise InputError(f"{scenario.name}: survey, height: {height:g} m is not under the ceiling")
    groups = [_survey(scenario, seed)]
    if scenario.test.points or scenario.test.count:
        groups.append(_bursts(scenario, seed))
    if scenario.walks.count:
        groups.append(_walks(scenario, seed))
    return groups


def position_keys(key: np.uint64, points: NDArray[np.float64]) -> Keys:
    """A key per point that depends on its coordinates alone."""
    return subkeys(key, *(points + 0.0).view(np.uint64).T)


def _survey(scenario: Scenario, seed: int) -> Receivers:
    survey = scenario.survey
    scans = _count_scans("survey", survey.hours * 3600, survey.rate_hz)
    if survey.points:
        points = _given_points(scenario, "survey", survey.points)
    elif not len(points := grid(scenario, survey.spacing, survey.height)):
        raise InputError(f"survey: a spacing of {survey.spacing:g} m puts no point in the building")
    keys = _number_repeats(position_keys(named_key(seed, "survey", survey.device), points))
    device, start = np.full(len(points), survey.device, object), np.zeros(len(points))
    return Receivers("survey", points[:, None], device, start, keys, scans, survey.rate_hz)


def _bursts(scenario: Scenario, seed: int) -> Receivers:
    test = scenario.test
    rate_hz = test.rate_hz or scenario.survey.rate_hz
    points = (
        _given_points(scenario, "test", test.points)
        if test.points
        else _random_points(scenario, seed, test.count)
    )
    turns = [[name] for name in test.devices or [scenario.survey.device]]
    if not test.devices and (others := other_devices(scenario)):
        turns.append(others)
    device = np.column_stack([np.resize(np.array(names, object), len(points)) for names in turns])
    device, visited = device.ravel(), np.arange(len(points)).repeat(len(turns))
    keys = position_keys(named_key(seed, "test"), points)[visited]
    keys = _number_repeats(subkeys(keys, named_keys(seed, "device", device)))
    start = test.start_hours * 3600 + visited * test.interval_seconds
    scans = _count_scans("test", test.seconds, rate_hz)
    return Receivers("test", points[visited, None], device, start, keys, scans, rate_hz)


def _walks(scenario: Scenario, seed: int) -> Receivers:
    walks = scenario.walks
    scans = _count_scans("walks", walks.seconds, walks.rate_hz)
    if scans * walks.count > MAX_WALK_SCANS:
        raise InputError(
            f"walks: {scans * walks.count:,} scans in all, and the limit is {MAX_WALK_SCANS:,}"
        )
    floors = scenario.floors[: walks.count]
    routes = [Routes.on_floor(scenario, floor, seed) for floor in floors]
    number, positions = np.arange(walks.count), np.empty((walks.count, scans, 3))
    metres = np.arange(scans) / walks.rate_hz * walks.speed
    for walk, track in enumerate(positions):
        track[:, :2] = routes[walk % len(floors)].walk(named_key(seed, "walk", walk), metres)
        track[:, 2] = floors[walk % len(floors)] * scenario.ceiling_height + scenario.survey.height
    device = np.resize(np.array(walks.devices or [scenario.survey.device], object), walks.count)
    start = walks.start_hours * 3600 + number * walks.interval_seconds
    keys = subkeys(named_key(seed, "walks"), number)
    return Receivers("walks", positions.round(3), device, start, keys, scans, walks.rate_hz)


def _count_scans(group: str, seconds: float, rate_hz: float) -> int:
    scans = max(math.floor(seconds * rate_hz + 1e-6), 1)
    if scans > MAX_SCANS_PER_POINT:
        raise InputError(
            f"{group}: {scans:,} scans at each point, and the limit is {MAX_SCANS_PER_POINT:,}"
        )
    return scans


def _given_points(
    scenario: Scenario, group: str, points: tuple[tuple[float, ...], ...]
) -> NDArray[np.float64]:
    """`[x, y]` is on the lowest storey."""
    lowest = scenario.floors[0] * scenario.ceiling_height + scenario.survey.height
    xyz = np.array([(*point, lowest)[:3] for point in points], float)
    try:
        return table_points(scenario, xyz[:, :2], xyz[:, 2])
    except InputError as error:
        raise InputError(f"{scenario.name}: {group}, points: {error}") from None


def _random_points(scenario: Scenario, seed: int, count: int) -> NDArray[np.float64]:
    """Points spread evenly over all floor area, clear of walls. More of them extend the list."""
    triangles: list[shapely.Polygon] = []
    heights: list[float] = []
    for floor in scenario.floors:
        area = footprint(scenario, floor)
        walls = shapely.linestrings(scenario.wall_segments(floor))
        free = area - shapely.union_all(shapely.buffer(walls, CLEARANCE, cap_style="square"))
        mesh = shapely.constrained_delaunay_triangles(area if free.is_empty else free)
        triangles += list(shapely.get_parts(mesh))
        z = floor * scenario.ceiling_height + scenario.survey.height
        heights += [z] * (len(triangles) - len(heights))
    areas = shapely.area(triangles).cumsum()
    which, u, v = uniforms(named_key(seed, "test points"), np.arange(count), np.c_[:3])
    chosen = np.searchsorted(areas, which * areas[-1])
    corners = shapely.get_coordinates(triangles).reshape(-1, 4, 2)[chosen, :3]
    weights = np.column_stack([np.minimum(u, v), abs(u - v), 1 - np.maximum(u, v)])
    xy = (weights[..., None] * corners).sum(axis=1)
    return np.column_stack([xy, np.take(heights, chosen)]).round(3)


def _number_repeats(keys: Keys) -> Keys:
    """Number the repeats of a key, so that two receivers at one point have their own noise."""
    order = np.argsort(keys, kind="stable")
    repeat = np.empty(len(keys), int)
    repeat[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return subkeys(keys, repeat)
