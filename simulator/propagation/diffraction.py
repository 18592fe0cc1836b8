"""Waves from an access point to an edge, and on to a receiver. Both legs pass through walls.

An edge acts as a knife edge (ITU-R P.526). Its parameter v is taken from the excess length of the
path round it, as in the uniform theory of diffraction, so it holds far off the axis too.

Each lit edge has its own frame: `along` it, `ahead` from the source past it, and `aside` into its
shadow. The source is then at (source_along, -before, 0).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import i64, inline, kernel
from simulator.propagation.antennas import Source, antenna_gain, spreading
from simulator.propagation.layout import Layout
from simulator.propagation.paths import DIFFRACTION, FACTORS, Paths, add_factor, add_path, arrive
from simulator.propagation.slabs import SlabTables, transmission
from simulator.propagation.straight import Point, pass_through

AT_THE_EDGE = 1e-5  # a leg stops this short of its edge, so as not to cross the edge's own sheets
NEARBY = 15.0  # metres; a wave from further off has likely more walls to pass, and must be stronger
MAX_REMOTENESS = 5.0  # (distance / NEARBY)², beyond which it need be no stronger still
FRESNEL_ZONE = 0.9  # beyond this v, an edge takes nothing from the direct ray

# Rows of `LitEdges.table`. Each axis of the frame takes three: x, y and z. The normals of
# the lit and dark faces take two: ahead and aside. Strength is what the first leg leaves.
ALONG, AHEAD, ASIDE, LIT, DARK = 0, 3, 6, 9, 11
SOURCE_ALONG, BEFORE, LENGTH, STRENGTH = range(13, 17)


class LitEdges(NamedTuple):
    """The edges that an access point lights. The tables are by row, so that scans vectorize."""

    edges: NDArray[np.void]  # all that were tried
    numbers: NDArray[np.int64]  # of the lit ones among them
    table: NDArray[np.float64]
    rough: NDArray[np.float32]  # the same, for twice the SIMD lanes


class Bend(NamedTuple):
    """The shortest path from the source, round an edge, to a point."""

    corner: Point
    length: float
    v: float
    in_shadow: bool
    passed: float  # the share of power that the edge's own sheets would pass


@inline
def knife_edge(v: float) -> float:
    """Power relative to free space: ITU-R P.526's J(v), not yet capped at 1 on the lit side."""
    root = math.sqrt((v - 0.1) * (v - 0.1) + 1) + v - 0.1
    return 10**-0.69 / (root * root)  # J = 6.9 + 20 log10(root) dB


@inline
def _dot(a: Point, b: Point) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def _moved(a: Point, b: Point, times: float) -> Point:
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


@inline
def _scaled(a: Point, times: float) -> Point:
    return times * a[0], times * a[1], times * a[2]


@inline
def _triple(values: NDArray[np.float64]) -> Point:
    return values[0], values[1], values[2]


@inline
def _heading(a: Point, b: Point) -> Point:
    way = _moved(b, a, -1.0)
    return _scaled(way, 1 / math.sqrt(_dot(way, way) + 1e-30))


@inline
def _passed(slabs: SlabTables, edge: np.void, heading: Point) -> float:
    """What a ray keeps if it goes through the edge's sheets instead."""
    share = 1.0
    for face in range(2 if edge["surface_b"] >= 0 else 1):
        normal = _triple(edge["normal_b"] if face else edge["normal_a"])
        surface = i64(edge["surface_b"] if face else edge["surface_a"])
        share *= transmission(slabs, surface, _dot(heading, normal), heading[2], normal[2] != 0)
    return share


@inline
def _sent(source: Source, heading: Point, passed: float) -> float:
    """The antenna's gain towards an edge, times the share of the field that the edge stops."""
    gain = antenna_gain(source.pattern, heading[0], heading[1], heading[2])
    return gain * (1 - math.sqrt(passed)) ** 2


def light(
    layout: Layout,
    slabs: SlabTables,
    source: Source,
    edges: NDArray[np.void],
    min_share: float,
    scratch: Paths,
) -> LitEdges:
    """The edges that get more than `min_share` of the source's power, on exactly one face."""
    index, table = np.empty(len(edges), np.int64), np.empty((STRENGTH + 1, len(edges)))
    count = _light(layout, slabs, source, edges, min_share, index, table, scratch)
    table = table[:, :count].copy()
    return LitEdges(edges, index[:count], table, table.astype(np.float32))


@kernel
def _light(
    layout: Layout,
    slabs: SlabTables,
    source: Source,
    edges: NDArray[np.void],
    min_share: float,
    index: NDArray[np.int64],
    table: NDArray[np.float64],
    scratch: Paths,
) -> int:
    count, origin = 0, (source.x, source.y, source.z)
    for number in range(len(edges)):
        edge = edges[number]
        start, along = _triple(edge["start"]), _triple(edge["direction"])
        source_along = _dot(_moved(origin, start, -1.0), along)
        foot = _moved(start, along, source_along)
        ahead = _heading(origin, foot)
        normal_a, normal_b = _triple(edge["normal_a"]), _triple(edge["normal_b"])
        lights_a = _dot(ahead, normal_a) < 0
        if lights_a == (_dot(ahead, normal_b) < 0):
            continue
        strength = 0.0
        for share in (0.25, 0.75):
            sample = _moved(start, along, share * edge["length"])
            heading = _heading(origin, sample)
            sent = _sent(source, heading, _passed(slabs, edge, heading))
            sample = _moved(sample, heading, -AT_THE_EDGE)
            enough = max(min_share, 2 * strength) / sent
            left = pass_through(layout, slabs, origin, sample, enough, scratch)[0]
            strength = max(strength, sent * left)
        if strength == 0:
            continue

        inward = _triple(edge["inward"])
        aside = _heading(_scaled(ahead, _dot(inward, ahead)), inward)
        lit, dark = (normal_a, normal_b) if lights_a else (normal_b, normal_a)
        before = _dot(_moved(foot, origin, -1.0), ahead)
        values = (
            *along, *ahead, *aside,
            _dot(lit, ahead), _dot(lit, aside), _dot(dark, ahead), _dot(dark, aside),
            source_along, before, edge["length"], strength,
        )  # fmt: skip
        for row in range(len(values)):
            table[row, count] = values[row]
        index[count] = number
        count += 1
    return count


@inline
def _in_frame(t: NDArray, i: int, offset: tuple) -> Point:
    """A point in the frame of lit edge `i`, from its offset from the source."""
    x, y, z = offset
    along = t[ALONG, i] * x + t[ALONG + 1, i] * y + t[ALONG + 2, i] * z
    ahead = t[AHEAD, i] * x + t[AHEAD + 1, i] * y + t[AHEAD + 2, i] * z
    aside = t[ASIDE, i] * x + t[ASIDE + 1, i] * y + t[ASIDE + 2, i] * z
    return along + t[SOURCE_ALONG, i], ahead - t[BEFORE, i], aside


@inline
def estimate_waves(
    source: Source, lit: LitEdges, point: Point, estimate: NDArray[np.float32]
) -> None:
    """Roughly each edge's gain at a point round it, if the second leg met no wall.

    Far from the shadow boundary a knife edge passes 1 / (2 π² v²) of free space, and on it 1/4.
    With v as in `bend`, the gain is (λ / 4π)² λ / (8 π² length · before · (after - ahead)).
    """
    t, f32, wavelength = lit.rough, np.float32, source.wavelength
    offset = f32(point[0] - source.x), f32(point[1] - source.y), f32(point[2] - source.z)
    scale, free_space = f32(wavelength / (8 * math.pi**2)), f32((wavelength / (4 * math.pi)) ** 2)
    for i in range(len(estimate)):
        along, ahead, aside = _in_frame(t, i, offset)
        before, after = t[BEFORE, i], math.sqrt(ahead * ahead + aside * aside)
        across, lengthwise = before + after, along - t[SOURCE_ALONG, i]
        length = math.sqrt(across * across + lengthwise * lengthwise)
        remoteness = min((after * after + along * along) * f32(NEARBY**-2), f32(MAX_REMOTENESS))
        detour = before * (after - ahead) * (f32(1) + remoteness * remoteness)
        wave = t[STRENGTH, i] * free_space * scale / (length * max(detour, f32(4) * scale * length))
        place = t[SOURCE_ALONG, i] * after + along * before  # as in `bend`, times `across`
        on_edge = (place >= 0) & (place < t[LENGTH, i] * across)
        behind_lit_face = ahead * t[LIT, i] + aside * t[LIT + 1, i] < 0
        before_dark_face = ahead * t[DARK, i] + aside * t[DARK + 1, i] > 0
        estimate[i] = wave if on_edge & behind_lit_face & before_dark_face else f32(0)


@inline
def bend(slabs: SlabTables, source: Source, lit: LitEdges, i: int, point: Point) -> Bend:
    """The path round lit edge `i`. Its two legs make equal angles with the edge (Keller's law).

    v² is 4 / λ times the excess length, here (length² - direct²) / (2 length).
    """
    t, edge, origin = lit.table, lit.edges[lit.numbers[i]], (source.x, source.y, source.z)
    along, ahead, aside = _in_frame(t, i, _moved(point, origin, -1.0))
    before, after = t[BEFORE, i], math.sqrt(ahead * ahead + aside * aside)
    length = math.sqrt((before + after) ** 2 + (along - t[SOURCE_ALONG, i]) ** 2)
    place = (t[SOURCE_ALONG, i] * after + along * before) / (before + after)
    corner = _moved(_triple(edge["start"]), _triple(edge["direction"]), place)
    v = math.sqrt(max(4 * before * (after - ahead) / (length * source.wavelength), 0.0))
    passed = _passed(slabs, edge, _heading(origin, corner))
    return Bend(corner, length, v, aside > 0, passed)


@inline
def graze(edge: np.void, path: Bend, found: Paths) -> float:
    """The share that an edge leaves a direct ray which clears it. A door's becomes a factor.

    With the edge's own wave, this makes up the lit side of the knife-edge curve. At the shadow
    boundary it equals the ray through the edge's sheets, so the sum is continuous.
    """
    if path.v > FRESNEL_ZONE or path.in_shadow or edge["required_b"] >= 0:
        return 1.0
    share = path.passed + (1 - path.passed) * min(knife_edge(-path.v) - knife_edge(path.v), 1.0)
    if edge["required_a"] < 0:
        return share
    add_factor(found, i64(edge["required_a"] ^ 1), share)
    return 1.0


@inline
def diffract(
    layout: Layout,
    slabs: SlabTables,
    source: Source,
    lit: LitEdges,
    i: int,
    path: Bend,
    point: Point,
    min_gain: float,
    found: Paths,
    receiver: int,
) -> None:
    """Add the wave along a path round lit edge `i`, unless it falls under `min_gain`."""
    first, edge = found.used[FACTORS], lit.edges[lit.numbers[i]]
    origin = source.x, source.y, source.z
    sent = _sent(source, _heading(origin, path.corner), path.passed)
    gain = spreading(source, path.length) * knife_edge(path.v)
    # The second leg comes first, as the likelier to end it; the first is known roughly.
    for leg in range(2):
        end, other_leg = (point, lit.table[STRENGTH, i]) if leg == 0 else (origin, sent)
        start = _moved(path.corner, _heading(path.corner, end), AT_THE_EDGE)
        gain *= pass_through(layout, slabs, start, end, min_gain / (gain * other_leg), found)[0]
        if gain == 0:
            found.used[FACTORS] = first
            return
    for required in (edge["required_a"], edge["required_b"]):
        if required >= 0:
            add_factor(found, i64(required), 0.0)
    arrive(found, add_path(found, first, DIFFRACTION, lit.numbers[i]), receiver, gain * sent)
