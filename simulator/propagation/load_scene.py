"""`load()` returns this folder's Sionna RT scene, with its frequency, antennas and transmitters.

Doorwave copies this file into each export. It needs Sionna RT 2.2.0, and not Doorwave.
"""

import json
import math
from pathlib import Path
from typing import Any

import sionna.rt as rt  # first, since it selects Mitsuba's variant

# isort: split
import drjit as dr
import mitsuba as mi


def load(group: int = 0) -> Any:
    """Sionna has one frequency and antenna for a scene, so access points come in groups.

    The receiver has both polarizations. The sum of their powers is what Doorwave gives.
    """
    folder = Path(__file__).parent
    settings = json.loads((folder / "scene.json").read_text(encoding="utf-8"))["groups"][group]
    scene = rt.load_scene(str(folder / "scene.xml"), merge_shapes=False)
    scene.frequency = settings["frequency_ghz"] * 1e9
    for name, constants in settings["materials"].items():
        kind = FixedLoss if "loss_db" in constants else rt.RadioMaterial
        scene.get(name).radio_material = kind(name=f"{name}-material", **constants)
    scene.tx_array = _antenna(settings)
    scene.rx_array = rt.PlanarArray(num_rows=1, num_cols=1, pattern="iso", polarization="VH")
    for ap in settings["access_points"]:
        facing = [math.radians(ap["azimuth_deg"]), 0, 0]
        scene.add(rt.Transmitter(ap["name"], ap["position"], facing, power_dbm=ap["power_dbm"]))
    return scene


def _antenna(settings: dict[str, Any]) -> Any:
    def beam(theta: Any, phi: Any) -> Any:
        """3GPP TR 38.901, Table 7.3-1, with the access point's own beamwidth and gain."""
        azimuth = dr.atan2(dr.sin(phi), dr.cos(phi))
        off_axis = dr.square(azimuth) + dr.square(theta - dr.pi / 2)
        down_db = 12 * off_axis / math.radians(settings["beamwidth_deg"]) ** 2
        gain_db = settings["gain_dbi"] - dr.minimum(down_db, settings["back_lobe_db"])
        return mi.Complex2f(dr.power(10.0, gain_db / 20), 0)

    pattern = {"isotropic": "iso", "dipole": "hw_dipole"}.get(settings["antenna"])
    if pattern is None:
        pattern = "doorwave_beam"
        rt.register_antenna_pattern(
            pattern, lambda **options: rt.PolarizedAntennaPattern(v_pattern=beam, **options)
        )
    return rt.PlanarArray(num_rows=1, num_cols=1, pattern=pattern, polarization="V")


class FixedLoss(rt.RadioMaterial):
    """Loses `loss_db` at every angle, and reflects as its slab does, up to the power that is left.

    Sionna has no such material, so this replaces the slab's coefficients where Sionna uses them.
    """

    def __init__(self, loss_db: float, **slab: Any) -> None:
        super().__init__(**slab)
        self.passed = 10 ** (-loss_db / 10)

    def _coefficients(self, r_te: Any, r_tm: Any) -> list[Any]:
        left = math.sqrt(1 - self.passed)
        reflected = [r * dr.minimum(1, left / dr.maximum(dr.abs(r), 1e-9)) for r in (r_te, r_tm)]
        through = mi.Complex2f(math.sqrt(self.passed), 0)
        return [*reflected, through, through]

    def _event_probabilities(self, *arguments: Any) -> Any:
        r_te, r_tm, _, _, enabled = arguments
        return super()._event_probabilities(*self._coefficients(r_te, r_tm), enabled)

    def _specular_reflection_transmission_matrix(self, *arguments: Any) -> Any:
        *geometry, r_te, r_tm, _, _ = arguments
        coefficients = self._coefficients(r_te, r_tm)
        return super()._specular_reflection_transmission_matrix(*geometry, *coefficients)
