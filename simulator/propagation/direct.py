"""The direct ray and the diffracted waves, exactly at each receiver."""

import math

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import inline, kernel
from simulator.propagation import lanes
from simulator.propagation.antennas import Source, azimuth_gain
from simulator.propagation.decks import Column, spreading
from simulator.propagation.diffraction import Lit, diffract, estimate_waves, graze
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
from simulator.propagation.reception import Receivers

MIN_GAIN = 1e-26
FEW_EDGES = 12  # with more than this in play, each must be stronger to be followed


@inline
def _direct_ray(
    layout: Layout,
    slabs: NDArray[np.float32],
    source: Source,
    column: Column,
    storey: int,
    point: tuple[float, float, float],
    found: Paths,
) -> tuple[float, int]:
    """Its gain, and the walls and decks that it crosses. It meets each storey's walls in turn."""
    dx, dy, z = point[0] - source.x, point[1] - source.y, point[2]
    length = math.sqrt(dx * dx + dy * dy)
    line = source.x, source.y, dx / length, dy / length
    gain = azimuth_gain(source.around, dx, dy)
    power = lanes.scaled(spreading(column, length, z), gain)
    step = 1 if storey >= source.storey else -1
    rise = storey * column.height + z - source.z
    crossed, start = column.crossed, 0.0
    for level in range(source.storey, storey + step, step):
        deck = (level + (step > 0)) * column.height
        stop = length if level == storey else length * (deck - source.z) / rise
        power, walls = cross_walls(layout, level, slabs, line, start, stop, power, MIN_GAIN, found)
        crossed, start = crossed + walls, stop
    return lanes.total(power), crossed


@kernel
def reach(
    layout: Layout,
    slabs: NDArray[np.float32],
    source: Source,
    column: Column,
    edges: NDArray[np.void],
    lit: Lit,
    storey: int,
    receivers: Receivers,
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
        gain, crossed = _direct_ray(layout, slabs, source, column, storey, (x, y, z), found)
        doors = found.used[FACTORS] - first

        weakest = found.weakest[receiver] + (0.0 if doors else gain)
        least = max(cutoff[0] * weakest, cutoff[1])
        estimate_waves(lit, x, y, source.wavelength, estimate)
        count = 0
        for i in range(len(estimate)):
            chosen[count] = i
            count += estimate[i] * column.free_space > least

        for slot in range(count):
            gain *= graze(lit, chosen[slot], edges, x, y, source.wavelength, found)
        mechanism = PENETRATION if crossed else LINE_OF_SIGHT
        arrive(found, add_path(found, first, mechanism, doors), receiver, gain)
        point = x, y, receivers.level[receiver]
        least *= max(count / FEW_EDGES, 1.0)
        for slot in range(count):
            i = chosen[slot]
            if estimate[i] * column.free_space > least:
                diffract(layout, slabs, source, lit, i, point, table, least, found, receiver)
