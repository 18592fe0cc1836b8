"""The probability that a scan at a position hears each access point, by logistic regression.

The features are the log odds of detection at the nearest reference points, the same over a wider
area, and the path loss model's margin above the sensitivity.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from localization.joint.fingerprints import Fingerprints
from localization.joint.neighbours import Positions, smoother

# Never certain: access points are moved, and a scan skips some beacons however strong.
MIN_DETECTION, MAX_DETECTION = 0.003, 0.95
NEAR = 0.4, 12  # width in spacings, and reference points averaged: the nearest two rings
WIDE = 2.0, 32
MARGIN_RANGE_DB = -20, 25  # beyond these, the margin says no more
# For the three features and a constant. They decide only in a survey of a few points; empirical.
PRIOR_COEFFICIENTS = np.array([0.5, 0.3, 1.0, 0.0])
PRIOR_PRECISION = 10.0
MAX_LINKS_FITTED = 50_000  # ample for four coefficients


def fit_detection(survey: Fingerprints, margin_db: NDArray[np.float32]) -> NDArray[np.float64]:
    """The coefficients that best predict each reference point's detections from the others'."""
    sample = np.random.default_rng(0).permutation(margin_db.size)[:MAX_LINKS_FITTED]
    features = _features(survey.position, margin_db, survey, leave_one_out=True)
    design = np.column_stack([*(each.ravel()[sample] for each in features), np.ones(len(sample))])
    rate = survey.detection_rate.ravel()[sample]

    def negative_log_posterior(w: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        log_odds, departure = design @ w, w - PRIOR_COEFFICIENTS
        loss = np.logaddexp(0, log_odds).sum() - rate @ log_odds
        gradient = (expit(log_odds) - rate) @ design + PRIOR_PRECISION * departure
        return loss + PRIOR_PRECISION * departure @ departure / 2, gradient

    return minimize(negative_log_posterior, PRIOR_COEFFICIENTS, jac=True, method="L-BFGS-B").x


def predict_detection(
    coefficients: NDArray[np.float64],
    positions: Positions,
    margin_db: NDArray[np.float32],
    survey: Fingerprints,
) -> NDArray[np.float32]:
    """(position, access point)."""
    *slopes, log_odds = coefficients.tolist()
    for slope, feature in zip(slopes, _features(positions, margin_db, survey), strict=True):
        log_odds = log_odds + slope * feature
    return MIN_DETECTION + (MAX_DETECTION - MIN_DETECTION) * expit(log_odds)


def _features(
    positions: Positions,
    margin_db: NDArray[np.float32],
    survey: Fingerprints,
    leave_one_out: bool = False,
) -> list[NDArray[np.float32]]:
    rate = 0.005 + 0.99 * survey.heard_count / survey.scan_count[:, None]  # finite log odds
    near = smoother(positions, survey.position, *NEAR, leave_one_out) @ rate
    wide = smoother(positions, survey.position, *WIDE, leave_one_out) @ rate
    margin = margin_db.clip(*MARGIN_RANGE_DB) / 10
    return [np.log(near / (1 - near)), np.log(wide / (1 - wide)), margin]
