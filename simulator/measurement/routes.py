"""Where people can walk: shortest routes between places, through doors and never through walls."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import NDArray

from doorwave_base.errors import InputError
from simulator.measurement.randomness import named_key, uniforms
from simulator.plan.floors import footprint, grid
from simulator.scenario.building import DOOR_REACH, Building

DESTINATIONS = 40  # on each storey; about one a room, and the table of routes grows as its square
CLEARANCE = 0.2  # metres from a wall's centre line: half a body's width
DOORSTEP = 0.5  # a door is approached head-on from this far
STEP = 0.5  # of the grid that routes follow, in metres; wider on a very large storey
MAX_ROUTE_NODES = 20_000  # keeps a storey's routes to about a second


@dataclass(frozen=True)
class Routes:
    """The route between each pair of places on a storey, laid end to end as one long line."""

    corners: NDArray[np.float64]
    """(corner, xy)."""
    along: NDArray[np.float64]
    """(corner,): metres along that line."""
    begin: NDArray[np.float64]
    """(from, to): where on the line a route begins."""
    length: NDArray[np.float64]
    """(from, to): infinite where there is no way."""

    @classmethod
    def on_floor(cls, scenario: Building, floor: int, seed: int) -> Self:
        from scipy.sparse.csgraph import connected_components, dijkstra

        nodes, graph = _walkable(scenario, floor)
        _, region = connected_components(graph, directed=False)
        # Larger regions are likelier, so a closet with no door seldom gets a walker.
        weight = np.cumsum(np.bincount(region)[region].astype(float))
        draws = uniforms(named_key(seed, "places", floor), np.arange(DESTINATIONS))
        places = np.searchsorted(weight, draws * weight[-1])
        distance, towards = dijkstra(graph, False, places, return_predecessors=True)
        length = distance[:, places].T
        visited: list[int] = []
        first = np.zeros(length.shape, int)
        for origin, goal in np.argwhere(np.isfinite(length)):
            first[origin, goal], node = len(visited), places[origin]
            while node >= 0:
                visited.append(node)
                node = towards[goal, node]
        corners = nodes[visited]
        along = np.concatenate([[0], np.hypot(*np.diff(corners, axis=0).T).cumsum()])
        return cls(corners, along, along[first], length)

    def place(self, key: Any, stop: Any) -> NDArray[np.intp]:
        """Where a walker's stops are: at random, among the places within reach of its home."""
        reachable = np.flatnonzero(
            np.isfinite(self.length[int(uniforms(key, 0)[0] * DESTINATIONS)])
        )
        return reachable[(uniforms(key, 1, stop) * len(reachable)).astype(int)]

    def position(self, origin: Any, goal: Any, metres: Any) -> NDArray[np.float64]:
        """(n, xy) after so many metres of each route. Past its end, that is the goal."""
        along = self.begin[origin, goal] + np.minimum(metres, self.length[origin, goal])
        xy = np.interp(along, self.along, self.corners.view(complex)[:, 0])  # one search for both
        return xy[:, None].view(float)

    def walk(self, key: Any, metres: NDArray[np.float64]) -> NDArray[np.float64]:
        """(n, xy) after each of these rising distances, from stop to stop without a rest."""
        stops = self.place(key, np.arange(math.ceil(metres[-1] / STEP) + 2))
        # A stop drawn twice running is a short pause, so a walker with nowhere to go still ends.
        legs = np.maximum(self.length[stops[:-1], stops[1:]], STEP)
        starts = np.concatenate([[0], legs.cumsum()])
        leg = np.searchsorted(starts, metres, "right") - 1
        return self.position(stops[leg], stops[leg + 1], metres - starts[leg])


def _walkable(scenario: Building, floor: int) -> tuple[NDArray[np.float64], Any]:
    """Points to stand on, and the sparse matrix of straight steps between them."""
    from scipy.sparse import coo_array
    from scipy.spatial import KDTree

    area = footprint(scenario, floor)
    step = max(STEP, math.sqrt(area.area / MAX_ROUTE_NODES))
    walls = shapely.linestrings(scenario.wall_segments(floor))
    doorsteps = _doorsteps(scenario, floor, walls)
    doorsteps = doorsteps[shapely.contains_xy(area, *doorsteps.T).all(axis=0)]
    nodes = np.concatenate([doorsteps.reshape(-1, 2), grid(scenario, step, floor=floor)[:, :2]])
    pairs = KDTree(nodes).query_pairs(2.3 * step, output_type="ndarray")  # up to a knight's move
    steps = shapely.linestrings(nodes[pairs])
    blocked = shapely.STRtree(walls).query(steps, "dwithin", CLEARANCE)[0]
    through_doors = np.arange(2 * len(doorsteps)).reshape(-1, 2)
    pairs = np.concatenate([np.delete(pairs, blocked, axis=0), through_doors])
    if not len(pairs):
        raise InputError(f"floor {floor} has no room to walk in; remove [walks] and [people]")
    lengths = np.hypot(*(nodes[pairs[:, 0]] - nodes[pairs[:, 1]]).T)
    return nodes, coo_array((lengths + 1e-12, pairs.T), (len(nodes),) * 2).tocsr()


def _doorsteps(scenario: Building, floor: int, walls: Any) -> NDArray[np.float64]:
    """(door, side, xy) for the doors that can be walked through."""
    doors = [d.points for d in scenario.doors if d.floor == floor and d.state != "closed"]
    jambs = np.array(doors, float).reshape(-1, 2, 2)
    centre, width = jambs.mean(axis=1), jambs[:, 1] - jambs[:, 0]
    outward = width[:, ::-1] * [1, -1] / np.hypot(*width.T)[:, None]
    sides = np.stack([outward, -outward], axis=1)
    near, far = (centre[:, None] + reach * sides for reach in (2 * DOOR_REACH, DOORSTEP))
    approaches = shapely.linestrings(np.stack([near, far], axis=2).reshape(-1, 2, 2))
    return np.delete(far, shapely.STRtree(walls).query(approaches, "intersects")[0] // 2, axis=0)
