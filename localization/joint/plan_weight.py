"""How far to believe a floor plan, judged by the survey."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from localization.joint.doors import sum_over_doors
from localization.joint.fingerprints import Fingerprints
from localization.joint.neighbours import Positions, smoother
from localization.joint.path_loss import (
    estimate_sensitivity,
    fit_path_loss,
    mean_if_heard,
    predict_path_loss,
)
from localization.joint.prior import Prior

MIN_PLAN_WEIGHT = 0.4  # below this the plan is of another building, and is not used; empirical
MIN_SHARE_ON_PLAN = 0.5  # of the reference points; with fewer, it is in other coordinates
MAX_BELOW_SENSITIVITY_DB = 15  # lower levels are all alike to a receiver
FOLDS = 5
NEIGHBOURHOOD = 0.4, 8  # width in spacings, and reference points averaged: the nearest ring
NEIGHBOUR_CORRELATION = 0.6  # of shadowing one spacing apart: exp(-1/2), as kriging's prior has it
WEIGHT_SHRINKAGE_DB2 = 150.0  # evidence that it takes to leave the common weight; empirical
DOOR_SHRINKAGE_DB2 = 100  # the same for the scale of door effects: one effect of 10 dB
MAX_DOOR_SCALE = 3  # a metal door drawn as a wooden one
FULL_DOOR_WEIGHT = 2 / 3  # an access point with this weight keeps its door effects whole


@dataclass(frozen=True)
class WeightedPrior:
    prior: Prior
    """In spacings, with each door open as often as usual, and transmit powers corrected."""
    weight: NDArray[np.float32]
    """(access point,): of the plan, against the log-distance model."""

    def mix(self, path_loss_dbm: NDArray[np.float32], positions: Positions) -> NDArray[np.float32]:
        interpolate = self.prior.interpolator(positions)
        weight = interpolate.sum(axis=1)[:, None] * self.weight  # zero off the plan
        return path_loss_dbm + weight * (interpolate @ self.prior.rss - path_loss_dbm)


def weigh_plan(
    prior: Prior, survey: Fingerprints, open_probability: NDArray[np.float32]
) -> WeightedPrior | None:
    """Correct the plan by the survey and weigh it, or return None if the survey contradicts it."""
    aps, sensitivity_dbm = survey.ap_count, estimate_sensitivity(survey)
    interpolate = prior.interpolator(survey.position)
    in_plan = np.isfinite(prior.rss).all(axis=0)
    closed = np.nan_to_num(prior.rss).clip(min=sensitivity_dbm - MAX_BELOW_SENSITIVITY_DB)
    effects = interpolate @ prior.effects
    planned = interpolate @ closed + sum_over_doors(effects, survey.open_share, aps)
    on_plan = interpolate.sum(axis=1) > 0
    usable = survey.heard & on_plan[:, None] & in_plan
    if on_plan.mean() < MIN_SHARE_ON_PLAN or not usable.any():
        return None

    # Each transmit power moves by its mean error, with the mean of all as one more link.
    # `mean_if_heard` bends the levels, so this takes a few steps.
    power_db = np.zeros(aps, np.float32)
    for _ in range(3):
        expected = mean_if_heard(planned + power_db, sensitivity_dbm)
        error = np.where(usable, survey.level_dbm - expected, 0)
        power_db += (error.sum(axis=0) + error.sum() / usable.sum()) / (usable.sum(axis=0) + 1)
    expected = mean_if_heard(planned + power_db, sensitivity_dbm)
    weight = _stacking_weights(survey, expected, usable, sensitivity_dbm) * in_plan
    if np.average(weight, weights=usable.sum(axis=0)) < MIN_PLAN_WEIGHT:
        return None

    scale = _door_scale(survey, effects) * np.minimum(1, weight * (1 / FULL_DOOR_WEIGHT))
    effects = prior.effects.multiply(np.tile(scale, len(open_probability)))
    rss = closed + power_db + sum_over_doors(prior.effects, open_probability, aps)
    return WeightedPrior(
        replace(prior, rss=rss, effects=effects.astype(np.float32).tocsr()), weight
    )


def _stacking_weights(
    survey: Fingerprints,
    planned: NDArray[np.float32],
    usable: NDArray[np.bool_],
    sensitivity_dbm: float,
) -> NDArray[np.float32]:
    """The least-squares w in: survey - model = w (plan - model), for each access point.

    The log-distance model is cross-validated, since the plan has not seen the survey either.
    """
    if len(survey) < 2:
        return np.ones(survey.ap_count, np.float32)
    fold = np.random.default_rng(0).permutation(len(survey)) % FOLDS
    model = np.empty_like(planned)
    for held_out in (fold == number for number in np.unique(fold)):
        parameters = fit_path_loss(survey.take(~held_out), sensitivity_dbm)
        level = predict_path_loss(parameters, survey.position[held_out])
        model[held_out] = mean_if_heard(level, sensitivity_dbm)
    around = smoother(survey.position, survey.position, *NEIGHBOURHOOD, leave_one_out=True)

    def whitened(level_dbm: NDArray[np.float32]) -> NDArray[np.float32]:
        """What neighbouring points share is left to kriging, with or without the plan."""
        difference = np.where(usable, level_dbm - model, 0)
        return usable * (difference - NEIGHBOUR_CORRELATION * (around @ difference))

    x, y = whitened(planned), whitened(survey.level_dbm)
    xy, xx = (x * y).sum(axis=0), (x**2).sum(axis=0)
    common = (xy.sum() + WEIGHT_SHRINKAGE_DB2) / (xx.sum() + WEIGHT_SHRINKAGE_DB2)
    weight = (xy + WEIGHT_SHRINKAGE_DB2 * common) / (xx + WEIGHT_SHRINKAGE_DB2)
    return weight.clip(0, 1).astype(np.float32)


def _door_scale(survey: Fingerprints, planned: sparse.csr_array) -> float:
    """Measured door effects over the plan's, whose doors may be of the wrong material."""
    measured = survey.door_measured.astype(np.float32)
    xx = sum_over_doors(planned.power(2), measured, survey.ap_count).sum()
    xy = (planned * survey.effects_db).sum()
    return float(np.clip((xy + DOOR_SHRINKAGE_DB2) / (xx + DOOR_SHRINKAGE_DB2), 0, MAX_DOOR_SCALE))
