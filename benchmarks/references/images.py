"""A box-shaped room by the method of images: slow, exact, and with no rays."""

from itertools import product

import numpy as np

from simulator.propagation.materials import MATERIALS, slab_fields, wavelength


def box_dbm(size, source, point, material, thickness, frequency_ghz, orders):
    """Power from 0 dBm in a room with no floor or ceiling, for ends at one height."""
    total = 0.0
    for counts in product(range(-orders, orders + 1), repeat=2):
        if np.abs(counts).sum() > orders:
            continue
        odd = np.mod(counts, 2)
        offset = (counts + odd) * np.array(size) + (1 - 2 * odd) * source[:2] - point[:2]
        length = np.hypot(*offset)
        te = slab_fields(MATERIALS[material], thickness, frequency_ghz, abs(offset) / length)[1][0]
        total += np.prod(abs(te) ** (2 * np.abs(counts))) / length**2
    return 10 * np.log10(total * (wavelength(frequency_ghz) / (4 * np.pi)) ** 2)
