"""Where people can walk: a graph of steps through rooms, doors and stairs."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from doorwave_base.errors import InputError
from simulator.plan.floors import WALL_CLEARANCE, grid, standing_area
from simulator.plan.network import wall_network
from simulator.scenario.scenario import Scenario

STEP = 0.5  # of the grid that routes follow, in metres; wider on a very large storey
MAX_STOREY_NODES = 20_000  # keeps a storey's graph to about a second
LONGEST_STEP = 2.3  # in grid steps: up to a knight's move, so that routes have 16 directions
DOORSTEP = 0.55  # a door is approached head-on from this far, which clears a double wall
ELBOW_ROOM = 0.6  # people keep this far from walls and furniture where they can
CRAMPED_COST = 4.0  # of a metre without that room; enough to make a detour worth it
NODES_TRIED = 64  # nearest ones, for a way from a given point onto the graph


class Walkways:
    """Points to stand on, at the level of their floor, and the cost of each step between them."""

    def __init__(self, scenario: Scenario, floors: Sequence[int]) -> None:
        from scipy.sparse import coo_array

        self.scenario = scenario
        self.nodes = np.empty((0, 3))
        self.is_roomy = np.empty(0, bool)
        self._solid = {floor: _solid_walls(scenario, floor) for floor in floors}
        self._area = {floor: standing_area(scenario, floor).buffer(1e-3) for floor in floors}
        self._nodes_of: dict[int, NDArray[np.intp]] = {}
        steps = [self._add_storey(floor) for floor in floors]
        if not sum(map(len, steps)):
            raise InputError(
                f"floor {floors[0]} has no room to walk in; remove [walks] and [people]"
            )
        for number, stairs in enumerate(scenario.stairs, 1):
            if {stairs.floor, stairs.floor + 1} <= set(floors):
                steps.append(self._add_stairs(number))
        pairs = np.concatenate(steps)
        metres = np.linalg.norm(self.nodes[pairs[:, 0]] - self.nodes[pairs[:, 1]], axis=1)
        cost = metres * np.where(self.is_roomy[pairs], 1, CRAMPED_COST).mean(axis=1)
        shape = len(self.nodes), len(self.nodes)
        self.graph = coo_array((cost + 1e-12, pairs.T), shape).tocsr()  # 0 would be no step

    def way(self, start: NDArray[np.float64], goal: NDArray[np.float64]) -> NDArray[np.float64]:
        """Corners after `start`, up to `goal`: straight if nothing is between, else the easiest."""
        from scipy.sparse.csgraph import dijkstra

        floor, goal_floor = self.scenario.floor_at([start[2], goal[2]]).tolist()
        for point, storey in (start, floor), (goal, goal_floor):
            if not shapely.intersects_xy(self._area[storey], *point[:2]):
                raise InputError(f"nobody can stand at {point.tolist()}")
        line = shapely.linestrings([start[:2], goal[:2]])
        is_clear = self._area[floor].covers(line) and not self._solid[floor].intersects(line)
        if floor == goal_floor and is_clear:
            return goal[None]
        first, last = self._nearest(start[:2], floor), self._nearest(goal[:2], goal_floor)
        cost, towards = dijkstra(self.graph, False, last, return_predecessors=True)
        if np.isinf(cost[first]):
            missing = "door" if floor == goal_floor else "door or [[stairs]]"
            raise InputError(f"no {missing} leads from {start.tolist()} to {goal.tolist()}")
        height = start[2] - floor * self.scenario.ceiling_height
        return np.vstack([self.nodes[follow(towards, first)] + (0, 0, height), goal])

    def _add_nodes(self, xy: Any, z: Any, is_roomy: Any) -> NDArray[np.intp]:
        numbers = len(self.nodes) + np.arange(len(xy))
        self.nodes = np.vstack([self.nodes, np.column_stack([xy, np.broadcast_to(z, len(xy))])])
        self.is_roomy = np.append(self.is_roomy, np.broadcast_to(is_roomy, len(xy)))
        return numbers

    def _add_storey(self, floor: int) -> NDArray[np.intp]:
        """Returns its steps: (step, 2) nodes."""
        from scipy.spatial import KDTree

        free = standing_area(self.scenario, floor, WALL_CLEARANCE)
        step = max(STEP, math.sqrt(free.area / MAX_STOREY_NODES))
        doorsteps = _doorsteps(self.scenario, floor, self._solid[floor])
        doorsteps = doorsteps[shapely.contains_xy(free, *doorsteps.T).all(axis=0)]
        xy = grid(self.scenario, step, floor=floor)[:, :2]
        xy = np.concatenate([doorsteps.reshape(-1, 2), xy[shapely.contains_xy(free, *xy.T)]])
        pairs = KDTree(xy).query_pairs(LONGEST_STEP * step, output_type="ndarray")
        if len(pairs):
            shapely.prepare(edge := free.boundary)
            pairs = pairs[~shapely.intersects(edge, shapely.linestrings(xy[pairs]))]
        through_doors = np.arange(2 * len(doorsteps)).reshape(-1, 2)
        is_roomy = shapely.contains_xy(standing_area(self.scenario, floor, ELBOW_ROOM), *xy.T)
        nodes = self._add_nodes(xy, floor * self.scenario.ceiling_height, is_roomy)
        self._nodes_of[floor] = nodes
        return nodes[np.concatenate([pairs, through_doors])]

    def _add_stairs(self, number: int) -> NDArray[np.intp]:
        stairs = self.scenario.stairs[number - 1]
        xy = np.array(stairs.points)
        along = distances_along(xy)
        share = along / along[-1] if along[-1] else np.linspace(0, 1, len(xy))
        flight = self._add_nodes(xy, (stairs.floor + share) * self.scenario.ceiling_height, False)
        try:
            foot, head = self._nearest(xy[0], stairs.floor), self._nearest(xy[-1], stairs.floor + 1)
        except InputError as error:
            raise InputError(f"stairs #{number}: {error}") from None
        nodes = np.array([foot, *flight, head])
        return np.column_stack([nodes[:-1], nodes[1:]])

    def _nearest(self, xy: NDArray[np.float64], floor: int) -> int:
        """The nearest node of a storey with no wall in between."""
        nodes = self._nodes_of[floor]
        nodes = nodes[np.linalg.norm(self.nodes[nodes, :2] - xy, axis=1).argsort()[:NODES_TRIED]]
        for node in nodes:
            if not self._solid[floor].intersects(shapely.linestrings([xy, self.nodes[node, :2]])):
                return int(node)
        raise InputError(f"there is no room to walk at {xy.tolist()} on floor {floor}")


def follow(towards: NDArray[np.integer], node: int) -> list[int]:
    """The nodes from `node` to the source of a shortest-path tree."""
    visited = []
    while node >= 0:
        visited.append(node)
        node = towards[node]
    return visited


def distances_along(corners: NDArray[np.float64]) -> NDArray[np.float64]:
    """From the first corner of a polyline to each one."""
    return np.append(0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum())


def _solid_walls(scenario: Scenario, floor: int) -> shapely.Geometry:
    """All that stands on the floor, less the doors that can open."""
    lines = []
    for piece in wall_network(scenario, floor):
        is_doorway = piece.door >= 0 and scenario.doors[piece.door].state != "closed"
        if piece.bands[0].bottom == 0 and not is_doorway:
            lines.append([piece.a, piece.b])
    shapely.prepare(solid := shapely.MultiLineString(lines))
    return solid


def _doorsteps(scenario: Scenario, floor: int, solid: shapely.Geometry) -> NDArray[np.float64]:
    """(door, side, xy) for the doors that can be walked through."""
    jambs = np.reshape([d.points for d in scenario.doors if d.floor == floor], (-1, 2, 2))
    centre, width = jambs.mean(axis=1), jambs[:, 1] - jambs[:, 0]
    outward = width[:, ::-1] * [1, -1] / np.hypot(*width.T)[:, None]
    sides = centre[:, None] + DOORSTEP * np.stack([outward, -outward], axis=1)
    return sides[~shapely.intersects(solid, shapely.linestrings(sides))]
