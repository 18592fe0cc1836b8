"""How like a burst is to the fingerprints round each cell, as a nearest neighbour method sees it.

The map smooths the survey, and its likelihood assumes a form for the errors. This term does
neither, so it steadies the answer where a real site departs from the model, and it recognizes a
scan that nearly repeats one of the survey's. With x the burst's signal strengths and y_j those of
reference point j,

    overlap_j = Σ_a min(x_a, y_ja) / √(Σ_a x_a  Σ_a u_a y_ja)
    S(c) = Σ_j share(c, j) / (MAX_OVERLAP - overlap_j)⁴

The overlap is Ochiai's coefficient, and the shares average the reference points nearest to cell c.
For an access point that the burst heard, u is 1. For another it is the share of the reference
points that did not hear it either: to miss one that is heard everywhere says nothing of position.
"""

from typing import Any

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from doorwave_base.kernels import fast_inline
from localization.joint.cell_map import CellMap, Floats
from localization.joint.queries import Queries

MAX_OVERLAP = 1.02  # over 1, so that a perfect match is not infinitely likely; empirical


def strength_of(above_zero_db: Any) -> Any:
    """A reading as a positive number that favours strong signals, as "powed" fingerprints do.

    The power of 1.5 lies between the 1 and the e of Torres-Sospedra et al. (2015).
    """
    positive = np.maximum(above_zero_db, np.float32(0))
    return positive * np.sqrt(positive)


_strength_of = fast_inline(strength_of)


@fast_inline
def compare_with_points(
    cells: CellMap,
    queries: Queries,
    q: int,
    heard: NDArray[np.int64],
    similarity: Floats,
    point_total: Floats,
) -> None:
    """Set `similarity` to each reference point's term of S, before its share."""
    for j in range(len(similarity)):
        similarity[j] = 0
        point_total[j] = cells.unheard_strength[j]
    total = f32(0)
    for a in heard:
        level = queries.level_dbm[q, a] - queries.gain_prior[q, 0]
        strength = queries.heard[q, a] * _strength_of(level - cells.zero_strength_dbm[a])
        weight, surveyed = cells.ap_weight[a], cells.point_strength[a]
        total += weight * strength
        rest_of_weight = weight * cells.coverage[a]
        for j in range(len(similarity)):
            similarity[j] += weight * min(strength, surveyed[j])
            point_total[j] += rest_of_weight * surveyed[j]
    for j in range(len(similarity)):
        overlap = similarity[j] / np.sqrt(total * point_total[j] + f32(1e-9))
        similarity[j] = f32(1) / (f32(MAX_OVERLAP) - overlap) ** 4


@fast_inline
def cell_similarity(cells: CellMap, c: int, similarity: Floats) -> f32:
    """S(c), from what `compare_with_points` found."""
    points, shares = cells.near_point[np.uint64(c)], cells.near_share[np.uint64(c)]
    total = f32(0)
    for rank in range(len(points)):
        total += shares[rank] * similarity[np.uint64(points[rank])]
    return total
