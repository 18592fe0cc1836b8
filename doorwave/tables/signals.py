"""Which columns are access points: those whose values are readings."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from enum import Enum, auto
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doorwave_base.columns import cells
from doorwave_base.columns.roles import ROLES, has_role, key, split_unit, words
from doorwave_base.errors import InputError, warn
from doorwave_base.names import MAC_ADDRESS

MIN_DBM, MAX_DBM = -150, 30  # no receiver reports beyond these
MIN_MARKER = 100  # from here up a value means not heard, as 100 does in UJIIndoorLoc
MAX_TYPICAL_DBM = -15  # stronger readings come only within arm's reach of an access point
MAX_NEAR_DBM = -5  # and these only on touching it
MAX_FOREIGN_SHARE = 0.1  # of a column of readings: more values out of range than this are no typos
MAX_CHANCE_SHARE = 1 / 3  # another quantity may fall among dBm values this often, as an angle does
MIN_NUMBERED_SHARE = 0.75  # among this many names like `ap3`, one of another form stands out
MAX_TEXTS_JUDGED = 200  # a column of text shows within these whether it is numbers with slips

# Values cannot tell these quantities from readings. Such a column is left out if its name has a
# word of the first list and otherwise only words of the second: `mag_z`, `Noise floor (dBm)`.
QUANTITIES = frozenset(
    """acc accel acceleration accelerometer alt altitude angle azimuth bearing compass dist distance
    elevation error est estimate estimated gps gravity gyr gyro gyroscope heading lat latitude lng
    lon longitude mag magnetic magnetometer noise offset orientation pitch power pred predicted roll
    rotation rsrp rsrq rtt sinr snr temp temperature threshold true truth txpower yaw""".split()  # noqa: SIM905
)
QUALIFIERS = frozenset(
    """ambient c celsius coord db dbm deg degrees field floor level long m outdoor outside pos
    position raw rss rssi signal strength tx ut value x y z""".split()  # noqa: SIM905
)
STATISTICS = frozenset(["average", "avg", "best", "max", "mean", "median", "min", "strongest"])
READING_WORDS = frozenset(["dbm", "rss", "rssi", "signal"])
NOTE_WORDS = frozenset(["comment", "comments", "description", "note", "notes", "remark", "remarks"])

_NUMBERED = re.compile(
    r"(?i)(?<![a-z])(w?ap|mac|bssid|rssi?|beacon|router|access.?point)[ _#-]?\d+$"
)


class Content(Enum):
    """What a column's values show."""

    READINGS = auto()
    SILENCE = auto()  # empty, or nothing but markers of not heard
    STRONG = auto()  # small negative numbers: readings beside an access point, or another quantity
    UNCLEAR = auto()
    OTHER = auto()


def holds_dbm(values: NDArray[Any]) -> bool:
    return _content(values) is Content.READINGS


def content_of(column: pd.Series) -> Content:
    if cells.is_numeric(column):
        return _content(column.to_numpy())
    # A slip of the hand must be reported, and not make a column of readings pass for notes.
    texts = column.dropna().astype("str").unique()[:MAX_TEXTS_JUDGED]
    filled = [cells.values_by_mark(text) for text in texts if cells.plain(text) not in cells.BLANKS]
    values = np.array([min(value.values()) for value in filled if value])
    if not filled:
        return Content.SILENCE
    return (
        Content.READINGS if len(values) >= len(filled) / 4 and holds_dbm(values) else Content.OTHER
    )


def _content(values: NDArray[Any]) -> Content:
    is_typical = (values > MIN_DBM) & (values <= MAX_TYPICAL_DBM)
    typical = np.count_nonzero(is_typical)
    rest = values[~is_typical & (values != 0) & ~np.isnan(values)]
    strong = np.count_nonzero((rest > MIN_DBM) & (rest < 0))
    # A marker of not heard is one constant, or any level too weak to receive.
    high = rest[rest > 0]
    foreign = 0 if _is_constant(high) and (typical or (high >= MIN_MARKER).all()) else len(high)
    low = rest[rest <= 2 * MIN_DBM]
    foreign += 0 if _is_constant(low) else len(low)
    count = typical + strong + foreign
    if not count:
        return Content.SILENCE
    if foreign <= MAX_FOREIGN_SHARE * count:
        if typical > count / 2 or _is_near_field(values):
            return Content.READINGS
        if typical <= MAX_CHANCE_SHARE * count:
            return Content.STRONG
    return Content.OTHER if typical <= MAX_CHANCE_SHARE * count else Content.UNCLEAR


def _is_near_field(values: NDArray[Any]) -> bool:
    """Whole dB that stay just above the typical, as in a few scans beside an access point."""
    heard = values[(values > MIN_DBM) & (values < MIN_MARKER)]
    return bool(((heard < MAX_NEAR_DBM) & (heard % 1 == 0)).all() and not _is_constant(heard))


def _is_constant(values: NDArray[Any]) -> bool:
    return bool((values == values[:1]).all())


def is_access_point(name: str) -> bool:
    """Whether a name is an access point's by its form: a MAC address, `ap3`, `WAP017`."""
    stem = split_unit(name)[0]
    return bool(_NUMBERED.search(stem) or MAC_ADDRESS.search(stem))


def is_other_quantity(name: str) -> bool:
    """Whether the name says what the column measures, and that is not one link's strength."""
    if split_unit(name)[1] not in ("", "dbm", "db", "%"):
        return True
    parts = set(words(name))
    is_statistic = parts & STATISTICS and parts & READING_WORDS
    return (
        bool(parts & QUANTITIES or is_statistic) and parts <= QUANTITIES | QUALIFIERS | STATISTICS
    )


def access_point_columns(frame: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Those of `names` that hold readings in dBm, or that belong with them and were never heard."""
    contents = {name: content_of(frame[name]) for name in names if not is_other_quantity(name)}
    found = []
    for name, content in contents.items():
        if content is Content.READINGS or (
            content in (Content.STRONG, Content.UNCLEAR) and is_access_point(name)
        ):
            found.append(name)
        elif content is Content.UNCLEAR:
            raise InputError(
                f"column {name!r} ({frame[name].min():g} to {frame[name].max():g}) may or may not "
                f"be an access point; settle it with `signal={[name]}` or `ignore={[name]}`"
            )
    silent = [name for name, content in contents.items() if content is Content.SILENCE]
    components = _vector_components(names, [*found, *silent])
    found = [
        name for name in found if name not in components and not _describes_another(name, found)
    ]
    numbered = sum(map(is_access_point, found))
    for name in found:
        if name.startswith(cells.UNNAMED):
            raise InputError(f"{name} holds readings; name it, {cells.or_ignore(frame[name])}")
        is_odd = QUANTITIES.intersection(words(name)) or numbered > len(found) * MIN_NUMBERED_SHARE
        if is_odd and not is_access_point(name):
            warn(f"took column {name!r} for an access point; if not, give `ignore={[name]}`")
    kept = {*found, *(name for name in silent if _was_never_heard(frame, name, found))}
    return [name for name in names if name in kept]


def _vector_components(names: Sequence[str], readings: Collection[str]) -> set[str]:
    """Names that differ only in x, y and z, and do not all hold readings: `Bx`, `By` and `Bz`."""
    by_stem = defaultdict(set)
    for name in names:
        if key(name).endswith(("x", "y", "z")):
            by_stem[key(name)[:-1]].add(name)
    vectors = [group for group in by_stem.values() if len(group) == 3 and group - set(readings)]
    return set().union(*vectors)


def _describes_another(name: str, access_points: Collection[str]) -> bool:
    """Whether the name is another column's with a quantity added, as `ap1 noise` or `ap1_min`."""

    def without(text: str, dropped: Collection[str]) -> list[str]:
        return [word for word in words(text) if word not in dropped and word not in READING_WORDS]

    bare = without(name, QUANTITIES | STATISTICS)
    if not bare or bare == without(name, ()):
        return False
    return any(without(other, ()) == bare for other in access_points)


def _was_never_heard(frame: pd.DataFrame, name: str, heard: Sequence[str]) -> bool:
    """Whether a column without readings is an access point's, filled in as the others' gaps are."""
    if is_access_point(name):
        return True
    if not heard or NOTE_WORDS.issuperset(words(name)) or has_role(name, *ROLES):
        return False
    filled = frame[name].dropna()
    return filled.empty or any((frame[other] == filled.iloc[0]).any() for other in heard)


def unsigned_columns(frame: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Those of `names` that could hold readings without their sign, or in percent.

    Many quantities lie in that range, so columns named as access points go before all others.
    """

    def fits(column: pd.Series) -> bool:
        if not cells.is_numeric(column):
            return False
        content = _content(-column.to_numpy(np.float32))
        return content in (Content.READINGS, Content.UNCLEAR) or (
            content is not Content.OTHER and is_access_point(str(column.name))
        )

    found = [name for name in names if not is_other_quantity(name) and fits(frame[name])]
    named = [name for name in found if is_access_point(name) or READING_WORDS & set(words(name))]
    return named or found
