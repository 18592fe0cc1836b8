"""What users get wrong about coordinates and access points is found, named and put right."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely
from pytest import approx

import doorwave as dw
from simulator.calibration.multi_wall import MultiWall, positions
from simulator.plan.moving import moved_table

DATA = Path(__file__).parents[2] / "data"
BRIEF = {"scans": 5}


def case(scenario, survey):
    return dw.load(DATA / scenario), dw.read_scans(DATA / "calibration" / survey)


def turned(degrees, scale=1.0, mirror=False):
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return scale * np.array([[cos, -sin], [sin, cos]]) * [1, -1 if mirror else 1]


@pytest.fixture(scope="module")
def truth(building):
    return building(11, 6, 14, survey=BRIEF, noise={"shadowing_db": 2})


@pytest.fixture(scope="module")
def survey(truth, survey_of):
    return survey_of(truth)


def test_a_survey_that_is_offset_from_its_plan():
    scenario, offset = case("calibration/corridor.toml", "corridor-offset.csv")
    with pytest.warns(dw.InputWarning, match="shifted by"):
        fitted = dw.calibrate(scenario, offset).scenario
    assert fitted.walls[1].loss_db == approx(10, abs=1)
    assert fitted.walls[1].points[0] == approx((0, 5 - 0.9), abs=0.45)
    scenario, aligned = case("calibration/corridor.toml", "corridor.csv")
    assert dw.calibrate(scenario, aligned).scenario.walls[1].points == scenario.walls[1].points


def test_a_mirrored_survey():
    scenario, mirrored = case("two-labs.toml", "two-labs-mirrored.csv.gz")
    with pytest.warns(dw.InputWarning, match="mirrored"):
        result = dw.calibrate(scenario, mirrored)
    assert result.rmse_db["calibrated physics"] < 4


def test_a_misplaced_access_point():
    scenario, survey = case("calibration/hall.toml", "hall.csv")
    with pytest.warns(dw.InputWarning, match="so moved: ap3 by 2[3-7] m"):
        result = dw.calibrate(scenario, survey)
    assert list(result.moved_m) == ["ap3"]
    assert result.scenario.walls[0].points == scenario.walls[0].points


@pytest.mark.parametrize(
    ("matrix", "shift"),
    [
        (turned(0), (500_000, 5_400_000)),
        (turned(90, mirror=True), (0, 0)),
        (turned(200, 0.3048, mirror=True), (3, 9)),
    ],
    ids=["projected", "axes swapped", "everything"],
)
def test_the_scenario_is_written_in_the_surveys_coordinates(building, survey, fit, matrix, shift):
    drawn = moved_table(building().model_dump(exclude_unset=True), matrix, shift)
    with pytest.warns(dw.InputWarning, match="did not match the survey"):
        fitted = fit(dw.Scenario.from_dict(drawn), survey).scenario
    assert np.array(fitted.walls[1].points) == approx(np.array([[6, 0], [6, 12]]), abs=0.7)
    assert fitted.walls[1].loss_db == approx(11, abs=1.5)


def test_walls_that_are_off_from_both_survey_and_access_points(building, truth, survey, fit):
    drawn = moved_table(building().model_dump(exclude_unset=True), turned(0), (2, 1.5))
    scenario = dw.Scenario.from_dict(drawn).replace(access_points=truth.access_points)
    with pytest.warns(dw.InputWarning, match="walls, but not its access points"):
        fitted = fit(scenario, survey).scenario
    assert fitted.walls[1].points[0] == approx((6, 0), abs=0.8)


@pytest.mark.parametrize("seed", range(2))
def test_a_right_plan_is_not_moved_by_shadowing(building, survey_of, fit, seed):
    truth = building(
        11, 6, 14, survey=BRIEF | {"spacing": 1.5 + seed / 2}, noise={"shadowing_db": 4}
    )
    result = fit(building(), survey_of(truth, seed))
    assert result.moved_m == {}
    assert result.scenario.walls[1].points == truth.walls[1].points


def test_an_access_point_on_the_wrong_side_of_a_wall(building, truth, survey_of, fit):
    def with_ap1_at(scenario, x):
        aps = list(scenario.access_points)
        aps[1] = aps[1].model_copy(update={"position": (x, 3, 2.5)})
        return scenario.replace(access_points=aps)

    result = fit(with_ap1_at(building(), 5.8), survey_of(with_ap1_at(truth, 6.2)))
    assert list(result.moved_m) == ["ap1"]
    assert 6 < result.scenario.access_points[1].position[0] < 8


def test_access_points_that_the_scenario_lacks(building, truth, survey, fit):
    scenario = building().replace(access_points=building().access_points[:2])
    twice = replace(
        survey,
        rss=np.column_stack([survey.rss, survey.rss[:, 5] - 3]),
        access_points=(*survey.access_points, "guest"),
    )
    with pytest.warns(dw.InputWarning, match="lacks 5 of the 7 .* ap2, ap3, ap4, ap5, guest"):
        found = positions(fit(scenario, twice).scenario)
    assert np.linalg.norm(found[:6] - positions(truth), axis=1).max() < 3.5
    assert found[6].tolist() == found[5].tolist()


def test_each_correction_can_be_switched_off(building, survey, fit):
    scenario = building().replace(access_points=building().access_points[:5])
    off = {"align": False, "move_access_points": False, "add_access_points": False}
    with pytest.warns(dw.InputWarning, match="so unused: ap5"):
        result = fit(scenario, replace(survey, xy=[18, 12] - survey.xy), **off)
    assert positions(result.scenario).tolist() == positions(scenario).tolist()


def test_a_plan_whose_walls_are_not_there_is_no_better_than_log_distance(building, survey_of, fit):
    empty = building(survey=BRIEF, propagation={"model": "log_distance"})
    assert "no better than log-distance" in fit(building(), survey_of(empty)).summary()


@pytest.mark.parametrize("surveyed", [(0, 1), (1,)])
def test_floors_are_numbered_as_in_the_survey(survey_of, fit, surveyed):
    scenario = dw.office(2, floors=3, access_points=6).replace(survey=BRIEF | {"spacing": 3})
    survey = survey_of(scenario)
    survey = survey.take(np.isin(survey.floor, surveyed))
    with pytest.warns(dw.InputWarning, match="0 is now 1"):
        fitted = fit(scenario, replace(survey, z=None, floor=survey.floor + 1)).scenario
    assert fitted.floors == range(1, 4)
    assert fitted.ap_floors.tolist() == (scenario.ap_floors + 1).tolist()


def test_wall_crossings_agree_with_shapely(building):
    scenario = building()
    ends = np.random.default_rng(0).uniform([-3, -3, 1], [21, 15, 2], (2, 300, 3))
    lines = shapely.linestrings(ends.transpose(1, 0, 2)[:, :, :2])
    walls = shapely.linestrings(scenario.wall_segments(0))
    expected = shapely.crosses(lines[:, None], walls).sum(axis=1)
    assert np.expm1(MultiWall.of(scenario).features(*ends)[:, 1]) == approx(expected)


def test_a_survey_beside_the_walls_that_cannot_be_aligned(building, survey, fit):
    unknown = replace(survey, xy=np.add(survey.xy, [30, 0]), access_points=tuple("abcdef"))
    with pytest.warns(dw.InputWarning) as warnings:
        fit(building(), unknown)
    assert any("outside the floor plan's walls" in str(each.message) for each in warnings)
