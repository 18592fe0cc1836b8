"""The roles that a column's name can give it, such as x or time, and the unit in a name."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache

from doorwave_base.errors import InputError, listed, unknown
from doorwave_base.names import name_key
from doorwave_base.units import length_unit

# The spellings of each role, the most trusted first. They are compared by `key`.
ROLES = {
    role: spellings.split()
    for role, spellings in {
        "x": "x posx xpos positionx xposition xcoord coordx xcoordinate locx ecoord easting east",
        "y": "y posy ypos positiony yposition ycoord coordy ycoordinate locy ncoord northing north",
        "z": "z posz zpos positionz zposition zcoord coordz zcoordinate locz height",
        "longitude": "longitude lon lng long",
        "latitude": "latitude lat",
        "floor": "floor floorid floorno floornumber floornum floorindex floorlevel floorname "
        "storey story level etage étage stockwerk geschoss piso planta piano andar verdieping "
        "kerros piętro этаж 楼层 樓層 階 층",
        "time": "time timestamp datetime scantime date",
        "device": "device deviceid devicename phoneid phone devicemodel phonemodel",
        "burst": "burst burstid",
        "scan": "scan scanid scanno scannumber scanindex fingerprint fingerprintid sample sampleid",
        "bssid": "bssid mac macaddress apmac ap apid apname accesspoint wap ssid",
        "rssi": "rssi rss signal signalstrength signallevel dbm strength level",
        "name": "name apname ap accesspoint apid bssid mac macaddress id label ssid",
        "power": "power txpower eirp",
        "frequency": "frequency freq band",
        "antenna": "antenna",
        "azimuth": "azimuth",
    }.items()
}
POSITION_ROLES = ("x", "y", "z", "floor", "longitude", "latitude")
SECONDS_PER_UNIT = {"s": 1.0, "sec": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60, "h": 3600}
PIXELS = ("px", "pixel", "pixels")
DEGREES = ("deg", "degrees", "°")
MAX_COLUMNS_LISTED = 8  # about a line of a terminal

_OTHER_UNITS = {*SECONDS_PER_UNIT, *PIXELS, *DEGREES, "dbm", "db", "%", "ghz", "mhz", "utc"}
_SPELLINGS = {spelling for spellings in ROLES.values() for spelling in spellings}
_BRACKETED = re.compile(r"(.*\S)\s*[(\[]\s*([^\s()\[\]]{1,12})\s*[)\]]")
# Without brackets, only a unit that suits the role is one: `rssi_m` is an access point's name.
_ROLE_WITH_UNIT = {
    spelling + unit: (spelling, unit)
    for roles, units in [
        (("x", "y", "z"), ("m", "cm", "mm", "ft", "feet", "meters", "metres", *PIXELS)),
        (("x", "y", "longitude", "latitude", "azimuth"), DEGREES),
        (("time",), ("utc", *SECONDS_PER_UNIT)),
        (("rssi", "power"), ("dbm",)),
        (("frequency",), ("ghz", "mhz")),
    ]
    for role in roles
    for spelling in ROLES[role]
    for unit in units
} | {"pixelx": ("x", "px"), "pixely": ("y", "px")}


def is_unit(word: str) -> bool:
    return word.lower() in _OTHER_UNITS or length_unit(word) is not None


@lru_cache(maxsize=2**15)
def split_unit(name: str) -> tuple[str, str]:
    """`x (mm)` is `x` and `mm`. After a role's name the brackets may be missing, as in `x_mm`."""
    if len(name) < 200 and (found := _BRACKETED.fullmatch(name)) and is_unit(found[2]):
        return found[1], found[2].lower()
    return _ROLE_WITH_UNIT.get("".join(words(name)), (name, ""))


def words(name: str) -> list[str]:
    """The lower-case words and numbers of a name: `magX_2` is mag, x and 2."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


@lru_cache(maxsize=2**15)
def key(name: str) -> str:
    """A name without its case, spaces, punctuation and unit. `=x` and `@time` stay themselves."""
    return name if name.startswith(("=", "+", "-", "@")) else "".join(words(split_unit(name)[0]))


def has_role(name: str, *roles: str) -> bool:
    return any(key(name) in ROLES[role] for role in roles)


def chosen_roles(names: Iterable[str], columns: Mapping[str, str] | None) -> dict[str, str]:
    """The user's `columns`, with each name as the table spells it."""
    spelling = {name_key(name): name for name in names}
    chosen = {}
    for role, wanted in (columns or {}).items():
        if role not in ROLES:
            raise InputError(f"`columns`: {unknown('role', role, ROLES)}")
        if name_key(wanted) in spelling:
            chosen[role] = spelling[name_key(wanted)]
        elif role not in POSITION_ROLES:  # a command's tables share options; some lack positions
            raise InputError(f"`columns`: no column {wanted!r} among {quoted(spelling.values())}")
    return chosen


def find_roles(
    names: Iterable[str], roles: Iterable[str], chosen: Mapping[str, str]
) -> dict[str, str]:
    """The column that plays each role, for those that one does. `chosen` overrules the names."""
    found = dict(chosen)
    free = [name for name in names if name not in chosen.values() and key(name) in _SPELLINGS]
    for role in roles:
        fits = [name for name in free if has_role(name, role)]
        if role in found or not fits:
            continue
        first, *others = sorted(fits, key=lambda name: ROLES[role].index(key(name)))
        if others and key(others[0]) == key(first):
            raise InputError(
                f"columns {first!r} and {others[0]!r} could both be {role}; "
                f"choose with {column_option(role)}"
            )
        found[role] = first
        free.remove(first)
    return found


def matching(names: Iterable[str], patterns: Iterable[str]) -> list[str]:
    """The names that match a pattern, or fit its `*` and `?`."""
    patterns = [patterns] if isinstance(patterns, str) else list(patterns)
    keys = {name_key(pattern) for pattern in patterns}
    wild = [pattern.strip().casefold() for pattern in patterns]
    return [
        name
        for name in (names if patterns else ())
        if name_key(name) in keys or any(fnmatchcase(name.casefold(), pattern) for pattern in wild)
    ]


def column_option(role: str, name: str = "NAME") -> str:
    """The option that gives a column its role, for a message."""
    return f"`columns={ {role: name} }`"


def quoted(names: Iterable[str]) -> str:
    """Column names for a message."""
    return listed((repr(name[:40]) for name in names), MAX_COLUMNS_LISTED)
