"""The paths that reach a block of receivers from one access point.

A path has a factor for each door that it depends on: the required door state (`opened` or
`closed`), and the share of its power that is left if the other state blocks it. It arrives at one
or more receivers, each time with the gain that it has when no door blocks it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import inline

LINE_OF_SIGHT, PENETRATION, DIFFRACTION, REFLECTION = range(4)
PATHS, FACTORS, ARRIVALS = range(3)
HASH_MULTIPLIER = 0x2545F4914F6CDD1D  # that of xorshift64*, after Vigna
SPARE = 4096  # room for the factors of a path that is then abandoned

PATH = np.dtype(
    [("key", "i8")]  # a hash of its door states
    + [(name, "i4") for name in ("first", "last")]  # its factors are first:last
    + [("best", "f4"), ("worst", "f4")]  # the share left, over all door states
    + [("mechanism", "i4")]  # in its best door state
    + [("origin", "i4")]  # the beam or the edge
)
FACTOR = np.dtype([("required", "i4"), ("if_blocked", "f4")])
ARRIVAL = np.dtype([("receiver", "i4"), ("path", "i4"), ("gain", "f4")])


class Paths(NamedTuple):
    """Three lists, and two sums by receiver. Counts run on past full lists, to size new ones."""

    paths: NDArray[np.void]
    factors: NDArray[np.void]
    arrivals: NDArray[np.void]
    used: NDArray[np.int64]
    steady: NDArray[np.float64]  # gain of the paths that meet no door
    weakest: NDArray[np.float64]  # a lower bound of the gain in any door state
    lists_all: bool  # whether paths that meet no door are listed as arrivals too


class Collector:
    """Owns the lists, so that block after block reuses memory that is warm."""

    def __init__(self, capacity: int) -> None:
        self._lists = [np.empty(capacity + SPARE, kind) for kind in (PATH, FACTOR, ARRIVAL)]

    def scratch(self, receivers: int = 0, lists_all: bool = False) -> Paths:
        """Empty lists, in the place of any that were given out before."""
        used, (steady, weakest) = np.zeros(3, np.int64), np.zeros((2, receivers))
        paths, factors, arrivals = self._lists
        return Paths(paths, factors, arrivals, used, steady, weakest, lists_all)

    def collect(self, fill: Callable[[Paths], object], receivers: int, lists_all: bool) -> Paths:
        """The paths that `fill` adds, valid until the next call. It runs again if they overflow."""
        while True:
            found = self.scratch(receivers, lists_all)
            fill(found)
            if (needed := int(found.used.max()) + SPARE) <= len(found.paths):
                return found
            self._lists = [np.empty(2 * needed, old.dtype) for old in self._lists]


@inline
def opened(door: int) -> int:
    return 2 * door + 1


@inline
def closed(door: int) -> int:
    return 2 * door


@inline
def add_factor(found: Paths, required: int, if_blocked: float) -> None:
    factor = found.factors[min(found.used[FACTORS], len(found.factors) - 1)]
    factor["required"], factor["if_blocked"] = required, if_blocked
    found.used[FACTORS] += 1


@inline
def _sort(factors: NDArray[np.void], first: int, last: int) -> None:
    for slot in range(first + 1, last):
        required, if_blocked, place = factors[slot]["required"], factors[slot]["if_blocked"], slot
        while place > first and factors[place - 1]["required"] > required:
            factors[place] = factors[place - 1]
            place -= 1
        factors[place]["required"], factors[place]["if_blocked"] = required, if_blocked


@inline
def _one_for_each_door(factors: NDArray[np.void], first: int, last: int) -> tuple[int, float]:
    """Combine sorted factors. Returns their new end, and the share left in the best state."""
    end, best = min(first + 1, last), 1.0
    for slot in range(first + 1, last):
        ours, theirs = factors[end - 1], factors[slot]
        if ours["required"] >> 1 != theirs["required"] >> 1:
            factors[end] = theirs
            end += 1
        elif ours["required"] == theirs["required"]:
            ours["if_blocked"] *= theirs["if_blocked"]
        else:  # it wants the door both ways, so it loses something either way
            high = max(ours["if_blocked"], theirs["if_blocked"], 1e-30)
            low = min(ours["if_blocked"], theirs["if_blocked"])
            ours["required"] += ours["if_blocked"] > theirs["if_blocked"]
            best, ours["if_blocked"] = best * high, low / high
    return end, best


@inline
def add_path(found: Paths, first: int, mechanism: int, origin: int) -> int:
    """Close a path whose factors are those added since there were `first`. Returns its index."""
    index = min(found.used[PATHS], len(found.paths) - 1)
    found.used[PATHS] += 1
    last = found.used[FACTORS] if found.used[FACTORS] < len(found.factors) else first
    _sort(found.factors, first, last)
    end, best = _one_for_each_door(found.factors, first, last)
    key, worst = 0, best
    for slot in range(first, end):
        worst *= found.factors[slot]["if_blocked"]
        key = (key + found.factors[slot]["required"] + 1) * HASH_MULTIPLIER
        key ^= key >> 29
    path = found.paths[index]
    path["key"], path["first"], path["last"] = key, first, end
    path["best"], path["worst"], path["mechanism"], path["origin"] = best, worst, mechanism, origin
    return index


@inline
def arrive(found: Paths, index: int, receiver: int, gain: float) -> None:
    path = found.paths[index]
    found.weakest[receiver] += gain * path["worst"]
    if path["first"] == path["last"]:
        found.steady[receiver] += gain
    if path["first"] < path["last"] or found.lists_all:
        arrival = found.arrivals[min(found.used[ARRIVALS], len(found.arrivals) - 1)]
        arrival["receiver"], arrival["path"], arrival["gain"] = receiver, index, gain * path["best"]
        found.used[ARRIVALS] += 1
