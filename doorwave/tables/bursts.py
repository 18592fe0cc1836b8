"""Burst labels, made distinct where one label is used for several bursts."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doorwave_base.errors import warn
from doorwave_base.scans import Scans

MAX_BURST_SPREAD_M = 2.0  # an arm's reach to either side


def with_distinct_bursts(scans: Scans, source: str) -> Scans:
    """Numbering often starts again with each device, test point or session.

    Burst 3 of the device `bob` is then called `bob/3`, and the second use of a label `3/2`.
    """
    if scans.burst is None:
        return scans
    given = names = pd.Series(scans.burst)
    burst = pd.factorize(scans.burst)[0]
    device = np.zeros(len(scans), np.intp)
    if scans.device is not None:
        device = pd.factorize(scans.device)[0]
        by_device = pd.factorize(burst * (device.max() + 1) + device)[0]
        if by_device.max() > burst.max():
            warn(f"{source}: devices share burst labels, so each device's were taken apart")
            names, burst = scans.device + ("/" + names.astype("str")), by_device
    use = _use_of_label(scans, burst, device)
    if use.any():
        warn(f"{source}: burst labels start again, so each use of one was taken as its own burst")
        names = names.astype("str") + "/" + pd.Series(use + 1).astype("str")
    return scans if names is given else replace(scans, burst=names.to_numpy(str))


def _use_of_label(
    scans: Scans, burst: NDArray[np.intp], device: NDArray[np.intp]
) -> NDArray[np.intp]:
    """For each scan, how often its burst's label had been used for other bursts before."""
    order = np.lexsort([device] if scans.time is None else [scans.time, device])
    run = np.empty(len(scans), np.intp)
    run[order] = np.cumsum(np.diff(burst[order], prepend=-1) != 0)
    never = np.zeros(len(scans), np.intp)
    if run.max() == burst.max() + 1:
        return never
    if scans.xy is not None:  # a label that returns to its place is one burst
        floor = np.zeros(len(scans)) if scans.floor is None else scans.floor
        place = pd.DataFrame(np.column_stack([scans.xy, 2 * MAX_BURST_SPREAD_M * floor]))
        spread = place.groupby(burst).max() - place.groupby(burst).min()
        run *= (spread > MAX_BURST_SPREAD_M).any(axis=1).to_numpy()[burst]
    elif len(scans) < 2 * run.max():  # runs of single scans: the rows are shuffled
        return never
    return pd.Series(run).groupby(burst).rank(method="dense").to_numpy(np.intp) - 1
