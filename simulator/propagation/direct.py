"""The direct ray and the diffracted waves, exactly at each receiver."""

import math

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import kernel
from simulator.propagation.antennas import Source, antenna_gain, spreading
from simulator.propagation.diffraction import LitEdges, bend, diffract, estimate_waves, graze
from simulator.propagation.layout import Layout
from simulator.propagation.paths import (
    FACTORS,
    LINE_OF_SIGHT,
    PENETRATION,
    Paths,
    add_path,
    arrive,
)
from simulator.propagation.pruning import Threshold
from simulator.propagation.reception import ReceiverGrid
from simulator.propagation.slabs import SlabTables
from simulator.propagation.straight import pass_through

MIN_GAIN = 1e-26  # under -200 dBm from the strongest access point allowed
WAVE_MARGIN = 0.2  # weak waves are dropped, with no roulette to make up for it, so hold on longer
FEW_EDGES = 12  # with more than this in play, each must be stronger to be followed


@kernel
def add_direct_and_diffracted(
    layout: Layout,
    slabs: SlabTables,
    floor_gains: NDArray[np.float64],
    source: Source,
    lit: LitEdges,
    block: ReceiverGrid,
    threshold: Threshold,
    found: Paths,
) -> None:
    """Add each receiver's direct ray, and the waves that matter beside what it has so far.

    `floor_gains` is what a model leaves of the direct ray, by the count of floor slabs it crosses.
    """
    estimate, chosen = np.empty(len(lit.numbers), np.float32), np.empty(len(lit.numbers), np.int64)
    origin = source.x, source.y, source.z
    for receiver in range(len(block.points)):
        point = block.points[receiver, 0], block.points[receiver, 1], block.points[receiver, 2]
        dx, dy, dz = point[0] - source.x, point[1] - source.y, point[2] - source.z
        distance = math.sqrt(dx * dx + dy * dy + dz * dz)
        gain = antenna_gain(source.pattern, dx, dy, dz / distance) * spreading(source, distance)
        first = found.used[FACTORS]
        share, sheets, floors = pass_through(layout, slabs, origin, point, MIN_GAIN / gain, found)
        gain *= share * floor_gains[floors]

        weakest = found.weakest[receiver] + (gain if found.used[FACTORS] == first else 0.0)
        min_gain = WAVE_MARGIN * (threshold.relative * weakest + threshold.absolute)
        estimate_waves(source, lit, point, estimate)
        count = 0
        for i in range(len(estimate)):
            chosen[count] = i
            count += estimate[i] > min_gain

        for slot in range(count):
            path = bend(slabs, source, lit, chosen[slot], point)
            gain *= graze(lit.edges[lit.numbers[chosen[slot]]], path, found)
        mechanism = PENETRATION if sheets else LINE_OF_SIGHT
        arrive(found, add_path(found, first, mechanism, -1), receiver, gain)

        min_gain *= max(count / FEW_EDGES, 1.0)
        for slot in range(count):
            i = chosen[slot]
            if estimate[i] > min_gain:
                path = bend(slabs, source, lit, i, point)
                diffract(layout, slabs, source, lit, i, path, point, min_gain, found, receiver)
