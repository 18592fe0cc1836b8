"""Cells are the positions that are scored. This lays them out and gives each its prior."""

import numpy as np
from numpy.typing import NDArray

from doorwave_base.arrays import distinct_rows
from localization.joint.kriging import ZonedPositions
from localization.joint.neighbours import Positions, nearest
from localization.joint.prior import Prior

REACH = 1.1  # spacings round each reference point, which bridges one missing from a grid
BANDWIDTH = 0.55  # spacings; the narrowest Gaussian whose sum over a grid is flat
FINEST_STEP = 0.25  # spacings; rounding to it adds 0.1 spacings of error, well under the rest
FINEST_WALKED_STEP = 0.02  # of the radio range; a walk's spacing is far finer than any error
FAR_REACH = 0.5  # of the radio range: as far from a walked path as the map can be extrapolated
FAR_PRIOR = 0.2  # that a query is taken off those paths; empirical
GROUP_STEPS = 4  # the side of a group, which balances scoring groups against scoring cells
GRID_SAMPLE = 500  # nodes, which are ample to measure a grid's step
MIN_ZONE_SHARE = 0.08  # a zone less likely than this at a position gets no cell there
MAX_MAP_LINKS = 4_000_000  # cells times access points: a model of 70 MB
# A larger map is cross-validated on every other row and column of cells, to save time.
MAX_DRAFT_LINKS, MAX_DRAFT_CELLS = 600_000, 6000
FULL_DENSITY = 0.25  # of reference points; within a plan, this much counts as surveyed
UNSURVEYED_PRIOR = 0.1  # of the parts of a plan that the survey did not reach; empirical
MIN_REPEATED_SCANS = 3  # at a point that was marked and stood on, and not just passed
MARKED_PRIOR, PASSED_PRIOR = 0.02, 0.002  # that a query is taken at such a point; empirical


def lay_out(
    points: ZonedPositions,
    scan_count: NDArray[np.float32],
    surveyed: Positions,
    prior: Prior | None,
    aps: int,
    path_range: float,
    is_draft: bool,
) -> tuple[ZonedPositions, NDArray[np.float64], NDArray[np.int64]]:
    """The cells in order of floor, their log prior, and the cell of each of the `points`.

    Without a plan, people are near the `surveyed` positions, which may include held-out ones.
    With one, they are anywhere indoors. `path_range` is the radio range of a survey made of paths,
    which need not cover the site, and zero for any other. A large map's draft is coarser.
    """
    if prior is None and path_range * FAR_REACH > 2 * REACH:
        positions, density = _round_paths(points.position, scan_count, aps, path_range)
    elif prior is None:
        positions = _lattice(surveyed, aps)
        density = _density(positions, surveyed) + 1e-3
    else:
        positions = _indoors(prior, surveyed, aps)
        density = np.clip(_density(positions, surveyed) / FULL_DENSITY, UNSURVEYED_PRIOR, 1)
    if is_draft and len(positions) > min(MAX_DRAFT_LINKS / aps, MAX_DRAFT_CELLS):
        positions, density = _coarsen(positions, density)
    index, zone, share = _split_by_zone(positions, points)
    between = share * density[index]
    at_points = np.where(scan_count >= MIN_REPEATED_SCANS, MARKED_PRIOR, PASSED_PRIOR)
    log_prior = np.log(np.append(at_points / len(at_points), between / between.sum()))
    position = np.concatenate([points.position, positions[index]])
    order = position[:, 2].argsort(kind="stable")
    cells = ZonedPositions(position, np.append(points.zone, zone)).take(order)
    return cells, log_prior[order], order.argsort()[: len(at_points)]


def number_groups(cells: ZonedPositions) -> NDArray[np.int64]:
    """Each cell's group, in order of floor: the cells of one zone within one small square."""
    sample = cells.position[:: len(cells.position) // GRID_SAMPLE + 1]
    # On a grid, the twelfth nearest is two steps away. Cells split by zone make this a bit less.
    two_steps = np.median(nearest(sample, cells.position, 13)[0][:, -1])
    square = np.floor(cells.position[:, :2] / max(GROUP_STEPS * two_steps / 2, FINEST_STEP))
    return distinct_rows(np.column_stack([cells.position[:, 2], cells.zone, square]))[1]


def _coarsen(
    positions: Positions, density: NDArray[np.float64]
) -> tuple[Positions, NDArray[np.float64]]:
    """Merge each two by two nodes of a grid, unless a step would then exceed a spacing."""
    step = np.median(
        nearest(positions[:: len(positions) // GRID_SAMPLE + 1], positions, 2)[0][:, 1]
    )
    if 2 * step > 1:
        return positions, density
    corner = positions.min(axis=0) - [step / 2, step / 2, 0]  # so that no node lies on an edge
    square = distinct_rows(np.floor((positions - corner) / [2 * step, 2 * step, 1]))[1]
    sums = np.column_stack([np.bincount(square, axis) for axis in positions.T])
    return sums / np.bincount(square)[:, None], np.bincount(square, density).astype(float)


def _round_paths(
    points: Positions, scan_count: NDArray[np.float32], aps: int, radio_range: float
) -> tuple[Positions, NDArray[np.float64]]:
    """A fine grid along a survey's paths and a coarse one beyond them, with each node's prior."""
    near = _lattice(points, aps, finest_step=max(FINEST_STEP, FINEST_WALKED_STEP * radio_range))
    scale = np.array([1, 1, 0]) * radio_range * FAR_REACH / REACH + [0, 0, 1]
    far = _lattice(points / scale, aps) * scale
    distance = nearest(far, points, 1)[0][:, 0]
    far, distance = far[distance > REACH], distance[distance > REACH]
    # People are where the survey spent its time, but a path walked twice is not twice as likely.
    near_prior = np.sqrt(_density(near, points, scan_count) + 1e-3)
    far_prior = np.exp(-2 * distance / (radio_range * FAR_REACH))
    shares = (
        (1 - FAR_PRIOR) * near_prior / near_prior.sum(),
        FAR_PRIOR * far_prior / far_prior.sum(),
    )
    return np.concatenate([near, far]), np.concatenate(shares)


def _lattice(points: Positions, aps: int, finest_step: float = FINEST_STEP) -> Positions:
    """A square grid round the points, as fine as memory allows."""
    step = finest_step
    while True:
        span = np.arange(-np.ceil(REACH / step), np.ceil(REACH / step) + 1)
        disc = np.stack(np.meshgrid(span, span, [0]), axis=-1).reshape(-1, 3)
        disc = disc[np.hypot(*disc[:, :2].T) * step <= REACH]
        nodes = (np.round(points / [step, step, 1])[:, None] + disc).reshape(-1, 3)
        nodes = nodes[distinct_rows(nodes[:, ::-1])[0]]
        excess = len(nodes) * aps / MAX_MAP_LINKS
        if excess <= 1 or step >= 1:
            return nodes * [step, step, 1]
        step = min(step * max(np.sqrt(excess), 1.1), 1)


def _indoors(prior: Prior, points: Positions, aps: int) -> Positions:
    """The plan's own grid, and a lattice round any reference points that lie off it."""
    inside = np.column_stack([prior.xy, prior.floor])
    off_plan = points[prior.interpolator(points).sum(axis=1) == 0]
    if not len(off_plan):
        return inside
    outside = _lattice(off_plan, aps)
    return np.concatenate([inside, outside[nearest(outside, inside, 1)[0][:, 0] > prior.step]])


def _density(
    positions: Positions, points: Positions, weight: NDArray[np.float32] | None = None
) -> NDArray[np.float64]:
    """A Gaussian kernel density of the points. Beyond the nearest ten they add nothing."""
    distance, point = nearest(positions, points, 10)
    kernel = np.exp(-(distance**2) / (2 * BANDWIDTH**2))
    return (kernel if weight is None else kernel * weight[point]).sum(axis=1)


def _split_by_zone(
    positions: Positions, points: ZonedPositions
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    """A cell for each zone that a position may lie in, since a wall can be anywhere between points.

    Returns each cell's index into `positions`, its zone, and that zone's probability there.
    """
    distance, point = nearest(positions, points.position, 6)
    weight = np.exp((distance[:, :1] ** 2 - distance**2) / (2 * BANDWIDTH**2))
    zone = points.zone[point]
    same = zone[:, :, None] == zone[:, None]
    share = np.einsum("pij,pj->pi", same, weight) / weight.sum(axis=1, keepdims=True)
    first_of_its_zone = same.argmax(axis=2) == np.arange(zone.shape[1])
    index, rank = np.nonzero(first_of_its_zone & (share >= MIN_ZONE_SHARE))
    return index, zone[index, rank], share[index, rank]
