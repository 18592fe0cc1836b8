"""Bystanders: how many are in, where each one is, and which links they shadow."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from doorwave_base.kernels import kernel
from simulator.measurement.randomness import named_key, uniforms
from simulator.measurement.routes import Routes
from simulator.measurement.walkways import STEP
from simulator.scenario.campaign import People
from simulator.scenario.scenario import Scenario


def people_present(people: People, seconds: NDArray[np.float64]) -> NDArray[np.int16]:
    """The head count at each time."""
    steps = len(people.occupancy)
    step = ((people.start_hour + seconds / 3600) * steps / 24).astype(int) % steps
    return np.rint(people.count * np.array(people.occupancy)).astype(np.int16)[step]


@dataclass(frozen=True)
class Crowd:
    """The people of one building."""

    scenario: Scenario
    seed: int
    routes: dict[int, Routes]

    @classmethod
    def of(cls, scenario: Scenario, seed: int) -> Self:
        floors = scenario.floors[: scenario.people.count]
        return cls(scenario, seed, {n: Routes.on_floors(scenario, [n], seed) for n in floors})

    def positions(self, floor: int, seconds: NDArray[np.float64]) -> Iterator[NDArray[np.float64]]:
        """For each person of a storey, (time, xy); NaN while they are out.

        Each sets off for a new place at fixed intervals, long enough for the longest route, and
        stands there until the next. So a position needs no history.
        """
        people, floors, routes = self.scenario.people, self.scenario.floors, self.routes[floor]
        longest = routes.length.max(where=np.isfinite(routes.length), initial=STEP)
        present = people_present(people, seconds)
        for person in range(floors.index(floor), min(people.count, present.max()), len(floors)):
            key = named_key(self.seed, "person", person)
            leg, part = np.divmod(seconds * people.speed / longest + uniforms(key, 2), 1)
            origin, goal = routes.destination(key, leg), routes.destination(key, leg + 1)
            xy = routes.position(origin, goal, part * longest)
            xy[present <= person] = np.nan
            yield xy

    def loss_db(
        self, layout: Scenario, positions: NDArray[np.float64], seconds: NDArray[np.float64]
    ) -> NDArray[np.float32]:
        """(point, ap, time), for receivers at (point, time or 1, xyz) at (point or 1, time).

        A link is shadowed by the people on its receiver's storey.
        """
        people, scans = self.scenario.people, seconds.shape[1]
        aps = np.array([ap.position[:2] for ap in layout.access_points])
        origin = np.round(
            self.scenario.bounds[:2]
        )  # keeps float32 precise on map-sized coordinates
        aps = (aps - origin).astype(float32)
        loss = np.zeros((len(positions), len(aps), scans), float32)
        storeys = self.scenario.floor_at(positions[..., 2])
        for floor in self.routes.keys() & set(np.unique(storeys).tolist()):
            points = np.flatnonzero((storeys == floor).any(axis=1))
            here = np.where((storeys == floor)[..., None], positions[..., :2] - origin, np.nan)
            tracks = np.empty((len(positions), 2, scans), float32)
            tracks[:] = here.transpose(0, 2, 1)
            clocks = seconds[points] if len(seconds) > 1 else seconds
            for xy in self.positions(floor, clocks.ravel()):
                body = (xy - origin).reshape(-1, scans, 2).transpose(0, 2, 1)
                body = body.astype(float32, order="C")
                _shadow(loss, points, tracks, aps, body, people.radius, people.loss_db)
        return loss


@kernel
def _shadow(
    loss: Any, points: Any, tracks: Any, aps: Any, body: Any, radius: float, loss_db: float
) -> None:
    """Add one body's loss where it stands between the ends of a link, within `radius` of it."""
    radius_squared, step = float32(radius * radius), float32(loss_db)
    for index in range(len(points)):
        track, person = tracks[points[index]], body[min(index, len(body) - 1)]
        for ap in range(len(aps)):
            link, ax, ay = loss[points[index], ap], aps[ap, 0], aps[ap, 1]
            for t in range(len(link)):
                dx, dy = track[0, t] - ax, track[1, t] - ay
                px, py = person[0, t] - ax, person[1, t] - ay
                length_squared = dx * dx + dy * dy
                along, across = px * dx + py * dy, px * dy - py * dx  # each times the length
                between = (along > 0) & (along < length_squared)
                near = across * across < radius_squared * length_squared
                link[t] += step if between & near else float32(0)
