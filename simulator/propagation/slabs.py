"""Tables of the power that walls, floors and ceilings pass and reflect, by angle."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import inline
from simulator.propagation.elevation_bins import SIN2_ELEVATION, Bins, interpolate
from simulator.propagation.materials import MATERIALS, slab_fields
from simulator.scenario.elements import Construction

STEPS = 128
ROWS = STEPS + 2  # the spare row lets a cosine of exactly 1 interpolate
COSINES = np.clip(np.arange(ROWS) / STEPS, 1e-6, 1)
MIN_TRANSMISSION = 1e-15  # metal would underflow


def slab_power(
    construction: Construction,
    frequency_ghz: float,
    cos_incidence: NDArray[np.float64],
    tm: float | NDArray,
) -> NDArray[np.float64]:
    """Transmitted and reflected power, stacked, of a wave whose share `tm` is TM-polarized."""
    material, thickness, loss_db = construction
    through, back = np.zeros((2, *cos_incidence.shape))
    if material is not None:
        constants = MATERIALS[material] if isinstance(material, str) else material
        fields = slab_fields(constants, thickness, frequency_ghz, cos_incidence)
        through, back = ((1 - tm) * abs(f[0]) ** 2 + tm * abs(f[1]) ** 2 for f in fields)
    if loss_db is not None:
        through = np.full(cos_incidence.shape, 10 ** (-loss_db / 10))
        back = np.minimum(back, 1 - through)
    return np.stack([np.maximum(through, MIN_TRANSMISSION), back])


@lru_cache(maxsize=1024)
def _wall_table(construction: Construction, frequency_ghz: float) -> NDArray[np.float32]:
    cos, sin2 = COSINES[:, None], np.array(SIN2_ELEVATION)
    cos_incidence = cos * np.sqrt(1 - sin2)
    # The share of a vertical antenna's field that lies in the plane of incidence.
    tm = sin2 * cos**2 / np.maximum(1 - cos_incidence**2, 1e-12)
    return (
        slab_power(construction, frequency_ghz, cos_incidence, tm).astype(np.float32).reshape(-1, 4)
    )


def wall_tables(constructions: Sequence[Construction], frequency_ghz: float) -> NDArray[np.float32]:
    """Bins by surface, by transmission or reflection, and by the in-plane cosine, as rows."""
    tables = [_wall_table(construction, frequency_ghz) for construction in constructions]
    return np.concatenate([*tables, np.empty((0, 4), np.float32)])


@inline
def transmission(slabs: NDArray[np.float32], surface: int, cos: float) -> Bins:
    return interpolate(slabs, 2 * surface * ROWS, abs(cos) * STEPS)


@inline
def reflection(slabs: NDArray[np.float32], surface: int, cos: float) -> Bins:
    return interpolate(slabs, (2 * surface + 1) * ROWS, abs(cos) * STEPS)


def cost231_wall(construction: Construction) -> Construction:
    """COST 231's heavy wall for metal or 10 cm and more of masonry, or else its light wall."""
    material, thickness, loss_db = construction
    heavy = material == "metal" or (
        material in ("concrete", "brick", "marble") and thickness >= 0.1
    )
    return None, 0.0, (6.9 if heavy else 3.4) if loss_db is None else loss_db


def cost231_floors_db(floors: NDArray[np.int64]) -> NDArray[np.float64]:
    return 18.3 * floors ** ((floors + 2) / (floors + 1) - 0.46)
