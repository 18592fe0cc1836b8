"""What a scan would hold at a new point: each link's detection probability, and its level if heard.

The two are modelled apart (a hurdle model), since phones miss access points in whole parts of a
building for reasons that have nothing to do with their level. Each is a regression on the
calibrated physics with kriged errors. Two points have like errors if they are close, and also if
their traced fingerprints are alike: that keeps a room's errors from spreading through its walls.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from simulator.calibration.detection import DetectionCurve
from simulator.calibration.kriging import krige
from simulator.calibration.links import SurveyLinks
from simulator.calibration.regression import (
    DEVICE_OFFSET_DB,
    ErrorModel,
    LinearModel,
    LinkLevels,
    Observations,
    leave_one_out,
    regress,
    solve,
)
from simulator.scenario.residual import floors_apart

FINGERPRINT_WEIGHTS = 0.0, 0.4, 0.7, 0.9  # of a dB, where a metre has the rest
FAINT_DBM = -90.0  # differences under this say little of which room a point is in
PASSES = 8  # of REML; each can halve or double a setting
WEIGHT_SD = 0.3  # prior spread of the traced level's weight round 1, and of distance's round 0
MIN_DETECTION_SD = 0.25  # keeps one stray reading far away from outweighing all the rest
MIN_BRIER_GAIN = 0.1  # with less, misses are a matter of chance or of time, and not of place
PEARSON_TO_DB = 6.0  # brings Pearson residuals to the size of errors that the priors expect


class Physics(NamedTuple):
    """The calibrated scenario at some points."""

    points: NDArray[np.float64]
    level_dbm: NDArray[np.float64]  # (point, ap), without the residual


class Prediction(NamedTuple):
    """Each by (point, ap), for the survey's main device."""

    level_dbm: NDArray[np.float64]  # the mean of the readings that are heard
    variance: NDArray[np.float64]  # of that mean: what the survey leaves open, and fading
    probability: NDArray[np.float64]


def predict_links(
    links: SurveyLinks,
    surveyed: Physics,
    wanted: Physics,
    sources: NDArray[np.float64],
    fast_db: float,
    storey_height: float | None,
) -> Prediction:
    """`surveyed` is the physics at the links' own points. `sources` are the access points'."""
    devices = links.device_columns
    prior_sd = np.array([WEIGHT_SD] * 2 + [DEVICE_OFFSET_DB] * devices.shape[2])
    centre = np.average(_trend(surveyed, sources), axis=(0, 1), weights=links.heard_share)
    columns = np.dstack([_trend(surveyed, sources) - centre, devices])
    model = LinearModel.unbounded(surveyed.level_dbm, columns, prior_sd)
    variance = fast_db**2 / np.maximum(links.heard, 1)

    # The weight of the fingerprints is the one that predicts left-out links best.
    trials = []
    for weight in FINGERPRINT_WEIGHTS:
        here = _embedded(surveyed, storey_height, weight)
        observations = _regressed(model, here, links.mean, variance)
        left_out = leave_one_out(model, observations)[0]
        squares = np.nansum(links.heard_share * (left_out - links.mean) ** 2)
        trials.append((squares, weight, observations, left_out))
    _, weight, observations, left_out = min(trials, key=lambda trial: trial[0])
    here, there = observations.points, _embedded(wanted, storey_height, weight)
    solution = solve(model, observations)
    field, unsure = krige(observations, solution.level, there)
    trend = (_trend(wanted, sources) - centre) @ solution.step[:2]
    level = wanted.level_dbm + solution.power_db + trend + field

    # The curve is fitted to levels that did not see their own link, as those at new points don't.
    curve = DetectionCurve.of_shares(left_out, links.heard_share)
    probability = _with_local_misses(
        links.heard_share, curve.probability(left_out), curve.probability(level), here, there
    )
    return Prediction(level, unsure + observations.error_model.fading_db**2, probability)


def _embedded(physics: Physics, storey_height: float | None, weight: float) -> NDArray[np.float64]:
    """Coordinates in which distance blends metres with the RMS difference of fingerprints."""
    levels = physics.level_dbm.clip(min=FAINT_DBM) / np.sqrt(physics.level_dbm.shape[1])
    return np.hstack([(1 - weight) * floors_apart(physics.points, storey_height), weight * levels])


def _trend(physics: Physics, sources: NDArray[np.float64]) -> NDArray[np.float64]:
    """(point, ap, 2): the traced level and the distance in dB, which the regression blends."""
    distance_db = -10 * np.log10(cdist(physics.points, sources).clip(min=1))
    return np.dstack([physics.level_dbm, distance_db])


def _regressed(
    model: LinearModel, points: NDArray, values: NDArray, variance: NDArray
) -> Observations:
    """The values that are not NaN, with their error model fitted."""
    observed = LinkLevels(points, values, variance, np.isfinite(values), np.zeros(1), np.inf)
    return regress(model, observed, Observations.first(observed, ErrorModel()), PASSES)


def _with_local_misses(
    heard_share: NDArray, expected: NDArray, probability: NDArray, here: NDArray, there: NDArray
) -> NDArray[np.float64]:
    """The probability `there`, corrected by kriging the curve's Pearson residuals `here`."""

    def unit(chance: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.sqrt(chance * (1 - chance)).clip(min=MIN_DETECTION_SD) / PEARSON_TO_DB

    pearson = (heard_share - expected) / unit(expected)
    nothing = np.zeros(pearson.shape)
    model = LinearModel.unbounded(nothing, np.zeros((*pearson.shape, 0)), np.zeros(0))
    observations = _regressed(model, here, pearson, nothing + 1)
    corrected = expected + leave_one_out(model, observations)[0] * unit(expected)
    before, after = (
        np.mean((heard_share - each.clip(0, 1)) ** 2) for each in (expected, corrected)
    )
    if after > (1 - MIN_BRIER_GAIN) * before:
        return probability
    solution = solve(model, observations)
    field, _ = krige(observations, solution.level, there)
    return (probability + (solution.power_db + field) * unit(probability)).clip(0, 1)
