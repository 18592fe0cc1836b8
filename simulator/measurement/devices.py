"""The receivers' hardware: named devices, their profiles, and phones drawn from a population."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from doorwave_base.names import find_names
from simulator.measurement.randomness import named_key, named_keys, normals, uniforms
from simulator.scenario.campaign import POPULATION, REFERENCE_DEVICE, Campaign
from simulator.scenario.noise import DEVICE_NOISE_KEYS, PROFILES, Device
from simulator.scenario.radios import band_of, radio_names
from simulator.scenario.scenario import Scenario

CUTOFF_DB = 15.0  # under the sensitivity: real sets end 10 to 17 dB under theirs


def find_devices(campaign: Campaign, seed: int, names: Sequence[str]) -> list[Device]:
    """The devices of these names, which the scenario has already checked.

    What a device leaves out is filled in from its profile, or else from `[noise]`.
    """
    built_in = [Device(name=REFERENCE_DEVICE), *(Device(name=p, profile=p) for p in PROFILES)]
    known = {device.name: device for device in (*built_in, *campaign.devices)}
    return [_filled_in(campaign, known.get(name) or _phone(campaign, seed, name)) for name in names]


def with_population(campaign: Campaign, names: Sequence[str]) -> list[str]:
    """A list of devices, with the name `population` spelt out as all of its phones."""
    if any(device.name == POPULATION for device in campaign.devices):
        return list(names)
    phones = campaign.population.names
    return [device for name in names for device in (phones if name == POPULATION else [name])]


def other_devices(campaign: Campaign) -> list[str]:
    """Devices to test with beside the survey's: the named ones, or else the population."""
    named = [device.name for device in campaign.devices if device.name != campaign.survey.device]
    return named or [name for name in campaign.population.names if name != campaign.survey.device]


def ap_gains_db(scenario: Scenario, seed: int, devices: Sequence[Device]) -> NDArray[np.float64]:
    """(device, ap): each fixed gain, offset included; -inf where the device never hears."""
    radio_keys = named_keys(seed, "device gain", radio_names(scenario))
    bands = band_of([ap.frequency_ghz or scenario.frequency_ghz for ap in scenario.access_points])
    gains = np.empty((len(devices), len(radio_keys)))
    for gain, device in zip(gains, devices, strict=True):
        gain[:] = device.offset_db + device.per_ap_db * normals(radio_keys, named_key(device.name))
        if device.bands_ghz:
            gain[~np.isin(bands, band_of(device.bands_ghz))] = -np.inf
        if device.never_heard:
            gain[find_names(scenario.ap_names, device.never_heard) >= 0] = -np.inf
    return gains


def _filled_in(campaign: Campaign, device: Device) -> Device:
    noise = campaign.noise.in_effect
    defaults = {key: getattr(noise, key) for key in DEVICE_NOISE_KEYS}
    if device.profile and noise.enabled:
        defaults |= PROFILES[device.profile]
    values = defaults | device.model_dump(exclude_none=True)
    values.setdefault("weakest_dbm", values["sensitivity_dbm"] - CUTOFF_DB)
    return device.model_copy(update=values)


def _phone(campaign: Campaign, seed: int, name: str) -> Device:
    population, key = campaign.population, named_key(seed, "phone", name)
    typical = _filled_in(campaign, Device(name=name, profile=population.profile))
    offset, slope, sensitivity = normals(key, np.arange(3))
    noise, bands = uniforms(key, [3, 4])
    return Device(
        name=name,
        profile=population.profile,
        offset_db=np.clip(population.offset_db * offset, -60, 60),
        slope=np.clip(1 + population.slope * slope, 0.2, 3),
        per_ap_db=population.per_ap_db,
        sensitivity_dbm=np.clip(
            typical.sensitivity_dbm + population.sensitivity_db * sensitivity, -127, 0
        ),
        noise_db=population.noise_db * noise,
        bands_ghz=(2.4,) if bands < population.single_band_share else None,
    )
