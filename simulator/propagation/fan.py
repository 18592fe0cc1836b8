"""The fan of rays that an access point launches in the plane of one storey.

At a wall, a ray splits into its transmitted and reflected parts. At a door it does not split by
state: it goes on as if the door suited it, and notes what is left of it otherwise. Where a branch
is weak, only some of a bundle of neighbours follow it, and they carry the power of the rest.

Nothing here depends on the receivers, which is why a point reads the same in any batch.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import i64, inline, kernel
from simulator.propagation import lanes
from simulator.propagation.antennas import Source, azimuth_gain
from simulator.propagation.lanes import Lanes
from simulator.propagation.layout import PATCH, Layout, next_wall, share_along, side_of
from simulator.propagation.paths import closed, opened
from simulator.propagation.slabs import reflection, transmission
from simulator.propagation.tally import Tally, empty_tally, level, note, pass_door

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
    + [("luck", "f4")],  # 0 to 1, evenly spread over neighbours: the low survive thinning
    align=True,
)
DOORWAY = np.dtype([("previous", "i4"), ("literal", "i4"), ("otherwise", "f4")])


class Fan(NamedTuple):
    """Straight stretches of ray, and the chains of doors that they have met."""

    rays: NDArray[np.void]
    power: NDArray[np.float32]  # lanes by ray
    doorways: NDArray[np.void]
    extent: NDArray[np.float32]  # (x_min, y_min, x_max, y_max) by ray
    used: NDArray[np.int64]  # rays and doorways in use
    launched: int
    spread: float  # the angle between launched rays


class Limits(NamedTuple):
    """Branches under `relative` to the tally, or `absolute` to a ray at 1 m, are thinned."""

    reflections: int
    relative: float
    absolute: float
    busy: float  # both rise as a fan grows past this many rays, which bounds its cost


def empty_fan(launched: int, size: int = 300_000) -> Fan:
    """Room for one fan after another."""
    power, extent = np.empty((size, 4), np.float32), np.empty((4, size), np.float32)
    rays, doorways = np.empty(size, RAY), np.empty(size, DOORWAY)
    return Fan(rays, power, doorways, extent, np.zeros(2, np.int64), launched, math.tau / launched)


def launch(
    layout: Layout,
    storey: int,
    slabs: NDArray[np.float32],
    source: Source,
    limits: Limits,
    fan: Fan,
) -> Fan:
    """Fill `fan` with a source's rays and their branches, or a larger one if they outgrow it."""
    while not _follow(layout, storey, slabs, source, limits, fan, empty_tally(layout)):
        if len(fan.rays) < MAX_RAYS:
            fan = empty_fan(fan.launched, 3 * len(fan.rays))
        else:
            limits = limits._replace(relative=10 * limits.relative, busy=limits.busy / 2)
    return fan


@inline
def _outline(fan: Fan, index: int) -> None:
    """The box that holds a ray's wedge. Receivers take the direct ray exactly, so it gets none."""
    ray = fan.rays[index]
    flare = fan.spread / 2 if ray["reflections"] else -math.inf
    start, stop = ray["start"] - ray["lead"], ray["stop"] + ray["overhang"]
    near, far = (ray["start"] + 1) * flare + WINDOW, (stop + 1) * flare + WINDOW
    xa, ya = ray["x"] + start * ray["ux"], ray["y"] + start * ray["uy"]
    xb, yb = ray["x"] + stop * ray["ux"], ray["y"] + stop * ray["uy"]
    fan.extent[0, index], fan.extent[1, index] = min(xa - near, xb - far), min(ya - near, yb - far)
    fan.extent[2, index], fan.extent[3, index] = max(xa + near, xb + far), max(ya + near, yb + far)


@inline
def _advance(
    layout: Layout, storey: int, slabs: NDArray[np.float32], fan: Fan, tally: Tally, index: int
) -> None:
    """Run a ray to its next wall, and tally its power on both faces there."""
    ray = fan.rays[index]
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
    ray["overhang"] = min((stop * fan.spread + WINDOW) / abs(cos), MAX_OVERHANG)
    covered = min(stop * fan.spread * (1 / PATCH), 1.0)
    power = fan.power[index, 0] * covered / (stop + LOOK_AHEAD) ** 2
    note(tally, face, ray, power)
    note(tally, face ^ 1, ray, power * transmission(slabs, i64(piece["surface"]), cos)[0])


@inline
def _branch(fan: Fan, tally: Tally, limits: Limits, parent: int, face: int, power: Lanes) -> bool:
    """Queue a ray from where its parent stops, unless it is weak and out of luck."""
    ray, index = fan.rays[parent], fan.used[0]
    least = limits.relative * level(tally, face, ray) * (ray["stop"] + LOOK_AHEAD) ** 2
    least, strength = least + limits.absolute * ray["stop"] ** 2, lanes.strength(power)
    if strength <= ray["luck"] * least:
        return False
    fan.used[0] += 1
    fan.rays[index] = ray
    child, boost = fan.rays[index], max(least / strength, 1.0)
    child["parent"], child["leaves"], child["start"] = parent, ray["hits"], ray["stop"]
    child["lead"], child["luck"] = ray["overhang"], ray["luck"] * boost
    lanes.store(fan.power, index, lanes.scaled(power, boost))
    return True


@inline
def _meet_door(fan: Fan, ray: np.void, literal: int, otherwise: float) -> None:
    doorway = fan.doorways[fan.used[1]]
    doorway["previous"], ray["doorway"] = ray["doorway"], fan.used[1]
    doorway["literal"], doorway["otherwise"] = literal, otherwise
    fan.used[1] += 1
    pass_door(ray, literal, otherwise)


@inline
def _transmit(
    layout: Layout, slabs: NDArray[np.float32], limits: Limits, fan: Fan, tally: Tally, index: int
) -> None:
    ray, power = fan.rays[index], lanes.load(fan.power, index)
    piece = layout.pieces[ray["hits"]]
    slab = transmission(slabs, i64(piece["surface"]), np.float64(ray["cos"]))
    through = power if piece["door"] >= 0 else lanes.times(power, slab)
    if _branch(fan, tally, limits, index, i64(ray["face"] ^ 1), through) and piece["door"] >= 0:
        onward = fan.rays[fan.used[0] - 1]
        _meet_door(fan, onward, opened(i64(piece["door"])), lanes.typical(slab))


@inline
def _reflect(
    layout: Layout, slabs: NDArray[np.float32], limits: Limits, fan: Fan, tally: Tally, index: int
) -> None:
    ray, power = fan.rays[index], lanes.load(fan.power, index)
    piece = layout.pieces[ray["hits"]]
    slab = reflection(slabs, i64(piece["surface"]), np.float64(ray["cos"]))
    if not _branch(fan, tally, limits, index, i64(ray["face"]), lanes.times(power, slab)):
        return
    echo, nx, ny = fan.rays[fan.used[0] - 1], piece["nx"], piece["ny"]
    offset, cos = side_of(piece, ray["x"], ray["y"]), ray["ux"] * nx + ray["uy"] * ny
    echo["x"], echo["y"] = ray["x"] - 2 * offset * nx, ray["y"] - 2 * offset * ny
    echo["ux"], echo["uy"] = ray["ux"] - 2 * cos * nx, ray["uy"] - 2 * cos * ny
    echo["reflections"] = ray["reflections"] + 1
    if piece["door"] >= 0:
        _meet_door(fan, echo, closed(i64(piece["door"])), 0.0)


@inline
def _radiate(source: Source, fan: Fan) -> None:
    for index in range(fan.launched):
        angle = (index + 1 - GOLDEN) * fan.spread  # no ray runs along a wall or into a corner
        ray = fan.rays[index]
        ray["x"], ray["y"] = source.x, source.y
        ray["ux"], ray["uy"], ray["start"] = math.cos(angle), math.sin(angle), 0.0
        ray["leaves"] = ray["parent"] = ray["doorway"] = -1
        ray["reflections"] = ray["gates"] = ray["lead"] = ray["overhang"] = 0
        ray["sure"], ray["gated"], ray["luck"] = 1.0, 1.0, (index + 1) * GOLDEN % 1
        gain = azimuth_gain(source.around, ray["ux"], ray["uy"])
        lanes.store(fan.power, index, (gain, gain, gain, gain))
    fan.used[0], fan.used[1] = fan.launched, 0


@kernel
def _follow(
    layout: Layout,
    storey: int,
    slabs: NDArray[np.float32],
    source: Source,
    limits: Limits,
    fan: Fan,
    tally: Tally,
) -> bool:
    """Fill the fan, unless it overflows.

    Breadth first, so that strong rays are tallied before weak ones are judged. One kind of branch
    at a time, so that neighbours stay together and the processor predicts them.
    """
    _radiate(source, fan)
    first = 0
    while first < fan.used[0]:
        last = fan.used[0]
        if last + 2 * (last - first) > len(fan.rays):
            return False
        rise = 1 + (last / limits.busy) ** 2
        now = Limits(
            limits.reflections, limits.relative * rise, limits.absolute * rise, limits.busy
        )
        for index in range(first, last):
            _advance(layout, storey, slabs, fan, tally, index)
            _outline(fan, index)
        for index in range(first, last):
            if fan.rays[index]["hits"] >= 0:
                _transmit(layout, slabs, now, fan, tally, index)
        for index in range(first, last):
            if fan.rays[index]["hits"] >= 0 and fan.rays[index]["reflections"] < limits.reflections:
                _reflect(layout, slabs, now, fan, tally, index)
        first = last
    return True
