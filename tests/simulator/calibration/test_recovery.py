"""Surveys simulated with known settings give those settings back."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import scenarios
from localization import Scans
from simulator import Scenario, generate, trace
from simulator.plan.floors import grid

POWERS = np.array([12, 18, 15, 21, 9, 16.0])


def losses(scenario):
    return [scenario.walls[1].loss_db, scenario.walls[3].loss_db]


def joined(first, second):
    columns = "rss", "xy", "z", "floor", "time", "device", "door_open"
    both = {key: np.concatenate([getattr(first, key), getattr(second, key)]) for key in columns}
    return replace(first, **both)


@pytest.mark.parametrize(("seed", "start"), [(0, None), (1, 3.0)], ids=["materials", "wrong"])
def test_losses_and_powers_to_1_db(building, survey_of, fit, powers, seed, start):
    truth = building(11, 6, 14, POWERS)
    result = fit(building(start, start, start), survey_of(truth, seed))
    assert losses(result.scenario) == approx([11, 6], abs=1)
    assert powers(result.scenario) == approx(POWERS, abs=1)
    assert result.scenario.doors[0].loss_db == approx(14, abs=1)
    assert result.rmse_db["calibrated physics"] == approx(truth.noise.fading_db, abs=0.3)


def test_shadowing_is_not_taken_for_walls(building, survey_of, fit, powers):
    result = fit(building(), survey_of(building(11, 6, 14, POWERS, noise={"shadowing_db": 3})))
    assert losses(result.scenario) == approx([11, 6], abs=1)
    # The field's mean over the building cannot be told from a power, and the errors say so.
    errors = [each.standard_error for each in result.powers_dbm.values()]
    assert 0.3 < np.std((powers(result.scenario) - POWERS) / errors) < 2
    assert result.rmse_db["calibrated physics with residual"] < result.rmse_db["calibrated physics"]


def test_a_right_plan_keeps_its_materials(building, survey_of, fit):
    plan = building()
    fitted = fit(plan, survey_of(plan)).scenario
    assert (fitted.walls, fitted.doors) == (plan.walls, plan.doors)
    assert fitted.propagation.clutter_db_per_m == 0


def test_a_noise_free_survey_is_fitted_exactly(building, survey_of, fit, powers):
    truth = building(11, 6, 14, POWERS, noise={"enabled": False})
    fitted = fit(building(), survey_of(truth)).scenario
    assert losses(fitted) == approx([11, 6], abs=0.1)
    assert powers(fitted) == approx(POWERS, abs=0.1)
    assert fitted.residual is None
    assert (fitted.noise.stale_rate, fitted.noise.misses) == (0, False)


def test_clutter(building, survey_of, fit_in_place):
    truth = building(propagation={"clutter_db_per_m": 0.4})
    fitted = fit_in_place(building(), survey_of(truth)).scenario
    assert fitted.propagation.clutter_db_per_m == approx(0.4, abs=0.07)


def test_clutter_costs_its_loss_per_metre():
    plan = Scenario(access_points=[{"name": "a", "position": [0, 0, 1]}])
    points, state = [[3, 0, 1], [6, 8, 1], [0, 40, 31]], np.zeros((1, 0), bool)
    cluttered = plan.replace(propagation={"clutter_db_per_m": 0.5})
    loss = trace(plan, points).rss_array(state) - trace(cluttered, points).rss_array(state)
    assert loss.ravel() == approx([1.5, 5, 25], abs=0.01)


@pytest.mark.parametrize(
    ("survey", "width"),
    [({}, 4), ({}, 0), ({"hours": 0.07, "spacing": 0.6}, 4)],
    ids=["traces", "sharp limit", "single scans"],
)
def test_unheard_readings_are_censored(building, survey_of, fit_in_place, powers, survey, width):
    deaf = [{"name": "reference", "sensitivity_dbm": -50}]
    noise = {"miss_width_db": width, "fading_db": 4}
    scans = survey_of(building(11, 6, 14, POWERS, devices=deaf, noise=noise, survey=survey))
    assert np.isnan(scans.rss).mean() > 0.45
    fitted = fit_in_place(building(), scans).scenario
    assert losses(fitted) == approx([11, 6], abs=1.2)
    assert np.mean(powers(fitted) - POWERS) == approx(0, abs=1)
    assert fitted.devices[0].sensitivity_dbm == approx(-50, abs=2)


@pytest.mark.parametrize("state", ["moving", "closed", "open"])
def test_doors_without_labels(building, survey_of, fit_in_place, powers, state):
    truth = building(11, 12, 14, POWERS)
    truth = truth.replace(doors=[door.model_copy(update={"state": state}) for door in truth.doors])
    result = fit_in_place(building(door=10), replace(survey_of(truth), door_open=None, doors=()))
    assert f"fit best as {state}" in result.summary()
    assert losses(result.scenario) == approx([11, 12], abs=1)
    assert powers(result.scenario) == approx(POWERS, abs=1)
    assert result.scenario.noise.fast_db == approx(1.8, abs=0.15)  # doors are not noise
    assert [door.state for door in result.scenario.doors] == ["moving"] * 2


def test_device_offsets(building, survey_of, fit_in_place, powers):
    devices = [{"name": "tablet"}, {"name": "phone", "offset_db": -7, "per_ap_db": 0}]
    truth = building(11, 6, 14, POWERS, devices=devices)
    tablet = survey_of(truth.replace(survey={"device": "tablet"}))
    phone = survey_of(truth.replace(survey={"device": "phone", "spacing": 3}))
    fitted = fit_in_place(building(), joined(phone, tablet)).scenario
    assert fitted.survey.device == "tablet"
    offsets = {device.name: device.offset_db for device in fitted.devices}
    assert offsets == approx({"tablet": 0, "phone": -7}, abs=0.5)
    assert powers(fitted) == approx(POWERS, abs=1)


def test_a_declared_device_keeps_its_gain(building, survey_of, fit_in_place, powers):
    tables = {"devices": [{"name": "a", "offset_db": 6, "slope": 0.8}], "survey": {"device": "a"}}
    truth = building(11, 6, 14, POWERS).replace(**tables)
    fitted = fit_in_place(building().replace(**tables), survey_of(truth)).scenario
    assert (fitted.devices[0].offset_db, fitted.devices[0].slope) == (6, 0.8)
    assert powers(fitted) == approx(POWERS, abs=1)


def test_noise_settings(building, survey_of, fit_in_place):
    noise = {"fast_db": 2.5, "fast_correlation": 0.5, "drift_db": 1.5, "fading_db": 3}
    noise |= {"drop_links": 0.3, "drop_rate": 0.04, "drop_db": 22, "miss_rate": 0.1}
    truth = building(noise=noise, survey={"rate_hz": 1 / 30})
    found = fit_in_place(building(), survey_of(truth)).scenario.noise.model_dump(include=set(noise))
    assert found == approx(noise, rel=0.25)


def test_stale_scans(building, survey_of, fit_in_place):
    noise = fit_in_place(building(), survey_of(building(noise={"stale_rate": 0.6}))).scenario.noise
    assert (noise.stale_rate, noise.fast_db) == approx((0.6, 1.8), rel=0.1)


@pytest.mark.parametrize("residual", [True, False])
def test_generate_counts_shadowing_once(building, survey_of, fit_in_place, residual):
    truth = building(noise={"shadowing_db": 6, "shadowing_distance": 5})
    fitted = fit_in_place(building(), survey_of(truth), residual=residual).scenario
    assert (fitted.residual is not None) == residual
    fitted = Scenario.from_toml(fitted.to_toml())

    def levels(scenario, seed):
        data = generate(scenario.replace(survey={"spacing": 1.1}), seed)["survey"]
        return (data["closed_dbm"] + data["clutter_db"]).to_numpy()

    plain = levels(building(noise={"enabled": False}), 0)
    real, synthetic = levels(truth, 0) - plain, levels(fitted, 9) - plain
    assert synthetic.std(axis=0).mean() == approx(real.std(axis=0).mean(), rel=0.2)
    likeness = np.corrcoef(*((a - a.mean(axis=0)).ravel() for a in (real, synthetic)))[0, 1]
    assert likeness > 0.55 if residual else abs(likeness) < 0.3


def test_loss_between_floors(building, survey_of, fit_in_place):
    plan = scenarios.office(2, floors=2, access_points=4).replace(
        survey={"hours": 1, "rate_hz": 1 / 240}, noise=building().noise
    )
    truth = plan.replace(floor={"loss_db": 24})
    assert fit_in_place(plan, survey_of(truth)).scenario.floor.loss_db == approx(24, abs=1)


def test_the_classic_models(building, survey_of, fit_in_place):
    truth = building(propagation={"model": "log_distance", "exponent": 3.8})
    fitted = fit_in_place(
        building(propagation={"model": "log_distance"}), survey_of(truth)
    ).scenario
    assert fitted.propagation.exponent == approx(3.8, abs=0.1)
    walls = {"model": "multi_wall"}
    fitted = fit_in_place(
        building(propagation=walls), survey_of(building(11, 6, propagation=walls))
    )
    assert losses(fitted.scenario) == approx([11, 6], abs=0.5)


def test_left_out_error_is_not_the_fits_own(building, fit_in_place):
    """Pure noise can be memorized, but never predicted."""
    plan = building()
    points = grid(plan, 1.5)
    rss = np.random.default_rng(0).normal(0, 5, (len(points), 6))
    rss += trace(plan, points).rss_array(plan.door_state())[0]
    result = fit_in_place(plan, Scans(rss, tuple(plan.ap_names), points[:, :2]))
    best_possible = result.rmse_db["scenario as given"]
    assert result.rmse_db["calibrated physics with residual"] > 0.98 * best_possible


def test_windows_furniture_leaves_and_own_materials(building, survey_of, fit_in_place):
    def furnished(window=None, shelf=None):
        scenario = building(door=14)
        outline = [[8, 0.2], [8.6, 0.2], [8.6, 5.5], [8, 5.5]]
        return scenario.replace(
            materials=[
                {"name": "books", "permittivity": 2, "conductivity": 0.01, "thickness": 0.1}
            ],
            doors=[door.model_copy(update={"swing": "left"}) for door in scenario.doors],
            windows=[
                {"points": [[12, 6.5], [12, 11.5]], "sill": 0, "height": 3, "loss_db": window}
            ],
            furniture=[{"points": outline, "height": 2.9, "material": "books", "loss_db": shelf}],
        )

    result = fit_in_place(furnished(), survey_of(furnished(window=15, shelf=6)))
    assert result.scenario.windows[0].loss_db == approx(15, abs=2)
    assert result.settings["furniture: books 0.1 m"].after == approx(6, abs=1.5)


def test_noisy_links_are_not_taken_for_moving_doors(building, survey_of, fit_in_place):
    """Noise that differs from link to link, as in real surveys, with every door shut."""
    closed = building(survey={"hours": 2})
    closed = closed.replace(doors=[d.model_copy(update={"state": "closed"}) for d in closed.doors])
    survey = survey_of(closed)
    rng = np.random.default_rng(0)
    point = np.unique(survey.xy, axis=0, return_inverse=True)[1].ravel()
    noise_db = rng.uniform(0, 8, (point.max() + 1, 6))[point]
    rss = survey.rss + rng.normal(0, noise_db).astype(np.float32)
    result = fit_in_place(building(), replace(survey, rss=rss, door_open=None, doors=()))
    assert "fit best as closed" in result.summary()


def test_a_wall_that_few_links_cross_keeps_a_plausible_loss(building, survey_of, fit_in_place):
    """Strong shadowing behind a short screen is no reason to make it opaque, or to remove it."""
    screen = {"material": "glass", "points": [[2.5, 1], [2.5, 2.5]]}
    plan = building().replace(walls=[*building().walls, screen])
    truth = plan.replace(noise={"shadowing_db": 7}, survey={"spacing": 3, "scans": 5})
    for seed in range(2):
        before, after, _ = fit_in_place(plan, survey_of(truth, seed)).settings[
            "walls: glass 0.01 m"
        ]
        assert after is None or before / 3 < after < 3 * before


def test_a_loss_unlike_its_material_is_named(building, survey_of, fit_in_place):
    result = fit_in_place(building(), survey_of(building(board=18, survey={"scans": 5})))
    (note,) = [note for note in result.notes if "far from those of the drawn material" in note]
    assert "plasterboard" in note and "brick" not in note
