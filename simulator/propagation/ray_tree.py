"""The ray tree that an access point launches in the plane of one storey.

At a wall, a ray splits into its transmitted and reflected parts. At a door it does not split by
state: it goes on as if the door suited it, and notes what is left of it in the other state. Weak
branches play Russian roulette, and the survivors carry the power of the rest.

Nothing here depends on the receivers, which is why a point reads the same in any batch.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import i64, inline, kernel
from simulator.propagation import elevation_bins as bins
from simulator.propagation.antennas import Source, azimuth_gain
from simulator.propagation.elevation_bins import Bins
from simulator.propagation.layout import PATCH, Layout, next_wall, share_along, side_of
from simulator.propagation.paths import closed, opened
from simulator.propagation.pruning import PowerLevels, empty_levels, level, note, pass_door
from simulator.propagation.slabs import reflection, transmission

FAR = 1e5
MAX_RAYS = 2_500_000  # about 400 MB for each thread
GOLDEN = 0.6180339887498949
WINDOW = 0.25  # half the width over which a receiver averages reflected rays
MAX_OVERHANG = 5.0
LOOK_AHEAD = 10.0  # rays are compared this many metres on, where a near source has faded too

RAY = np.dtype(
    [(name, "f8") for name in ("x", "y", "ux", "uy", "start", "stop")]  # from the source's image
    + [(name, "i4") for name in ("leaves", "hits", "parent", "reflections", "doorway")]
    + [("face", "i4"), ("cos", "f4")]  # where and how it hits
    + [("lead", "f4"), ("overhang", "f4")]  # how far its wedge reaches past `start` and `stop`
    + [("gates", "u4")]  # a hash of the gates that must be open
    + [("sure", "f4"), ("gated", "f4")]  # the share left at worst, and at worst with those open
    + [("draw", "f4")],  # 0 to 1, evenly spread over neighbours: the low survive the roulette
    align=True,
)
DOORWAY = np.dtype([("previous", "i4"), ("required", "i4"), ("if_blocked", "f4")])


class RayTree(NamedTuple):
    """Straight stretches of ray, and the chains of doors that they have met."""

    rays: NDArray[np.void]
    power: NDArray[np.float32]  # (ray, elevation bin)
    doorways: NDArray[np.void]
    extent: NDArray[np.float32]  # (x_min, y_min, x_max, y_max) by ray
    used: NDArray[np.int64]  # rays and doorways in use
    launched: int
    spread: float  # the angle between launched rays


class Limits(NamedTuple):
    """Branches under `relative` to the levels, or `absolute` to a ray at 1 m, play roulette."""

    reflections: int
    relative: float
    absolute: float
    busy: float  # both rise as a tree grows past this many rays, which bounds its cost


def empty_tree(launched: int, size: int = 300_000) -> RayTree:
    """Room for one tree after another."""
    power, extent = np.empty((size, 4), np.float32), np.empty((4, size), np.float32)
    rays, doorways = np.empty(size, RAY), np.empty(size, DOORWAY)
    return RayTree(
        rays, power, doorways, extent, np.zeros(2, np.int64), launched, math.tau / launched
    )


def launch(
    layout: Layout,
    storey: int,
    slabs: NDArray[np.float32],
    source: Source,
    limits: Limits,
    tree: RayTree,
) -> RayTree:
    """Fill `tree` with a source's rays and their branches, or a larger one if they outgrow it."""
    while not _follow(layout, storey, slabs, source, limits, tree, empty_levels(layout)):
        if len(tree.rays) < MAX_RAYS:
            tree = empty_tree(tree.launched, 3 * len(tree.rays))
        else:
            limits = limits._replace(relative=10 * limits.relative, busy=limits.busy / 2)
    return tree


@inline
def _outline(tree: RayTree, index: int) -> None:
    """The box that holds a ray's wedge. Receivers take the direct ray exactly, so it gets none."""
    ray = tree.rays[index]
    flare = tree.spread / 2 if ray["reflections"] else -math.inf
    start, stop = ray["start"] - ray["lead"], ray["stop"] + ray["overhang"]
    near, far = (ray["start"] + 1) * flare + WINDOW, (stop + 1) * flare + WINDOW
    xa, ya = ray["x"] + start * ray["ux"], ray["y"] + start * ray["uy"]
    xb, yb = ray["x"] + stop * ray["ux"], ray["y"] + stop * ray["uy"]
    tree.extent[0, index], tree.extent[1, index] = (
        min(xa - near, xb - far),
        min(ya - near, yb - far),
    )
    tree.extent[2, index], tree.extent[3, index] = (
        max(xa + near, xb + far),
        max(ya + near, yb + far),
    )


@inline
def _advance(
    layout: Layout,
    storey: int,
    slabs: NDArray[np.float32],
    tree: RayTree,
    levels: PowerLevels,
    index: int,
) -> None:
    """Run a ray to its next wall, and note its power on both faces there."""
    ray = tree.rays[index]
    x, y, ux, uy = line = ray["x"], ray["y"], ray["ux"], ray["uy"]
    hits, stop = next_wall(layout, storey, line, ray["start"], FAR, i64(ray["leaves"]))
    ray["hits"], ray["stop"] = hits, stop
    if hits < 0:
        return
    piece = layout.pieces[hits]
    cos = ux * piece["nx"] + uy * piece["ny"]
    patch = int(share_along(piece, x + stop * ux, y + stop * uy) * (piece["patches"] - 1e-6))
    face = 2 * (piece["first_patch"] + patch) + (cos > 0)
    ray["face"], ray["cos"] = face, cos
    ray["overhang"] = min((stop * tree.spread + WINDOW) / abs(cos), MAX_OVERHANG)
    covered = min(stop * tree.spread * (1 / PATCH), 1.0)
    power = tree.power[index, 0] * covered / (stop + LOOK_AHEAD) ** 2
    note(levels, face, ray, power)
    note(levels, face ^ 1, ray, power * transmission(slabs, i64(piece["surface"]), cos)[0])


@inline
def _branch(
    tree: RayTree, levels: PowerLevels, limits: Limits, parent: int, face: int, power: Bins
) -> bool:
    """Queue a ray from where its parent stops, if it survives Russian roulette.

    It survives with probability p = min(1, strength / threshold), and its power is divided by p.
    """
    ray = tree.rays[parent]
    threshold = limits.relative * level(levels, face, ray) * (ray["stop"] + LOOK_AHEAD) ** 2
    threshold += limits.absolute * ray["stop"] ** 2
    strength = bins.strength(power)
    if strength <= ray["draw"] * threshold:
        return False
    weight = max(threshold / strength, 1.0)
    index = tree.used[0]
    tree.used[0] += 1
    tree.rays[index] = ray
    child = tree.rays[index]
    child["parent"], child["leaves"], child["start"] = parent, ray["hits"], ray["stop"]
    child["lead"] = ray["overhang"]
    child["draw"] = ray["draw"] * weight  # uniform again, among the survivors
    bins.store(tree.power, index, bins.scaled(power, weight))
    return True


@inline
def _meet_door(tree: RayTree, ray: np.void, required: int, if_blocked: float) -> None:
    doorway = tree.doorways[tree.used[1]]
    doorway["previous"], ray["doorway"] = ray["doorway"], tree.used[1]
    doorway["required"], doorway["if_blocked"] = required, if_blocked
    tree.used[1] += 1
    pass_door(ray, required, if_blocked)


@inline
def _transmit(
    layout: Layout,
    slabs: NDArray[np.float32],
    limits: Limits,
    tree: RayTree,
    levels: PowerLevels,
    index: int,
) -> None:
    ray, power = tree.rays[index], bins.load(tree.power, index)
    piece = layout.pieces[ray["hits"]]
    slab = transmission(slabs, i64(piece["surface"]), np.float64(ray["cos"]))
    through = power if piece["door"] >= 0 else bins.times(power, slab)
    if _branch(tree, levels, limits, index, i64(ray["face"] ^ 1), through) and piece["door"] >= 0:
        onward = tree.rays[tree.used[0] - 1]
        _meet_door(tree, onward, opened(i64(piece["door"])), bins.typical(slab))


@inline
def _reflect(
    layout: Layout,
    slabs: NDArray[np.float32],
    limits: Limits,
    tree: RayTree,
    levels: PowerLevels,
    index: int,
) -> None:
    ray, power = tree.rays[index], bins.load(tree.power, index)
    piece = layout.pieces[ray["hits"]]
    slab = reflection(slabs, i64(piece["surface"]), np.float64(ray["cos"]))
    if not _branch(tree, levels, limits, index, i64(ray["face"]), bins.times(power, slab)):
        return
    echo, nx, ny = tree.rays[tree.used[0] - 1], piece["nx"], piece["ny"]
    offset, cos = side_of(piece, ray["x"], ray["y"]), ray["ux"] * nx + ray["uy"] * ny
    echo["x"], echo["y"] = ray["x"] - 2 * offset * nx, ray["y"] - 2 * offset * ny
    echo["ux"], echo["uy"] = ray["ux"] - 2 * cos * nx, ray["uy"] - 2 * cos * ny
    echo["reflections"] = ray["reflections"] + 1
    if piece["door"] >= 0:
        _meet_door(tree, echo, closed(i64(piece["door"])), 0.0)


@inline
def _radiate(source: Source, tree: RayTree) -> None:
    for index in range(tree.launched):
        angle = (index + 1 - GOLDEN) * tree.spread  # no ray runs along a wall or into a corner
        ray = tree.rays[index]
        ray["x"], ray["y"] = source.x, source.y
        ray["ux"], ray["uy"], ray["start"] = math.cos(angle), math.sin(angle), 0.0
        ray["leaves"] = ray["parent"] = ray["doorway"] = -1
        ray["reflections"] = ray["gates"] = ray["lead"] = ray["overhang"] = 0
        ray["sure"], ray["gated"], ray["draw"] = 1.0, 1.0, (index + 1) * GOLDEN % 1
        gain = azimuth_gain(source.around, ray["ux"], ray["uy"])
        bins.store(tree.power, index, (gain, gain, gain, gain))
    tree.used[0], tree.used[1] = tree.launched, 0


@kernel
def _follow(
    layout: Layout,
    storey: int,
    slabs: NDArray[np.float32],
    source: Source,
    limits: Limits,
    tree: RayTree,
    levels: PowerLevels,
) -> bool:
    """Fill the tree, unless it overflows.

    Breadth first, so that strong rays are counted before weak ones are judged. One kind of branch
    at a time, so that neighbours stay together and the processor predicts them.
    """
    _radiate(source, tree)
    first = 0
    while first < tree.used[0]:
        last = tree.used[0]
        if last + 2 * (last - first) > len(tree.rays):
            return False
        rise = 1 + (last / limits.busy) ** 2
        now = Limits(
            limits.reflections, limits.relative * rise, limits.absolute * rise, limits.busy
        )
        for index in range(first, last):
            _advance(layout, storey, slabs, tree, levels, index)
            _outline(tree, index)
        for index in range(first, last):
            if tree.rays[index]["hits"] >= 0:
                _transmit(layout, slabs, now, tree, levels, index)
        for index in range(first, last):
            if (
                tree.rays[index]["hits"] >= 0
                and tree.rays[index]["reflections"] < limits.reflections
            ):
                _reflect(layout, slabs, now, tree, levels, index)
        first = last
    return True
