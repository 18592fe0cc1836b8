"""A large table of scans is located in batches, which bounds the memory."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doorwave_base.scans import Scans
from localization.bursts import numbered

MAX_BURSTS_PER_BATCH = 20_000  # ample to adapt to, and 40 MB for each table of 500 access points


class Batch(NamedTuple):
    bursts: NDArray[np.integer]
    first_rows: NDArray[np.integer]
    """(burst,): the row of its first scan."""
    rows: NDArray[np.integer]
    """(scan,): the rows of all their scans."""
    burst_of_row: NDArray[np.int64]
    """(scan,): an index into `bursts`."""


def batches(scans: Scans, in_time_order: bool) -> Iterator[Batch]:
    """Batches of equal size, in which each device's bursts follow one another."""
    assert scans.burst is not None
    # Narrow indices, since with few access points they would rival the readings in size.
    index: type[np.integer] = np.int32 if len(scans) < 2**31 else np.int64
    rows_by_burst = scans.burst.argsort(kind="stable").astype(index)
    starts = np.append(0, np.bincount(scans.burst).cumsum()).astype(index)
    order = _order_bursts(scans, rows_by_burst[starts[:-1]], in_time_order).astype(index)
    for bursts in np.array_split(order, math.ceil(len(order) / MAX_BURSTS_PER_BATCH)):
        sizes = starts[bursts + 1] - starts[bursts]
        burst_of_row = np.repeat(np.arange(len(bursts)), sizes)
        within_burst = np.arange(sizes.sum()) - (sizes.cumsum() - sizes)[burst_of_row]
        rows = rows_by_burst[starts[bursts][burst_of_row] + within_burst]
        yield Batch(bursts, rows[within_burst == 0], rows, burst_of_row)


def _order_bursts(
    scans: Scans, first_rows: NDArray[np.integer], in_time_order: bool
) -> NDArray[np.int64]:
    keys = [scans.time[first_rows]] if in_time_order and scans.time is not None else []
    if scans.device is not None:
        keys.append(numbered(scans.device[first_rows]))
    return np.lexsort(keys) if keys else np.arange(len(first_rows))
