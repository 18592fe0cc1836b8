"""The order of the stages: points into blocks, then each access point's paths to each block."""

import math
import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doorwave_base.arrays import median_split
from simulator.propagation import floor_images, ray_tree
from simulator.propagation.diffraction import LitEdges, light
from simulator.propagation.direct import add_direct_and_diffracted
from simulator.propagation.floor_images import FloorImages
from simulator.propagation.layout import beyond_hull
from simulator.propagation.packed import PackedScenario
from simulator.propagation.paths import Collector, Paths
from simulator.propagation.pruning import Threshold
from simulator.propagation.reception import MAX_BLOCK, ReceiverGrid, gather, index_beams, receive

# The threshold is relative to the power around a beam, but no less than it is at this gain, which
# leaves 20 dBm at -90. No receiver hears much below that.
FAINTEST_HEARD = 1e-11
BUSY_BEAMS = 1000  # times the inverse of the threshold; a larger tree is pruned ever harder
# Among metal, few beams carry the power a long way, and so does the roulette's noise. The threshold
# is up to this many times lower, once mirrors make up that share of the walls.
MAX_MIRROR_FACTOR, MOSTLY_MIRRORS = 12, 0.5
DIRECTIONAL_STEPS = 20  # beams launched across a directional antenna's half-power width


class ReceiverBlock(NamedTuple):
    points: NDArray[np.int64]  # into the caller's points
    receivers: ReceiverGrid
    outdoors: bool  # whether any of their windows reaches outside the building's hull


def make_blocks(packed: PackedScenario, points: NDArray[np.float64]) -> list[ReceiverBlock]:
    """Blocks of nearby points, storey by storey."""
    local, storeys = packed.local(points)
    blocks = []
    for storey in np.unique(storeys).tolist():
        here = np.flatnonzero(storeys == storey)
        for part in median_split(local[here, :2], MAX_BLOCK):
            index = here[part]
            receivers, order = gather(packed.layout, storey, local[index])
            windows = receivers.windows
            beyond = beyond_hull(packed.geometry.hull, windows["x"], windows["y"])
            outdoors = bool((beyond + windows["half_width"] > 0).any())
            blocks.append(ReceiverBlock(index[order], receivers, outdoors))
    return blocks


class Workspace(threading.local):
    """Each thread's large arrays, reused: fresh pages would cost as much as the beams."""

    def __init__(self, packed: PackedScenario, blocks: list[ReceiverBlock]) -> None:
        self.outdoors = any(block.outdoors for block in blocks)
        self.tree = ray_tree.empty_tree()
        self.collector = Collector(200_000)
        self.image_cache = floor_images.empty_cache(packed.bins.banks)
        self.image_numbers: dict[tuple, int] = {}  # access points at one height share their images


class Transmitter:
    """One access point's beams and lit edges, ready to be collected at any block.

    It uses its thread's workspace, so it is good only until the next one is made.
    """

    def __init__(
        self, packed: PackedScenario, ap: int, workspace: Workspace, beams: bool = True
    ) -> None:
        self.packed, self.workspace, self.source = packed, workspace, packed.source(ap)
        self.access_point = packed.scenario.access_points[ap]
        self.frequency = packed.frequency(self.access_point)
        self.slabs = packed.slabs[self.frequency]
        relative = 10 ** (-packed.settings.cutoff_db / 10)
        self.threshold = Threshold(relative, relative * FAINTEST_HEARD)
        self.free_space = (self.source.wavelength / (4 * math.pi)) ** 2  # the gain at 1 m
        self.source_z = self.source.z - self.source.storey * packed.height
        self.has_beams = beams and packed.traces_rays
        if self.has_beams:
            self.tree = workspace.tree = self._grow()
            self.index = index_beams(self.tree, len(packed.floors))
        self._storey = -1

    def _grow(self) -> ray_tree.RayTree:
        packed, settings = self.packed, self.packed.settings
        launched = settings.rays
        if self.access_point.antenna == "directional":
            launched = max(launched, int(DIRECTIONAL_STEPS * 360 / self.access_point.beamwidth_deg))
        relative, absolute = self.threshold
        mirrors = min(packed.mirror_shares[self.frequency] / MOSTLY_MIRRORS, 1)
        mirror_factor = 1 + (MAX_MIRROR_FACTOR - 1) * mirrors**3
        limits = ray_tree.Limits(
            launched,
            settings.reflections,
            Threshold(relative / mirror_factor, absolute / self.free_space),
            # Each direction branches some 20 times before it is weak, and beams reach mostly their
            # own storey and its two neighbours.
            busy=(BUSY_BEAMS / relative + 20 * launched) * min(len(packed.floors), 3),
            outdoors=self.workspace.outdoors,
        )
        outside = float(round(max(self.source_z - packed.height, -self.source_z, 0)))
        outlook = floor_images.outlook(
            packed.floor_slabs, self.frequency, packed.height, outside, packed.bins.banks
        )
        layout, tree = packed.layout, self.workspace.tree
        return ray_tree.grow(layout, packed.bins, self.slabs, outlook, self.source, limits, tree)

    def _turn_to(self, storey: int) -> None:
        """Find the lit edges and the floor images of a storey."""
        packed, source = self.packed, self.source
        self._storey, self._images = storey, None
        edges, min_share = packed.geometry.edges[storey], self.threshold.absolute / self.free_space
        scratch = self.workspace.collector.scratch()
        self.lit = light(packed.layout, self.slabs, source, edges, min_share, scratch)
        if not self.has_beams:
            return
        echoes = floor_images.slab_echoes(packed.floor_slabs, self.frequency, source.storey)
        if storey in echoes:
            keys, rows = self.workspace.image_cache
            numbers = self.workspace.image_numbers
            number = numbers.setdefault((storey, source.z, self.frequency), len(numbers) + 1)
            tops, crossed = packed.geometry.top_heights[storey], abs(storey - source.storey)
            self._images = FloorImages(
                echoes[storey],
                packed.bins,
                tops,
                crossed,
                packed.height,
                self.source_z,
                number,
                keys,
                rows,
            )

    def paths(self, block: ReceiverBlock, lists_all: bool = False, bends: bool = True) -> Paths:
        """Every path to a block, valid until the next call."""
        packed, source, receivers = self.packed, self.source, block.receivers
        if receivers.storey != self._storey:
            self._turn_to(receivers.storey)
        lit: LitEdges = self.lit if bends else self.lit._replace(numbers=self.lit.numbers[:0])

        def fill(found: Paths) -> None:
            if self._images:
                receive(self.tree, self.index, source, self._images, receivers, found)
            add_direct_and_diffracted(
                packed.layout, self.slabs, packed.floor_gains, source, lit, receivers,
                self.threshold, found,
            )  # fmt: skip

        return self.workspace.collector.collect(fill, len(block.points), lists_all)
