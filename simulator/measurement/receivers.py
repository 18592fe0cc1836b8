"""The campaigns: who scans, where and when."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from doorwave_base.errors import InputError, listed, warn
from simulator.measurement import walks as walking
from simulator.measurement.devices import other_devices, with_population
from simulator.measurement.points import given_points, points_by_triangle, random_points
from simulator.measurement.randomness import Keys, named_key, named_keys, normals, subkeys
from simulator.measurement.walkways import distances_along
from simulator.plan.floors import grid
from simulator.scenario.behaviour import SECONDS_PER_DAY
from simulator.scenario.campaign import DEFAULT_WALK_SECONDS
from simulator.scenario.changes import History
from simulator.scenario.scenario import Scenario

MAX_SCANS_PER_POINT = 2**31 - 2**12  # the kernels count scans in 32 bits
MAX_WALK_SCANS = 10_000_000  # each is a point to trace
MAX_RECEIVERS = 2_500_000  # in a group; each takes about 300 bytes before any work starts


@dataclass(frozen=True)
class Receivers:
    """One group of a data set. Arrays have a row per receiver, which is one visit or one walk."""

    group: str
    positions: NDArray[np.float64]
    """(receiver, time, xyz) for walks, else (receiver, 1, xyz)."""
    device_names: tuple[str, ...]
    device: NDArray[np.intp]
    """Index into `device_names`."""
    start: NDArray[np.float64]
    """Time of the first scan, in seconds."""
    keys: Keys
    """Of their noise. A key stays the same when other receivers are added."""
    scans: int
    rate_hz: float
    recorded_xy: NDArray[np.float64] | None = None
    """Where a survey with `position_error` says that they were."""
    day: NDArray[np.float64] | None = None
    """Of each burst's session."""
    held_door: NDArray[np.int16] | None = None
    """(receiver, time): the door that each walker holds open, or NO_DOOR."""

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def are_walking(self) -> bool:
        return self.group == "walks"

    @property
    def end(self) -> float:
        """When the last scan is over, in seconds."""
        return self.start.max() + self.scans / self.rate_hz

    def take(self, rows: slice) -> Self:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        taken: dict[str, Any] = {k: v[rows] for k, v in values.items() if isinstance(v, np.ndarray)}
        return replace(self, **taken)

    def seconds(self, scans: range) -> NDArray[np.float64]:
        """When these scans are taken: (receiver, time), or (1, time) if all start together."""
        start = self.start[:1] if (self.start == self.start[0]).all() else self.start
        return start[:, None] + np.arange(scans.start, scans.stop) / self.rate_hz


def plan_campaign(history: History, seed: int) -> list[Receivers]:
    """The survey, then the test bursts and the walks if the scenario has any."""
    scenario = history.fullest
    if (height := scenario.survey.height) >= scenario.ceiling_height and (
        scenario.ceiling or len(scenario.floors) > 1
    ):
        raise InputError(f"{scenario.name}: survey, height: {height:g} m is not under the ceiling")
    groups = [survey := _survey(history.layouts[0], seed)]
    if scenario.test.points or scenario.test.count:
        groups.append(_bursts(scenario, seed, survey.end))
    if scenario.walks.count or scenario.walks.routes:
        groups.append(_walks(scenario, seed, survey.end))
    return groups


def position_keys(key: np.uint64 | Keys, points: NDArray[np.float64]) -> Keys:
    """A key per point that depends on its coordinates alone."""
    return subkeys(key, *(points + 0.0).view(np.uint64).T)


def _survey(scenario: Scenario, seed: int) -> Receivers:
    survey = scenario.survey
    scans = survey.scans or _count_scans("survey", survey.hours * 3600, survey.rate_hz)
    points = _reference_points(scenario, seed)
    number = np.arange(len(points))
    names = tuple(with_population(scenario, survey.devices or [survey.device]))
    device, start = number % len(names), (number * survey.interval_seconds).astype(np.float64)
    keys = _number_repeats(position_keys(named_keys(seed, "survey", names)[device], points))
    receivers = Receivers(
        "survey", points[:, None], names, device, start, keys, scans, survey.rate_hz
    )
    if not survey.position_error:
        return receivers
    error = survey.position_error * normals(keys[:, None], named_key("position error"), [0, 1])
    return replace(receivers, recorded_xy=(points[:, :2] + error).round(3))


def _reference_points(scenario: Scenario, seed: int) -> NDArray[np.float64]:
    survey = scenario.survey
    if survey.points:
        return given_points(scenario, "survey, points", survey.points)
    if survey.count:
        return random_points(scenario, named_key(seed, "reference points"), survey.count)
    points = grid(
        scenario,
        survey.spacing,
        survey.height,
        clearance=survey.clearance,
        max_points=MAX_RECEIVERS,
    )
    if not len(points):
        raise InputError(f"survey: a spacing of {survey.spacing:g} m puts no point in the building")
    return points


def _bursts(scenario: Scenario, seed: int, survey_end: float) -> Receivers:
    """Session by session, then point by point, then device by device."""
    test = scenario.test
    rate_hz = test.rate_hz or scenario.survey.rate_hz
    scans = test.scans or _count_scans("test", test.seconds, rate_hz)
    # At each point, one device of each list scans. The devices of a list take turns.
    lists = [with_population(scenario, [name]) for name in test.devices or [scenario.survey.device]]
    if not test.devices and (others := other_devices(scenario)):
        lists.append(others)
    shape = len(test.days), len(test.points or ()) or test.count, len(lists)
    if math.prod(shape) > MAX_RECEIVERS:
        raise InputError(f"test: {math.prod(shape):,} bursts, and the limit is {MAX_RECEIVERS:,}")
    if test.points:
        points = given_points(scenario, "test, points", test.points)
    else:
        draw = random_points if test.stay_put else points_by_triangle
        points = draw(scenario, named_key(seed, "test points"), test.count)

    session, point, turn = np.indices(shape).reshape(3, -1)
    names = tuple(name for devices in lists for name in devices)
    sizes = np.array([len(devices) for devices in lists])
    device = (sizes.cumsum() - sizes)[turn] + point % sizes[turn]
    day = np.array(test.days)[session]
    late = [f"{n:g}" for n in test.days if 0 < n * SECONDS_PER_DAY < survey_end]
    if late and test.start_hours is None:
        warn(
            f"test, days: the survey lasts until day {survey_end / SECONDS_PER_DAY:.3g}, so the "
            f"tests of day {listed(late, 5)} wait until then; set start_hours = 0 to keep their day"
        )
    start = _start(day, test.start_hours, survey_end) + point * test.interval_seconds
    keys = position_keys(named_key(seed, "test"), points)[point]
    keys = np.where(day > 0, position_keys(keys, day[:, None]), keys)
    keys = _number_repeats(subkeys(keys, named_keys(seed, "device", names)[device]))
    return Receivers(
        "test", points[point, None], names, device, start, keys, scans, rate_hz, day=day
    )


def _walks(scenario: Scenario, seed: int, survey_end: float) -> Receivers:
    walks = scenario.walks
    given = walking.given_tracks(scenario) if walks.routes else []
    count, scans = walks.count or len(given), _count_walk_scans(scenario, given)
    if scans * count > MAX_WALK_SCANS:
        raise InputError(
            f"walks: {scans * count:,} scans in all, and the limit is {MAX_WALK_SCANS:,}"
        )
    metres = np.arange(scans) / walks.rate_hz * walks.speed
    length = metres[-1] + walking.DOOR_HELD_SECONDS * walks.speed  # to the door that is next
    tracks: Iterator[walking.Track]
    if given:
        tracks = (walking.repeated(given[walk % len(given)], length) for walk in range(count))
    else:
        tracks = walking.random_tracks(scenario, seed, count, length)
    positions, doorways = np.empty((count, scans, 3)), walking.Doorways(scenario)
    held_door = np.empty((count, scans), np.int16) if walks.open_doors else None
    for walk, track in enumerate(tracks):
        positions[walk] = walking.positions_on(track, metres).round(3)
        if held_door is not None:
            held_door[walk] = doorways.held(track, metres)
    number = np.arange(count)
    names = tuple(with_population(scenario, walks.devices or [scenario.survey.device]))
    start = _start(0.0, walks.start_hours, survey_end) + number * walks.interval_seconds
    keys = subkeys(named_key(seed, "walks"), number)
    device, rate_hz = number % len(names), walks.rate_hz
    return Receivers(
        "walks", positions, names, device, start, keys, scans, rate_hz, held_door=held_door
    )


def _count_walk_scans(scenario: Scenario, given: Sequence[walking.Track]) -> int:
    walks = scenario.walks
    if given and not walks.seconds:
        longest = max(distances_along(track)[-1] for track in given)
        return _count_scans("walks", longest / walks.speed + 1 / walks.rate_hz, walks.rate_hz)
    return _count_scans("walks", walks.seconds or DEFAULT_WALK_SECONDS, walks.rate_hz)


def _start(day: Any, start_hours: float | None, survey_end: float) -> Any:
    """When a session begins, in seconds."""
    if start_hours is None:
        return np.maximum(day * SECONDS_PER_DAY, survey_end)
    return day * SECONDS_PER_DAY + start_hours * 3600


def _count_scans(group: str, seconds: float, rate_hz: float) -> int:
    scans = max(math.floor(seconds * rate_hz + 1e-6), 1)
    if scans > MAX_SCANS_PER_POINT:
        raise InputError(
            f"{group}: {scans:,} scans at each point, and the limit is {MAX_SCANS_PER_POINT:,}"
        )
    return scans


def _number_repeats(keys: Keys) -> Keys:
    """Number the repeats of a key, so that two receivers at one point have their own noise."""
    order = np.argsort(keys, kind="stable")
    in_order = keys[order]
    repeat = np.empty(len(keys), int)
    repeat[order] = np.arange(len(keys)) - np.searchsorted(in_order, in_order)
    return subkeys(keys, repeat)
