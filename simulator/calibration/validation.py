"""Error at points left out of the fit, beside the log-distance model."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from simulator.calibration.kriging import centred, field_db
from simulator.calibration.links import SurveyLinks
from simulator.calibration.physics import PhysicsFit
from simulator.calibration.regression import (
    DEVICE_OFFSET_DB,
    ErrorModel,
    LinearModel,
    LinkLevels,
    Observations,
    regress,
    solve,
)

LEFT_OUT_EVERY = 5  # so the fit keeps four fifths of the survey's density
AS_GIVEN, LOG_DISTANCE, PHYSICS = "scenario as given", "log-distance", "calibrated physics"
MODELS = (
    AS_GIVEN,
    LOG_DISTANCE,
    f"{LOG_DISTANCE} with residual",
    PHYSICS,
    f"{PHYSICS} with residual",
)


def left_out_points(links: SurveyLinks) -> NDArray[np.bool_]:
    """A random fifth of the positions where something was heard, by all their devices."""
    heard = np.unique(links.position[links.heard.any(axis=1)])
    return np.isin(links.position, np.random.default_rng(0).permutation(heard)[::LEFT_OUT_EVERY])


def left_out_errors(
    links: SurveyLinks,
    observed: LinkLevels,
    fit: PhysicsFit,
    as_given: NDArray[np.float64],
    sources: NDArray[np.float64],
) -> dict[str, float]:
    """RMSE of the means of well-heard links that are not in use in `observed`."""
    clear = observed._replace(used=observed.used & links.well_heard)
    scored = links.well_heard & ~observed.used & clear.used.any(axis=0)
    if not scored.any():
        return {}
    observations = fit.observations
    heard_share = links.heard_share * observed.used
    physics = centred(fit.solution(), observations, heard_share).level
    with_residual = physics + field_db(observations, physics)
    levels = as_given, *_log_distance(links, clear, sources), physics, with_residual
    rmse = np.sqrt(np.mean((np.array(levels) - links.mean)[:, scored] ** 2, axis=1))
    return dict(zip(MODELS, rmse.tolist(), strict=True))


def _log_distance(links: SurveyLinks, observed: LinkLevels, sources: NDArray) -> Iterator[NDArray]:
    """A power for each access point, one exponent, and an offset for each further device.

    First by least squares on the well-heard links, as is usual; then with a residual like ours.
    """
    distance_db = -10 * np.log10(cdist(links.points, sources).clip(min=1))
    columns = np.dstack([distance_db, links.device_columns])
    prior_sd = np.full(columns.shape[2], DEVICE_OFFSET_DB)  # no less vague for the exponent
    model = LinearModel.unbounded(3 * distance_db - 30, columns, prior_sd)
    yield solve(model, Observations.first(observed, ErrorModel(shadowing_db=0))).level
    observations = regress(model, observed, Observations.first(observed, ErrorModel()), passes=5)
    level = solve(model, observations).level
    yield level + field_db(observations, level)
