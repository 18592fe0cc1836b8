"""What a receiver misses: whole links, which are censored, and single readings."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_ndtr, logit, ndtr, ndtri

from simulator.measurement.detection import detection_probability
from simulator.scenario.noise import Device

LOGISTIC_SD = 1.7  # of the normal curve that is nearest a logistic one of unit width
MAX_FITTED_LINKS = 5000  # plenty for three or four numbers
MIN_SCANS = 5  # at a point, before its share of heard readings or its noise means anything


def _normal_density(z: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.exp(-z * z / 2) / np.sqrt(2 * np.pi)


class Censoring(NamedTuple):
    """The probability that a link is never heard, in any scan at its point.

    P(silent) = lost + (1 - lost) Phi((limit - per_log_scans log_scans - level) / width), where
    `log_scans` is the log of the point's number of scans over the survey's median number.
    """

    limit_dbm: float
    width_db: float = 3.0
    lost: float = 0.01
    """The share of links never heard however strong: the plan is wrong there, or the phone is."""
    per_log_scans_db: float = 0.0

    def refitted(
        self, level: NDArray, variance: NDArray, heard: NDArray, log_scans: NDArray
    ) -> Self:
        """The likeliest curve, given measured levels of heard links and predictions of the rest."""
        stride = -(-len(level) // MAX_FITTED_LINKS)
        sample = np.random.default_rng(0).permutation(len(level))[::stride]
        level, variance, heard, log_scans = (a[sample] for a in (level, variance, heard, log_scans))
        scale = np.array([5, 3, 0.03, 1])  # a typical change of each, to condition the search

        def cost(x: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            limit, own_width, lost, per_log_scans = x * scale
            width = np.sqrt(own_width**2 + np.where(heard, 0, variance))
            z = (level - limit + per_log_scans * log_scans) / width
            log_heard = log_ndtr(z)
            silent = lost + (1 - lost) * ndtr(-z)
            log_likelihood = np.where(heard, np.log1p(-lost) + log_heard, np.log(silent))
            inverse_mills = np.exp(-z * z / 2 - log_heard) / np.sqrt(2 * np.pi)
            by_z = np.where(heard, inverse_mills, (lost - 1) * _normal_density(z) / silent)
            by_level = by_z / width
            by_lost = np.where(heard, 1 / (lost - 1), ndtr(z) / silent)
            gradient = -by_level, -by_level * z * own_width / width, by_lost, by_level * log_scans
            return -log_likelihood.sum(), -np.sum(gradient, axis=1) * scale

        bounds = np.array([(-140, -20), (0.3, 10), (1e-3, 0.5), (0, 6)]) / scale[:, None]
        best = minimize(cost, np.divide(self, scale), jac=True, bounds=bounds, tol=1e-5)
        return type(self)(*(best.x * scale).tolist())

    def trusted(self, silent_dbm: float) -> Self:
        """The curve to draw conclusions from, if sensitivity explains silence under `silent_dbm`.

        Some phones leave out access points well above that. Their silence shows only that a link
        is under the level which they hear reliably, two standard deviations up the curve.
        """
        unexplained = max(self.limit_dbm - silent_dbm, 0)
        return self._replace(limit_dbm=self.limit_dbm + min(unexplained, 2 * self.width_db))

    def derivatives(
        self, level: NDArray, variance: NDArray, log_scans: NDArray
    ) -> tuple[NDArray, NDArray]:
        """First and second of log P(silent), by the mean of a level that has this `variance`."""
        width = np.sqrt(self.width_db**2 + variance)
        z = (self.limit_dbm - self.per_log_scans_db * log_scans - level) / width
        ratio = (1 - self.lost) * _normal_density(z) / (self.lost + (1 - self.lost) * ndtr(z))
        return -ratio / width, -ratio * (z + ratio) / width**2


class DetectionCurve(NamedTuple):
    """The settings of the simulator's `detection_probability`, for single readings."""

    sensitivity_dbm: float
    width_db: float
    miss_rate: float

    @classmethod
    def of_device(cls, device: Device) -> Self:
        """The device's settings must be filled in."""
        settings = device.sensitivity_dbm, device.miss_width_db, device.miss_rate
        return cls(*np.array(settings, float).tolist())

    @classmethod
    def of_shares(
        cls, level: NDArray, heard_share: NDArray, spread_db: float = 0, prior: Self | None = None
    ) -> Self:
        """The curve that best gives each link's heard share from its predicted `level`.

        The true level lies `spread_db` round the predicted one. Each link counts as one trial,
        which gives the right curve however much a link's scans have in common.
        """
        start = prior or cls(float(np.quantile(level, 1 - heard_share.mean())), 4, 0.02)
        prior_sd = np.array([20, 6, 0.1])
        some = np.random.default_rng(0).permutation(level.size)[: 10 * MAX_FITTED_LINKS]
        level, share = level.ravel()[some], heard_share.ravel()[some]

        def cost(x: NDArray[np.float64]) -> float:
            chance = cls(*(x * prior_sd)).probability(level, spread_db).clip(1e-6, 1 - 1e-6)
            fit = share * np.log(chance) + (1 - share) * np.log1p(-chance)
            return ((x - start / prior_sd) ** 2).sum() / 2 - fit.sum()

        bounds = np.array([(-127, 0), (0.5, 30), (0, 0.9)]) / prior_sd[:, None]
        found = minimize(cost, start / prior_sd, bounds=bounds, tol=1e-7)
        return cls(*(found.x * prior_sd).tolist())

    def probability(self, level: NDArray, spread_db: float = 0) -> NDArray[np.float64]:
        """Of hearing a reading that is normally distributed round `level`."""
        width = np.hypot(self.width_db, spread_db / LOGISTIC_SD)
        return detection_probability(level, self.sensitivity_dbm, width, self.miss_rate)

    def refitted(self, mean: NDArray, heard: NDArray, scans: NDArray, fast_db: float) -> Self:
        """A zero-truncated binomial fit to how often links were heard. `self` is a weak prior."""
        usable = np.flatnonzero((heard > 0) & (scans >= MIN_SCANS))
        if not len(usable):
            return self
        usable = np.random.default_rng(0).permutation(usable)[:MAX_FITTED_LINKS]
        mean, heard, scans = mean[usable], heard[usable], scans[usable]
        prior_sd = np.array([10, 4, 0.1])

        def cost(x: NDArray[np.float64], level: NDArray[np.float64]) -> float:
            sensitivity, width, miss_rate = x * prior_sd
            blurred = np.hypot(width, fast_db / LOGISTIC_SD) + 0.05
            chance = detection_probability(level, sensitivity, blurred, miss_rate)
            chance = chance.clip(1e-6, 1 - 1e-6)
            log_missed = np.log1p(-chance)
            fit = heard * np.log(chance) + (scans - heard) * log_missed
            fit -= np.log(-np.expm1(scans * log_missed))
            # A link's scans share its level's error, so each link counts as a few.
            return ((x - self / prior_sd) ** 2).sum() / 2 - (fit * MIN_SCANS / scans).sum()

        bounds = np.array([(-127, -20), (0, 30), (0, 0.9)]) / prior_sd[:, None]
        best = self
        for _ in range(4):  # the levels depend on the curve, and the curve on the levels
            level = mean - best.bias_db(heard / scans, fast_db)
            found = minimize(cost, best / prior_sd, (level,), bounds=bounds, tol=1e-6)
            best = type(self)(*(found.x * prior_sd).tolist())
        return best

    def silent_dbm(self, scans: float, fast_db: float) -> float:
        """The level at which half of the links are missed in every scan. Few scans cannot tell."""
        if scans < MIN_SCANS:
            return np.inf
        chance = 1 - 0.5 ** (1 / min(scans, 2 * MIN_SCANS))  # the far tail is not to be trusted
        width = np.hypot(self.width_db, fast_db / LOGISTIC_SD)
        return float(self.sensitivity_dbm + width * logit(chance))

    def bias_db(self, heard_share: NDArray, fast_db: float) -> NDArray[np.float64]:
        """How far a weak link's mean stands over its level: the mean of a truncated normal."""
        share = (heard_share / (1 - self.miss_rate)).clip(1e-3, 1 - 1e-6)
        spread = np.hypot(fast_db, LOGISTIC_SD * self.width_db) + 1e-6
        return fast_db**2 / spread * _normal_density(ndtri(share)) / share
