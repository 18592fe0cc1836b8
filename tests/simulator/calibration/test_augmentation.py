"""A training table from a short survey, against the building that the survey came from."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.spatial import KDTree
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.neighbors import KNeighborsRegressor

import doorwave as dw
from simulator.calibration.kriging import krige
from simulator.calibration.links import SurveyLinks
from simulator.calibration.multi_wall import positions
from simulator.calibration.prediction import Physics, predict_links
from simulator.calibration.regression import ErrorModel, LinkLevels, Observations
from simulator.calibration.surveyed_area import surveyed_grid

QUICK = {"model": "multi_wall"}  # for tests of the table's form


@pytest.fixture(scope="module")
def truth(building):
    devices = [{"name": "reference", "sensitivity_dbm": -60, "weakest_dbm": -90}]
    return building(
        11,
        6,
        14,
        devices=devices,
        noise={"shadowing_db": 3},
        survey={"scans": 8, "rate_hz": 1 / 2000},
    )


@pytest.fixture(scope="module")
def survey(truth, survey_of):
    return survey_of(truth.replace(survey={"spacing": 3}))


@pytest.fixture(scope="module")
def table(building, survey):
    return dw.augment(building(), survey, workers=1)


def test_a_learner_does_better_than_on_the_survey_alone(truth, survey_of, survey, table):
    test = survey_of(truth.replace(survey={"spacing": 0.7, "scans": 1}))

    def error(training):
        learner = KNeighborsRegressor(20).fit(np.nan_to_num(training.rss, nan=-75), training.xy)
        found = learner.predict(np.nan_to_num(test.rss, nan=-75))
        return np.linalg.norm(found - test.xy, axis=1).mean()

    assert error(table) < 0.9 * error(survey)
    assert np.isfinite(table.rss).mean() == approx(np.isfinite(test.rss).mean(), abs=0.03)
    assert np.nanmean(table.rss) == approx(np.nanmean(test.rss), abs=1.5)


def test_the_table_has_the_surveys_form(survey, table):
    assert (table.access_points, table.doors) == (survey.access_points, survey.doors)
    assert np.array_equal(table.rss, table.rss.round(), equal_nan=True)
    assert KDTree(table.xy).query(survey.xy)[0].max() < 0.5


def test_doors_change_the_readings_behind_them(building, survey):
    table = dw.augment(building(), survey, [[2.75, 7]], scans=400)
    west_open = table.door_open[:, 0]
    assert np.nanmean(table.rss[west_open, 0]) > np.nanmean(table.rss[~west_open, 0]) + 3


def test_given_points_and_the_seed(building, survey):
    scenario = building(propagation=QUICK)
    points = pd.DataFrame({"x": [1, 17.5], "y": [2.0, 11]})
    first, other = (dw.augment(scenario, survey, points, seed=seed) for seed in (1, 2))
    assert first.xy.tolist() == points.to_numpy().repeat(40, axis=0).tolist()
    assert not np.array_equal(first.rss, other.rss, equal_nan=True)


def test_only_the_surveyed_part_unless_the_whole_building_is_asked_for(building, survey):
    scenario, part = building(propagation=QUICK), survey.take(survey.xy[:, 0] < 12)
    assert dw.augment(scenario, part, scans=1).xy[:, 0].max() < 12
    whole = dw.augment(scenario, part, scans=1, whole_building=True, spacing=1)
    assert len(whole) == 18 * 12


@pytest.mark.parametrize(
    "xy",
    [
        [(x, 3) for x in range(1, 18, 2)],
        [(x, y) for x in (0.5, 5.5) for y in np.arange(0.5, 6)],
        [(3, 3)],
    ],
    ids=["one line", "two walked lines", "one point"],
)
def test_the_surveyed_area_covers_the_survey_and_stays_near_it(building, xy):
    surveyed = np.column_stack([xy, np.full(len(xy), 1.5)])
    points = surveyed_grid(building(), surveyed, 300, None)
    assert len(points) == approx(300, rel=0.25)
    assert KDTree(points).query([*surveyed, (3, 3, 1.5)])[0].max() < 0.4
    assert KDTree(surveyed).query(points)[0].max() < 2.7


def test_floors_keep_the_surveys_numbers_and_share_no_position(survey_of):
    scenario = dw.office(2, floors=2, access_points=4).replace(survey={"scans": 2, "spacing": 3})
    survey = survey_of(scenario)
    with pytest.warns(dw.InputWarning, match="renumbered"):
        table = dw.augment(scenario, replace(survey, z=None, floor=survey.floor + 1), scans=1)
    assert set(table.floor) == {1, 2}
    assert len(np.unique(table.xy, axis=0)) == len(table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"points": [[1, 2]], "whole_building": True}, "not both"),
        ({"points": [1, 2, 3, 4]}, "must have shape"),
        ({"points": [[1, np.nan]]}, "not finite"),
        ({"points": [[1, 2], [500, 2]]}, "point 2 .* 482 m outside the building"),
        ({"spacing": -1}, "above 0"),
        ({"scans": 10**8}, "the limit is"),
    ],
)
def test_refusals(building, survey, options, message):
    with pytest.raises(dw.InputError, match=message):
        dw.augment(building(propagation=QUICK), survey, **options)


def test_kriging_is_a_gaussian_process():
    rng = np.random.default_rng(0)
    points, targets = rng.uniform(0, 40, (2, 60, 3))
    level = rng.normal(0, 5, (60, 1))
    observed = LinkLevels(points, level, np.ones((60, 1)), np.ones((60, 1), bool), level, np.inf)
    mean, variance = krige(Observations.first(observed, ErrorModel(4, 6, 2)), 0 * level, targets)
    process = GaussianProcessRegressor(16 * Matern(6, nu=0.5), alpha=5, optimizer=None)
    expected, sd = process.fit(points, level).predict(targets, return_std=True)
    assert (mean[:, 0], variance[:, 0]) == (approx(expected, abs=0.01), approx(sd**2, abs=0.01))


def test_a_rooms_error_does_not_spread_through_its_walls(building, survey_of):
    """Each room has its own error for each access point, which no setting of the plan explains."""
    scenario = building(11, 11, 14, survey={"spacing": 2, "scans": 1}, noise={"enabled": False})
    errors_db = np.random.default_rng(0).normal(0, 5, (3, 2, 6))

    def levels(xy):
        points = np.column_stack([xy, np.full(len(xy), 1.5)])
        traced = dw.trace(scenario, points).rss_array(scenario.door_state())[0]
        return points, traced, traced + errors_db[*(xy // 6).astype(int).T]

    points, traced, real = levels(survey_of(scenario).xy)
    # Just behind a wall, and as near to a surveyed point of the next room as to one of their own.
    targets, traced_there, expected = levels(np.array([(6.1, y) for y in range(1, 12, 2)]))
    ones = np.ones(len(points), int)
    links = SurveyLinks(points, 0 * ones, ones, real, ones, np.ones(real.shape, int), real)
    physics = Physics(points, traced), Physics(targets, traced_there)
    found = predict_links(links, *physics, positions(scenario), 0.1, None).level_dbm
    halfway = (errors_db[0] - errors_db[1]) / 2  # what a kernel of distance alone would err by
    assert np.std(found - expected) < 0.6 * np.std(halfway)
