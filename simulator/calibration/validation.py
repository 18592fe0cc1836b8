"""Error at points left out of the fit, beside the log-distance model."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from simulator.calibration.kriging import centred, field_db
from simulator.calibration.links import SurveyLinks
from simulator.calibration.physics import PhysicsFit
from simulator.calibration.regression import (
    ErrorModel,
    LinearModel,
    LinkLevels,
    Observations,
    regress,
    solve,
)

FOLDS = 5  # each fit keeps four fifths of the survey's density
MODELS = (
    "scenario as given",
    "log-distance",
    "log-distance with residual",
    "calibrated physics",
    "calibrated physics with residual",
)


def left_out_errors(
    links: SurveyLinks,
    observed: LinkLevels,
    physics: PhysicsFit,
    given: NDArray[np.float64],
    sources: NDArray[np.float64],
    tick: Callable[[], None],
) -> dict[str, float]:
    """RMSE of well-heard links' means, with each fifth of the points left out in turn."""
    fold = np.random.default_rng(0).permutation(links.position.max() + 1)[links.position] % FOLDS
    baseline = _log_distance(links, sources)
    clear = observed._replace(used=links.well_heard)
    predicted = np.full((len(MODELS), *given.shape), np.nan)
    for number in range(FOLDS):
        kept = fold != number
        if not clear.used[kept].any():
            continue
        levels = [
            given,
            *_baseline(baseline, clear._replace(used=clear.used & kept[:, None])),
            *_refitted(links, observed, physics, kept),
        ]
        predicted[:, ~kept] = np.array(levels)[:, ~kept]
        tick()
    scored = links.well_heard & np.isfinite(predicted[0])
    if not scored.any():
        return {}
    rmse = np.sqrt(np.mean((predicted - links.mean)[:, scored] ** 2, axis=1))
    return dict(zip(MODELS, rmse.tolist(), strict=True))


def _log_distance(links: SurveyLinks, sources: NDArray[np.float64]) -> LinearModel:
    """A power for each access point, one exponent, and an offset for each further device."""
    loss = -10 * np.log10(cdist(links.points, sources).clip(min=1))
    devices = np.eye(links.device.max() + 1)[links.device, None, 1:].repeat(len(sources), axis=1)
    columns = np.dstack([loss, devices])
    steps = columns.shape[2]
    bounds = np.tile([-np.inf, np.inf], (steps, 1))
    return LinearModel(3 * loss - 30, columns, np.eye(steps) / 15, np.zeros(steps), bounds)


def _baseline(model: LinearModel, observed: LinkLevels) -> Iterator[NDArray[np.float64]]:
    """By least squares on the well-heard links, as is usual; then with a residual like ours."""
    yield solve(model, Observations.first(observed, ErrorModel(shadowing_db=0))).level
    observations = regress(model, observed, Observations.first(observed, ErrorModel()), passes=5)
    level = solve(model, observations).level
    yield level + field_db(observations, level)


def _refitted(
    links: SurveyLinks, observed: LinkLevels, physics: PhysicsFit, kept: NDArray[np.bool_]
) -> Iterator[NDArray[np.float64]]:
    """The engine is taken as linear round the whole survey's fit, which saves tracing again."""
    observed = observed._replace(used=observed.used & kept[:, None])
    model = physics.door_effects.added_to(physics.model, kept)
    observations = regress(model, observed, physics.observations.only(observed.used), passes=3)
    level = centred(
        solve(model, observations), observations, links.heard_share * observed.used
    ).level
    yield level
    yield level + field_db(observations, level)
