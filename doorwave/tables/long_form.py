"""Tables with one row per reading, gathered into scans."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doorwave.tables import limits, signals
from doorwave.tables.signals import Content
from doorwave_base.columns import cells
from doorwave_base.columns.roles import (
    POSITION_ROLES,
    column_option,
    find_roles,
    has_role,
    key,
    quoted,
    words,
)
from doorwave_base.errors import InputError
from doorwave_base.names import MAC_ADDRESS, name_key

Numbers = NDArray[np.intp]

MAX_ROWS_JUDGED = 20_000  # show how a table is laid out, and take a plain loop a few milliseconds
MAX_SCAN_SPREAD_M = 10.0  # walked while one scan is taken
MAX_FRAGMENTS = 1.25  # times the fewest scans that the readings fit in; more means split scans

# What a system that withholds the address gives in its place. Android's is 02:00:00:00:00:00.
_WITHHELD = re.compile(r"<.*>|redacted|hidden|unknown.*|0[02]0{10}|f{12}")


def find_link_columns(
    frame: pd.DataFrame, names: Sequence[str], chosen: Mapping[str, str]
) -> dict[str, str] | None:
    """The columns `bssid` and `rssi` of a table in long form. None if it is in wide form."""
    roles = find_roles(names, ("bssid", "rssi"), chosen)
    free = [name for name in names if name not in chosen.values()]
    addresses = None if "bssid" in chosen else _address_column(frame, free)
    if (source := addresses or roles.get("bssid")) is None:
        return None
    roles["bssid"] = source
    if "rssi" in chosen:
        return roles
    others = [name for name in free if not has_role(name, *POSITION_ROLES) or key(name) == "level"]
    in_dbm = [n for n in others if not signals.is_other_quantity(n) and _holds_readings(frame[n])]
    has_rssi = roles.get("rssi") in in_dbm
    if "bssid" not in chosen:
        # In wide form such a column is an access point, the connected network or the phone.
        varies = addresses is not None and frame[source].nunique() > 1
        if source in in_dbm or sum(map(signals.is_access_point, others)) > 1:
            return None
        if len(in_dbm) > 1 and not has_rssi and not varies:
            return None
    rivals = [name for name in in_dbm if not signals.READING_WORDS.intersection(words(name))]
    if has_rssi and ("bssid" in chosen or len({*rivals} - {roles["rssi"]}) < 2):
        return roles
    if len(in_dbm) > 1:
        raise InputError(
            f"column {source!r} names access points, and yet {quoted(in_dbm)} each hold readings; "
            f"for a row per reading give {column_option('rssi')}, and for a row per scan "
            f"`ignore={[source]}`"
        )
    if not in_dbm and "rssi" in roles:  # without a sign, perhaps
        return roles
    found = in_dbm or signals.unsigned_columns(frame, [name for name in others if name != source])
    return roles | {"rssi": found[0]} if len(found) == 1 else None


def _holds_readings(column: pd.Series) -> bool:
    first = column.head(MAX_ROWS_JUDGED)
    if has_role(str(column.name), "bssid"):  # such a column is kept as text
        first = pd.to_numeric(first, errors="coerce")
    return signals.content_of(first) is Content.READINGS


def _is_address(texts: Sequence[str]) -> NDArray[np.bool_]:
    return np.array([bool(MAC_ADDRESS.fullmatch(text)) for text in texts], bool)


def _address_column(frame: pd.DataFrame, names: Sequence[str]) -> str | None:
    """The column of access points' MAC addresses, whatever it is called."""
    distinct = {}
    for name in names:
        if not cells.is_numeric(frame[name]) and not has_role(name, "device", "scan", "time"):
            texts = frame[name].head(MAX_ROWS_JUDGED).dropna().astype("str").unique()
            if 2 * _is_address(texts).sum() > len(texts):
                distinct[name] = len(texts)
    # A phone's own address is the same in every row.
    varied = [name for name, count in distinct.items() if count > 1 or has_role(name, "bssid")]
    if len(varied) < 2:
        return next(iter(varied), None)
    if named := find_roles(varied, ["bssid"], {}):
        return named["bssid"]
    raise InputError(f"{quoted(varied)} hold MAC addresses; choose with {column_option('bssid')}")


def gather(
    frame: pd.DataFrame,
    values: NDArray[np.float32],
    roles: Mapping[str, str],
    doors: Collection[str],
    is_chosen: bool,
) -> tuple[NDArray[np.float32], list[str], pd.DataFrame]:
    """Readings (scan, access point), the access points' names, and each scan's first row.

    `is_chosen` says that the user named the column of access points.
    """
    labels = (roles[role] for role in ("scan", "device", "burst") if role in roles)
    frame = frame.assign(**{name: _cleaned(frame[name]) for name in labels})
    source = frame[roles["bssid"]]
    if (bad := source.isna() & ~np.isnan(values)).any():
        cells.refuse(source, bad, "should name the access point of this reading")
    ap, names = _access_points(source, is_chosen)
    if "scan" in roles:
        scan = _scans_by_label(frame, roles, doors, ap, values)
    else:
        scan = _scans_by_order(frame, roles, doors, ap, values, is_chosen)
    count, named = int(scan.max()) + 1, ap >= 0
    limits.check_size(count, len(names))
    rss = np.full((count, len(names)), np.nan, np.float32)
    rss[scan[named], ap[named]] = values[named]
    return rss, names, frame.iloc[np.unique(scan, return_index=True)[1]]


def _cleaned(column: pd.Series) -> pd.Series:
    """Labels as they are stored, so that a stray space in one row does not split its scan."""
    if cells.is_numeric(column):
        return column
    distinct = column.dropna().drop_duplicates()
    return column.map(dict(zip(distinct, cells.labels(distinct).tolist(), strict=True)))


def _access_points(source: pd.Series, is_chosen: bool) -> tuple[Numbers, list[str]]:
    """Each row's access point, or -1 in a row that stands for a silent scan; and their names."""
    spelling, distinct = pd.factorize(source)
    texts = cells.labels(pd.Series(distinct, name=source.name)).tolist()
    keys = [name_key(text) for text in texts]
    is_address = _is_address(texts)
    is_withheld = np.array([bool(_WITHHELD.fullmatch(key)) for key in keys], bool)
    if is_withheld.any():
        cause = "is no address: the logger lacked the permission to see access points"
        cells.refuse(
            source, np.append(is_withheld, False)[spelling], f"{cause}; scan again with it"
        )
    if not is_chosen and len(set(keys)) == 1 and len(source) > 1:
        cause = "is all that the column holds, so it does not tell access points apart"
        option = column_option("bssid", str(source.name))
        cells.refuse(source, spelling == 0, f"{cause}; if there is only one, give {option}")
    if not is_chosen and is_address.mean() > 0.5 and not is_address.all():
        cause = "is not a MAC address, as the others are; correct it, or delete the row"
        cells.refuse(source, np.append(~is_address, False)[spelling], cause)
    ap_of_spelling = pd.factorize(pd.Series(keys, dtype=object))[0]
    first = np.unique(ap_of_spelling, return_index=True)[1]
    return np.append(ap_of_spelling, -1)[spelling], [texts[index] for index in first]


def _groups(frame: pd.DataFrame, names: Sequence[str]) -> Numbers:
    """Rows that agree in these columns get one number, in order of first appearance."""
    if not names:
        return np.zeros(len(frame), np.intp)
    return frame.groupby(list(names), sort=False, dropna=False).ngroup().to_numpy()


def _renumbered(*labels: Numbers) -> Numbers:
    """Rows that agree in all these labels get one number, in order of first appearance."""
    frame = pd.DataFrame(np.column_stack(labels)).rename(columns=str)
    return _groups(frame, list(frame.columns))


def _repeats(scan: Numbers, ap: Numbers) -> NDArray[np.bool_]:
    """The rows whose access point has already appeared in their scan."""
    return pd.Series(scan * (ap.max() + 2) + ap).duplicated().to_numpy()


def _scans_by_label(
    frame: pd.DataFrame,
    roles: Mapping[str, str],
    doors: Collection[str],
    ap: Numbers,
    values: NDArray[np.float32],
) -> Numbers:
    """Each row's scan, from the column `scan`.

    Times and positions may differ within a scan. They count only where scan numbers start again.
    """

    def named(*wanted: str) -> list[str]:
        return [roles[role] for role in wanted if role in roles]

    def candidates() -> Iterator[Numbers]:
        by_label = _groups(frame, named("scan", "device", "burst", "floor"))
        place = frame[named("x", "y")].select_dtypes("number").groupby(by_label)
        if not ((place.max() - place.min()) > MAX_SCAN_SPREAD_M).any(axis=None):
            yield by_label
        by_place = _renumbered(by_label, _groups(frame, [*named(*POSITION_ROLES), *doors]))
        runs = np.cumsum(np.diff(by_label, prepend=-1) != 0) - 1
        by_time = _renumbered(by_place, _groups(frame, named("time")))
        yield from sorted([by_place, runs, by_time], key=np.max)

    column = frame[roles["scan"]]
    if column.isna().any():
        cells.refuse(
            column, column.isna(), f"should name a scan; fill it in, {cells.or_ignore(column)}"
        )
    conflicts: list[NDArray[np.bool_]] = []
    for scan in candidates():
        if not (again := _repeats(scan, ap)).any():
            if not conflicts or not _is_fragmented(scan, ap):
                return scan
            continue
        is_copy = pd.DataFrame({"scan": scan, "ap": ap, "value": values}).duplicated().to_numpy()
        conflicts.append(again & ~is_copy)
        if not conflicts[-1].any():
            return scan
    cause = (
        f"has two readings in one scan; check {column_option('scan')} and {column_option('bssid')}"
    )
    cells.refuse(frame[roles["bssid"]], min(conflicts, key=np.sum), cause)


def _scans_by_order(
    frame: pd.DataFrame,
    roles: Mapping[str, str],
    doors: Collection[str],
    ap: Numbers,
    values: NDArray[np.float32],
    is_chosen: bool,
) -> Numbers:
    """Each row's scan, from the labels that it shares with others and then from its place."""
    source = frame[roles["bssid"]]
    labels = [name for role, name in roles.items() if role not in ("bssid", "rssi")]
    group = _groups(frame, [*labels, *doors])
    if _is_fragmented(group, ap):
        name = max(labels, key=lambda name: frame[name].nunique())
        raise InputError(
            f"column {name!r} differs from reading to reading, so it does not show which form a "
            f"scan; give {column_option('scan')}, or `ignore={[name]}`"
        )
    if not (again := _repeats(group, ap)).any():
        return group
    if key(roles["bssid"]) == "ssid" and not is_chosen:
        cause = "repeats, and many access points can share an SSID; if each has its own, give"
        cells.refuse(source, again, f"{cause} {column_option('bssid', roles['bssid'])}")

    links = pd.DataFrame({"group": group, "ap": ap}).groupby(["group", "ap"])
    order = np.argsort(group, kind="stable")
    starts_group = np.diff(group[order], prepend=-1) != 0
    runs = np.count_nonzero(starts_group | (np.diff(ap[order], prepend=-2) != 0))
    if runs == links.ngroups:  # sorted by access point: the nth reading of each is scan n
        if (links.size().groupby("group").nunique() > 1).any():
            cells.refuse(source, again, f"repeats, in no clear scan; give {column_option('scan')}")
        return _renumbered(group, links.cumcount().to_numpy())

    starts = _starts_at_repeats(ap[order], starts_group)
    # A scanner lists by name or by strength. Where that order starts again, so does a scan, even
    # with an access point that the last scan missed.
    name_rank = pd.factorize(source.astype("str").str.lower(), sort=True)[0]
    for rank in name_rank[order], -values[order]:
        restarts = starts_group | (np.diff(rank, prepend=rank[0]) < 0)
        is_enough = not _repeats(restarts.cumsum(), ap[order]).any()
        if is_enough and restarts.sum() <= MAX_FRAGMENTS * starts.sum():
            starts = restarts
            break
    scan = np.empty(len(ap), np.intp)
    scan[order] = starts.cumsum()
    return _renumbered(scan)


def _starts_at_repeats(ap: Numbers, must_start: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The first rows of the fewest scans in which no access point appears twice."""
    starts, seen = must_start.copy(), set[int]()
    for row, (index, is_start) in enumerate(zip(ap.tolist(), must_start.tolist(), strict=True)):
        if is_start or index in seen:
            starts[row] = True
            seen.clear()
        seen.add(index)
    return starts


def _is_fragmented(scan: Numbers, ap: Numbers) -> bool:
    """Whether there are far more scans than repeated access points can account for."""
    scan, ap = scan[:MAX_ROWS_JUDGED], ap[:MAX_ROWS_JUDGED]
    order = np.argsort(scan, kind="stable")
    fewest = _starts_at_repeats(ap[order], np.arange(len(ap)) == 0).sum()
    return len(np.unique(scan)) > MAX_FRAGMENTS * fewest + 2
