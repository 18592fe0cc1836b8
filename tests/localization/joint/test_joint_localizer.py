from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from localization import WKNN, JointLocalizer, Scans, methods


# Cross-validation only repeats the fit on parts of the survey, and would take most of the time.
@parametrize_with_checks([JointLocalizer(without="holdout")])
def test_scikit_learn_protocol(estimator, check):
    check(estimator)


def test_error_is_far_below_wknn(site, survey, test, fitted):
    assert site.error(fitted, test) < 0.65 * site.error(WKNN(), test, survey)


@pytest.mark.parametrize("scans", [1, 10])
@pytest.mark.parametrize("model", ["fitted", "fitted_with_plan"])
def test_radius_holds_the_truth_nine_times_in_ten(request, site, scans, model):
    test = site.bursts(1000, scans, gain_sd=3)[0]
    estimate = methods.locate(request.getfixturevalue(model), test)
    assert 0.85 <= np.mean(site.errors(estimate, test) <= estimate.radius) <= 0.95


def test_gain_is_recovered_from_each_burst_alone(site, test, fitted):
    other, gain = site.bursts(gain_sd=6)
    estimate = fitted.locate(other.rss, burst=other.burst)
    assert np.median(np.abs(estimate.gain_db - gain)) < 1
    assert site.errors(estimate, other).mean() < 1.25 * site.error(fitted, test)


def test_bursts_of_one_device_learn_its_offsets_together(site, test, fitted):
    offsets = np.array([[9, 5, 11, 6, 12, 8, 4, 10], [-3, -9, -5, -2, -8, -4, -9, -6]], np.float32)
    device = test.burst % 2
    rss = test.rss + offsets[device]
    alone = fitted.locate(rss, burst=test.burst)
    together = fitted.locate(rss, burst=test.burst, device=device)
    assert site.errors(together, test).mean() < 0.85 * site.errors(alone, test).mean()
    gains = together.gain_db.reshape(-1, 2).mean(axis=0)
    assert gains == pytest.approx(offsets.mean(axis=1), abs=0.7)


@pytest.mark.parametrize("states", [((0, 0), (0, 1), (1, 1), (1, 0)), ((0, 0), (0, 1), (1, 0))])
def test_doors_are_read_even_in_a_state_that_the_survey_never_saw(site, test, states):
    model = methods.fit(JointLocalizer(without="holdout"), site.survey(states))
    chance = methods.locate(model, test).door_probability
    truth = test.door_open[::10]
    right = (chance > 0.5) == truth
    assert right.mean() > 0.95
    assert right[truth.all(axis=1)].mean() > 0.9


def test_doors_cost_little_with_labels_or_without(site, survey, test, fitted):
    told = site.error(copy(fitted).set_params(true_state=True), test)
    blind = site.error(JointLocalizer(without="doors"), test, survey)
    unlabelled = site.error(JointLocalizer(), test, replace(survey, door_open=None, doors=()))
    assert site.error(fitted, test) < 1.1 * told
    assert unlabelled < 1.1 * told
    assert blind > 1.3 * told


def test_the_true_state_is_read_only_when_asked_for(test, fitted):
    plain = fitted.locate(test.rss, burst=test.burst)
    shown = fitted.locate(test.rss, burst=test.burst, door_open=test.door_open)
    np.testing.assert_array_equal(plain.xy, shown.xy)
    with pytest.raises(ValueError, match="state of each door"):
        copy(fitted).set_params(true_state=True).locate(test.rss)


def test_a_deep_drop_barely_moves_a_single_scan(site, fitted):
    test = site.bursts(scans=1)[0]
    rss = test.rss.copy()
    rss[np.arange(len(rss)), np.arange(len(rss)) % 8] -= 40
    clean, dropped = (site.errors(fitted.locate(x), test).mean() for x in (test.rss, rss))
    assert dropped < 1.5 * clean


def test_a_scan_that_hears_nothing_gets_no_position_and_changes_no_other(test, fitted):
    scans = replace(test.take(slice(0, 200, 10)), burst=None)
    silent = replace(scans, rss=np.vstack([scans.rss, np.full((1, 8), np.nan, np.float32)]))
    before, after = methods.locate(fitted, scans), methods.locate(fitted, silent)
    for name in "xy", "radius", "gain_db", "door_probability":
        assert np.isnan(getattr(after, name)[-1]).all()
        np.testing.assert_allclose(getattr(after, name)[:-1], getattr(before, name), atol=1e-3)


def test_an_access_point_that_the_survey_never_heard_is_ignored(survey, test, fitted):
    wider = np.pad(survey.rss, ((0, 0), (1, 0)), constant_values=np.nan)
    model = JointLocalizer().fit(wider, survey.xy, door_open=survey.door_open)
    rss = np.pad(test.rss, ((0, 0), (1, 0)), constant_values=-40)
    np.testing.assert_allclose(model.predict(rss), fitted.predict(test.rss), atol=1e-3)


@pytest.mark.parametrize(("unit", "origin"), [(1, (5e5, 4.8e6)), (1000, (0, 0)), (1e-5, (8, 47))])
def test_units_and_origin_change_nothing(site, survey, test, fitted, unit, origin):
    model = methods.fit(JointLocalizer(), replace(survey, xy=survey.xy * unit + origin))
    moved, plain = methods.locate(model, test), methods.locate(fitted, test)
    assert np.linalg.norm((moved.xy - origin) / unit - plain.xy, axis=1).mean() < 0.1
    assert moved.radius.mean() / unit == pytest.approx(plain.radius.mean(), rel=0.05)


def test_the_order_of_columns_changes_nothing(survey, test, fitted):
    model = methods.fit(JointLocalizer(), survey.heard_by(survey.access_points[::-1]))
    np.testing.assert_array_equal(methods.locate(model, test).xy, methods.locate(fitted, test).xy)


def test_floors_are_told_apart(site, survey, test):
    def stacked(scans):
        upper, lower = (
            np.hstack([scans.rss - 15, scans.rss]),
            np.hstack([scans.rss, scans.rss - 15]),
        )
        return np.vstack([lower, upper]), np.repeat([-1, 3], len(scans))

    (rss, floor), (asked, truth) = stacked(survey), stacked(test)
    model = JointLocalizer(without="holdout").fit(rss, np.tile(survey.xy, (2, 1)), floor=floor)
    assert np.mean(model.locate(asked).floor == truth) > 0.99


def test_a_crowdsourced_survey_of_single_scans_by_unlike_devices(site):
    random = np.random.default_rng(3)
    xy, device = random.uniform(0, [24, 12], (500, 2)), random.integers(10, size=500)
    closed = np.zeros((500, 2), bool)
    test = site.scans(random.uniform(0, [24, 12], (500, 2)), closed, 5)

    def error(gain, device):
        survey = replace(site.scans(xy, closed, 4, gain, device=device), door_open=None)
        return site.error(JointLocalizer(without="holdout"), test, survey)

    alike, gain = error(0.0, None), np.linspace(-9, 9, 10)[device]
    assert error(gain, device) < 1.15 * alike
    assert error(gain, None) < 1.15 * alike


def test_scans_at_the_surveys_own_spots_are_placed_on_them(site, survey, fitted):
    again = site.scans(survey.xy[::8], survey.door_open[::8], 9)
    assert np.median(site.errors(methods.locate(fitted, again), again)) < 0.3


@pytest.mark.parametrize("points", [1, 2, 3, 5])
def test_tiny_surveys_give_positions_near_their_points(survey, points):
    few = survey.take(slice(0, 80 * points))
    assert np.abs(methods.locate(methods.fit(JointLocalizer(), few), few).xy - few.xy).max() < 10


@pytest.mark.parametrize("seed", range(12))
def test_any_small_survey_gives_finite_answers(seed):
    random = np.random.default_rng(seed)
    scans, links, doors = random.integers(1, [150, 6, 4], endpoint=True)
    rss = random.integers(-100, -99 + 70 * (seed % 3), (scans, links)).astype(np.float32)
    rss[1:][random.random((scans - 1, links)) < random.random()] = np.nan
    survey = Scans(
        rss,
        tuple("abcdef"[:links]),
        xy=random.integers(0, random.integers(1, 9, 2), (scans, 2)).astype(float),
        floor=random.integers(0, 1 + seed % 4, scans),
        device=random.integers(0, 3, scans),
        door_open=random.random((scans, doors)) < 0.3 if seed % 2 else None,
    )
    estimate = methods.locate(methods.fit(JointLocalizer(), survey), survey)
    heard = np.isfinite(rss).any(axis=1)
    assert np.isfinite(estimate.xy[heard]).all()
    assert (estimate.radius[heard] >= 0).all()


def test_a_survey_that_heard_nothing_is_refused():
    with pytest.raises(ValueError, match="heard no access point"):
        JointLocalizer().fit(np.full((5, 2), np.nan), np.zeros((5, 2)))


@pytest.mark.parametrize("spec", ["without=walls", "speed=-1", "walk=3", "prior=plan.toml"])
def test_a_wrong_parameter_is_named(spec):
    with pytest.raises(ValueError, match=spec.split("=")[0]):
        methods.make(f"joint:{spec}")
