"""Tables of the power that walls, floor slabs and furniture tops pass and reflect, by angle."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doorwave_base import simd
from doorwave_base.kernels import inline
from doorwave_base.simd import Vector
from simulator.propagation.elevation_bins import BINS, elevations
from simulator.propagation.materials import MATERIALS, slab_fields
from simulator.scenario.elements import Construction

STEPS = 128  # in the cosine of incidence; interpolating between them errs by under 0.01 dB
ROWS = STEPS + 2  # the spare row lets a cosine of exactly 1 interpolate
COSINES = np.clip(np.arange(ROWS) / STEPS, 1e-6, 1)
LEVEL = STEPS  # the row of a beam's tables that is for a level sheet
MIN_TRANSMISSION = 1e-15  # metal would underflow


class SlabTables(NamedTuple):
    """By surface, which is a construction's number."""

    through: NDArray[np.float32]  # (surface, cosine in the plan or `LEVEL`, elevation bin)
    back: NDArray[np.float32]  # the same, for reflection
    polarized: NDArray[np.float64]  # transmission as (surface, cosine of incidence, TE or TM)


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


@lru_cache(maxsize=256)
def _tables_of(construction: Construction, frequency_ghz: float, banks: int) -> SlabTables:
    sines = elevations(banks).sines[banks * BINS // 2 :]  # the bins that slope down mirror these
    cos = (np.arange(STEPS)[:, None] + 0.5) / STEPS
    cos_incidence = cos * np.sqrt(1 - sines**2)
    # The share of a vertical antenna's field that lies in the plane of incidence.
    tm = (sines * cos) ** 2 / (1 - cos_incidence**2)
    cos_incidence, tm = np.vstack([cos_incidence, sines]), np.vstack([tm, np.ones_like(sines)])
    rising = slab_power(construction, frequency_ghz, cos_incidence, tm)
    rising[rising <= MIN_TRANSMISSION] = 0  # products of these would be denormal, and slow
    through, back = np.concatenate([rising[..., ::-1], rising], axis=2).astype(np.float32)
    both = np.column_stack([COSINES, COSINES])
    polarized = slab_power(construction, frequency_ghz, both, np.array([0.0, 1.0]))[0]
    return SlabTables(through, back, polarized)


def slab_tables(constructions: list[Construction], frequency_ghz: float, banks: int) -> SlabTables:
    """The tables of one or more constructions."""
    each = [_tables_of(construction, frequency_ghz, banks) for construction in constructions]
    return SlabTables(*map(np.array, zip(*each, strict=True)))


@inline
def upright_row(cos: float) -> int:
    """The row for a beam that meets an upright sheet at this cosine, in the plan."""
    return min(int(abs(cos) * STEPS), STEPS - 1)


@inline
def coefficients(slabs: SlabTables, surface: int, row: int, bank: int) -> tuple[Vector, Vector]:
    """The shares of power that are transmitted and reflected, by elevation bin."""
    place = (surface * (STEPS + 1) + row) * (slabs.through.shape[2] // BINS) + bank
    return simd.load(slabs.through, place), simd.load(slabs.back, place)


@inline
def transmission(slabs: SlabTables, surface: int, cos: float, uz: float, level: bool) -> float:
    """What one ray keeps through a sheet. `uz` is the sine of its elevation."""
    cos = min(abs(cos), 1.0)
    tm = 1.0 if level else min((uz * cos) ** 2 / ((1 - uz * uz) * (1 - cos * cos) + 1e-15), 1.0)
    row, table = int(cos * STEPS), slabs.polarized
    low = (1 - tm) * table[surface, row, 0] + tm * table[surface, row, 1]
    high = (1 - tm) * table[surface, row + 1, 0] + tm * table[surface, row + 1, 1]
    return low + (high - low) * (cos * STEPS - row)


def cost231_wall(construction: Construction) -> Construction:
    """COST 231's heavy wall for metal or 10 cm and more of masonry, or else its light wall."""
    material, thickness, loss_db = construction
    heavy = material == "metal" or (
        material in ("concrete", "brick", "marble") and thickness >= 0.1
    )
    return None, 0.0, (6.9 if heavy else 3.4) if loss_db is None else loss_db


def cost231_floors_db(floors: NDArray[np.int64]) -> NDArray[np.float64]:
    """COST 231's loss through a count of floor slabs."""
    return 18.3 * floors ** ((floors + 2) / (floors + 1) - 0.46)
