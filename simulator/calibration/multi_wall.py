"""A multi-wall model quick enough to search positions with, and the engine's second opinion.

Both score a geometry in the same way: regress the heard levels on a few features, with a free
power for each access point, and see what is left.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import kernel
from simulator.calibration.doors import MIN_LEVEL_DBM
from simulator.calibration.physics import ROUGH, coarsened
from simulator.propagation.radio_map import trace
from simulator.scenario.scenario import Scenario

MAX_INDEPENDENT_LINKS = 30  # of one access point: shadowing makes neighbours' errors alike
PRIOR_LINKS, PRIOR_ERROR_DB = 3, 3.0  # keep a few links that happen to fit from looking exact


class SlopePrior(NamedTuple):
    """For each feature: the dB that one unit of it is expected to cost, and the least it can."""

    mean: tuple[float, ...]
    sd: tuple[float, ...]
    lowest: tuple[float, ...]


# The path loss exponent; a wall's loss over ln 2; a floor slab's. Near COST 231's values, and wide.
# A wall costs at least 3 dB, or else a survey that lies across it would suit the plan just as well.
MULTI_WALL = SlopePrior((2.2, 8, 15), (1, 6, 8), (1.2, 4.3, 3))
# Distance, and the traced loss with the doors closed and open. The plan's losses may be far off.
TRACED = SlopePrior((0, 0.5, 0.5), (1, 0.5, 0.5), (-np.inf, 0, 0))
TRACED_WITH_WALLS = TRACED._replace(lowest=(-np.inf, 0.2, 0.2))


class HeardLinks(NamedTuple):
    """Links that were heard, as flat arrays."""

    points: NDArray[np.float64]  # (point, xyz)
    point: NDArray[np.intp]
    ap: NDArray[np.intp]
    level: NDArray[np.float64]
    aps: int

    @classmethod
    def of(cls, points: NDArray[np.float64], level: NDArray[np.float64]) -> Self:
        """From `level` (point, ap), which is NaN where not heard."""
        point, ap = np.nonzero(np.isfinite(level))
        return cls(points, point, ap, level[point, ap], level.shape[1])

    def take(self, chosen: NDArray[np.intp]) -> Self:
        return self._replace(point=self.point[chosen], ap=self.ap[chosen], level=self.level[chosen])

    def misfit(self, features: NDArray, prior: SlopePrior) -> tuple[NDArray, NDArray]:
        """Each access point's negative log likelihood, and the slopes of the features (link, n).

        Each has its own error variance, so that one in the wrong place does not steer the rest.
        """
        counts = np.bincount(self.ap, minlength=self.aps)
        table = np.column_stack([features, -self.level])
        means = [np.bincount(self.ap, column, self.aps) / counts.clip(min=1) for column in table.T]
        table -= np.transpose(means)[self.ap]
        precision = np.diag(np.power(prior.sd, -2.0))
        variance = np.full(self.aps, PRIOR_ERROR_DB**2)
        for _ in range(2):  # iteratively reweighted least squares
            gram = (table.T / variance[self.ap]) @ table
            target = gram[:-1, -1] + precision @ prior.mean
            slopes = _solve_above(gram[:-1, :-1] + precision, target, np.array(prior.lowest))
            squares = np.bincount(self.ap, (table @ np.append(slopes, -1)) ** 2, self.aps)
            variance = _shrunk(squares, counts)
        return independent(counts) / 2 * np.log(variance), slopes

    def traced_features(self, scenario: Scenario, workers: int | None) -> NDArray[np.float64]:
        """The features of `TRACED`, from the engine itself."""
        states = np.repeat([[False], [True]], len(scenario.doors), axis=1)
        traced = trace(coarsened(scenario, ROUGH), self.points, workers=workers).rss_array(states)
        losses = -traced.clip(min=MIN_LEVEL_DBM)[:, self.point, self.ap]
        distance = distance_db(positions(scenario)[self.ap], self.points[self.point])
        return np.column_stack([distance, *losses])


def _solve_above(matrix: NDArray, target: NDArray, lowest: NDArray) -> NDArray[np.float64]:
    """Normal equations, where an unknown that falls under its bound is held there."""
    x = np.linalg.solve(matrix, target)
    if (held := x < lowest).any():
        x = np.linalg.solve(
            np.where(held[:, None], np.eye(len(x)), matrix), np.where(held, lowest, target)
        )
    return np.maximum(x, lowest)


def independent(counts: Any) -> Any:
    """How many independent links these many of one access point are worth."""
    return counts / (1 + counts / MAX_INDEPENDENT_LINKS)


def log_variance_cost(variance: NDArray, counts: NDArray) -> NDArray[np.float64]:
    """Minus the log likelihood of an access point's links, whose errors have this variance."""
    return independent(counts) / 2 * np.log(_shrunk(variance * counts, counts))


def _shrunk(squares: NDArray, counts: NDArray) -> NDArray[np.float64]:
    """The variance of errors with this sum of squares, drawn towards the prior."""
    return (squares + PRIOR_LINKS * PRIOR_ERROR_DB**2) / (counts + PRIOR_LINKS)


def positions(scenario: Scenario) -> NDArray[np.float64]:
    return np.array([ap.position for ap in scenario.access_points])


def distance_db(sources: NDArray, points: NDArray) -> NDArray[np.float64]:
    """10 log10 of the distance between pairs of rows, levelling off within a metre."""
    apart = sources - points
    return 5 * np.log10(1 + np.einsum("...k,...k", apart, apart))


@dataclass(frozen=True)
class MultiWall:
    """A scenario's walls, ready for counting."""

    scenario: Scenario
    origin: NDArray[np.float64]
    """Subtracted from all coordinates, so that single precision is enough."""
    segments: NDArray[np.float32]
    """(x, y, dx, dy) by segment, floor after floor."""
    first: NDArray[np.intp]
    """Each floor's first segment, and the end of the last."""

    @classmethod
    def of(cls, scenario: Scenario) -> Self:
        by_floor = [scenario.wall_segments(floor) for floor in scenario.floors]
        ends, origin = np.concatenate(by_floor), np.array(scenario.bounds[:2])
        segments = np.hstack([ends[:, 0] - origin, ends[:, 1] - ends[:, 0]])
        first = np.cumsum([0, *map(len, by_floor)])
        return cls(scenario, origin, np.ascontiguousarray(segments.T, np.float32), first)

    def features(self, sources: NDArray, points: NDArray, walls: bool = True) -> NDArray:
        """(link, 3): distance in dB, ln(1 + walls crossed on the point's floor), slabs crossed.

        The logarithm is there because power finds ways round many walls.
        """
        storeys, height = len(self.first) - 1, self.scenario.ceiling_height
        lowest = self._lowest_floor
        floor = (points[:, 2] // height - lowest).clip(0, storeys - 1).astype(np.intp)
        source_floor = (np.ceil(sources[:, 2] / height) - 1 - lowest).clip(0, storeys - 1)
        crossed = np.zeros(len(points), np.int32)
        if walls:
            rays = np.hstack([sources[:, :2] - self.origin, points[:, :2] - sources[:, :2]])
            _count_crossings(rays.astype(np.float32), floor, self.segments, self.first, crossed)
        slabs = abs(floor - source_floor)
        return np.column_stack([distance_db(sources, points), np.log1p(crossed), slabs])

    @cached_property
    def _lowest_floor(self) -> int:
        return self.scenario.floors[0]


@kernel
def _count_crossings(rays: Any, floor: Any, segments: Any, first: Any, crossed: Any) -> None:
    """Two segments cross if the ends of each lie on both sides of the other."""
    for link in range(len(rays)):
        x, y, dx, dy = rays[link]
        begin, end = first[floor[link]], first[floor[link] + 1]
        wall_x, wall_y = segments[0][begin:end], segments[1][begin:end]
        wall_dx, wall_dy = segments[2][begin:end], segments[3][begin:end]
        count = np.int32(0)
        for wall in range(len(wall_x)):
            to_x, to_y = wall_x[wall] - x, wall_y[wall] - y
            turn = dx * wall_dy[wall] - dy * wall_dx[wall]
            wall_side = dx * to_y - dy * to_x
            ray_side = to_x * wall_dy[wall] - to_y * wall_dx[wall]
            straddles = (wall_side > 0) != (wall_side + turn > 0)
            count += np.int32(straddles & ((ray_side > 0) != (ray_side - turn > 0)))
        crossed[link] = count
