"""`trace`, and the radio map that it returns."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Self

import numpy as np
import psutil
from numpy.typing import ArrayLike, NDArray

from doorwave_base.errors import InputError
from doorwave_base.kernels import cores, in_threads, stream_in_threads
from doorwave_base.progress import Progress
from simulator.propagation import lookup
from simulator.propagation.engine import Transmitter, Workspace, make_blocks
from simulator.propagation.site import Site
from simulator.propagation.terms import Terms, assemble, fold, select
from simulator.scenario.scenario import Scenario

if TYPE_CHECKING:
    import xarray as xr

    from simulator.propagation.explain import Path

MAX_LINKS = 200_000_000
FURTHEST_POINT = 10_000.0
BLOCKS_PER_JOB = 64
FEW_STATES = 8  # below this, vector lanes would stand mostly empty
VALUES_PER_THREAD = 500_000


def trace(
    scenario: Scenario,
    points: ArrayLike,
    *,
    workers: int | None = None,
    progress: Progress = None,
) -> "RadioMap":
    """Trace every access point to `points` (n, 3), in metres, once for all door states.

    The result is mean power: paths add without phase, and there is no shadowing or noise.
    A point's values do not depend on the other points, or on `workers`.
    """
    points = _checked_points(scenario, points)
    site, aps = Site(scenario), len(scenario.access_points)
    blocks, workspace = make_blocks(site, points), Workspace(site)

    # Several jobs for one access point repeat its fan, but keep cores busy and Ctrl-C quick.
    shares = max(math.ceil(len(blocks) / BLOCKS_PER_JOB), (workers or cores()) // aps)
    size = math.ceil(len(blocks) / shares)
    jobs = [(ap, first) for ap in range(aps) for first in range(0, len(blocks), size)]

    def links_of(job: tuple[int, int]) -> list[tuple[NDArray[np.int64], Terms]]:
        ap, first = job
        transmitter, doors = Transmitter(site, ap, workspace), len(scenario.doors)
        power_mw = 10 ** (scenario.access_points[ap].power_dbm / 10)
        return [
            (block.points * aps + ap, fold(transmitter.paths(block)[0], doors, power_mw))
            for block in blocks[first : first + size]
        ]

    parts = chain.from_iterable(stream_in_threads(links_of, jobs, workers, progress))
    return RadioMap(scenario, points, assemble(parts, len(points) * aps))


def _checked_points(scenario: Scenario, points: ArrayLike) -> NDArray[np.float64]:
    points = np.array(points, float, ndmin=2)
    if points.ndim != 2 or points.shape[1] != 3 or not len(points):
        raise InputError(f"points must have shape (n, 3), with n of 1 or more, not {points.shape}")
    if (links := len(points) * len(scenario.access_points)) > MAX_LINKS:
        raise InputError(f"{links:,} links, and the limit is {MAX_LINKS:,}: trace them in parts")
    bottom, top = scenario.z_range
    distance = abs(points - (*scenario.bounds[:2], 0)).max(axis=1)
    for wrong, cause in (
        (~np.isfinite(points).all(axis=1), "is not finite"),
        (
            distance > FURTHEST_POINT,
            "is over 10 km from the building; are they in its coordinates?",
        ),
        ((points[:, 2] < bottom) | (points[:, 2] > top), "is under the floor or over the ceiling"),
    ):
        if wrong.any():
            raise InputError(
                f"point {wrong.argmax() + 1}, {points[wrong.argmax()].tolist()}, {cause}"
            )
    return points


def _share_out(
    work: Callable[[int, int], None], rows: int, values: int, workers: int | None
) -> None:
    """Do `work(first, last)` on equal parts of the rows, in as many threads as the values repay."""
    threads = int(np.clip(values // VALUES_PER_THREAD, 1, workers or cores()))
    cuts = np.linspace(0, rows, threads + 1).astype(int).tolist()
    in_threads(lambda cut: work(*cut), pairwise(cuts), threads)


@dataclass(frozen=True, eq=False, repr=False)
class RadioMap:
    """Mean received power at some points, in any door state. Its size does not grow with 2^H."""

    scenario: Scenario
    points: NDArray[np.float64]
    terms: Terms

    def __repr__(self) -> str:
        points, aps = self.shape
        doors = len(self.scenario.doors)
        return f"<RadioMap of {self.scenario.name}: {points} points, {aps} APs, {doors} doors>"

    @property
    def shape(self) -> tuple[int, int]:
        """Points and access points."""
        return len(self.points), len(self.scenario.access_points)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.terms)

    def rss(self, door_open: ArrayLike, *, workers: int | None = None) -> "xr.DataArray":
        """Power in dBm, -200 at least, as (state, point, ap) for `door_open` (states, doors)."""
        return self._labelled(self.rss_array(door_open, workers=workers), "rss", units="dBm")

    def rss_array(self, door_open: ArrayLike, *, workers: int | None = None) -> NDArray[np.float32]:
        """`rss` without labels."""
        states = self._checked_states(door_open)
        points, aps = self.shape
        out = np.empty((len(states), points * aps), np.float32)

        def look_up(first: int, last: int) -> None:
            if len(states) >= FEW_STATES:
                lookup.many_states(self.terms, states, first * aps, last * aps, out)
                return
            rows = np.arange(first, last)
            for state, values in enumerate(out[:, first * aps : last * aps]):
                lookup.one_state_each(self.terms, rows, np.full_like(rows, state), states, values)

        _share_out(look_up, points, out.size, workers)
        return out.reshape(len(states), points, aps)

    def rss_at(
        self, point_index: ArrayLike, door_open: ArrayLike, *, workers: int | None = None
    ) -> NDArray[np.float32]:
        """Power in dBm as (row, ap), where each row has its own point and door state."""
        points, states = self._checked_index(point_index), self._checked_states(door_open, 1)
        if len(points) != len(states):
            raise InputError(f"{len(points)} points but {len(states)} door states")
        out = np.empty((len(points), self.shape[1]), np.float32)

        def look_up(first: int, last: int) -> None:
            rows, values = np.arange(first, last), out[first:last].ravel()
            lookup.one_state_each(self.terms, points[first:last], rows, states, values)

        _share_out(look_up, len(points), FEW_STATES * out.size, workers)
        return out

    def take(self, point_index: ArrayLike) -> Self:
        """The map of some of the points."""
        index, aps = self._checked_index(point_index), self.shape[1]
        links = (aps * index[:, None] + np.arange(aps)).ravel()
        return replace(self, points=self.points[index], terms=select(self.terms, links))

    def door_effects(
        self, door_open: ArrayLike, min_db: float = 0.1, floor_dbm: float = lookup.FLOOR_DBM
    ) -> tuple[NDArray, ...]:
        """What each door gains by being open while the others stay as in one state.

        Returns point, ap, door and dB, for the effects of `min_db` or more above `floor_dbm`.
        """
        (state,), most = self._checked_states(door_open), len(self.terms.entries) + 1
        found, delta_db = np.empty((most, 2), np.int64), np.empty(most, np.float32)
        levels = float(min_db), float(floor_dbm)
        count = lookup.lone_doors(self.terms, state.copy(), levels, found, delta_db)
        point, ap = np.divmod(found[:count, 0], self.shape[1])
        return point, ap, found[:count, 1].copy(), delta_db[:count].copy()

    def regime(self, door_open: ArrayLike) -> "xr.DataArray":
        """`line_of_sight`, `diffraction` or `penetration` for each (state, point, ap).

        Without a line of sight, it is the stronger of the other two. Reflections come on top of
        all three; `paths` lists them.
        """
        from simulator.propagation.explain import regimes

        states = self._checked_states(door_open)
        return self._labelled(regimes(self.scenario, self.points, states), "regime")

    def paths(self, point: int, ap: str, door_open: ArrayLike, most: int = 10) -> list["Path"]:
        """The strongest paths of one link in one door state, strongest first."""
        from simulator.propagation.explain import strongest_paths

        (state,) = self._checked_states(door_open)
        return strongest_paths(self.scenario, self.points[point], ap, state)[:most]

    def _labelled(self, values: NDArray, name: str, **attrs: str) -> "xr.DataArray":
        import xarray as xr

        coords = {
            axis: ("point", column) for axis, column in zip("xyz", self.points.T, strict=True)
        }
        labels = {"ap": self.scenario.ap_names, **coords}
        return xr.DataArray(values, labels, ("state", "point", "ap"), name, attrs)

    def _checked_index(self, point_index: ArrayLike) -> NDArray[np.int64]:
        return np.atleast_1d(np.arange(len(self.points))[point_index])  # type: ignore[index]

    def _checked_states(self, door_open: ArrayLike, points: int | None = None) -> NDArray[np.bool_]:
        states, doors = np.atleast_2d(door_open), len(self.scenario.doors)
        if states.ndim != 2 or states.shape[1] != doors:
            raise InputError(f"door_open must have shape (states, {doors}), not {states.shape}")
        size = 4 * len(states) * (points or self.shape[0]) * self.shape[1]
        if size > 2**28 and size > (free := psutil.virtual_memory().available):
            raise InputError(
                f"{len(states):,} door states would take {size / 1e9:,.1f} GB, and "
                f"{free / 1e9:,.1f} GB is free; ask for them in batches"
            )
        if states.dtype != bool and not np.isin(states, (0, 1)).all():
            raise InputError("door_open must hold only True and False, or 1 and 0")
        return np.require(states, bool, ["C", "W"])
