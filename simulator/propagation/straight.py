"""One straight ray in three dimensions: the direct ray, or a leg of a diffracted path."""

import math

from doorwave_base.kernels import i64, inline
from simulator.propagation.layout import FAR, Layout, next_piece, region_before
from simulator.propagation.paths import Paths, add_factor
from simulator.propagation.slabs import SlabTables, transmission

Point = tuple[float, float, float]


@inline
def _storey_at(layout: Layout, z: float) -> int:
    return int(min(max(z / layout.height, 0.0), len(layout.floor_slabs) - 2.0))


@inline
def pass_through(
    layout: Layout, slabs: SlabTables, a: Point, b: Point, min_share: float, found: Paths
) -> tuple[float, int, int]:
    """The share of power that gets from `a` to `b`, and the sheets and the floor slabs in the way.

    Under `min_share` it gives up, and the share is 0. A door's leaf counts as away, and adds a
    factor to `found`.
    """
    dx, dy, dz = b[0] - a[0], b[1] - a[1], b[2] - a[2]
    length = max(math.sqrt(dx * dx + dy * dy), 1e-12)  # in the plan
    line, slope = (a[0], a[1], dx / length, dy / length), dz / length
    flatness = 1 / math.sqrt(1 + slope * slope)
    uz = slope * flatness
    storey, last = _storey_at(layout, a[2]), _storey_at(layout, b[2])
    share, sheets, floor_slabs, start, index = 1.0, 0, 0, 0.0, -1
    while share > min_share:
        z = a[2] - storey * layout.height  # of the ray's start, above this storey's floor
        stop = length if storey == last else (layout.height * (last > storey) - z) / slope
        # A region is known by the piece that ends it, which may lie beyond the ray's own end.
        limit = FAR if len(layout.regions) > 1 else stop
        index, distance = next_piece(layout, storey, line, start, limit, index)
        region = layout.regions[region_before(layout, index, line[2], line[3])]
        z_start, z_end = z + slope * start, z + slope * min(distance, stop)
        if region["top"] > 0 and (z_start > region["top"]) != (z_end > region["top"]):
            share *= transmission(slabs, i64(region["surface"]), uz, uz, True)
            sheets += 1

        if distance < stop:
            piece, start = layout.pieces[index], distance
            cos = (line[2] * piece["nx"] + line[3] * piece["ny"]) * flatness
            for number in range(piece["first_band"], piece["last_band"]):
                band = layout.bands[number]
                if band["bottom"] <= z_end < band["top"]:
                    passed = transmission(slabs, i64(band["surface"]), cos, uz, False)
                    if band["required"] >= 0:
                        add_factor(found, i64(band["required"] ^ 1), passed)
                    else:
                        share *= passed
                        sheets += 1
        elif storey == last:
            return share, sheets + floor_slabs, floor_slabs
        else:
            rising = last > storey
            if not (region["open_ceiling"] if rising else region["open_floor"]):
                share *= transmission(slabs, layout.floor_slabs[storey + rising], uz, uz, True)
                floor_slabs += 1
            storey, start, index = storey + (1 if rising else -1), stop, -1
    return 0.0, sheets + floor_slabs, floor_slabs
