"""Radios: an access point has one for each band, and each may be listed under several names."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from simulator.scenario.elements import TOLERANCE, AccessPoint

if TYPE_CHECKING:
    from simulator.scenario.building import Building

BAND_EDGES_GHZ = 3.0, 5.925  # between Wi-Fi's 2.4, 5 and 6 GHz bands


def band_of(frequency_ghz: float | Sequence[float]) -> NDArray[np.intp]:
    """0 for the 2.4 GHz band, 1 for 5 GHz and 2 for 6 GHz."""
    return np.digitize(np.atleast_1d(frequency_ghz), BAND_EDGES_GHZ)


def one_entry_per_name(entries: tuple[AccessPoint, ...]) -> tuple[AccessPoint, ...]:
    """An entry with `bands_ghz` or `ssids` becomes one for each column that it fills in a scan."""
    expanded = []
    for entry in entries:
        if not (entry.bands_ghz or entry.ssids):
            expanded.append(entry)
            continue
        table = entry.model_dump(exclude_unset=True, exclude={"bands_ghz", "ssids"})
        bands = {f"-{1000 * ghz:.0f}": {"frequency_ghz": ghz} for ghz in entry.bands_ghz or ()}
        for band, frequency in (bands or {"": {}}).items():
            for ssid in [f"-{ssid}" for ssid in entry.ssids or ()] or [""]:
                name = {"name": entry.name + band + ssid}
                expanded.append(AccessPoint.model_validate(table | frequency | name))
    return tuple(expanded)


def unit_of(scenario: "Building") -> NDArray[np.intp]:
    """For each access point, the first that is listed at its position: they are one device."""
    return _first_alike([_position(ap) for ap in scenario.access_points])


def radio_of(scenario: "Building") -> NDArray[np.intp]:
    """For each access point, the first with its position, frequency and antenna."""
    radios = []
    for ap in scenario.access_points:
        beam = (ap.azimuth_deg, ap.beamwidth_deg) if ap.antenna == "directional" else None
        frequency_ghz = ap.frequency_ghz or scenario.frequency_ghz
        radios.append((_position(ap), round(frequency_ghz, 3), ap.antenna, beam))
    return _first_alike(radios)


def radio_names(scenario: "Building") -> list[str]:
    """For each access point, the name of `radio_of`. The radio's random effects are keyed by it."""
    names = scenario.ap_names
    return [names[first] for first in radio_of(scenario)]


def _position(ap: AccessPoint) -> tuple[int, ...]:
    return tuple(round(coordinate / TOLERANCE) for coordinate in ap.position)


def _first_alike(keys: Sequence[object]) -> NDArray[np.intp]:
    first: dict[object, int] = {}
    return np.array([first.setdefault(key, number) for number, key in enumerate(keys)], np.intp)
