"""The ray tree of an access point: its beams, and all their branches.

A beam splits into a transmitted and a reflected part at each wall. Its elevation bins branch off to
the next storey where they meet a slab or a void, and upwards where they meet a furniture top. Weak
branches play Russian roulette, and the survivors carry the power of the rest.

Nothing here depends on the receivers, which is why a point reads the same in any batch.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doorwave_base import simd
from doorwave_base.kernels import i64, inline, kernel
from doorwave_base.simd import Vector
from simulator.propagation import beams, door_sets, pruning
from simulator.propagation.antennas import Source, azimuth_gain, elevation_gain
from simulator.propagation.door_sets import FREE, RULED_OUT, DoorSets
from simulator.propagation.elevation_bins import BINS, MAX_SLOPE, Elevations, heights, passes, phase
from simulator.propagation.floor_images import (
    MAX_DETOURS,
    MAX_STOREYS_AWAY,
    OFF_A_TOP,
    REFLECTED,
    UNREFLECTED,
    outlook_at,
)
from simulator.propagation.grids import column_and_row
from simulator.propagation.layout import FAR, Layout, region_before, share_along
from simulator.propagation.pruning import GOLDEN, Levels, Threshold
from simulator.propagation.slabs import LEVEL, SlabTables, coefficients, upright_row

FIRST_SIZE = 300_000  # beams; only the pages that get used cost anything
MAX_BEAMS = 1_000_000  # about 350 MB for each thread
MIN_FLARE = 1e-8  # a thinner sliver of a beam is rounding error
MAX_BRANCHES = 8  # more than any one step below adds to a tree
FLOOR, CEILING, TOP = range(3)


class RayTree(NamedTuple):
    beams: NDArray[np.void]
    power: NDArray[np.float32]  # (beam, elevation bin), against an isotropic source in free space
    doors: DoorSets
    used: NDArray[np.int64]  # the count of beams, and of those outdoors


class Limits(NamedTuple):
    launched: int  # directions
    reflections: int  # off walls, on one path
    threshold: Threshold
    busy: float  # the threshold rises as a tree grows past this many beams, which bounds its cost
    outdoors: bool  # whether beams that leave the building for good are wanted


class _Growth(NamedTuple):
    """All that the steps below share."""

    layout: Layout
    bins: Elevations
    slabs: SlabTables
    outlook: NDArray[np.float32]
    levels: Levels
    tree: RayTree


def empty_tree(size: int = FIRST_SIZE) -> RayTree:
    """Room for one tree after another."""
    power = np.empty((size, BINS), np.float32)
    doors = door_sets.empty_door_sets(2 * size)
    return RayTree(np.empty(size, beams.BEAM), power, doors, np.zeros(2, np.int64))


def grow(
    layout: Layout,
    bins: Elevations,
    slabs: SlabTables,
    outlook: NDArray[np.float32],
    source: Source,
    limits: Limits,
    tree: RayTree,
) -> RayTree:
    """Fill `tree` with a source's beams, or a larger tree if they outgrow it."""
    while True:
        tree.used[:] = 0
        door_sets.clear(tree.doors)
        growth = _Growth(
            layout, bins, slabs, outlook, pruning.empty_levels(layout, bins.banks), tree
        )
        if _grow(growth, source, limits):
            return tree
        if len(tree.beams) < MAX_BEAMS:
            tree = empty_tree(min(4 * len(tree.beams), MAX_BEAMS))
        else:
            limits = limits._replace(busy=min(limits.busy, MAX_BEAMS) / 2)


@inline
def _has_room(tree: RayTree, beams_needed: int) -> bool:
    room = len(tree.beams) - beams_needed
    return tree.used[0] <= room and tree.doors.used[0] <= 2 * room


@inline
def _copy(tree: RayTree, index: int) -> int:
    tree.beams[tree.used[0]] = tree.beams[index]
    tree.used[0] += 1
    return tree.used[0] - 1


@inline
def _launch(layout: Layout, bins: Elevations, source: Source, launched: int, tree: RayTree) -> None:
    has_ceiling = layout.floor_slabs[source.storey + 1] >= 0
    spread = math.tau / launched
    for bank in range(bins.banks):
        for place in range(BINS):
            sine = bins.sines[bank * BINS + place]
            tree.power[bank * launched, place] = elevation_gain(source.pattern, sine)
        upward = simd.load(tree.power, bank * launched)
        left_x, left_y = math.cos(GOLDEN * spread), math.sin(GOLDEN * spread)  # along no wall
        for direction in range(launched):
            right_x, right_y, angle = left_x, left_y, (direction + 1 + GOLDEN) * spread
            left_x, left_y = math.cos(angle), math.sin(angle)
            index = bank * launched + direction
            beam = tree.beams[index]
            beam["x"], beam["y"], beam["storey"] = source.x, source.y, source.storey
            beams.set_sides(beam, (right_x, right_y, left_x, left_y))
            beams.start_at(beam, (beam["ux"], beam["uy"], 0.0))
            beam["launch_height"] = source.z - source.storey * layout.height
            beam["period"] = 2 * layout.height if has_ceiling else FAR
            beam["skipped"] = beam["settled"] = 0
            beam["leaves"] = beam["parent"] = -1
            beam["doors"] = beam["reflections"] = beam["crossings"] = beam["outdoors"] = 0
            beam["family"], beam["bank"], beam["power"] = UNREFLECTED, bank, index
            beam["draw"] = pruning.next_draw(0.0, index + 1.0)
            around = azimuth_gain(source.pattern, beam["ux"], beam["uy"])
            simd.store(tree.power, index, max(upward * around, source.pattern.floor))
    tree.used[0] = bins.banks * launched


@inline
def _step_length(layout: Layout) -> float:
    """A stretch in which no bin meets more than one slab."""
    return layout.height / MAX_SLOPE


@inline
def _advance(layout: Layout, tree: RayTree, index: int) -> None:
    """Run a beam to its next piece. The parts that go elsewhere become beams of their own."""
    beam = tree.beams[index]
    whole, kept = beams.sides_of(beam), beams.find_stop(layout, beam)
    if kept != whole:
        for side in range(2):
            rest = (*whole[:2], *kept[:2]) if side == 0 else (*kept[2:], *whole[2:])
            if rest[0] * rest[3] - rest[1] * rest[2] > MIN_FLARE:
                part = tree.beams[_copy(tree, index)]
                beams.set_sides(part, rest)
                part["draw"] = pruning.next_draw(np.float64(beam["draw"]), 2.0 * side - 1)
        beams.set_sides(beam, kept)
        beams.measure(beam)
    beam["region"] = region_before(layout, i64(beam["hits"]), beam["ux"], beam["uy"])
    # Over a void or a top it goes a step at a time, so that bins which leave stop lighting what
    # lies further on.
    step = _step_length(layout)
    beam["cut"] = beam["region"] != 0 and beam["stop"] - beam["start"] > 1.5 * step
    if beam["cut"]:
        beams.stop_at(beam, beams.line_across(beam, beam["start"] + step))
        beams.measure(beam)


@inline
def _outlook(growth: _Growth, beam: np.void, more_crossings: int, length: float) -> Vector:
    """Each bin's expected gain further on. Each crossing or top spares it one bounce's loss."""
    spared = beam["crossings"] + (beam["family"] >= OFF_A_TOP) + more_crossings
    return outlook_at(growth.outlook, spared, length, i64(beam["bank"]))


@inline
def _face_patch(layout: Layout, beam: np.void) -> int:
    """The patch of wall that a beam hits. The one on its other face differs in the lowest bit."""
    piece, stop = layout.pieces[beam["hits"]], beam["stop"]
    along = share_along(piece, beam["x"] + stop * beam["ux"], beam["y"] + stop * beam["uy"])
    patch = piece["first_patch"] + int(along * (piece["patches"] - 1e-6))
    return 2 * patch + (beam["ux"] * piece["nx"] + beam["uy"] * piece["ny"] > 0)


@inline
def _floor_patch(growth: _Growth, beam: np.void, storey: int, length: float) -> int:
    grid = growth.layout.floor_patches
    x, y = beam["x"] + length * beam["ux"], beam["y"] + length * beam["uy"]
    column, row = column_and_row(grid, x, y)
    return growth.levels.first_floor_patch + (storey * grid.rows + row) * grid.columns + column


@inline
def _branch(tree: RayTree, index: int, power: Vector, chance: float, draw: float) -> int:
    """A child of a beam, which survived with probability `chance`, and makes up for the odds."""
    row = _copy(tree, index)
    child = tree.beams[row]
    child["parent"], child["power"] = index, row
    child["draw"] = draw / chance  # uniform again, among the survivors
    simd.store(tree.power, row, power * (1 / chance))
    return row


@inline
def _end_among_slabs(layout: Layout, beam: np.void) -> float:
    """Where a beam stops, or else where it leaves the building's box."""
    if beam["hits"] >= 0:
        return np.float64(beam["stop"])
    grid = layout.grid
    x = grid.x + (grid.width * grid.columns if beam["ux"] > 0 else 0.0)
    y = grid.y + (grid.depth * grid.rows if beam["uy"] > 0 else 0.0)
    return min((x - beam["x"]) / beam["ux"], (y - beam["y"]) / beam["uy"], FAR)


@inline
def _leave_storey(layout: Layout, source_storey: int, child: np.void, storey: int) -> None:
    """Move a beam through a slab. Its floor and ceiling swap, which is half a period."""
    child["storey"], child["period"] = storey, 2 * layout.height
    child["crossings"] += 1
    child["launch_height"] += layout.height
    detours = (child["crossings"] - abs(storey - source_storey)) // 2
    if detours:
        child["family"] = REFLECTED + detours


@inline
def _may_enter(layout: Layout, source_storey: int, beam: np.void, storey: int) -> bool:
    away = abs(storey - source_storey)
    exists = 0 <= storey < len(layout.floor_slabs) - 1 and away <= MAX_STOREYS_AWAY
    return exists and beam["crossings"] < away + 2 * MAX_DETOURS and beam["family"] < OFF_A_TOP


@inline
def _meet_level_sheets(
    growth: _Growth, source_storey: int, threshold: Threshold, index: int, power: Vector
) -> Vector:
    """Branch through floor and ceiling, and off a furniture top. Returns what stays in the beam.

    It goes in steps. All bins that meet a sheet during a step leave together, from its middle.
    """
    layout, tree, levels = growth.layout, growth.tree, growth.levels
    beam = tree.beams[index]
    region, storey, doors = layout.regions[beam["region"]], i64(beam["storey"]), i64(beam["doors"])
    bank = i64(beam["bank"])
    begin = np.float64(max(beam["start"], beam["settled"]))
    span = _end_among_slabs(layout, beam) - begin
    steps = math.ceil(max(span, 0.0) / _step_length(layout))
    top_mark, after = region["top"] / beam["period"], phase(growth.bins, beam, begin)
    for step in range(steps):
        if not _has_room(tree, MAX_BRANCHES):
            break
        middle, end = begin + span * (step + 0.5) / steps, begin + span * (step + 1) / steps
        before, after = after, phase(growth.bins, beam, end)
        width, ahead = 2 * beam["flare"] * middle, _outlook(growth, beam, 1, middle)
        if len(layout.floor_slabs) > 2:
            gain = simd.total(power * _outlook(growth, beam, 0, middle))
            share = span / steps / layout.floor_patches.width
            patch = _floor_patch(growth, beam, storey, middle)
            pruning.note(levels, patch, doors, gain * share, width)
        for sheet in (TOP, FLOOR, CEILING):
            arriving, target = power, storey
            if sheet == TOP:
                if region["top"] == 0:
                    continue
                through, back = coefficients(growth.slabs, i64(region["surface"]), LEVEL, bank)
                from_above = passes(before, after, -top_mark)
                either_way = max(from_above, passes(before, after, top_mark))
                power = simd.if_less(0.0, either_way, power * through, power)
                if beam["family"] > REFLECTED:
                    continue
                leaving, patch = arriving * from_above * back, i64(beam["patch"])
            else:
                is_open = region["open_floor"] if sheet == FLOOR else region["open_ceiling"]
                leaving = arriving * passes(before, after, 0.0 if sheet == FLOOR else 0.5)
                if is_open:
                    power = arriving - leaving
                target = storey - 1 if sheet == FLOOR else storey + 1
                if not _may_enter(layout, source_storey, beam, target):
                    continue
                if not is_open:
                    slab = layout.floor_slabs[max(storey, target)]
                    leaving *= coefficients(growth.slabs, slab, LEVEL, bank)[0]
                patch = _floor_patch(growth, beam, target, middle)
            gain = simd.total(leaving * ahead)
            if sheet != TOP:
                pruning.note(levels, patch, doors, gain, width)
            chance = pruning.survival(levels, tree.doors.sets, threshold, patch, doors, gain, beam)
            draw = pruning.next_draw(np.float64(beam["draw"]), step + 2 + sheet / 3)  # all differ
            if draw < chance:
                child = tree.beams[_branch(tree, index, leaving, chance, draw)]
                beams.start_at(child, beams.line_across(beam, middle))
                child["leaves"], child["settled"] = -1, end
                if sheet == TOP:
                    child["family"] = OFF_A_TOP + region["top_number"]
                    child["skipped"] = 2 * region["top"]
                else:
                    _leave_storey(layout, source_storey, child, target)
    return power


@inline
def _bands_met(growth: _Growth, beam: np.void) -> tuple[Vector, Vector, Vector, Vector, int]:
    """The shares of each bin that pass a piece, and that it reflects, whatever its door does.

    Then the further shares that pass when the door's leaf is away, and that the leaf reflects, and
    the door state in which the leaf is there. That is -1 if no door matters.
    """
    layout, piece = growth.layout, growth.layout.pieces[beam["hits"]]
    row = upright_row(beam["ux"] * piece["nx"] + beam["uy"] * piece["ny"])
    bank = i64(beam["bank"])
    no_leaf = off_leaf = simd.full(0.0)
    if piece["plain"] >= 0:
        through, back = coefficients(growth.slabs, i64(piece["plain"]), row, bank)
        return through, back, no_leaf, off_leaf, -1
    through, back, required = simd.full(1.0), simd.full(0.0), -1
    z = heights(growth.bins, beam, np.float64(beam["stop"]))
    for number in range(piece["first_band"], piece["last_band"]):
        band = layout.bands[number]
        inside = simd.if_less(z, band["bottom"], 0.0, simd.if_less(z, band["top"], 1.0, 0.0))
        passed, reflected = coefficients(growth.slabs, i64(band["surface"]), row, bank)
        if band["required"] >= 0:
            state = door_sets.standing(growth.tree.doors, i64(beam["doors"]), i64(band["required"]))
            if state == RULED_OUT:
                continue
            if state == FREE:
                required = i64(band["required"])
                no_leaf, off_leaf = inside * (1.0 - passed), inside * reflected
                reflected = simd.full(0.0)
        through = simd.if_less(0.0, inside, passed, through)
        back += inside * reflected
    return through, back, no_leaf, off_leaf, required


@inline
def _meet_piece(
    growth: _Growth, limits: Limits, threshold: Threshold, index: int, power: Vector
) -> None:
    """Branch through a piece and off it: once for any door state, and once for its own door."""
    tree, levels, beam = growth.tree, growth.levels, growth.tree.beams[index]
    through, back, no_leaf, off_leaf, required = _bands_met(growth, beam)
    face, width = i64(beam["patch"]), 2 * beam["flare"] * beam["stop"]
    ahead = _outlook(growth, beam, 0, np.float64(beam["stop"]))
    # A branch that starts in a void may fall through it unharmed, so it is judged as if it will.
    region = growth.layout.regions[beam["region"]]
    in_void = i64(region["open_floor"] | region["open_ceiling"])
    at_best = _outlook(growth, beam, in_void, np.float64(beam["stop"]))
    for way in range(2 if required < 0 else 4):
        reflects, doors = way & 1, i64(beam["doors"])
        if way < 2:
            leaving = power * (back if reflects else through)
        else:
            leaving = power * (off_leaf if reflects else no_leaf)
        gain = simd.total(leaving * ahead)
        if gain == 0 or (reflects and beam["reflections"] >= limits.reflections):
            continue
        if way >= 2:
            doors = door_sets.with_state(tree.doors, doors, required if reflects else required ^ 1)
        patch = face if reflects else face ^ 1
        if not reflects:
            pruning.note(levels, patch, doors, gain, width)
        gain = simd.total(leaving * at_best)
        chance = pruning.survival(levels, tree.doors.sets, threshold, patch, doors, gain, beam)
        draw = pruning.next_draw(np.float64(beam["draw"]), way * 0.4)  # all differ, as above
        # Leaving these out changes nothing above, so points indoors read the same either way.
        outdoors = growth.layout.pieces[beam["hits"]]["outer_faces"] >> (patch & 1) & 1
        if draw < chance and (limits.outdoors or not outdoors):
            tree.used[1] += outdoors
            child = tree.beams[_branch(tree, index, leaving, chance, draw)]
            beams.start_at(child, beams.stop_line(beam))
            child["leaves"], child["doors"] = beam["hits"], doors
            child["outdoors"] = outdoors
            if reflects:
                beams.mirror(child)
                child["reflections"] += 1
                child["family"] = max(beam["family"], REFLECTED)


@inline
def _advance_all(growth: _Growth, first: int) -> bool:
    """Run the beams from `first` on to their pieces, and count the power that they bring there."""
    layout, tree, index = growth.layout, growth.tree, first
    while index < tree.used[0]:  # the parts that `_advance` splits off join the end
        if not _has_room(tree, MAX_BRANCHES):
            return False
        _advance(layout, tree, index)
        beam = tree.beams[index]
        if beam["hits"] >= 0:
            beam["patch"] = _face_patch(layout, beam)
        if beam["hits"] >= 0 and not beam["cut"]:
            ahead = _outlook(growth, beam, 0, np.float64(beam["stop"]))
            gain = simd.total(simd.load(tree.power, beam["power"]) * ahead)
            width = 2 * beam["flare"] * beam["stop"]
            pruning.note(growth.levels, i64(beam["patch"]), i64(beam["doors"]), gain, width)
        index += 1
    return True


@kernel
def _grow(growth: _Growth, source: Source, limits: Limits) -> bool:
    """Fill the tree, unless it overflows.

    It goes breadth first, so that strong beams are counted before weak ones are judged.
    """
    layout, tree = growth.layout, growth.tree
    if not _has_room(tree, limits.launched * growth.bins.banks):
        return False
    _launch(layout, growth.bins, source, limits.launched, tree)
    first = 0
    while first < tree.used[0]:
        if not _advance_all(growth, first):
            return False
        last = tree.used[0]
        rise = 1 + ((last - tree.used[1]) / limits.busy) ** 2
        threshold = Threshold(limits.threshold.relative * rise, limits.threshold.absolute * rise)
        for index in range(first, last):
            beam = tree.beams[index]
            if beam["outdoors"]:
                continue
            power = simd.load(tree.power, beam["power"])
            if beam["region"] or len(layout.floor_slabs) > 2:
                power = _meet_level_sheets(growth, source.storey, threshold, index, power)
            if not _has_room(tree, MAX_BRANCHES):
                return False
            if beam["cut"]:
                onward = tree.beams[_branch(tree, index, power, 1.0, np.float64(beam["draw"]))]
                beams.start_at(onward, beams.stop_line(beam))
                onward["leaves"] = -1
            elif beam["hits"] >= 0:
                _meet_piece(growth, limits, threshold, index, power)
        first = last
    return True
