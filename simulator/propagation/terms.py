"""Each link's many paths, compressed into the few terms that a door state can be looked up in.

power = constant + the sum of terms, and a term is a power times a product of door factors. A path
that meets one door joins that door's term exactly. Paths that meet the same several doors merge,
and the result is spread over single doors if that costs too little to see.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import i64, inline, kernel
from simulator.propagation.paths import ARRIVALS, FACTOR, FACTORS, Paths, closed, opened

# Each approximation may err by 3 % (0.13 dB) of the link's minimum power over door states,
# floored at the lower of -120 dB, which no receiver hears, and 25 dB under its maximum.
TOLERANCE = 0.03
UNHEARD_GAIN = 1e-12
DYNAMIC_RANGE = 0.003
MIN_MW = 1e-35  # single precision still holds it

# A term is a run of entries. Its power stands in the last, and is 0 in the others.
ENTRY = np.dtype([("required", "i4"), ("if_blocked", "f4"), ("power", "f4")])
GROUP = np.dtype([("key", "i8"), ("gain", "f8"), ("first", "i4"), ("last", "i4"), ("slot", "i8")])


class Terms(NamedTuple):
    """Power in milliwatts for a list of links. Link i has `entries[first[i]:last[i]]`."""

    constant: NDArray[np.float32]
    first: NDArray[np.int64]
    last: NDArray[np.int64]
    entries: NDArray[np.void]


class _Scratch(NamedTuple):
    ends: NDArray[np.int64]  # of each receiver's run in `arrivals`
    arrivals: NDArray[np.void]  # sorted by receiver
    slope: NDArray[np.float64]  # by door: what opening it adds
    touched: NDArray[np.int64]  # the doors that have a slope, after their count
    groups: NDArray[np.void]  # a link's paths, merged by their door states
    factors: NDArray[np.void]  # the groups'
    table: NDArray[np.int32]  # a hash table of groups, counted from 1


def compress(found: Paths, doors: int, power_mw: float) -> Terms:
    """Terms for each receiver."""
    receivers, ends = len(found.steady), np.zeros(len(found.steady), np.int64)
    max_arrivals, factors = _count(found, ends)
    scratch = _Scratch(
        ends,
        np.empty(found.used[ARRIVALS], found.arrivals.dtype),
        np.zeros(doors),
        np.zeros(doors + 1, np.int64),
        np.empty(max_arrivals, GROUP),
        np.empty(found.used[FACTORS], FACTOR),
        np.zeros(1 << (2 * max_arrivals).bit_length(), np.int32),
    )
    first, last = np.empty((2, receivers), np.int64)
    terms = Terms(np.empty(receivers, np.float32), first, last, np.empty(factors, ENTRY))
    _compress(found, power_mw, scratch, terms)
    return terms._replace(entries=_bytes(terms.entries[: last[-1]]).copy().view(ENTRY))


def assemble(parts: Iterable[tuple[NDArray[np.int64], Terms]], links: int) -> Terms:
    """One list from parts that name their links. It grows in place, so nothing is held twice."""
    constant, (first, last) = np.empty(links, np.float32), np.empty((2, links), np.int64)
    entries = bytearray()
    for index, part in parts:
        offset = len(entries) // ENTRY.itemsize
        constant[index] = part.constant
        first[index], last[index] = part.first + offset, part.last + offset
        entries += _bytes(part.entries).data
    return Terms(constant, first, last, np.frombuffer(entries, ENTRY))


def select(terms: Terms, links: NDArray[np.int64]) -> Terms:
    """The given links, in that order."""
    sizes = terms.last[links] - terms.first[links]
    last = np.cumsum(sizes)
    index = np.repeat(terms.last[links] - last, sizes) + np.arange(sizes.sum())
    return Terms(terms.constant[links], last - sizes, last, terms.entries.take(index))


def _bytes(entries: NDArray[np.void]) -> NDArray[np.uint8]:
    """NumPy copies structured arrays field by field, and bytes in one go."""
    return entries.view(np.uint8)


@kernel
def _count(found: Paths, starts: NDArray[np.int64]) -> tuple[int, int]:
    """Where each receiver's arrivals will start, the most that any has, and all their factors."""
    factors = most = total = 0
    for index in range(found.used[ARRIVALS]):
        path = found.paths[found.arrivals[index]["path"]]
        starts[found.arrivals[index]["receiver"]] += 1
        factors += path["last"] - path["first"]
    for receiver in range(len(starts)):
        count, starts[receiver] = starts[receiver], total
        most, total = max(most, count), total + count
    return most, factors


@inline
def _merge(found: Paths, scratch: _Scratch, arrival: np.void, groups: int) -> int:
    """Add an arrival to the group with its door states, or to a new one. Returns the count."""
    path, mask = found.paths[arrival["path"]], len(scratch.table) - 1
    slot = path["key"] & mask
    while scratch.table[slot] and scratch.groups[scratch.table[slot] - 1]["key"] != path["key"]:
        slot = (slot + 1) & mask
    is_new = scratch.table[slot] == 0
    group = scratch.groups[groups if is_new else scratch.table[slot] - 1]
    if is_new:
        scratch.table[slot] = groups + 1
        group["key"], group["gain"], group["slot"] = path["key"], 0.0, slot
        group["first"] = scratch.groups[groups - 1]["last"] if groups else 0
        group["last"] = group["first"] + path["last"] - path["first"]
    group["gain"] += arrival["gain"]
    share = arrival["gain"] / (group["gain"] + 1e-300)
    for offset in range(path["last"] - path["first"]):
        ours = scratch.factors[group["first"] + offset]
        theirs = found.factors[path["first"] + offset]
        so_far = 0.0 if is_new else ours["if_blocked"]
        ours["required"] = theirs["required"]
        ours["if_blocked"] = so_far + share * (theirs["if_blocked"] - so_far)
    return groups + is_new


@inline
def _first_order(scratch: _Scratch, group: np.void) -> tuple[float, float]:
    """A group's mean over door states, and the most that a sum of single doors misses it by."""
    mean, effects = group["gain"], 0.0
    for slot in range(group["first"], group["last"]):
        if_blocked = np.float64(scratch.factors[slot]["if_blocked"])
        mean *= (1 + if_blocked) / 2
        effects += (1 - if_blocked) / (1 + if_blocked)
    return mean, group["gain"] - mean * (1 + effects)


@inline
def _spread(scratch: _Scratch, group: np.void, mean: float) -> None:
    """Add a group's first-order effects to the slopes of its doors."""
    for slot in range(group["first"], group["last"]):
        factor = scratch.factors[slot]
        door, if_blocked = factor["required"] >> 1, np.float64(factor["if_blocked"])
        effect = 2 * mean * (1 - if_blocked) / (1 + if_blocked)
        if scratch.slope[door] == 0:
            scratch.touched[0] += 1
            scratch.touched[scratch.touched[0]] = door
        slope = scratch.slope[door] + (effect if factor["required"] & 1 else -effect)
        scratch.slope[door] = slope if slope != 0 else 1e-300  # stays marked as touched


@inline
def _write(terms: Terms, link: int, required: int, if_blocked: float, power: float) -> None:
    entry = terms.entries[terms.last[link]]
    terms.last[link] += 1
    entry["required"], entry["power"] = required, power
    entry["if_blocked"] = if_blocked if if_blocked > 1e-12 else 0.0  # products would be denormal


@inline
def _write_term(terms: Terms, link: int, scratch: _Scratch, group: np.void, power: float) -> None:
    for slot in range(group["first"], group["last"]):
        factor = scratch.factors[slot]
        ending = power if slot == group["last"] - 1 else 0.0
        _write(terms, link, i64(factor["required"]), np.float64(factor["if_blocked"]), ending)


@inline
def _write_door_effects(
    terms: Terms, link: int, scratch: _Scratch, tolerance: float, scale: float, constant: float
) -> float:
    """Give each door whose slope matters a term. Returns `constant` less those terms' means."""
    for slot in range(1, scratch.touched[0] + 1):
        door = scratch.touched[slot]
        slope = scratch.slope[door]
        scratch.slope[door] = 0.0
        if abs(slope) > tolerance:
            required = opened(door) if slope > 0 else closed(door)
            _write(terms, link, required, 0.0, abs(slope) * scale)
            constant -= abs(slope) / 2
    scratch.touched[0] = 0
    return constant


@inline
def _compress_link(
    found: Paths, scratch: _Scratch, link: int, power_mw: float, terms: Terms
) -> None:
    """Merge a link's paths by their doors, then keep each group whole or spread it over doors."""
    groups, max_gain = 0, found.steady[link]
    for slot in range(scratch.ends[link - 1] if link else 0, scratch.ends[link]):
        groups = _merge(found, scratch, scratch.arrivals[slot], groups)
        max_gain += scratch.arrivals[slot]["gain"]
    scale = power_mw / max(max_gain, 1.0)  # nothing receives more than was sent
    floor = min(UNHEARD_GAIN, DYNAMIC_RANGE * max_gain)
    tolerance = TOLERANCE * max(found.weakest[link], floor, MIN_MW / scale)

    constant = found.steady[link]
    terms.first[link] = terms.last[link] = terms.last[link - 1] if link else 0
    for index in range(groups):
        group = scratch.groups[index]
        scratch.table[group["slot"]] = 0
        mean, error = _first_order(scratch, group)
        if group["last"] - group["first"] == 1 or error < tolerance:
            constant += mean
            _spread(scratch, group, mean)
        else:
            _write_term(terms, link, scratch, group, group["gain"] * scale)
    constant = _write_door_effects(terms, link, scratch, tolerance, scale, constant)
    terms.constant[link] = max(constant, 0.0) * scale


@kernel
def _compress(found: Paths, power_mw: float, scratch: _Scratch, terms: Terms) -> None:
    for index in range(found.used[ARRIVALS]):
        receiver = found.arrivals[index]["receiver"]
        scratch.arrivals[scratch.ends[receiver]] = found.arrivals[index]
        scratch.ends[receiver] += 1
    for link in range(len(terms.constant)):
        _compress_link(found, scratch, link, power_mw, terms)
