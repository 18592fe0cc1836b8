"""The direct ray and the diffracted waves, exactly at each receiver."""

import math

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import inline, kernel
from simulator.propagation import elevation_bins as bins
from simulator.propagation.antennas import Source, azimuth_gain
from simulator.propagation.diffraction import LitEdges, diffract, estimate_waves, graze
from simulator.propagation.floor_images import FloorImages, spreading
from simulator.propagation.layout import Layout
from simulator.propagation.paths import (
    FACTORS,
    LINE_OF_SIGHT,
    PENETRATION,
    Paths,
    add_path,
    arrive,
    cross_walls,
)
from simulator.propagation.reception import ReceiverGrid

MIN_GAIN = 1e-26
FEW_EDGES = 12  # with more than this in play, each must be stronger to be followed


@inline
def _direct_ray(
    layout: Layout,
    slabs: NDArray[np.float32],
    source: Source,
    images: FloorImages,
    storey: int,
    point: tuple[float, float, float],
    found: Paths,
) -> tuple[float, int]:
    """Its gain, and the walls and slabs that it crosses. It meets each storey's walls in turn."""
    dx, dy, z = point[0] - source.x, point[1] - source.y, point[2]
    length = math.sqrt(dx * dx + dy * dy)
    line = source.x, source.y, dx / length, dy / length
    gain = azimuth_gain(source.around, dx, dy)
    power = bins.scaled(spreading(images, length, z), gain)
    step = 1 if storey >= source.storey else -1
    rise = storey * images.height + z - source.z
    crossed, start = images.crossed, 0.0
    for level in range(source.storey, storey + step, step):
        slab = (level + (step > 0)) * images.height
        stop = length if level == storey else length * (slab - source.z) / rise
        power, walls = cross_walls(layout, level, slabs, line, start, stop, power, MIN_GAIN, found)
        crossed, start = crossed + walls, stop
    return bins.total(power), crossed


@kernel
def reach(
    layout: Layout,
    slabs: NDArray[np.float32],
    source: Source,
    images: FloorImages,
    edges: NDArray[np.void],
    lit: LitEdges,
    storey: int,
    receivers: ReceiverGrid,
    table: NDArray[np.float32],
    cutoff: tuple[float, float],
    estimate: NDArray[np.float32],
    chosen: NDArray[np.int64],
    found: Paths,
) -> None:
    """Add each receiver's direct ray, and the waves above a (relative, absolute) cutoff.

    `estimate` and `chosen` are scratch space, one entry for each lit edge to consider.
    """
    for receiver in range(len(receivers.xy)):
        x, y, z = receivers.xy[receiver, 0], receivers.xy[receiver, 1], receivers.z[receiver]
        first = found.used[FACTORS]
        gain, crossed = _direct_ray(layout, slabs, source, images, storey, (x, y, z), found)
        doors = found.used[FACTORS] - first

        weakest = found.weakest[receiver] + (0.0 if doors else gain)
        least = max(cutoff[0] * weakest, cutoff[1])
        estimate_waves(lit, x, y, source.wavelength, estimate)
        count = 0
        for i in range(len(estimate)):
            chosen[count] = i
            count += estimate[i] * images.free_space > least

        for slot in range(count):
            gain *= graze(lit, chosen[slot], edges, x, y, source.wavelength, found)
        mechanism = PENETRATION if crossed else LINE_OF_SIGHT
        arrive(found, add_path(found, first, mechanism, doors), receiver, gain)
        point = x, y, receivers.level[receiver]
        least *= max(count / FEW_EDGES, 1.0)
        for slot in range(count):
            i = chosen[slot]
            if estimate[i] * images.free_space > least:
                diffract(layout, slabs, source, lit, i, point, table, least, found, receiver)
