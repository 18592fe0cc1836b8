"""Walks: where a carried receiver is at each scan, and which door its carrier holds open."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import shapely
from numpy.typing import NDArray

from doorwave_base.errors import InputError
from simulator.measurement.points import given_points
from simulator.measurement.randomness import named_key
from simulator.measurement.routes import Routes
from simulator.measurement.walkways import Walkways, distances_along
from simulator.scenario.scenario import Scenario

DOOR_HELD_SECONDS = 2.5  # before and after passing; assumed, from a door closer's 5 s swing
NO_DOOR = -1

Track = NDArray[np.float64]
"""(corner, xyz) of the receiver."""


def given_tracks(scenario: Scenario) -> list[Track]:
    """Each of `walks.routes`, from its first point to its last."""
    walkways, tracks = Walkways(scenario, scenario.floors), []
    for number, route in enumerate(scenario.walks.routes or (), 1):
        points = given_points(scenario, f"walks, routes #{number}", route)
        try:
            tracks.append(np.vstack([points[0], *(walkways.way(*leg) for leg in pairwise(points))]))
        except InputError as error:
            raise InputError(f"{scenario.name}: walks, routes #{number}: {error}") from None
    return tracks


def repeated(track: Track, metres: float) -> Track:
    """A track made at least this long: round and round if it is a loop, else there and back."""
    lap = track if np.array_equal(track[0], track[-1]) else np.vstack([track, track[::-1]])
    length = distances_along(lap)[-1]
    return np.tile(lap, (int(metres / length) + 1 if length else 1, 1))


def random_tracks(scenario: Scenario, seed: int, count: int, metres: float) -> Iterator[Track]:
    """Walks between random destinations. Without stairs, the storeys take them in turn."""
    parts = [scenario.floors] if scenario.stairs else [[n] for n in scenario.floors[:count]]
    routes = [Routes.on_floors(scenario, floors, seed) for floors in parts]
    for walk in range(count):
        corners = routes[walk % len(routes)].wander(named_key(seed, "walk", walk), metres)
        yield corners + np.array([0, 0, scenario.survey.height])


def positions_on(track: Track, metres: NDArray[np.float64]) -> NDArray[np.float64]:
    """(n, xyz) after each of these distances."""
    along = distances_along(track)
    return np.column_stack([np.interp(metres, along, axis) for axis in track.T])


class Doorways:
    """Finds the doors that a track passes."""

    def __init__(self, scenario: Scenario) -> None:
        jambs = np.array([door.points for door in scenario.doors], float).reshape(-1, 2, 2)
        self._scenario = scenario
        self._tree = shapely.STRtree(shapely.linestrings(jambs))
        self._centres = shapely.points(jambs.mean(axis=1))
        self._floors = np.array([door.floor for door in scenario.doors], int)

    def held(self, track: Track, metres: NDArray[np.float64]) -> NDArray[np.int16]:
        """The door that the walker holds open after each of these distances, or NO_DOOR."""
        steps = shapely.linestrings(np.stack([track[:-1, :2], track[1:, :2]], axis=1))
        step, door = self._tree.query(steps, "intersects")
        on_storey = self._scenario.floor_at(track[step, 2]) == self._floors[door]
        step, door = step[on_storey], door[on_storey]
        if not len(door):
            return np.full(len(metres), NO_DOOR, np.int16)
        into_step = np.nan_to_num(shapely.line_locate_point(steps[step], self._centres[door]))
        passed_at = distances_along(track)[step] + into_step
        order = passed_at.argsort(kind="stable")
        passed_at, door = passed_at[order], door[order]
        nearest = np.searchsorted((passed_at[:-1] + passed_at[1:]) / 2, metres)
        is_near = abs(passed_at[nearest] - metres) <= DOOR_HELD_SECONDS * self._scenario.walks.speed
        return np.where(is_near, door[nearest], NO_DOOR).astype(np.int16)
