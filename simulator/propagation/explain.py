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
from simulator.propagation.ray_tree import RayTree
from simulator.scenario.scenario import Scenario

MECHANISMS = np.array(["line_of_sight", "penetration", "diffraction", "reflection"])
FAINTEST_GAIN = 1e-22


@dataclass(frozen=True)
class Path:
    """One way across the plan, with its bounces off floor and ceiling included."""

    mechanism: str
    """`line_of_sight`, `penetration`, `diffraction` or `reflection`."""
    power_dbm: float
    corners: NDArray[np.float64]
    """(n, 2), from the access point to the receiver."""
    doors: tuple[str, ...]
    """The doors whose position changes its power."""


def _in_state(found: Paths, is_open: NDArray[np.bool_]) -> tuple[NDArray, NDArray, NDArray]:
    """Each arrival's path, and its gain and mechanism in one door state."""
    arrivals = found.arrivals[: found.used[ARRIVALS]]
    paths = found.paths[arrivals["path"]]
    sizes = paths["last"] - paths["first"]
    owner = np.repeat(np.arange(len(paths)), sizes)
    factors = found.factors[np.arange(len(owner)) + (paths["last"] - np.cumsum(sizes))[owner]]
    fails = is_open[factors["required"] >> 1] != factors["required"] & 1
    gain, mechanism = arrivals["gain"].astype(float), paths["mechanism"].copy()
    np.multiply.at(gain, owner[fails], factors["if_blocked"][fails])
    # A direct ray wants a door open only if it goes through it.
    shut_out = fails & (factors["required"] & 1 == 1) & (mechanism[owner] == LINE_OF_SIGHT)
    mechanism[owner[shut_out]] = PENETRATION
    return paths, gain, mechanism


def regimes(scenario: Scenario, points: NDArray[np.float64], states: NDArray[np.bool_]) -> NDArray:
    """Names from `MECHANISMS`, as (state, point, ap)."""
    packed = PackedScenario(scenario)
    blocks, workspace = make_blocks(packed, points), Workspace(packed)
    regime = np.empty((len(states), len(points), len(scenario.access_points)), np.int8)
    for ap in range(regime.shape[2]):
        transmitter = Transmitter(packed, ap, workspace, reflections=False)
        for block in blocks:
            found, _ = transmitter.paths(block, keep_steady=True)
            receiver = found.arrivals["receiver"][: found.used[ARRIVALS]]
            for state, is_open in enumerate(states):
                _, gain, mechanism = _in_state(found, is_open)
                bent = mechanism == DIFFRACTION
                diffracted = np.bincount(receiver[bent], gain[bent], len(block.points))
                overtaken = (mechanism[~bent] == PENETRATION) & (diffracted > gain[~bent])
                regime[state, block.points, ap] = np.where(overtaken, DIFFRACTION, mechanism[~bent])
    return MECHANISMS.astype(object)[regime]


def _bounces(packed: PackedScenario, tree: RayTree, index: int) -> dict[int, tuple[float, float]]:
    """Where a ray was reflected, first to last, by a key for each wall's line."""
    spots: list[tuple[int, tuple[float, float]]] = []
    while (ray := tree.rays[index])["reflections"]:
        index = ray["parent"]
        if tree.rays[index]["reflections"] < ray["reflections"]:
            start, piece = ray["start"], packed.layout.pieces[ray["leaves"]]
            spot = ray["x"] + start * ray["ux"], ray["y"] + start * ray["uy"]
            offset = piece["ax"] * piece["nx"] + piece["ay"] * piece["ny"]
            wall = np.round([piece["nx"], piece["ny"], offset], 3) + 0.0
            spots.append((hash((len(spots), *wall.tolist())), spot))
    return dict(reversed(spots))


def strongest_paths(
    scenario: Scenario, point: NDArray[np.float64], ap: str, is_open: NDArray[np.bool_]
) -> list[Path]:
    """All paths of one link, strongest first. Rays that share their reflections are one path."""
    packed, number = PackedScenario(scenario), scenario.ap_index(ap)
    transmitter = Transmitter(packed, number, Workspace(packed))
    found, trees = transmitter.paths(make_blocks(packed, point[None])[0], keep_steady=True)
    paths, gains, mechanisms = _in_state(found, is_open)

    groups: dict[tuple, list[tuple[float, list, list[int]]]] = {}
    for index in np.flatnonzero(gains > FAINTEST_GAIN):
        path, spots = paths[index], {}
        if mechanisms[index] == REFLECTION:
            spots = _bounces(
                packed, next(tree for end, tree in trees if index < end), path["origin"]
            )
        elif mechanisms[index] == DIFFRACTION:
            spots = {0: transmitter.edges[["x", "y"]][path["origin"]].tolist()}
        doors = (found.factors["required"][path["first"] : path["last"]] >> 1).tolist()
        edge = path["origin"] if mechanisms[index] == DIFFRACTION else -1
        key = (mechanisms[index], edge, *spots)
        groups.setdefault(key, []).append((gains[index], list(spots.values()), doors))

    access_point, merged = scenario.access_points[number], []
    for (mechanism, *_), rays in groups.items():
        weights, spots_by_ray, doors_by_ray = zip(*rays, strict=True)
        middle = (
            np.average(np.reshape(spots_by_ray, (len(rays), -1, 2)), 0, weights) + packed.origin
        )
        corners = np.vstack([access_point.position[:2], middle, point[:2]])
        names = tuple(scenario.doors[door].name for door in sorted(set().union(*doors_by_ray)))
        power_dbm = access_point.power_dbm + 10 * float(np.log10(sum(weights)))
        merged.append(Path(str(MECHANISMS[mechanism]), power_dbm, corners, names))
    return sorted(merged, key=lambda path: -path.power_dbm)
