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
from simulator.propagation.packed import PackedScenario
from simulator.propagation.terms import MIN_MW, Terms, assemble, compress, select
from simulator.scenario.radios import radio_of
from simulator.scenario.residual import residual_db
from simulator.scenario.scenario import Scenario

if TYPE_CHECKING:
    import xarray as xr

    from simulator.propagation.explain import Path

MAX_LINKS = 200_000_000
BYTES_PER_LINK = 50  # in the built-in office; two doors take 30, and 64 doors take 170
ALWAYS_FREE_BYTES = 2**28  # asking the system for less would only slow small lookups
MAX_GAIN_DB = 200.0  # from a residual; more would overflow single precision
FURTHEST_POINT = 10_000.0  # metres
BLOCKS_PER_JOB = 32
FEW_STATES = 8  # below this, vector lanes would stand mostly empty
VALUES_PER_THREAD = 500_000


def trace(
    scenario: Scenario,
    points: ArrayLike,
    *,
    workers: int | None = None,
    progress: Progress = None,
) -> "RadioMap":
    """Trace every access point to some points, once for all door states.

    The result is mean power: paths add without phase, and there is no shadowing or noise. It
    includes a calibrated residual, if the scenario has one.
    A point's values do not depend on the other points, or on `workers`.

    Parameters
    ----------
    scenario : Scenario
        The floor plan, its access points and its `[propagation]` settings.
    points : array_like of shape (n, 3)
        x, y and z in metres, with z counted from the ground floor.
    workers : int, optional
        Threads to use. The default is one for each core.
    progress : callable, optional
        Called with the steps done and the steps in all.

    Returns
    -------
    RadioMap
        The power of every link, which any door state can be looked up in.

    Examples
    --------
    >>> radio_map = dw.trace(dw.load("two-labs"), [[4.5, 9, 1.5]])
    >>> radio_map.rss([[False, False], [True, False]]).shape
    (2, 1, 10)
    """
    points = _checked_points(scenario, points)
    packed = PackedScenario(scenario)
    radios, radio = np.unique(radio_of(scenario), return_inverse=True)
    blocks = make_blocks(packed, points)
    workspace = Workspace(packed, blocks)

    # Several jobs for one access point repeat its tree, but keep cores busy and Ctrl-C quick.
    shares = max(math.ceil(len(blocks) / BLOCKS_PER_JOB), (workers or cores()) // len(radios))
    size = math.ceil(len(blocks) / shares)
    jobs = [
        (number, first) for number in range(len(radios)) for first in range(0, len(blocks), size)
    ]

    def links_of(job: tuple[int, int]) -> list[tuple[NDArray[np.int64], Terms]]:
        number, first = job
        ap = int(radios[number])
        transmitter, doors = Transmitter(packed, ap, workspace), len(scenario.doors)
        power_mw = 10 ** (scenario.access_points[ap].power_dbm / 10)
        return [
            (
                block.points * len(radios) + number,
                compress(transmitter.paths(block), doors, power_mw),
            )
            for block in blocks[first : first + size]
        ]

    parts = chain.from_iterable(stream_in_threads(links_of, jobs, workers, progress))
    terms = assemble(parts, len(points) * len(radios))
    if len(radios) < len(radio) or scenario.residual is not None:
        terms = select(terms, (len(radios) * np.arange(len(points))[:, None] + radio).ravel())
        power_dbm = np.array([ap.power_dbm for ap in scenario.access_points])
        correction_db = residual_db(scenario.residual, scenario.ap_names, points)
        _amplify(terms, (power_dbm - power_dbm[radios[radio]] + correction_db).ravel())
    return RadioMap(scenario, points, terms)


def _amplify(terms: Terms, gain_db: NDArray[np.float64]) -> None:
    """Scale each link in place. The links' entries must lie in order, as `select` leaves them."""
    gain = 10 ** (gain_db.clip(-MAX_GAIN_DB, MAX_GAIN_DB) / 10)
    terms.constant[:] *= gain
    power = terms.entries["power"]
    scaled = power * gain.repeat(terms.last - terms.first)
    power[:] = np.where(power > 0, scaled.clip(MIN_MW), power)  # a power above 0 ends a term


def _checked_points(scenario: Scenario, points: ArrayLike) -> NDArray[np.float64]:
    points = np.array(points, float, ndmin=2)
    if points.ndim != 2 or points.shape[1] != 3 or not len(points):
        raise InputError(f"points must have shape (n, 3), with n of 1 or more, not {points.shape}")
    if (links := len(points) * len(scenario.access_points)) > MAX_LINKS:
        raise InputError(f"{links:,} links, and the limit is {MAX_LINKS:,}: trace them in parts")
    _check_memory(links * BYTES_PER_LINK, f"{links:,} links")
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


def _check_memory(size: int, what: str) -> None:
    if size > ALWAYS_FREE_BYTES and size > (free := psutil.virtual_memory().available):
        raise InputError(
            f"{what} would take {size / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free; "
            "ask for them in batches"
        )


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
        """Look up the power of every link in some door states.

        Parameters
        ----------
        door_open : array_like of shape (states, doors)
            True where a door is open, in the order of `scenario.door_names`.
        workers : int, optional
            Threads to use. The default is one for each core.

        Returns
        -------
        xarray.DataArray
            dBm as (state, point, ap), and -200 at least.
        """
        return self._labelled(self.rss_array(door_open, workers=workers), "rss", units="dBm")

    def rss_array(self, door_open: ArrayLike, *, workers: int | None = None) -> NDArray[np.float32]:
        """The same as `rss`, without labels.

        Parameters
        ----------
        door_open : array_like of shape (states, doors)
            True where a door is open, in the order of `scenario.door_names`.
        workers : int, optional
            Threads to use. The default is one for each core.

        Returns
        -------
        numpy.ndarray
            dBm as (state, point, ap).
        """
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
        """Look up rows that each have their own point and door state, as scans do.

        Parameters
        ----------
        point_index : array_like of shape (rows,)
            Each row's place in `points`.
        door_open : array_like of shape (rows, doors)
            True where a door is open, in the order of `scenario.door_names`.
        workers : int, optional
            Threads to use. The default is one for each core.

        Returns
        -------
        numpy.ndarray
            dBm as (row, ap).
        """
        points, states = self._point_numbers(point_index), self._checked_states(door_open, 1)
        if len(points) != len(states):
            raise InputError(f"{len(points)} points but {len(states)} door states")
        out = np.empty((len(points), self.shape[1]), np.float32)

        def look_up(first: int, last: int) -> None:
            rows, values = np.arange(first, last), out[first:last].ravel()
            lookup.one_state_each(self.terms, points[first:last], rows, states, values)

        _share_out(look_up, len(points), FEW_STATES * out.size, workers)
        return out

    def take(self, point_index: ArrayLike) -> Self:
        """Select some of the points.

        Parameters
        ----------
        point_index : array_like
            Places in `points`, or a mask.

        Returns
        -------
        RadioMap
            The map of those points, in that order.
        """
        index, aps = self._point_numbers(point_index), self.shape[1]
        links = (aps * index[:, None] + np.arange(aps)).ravel()
        return replace(self, points=self.points[index], terms=select(self.terms, links))

    def door_effects(
        self, door_open: ArrayLike, min_db: float = 0.1, floor_dbm: float = lookup.FLOOR_DBM
    ) -> tuple[NDArray, ...]:
        """What each door adds by being open, while the others stay as in one state.

        Parameters
        ----------
        door_open : array_like of shape (doors,)
            One door state: True where a door is open.
        min_db : float
            Smaller effects are left out.
        floor_dbm : float
            Weaker levels count as this one.

        Returns
        -------
        point, ap, door, effect_db : numpy.ndarray
            One entry for each door effect.
        """
        state, room = self._checked_state(door_open).copy(), len(self.terms.entries) + 1
        found, delta_db = np.empty((room, 2), np.int64), np.empty(room, np.float32)
        count = lookup.door_effects(
            self.terms, state, float(min_db), float(floor_dbm), found, delta_db
        )
        point, ap = np.divmod(found[:count, 0], self.shape[1])
        return point, ap, found[:count, 1].copy(), delta_db[:count].copy()

    def regime(self, door_open: ArrayLike) -> "xr.DataArray":
        """Name how each link is reached: `line_of_sight`, `diffraction` or `penetration`.

        Without a line of sight, it is the stronger of the other two. Reflections come on top of
        all three; `paths` lists them.

        Parameters
        ----------
        door_open : array_like of shape (states, doors)
            True where a door is open, in the order of `scenario.door_names`.

        Returns
        -------
        xarray.DataArray
            Names as (state, point, ap).
        """
        from simulator.propagation.explain import regimes

        states = self._checked_states(door_open)
        return self._labelled(regimes(self.scenario, self.points, states), "regime")

    def paths(self, point: int, ap: str, door_open: ArrayLike, most: int = 10) -> list["Path"]:
        """List the strongest paths of one link in one door state.

        Parameters
        ----------
        point : int
            A place in `points`.
        ap : str
            An access point's name.
        door_open : array_like of shape (doors,)
            One door state: True where a door is open.
        most : int
            How many paths to list.

        Returns
        -------
        list of Path
            Strongest first.
        """
        from simulator.propagation.explain import strongest_paths

        state = self._checked_state(door_open)
        found = strongest_paths(self.scenario, self.points[point], ap, state)[:most]
        correction_db = residual_db(self.scenario.residual, [ap], self.points[[point]]).item()
        return [replace(path, power_dbm=path.power_dbm + correction_db) for path in found]

    def _labelled(self, values: NDArray, name: str, **attrs: str) -> "xr.DataArray":
        import xarray as xr

        coords = {
            axis: ("point", column) for axis, column in zip("xyz", self.points.T, strict=True)
        }
        labels = {"ap": self.scenario.ap_names, **coords}
        return xr.DataArray(values, labels, ("state", "point", "ap"), name, attrs)

    def _point_numbers(self, point_index: ArrayLike) -> NDArray[np.int64]:
        return np.atleast_1d(np.arange(len(self.points))[point_index])  # type: ignore[index]

    def _checked_state(self, door_open: ArrayLike) -> NDArray[np.bool_]:
        states = self._checked_states(door_open)
        if len(states) != 1:
            raise InputError(f"door_open must be one door state here, not {len(states)}")
        return states[0]

    def _checked_states(self, door_open: ArrayLike, points: int | None = None) -> NDArray[np.bool_]:
        states, doors = np.atleast_2d(door_open), len(self.scenario.doors)
        if states.ndim != 2 or states.shape[1] != doors:
            raise InputError(f"door_open must have shape (states, {doors}), not {states.shape}")
        size = 4 * len(states) * (points or self.shape[0]) * self.shape[1]
        _check_memory(size, f"{len(states):,} door states")
        if states.dtype != bool and not np.isin(states, (0, 1)).all():
            raise InputError("door_open must hold only True and False, or 1 and 0")
        return np.require(states, bool, ["C", "W"])
