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
from simulator.propagation.packed import PackedScenario
from simulator.propagation.paths import Collector, Paths
from simulator.propagation.pruning import Threshold
from simulator.propagation.reception import MAX_BLOCK, ReceiverGrid, gather, index_beams, receive

# The threshold is relative to the power around a beam, but no less than it is at this gain, which
# leaves 20 dBm at -95. No receiver hears much below that.
FAINTEST_HEARD = 3e-12
BUSY_BEAMS = 400  # times the inverse of the threshold; a larger tree is pruned ever harder
DIRECTIONAL_STEPS = 20  # beams launched across a directional antenna's half-power width


class ReceiverBlock(NamedTuple):
    points: NDArray[np.int64]  # into the caller's points
    receivers: ReceiverGrid


def make_blocks(packed: PackedScenario, points: NDArray[np.float64]) -> list[ReceiverBlock]:
    """Blocks of nearby points, storey by storey."""
    local, storeys = packed.local(points)
    blocks = []
    for storey in np.unique(storeys).tolist():
        here = np.flatnonzero(storeys == storey)
        for part in median_split(local[here, :2], MAX_BLOCK):
            index = here[part]
            receivers, order = gather(packed.layout, storey, local[index])
            blocks.append(ReceiverBlock(index[order], receivers))
    return blocks


class Workspace(threading.local):
    """Each thread's large arrays, reused: fresh pages would cost as much as the beams."""

    def __init__(self) -> None:
        self.tree = ray_tree.empty_tree()
        self.collector = Collector(200_000)
        self.image_cache = floor_images.empty_cache()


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
        limits = ray_tree.Limits(
            launched,
            settings.reflections,
            Threshold(relative, absolute / self.free_space),
            # Beams reach mostly their own storey and its two neighbours.
            busy=(BUSY_BEAMS / relative + 20 * launched) * min(len(packed.floors), 3),
        )
        outside = float(round(max(self.source_z - packed.height, -self.source_z, 0)))
        outlook = floor_images.outlook(packed.floor_slabs, self.frequency, packed.height, outside)
        layout, tree = packed.layout, self.workspace.tree
        return ray_tree.grow(layout, self.slabs, outlook, self.source, limits, tree)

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
            keys.fill(np.iinfo(np.int64).min)
            tops, crossed = packed.geometry.top_heights[storey], abs(storey - source.storey)
            self._images = FloorImages(
                echoes[storey], tops, crossed, packed.height, self.source_z, keys, rows
            )

    def paths(self, block: ReceiverBlock, lists_all: bool = False, bends: bool = True) -> Paths:
        """Every path to a block, valid until the next call."""
        packed, source, receivers = self.packed, self.source, block.receivers
        if receivers.storey != self._storey:
            self._turn_to(receivers.storey)
        lit: LitEdges = self.lit if bends else self.lit._replace(index=self.lit.index[:0])

        def fill(found: Paths) -> None:
            if self._images:
                receive(self.tree, self.index, source, self._images, receivers, found)
            add_direct_and_diffracted(
                packed.layout, self.slabs, packed.floor_gains, source, lit, receivers,
                self.threshold, found,
            )  # fmt: skip

        return self.workspace.collector.collect(fill, len(block.points), lists_all)
