"""What a receiver misses: whole links, which are censored, and single readings."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_ndtr, logit, ndtr, ndtri

LOGISTIC_SD = 1.7  # of the normal curve that is nearest a logistic one of unit width
MAX_LINKS = 5000  # plenty for three or four numbers
FEW_SCANS = 5


def _density(z: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.exp(-z * z / 2) / np.sqrt(2 * np.pi)


class Censoring(NamedTuple):
    """The chance that a link is never heard falls with its level, along a normal curve."""

    limit_dbm: float
    """Where it is one half."""
    softness_db: float = 3.0
    lost: float = 0.01
    """The share of links never heard however strong: the plan is wrong there, or the phone is."""
    patience_db: float = 0.0
    """How far the limit falls when a spot has e times the usual number of scans."""

    def refitted(self, level: NDArray, variance: NDArray, heard: NDArray, wait: NDArray) -> Self:
        """The likeliest curve, given measured levels of heard links and predictions of the rest."""
        stride = -(-len(level) // MAX_LINKS)
        sample = np.random.default_rng(0).permutation(len(level))[::stride]
        level, variance, heard, wait = (a[sample] for a in (level, variance, heard, wait))
        scale = np.array([5, 3, 0.03, 1])

        def cost(x: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            limit, softness, lost, patience = x * scale
            width = np.sqrt(softness**2 + np.where(heard, 0, variance))
            z = (level - limit + patience * wait) / width
            log_heard, silent = log_ndtr(z), lost + (1 - lost) * ndtr(-z)
            value = np.where(heard, np.log1p(-lost) + log_heard, np.log(silent))
            ratio = np.exp(-z * z / 2 - log_heard) / np.sqrt(2 * np.pi)
            by_z = np.where(heard, ratio, (lost - 1) * _density(z) / silent) / width
            by_lost = np.where(heard, 1 / (lost - 1), ndtr(z) / silent)
            slopes = -by_z, -by_z * z * softness / width, by_lost, by_z * wait
            return -value.sum(), -np.sum(slopes, axis=1) * scale

        bounds = np.array([(-140, -20), (0.3, 10), (1e-3, 0.5), (0, 6)]) / scale[:, None]
        best = minimize(cost, np.divide(self, scale), jac=True, bounds=bounds, tol=1e-5)
        return type(self)(*(best.x * scale).tolist())

    def trusted(self, deaf_dbm: float) -> Self:
        """The curve to draw conclusions from, for a receiver that goes deaf at `deaf_dbm`.

        Some phones leave out access points well above that. Their silence shows only that a link
        is under the level which they hear reliably, two standard deviations up the curve.
        """
        unexplained = max(self.limit_dbm - deaf_dbm, 0)
        return self._replace(limit_dbm=self.limit_dbm + min(unexplained, 2 * self.softness_db))

    def pull(self, level: NDArray, variance: NDArray, wait: NDArray) -> tuple[NDArray, NDArray]:
        """Slope and curvature of the log chance of silence, by the predicted level."""
        width = np.sqrt(self.softness_db**2 + variance)
        z = (self.limit_dbm - self.patience_db * wait - level) / width
        ratio = (1 - self.lost) * _density(z) / (self.lost + (1 - self.lost) * ndtr(z))
        return -ratio / width, -ratio * (z + ratio) / width**2


class Misses(NamedTuple):
    """The simulator's own curve for single readings."""

    sensitivity_dbm: float
    width_db: float
    rate: float

    def refitted(self, mean: NDArray, heard: NDArray, scans: NDArray, fast_db: float) -> Self:
        """From how often each link was heard, given that it was at all. `self` is a weak prior."""
        usable = np.flatnonzero((heard > 0) & (scans >= FEW_SCANS))
        if not len(usable):
            return self
        usable = np.random.default_rng(0).permutation(usable)[:MAX_LINKS]
        mean, heard, scans = mean[usable], heard[usable], scans[usable]
        scale = np.array([10, 4, 0.1])

        def cost(x: NDArray[np.float64], level: NDArray[np.float64]) -> float:
            sensitivity, width, rate = x * scale
            blurred = np.hypot(width, fast_db / LOGISTIC_SD) + 0.05
            chance = ((1 - rate) * expit((level - sensitivity) / blurred)).clip(1e-6, 1 - 1e-6)
            silent = np.log1p(-chance)
            fit = heard * np.log(chance) + (scans - heard) * silent
            fit -= np.log(-np.expm1(scans * silent))
            # A link's scans share its level's error, so each link counts as a few.
            return ((x - self / scale) ** 2).sum() / 2 - (fit * FEW_SCANS / scans).sum()

        bounds, best = np.array([(-127, -20), (0, 30), (0, 0.9)]) / scale[:, None], self
        for _ in range(4):
            level = mean - best.bias_db(heard / scans, fast_db)
            found = minimize(cost, best / scale, (level,), bounds=bounds, tol=1e-6)
            best = type(self)(*(found.x * scale).tolist())
        return best

    def deaf_dbm(self, scans: float, fast_db: float) -> float:
        """The level at which half of the links are missed in every scan. Few scans cannot tell."""
        if scans < FEW_SCANS:
            return np.inf
        chance = 1 - 0.5 ** (1 / min(scans, 2 * FEW_SCANS))  # the far tail is not to be trusted
        width = np.hypot(self.width_db, fast_db / LOGISTIC_SD)
        return float(self.sensitivity_dbm + width * logit(chance))

    def bias_db(self, heard_share: NDArray, fast_db: float) -> NDArray[np.float64]:
        """How far a weak link's mean stands over its level, as only its peaks are heard."""
        share = (heard_share / (1 - self.rate)).clip(1e-3, 1 - 1e-6)
        spread = np.hypot(fast_db, LOGISTIC_SD * self.width_db) + 1e-6
        return fast_db**2 / spread * _density(ndtri(share)) / share
