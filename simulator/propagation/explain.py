"""Why a link reads what it reads: its regime, and its strongest paths."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from simulator.propagation.engine import Transmitter, Workspace, make_blocks
from simulator.propagation.packed import PackedScenario
from simulator.propagation.paths import (
    ARRIVALS,
    DIFFRACTION,
    LINE_OF_SIGHT,
    PENETRATION,
    REFLECTION,
    Paths,
)
from simulator.scenario.scenario import Scenario

MECHANISMS = np.array(["line_of_sight", "penetration", "diffraction", "reflection"])
FAINTEST_GAIN = 1e-22  # leaves 20 dBm at -200, where radio maps stop


@dataclass(frozen=True)
class Path:
    """One way across the plan. A reflection sums all its bounces off floors and ceilings."""

    mechanism: str
    """`line_of_sight`, `penetration`, `diffraction` or `reflection`."""
    power_dbm: float
    corners: NDArray[np.float64]
    """(n, 2), from the access point to the receiver. A reflection with none between them is off
    floors, ceilings or furniture tops alone."""
    doors: tuple[str, ...]
    """The doors whose position changes its power."""


class _Arrivals:
    """The paths to a block, one row for each time that one arrives."""

    def __init__(self, found: Paths) -> None:
        arrivals = found.arrivals[: found.used[ARRIVALS]]
        self.receiver, self.best_gain = arrivals["receiver"].copy(), arrivals["gain"].astype(float)
        self.paths = found.paths[arrivals["path"]]
        sizes = self.paths["last"] - self.paths["first"]
        self.owner = np.repeat(np.arange(len(sizes)), sizes)  # of each factor
        places = np.arange(sizes.sum()) + (self.paths["last"] - np.cumsum(sizes))[self.owner]
        self.factors = found.factors[places]

    def blocking(self, is_open: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Whether each factor's door is in the way."""
        return is_open[self.factors["required"] >> 1] != self.factors["required"] & 1

    def gains(self, is_open: NDArray[np.bool_]) -> NDArray[np.float64]:
        gains, blocking = self.best_gain.copy(), self.blocking(is_open)
        np.multiply.at(gains, self.owner[blocking], self.factors["if_blocked"][blocking])
        return gains

    def is_clear(self, is_open: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Whether each direct ray meets nothing. They must have been found without diffraction.

        One that loses power even in its best state meets a leaf whichever way its door stands.
        """
        clear = (self.paths["mechanism"] == LINE_OF_SIGHT) & (self.paths["best"] == 1)
        clear[self.owner[self.blocking(is_open)]] = False
        return clear


def regimes(scenario: Scenario, points: NDArray[np.float64], states: NDArray[np.bool_]) -> NDArray:
    """Names from `MECHANISMS`, as (state, point, ap)."""
    packed = PackedScenario(scenario)
    blocks = make_blocks(packed, points)
    workspace = Workspace(packed, blocks)
    regime = np.empty((len(states), len(points), len(scenario.access_points)), np.int8)
    for ap in range(regime.shape[2]):
        transmitter = Transmitter(packed, ap, workspace, beams=False)
        for block in blocks:
            direct = _Arrivals(transmitter.paths(block, lists_all=True, bends=False))
            every = _Arrivals(transmitter.paths(block, lists_all=True))
            bent = every.paths["mechanism"] == DIFFRACTION
            for state, is_open in enumerate(states):
                gains = every.gains(is_open)
                diffracted = np.bincount(every.receiver[bent], gains[bent], len(block.points))
                stronger = np.where(diffracted > gains[~bent], DIFFRACTION, PENETRATION)
                clear = direct.is_clear(is_open)
                regime[state, block.points, ap] = np.where(clear, LINE_OF_SIGHT, stronger)
    return MECHANISMS.astype(object)[regime]


def _reflection_points(beams: NDArray[np.void], index: int, xy: NDArray) -> list[NDArray]:
    """Where the path to `xy` along a beam is reflected, first to last: the method of images."""
    points = []
    while (beam := beams[index])["reflections"]:
        index = beam["parent"]
        if beams[index]["reflections"] < beam["reflections"]:
            image = np.array([beam["x"], beam["y"]])
            normal = np.array([beam["start_nx"], beam["start_ny"]])
            xy = image + (xy - image) * beam["start_offset"] / (normal @ (xy - image))
            points.append(xy)
    return points[::-1]


def _diffraction_point(edge: np.void, source: NDArray, point: NDArray) -> NDArray:
    """Where the shortest path round an edge touches it, in the plan."""
    offsets = np.array([source, point]) - edge["start"]
    along = offsets @ edge["direction"]
    away = np.linalg.norm(offsets - along[:, None] * edge["direction"], axis=1)
    return (edge["start"] + np.average(along, weights=away[::-1]) * edge["direction"])[:2]


def strongest_paths(
    scenario: Scenario, point: NDArray[np.float64], ap: str, is_open: NDArray[np.bool_]
) -> list[Path]:
    """All paths of one link, strongest first. Beams that share their reflections are one path."""
    packed, number = PackedScenario(scenario), scenario.ap_index(ap)
    (block,) = make_blocks(packed, point[None])
    transmitter = Transmitter(packed, number, Workspace(packed, [block]))
    direct = _Arrivals(transmitter.paths(block, lists_all=True, bends=False))
    in_sight = direct.is_clear(is_open).any()
    arrivals = _Arrivals(transmitter.paths(block, lists_all=True))
    (end,) = block.receivers.points

    routes: dict[tuple, tuple[list[float], set[int], NDArray]] = {}
    for row, (path, gain) in enumerate(zip(arrivals.paths, arrivals.gains(is_open), strict=True)):
        mechanism, turns = path["mechanism"], []
        if mechanism == REFLECTION:
            turns = _reflection_points(transmitter.tree.beams, path["origin"], end[:2])
        elif mechanism == DIFFRACTION:
            edge = transmitter.lit.edges[path["origin"]]
            turns = [_diffraction_point(edge, np.array(transmitter.source[:3]), end)]
        elif not in_sight:
            mechanism = PENETRATION
        corners = np.reshape(turns, (-1, 2)) + packed.origin
        key = (mechanism, *corners.round(3).ravel().tolist())
        gains, doors, _ = routes.setdefault(key, ([], set(), corners))
        gains.append(gain)
        doors.update((arrivals.factors["required"][arrivals.owner == row] >> 1).tolist())

    access_point = scenario.access_points[number]
    paths = [
        Path(
            str(MECHANISMS[mechanism]),
            access_point.power_dbm + 10 * float(np.log10(sum(gains))),
            np.vstack([access_point.position[:2], corners, point[:2]]),
            tuple(scenario.doors[door].name for door in sorted(doors)),
        )
        for (mechanism, *_), (gains, doors, corners) in routes.items()
        if sum(gains) > FAINTEST_GAIN
    ]
    return sorted(paths, key=lambda path: -path.power_dbm)
