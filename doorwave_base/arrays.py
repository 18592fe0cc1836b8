"""Two array operations that both the simulator and the localizers need."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def distinct_rows(table: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each distinct row first stands, and which of them each row is.

    The result is the index and inverse of `np.unique(table, axis=0)`, so `table[first]` is sorted.
    It comes far sooner, because runs of equal rows, as in a survey, are sorted as one row.
    """
    starts_run = np.ones(len(table), bool)
    starts_run[1:] = (table[1:] != table[:-1]).any(axis=1)
    starts = np.flatnonzero(starts_run)
    runs = table[starts]

    order = np.lexsort(runs.T[::-1]) if table.shape[1] else np.arange(len(runs))
    ordered = runs[order]
    is_new = np.ones(len(runs), bool)
    is_new[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    distinct_of_run = np.empty(len(runs), np.intp)
    distinct_of_run[order] = is_new.cumsum() - 1
    return starts[order[is_new]], distinct_of_run[starts_run.cumsum() - 1]


def median_split(points: NDArray[np.float64], max_size: int) -> list[NDArray[np.intp]]:
    """Indices of compact groups of at most `max_size` points: the leaves of a k-d tree.

    A group that is too large is halved at the median of its longest side.
    """
    if len(points) <= max_size:
        return [np.arange(len(points))]
    longest_side = np.ptp(points, axis=0).argmax()
    halves = np.array_split(points[:, longest_side].argsort(kind="stable"), 2)
    return [half[group] for half in halves for group in median_split(points[half], max_size)]
