"""Log-distance path loss, with each access point's position fitted to the survey.

    level = power - slope ln(distance) - FLOOR_LOSS_DB * floors between

Six parameters describe an access point: x, y, floor, power, slope, and the logarithm of its
height above the receiver.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from localization.joint.cell_map import Floats
from localization.joint.fingerprints import Fingerprints
from localization.joint.neighbours import Positions

POWER, SLOPE, LOG_HEIGHT = 3, 4, 5

FLOOR_LOSS_DB = 6.0  # low for a slab, since the longer distance adds to it; empirical
STOREY_OVER_HEIGHT_2 = 6  # a storey is about 2.5 times an access point's height above a phone
FLOOR_ROUNDING = 0.1  # floors², which makes |floors between| differentiable at 0
PRIOR_SLOPE_DB = 10  # per neper: a path loss exponent of 2.3
PRIOR_HEIGHT = 0.7  # spacings
PRIOR_SD = np.array([5.0, 5.0, 1.0, 30.0, 4.0, 0.5])
RESIDUAL_DB2, RESIDUAL_DEGREES = 36, 6  # a Student t for 6 dB of walls and shadowing
NOT_HEARD_WEIGHT = 0.3  # scans also miss access points that are in range; empirical
MAX_HEARD_POINTS, MAX_UNHEARD_POINTS = 192, 96  # for one access point: ample for six parameters
ITERATIONS, DAMPING, MAX_STEP = 12, 0.7, 8  # whole steps oscillate as points turn censored

LOWEST_MEAN_DB = 3  # below the sensitivity: where the mean of heard readings levels off
KNEE_DB2 = 30  # (5.5 dB)²: how gradually it does so, about as fading would have it


def estimate_sensitivity(survey: Fingerprints) -> float:
    """About the level, in dBm, at which access points stop being heard."""
    levels = survey.level_dbm[survey.heard]
    not_heard = 1 - levels.size / survey.level_dbm.size
    if not_heard < 0.01:  # the survey never reached it, so take a phone's usual one or less
        return min(float(levels.min()) - 5, -95.0)
    return float(np.percentile(levels, min(5, 10 * not_heard)))


def mean_if_heard(level_dbm: Floats, sensitivity_dbm: float) -> Floats:
    """The mean of the readings that are heard: a smooth maximum of the level and a lower limit."""
    above = level_dbm - np.float32(sensitivity_dbm - LOWEST_MEAN_DB)
    return level_dbm + (np.sqrt(above**2 + KNEE_DB2) - above) / 2


class _Rays(NamedTuple):
    """From access points to positions. Each array is (access point, position)."""

    dx: Floats
    dy: Floats
    dfloor: Floats
    height2: Floats
    distance2: Floats
    log_distance: Floats
    floors: Floats
    level_dbm: Floats


def _rays(parameters: Floats, positions: Floats) -> _Rays:
    x, y, floor, power, slope, log_height = parameters.T[:, :, None]
    dx, dy, dfloor = positions[..., 0] - x, positions[..., 1] - y, positions[..., 2] - floor
    height2 = np.exp(2 * log_height)
    distance2 = dx**2 + dy**2 + height2 * (1 + STOREY_OVER_HEIGHT_2 * dfloor**2)
    log_distance = np.log(distance2) / 2
    floors = np.sqrt(dfloor**2 + FLOOR_ROUNDING)
    level = power - slope * log_distance - FLOOR_LOSS_DB * floors
    return _Rays(dx, dy, dfloor, height2, distance2, log_distance, floors, level)


def _jacobian(parameters: Floats, rays: _Rays) -> Floats:
    """Derivatives of the level, (access point, parameter, position)."""
    fall = parameters[:, SLOPE, None] / rays.distance2
    by_floor = STOREY_OVER_HEIGHT_2 * fall * rays.height2 * rays.dfloor
    by_floor += FLOOR_LOSS_DB * rays.dfloor / rays.floors
    by_height = -fall * rays.height2 * (1 + STOREY_OVER_HEIGHT_2 * rays.dfloor**2)
    by_power = np.ones_like(fall)
    columns = fall * rays.dx, fall * rays.dy, by_floor, by_power, -rays.log_distance, by_height
    return np.stack(columns, axis=1)


def predict_path_loss(parameters: Floats, positions: Positions) -> Floats:
    """Levels (position, access point) in dBm."""
    return _rays(parameters, positions.astype(np.float32)).level_dbm.T


def fit_path_loss(survey: Fingerprints, sensitivity_dbm: float) -> Floats:
    """The parameters (access point, 6), by robust Gauss-Newton steps.

    A point that did not hear an access point says only that its level is below the sensitivity.
    All access points step at once: SciPy's solvers take one at a time, and a fit has thousands.
    """
    heard = survey.heard.T
    level = np.where(heard, survey.level_dbm.T, np.float32(sensitivity_dbm))
    milliwatts = 10 ** ((level - level.max(axis=1, keepdims=True)) / 10) * (heard + 1e-9)
    prior = np.zeros((len(level), 6), np.float32)
    prior[:, :3] = milliwatts @ survey.position / milliwatts.sum(axis=1, keepdims=True)
    prior[:, SLOPE] = PRIOR_SLOPE_DB
    prior[:, LOG_HEIGHT] = np.log(PRIOR_HEIGHT)

    chosen = _sample_points(heard, -predict_path_loss(prior, survey.position).T)
    heard, level = (np.take_along_axis(array, chosen, axis=1) for array in (heard, level))
    positions = survey.position.astype(np.float32)[chosen]
    power = np.where(heard, level - _rays(prior, positions).level_dbm, 0).sum(axis=1)
    prior[:, POWER] = (power + 1e-3 * sensitivity_dbm) / (heard.sum(axis=1) + 1e-3)

    parameters = prior.copy()
    for _ in range(ITERATIONS):
        rays = _rays(parameters, positions)
        jacobian = _jacobian(parameters, rays)
        residual = level - rays.level_dbm
        weight = np.where(heard, 1, np.float32(NOT_HEARD_WEIGHT) * (residual < 0))
        weight /= RESIDUAL_DB2 + residual**2 / RESIDUAL_DEGREES
        weighted = jacobian * weight[:, None]
        hessian = weighted @ jacobian.transpose(0, 2, 1) + np.diag(PRIOR_SD**-2)
        gradient = weighted @ residual[..., None] + ((prior - parameters) / PRIOR_SD**2)[..., None]
        parameters += DAMPING * np.linalg.solve(hessian, gradient)[..., 0].clip(-MAX_STEP, MAX_STEP)
        parameters[:, LOG_HEIGHT] = parameters[:, LOG_HEIGHT].clip(-2, 2)
    return parameters


def _sample_points(heard: NDArray[np.bool_], loss_db: Floats) -> NDArray[np.int64]:
    """For each access point, a sample of the points that heard it, then the nearest that didn't."""
    draw = np.random.default_rng(0).random(heard.shape[1])
    rank = np.where(heard, draw, 2).argsort(axis=1).argsort(axis=1)
    first_or_last = np.where(rank < MAX_HEARD_POINTS, -1e6, 1e6)
    order = np.where(heard, first_or_last, loss_db).argsort(axis=1)
    return order[:, : MAX_HEARD_POINTS + MAX_UNHEARD_POINTS]
