"""Surveys as people bring them."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from doorwave_base.errors import InputWarning
from scenarios.calibration import calibrate_scans
from simulator import Scenario
from simulator.calibration import calibrate, links
from simulator.calibration.parameters import find_parameters, with_values


@pytest.fixture(scope="module")
def survey(building, survey_of):
    return survey_of(building(11, 6, 14, survey={"spacing": 3, "hours": 2}))


def test_order_and_letter_case_change_nothing(building, survey, fit_in_place):
    mixed = survey.take(np.random.default_rng(0).permutation(len(survey)))
    mixed = replace(
        mixed.heard_by(("AP5", "Cafe", "AP4", "ap3", "ap2", "ap1", "ap0")),
        door_open=mixed.door_open[:, ::-1],
        doors=("EAST", "West"),
    )
    result = fit_in_place(building(), mixed)
    assert result.scenario == fit_in_place(building(), survey).scenario


def test_scans_and_plain_arrays_give_one_result(building, survey):
    labels = {"door_open": survey.door_open, "device": survey.device, "time": survey.time}
    points = np.column_stack([survey.xy, survey.z])
    from_arrays = calibrate(building(), rss=survey.rss, points=points, **labels)
    assert from_arrays == calibrate_scans(building(), survey)


def test_an_access_point_that_is_never_heard_follows_the_others(building, survey, fit, powers):
    rss = survey.rss - 10
    rss[:, 2] = np.nan
    with pytest.warns(InputWarning, match="median change: ap2"):
        result = fit(building(), replace(survey, rss=rss))
    assert powers(result.scenario)[2] == approx(10, abs=1)


def test_labels_for_some_doors_only(building, survey, fit_in_place):
    result = fit_in_place(
        building(), replace(survey, door_open=survey.door_open[:, :1], doors=("west",))
    )
    assert result.scenario.walls[1].loss_db == approx(11, abs=1)


def test_calibrating_again_settles(building, survey, fit_in_place, powers):
    once = fit_in_place(building(), survey).scenario
    assert powers(fit_in_place(once, survey).scenario) == approx(powers(once), abs=0.3)


def test_a_large_survey_is_sampled(building, survey, fit_in_place, monkeypatch):
    monkeypatch.setattr(links, "POINT_CAP_RANGE", (20, 20))
    with pytest.warns(InputWarning, match="a random 20 of the survey's 24 points"):
        fit_in_place(building(), survey)


def test_the_smallest_survey():
    plan = Scenario(access_points=[{"name": "a", "position": [0, 0, 1]}])
    points = [[x, 0, 1] for x in (1, 2, 4, 8, 16)]
    result = calibrate(plan, [[-30], [-36], [-42], [-48], [-54]], points)
    assert result.scenario.access_points[0].power_dbm == approx(10.2, abs=0.3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: replace(s, xy=None), "needs the columns x and y"),
        (lambda s: replace(s, xy=s.xy * np.nan), "scan 1, .* has no position"),
        (lambda s: replace(s, z=-s.z, floor=None), "under the floor"),
        (lambda s: replace(s, rss=-s.rss), "must be in dBm"),
        (lambda s: replace(s, rss=s.rss * np.nan), "heard at 0 points"),
        (lambda s: s.take(slice(60)), "heard at 2 points"),
        (lambda s: replace(s, floor=np.arange(len(s)) % 2), "column floor has floors 0 to 1"),
        (lambda s: replace(s, device=np.arange(len(s))), "devices, and the limit is"),
    ],
)
def test_refusals(building, survey, fit, change, message):
    with pytest.raises(ValueError, match=message):
        fit(building(), change(survey))


def test_a_survey_far_from_the_walls_with_no_access_point_to_go_by(building, survey, fit):
    with pytest.raises(ValueError, match="must share coordinates"):
        fit(building(), replace(survey, xy=survey.xy + 5000, access_points=tuple("abcdef")))


def test_many_kinds_of_wall_share_a_few_unknowns(building):
    walls = [
        {"material": "concrete", "thickness": 0.1 + n / 200, "points": [[n, 0], [n, 5]]}
        for n in range(30)
    ]
    plan = building(walls=walls, doors=[])
    parameters = [parameter for parameter in find_parameters(plan) if parameter.table == "walls"]
    assert len(parameters) == 1
    losses = [wall.loss_db for wall in with_values(plan, {u: u.start for u in parameters}).walls]
    assert losses == sorted(losses)


@pytest.mark.parametrize(("second_m", "unknowns"), [(0.24, 1), (0.5, 2)])
def test_a_common_kind_of_wall_has_its_own_loss_if_it_is_unlike_the_commonest(
    building, second_m, unknowns
):
    kinds = [(0.2, 40), (second_m, 30), (0.1, 1), (0.11, 1), (0.12, 1), (0.13, 1)]
    walls = [
        {"material": "concrete", "thickness": thickness, "points": [[x, 0], [x, length]]}
        for x, (thickness, length) in enumerate(kinds)
    ]
    parameters = find_parameters(building(walls=walls, doors=[]))
    assert sum(parameter.table == "walls" for parameter in parameters) == unknowns
