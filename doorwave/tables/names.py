"""What a column's name says about its contents."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache

from doorwave_base.errors import InputError
from doorwave_base.units import METRES_PER_UNIT, UNIT_NAMES

# The spellings of each role, the most trusted first. They are compared by `key`.
ROLES = {
    role: spellings.split()
    for role, spellings in {
        "x": "x xm posx xpos positionx xposition xcoord coordx xcoordinate locx ecoord easting "
        "east longitude lon lng",
        "y": "y ym posy ypos positiony yposition ycoord coordy ycoordinate locy ncoord northing "
        "north latitude lat",
        "z": "z zm posz zpos positionz zposition zcoord coordz zcoordinate locz height heightm",
        "floor": "floor floorid floorno floornumber storey story level",
        "time": "time times timestamp datetime scantime timestampms timems date",
        "device": "device deviceid devicename phoneid phone devicemodel phonemodel",
        "burst": "burst burstid",
        "scan": "scan scanid scanno scannumber scanindex fingerprint fingerprintid sample sampleid",
        "bssid": "bssid mac macaddress apmac ap apid apname accesspoint wap ssid",
        "rssi": "rssi rss rssidbm rssdbm signal signaldbm signalstrength signallevel dbm strength "
        "level",
        "name": "name apname ap accesspoint apid bssid mac macaddress id label ssid",
        "power": "powerdbm power txpower txpowerdbm eirp eirpdbm",
        "frequency": "frequencyghz frequency frequencymhz freq freqghz freqmhz band",
        "antenna": "antenna",
        "azimuth": "azimuthdeg azimuth",
    }.items()
}
SECONDS = {"s": 1.0, "sec": 1.0, "ms": 0.001, "min": 60.0, "h": 3600.0}
UNITS = {*METRES_PER_UNIT, *UNIT_NAMES.values(), "meters", *SECONDS, "utc"}
UNITS |= {"dbm", "db", "ghz", "mhz", "deg", "°", "px"}

_BRACKETS = re.compile(r"\s*[(\[]\s*([^()\[\]]{1,8}?)\s*[)\]]$")


def split_unit(name: str) -> tuple[str, str]:
    """`x (mm)` is `x` and `mm`. Other brackets belong to the name."""
    start = max(len(name) - 24, 1)
    if (found := _BRACKETS.search(name, start)) and found[1].lower() in UNITS:
        return name[: found.start()].strip(), found[1].lower()
    return name, ""


def words(name: str) -> list[str]:
    """The lower-case words and numbers of a name: `magX_2` is mag, x and 2."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


@lru_cache(maxsize=2**15)
def key(name: str) -> str:
    """A name without its case, spaces, punctuation and unit. `=x` and `@time` stay themselves."""
    stem = split_unit(name)[0]
    return stem if stem.startswith(("=", "+", "-", "@")) else "".join(words(stem))


def has_role(name: str, *roles: str) -> bool:
    return any(key(name) in ROLES[role] for role in roles)


def find_roles(
    names: Iterable[str], roles: Iterable[str], chosen: Mapping[str, str] | None = None
) -> dict[str, str]:
    """The column that plays each role, for those that one does. `chosen` overrules the names."""
    free, found = list(names), {}
    for role, wanted in (chosen or {}).items():
        if role not in ROLES:
            raise InputError(f"`columns`: unknown role {role!r}; choose from {', '.join(ROLES)}")
        # Tables that one command reads share their options, and only some hold positions.
        if match := [name for name in free if name.casefold() == wanted.strip().casefold()]:
            found[role] = match[0]
            free.remove(match[0])
        elif role not in ("x", "y", "z", "floor"):
            raise InputError(f"`columns`: no column {wanted!r} among {listed(free)}")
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


def column_option(role: str, name: str = "NAME") -> str:
    """The option that gives a column its role, for a message."""
    return f"`columns={ {role: name} }`"


def listed(names: Iterable[str], most: int = 8) -> str:
    names = list(names)
    return ", ".join(repr(name[:40]) for name in names[:most]) + ", ..." * (len(names) > most)
