"""How far to believe a floor plan, judged by the survey."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from localization.joint.doors import per_link
from localization.joint.hearing import smoother
from localization.joint.prior import Prior
from localization.joint.spots import Spots
from localization.joint.trend import audible, fit_trend, trend_at

MIN_TRUST = 0.4  # below this the plan is of another building, and is set aside
FOLDS = 5


@dataclass(frozen=True)
class Plan:
    prior: Prior
    """In the units of the spots, with each door open as often as usual, and powers corrected."""
    trust: NDArray[np.float32]
    """(access point,): the plan's weight against the log-distance trend."""

    def mix(self, trend: NDArray[np.float32], places: NDArray[np.float64]) -> NDArray[np.float32]:
        reader = self.prior.reader(places)
        trust = reader.sum(axis=1)[:, None] * self.trust
        return trend + trust * (reader @ self.prior.rss - trend)


def judge_plan(
    prior: Prior, spots: Spots, open_chance: NDArray[np.float32], weakest: float
) -> Plan | None:
    """Weigh the plan against a trend, by which of them predicts spots that it has not seen."""
    links = spots.level.shape[1]
    reader = prior.reader(spots.place)
    drawn = np.isfinite(prior.rss).all(axis=0)
    closed = np.nan_to_num(prior.rss).clip(min=weakest - 15)
    effects = reader @ prior.effects
    planned = reader @ closed + per_link(effects, spots.open_share, links)
    on_plan = reader.sum(axis=1) > 0
    usable = (spots.heard > 0) & on_plan[:, None] & drawn
    if on_plan.mean() < 0.5 or not usable.any():
        return None

    offset = np.zeros(links, np.float32)
    for _ in range(3):
        error = np.where(usable, spots.level - audible(planned + offset, weakest), 0)
        offset += (error.sum(axis=0) + error.sum() / usable.sum()) / (usable.sum(axis=0) + 1)
    trust = _trust(spots, audible(planned + offset, weakest), usable, weakest) * drawn
    if np.average(trust, weights=usable.sum(axis=0)) < MIN_TRUST:
        return None

    scale = _door_scale(spots, effects, links) * np.minimum(1, 1.5 * trust)
    effects = prior.effects.multiply(np.tile(scale, len(open_chance))).astype(np.float32).tocsr()
    rss = closed + offset + per_link(prior.effects, open_chance, links)
    return Plan(replace(prior, rss=rss, effects=effects), trust)


def _trust(
    spots: Spots, planned: NDArray[np.float32], usable: NDArray[np.bool_], weakest: float
) -> NDArray[np.float32]:
    if len(spots) < 2:
        return np.ones(planned.shape[1], np.float32)
    fold = np.random.default_rng(0).permutation(len(spots)) % FOLDS
    trend = np.empty_like(planned)
    for out in (fold == number for number in np.unique(fold)):
        source = fit_trend(spots.take(~out), weakest)
        trend[out] = audible(trend_at(source, spots.place[out]), weakest)
    # What neighbouring spots share is the Gaussian process's to explain, whatever the trend.
    around = smoother(spots.place, spots, 0.4, 8, skip=1)
    claim, truth = (np.where(usable, level - trend, 0) for level in (planned, spots.level))
    claim, truth = (usable * (part - 0.6 * (around @ part)) for part in (claim, truth))
    agreement, size = (claim * truth).sum(axis=0), (claim**2).sum(axis=0)
    stiffness = 150.0  # dB^2 of evidence that it takes to move from the common value
    common = (agreement.sum() + stiffness) / (size.sum() + stiffness)
    return ((agreement + stiffness * common) / (size + stiffness)).clip(0, 1).astype(np.float32)


def _door_scale(spots: Spots, planned: sparse.csr_array, links: int) -> float:
    """Measured door effects over the plan's, whose doors may be of the wrong material."""
    size = per_link(planned.power(2), spots.resolved.astype(np.float32), links).sum()
    return float(np.clip(((planned * spots.effects).sum() + 100) / (size + 100), 0, 3))
