"""Log-distance path loss, with each access point's position fitted to the survey."""

import numpy as np
from numpy.typing import NDArray

from localization.joint.spots import Spots

FLOOR_LOSS_DB = 6.0
MAX_HEARD, MAX_UNHEARD = 192, 96  # spots in one access point's fit
# x, y, floor, power at unit distance, dB per neper of distance, log of the height above the phone
PRIOR_SD = np.array([5.0, 5.0, 1.0, 30.0, 4.0, 0.5])


def weakest_level(spots: Spots) -> float:
    """About the level, in dBm, at which access points stop being heard."""
    levels = spots.level[spots.heard > 0]
    unheard = 1 - levels.size / spots.level.size
    if unheard < 0.01:
        return min(float(levels.min()) - 5, -95.0)
    return float(np.percentile(levels, min(5, 10 * unheard)))


def audible(level: NDArray[np.float32], weakest: float) -> NDArray[np.float32]:
    """The mean of the readings that are heard, which cannot follow a level down for ever."""
    above = level - np.float32(weakest - 3)
    return level + (np.sqrt(above**2 + 30) - above) / 2


def _path_loss(
    source: NDArray[np.float32], places: NDArray[np.float32]
) -> tuple[NDArray[np.float32], ...]:
    """Levels (access point, place), and the terms that their derivatives share."""
    x, y, floor, power, slope, log_height = source.T[:, :, None]
    dx, dy, dz = places[..., 0] - x, places[..., 1] - y, places[..., 2] - floor
    height2 = np.exp(2 * log_height)
    distance2 = dx**2 + dy**2 + height2 * (1 + 6 * dz**2)
    floors, nepers = np.sqrt(dz**2 + 0.1), np.log(distance2) / 2
    level = power - slope * nepers - FLOOR_LOSS_DB * floors
    return level, dx, dy, dz, height2, slope / distance2, floors, nepers


def trend_at(source: NDArray[np.float32], places: NDArray[np.float64]) -> NDArray[np.float32]:
    """(place, access point) in dBm."""
    return _path_loss(source, places.astype(np.float32))[0].T


def fit_trend(spots: Spots, weakest: float) -> NDArray[np.float32]:
    """Each access point's parameters, by robust Gauss-Newton on all of them at once.

    A spot that did not hear one says only that its level there is below `weakest`.
    """
    heard = spots.heard.T > 0
    level = np.where(heard, spots.level.T, np.float32(weakest))
    pull = 10 ** ((level - level.max(axis=1, keepdims=True)) / 10) * (heard + 1e-9)
    start = np.zeros((len(level), 6), np.float32)
    start[:, :3] = pull @ spots.place / pull.sum(axis=1, keepdims=True)
    start[:, 4:] = 10, np.log(0.7)

    chosen = _informative(heard, -trend_at(start, spots.place).T)
    heard, level = (np.take_along_axis(array, chosen, axis=1) for array in (heard, level))
    places = spots.place.astype(np.float32)[chosen]
    offset = np.where(heard, level - _path_loss(start, places)[0], 0)
    start[:, 3] = (offset.sum(axis=1) + 1e-3 * weakest) / (heard.sum(axis=1) + 1e-3)

    source = start.copy()
    for _ in range(12):
        fitted, dx, dy, dz, height2, fall, floors, nepers = _path_loss(source, places)
        up = 6 * fall * height2 * dz + FLOOR_LOSS_DB * dz / floors
        lift = -fall * height2 * (1 + 6 * dz**2)
        jacobian = np.stack([fall * dx, fall * dy, up, np.ones_like(dx), -nepers, lift], axis=1)
        error = level - fitted
        weight = np.where(heard, 1, np.float32(0.3) * (error < 0)) / (36 + error**2 / 6)
        weighted = jacobian * weight[:, None]
        curvature = weighted @ jacobian.transpose(0, 2, 1) + np.diag(PRIOR_SD**-2)
        gradient = weighted @ error[..., None] + ((start - source) / PRIOR_SD**2)[..., None]
        source += 0.7 * np.linalg.solve(curvature, gradient)[..., 0].clip(-8, 8)
        source[:, 5] = source[:, 5].clip(-2, 2)
    return source


def _informative(heard: NDArray[np.bool_], loss: NDArray[np.float32]) -> NDArray[np.int64]:
    """For each access point, a sample of the spots that heard it, then the nearest that did not."""
    draw = np.random.default_rng(0).random(heard.shape[1])
    rank = np.where(heard, draw, 2).argsort(axis=1).argsort(axis=1)
    order = np.where(heard, np.where(rank < MAX_HEARD, -1e6, 1e6), loss).argsort(axis=1)
    return order[:, : MAX_HEARD + MAX_UNHEARD]
