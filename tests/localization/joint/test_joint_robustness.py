"""Surveys and scans as they come in practice: walked, mistyped, and with access points gone."""

from copy import copy
from dataclasses import replace

import numpy as np
import pytest

from doorwave_base.errors import InputWarning
from localization import JointLocalizer, methods
from localization.joint import batches
from localization.joint.reference_points import group_scans


def closed(site, xy, seed):
    return replace(site.scans(xy, np.zeros((len(xy), 2), bool), seed), door_open=None, doors=())


@pytest.fixture(scope="module")
def singles(site):
    return closed(site, np.random.default_rng(1).uniform(0, [24, 12], (400, 2)), 1)


def coverage(site, xy, test):
    estimate = methods.locate(methods.fit(JointLocalizer(), closed(site, xy, 2)), test)
    return np.mean(site.errors(estimate, test) <= estimate.radius)


def test_the_radius_holds_on_a_crowdsourced_survey(site, singles):
    xy = np.random.default_rng(0).uniform(0, [24, 12], (600, 2))
    assert 0.85 <= coverage(site, xy, singles) <= 0.95


def test_the_radius_holds_after_a_walk_that_left_gaps(site, singles):
    angle = np.linspace(0, 6 * np.pi, 500)
    xy = np.column_stack([12 + 11 * np.cos(angle), 6 + 5 * np.sin(2 * angle)])
    assert 0.85 <= coverage(site, xy, singles) <= 0.95


def test_the_radius_holds_after_a_walk_that_covered_the_site(site, singles):
    time = np.arange(900)
    xy = np.column_stack([12 + 11.5 * np.cos(time / 17), 6 + 5.5 * np.sin(time / 7.3)])
    assert 0.85 <= coverage(site, xy, singles) <= 0.95


def test_the_radius_grows_for_scans_that_the_map_fits_less_well(site, singles):
    model = methods.fit(JointLocalizer(adapt=False), closed(site, site.grid(2.0).repeat(10, 0), 2))
    drift_db = np.random.default_rng(0).normal(0, 3, singles.rss.shape).astype(np.float32)
    estimate = model.locate(singles.rss + drift_db)
    assert 0.85 <= np.mean(site.errors(estimate, singles) <= estimate.radius) <= 0.95


def test_jitter_does_not_change_the_radius(site, singles):
    xy = site.grid(2.0).repeat(10, axis=0)
    jittered = xy + np.random.default_rng(0).normal(0, 0.02, xy.shape)
    assert coverage(site, jittered, singles) == pytest.approx(coverage(site, xy, singles), abs=0.03)


@pytest.mark.parametrize("jitter_m", [0.002, 0.02, 0.15])
def test_jitter_makes_no_new_reference_points(site, jitter_m):
    xy = site.grid(2.0).repeat(10, axis=0)
    xy += np.random.default_rng(0).normal(0, jitter_m, xy.shape)
    grouping = group_scans(np.pad(xy, ((0, 0), (0, 1))), np.ones((len(xy), 1)))
    assert len(grouping.scans_of_point) == pytest.approx(72, abs=3)
    assert grouping.spacing == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize("stray", [(1e4, 3), (-5e5, -5e6)])
def test_a_stray_survey_row_is_named_and_left_out(site, singles, stray):
    survey = closed(site, site.grid(2.0).repeat(4, axis=0), 2)
    xy = np.vstack([survey.xy, stray])
    with pytest.warns(InputWarning, match=f"{stray[0]:.0f}"):
        model = JointLocalizer(without="holdout").fit(np.vstack([survey.rss, survey.rss[:1]]), xy)
    clean = JointLocalizer(without="holdout").fit(survey.rss, survey.xy)
    np.testing.assert_allclose(model.predict(singles.rss), clean.predict(singles.rss))


def test_access_points_that_have_gone_cost_no_more_than_if_they_were_known(site, survey, fitted):
    left = "ap0", "ap2", "ap3", "ap5", "ap6"
    test = site.bursts(600, scans=1)[0].heard_by(left)
    blind, told = copy(fitted), methods.fit(JointLocalizer(), survey.heard_by(left))
    for adapt in False, True:
        errors = [site.error(model.set_params(adapt=adapt), test) for model in (blind, told)]
        assert errors[0] < 1.05 * errors[1]


def test_without_adapting_no_burst_depends_on_another(test, fitted):
    model = copy(fitted).set_params(adapt=False)
    assert not model.uses_other_scans
    whole, part = methods.locate(model, test), methods.locate(model, test.take(slice(50)))
    np.testing.assert_array_equal(whole.xy[:5], part.xy)


def test_batches_keep_the_order_of_the_bursts(monkeypatch, test, fitted):
    model, reports = copy(fitted).set_params(adapt=False), []
    scans = test.take(np.random.default_rng(0).permutation(len(test)))
    whole = model.locate(scans.rss, burst=scans.burst)
    monkeypatch.setattr(batches, "MAX_BURSTS_PER_BATCH", 100)
    model.progress = lambda done, total: reports.append((done, total))
    batched = model.locate(scans.rss, burst=scans.burst, device=scans.burst % 7)
    np.testing.assert_array_equal(batched.xy, whole.xy)
    assert reports == [(100, 300), (200, 300), (300, 300)]
