"""The positions that are scored, and how likely each is before any scan."""

import numpy as np
from numpy.typing import NDArray

from localization.joint.prior import Prior
from localization.joint.process import Sites
from localization.joint.spots import nearest

REACH = 1.1  # of the survey beyond its spots, in spacings
BANDWIDTH = 0.55  # of the density of spots
FINEST_STEP = 0.25
MIN_SHARE = 0.08  # of a place, for a zone to get a cell there
MAX_LINKS = 4_000_000  # cells times access points


def lattice(spots: NDArray[np.float64], access_points: int) -> NDArray[np.float64]:
    """A square grid of (x, y, floor) round the spots, as fine as memory allows."""
    step = FINEST_STEP
    while True:
        span = np.arange(-np.ceil(REACH / step), np.ceil(REACH / step) + 1)
        around = np.stack(np.meshgrid(span, span, [0]), axis=-1).reshape(-1, 3)
        around = around[np.hypot(*around[:, :2].T) * step <= REACH]
        nodes = (np.round(spots / [step, step, 1])[:, None] + around).reshape(-1, 3)
        nodes = nodes[np.lexsort(nodes.T)]
        nodes = nodes[np.r_[True, (nodes[1:] != nodes[:-1]).any(axis=1)]]
        excess = len(nodes) * access_points / MAX_LINKS
        if excess <= 1 or step >= 1:
            return nodes * [step, step, 1]
        step = min(step * max(np.sqrt(excess), 1.1), 1)


def indoors(prior: Prior, spots: NDArray[np.float64], access_points: int) -> NDArray[np.float64]:
    """The plan's own points, and a lattice round any spots that lie off it."""
    inside = np.column_stack([prior.xy, prior.floor])
    strays = spots[prior.reader(spots).sum(axis=1) == 0]
    if not len(strays):
        return inside
    outside = lattice(strays, access_points)
    return np.concatenate([inside, outside[nearest(outside, inside, 1)[0][:, 0] > prior.step]])


def spot_density(places: NDArray[np.float64], spots: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.exp(-(nearest(places, spots, 10)[0] ** 2) / (2 * BANDWIDTH**2)).sum(axis=1)


def split_by_zone(
    places: NDArray[np.float64], spots: Sites
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    """A cell for each zone that a place may lie in, since a wall can be anywhere between spots.

    Returns each cell's place, its zone, and that zone's share of the place.
    """
    distance, spot = nearest(places, spots.place, 6)
    weight = np.exp((distance[:, :1] ** 2 - distance**2) / (2 * BANDWIDTH**2))
    zone = spots.zone[spot]
    same = zone[:, :, None] == zone[:, None]
    share = np.einsum("pij,pj->pi", same, weight) / weight.sum(axis=1, keepdims=True)
    first = same.argmax(axis=2) == np.arange(zone.shape[1])
    place, rank = np.nonzero(first & (share >= MIN_SHARE))
    return place, zone[place, rank], share[place, rank]
