"""How likely each access point is to be heard at a cell, and how much its word counts."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit

from localization.joint.spots import Spots, blend, nearest

# On the log odds at near spots, those in the wider area, the trend's level, and a constant.
DEFAULT_WEIGHTS = np.array([0.5, 0.3, 1.0, 0.0])
MIN_CHANCE, MAX_CHANCE = 0.003, 0.95


def smoother(
    places: NDArray[np.float64], spots: Spots, width: float, count: int, skip: int = 0
) -> sparse.csr_array:
    """Weights (place, spot) that fall with distance. `skip=1` leaves each spot's own out."""
    distance, spot = nearest(places, spots.place, count + skip, storey=3)
    skip = min(skip, len(spots) - 1)
    distance, spot = distance[:, skip:], spot[:, skip:]
    return blend(np.exp((distance[:, :1] - distance) / width), spot, len(spots))


def _evidence(
    places: NDArray[np.float64], margin_db: NDArray[np.float32], spots: Spots, skip: int = 0
) -> list[NDArray[np.float32]]:
    rate = 0.005 + 0.99 * spots.heard / spots.scans[:, None]
    near = smoother(places, spots, 0.4, 12, skip) @ rate
    wide = smoother(places, spots, 2.0, 32, skip) @ rate
    return [np.log(near / (1 - near)), np.log(wide / (1 - wide)), margin_db.clip(-20, 25) / 10]


def fit_hearing(spots: Spots, margin_db: NDArray[np.float32]) -> NDArray[np.float64]:
    """Logistic regression of what each spot heard on the other spots and the trend's margin."""
    sample = np.random.default_rng(0).permutation(spots.heard.size)[:50_000]
    columns = [part.ravel()[sample] for part in _evidence(spots.place, margin_db, spots, skip=1)]
    design = np.column_stack([*columns, np.ones(len(sample))])
    rate = (spots.heard / spots.scans[:, None]).ravel()[sample]
    weights, stiffness = DEFAULT_WEIGHTS.copy(), 10.0
    for _ in range(8):
        chance = expit(design @ weights)
        curvature = design.T * (chance * (1 - chance)) @ design + stiffness * np.eye(4)
        gradient = design.T @ (rate - chance) + stiffness * (DEFAULT_WEIGHTS - weights)
        weights += np.linalg.solve(curvature, gradient).clip(-0.5, 0.5)
    return weights


def chance_heard(
    weights: NDArray[np.float64],
    places: NDArray[np.float64],
    margin_db: NDArray[np.float32],
    spots: Spots,
) -> NDArray[np.float32]:
    """(place, access point). Never certain: access points are moved, and scans skip some."""
    *slopes, odds = weights.tolist()
    for slope, part in zip(slopes, _evidence(places, margin_db, spots), strict=True):
        odds = odds + slope * part
    return MIN_CHANCE + (MAX_CHANCE - MIN_CHANCE) * expit(odds)


def independence(spots: Spots, weakest: float) -> NDArray[np.float32]:
    """A weight per access point, so that the several names of one radio count once."""
    strength = np.nan_to_num(spots.level - weakest + 5) * spots.heard / spots.scans[:, None]
    surprise = strength - smoother(spots.place, spots, 0.6, 24, skip=1) @ strength
    surprise /= np.sqrt((surprise**2).sum(axis=0) + 1e-9)
    alike = (surprise.T @ surprise).clip(0, 1) ** 4 * (len(spots) / (len(spots) + 20))
    np.fill_diagonal(alike, 1)
    weight = 1 / alike.sum(axis=1)
    return weight / np.average(weight, weights=(spots.heard > 0).sum(axis=0))
