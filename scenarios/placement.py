"""Where to put access points, for coverage and low localization error in any door state."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import shapely
from numpy.typing import NDArray

from doorwave_base.errors import InputError, warn
from doorwave_base.names import name_key
from doorwave_base.progress import Progress
from simulator import Scenario, trace
from simulator.measurement.devices import find_devices
from simulator.plan.floors import grid, standing_area
from simulator.plan.importing.access_points import MOUNTING_CLEARANCE, mounting_height
from simulator.plan.storeys import void_area
from simulator.scenario.elements import AccessPoint

# These sizes keep the table of overlaps, points by candidates by rivals, under about 300 MB.
MAX_PLACED = 250
MIN_CANDIDATES = 200
CANDIDATES_PER_AP = 4
RECEIVER_POINTS = 1200
NEAR, FAR = 32, 32  # the rivals of each point: its neighbours, and a sample of the rest

COARSE_TRACING = {"rays": 60, "cutoff_db": 17.0}  # enough to rank positions by
MIN_SPACING = 0.7  # metres between receiver points; nearer ones have much the same fingerprint
STATES = 16  # enough for the variance that doors add to a link
MIN_NOISE_DB = 2.0  # so that a noiseless scenario still has overlaps to lessen
FLOOR_METRES = 15.0  # what a wrong floor costs, as in the IPIN score
UNCOVERED_METRES = 50.0  # 2 % more coverage is worth a metre of error
MAX_PASSES = 6  # of swaps; the search mostly settles in two or three


@dataclass(frozen=True)
class Placement:
    """The chosen access points, with the search's own estimates for them.

    Attributes
    ----------
    scenario : Scenario
        The building, whose last access points are the new ones.
    expected_error_m : float
        The expected error of one scan. Use it to rank layouts, not to predict a localizer's error.
    coverage : float
        The share of the floor area where some access point covers every door state that was tried.
    """

    scenario: Scenario
    expected_error_m: float
    coverage: float


def place(
    scenario: Scenario,
    count: int,
    *,
    keep: bool = False,
    coverage_dbm: float = -67.0,
    workers: int | None = None,
    progress: Progress = None,
) -> Placement:
    """Place access points for coverage and low localization error, whichever doors are open.

    Parameters
    ----------
    scenario : Scenario
        The building. New access points copy the power and frequency of its access point with the
        median power.
    count : int
        How many to place, up to 250.
    keep : bool
        Whether to keep the scenario's access points and add to them. By default they are replaced.
    coverage_dbm : float
        The weakest power that counts as covered.
    workers : int, optional
        Threads to use. The default is one for each core.
    progress : callable, optional
        Called with the steps done and the steps in all.

    Returns
    -------
    Placement

    Examples
    --------
    >>> dw.place(dw.load("two-labs"), 4).scenario.ap_names
    ['ap1', 'ap2', 'ap3', 'ap4']
    """
    if not 1 <= count <= MAX_PLACED:
        raise InputError(f"`count` must be between 1 and {MAX_PLACED}, not {count}")
    if not -120 <= coverage_dbm <= 0:
        raise InputError(f"`coverage_dbm` must be between -120 and 0 dBm, not {coverage_dbm}")
    if not keep:
        scenario = _forget_access_points(scenario)
    kept = scenario.access_points if keep else ()
    area = sum(standing_area(scenario, floor).area for floor in scenario.floors)
    if not area:
        raise InputError(f"{scenario.name} has nowhere to stand")
    mounts = _mounts(scenario, area, max(MIN_CANDIDATES, CANDIDATES_PER_AP * count))
    if len(mounts) < count:
        raise InputError(f"{scenario.name} has room for {len(mounts)} access points, not {count}")
    model = _like_the_others(scenario)
    candidates = [AccessPoint(name="new", position=xyz, **model) for xyz in mounts.tolist()]
    spacing = max((area / RECEIVER_POINTS) ** 0.5, min(MIN_SPACING, area**0.5 / 10))
    points = grid(scenario, spacing, scenario.survey.height)

    coarse = scenario.propagation.model_copy(update=COARSE_TRACING)
    trial = scenario.model_copy(
        update={"access_points": (*kept, *candidates), "propagation": coarse}
    )
    radio_map = trace(trial, points, workers=workers, progress=progress)
    search = _Search.of(scenario, points, radio_map.rss_array(_door_states(scenario)), coverage_dbm)
    chosen = search.choose(len(kept), count)
    error, coverage = search.scores(chosen[:-1])

    fitted = scenario.residual.weights_db if scenario.residual else ()
    taken = {name_key(name) for name in [*(ap.name for ap in kept), *fitted]}
    names = (name for n in range(1, len(taken) + count + 1) if (name := f"ap{n}") not in taken)
    new = [
        candidates[number - len(kept)].model_copy(update={"name": name})
        for number, name in zip(sorted(chosen[len(kept) :]), names, strict=False)
    ]
    placed = scenario.replace(access_points=[*kept, *new])
    return Placement(placed, float(error[chosen[-1]]), float(coverage[chosen[-1]]))


def _forget_access_points(scenario: Scenario) -> Scenario:
    """Without what belongs to the old access points, lest it pass to new ones of the same names."""
    arrivals = [piece for change in scenario.changes for piece in change.furniture]
    furniture = {name_key(piece.name) for piece in (*scenario.furniture, *arrivals) if piece.name}
    changes = []
    for change in scenario.changes:
        remove = tuple(name for name in change.remove if name_key(name) in furniture)
        if remove or change.furniture:
            changes.append(change.model_copy(update={"remove": remove, "move": {}, "replace": {}}))
    devices = [device.model_copy(update={"never_heard": ()}) for device in scenario.devices]
    if (tuple(changes), tuple(devices)) != (scenario.changes, scenario.devices):
        warn("left out the changes and never_heard lists that name the old access points")
        scenario = scenario.replace(changes=changes, devices=devices)
    return scenario.without_residual()


def _mounts(scenario: Scenario, area: float, wanted: int) -> NDArray[np.float64]:
    """About `wanted` positions under a ceiling, over floor where people may stand."""
    spacing, height = (area / wanted) ** 0.5, mounting_height(scenario.ceiling_height)
    mounts = []
    for floor in scenario.floors:
        xyz = grid(scenario, spacing, height, floor, clearance=MOUNTING_CLEARANCE)
        open_above = shapely.intersects_xy(void_area(scenario, floor + 1), xyz[:, 0], xyz[:, 1])
        mounts.append(xyz[~open_above])
    return np.unique(np.concatenate(mounts).round(2), axis=0)


def _like_the_others(scenario: Scenario) -> dict[str, Any]:
    """The power, band and antenna of the scenario's median access point, facing no way."""
    ranked = sorted(scenario.access_points, key=lambda ap: ap.power_dbm)
    usual = ranked[len(ranked) // 2]
    shared = {"power_dbm", "frequency_ghz"} | ({"antenna"} if usual.antenna == "dipole" else set())
    return usual.model_dump(include=shared, exclude_unset=True)


def _door_states(scenario: Scenario) -> NDArray[np.bool_]:
    """All closed, all open, and random states in opposite pairs. Pinned doors stay as they are."""
    half = np.random.default_rng(0).random((STATES // 2, len(scenario.doors))) < 0.5
    half[0] = False
    state = np.array([door.state for door in scenario.doors], str)
    return np.where(state == "moving", np.vstack([half, ~half]), state == "open")


def _sampled_rivals(apart: NDArray) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The points that each point is compared with, and how many points each of them stands for.

    This is stratified sampling by rank of distance. Each of the nearest is a stratum of its own,
    and the strata beyond them grow geometrically.
    """
    last = len(apart) - 1
    edges = np.unique(np.geomspace(NEAR, max(last, NEAR), FAR + 1).round().astype(int))
    edges = np.append(np.arange(NEAR), edges).clip(max=last) + 1
    sizes = np.diff(edges)
    draws = np.random.default_rng(0).random((len(apart), len(sizes)))
    ranks = (edges[:-1] + (draws * sizes).astype(int)).clip(max=last)
    return np.take_along_axis(apart.argsort(axis=1, kind="stable"), ranks, axis=1), sizes


class _Search(NamedTuple):
    """A point's expected error is the mean distance to its rivals, weighted by their overlap.

    Overlap is the Bhattacharyya coefficient of two points' readings, taken as normal with the
    variance of noise and doors together. It is a product over access points, so one matrix
    product scores every candidate for the next place.
    """

    overlaps: NDArray[np.float32]  # (point, candidate, rival)
    weight: NDArray[np.float32]  # (point, rival): how many points each rival stands for
    metres: NDArray[np.float32]  # (point, rival)
    covers: NDArray[np.float32]  # (point, candidate): 1 or 0

    @classmethod
    def of(cls, scenario: Scenario, points: NDArray, rss: NDArray, coverage_dbm: float) -> Self:
        storey = scenario.floor_at(points[:, 2])
        apart = np.linalg.norm(points[:, None, :2] - points[:, :2], axis=2)
        apart += FLOOR_METRES * abs(storey[:, None] - storey)
        rivals, sizes = _sampled_rivals(apart)

        noise = scenario.noise.in_effect
        (device,) = find_devices(scenario, 0, [scenario.survey.device])
        assert device.sensitivity_dbm is not None  # `find_devices` fills it in
        heard = rss.clip(min=device.sensitivity_dbm)
        noise_variance = noise.fading_db**2 + noise.fast_db**2 + noise.drift_db**2
        mean = heard.mean(axis=0)
        variance = heard.var(axis=0) + max(noise_variance, MIN_NOISE_DB**2)
        overlaps = np.empty((*mean.shape, len(sizes)), np.float32)
        for point, others in enumerate(rivals):
            total = variance[point] + variance[others]
            spread = np.sqrt(2 * np.sqrt(variance[point] * variance[others]) / total)
            gap = ((mean[point] - mean[others]) ** 2 / (4 * total)).clip(max=20)
            overlaps[point] = (spread * np.exp(-gap)).T
        metres = np.take_along_axis(apart, rivals, axis=1).astype(np.float32)
        covers = (rss.min(axis=0) >= coverage_dbm).astype(np.float32)
        return cls(
            overlaps, np.broadcast_to(sizes.astype(np.float32), metres.shape), metres, covers
        )

    def scores(self, chosen: list[int]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Expected error and coverage with each candidate added to those `chosen`."""
        overlap = self.weight * self.overlaps[:, chosen].prod(axis=1, dtype=float)
        overlap = np.where(overlap > 1e-12, overlap, 0).astype(np.float32)  # denormals are slow
        sums = self.overlaps @ np.stack([overlap * self.metres, overlap], axis=2)
        error = (sums[:, :, 0] / (1 + sums[:, :, 1])).mean(axis=0)  # the 1 is the point itself
        bare = self.covers[:, chosen].sum(axis=1) == 0
        return error, 1 - bare.mean() + bare @ self.covers / len(bare)

    def choose(self, fixed: int, count: int) -> list[int]:
        """Add the best candidate `count` times, then swap each for a better until none is."""
        chosen = list(range(fixed))
        for _ in range(count):
            chosen.append(self._best(chosen))
        for _ in range(MAX_PASSES):
            before = set(chosen)
            for _ in range(count):
                del chosen[fixed]
                chosen.append(self._best(chosen))
            if set(chosen) == before:
                break
        return chosen

    def _best(self, chosen: list[int]) -> int:
        error, coverage = self.scores(chosen)
        cost = error + UNCOVERED_METRES * (1 - coverage)
        cost[chosen] = np.inf
        return int(cost.argmin())
