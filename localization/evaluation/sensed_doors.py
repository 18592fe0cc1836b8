"""Which doors a query can sense, judged from the survey, and so alike for every method."""

import numpy as np
from numpy.typing import NDArray

from doorwave_base.scans import Scans
from localization.methods import NOT_HEARD_DBM
from localization.points import evenly_spaced, number_points

MIN_EFFECT_DB = 6.0  # about the fading between a query and the nearest reference point
MIN_STANDARD_ERRORS = 4  # so that hardly any of a point's many links passes by chance
MIN_SPARE_SCANS = 10  # beyond one for each unknown; fewer cannot show a link's noise
MAX_SCANS = 500  # of one point, which measure an effect to about 1 dB
FLOORS_APART = 1e9  # so that the nearest reference point is on the query's own floor


def sensed_doors(
    survey: Scans, xy: NDArray[np.float64], floor: NDArray[np.int64] | None
) -> NDArray[np.bool_]:
    """(query, door): whether the door changed a link at the reference point nearest the query."""
    from scipy.spatial import KDTree

    assert survey.xy is not None
    if survey.door_open is None:
        return np.zeros((len(xy), len(survey.doors)), bool)
    first, point = number_points(survey)
    places = survey.xy[first]
    if floor is not None and survey.floor is not None:
        places = np.column_stack([places, FLOORS_APART * survey.floor[first]])
        xy = np.column_stack([xy, FLOORS_APART * floor])
    nearest, of_query = np.unique(KDTree(places).query(xy)[1], return_inverse=True)
    scans_of = np.split(point.argsort(kind="stable"), np.bincount(point).cumsum())
    samples = (scans_of[each][evenly_spaced(len(scans_of[each]), MAX_SCANS)] for each in nearest)
    sensed = [_changes_a_link(survey.door_open[rows], survey.rss[rows]) for rows in samples]
    return np.array(sensed)[of_query]


def _changes_a_link(door_open: NDArray[np.bool_], rss: NDArray[np.float32]) -> NDArray[np.bool_]:
    """For each door, by a regression of one point's readings on the door states.

    Doors that only moved together share one unknown.
    """
    distinct, of_door = np.unique(door_open, axis=1, return_inverse=True)
    spare = len(rss) - distinct.shape[1] - 1
    if spare < MIN_SPARE_SCANS:
        return np.zeros(door_open.shape[1], bool)
    states, levels = distinct - distinct.mean(axis=0), np.nan_to_num(rss, nan=NOT_HEARD_DBM)
    levels -= levels.mean(axis=0)
    inverse = np.linalg.pinv(states.T @ states, hermitian=True)
    effects = inverse @ (states.T @ levels)
    noise = ((levels - states @ effects) ** 2).sum(axis=0) / spare
    standard_error = np.sqrt(np.outer(inverse.diagonal().clip(0), noise))
    is_clear = np.abs(effects) >= np.maximum(MIN_EFFECT_DB, MIN_STANDARD_ERRORS * standard_error)
    return is_clear.any(axis=1)[of_door.ravel()]
