"""Waves from an access point to an edge, and on to a receiver. Both legs pass through walls."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import i64, inline, kernel
from simulator.propagation import elevation_bins as bins
from simulator.propagation.antennas import Source, azimuth_gain
from simulator.propagation.edges import direct_share, fresnel_v, knife_edge
from simulator.propagation.floor_images import look_up
from simulator.propagation.layout import Layout
from simulator.propagation.paths import (
    DIFFRACTION,
    FACTORS,
    PATHS,
    Collector,
    Paths,
    add_factor,
    add_path,
    arrive,
    cross_walls,
)
from simulator.propagation.slabs import transmission

AT_THE_EDGE = 1e-5  # a leg stops this short of its edge, so as not to cross the edge's own walls
NEARBY = 15.0  # a wave from further off must be ever stronger to be worth following through walls
FRESNEL_ZONE = 0.9  # beyond this v, an edge takes nothing from the direct ray

# Rows of `LitEdges.table`: the edge, its leg, the normals of its lit and dark faces, the side of
# the leg that its shadow is on, the share that its walls pass, and the strength of its wave.
X, Y, UX, UY, DISTANCE, LIT_X, LIT_Y, DARK_X, DARK_Y, SHADOW, PASSED, STRENGTH = range(12)


class LitEdges(NamedTuple):
    """The edges that an access point lights. The table is by row, so that scans vectorize."""

    table: NDArray[np.float64]
    rough: NDArray[np.float32]  # the same, for twice the vector lanes
    power: NDArray[np.float32]  # by elevation bin, leaving each edge
    legs: Paths  # one to each edge, with the doors on the way and those that make it an edge


def light(
    layout: Layout,
    slabs: NDArray[np.float32],
    source: Source,
    edges: NDArray[np.void],
    least: float,
) -> LitEdges:
    """The edges that get more than `least` of the source's power, on exactly one face."""
    table, power = np.empty((STRENGTH + 1, len(edges))), np.empty((len(edges), 4), np.float32)
    rough = np.empty(table.shape, np.float32)

    def fill(legs: Paths) -> None:
        _light(layout, slabs, source, edges, least, LitEdges(table, rough, power, legs))

    return LitEdges(
        table, rough, power, Collector(8 * len(edges)).collect(fill, 0, keep_steady=False)
    )


@kernel
def _light(
    layout: Layout,
    slabs: NDArray[np.float32],
    source: Source,
    edges: NDArray[np.void],
    least: float,
    lit: LitEdges,
) -> None:
    legs = lit.legs
    for index in range(len(edges)):
        edge, i, first = edges[index], legs.used[PATHS], legs.used[FACTORS]
        dx, dy = edge["x"] - source.x, edge["y"] - source.y
        distance = math.sqrt(dx * dx + dy * dy)
        ux, uy = dx / distance, dy / distance
        cos_a, cos_b = ux * edge["ax"] + uy * edge["ay"], ux * edge["bx"] + uy * edge["by"]
        if (cos_a < 0) == (cos_b < 0):
            continue
        passed = transmission(slabs, i64(edge["surface_a"]), cos_a)[0]
        if edge["surface_b"] >= 0:
            passed *= transmission(slabs, i64(edge["surface_b"]), cos_b)[0]
        gain = azimuth_gain(source.around, ux, uy) * (1 - math.sqrt(passed)) ** 2
        line, stop = (source.x, source.y, ux, uy), distance - AT_THE_EDGE
        power, _ = cross_walls(
            layout, source.storey, slabs, line, 0.0, stop, (gain, gain, gain, gain), least, legs
        )
        if bins.total(power) == 0:
            legs.used[FACTORS] = first
            continue
        for required in (edge["required_a"], edge["required_b"]):
            if required >= 0:
                add_factor(legs, i64(required), 0.0)
        add_path(legs, first, i64(DIFFRACTION), index)
        a, b = (edge["ax"], edge["ay"]), (edge["bx"], edge["by"])
        faces = (*a, *b, -1.0) if cos_a < 0 else (*b, *a, 1.0)
        values = (edge["x"], edge["y"], ux, uy, distance, *faces, passed, bins.strength(power))
        for row in range(len(values)):
            lit.table[row, i] = lit.rough[row, i] = values[row]
        bins.store(lit.power, i, power)


@inline
def _bend(
    t: NDArray[np.float64], i: int, x: float, y: float, wavelength: float
) -> tuple[float, float]:
    """From lit edge `i` to a point: the distance, and Fresnel's v."""
    dx, dy = x - t[X, i], y - t[Y, i]
    after = math.sqrt(dx * dx + dy * dy)
    return after, fresnel_v(
        (dx * t[UX, i] + dy * t[UY, i]) / after, t[DISTANCE, i], after, wavelength
    )


@inline
def estimate_waves(
    lit: LitEdges, x: float, y: float, wavelength: float, estimate: NDArray[np.float32]
) -> None:
    """Roughly each edge's wave at a point round it, against free space at 1 m, without walls.

    Far from the shadow boundary a knife edge passes 1 / (2 π² v²) of free space, which comes to
    λ / (8 π² (d₁ + d₂) d₁ d₂ (1 - cos a)) for legs d₁, d₂ and a deflection a. On it, it passes 1/4.
    """
    t, f32 = lit.rough, np.float32
    scale = f32(wavelength / (8 * math.pi**2))
    for i in range(len(estimate)):
        dx, dy = f32(x - lit.table[X, i]), f32(y - lit.table[Y, i])
        squared = dx * dx + dy * dy
        before, after = t[DISTANCE, i], math.sqrt(squared)
        length = before + after
        bend = before * (after - dx * t[UX, i] - dy * t[UY, i])  # d₁ d₂ (1 - cos a)
        remoteness = min(squared * f32(NEARBY**-2), f32(5))
        bend *= f32(1) + remoteness * remoteness
        wave = t[STRENGTH, i] * scale / (length * max(bend, f32(4) * scale * length))
        behind_lit_face = dx * t[LIT_X, i] + dy * t[LIT_Y, i] < 0
        before_dark_face = dx * t[DARK_X, i] + dy * t[DARK_Y, i] > 0
        estimate[i] = wave if behind_lit_face & before_dark_face else f32(0)


@inline
def graze(
    lit: LitEdges,
    i: int,
    edges: NDArray[np.void],
    x: float,
    y: float,
    wavelength: float,
    found: Paths,
) -> float:
    """The share that an edge leaves the direct ray. Where a door decides, it becomes a factor."""
    t, edge = lit.table, edges[lit.legs.paths[i]["origin"]]
    turn = t[UX, i] * (y - t[Y, i]) - t[UY, i] * (x - t[X, i])
    v = _bend(t, i, x, y, wavelength)[1]
    if v > FRESNEL_ZONE or turn * t[SHADOW, i] > 0 or edge["required_b"] >= 0:
        return 1.0
    share = direct_share(v, t[PASSED, i])
    if edge["required_a"] < 0:
        return share
    add_factor(found, i64(edge["required_a"] ^ 1), share)
    return 1.0


@inline
def diffract(
    layout: Layout,
    slabs: NDArray[np.float32],
    source: Source,
    lit: LitEdges,
    i: int,
    point: tuple[float, float, int],
    table: NDArray[np.float32],
    least: float,
    found: Paths,
    receiver: int,
) -> None:
    """Add the wave from lit edge `i` to a point (x, y, level), unless it falls under `least`."""
    (x, y, level), t, leg, first = point, lit.table, lit.legs.paths[i], found.used[FACTORS]
    after, v = _bend(t, i, x, y, source.wavelength)
    gain = look_up(table, level, t[DISTANCE, i] + after, knife_edge(v))
    line = t[X, i], t[Y, i], (x - t[X, i]) / after, (y - t[Y, i]) / after
    power = bins.times(gain, bins.load(lit.power, i))
    power, _ = cross_walls(
        layout, source.storey, slabs, line, AT_THE_EDGE, after, power, least, found
    )
    if bins.total(power) == 0:
        found.used[FACTORS] = first
        return
    for index in range(leg["first"], leg["last"]):
        factor = lit.legs.factors[index]
        add_factor(found, i64(factor["required"]), np.float64(factor["if_blocked"]))
    path = add_path(found, first, i64(DIFFRACTION), i64(leg["origin"]))
    arrive(found, path, receiver, bins.total(power) * leg["best"])
