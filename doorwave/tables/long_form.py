"""Tables with one row per reading, gathered into scans."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doorwave.tables import cells, signals
from doorwave.tables.files import check_size
from doorwave.tables.names import column_option
from doorwave_base.errors import InputError


def gather(
    frame: pd.DataFrame,
    roles: Mapping[str, str],
    doors: Collection[str],
    not_heard: Collection[float] | None,
) -> tuple[NDArray[np.float32], list[str], pd.DataFrame]:
    """Readings (scan, access point), the access points' names, and each scan's first row."""
    values = signals.readings(frame, [roles["rssi"]], not_heard)[:, 0]
    source = frame[roles["bssid"]]
    if (bad := source.isna() & ~np.isnan(values)).any():
        cells.refuse(source, bad, "should name the access point of this reading")
    spellings = pd.Series(cells.labels(source)).mask(source.isna().to_numpy())
    ap = pd.factorize(spellings.str.lower())[0]  # -1 in a row that stands for a silent scan
    names = list(spellings[ap >= 0].groupby(ap[ap >= 0]).first())

    keys = [name for role, name in roles.items() if role not in ("bssid", "rssi")] + list(doors)
    group = np.zeros(len(frame), np.int64)
    if keys:
        group = frame.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
    scan = _split_repeats(frame, roles, group, ap, values)
    count = int(scan.max()) + 1
    if "scan" not in roles and "time" in roles and len(names) > 2 and count > 0.8 * len(frame) > 4:
        raise InputError(
            f"column {roles['time']!r} differs from reading to reading, so it does not show which "
            f"form a scan; give {column_option('scan')}, or `ignore={[roles['time']]}`"
        )
    check_size(count, len(names))
    rss = np.full((count, len(names)), np.nan, np.float32)
    rss[scan[ap >= 0], ap[ap >= 0]] = values[ap >= 0]
    return rss, names, frame.iloc[np.unique(scan, return_index=True)[1]]


def _split_repeats(
    frame: pd.DataFrame,
    roles: Mapping[str, str],
    group: NDArray[np.int64],
    ap: NDArray[np.intp],
    values: NDArray[np.float32],
) -> NDArray[np.int64]:
    """Each row's scan. Where labels repeat, an access point seen again starts the next scan."""
    rows = pd.DataFrame({"group": group, "ap": ap, "value": values})
    again = rows.duplicated(["group", "ap"]).to_numpy()
    if not again.any():
        return group
    source = frame[roles["bssid"]]
    if "scan" in roles:
        if (bad := again & ~rows.duplicated().to_numpy()).any():
            cells.refuse(
                source, bad, f"has two readings in one scan; check {column_option('scan')}"
            )
        return group

    order = np.argsort(group, kind="stable")
    links = rows.groupby(["group", "ap"])
    runs = 1 + np.count_nonzero(np.diff(ap[order]) | np.diff(group[order]))
    if runs == links.ngroups:  # sorted by access point: the nth reading of each is scan n
        if (links.size().groupby("group").nunique() > 1).any():
            cells.refuse(source, again, f"repeats, in no clear scan; give {column_option('scan')}")
        turn = links.cumcount().to_numpy()
    else:
        turn, current = np.empty(len(ap), np.int64), 0
        seen: set[tuple[int, int]] = set()
        for row, link in zip(order, zip(group[order], ap[order], strict=True), strict=True):
            if link in seen or (seen and next(iter(seen))[0] != link[0]):
                current, seen = current + 1, set()
            seen.add(link)
            turn[row] = current
    return rows.assign(turn=turn).groupby(["group", "turn"], sort=False).ngroup().to_numpy()
