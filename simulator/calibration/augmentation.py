"""`augment`: a dense training table from a scenario and a short survey."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

from doorwave_base.errors import InputError
from doorwave_base.kernels import blocks
from doorwave_base.progress import Progress, part_of
from doorwave_base.scans import Scans
from simulator.calibration.alignment import MAX_OUTSIDE_M
from simulator.calibration.doors import MIN_LEVEL_DBM
from simulator.calibration.fitting import Options, SurveyFit, fit_survey
from simulator.calibration.multi_wall import positions
from simulator.calibration.physics import with_access_points
from simulator.calibration.prediction import Physics, Prediction, predict_links
from simulator.calibration.surveyed_area import surveyed_grid
from simulator.measurement.readings import PIVOT_DBM
from simulator.plan.floors import floor_area, grid
from simulator.plan.heights import table_points
from simulator.propagation.radio_map import trace
from simulator.scenario.radios import radio_of
from simulator.scenario.residual import storey_height
from simulator.scenario.scenario import Scenario

# The default grid. A finer one holds nothing more that the survey knows, and leaves a learner's
# nearest neighbours too close together to average out a scan's noise.
POINTS_PER_SURVEYED, POINT_COUNT_RANGE = 2.5, (450, 2500)
MAX_BUILDING_SPACING_M = 2.0  # by default, as for `generate`
DEVICE_GAIN_DB = 2.0  # between one holding of a phone and the next, or two phones of a kind
FLOOR_OFFSET_M = 0.002  # still there once positions are rounded to millimetres
MAX_TABLE_READINGS = 200_000_000  # 0.8 GB
READINGS_AT_ONCE = 2**20  # bounds the working memory


def augment(
    scenario: Scenario,
    survey: Scans,
    points: Any = None,
    *,
    whole_building: bool = False,
    spacing: float | None = None,
    scans: int = 40,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = None,
) -> Scans:
    """Make a dense training table for any learner, from a floor plan and a short survey.

    The scenario is calibrated to the survey, and the table is drawn from what that predicts. What
    the survey leaves uncertain is drawn afresh for every scan, so a learner cannot memorize it.

    Parameters
    ----------
    scenario : Scenario
        The building, with whichever access points are known.
    survey : Scans
        Real scans with positions.
    points : DataFrame or array of shape (n, 2) or (n, 3), optional
        Where to scan, in the survey's coordinates: columns x and y, and z or floor if needed. The
        default is a grid over the surveyed area.
    whole_building : bool, default False
        Lay the grid over every floor, surveyed or not.
    spacing : float, optional
        Of the grid, in metres. The default gives 450 to 2,500 points, by the survey's size.
    scans : int, default 40
        Scans at each point.
    seed : int, default 0
        Seed of all random numbers.
    workers : int, optional
        Threads to use. The default is all cores.
    progress : callable, optional
        Called with the steps done and the steps in all.

    Returns
    -------
    Scans
        Synthetic scans with the survey's access points, in its coordinates and floor numbers.

    Examples
    --------
    >>> scenario = dw.load("two-labs").replace(survey={"spacing": 4, "hours": 0.05})
    >>> survey = dw.to_scans(dw.generate(scenario))
    >>> table = dw.augment(scenario, survey, points=[[2, 3], [9, 4]])
    >>> table.rss.shape
    (80, 10)
    """
    if not isinstance(survey, Scans):
        raise InputError("`survey` must be a Scans, as read_scans returns")
    if points is not None and (whole_building or spacing is not None):
        raise InputError("give `points`, or else `whole_building` and `spacing`, not both")
    if scans < 1 or (spacing is not None and not spacing > 0):
        raise InputError("`scans` and `spacing` must be above 0")
    _check_size(scans * len(survey.access_points))
    columns = None if points is None else _point_columns(points)
    # A quick fit will do: `_synthesize` regresses every level again on an exact trace.
    options = Options(is_final=False)
    fit = fit_survey(scenario, survey, options, workers, part_of(progress, 0, 0.9))
    fitted = fit.calibration.scenario
    if columns is None:
        targets = _grid(fitted, fit.links.points, whole_building, spacing)
    else:
        targets = table_points(fitted, *columns, height=_usual_height(fitted, fit.links.points))
        _check_near(fitted, fit.links.points, targets)
    if not len(targets):
        raise InputError("the grid has no points; give a smaller `spacing`")
    _check_size(len(targets) * scans * len(survey.access_points))
    rss, door_open = _synthesize(fit, targets, scans, np.random.default_rng(seed), workers)
    if progress:
        progress(1, 1)

    xyz = targets.repeat(scans, axis=0)
    floor = fitted.floor_at(xyz[:, 2])
    if survey.floor is not None and len(fitted.floors) == 1:
        floor = np.full(len(xyz), survey.floor[0])
    labelled = np.isfinite(fit.survey.door_open).any(axis=0)
    return Scans(
        rss,
        tuple(fitted.ap_names[ap] for ap in fit.survey.aps),
        xy=xyz[:, :2],
        z=xyz[:, 2] if survey.z is not None and survey.stated_floor is None else None,
        floor=floor if survey.floor is not None or len(fitted.floors) > 1 else None,
        door_open=door_open[:, labelled] if labelled.any() else None,
        doors=tuple(np.array(fitted.door_names)[labelled].tolist()),
        epsg=survey.epsg,
    ).heard_by(survey.access_points)


def _check_size(readings: int) -> None:
    if readings > MAX_TABLE_READINGS:
        raise InputError(
            f"the table would hold {readings:,} readings or more, and the limit is "
            f"{MAX_TABLE_READINGS:,}; ask for fewer points or `scans`"
        )


def _check_near(scenario: Scenario, surveyed: NDArray, targets: NDArray) -> None:
    """Points far from both the building and its survey are a slip, or in other units."""
    corners = np.vstack([surveyed[:, :2], np.reshape(scenario.bounds, (2, 2))])
    beyond = np.maximum(corners.min(axis=0) - targets[:, :2], targets[:, :2] - corners.max(axis=0))
    is_far = beyond.max(axis=1) > MAX_OUTSIDE_M
    if is_far.any():
        point = is_far.argmax()
        raise InputError(
            f"point {point + 1} of `points`, {targets[point, :2].tolist()}, lies "
            f"{beyond[point].max():,.0f} m outside the building; use the survey's coordinates"
        )


def _point_columns(points: Any) -> tuple[ArrayLike, ArrayLike | None, ArrayLike | None]:
    """xy, z and floor."""
    if hasattr(points, "columns"):
        if not {"x", "y"} <= set(points.columns):
            raise InputError("`points` needs the columns x and y")
        return points[["x", "y"]], points.get("z"), points.get("floor")
    array = np.asarray(points, float)
    if not np.isfinite(array).all():
        raise InputError("`points` has a position that is not finite")
    if array.ndim != 2 or array.shape[1] not in (2, 3) or not len(array):
        raise InputError(f"`points` must have shape (n, 2) or (n, 3), not {array.shape}")
    return array[:, :2], array[:, 2] if array.shape[1] == 3 else None, None


def _grid(
    scenario: Scenario, surveyed: NDArray[np.float64], whole_building: bool, spacing: float | None
) -> NDArray[np.float64]:
    count = int(np.clip(POINTS_PER_SURVEYED * len(surveyed), *POINT_COUNT_RANGE))
    if not whole_building:
        return surveyed_grid(scenario, surveyed, count, spacing)
    spacing = spacing or min(np.sqrt(floor_area(scenario) / count), MAX_BUILDING_SPACING_M)
    points = grid(scenario, spacing, _usual_height(scenario, surveyed))
    # Floors share no (x, y), since many learners take that for the name of a point.
    points[:, 0] += FLOOR_OFFSET_M * (scenario.floor_at(points[:, 2]) - scenario.floors[0])
    return points.round(3)


def _usual_height(scenario: Scenario, surveyed: NDArray[np.float64]) -> float:
    """Of the survey's points, above their own floor."""
    return float(np.median(surveyed[:, 2] % scenario.ceiling_height))


def _synthesize(
    fit: SurveyFit, targets: NDArray, scans: int, rng: np.random.Generator, workers: int | None
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Readings (row, heard access point) and door states (row, door), point after point."""
    fitted, links, states = fit.calibration.scenario, fit.links, fit.door_states
    physics = with_access_points(fitted, fit.survey.aps).model_copy(update={"residual": None})
    radio_map = trace(physics, np.vstack([links.points, targets]), workers=workers)
    # Doors stand as they did at some scan of the survey.
    door_open = states.door_open[rng.integers(len(states.door_open), size=len(targets) * scans)]
    point = len(links.points) + np.arange(len(targets)).repeat(scans)
    rss = radio_map.rss_at(point, door_open, workers=workers).clip(min=MIN_LEVEL_DBM)
    by_point = rss.reshape(len(targets), scans, -1)

    surveyed = Physics(links.points, states.mean(states.traced(radio_map)))
    wanted = Physics(targets, by_point.mean(axis=1, dtype=float))
    sources = positions(physics)
    fast_db = fitted.noise.fast_db
    predicted = predict_links(links, surveyed, wanted, sources, fast_db, storey_height(fitted))
    radio = radio_of(physics)
    for part in blocks(len(targets), READINGS_AT_ONCE // by_point[0].size):
        these = Prediction(*(array[part] for array in predicted))
        door_effect = by_point[part] - wanted.level_dbm[part, None]
        by_point[part] = draw_readings(these, scans, fast_db, radio, rng) + door_effect

    device = fit.survey.devices[0]
    rss = PIVOT_DBM + device.slope * (rss - PIVOT_DBM) + device.offset_db
    rss = rss.clip(min=np.nanmin(fit.survey.rss))  # a receiver reports nothing under its floor
    return rss.round(0 if fitted.noise.whole_db else 2), door_open


def draw_readings(
    predicted: Prediction, scans: int, fast_db: float, radio: NDArray, rng: np.random.Generator
) -> NDArray[np.float64]:
    """Readings (point, scan, ap). Names on one `radio` share their level's error.

    A point's scans are a Latin hypercube sample. Each scan alone is a fair draw, and yet a learner
    that averages them gets nearly the exact fingerprint.
    """
    level, variance, probability = (array[:, None] for array in predicted)

    def uniform(columns: int) -> NDArray[np.float64]:
        shape = len(level), scans, columns
        strata = rng.permuted(np.broadcast_to(np.arange(scans)[:, None], shape), axis=1)
        return (strata + rng.uniform(1e-6, 1 - 1e-6, shape)) / scans

    error = np.sqrt(variance + fast_db**2) * ndtri(uniform(len(radio)))[:, :, radio]
    readings = level + error + DEVICE_GAIN_DB * ndtri(uniform(1))
    return np.where(uniform(len(radio)) < probability, readings, np.nan)
