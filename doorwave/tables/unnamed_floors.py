"""Floors in a column whose header does not say so. Left out, they would merge into one floor."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doorwave_base.columns.roles import column_option
from doorwave_base.errors import InputError
from doorwave_base.scans import Scans

MAX_FLOORS = 50
MAX_SCANS_JUDGED = 1000  # all pairs of these take about 20 ms for each column
MAX_COLUMNS_JUDGED = 10
MAX_OVERLAP_M = 3.0  # the spacing of a sparse survey
MIN_PAIRS = 20  # a median of fewer could be chance
NOT_HEARD_DBM = -100
# In six public surveys, floors give 1.8 to 8, and columns for users, phones or days at most 1.44.
MIN_CONTRAST = 1.5


def refuse_unnamed_floors(scans: Scans, left_out: pd.DataFrame) -> None:
    """Refuse a column whose few values tell apart very different scans at the same x and y."""
    if scans.xy is None or scans.floor is not None or left_out.empty:
        return
    rows = np.random.default_rng(0).permutation(len(scans))[:MAX_SCANS_JUDGED]
    sample, columns = scans.take(rows), left_out.iloc[rows]
    few_values = [name for name in columns if 1 < columns[name].nunique() <= MAX_FLOORS]
    contrast = {
        name: _contrast(sample, pd.factorize(columns[name])[0])
        for name in few_values[:MAX_COLUMNS_JUDGED]
    }
    if max(contrast.values(), default=0) > MIN_CONTRAST:
        name = max(contrast, key=contrast.__getitem__)
        raise InputError(
            f"column {name!r} seems to hold floors, since scans at the same x and y differ by it; "
            f"give {column_option('floor', name)}, or `ignore={[name]}` if all are on one floor"
        )


def _contrast(scans: Scans, label: NDArray[np.intp]) -> float:
    """How many times more scans differ from a neighbour with another label than with their own.

    The neighbour with the same label is at another position, and no nearer than the first.
    """
    assert scans.xy is not None
    x, y = scans.xy.T
    metres = np.hypot(x[:, None] - x, y[:, None] - y)
    to_others = np.where(label[:, None] != label, metres, np.inf)
    nearest_other = to_others.min(axis=1, keepdims=True)
    is_peer = (label[:, None] == label) & (metres >= nearest_other) & (metres > 0)
    to_peers = np.where(is_peer, metres, np.inf)
    judged = (nearest_other[:, 0] <= MAX_OVERLAP_M) & is_peer.any(axis=1)
    if judged.sum() < MIN_PAIRS:
        return 0.0
    rss = np.nan_to_num(scans.rss, nan=NOT_HEARD_DBM)
    across, within = (
        np.median(np.abs(rss - rss[distance.argmin(axis=1)]).mean(axis=1)[judged])
        for distance in (to_others, to_peers)
    )
    return float(across / within) if within else 0.0
