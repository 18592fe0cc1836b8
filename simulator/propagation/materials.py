"""Building materials (ITU-R P.2040-4, Table 3) and the power that a slab passes and reflects."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

SPEED_OF_LIGHT = 299_792_458.0
VACUUM_PERMITTIVITY = 8.8541878128e-12


class Material(NamedTuple):
    """Relative permittivity, and conductivity `c * f_ghz ** d` in S/m, valid from 1 to 40 GHz."""

    permittivity: float
    c: float
    d: float
    default_thickness: float


MATERIALS = {
    "concrete": Material(5.24, 0.0462, 0.7822, 0.2),
    "brick": Material(3.91, 0.0238, 0.16, 0.12),
    "plasterboard": Material(2.73, 0.0085, 0.9395, 0.025),
    "wood": Material(1.99, 0.0047, 1.0718, 0.045),
    "glass": Material(6.31, 0.0036, 1.3394, 0.01),
    "ceiling_board": Material(1.48, 0.0011, 1.075, 0.015),
    "chipboard": Material(2.58, 0.0217, 0.78, 0.02),
    "plywood": Material(2.71, 0.33, 0.0, 0.018),
    "marble": Material(7.074, 0.0055, 0.9262, 0.02),
    "metal": Material(1.0, 1e7, 0.0, 0.045),
}


def wavelength(frequency_ghz: float) -> float:
    """In metres."""
    return SPEED_OF_LIGHT / (frequency_ghz * 1e9)


def slab_fields(
    material: Material, thickness: float, frequency_ghz: float, cos_incidence: ArrayLike
) -> tuple[NDArray[np.complex128], NDArray[np.complex128]]:
    """Field transmission and reflection of one slab, each stacked as (TE, TM).

    ITU-R P.2040, equations 37, 43 and 44. The angle is measured from the normal.
    """
    cos = np.asarray(cos_incidence, float)
    conductivity = material.c * frequency_ghz**material.d
    loss = conductivity / (2e9 * np.pi * frequency_ghz * VACUUM_PERMITTIVITY)
    eta = material.permittivity - 1j * loss
    s = np.sqrt(eta - 1 + cos**2)
    r = np.stack([(cos - s) / (cos + s), (eta * cos - s) / (eta * cos + s)])
    delay = np.exp(-2j * np.pi * thickness * s / wavelength(frequency_ghz))
    echoes = 1 - (r * delay) ** 2
    return (1 - r**2) * delay / echoes, r * (1 - delay**2) / echoes
