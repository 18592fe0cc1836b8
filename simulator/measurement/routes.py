"""The routes between random destinations, which bystanders and random walks follow."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from simulator.measurement.randomness import named_key, uniforms
from simulator.measurement.walkways import Walkways, distances_along, follow
from simulator.scenario.scenario import Scenario

DESTINATIONS = 40  # about one a room on a storey; the table of routes grows as its square
CRAMPED_WEIGHT = 1e-3  # a destination is by a wall only where there is nowhere else
STOPS_AT_ONCE = 64  # a kilometre or so


@dataclass(frozen=True)
class Routes:
    """The route between each pair of destinations, laid end to end as one long line."""

    corners: NDArray[np.float64]
    """(corner, xyz), at floor level."""
    along: NDArray[np.float64]
    """(corner,): metres along that line."""
    first: NDArray[np.intp]
    """(from, to): the corner at which a route begins."""
    last: NDArray[np.intp]
    """(from, to): and at which it ends."""
    length: NDArray[np.float64]
    """(from, to): infinite where there is no way."""

    @classmethod
    def on_floors(cls, scenario: Scenario, floors: Sequence[int], seed: int) -> Self:
        from scipy.sparse.csgraph import connected_components, dijkstra

        walkways = Walkways(scenario, floors)
        _, region = connected_components(walkways.graph, directed=False)
        # Larger regions are likelier, so a closet with no door seldom gets a walker.
        weight = np.bincount(region)[region] * np.where(walkways.is_roomy, 1, CRAMPED_WEIGHT)
        draws = uniforms(named_key(seed, "places", *floors), np.arange(DESTINATIONS))
        destinations = np.searchsorted(weight.cumsum(), draws * weight.sum())
        cost, towards = dijkstra(walkways.graph, False, destinations, return_predecessors=True)
        has_way = np.isfinite(cost[:, destinations])
        visited: list[int] = []
        first, last = np.zeros((2, *has_way.shape), np.intp)
        for origin, goal in np.argwhere(has_way):
            first[origin, goal] = len(visited)
            visited += follow(towards[goal], destinations[origin])
            last[origin, goal] = len(visited) - 1
        corners = walkways.nodes[visited]
        along = distances_along(corners)
        return cls(
            corners, along, first, last, np.where(has_way, along[last] - along[first], np.inf)
        )

    def destination(self, key: Any, stop: Any) -> NDArray[np.intp]:
        """Where a walker's stops are: at random, among those within reach of its home."""
        home = int(uniforms(key, 0)[0] * DESTINATIONS)
        reachable = np.flatnonzero(np.isfinite(self.length[home]))
        return reachable[(uniforms(key, 1, stop) * len(reachable)).astype(int)]

    def position(self, origin: Any, goal: Any, metres: Any) -> NDArray[np.float64]:
        """(n, xy) after so many metres of each route. Past its end, that is the goal."""
        along = self.along[self.first[origin, goal]] + np.minimum(metres, self.length[origin, goal])
        return np.interp(along, self.along, self._complex_corners)[:, None].view(float)

    @cached_property
    def _complex_corners(self) -> NDArray[np.complex128]:
        """x + iy, so that one search serves both."""
        return self.corners[:, 0] + 1j * self.corners[:, 1]

    def wander(self, key: Any, metres: float) -> NDArray[np.float64]:
        """(corner, xyz) of a walk of at least this length, unless there is nowhere to go."""
        legs: list[NDArray[np.float64]] = []
        walked = 0.0
        while walked < metres:
            stops = self.destination(key, len(legs) + np.arange(STOPS_AT_ONCE + 1))
            pairs = stops[:-1], stops[1:]
            ends = zip(self.first[pairs], self.last[pairs], strict=True)
            legs += [self.corners[first : last + 1] for first, last in ends]
            walked += self.length[pairs].sum() or np.inf
        return np.concatenate(legs)
