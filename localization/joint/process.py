"""The Gaussian process that carries the survey's departures from the trend to every cell."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dposv
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from doorwave_base.kernels import blocks
from localization.joint.spots import nearest

PATCH_SPOTS, PATCHES = 56, 48  # the sample on which the covariance is fitted
TILE_SPOTS = 500  # no system is much larger, so time grows in step with the survey


class Covariance(NamedTuple):
    """Variances in dB^2, and lengths in survey spacings."""

    clutter: float
    clutter_length: float
    zone: float
    zone_length: float
    nugget: float
    floor_fade: float
    """The correlation falls by e to this power with each floor."""


USUAL = Covariance(16.0, 2.0, 16.0, 10.0, 1.0, 1.2)
DEFAULT_LOG_SD = np.array([1.5, 1.0, 2.0, 1.0, 1.0, 0.5])
OFFSET_VARIANCE = 9.0  # of an access point's power


class Sites(NamedTuple):
    place: NDArray[np.float64]
    zone: NDArray[np.int64]

    def take(self, rows: NDArray[np.int64]) -> "Sites":
        return Sites(self.place[rows], self.zone[rows])


def _separation(a: Sites, b: Sites) -> NDArray[np.float32]:
    """Distance, floors apart, and whether the zone is the same: each (a, b)."""
    floors = np.abs(a.place[:, 2, None] - b.place[:, 2])
    same = a.zone[:, None] == b.zone
    return np.array([cdist(a.place[:, :2], b.place[:, :2]), floors, same], np.float32)


def _parts(kind: Covariance, separation: NDArray[np.float32]) -> tuple[NDArray[np.float32], ...]:
    distance, floors, same = separation
    clutter = kind.clutter * np.exp(-distance / kind.clutter_length - kind.floor_fade * floors)
    return clutter, kind.zone * same * np.exp(-distance / kind.zone_length)


def _between(kind: Covariance, a: Sites, b: Sites) -> NDArray[np.float32]:
    clutter, zone = _parts(kind, _separation(a, b))
    return clutter + zone + OFFSET_VARIANCE


def fit_covariance(
    spots: Sites, residual: NDArray[np.float32], noise: NDArray[np.float32]
) -> Covariance:
    """The most probable covariance, from patches of neighbouring spots that heard one link."""
    heard = np.argwhere(np.isfinite(residual))
    size = min(PATCH_SPOTS, len(residual))
    count = min(PATCHES, -(-len(heard) // size))
    separation = np.zeros((3, count, size, size), np.float32)
    value, used = np.zeros((2, count, size))
    diagonal = np.ones((count, size))
    for patch, (centre, link) in enumerate(np.random.default_rng(0).choice(heard, count, False)):
        rows = np.flatnonzero(np.isfinite(residual[:, link]))
        rows = rows[nearest(spots.place[[centre]], spots.place[rows], size, storey=1.5)[1][0]]
        n = len(rows)
        separation[:, patch, :n, :n] = _separation(spots.take(rows), spots.take(rows))
        value[patch, :n], diagonal[patch, :n] = residual[rows, link], noise[rows, link]
        used[patch, :n] = 1
    pairs, eye = used[:, :, None] * used[:, None], np.eye(size)

    def cost(logs: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        kind = Covariance(*np.exp(logs).tolist())
        clutter, zone = _parts(kind, separation)
        matrix = (clutter + zone + OFFSET_VARIANCE) * pairs
        matrix += eye * (diagonal + kind.nugget * used)[:, None]
        inverse = np.linalg.inv(matrix)
        alpha = inverse @ value[..., None]
        slope = (inverse - alpha * alpha.transpose(0, 2, 1)) * pairs / 2
        by_clutter, by_zone = slope * clutter, slope * zone
        gradient = [
            by_clutter.sum(),
            np.vdot(by_clutter, separation[0]) / kind.clutter_length,
            by_zone.sum(),
            np.vdot(by_zone, separation[0]) / kind.zone_length,
            np.einsum("pii", slope).sum() * kind.nugget,
            -np.vdot(by_clutter, separation[1]) * kind.floor_fade,
        ]
        unusual = (logs - np.log(USUAL)) / DEFAULT_LOG_SD
        total = np.vdot(alpha, value) + np.linalg.slogdet(matrix)[1].sum() + unusual @ unusual
        return total / 2, gradient + unusual / DEFAULT_LOG_SD

    start = np.log(USUAL)
    bounds, options = np.column_stack([start - 4, start + 4]), {"maxfun": 25, "ftol": 1e-4}
    best = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return Covariance(*np.exp(best.x).tolist())


def krige(
    kind: Covariance,
    spots: Sites,
    residual: NDArray[np.float32],
    noise: NDArray[np.float32],
    cells: Sites,
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The residual (cell, access point), and its variance (cell,) for a link heard all round."""
    mean = np.empty((len(cells.place), residual.shape[1]), np.float32)
    variance = np.empty(len(mean), np.float32)
    for rows, served in _tiles(spots.place, cells.place):
        tile = spots.take(rows)
        matrix = _between(kind, tile, tile).astype(float) + kind.nugget * np.eye(len(rows))
        heard = np.isfinite(residual[rows])
        alpha = np.zeros(heard.shape, np.float32)
        for link in np.flatnonzero(heard.any(axis=0)):
            at = np.flatnonzero(heard[:, link])
            system = matrix[at][:, at]
            system.flat[:: len(at) + 1] += noise[rows[at], link]
            alpha[at, link] = dposv(system.T, residual[rows[at], link], overwrite_a=True)[1]
        usual_noise = noise[rows].min(axis=1)
        inverse = np.linalg.inv(matrix + np.diag(usual_noise)).astype(np.float32)
        for block in blocks(len(served), 1000):
            cross = _between(kind, cells.take(served[block]), tile)
            mean[served[block]] = cross @ alpha
            variance[served[block]] = matrix[0, 0] - np.einsum("cs,cs->c", cross @ inverse, cross)
    return mean, np.maximum(variance, kind.nugget)


def _tiles(
    spots: NDArray[np.float64], cells: NDArray[np.float64]
) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64]]]:
    """Halve the survey until it is small. Yields a tile's spots, with a margin, and its cells."""
    home = nearest(cells, spots, 1)[1][:, 0]
    around = nearest(spots, spots, 24, storey=1.5)[1]
    pending = [np.arange(len(spots))]
    while pending:
        core = pending.pop()
        if len(core) <= TILE_SPOTS:
            yield np.unique(around[core]), np.flatnonzero(np.isin(home, core))
        else:
            axis = np.ptp(spots[core], axis=0).argmax()
            pending += np.array_split(core[spots[core, axis].argsort()], 2)
