"""The Gaussian process that carries the survey's residuals about the mean model to every cell.

All access points share one covariance. For positions d spacings and n floors apart it is

    k = shadowing exp(-d / shadowing_length - floor_decay n)
      + zone exp(-d / zone_length)   if both are in one zone
      + nugget                       if they are the same point
      + POWER_VARIANCE_DB2

The first term is Gudmundson's model of shadowing, and the nugget is small-scale fading.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dposv
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from doorwave_base.arrays import median_split
from doorwave_base.kernels import blocks
from localization.joint.neighbours import Positions, nearest

POWER_VARIANCE_DB2 = 9.0  # the mean model may be 3 dB off for a whole access point
PATCHES, PATCH_POINTS = 48, 56  # the sample that is fitted: some 2,700 levels for six parameters
MAX_TILE_POINTS = 500  # no system is much larger, so time grows in step with the survey
MARGIN_POINTS = 24  # each point's neighbours join its tile: two rings, which screen the rest
FLOOR_GAP = 1.5  # spacings; a patch or a margin reaches the floors above and below
CELLS_PER_BLOCK = 1000  # keeps the cross-covariance in cache


class KrigingCovariance(NamedTuple):
    """Variances in dB², and lengths in spacings."""

    shadowing: float
    shadowing_length: float
    zone: float
    zone_length: float
    nugget: float
    floor_decay: float


# A log-normal prior, which decides only in small surveys: 4 dB of shadowing, and 4 dB more by room.
PRIOR_MEDIAN = KrigingCovariance(16.0, 2.0, 16.0, 10.0, 1.0, 1.2)
PRIOR_LOG_SD = np.array([1.5, 1.0, 2.0, 1.0, 1.0, 0.5])


class ZonedPositions(NamedTuple):
    position: Positions
    zone: NDArray[np.int64]

    def take(self, rows: NDArray[np.int64]) -> Self:
        return type(self)(self.position[rows], self.zone[rows])


def _separation(a: ZonedPositions, b: ZonedPositions) -> NDArray[np.float32]:
    """Distance, floors apart, and whether the zone is the same: each (a, b)."""
    distance = cdist(a.position[:, :2], b.position[:, :2])
    floors = np.abs(a.position[:, 2, None] - b.position[:, 2])
    return np.array([distance, floors, a.zone[:, None] == b.zone], np.float32)


def _spatial_terms(
    k: KrigingCovariance, separation: NDArray[np.float32]
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    distance, floors, same_zone = separation
    shadowing = k.shadowing * np.exp(-distance / k.shadowing_length - k.floor_decay * floors)
    return shadowing, k.zone * same_zone * np.exp(-distance / k.zone_length)


def _covariance(k: KrigingCovariance, a: ZonedPositions, b: ZonedPositions) -> NDArray[np.float32]:
    """(a, b), without the nugget."""
    shadowing, zone = _spatial_terms(k, _separation(a, b))
    return shadowing + zone + POWER_VARIANCE_DB2


def fit_covariance(
    points: ZonedPositions, residual: NDArray[np.float32], noise: NDArray[np.float32]
) -> KrigingCovariance:
    """The most probable covariance, from patches of neighbours that heard one access point."""
    links = np.argwhere(np.isfinite(residual))
    size = min(PATCH_POINTS, len(residual))
    count = min(PATCHES, -(-len(links) // size))
    separation = np.zeros((3, count, size, size), np.float32)
    value, used = np.zeros((2, count, size))
    diagonal = np.ones((count, size))  # a short patch is padded with independent zeros
    for patch, (centre, ap) in enumerate(np.random.default_rng(0).choice(links, count, False)):
        rows = np.flatnonzero(np.isfinite(residual[:, ap]))
        rows = rows[
            nearest(points.position[[centre]], points.position[rows], size, FLOOR_GAP)[1][0]
        ]
        n = len(rows)
        separation[:, patch, :n, :n] = _separation(points.take(rows), points.take(rows))
        value[patch, :n] = residual[rows, ap]
        diagonal[patch, :n] = noise[rows, ap]
        used[patch, :n] = 1
    used_pairs = used[:, :, None] * used[:, None]
    distance, floors, _ = separation

    def negative_log_posterior(logs: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        """With its gradient: equations 5.8 and 5.9 of Rasmussen and Williams (2006)."""
        k = KrigingCovariance(*np.exp(logs).tolist())
        shadowing, zone = _spatial_terms(k, separation)
        matrix = (shadowing + zone + POWER_VARIANCE_DB2) * used_pairs
        matrix += np.eye(size) * (diagonal + k.nugget * used)[:, None]
        inverse = np.linalg.inv(matrix)
        alpha = inverse @ value[..., None]
        by_entry = (inverse - alpha * alpha.transpose(0, 2, 1)) * used_pairs / 2
        by_shadowing, by_zone = by_entry * shadowing, by_entry * zone
        gradient = [
            by_shadowing.sum(),
            np.vdot(by_shadowing, distance) / k.shadowing_length,
            by_zone.sum(),
            np.vdot(by_zone, distance) / k.zone_length,
            np.einsum("pii", by_entry).sum() * k.nugget,
            -np.vdot(by_shadowing, floors) * k.floor_decay,
        ]
        z = (logs - np.log(PRIOR_MEDIAN)) / PRIOR_LOG_SD
        total = np.vdot(alpha, value) + np.linalg.slogdet(matrix)[1].sum() + z @ z
        return total / 2, gradient + z / PRIOR_LOG_SD

    start = np.log(PRIOR_MEDIAN)
    best = minimize(
        negative_log_posterior,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=np.column_stack([start - 4, start + 4]),  # keeps the matrices well conditioned
        options={"maxfun": 25, "ftol": 1e-4},
    )
    return KrigingCovariance(*np.exp(best.x).tolist())


def krige(
    k: KrigingCovariance,
    points: ZonedPositions,
    residual: NDArray[np.float32],
    noise: NDArray[np.float32],
    cells: ZonedPositions,
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The residual (cell, access point), and its variance (cell,) for a link heard all round.

    Equations 2.25 and 2.26 of Rasmussen and Williams (2006), on one tile of the survey at a time.
    """
    mean = np.empty((len(cells.position), residual.shape[1]), np.float32)
    variance = np.empty(len(mean), np.float32)
    for rows, its_cells in _tiles(points.position, cells.position):
        tile = points.take(rows)
        matrix = _covariance(k, tile, tile).astype(float) + k.nugget * np.eye(len(rows))
        heard = np.isfinite(residual[rows])
        alpha = np.zeros(heard.shape, np.float32)
        for ap in np.flatnonzero(heard.any(axis=0)):
            at = np.flatnonzero(heard[:, ap])
            system = matrix[at][:, at]
            system.flat[:: len(at) + 1] += noise[rows[at], ap]
            alpha[at, ap] = dposv(system.T, residual[rows[at], ap], overwrite_a=True)[1]
        inverse = np.linalg.inv(matrix + np.diag(noise[rows].min(axis=1))).astype(np.float32)
        for block in blocks(len(its_cells), CELLS_PER_BLOCK):
            cross = _covariance(k, cells.take(its_cells[block]), tile)
            explained = np.einsum("cp,cp->c", cross @ inverse, cross)
            mean[its_cells[block]] = cross @ alpha
            variance[its_cells[block]] = matrix[0, 0] - explained
    return mean, np.maximum(variance, k.nugget)


def _tiles(
    points: Positions, cells: Positions
) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64]]]:
    """Each tile's reference points with a margin, and the cells that are nearest to the tile."""
    nearest_point = nearest(cells, points, 1)[1][:, 0]
    around = nearest(points, points, MARGIN_POINTS, FLOOR_GAP)[1]
    for core in median_split(points, MAX_TILE_POINTS):
        yield np.unique(around[core]), np.flatnonzero(np.isin(nearest_point, core))
