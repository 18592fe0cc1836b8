"""The order of the stages: points into blocks, then each access point's paths to each block."""

import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simulator.propagation.diffraction import light
from simulator.propagation.direct import reach
from simulator.propagation.floor_images import LENGTHS, tabulate
from simulator.propagation.layout import nearest_walls
from simulator.propagation.packed import PackedScenario
from simulator.propagation.paths import ARRIVALS, PATHS, Collector, Paths
from simulator.propagation.ray_tree import Limits, RayTree, empty_tree, launch
from simulator.propagation.reception import ReceiverGrid, gather, into_blocks, receive

# Both follow the relative cutoff, so that one setting trades time for precision.
FAINTEST_PER_CUTOFF = 2e-11  # by default, a gain that leaves 20 dBm at -117
BUSY_PER_RAY = 200  # by default; a tree that grows past this is pruned ever harder
FURTHEST_WALL = 1.0  # clearances beyond this save no work


class ReceiverBlock(NamedTuple):
    points: NDArray[np.int64]  # into the caller's points
    storey: int
    receivers: ReceiverGrid
    clearance: dict[int, NDArray[np.float64]]  # from the walls of each storey that lights them


def make_blocks(packed: PackedScenario, points: NDArray[np.float64]) -> list[ReceiverBlock]:
    """Blocks of nearby points, storey by storey."""
    xy, storeys, z = packed.local(points)
    blocks = []
    for storey in np.unique(storeys).tolist():
        for index in into_blocks(xy, np.flatnonzero(storeys == storey)):
            receivers, order = gather(xy[index], z[index])
            clearance = {
                s: np.full(len(index), FURTHEST_WALL) for s in {storey, *packed.ap_storeys}
            }
            for walls, distances in clearance.items():
                nearest_walls(packed.layout, walls, receivers.xy, distances)
            blocks.append(ReceiverBlock(index[order], storey, receivers, clearance))
    return blocks


class Workspace(threading.local):
    """Each thread's large arrays, reused: fresh pages would cost as much as the rays."""

    def __init__(self, packed: PackedScenario) -> None:
        self.trees = [empty_tree(packed.settings.rays) for _ in packed.storeys[:2]]
        self.collector = Collector(600_000)


class Transmitter:
    """One access point's rays and lit edges, ready to be collected at any block."""

    def __init__(
        self, packed: PackedScenario, ap: int, workspace: Workspace, reflections: bool = True
    ) -> None:
        self.packed, self.ap, self.source = packed, ap, packed.source(ap)
        self.slabs = packed.slabs[packed.frequency(packed.scenario.access_points[ap])]
        self.reflections = packed.settings.reflections if packed.traces_rays and reflections else 0
        self.cutoff = 10 ** (-packed.settings.cutoff_db / 10)
        self.faintest = FAINTEST_PER_CUTOFF * self.cutoff
        self.least = self.faintest / (self.source.wavelength / (4 * np.pi)) ** 2
        self.edges = packed.edges[self.source.storey]
        self.lit = light(packed.layout, self.slabs, self.source, self.edges, self.least)
        self._trees, self._collector = workspace.trees, workspace.collector
        self._launched = [-1, -1]  # the storeys that the trees hold

    def trees(self, storey: int, passed: float) -> list[tuple[int, RayTree]]:
        """Trees that light a storey, through floor slabs that pass the share `passed`.

        A reflected path to another storey may cross the slabs early or late, so it is traced in
        the walls of both.
        """
        if not self.reflections or passed < self.least:
            return []
        busy = BUSY_PER_RAY * self.packed.settings.rays * (1e-3 / self.cutoff) ** 0.5
        storeys = list(dict.fromkeys([self.source.storey, storey]))
        for slot, walls in enumerate(storeys):
            if self._launched[slot] != walls:
                limits = Limits(self.reflections, self.cutoff, self.least / passed**slot, busy)
                layout, tree = self.packed.layout, self._trees[slot]
                self._trees[slot] = launch(layout, walls, self.slabs, self.source, limits, tree)
                self._launched[slot] = walls
        return list(zip(storeys, self._trees, strict=False))

    def _weights(self, storey: int) -> tuple[float, ...]:
        """Of each tree: the share of a straight path to mid-height that lies among its walls."""
        source, height = self.source, self.packed.height
        if storey == source.storey:
            return (1.0,)
        own = abs((source.storey + (storey > source.storey)) * height - source.z)
        return own / (own + height / 2), height / 2 / (own + height / 2)

    def paths(
        self, block: ReceiverBlock, keep_steady: bool = False
    ) -> tuple[Paths, list[tuple[int, RayTree]]]:
        """Every path to a block, and the trees with the count of arrivals at the end of each."""
        layout, source, receivers = self.packed.layout, self.source, block.receivers
        images = self.packed.floor_images(self.ap, source, block.storey)
        table = np.empty((len(receivers.heights) * (LENGTHS + 1), 4), np.float32)
        tabulate(images, receivers.heights, table)
        trees = self.trees(block.storey, float(images.share.max(initial=0)))
        lit_edges = 0 if images.crossed else self.lit.legs.used[PATHS]
        estimate, chosen = np.empty(lit_edges, np.float32), np.empty(lit_edges, np.int64)
        ends: list[tuple[int, RayTree]] = []

        def fill(paths: Paths) -> None:
            ends.clear()
            for (walls, tree), weight in zip(trees, self._weights(block.storey), strict=False):
                clearance = block.clearance[walls]
                receive(layout, walls, tree, receivers, clearance, table, weight, paths)
                ends.append((int(paths.used[ARRIVALS]), tree))
            reach(
                layout, self.slabs, source, images, self.edges, self.lit, block.storey,
                receivers, table, (self.cutoff, self.faintest), estimate, chosen, paths,
            )  # fmt: skip

        return self._collector.collect(fill, len(block.points), keep_steady), ends
