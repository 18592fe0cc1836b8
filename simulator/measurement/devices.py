"""The receivers' hardware: named devices, and phones drawn from a population."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from simulator.measurement.randomness import named_key, named_keys, normals, uniforms
from simulator.scenario.campaign import REFERENCE_DEVICE, Campaign, Device, Population


def find_devices(campaign: Campaign, seed: int, names: Sequence[str]) -> list[Device]:
    """The devices of these names, which the scenario has already checked."""
    known = {device.name: device for device in (Device(name=REFERENCE_DEVICE), *campaign.devices)}
    return [known.get(name) or _phone(campaign.population, seed, name) for name in names]


def other_devices(campaign: Campaign) -> list[str]:
    """Devices to test with beside the survey's: the named ones, or else the population."""
    named = [device.name for device in campaign.devices if device.name != campaign.survey.device]
    return named or [name for name in campaign.population.names if name != campaign.survey.device]


def ap_gains_db(device: Device, seed: int, ap_names: Sequence[str]) -> NDArray[np.float64]:
    """The device's fixed gain towards each access point, its offset included."""
    keys = named_keys(seed, "device gain", ap_names)
    return device.offset_db + device.per_ap_db * normals(keys, named_key(device.name))


def _phone(population: Population, seed: int, name: str) -> Device:
    key, default = named_key(seed, "phone", name), Device(name=name)
    offset, slope, sensitivity = normals(key, np.arange(3))
    return Device(
        name=name,
        offset_db=np.clip(population.offset_db * offset, -60, 60),
        slope=np.clip(1 + population.slope * slope, 0.2, 3),
        per_ap_db=population.per_ap_db,
        sensitivity_dbm=np.clip(
            default.sensitivity_dbm + population.sensitivity_db * sensitivity, -127, 0
        ),
        noise_db=population.noise_db * uniforms(key, 3)[0],
    )
