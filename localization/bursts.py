"""Which scans form one query."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray


def number_bursts(
    burst: ArrayLike | None, count: int, device: ArrayLike | None = None
) -> NDArray[np.int64]:
    """Each scan's burst as 0, 1, ... in order of first appearance; its own if there are none.

    Devices may each number their own bursts, so two devices never share one.
    """
    if burst is None:
        return np.arange(count)
    number = numbered(burst)
    return number if device is None else numbered(numbered(device) * count + number)


def numbered(labels: ArrayLike) -> NDArray[np.int64]:
    """Labels of any kind as 0, 1, ... in order of first appearance."""
    return pd.factorize(np.asarray(labels), use_na_sentinel=False)[0]
