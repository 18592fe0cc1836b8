"""A fingerprint database for each door state, and the choice among them (MF-NB, 3.2 and 3.3)."""

import time
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doorwave_base.arrays import distinct_rows
from doorwave_base.kernels import blocks
from localization.papers.baselines import gaussian_log_likelihood
from localization.papers.fingerprints import BLOCK_VALUES, Floats, Indices
from localization.papers.matching import squared_distances

States = NDArray[np.bool_]
"""(state, door); true is open."""
Databases = NDArray[np.float32]
"""(state, reference point, access point) in dBm."""

MIN_DEVIATION_DB = 1.0  # equation 23 divides by the deviation, and readings come in whole dB
MAX_UNTIMED_STATES = 64  # so few are built sooner than their time could be projected
MAX_TIMED_STATES = 4096  # enough for a steady rate
MIN_EXPONENT = -60  # smaller terms vanish in the sum, and would underflow, which is slow


class TooManyStates(MemoryError):
    """MF-NB's databases would pass their budget of memory or time.

    Attributes
    ----------
    states : int
        How many databases were asked for.
    projected_bytes : int
    projected_seconds : float
        What building them was projected to take.
    """

    def __init__(
        self, message: str, states: int = 0, projected_bytes: int = 0, projected_seconds: float = 0
    ) -> None:
        super().__init__(message)
        self.states = states
        self.projected_bytes = projected_bytes
        self.projected_seconds = projected_seconds


def all_states(doors: int) -> States:
    """Equation 20: the 2^H states, counting in binary with the first door as the highest digit."""
    number = np.arange(2**doors)
    states = np.empty((len(number), doors), bool)
    for door in range(doors):
        states[:, door] = number >> (doors - 1 - door) & 1
    return states


def seen_states(door_open: States) -> tuple[States, Indices]:
    """The states that occur, in the order of `all_states`, and which one each row is."""
    first, index = distinct_rows(np.packbits(door_open, axis=1))
    return door_open[first], index


def closest_state(wanted: States, held: States) -> Indices:
    """For each wanted state, the first of those held that differs in the fewest doors."""
    signs = np.where(held, np.float32(1), np.float32(-1)).T
    agreement = (
        np.where(wanted[block], np.float32(1), np.float32(-1)) @ signs
        for block in blocks(len(wanted), 2 * BLOCK_VALUES // max(held.shape))
    )
    return np.concatenate([table.argmax(axis=1) for table in agreement])


def build_databases(
    states: States, seen: States, row: Indices, fingerprints: NDArray[np.float32]
) -> Databases:
    """Equation 17 for each of `states`.

    `row[point, s]` indexes the fingerprint of a point in state `seen[s]`, or is -1. A point that
    was not surveyed in a state lends its fingerprint of the closest state in which it was.
    """
    databases = np.empty((len(states), len(row), fingerprints.shape[1]), np.float32)
    # Points that were surveyed in the same states share one search for the closest.
    patterns, pattern = seen_states(row >= 0)
    points = np.arange(len(row))
    for block in blocks(len(states), BLOCK_VALUES // (2 * len(row))):
        sources = [np.flatnonzero(own)[closest_state(states[block], seen[own])] for own in patterns]
        rows = row[points, np.transpose(sources)[:, pattern]]
        fingerprints.take(rows, axis=0, out=databases[block], mode="clip")  # clip needs no buffer
    return databases


def check_budget(
    count: int, seen: States, points: int, aps: int, max_bytes: float, max_seconds: float
) -> None:
    """Refuse `count` databases if they would pass a budget. Time is projected from a sample."""
    doors = seen.shape[1]
    bytes_each = 4 * (points + 2) * aps + doors + 1  # with its means, variances and label
    seconds = Decimal(0)
    if count > MAX_UNTIMED_STATES or count * bytes_each > max_bytes:
        sample = seen[
            np.arange(np.clip(2 * BLOCK_VALUES // bytes_each, 1, MAX_TIMED_STATES)) % len(seen)
        ]
        row = np.zeros((points, 1), np.intp)
        start = time.process_time()
        closest_state(sample, seen)
        state_statistics(build_databases(sample, seen[:1], row, np.zeros((1, aps), np.float32)))
        seconds = Decimal(time.process_time() - start) * count / len(sample)
    if count * bytes_each > max_bytes or seconds > max_seconds:
        remedy = "raise max_bytes and max_seconds"
        if count > len(seen):
            remedy = f"use states=seen, which keeps the survey's states only, or {remedy}"
        gigabytes = Decimal(count * bytes_each) / 10**9  # a float overflows past 1,000 doors
        many = f"{count:,}" if count < 10**9 else f"{Decimal(count):.3g}"
        raise TooManyStates(
            f"MF-NB's databases for {many} states of {doors} doors would take "
            f"{gigabytes:.3g} GB and about {seconds:.2g} s to build, past the "
            f"budget of {max_bytes / 1e9:.3g} GB and {max_seconds:g} s; {remedy}",
            count,
            count * bytes_each,
            float(seconds),
        )


def state_statistics(databases: Databases) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Equation 23's mean and variance, (state, ap), each pooled over all reference points."""
    count, _, aps = databases.shape
    mean, variance = np.empty((2, count, aps), np.float32)
    for block in blocks(count, BLOCK_VALUES // databases[0].size):
        mean[block], variance[block] = databases[block].mean(axis=1), databases[block].var(axis=1)
    return mean, np.maximum(variance, MIN_DEVIATION_DB**2)


def naive_bayes_scores(online: NDArray[Any], mean: NDArray[Any], variance: NDArray[Any]) -> Floats:
    """The log of equation 23, as printed: (query, state)."""
    return gaussian_log_likelihood(online, mean, variance)


def mixture_scores(online: NDArray[Any], databases: Databases, noise_db: float = 3.0) -> Floats:
    """Log of Σ over points of Π over access points of N(online; fingerprint), less a constant."""
    count, points, aps = databases.shape
    squares = squared_distances(databases.reshape(-1, aps), online)
    squares = squares.reshape(len(online), count, points)
    least = squares.min(axis=2)
    squares -= least[..., None]
    # Single precision is ample once the best point is taken out, and its exp is far quicker.
    exponents = np.multiply(squares, -0.5 / noise_db**2, dtype=np.float32)
    terms = np.exp(exponents.clip(MIN_EXPONENT))
    return np.log(terms.sum(axis=2)) - least / (2 * noise_db**2)
