"""Each effect alone, with its settings recovered from the readings."""

import numpy as np
import pytest
from scipy import special, stats

from benchmarks.references.measurement import numpy_survey
from simulator import generate, trace


def autocorrelation(error, lag):
    values = error.values.astype(float)
    return np.mean(values[:, lag:] * values[:, :-lag]) / np.mean(values**2)


def test_without_noise_a_reading_is_the_traced_power(labs):
    data = generate(
        labs.replace(noise={"enabled": False}, test={"devices": ["reference"]})
    ).compute()
    survey, test = data["survey"], data["test"]
    traced = trace(labs, np.column_stack([survey.x, survey.y, survey.z])).rss(
        survey.door_open.values
    )
    np.testing.assert_allclose(survey.rss, traced.values.transpose(1, 0, 2), atol=1e-3)
    for burst in range(0, 160, 20):
        radio_map = trace(labs, [[test[axis].item(burst) for axis in "xyz"]])
        expected = radio_map.rss(test.door_open.values[burst])[:, 0]
        np.testing.assert_allclose(test.rss[burst], expected, atol=1e-3)


@pytest.mark.parametrize("correlation", [0, 0.3, 0.9])
def test_fast_noise_is_a_gaussian_ar1_process(only, correlation):
    error = only(fast_db=2.5, fast_correlation=correlation).error
    assert error.std() == pytest.approx(2.5, rel=0.01)
    assert stats.kstest(error.values[:, ::50].ravel() / 2.5, "norm").pvalue > 0.001
    for lag in 1, 2, 3, 10:
        assert autocorrelation(error, lag) == pytest.approx(correlation**lag, abs=0.01)
    across_a_tile_edge = np.corrcoef(error[:, 1023].values.ravel(), error[:, 1024].values.ravel())
    assert across_a_tile_edge[0, 1] == pytest.approx(correlation, abs=0.15)
    assert abs(np.mean(error.values[..., 0] * error.values[..., 1])) < 0.2


def test_drift_is_slow_and_of_the_set_size(only):
    error = only(drift_db=1.5, drift_hours=0.5).error
    assert error.std() == pytest.approx(1.5, rel=0.03)
    assert abs(error.diff("time")).max() < 0.15
    assert autocorrelation(error, 22) > 0.95
    assert abs(autocorrelation(error, 450)) < 0.04  # two knots apart


def test_drops_come_in_bursts_with_student_t_depths(only):
    settings = {"drop_rate": 0.08, "drop_scans": 2, "drop_db": 30, "drop_scale_db": 2}
    survey = only(drop_links=0.3, very_bad_share=0, drop_degrees=4, **settings)
    outlier, bad = survey.outlier.values, survey.drop_rate.values > 0
    np.testing.assert_array_equal(outlier, survey.error.fillna(-99) < -0.5)
    assert not outlier.any(axis=1)[~bad].any()
    assert outlier.mean(axis=1)[bad].mean() == pytest.approx(0.08, rel=0.03)
    begins = outlier[:, 1:] & ~outlier[:, :-1]
    assert outlier.sum() / begins.sum() == pytest.approx(2, rel=0.03)
    depths = -survey.error.values[:, 1:][begins]
    assert stats.kstest(depths[np.isfinite(depths)], stats.t(4, 30, 2).cdf).pvalue > 0.001


def test_very_bad_links_fall_42_db_in_15_percent_of_readings(only):
    survey = only(drop_links=1, very_bad_share=1)
    assert survey.outlier.mean() == pytest.approx(0.15, rel=0.02)
    assert survey.error.where(survey.outlier).median() == pytest.approx(-42, abs=0.2)


def test_misses_are_logistic_in_level(only):
    changes = {"devices": [{"name": "deaf", "sensitivity_dbm": -38}], "survey": {"device": "deaf"}}
    survey = only(changes, misses=True, miss_rate=0.1, miss_width_db=3)
    level, heard = survey.mean_dbm.values, survey.rss.notnull().values
    for centre in range(-50, -25, 4):
        near = abs(level - centre) < 2
        expected = 0.9 * special.expit((level[near] + 38) / 3).mean()
        assert heard[near].mean() == pytest.approx(expected, abs=0.01)
    assert (level < -53).any() and not heard[level < -53].any()


def test_zero_width_is_a_sharp_limit(only):
    changes = {"devices": [{"name": "reference", "sensitivity_dbm": -45}]}
    survey = only(changes, misses=True, miss_rate=0, miss_width_db=0)
    np.testing.assert_array_equal(survey.rss.notnull(), survey.mean_dbm >= -45)


@pytest.mark.parametrize("rate", [0.4, 0.9])
def test_stale_scans_repeat_whole_with_their_truth(only, rate):
    survey = only(fast_db=2, stale_rate=rate, drop_links=1, very_bad_share=0, drop_degrees=99)
    same = (survey.rss.diff("time") == 0).values
    assert same.all(axis=2).mean() == pytest.approx(rate, abs=0.01)
    assert not np.diff(survey.outlier, axis=1)[same.all(axis=2)].any()


def test_whole_db_rounds_to_nearest(only):
    exact, whole = only(fast_db=2).rss, only(fast_db=2, whole_db=True).rss
    np.testing.assert_array_equal(whole, np.rint(exact))


def test_a_sealed_room_is_not_heard(labs):
    box = {"points": [[30, 0], [34, 0], [34, 4], [30, 4], [30, 0]], "loss_db": 400}
    walls = [*labs.model_dump(exclude_unset=True)["walls"], box]
    scenario = labs.replace(
        walls=walls, survey={"points": [[32, 2]]}, propagation={"model": "ray_tracing"}
    )
    for noise in {}, {"enabled": False}:
        assert generate(scenario.replace(noise=noise))["survey"].rss.isnull().all()


def test_defaults_match_the_numpy_reference(labs):
    survey = generate(labs)["survey"].to_dataset().compute()
    expected = (survey.mean_dbm + survey.clutter_db).values
    ours, theirs = survey.rss.values - expected, numpy_survey(labs, 0) - expected
    assert np.isnan(ours).mean() == pytest.approx(np.isnan(theirs).mean(), rel=0.03)
    shares = [0.002, 0.02, 0.25, 0.5, 0.9, 0.999]
    np.testing.assert_allclose(
        np.nanquantile(ours, shares), np.nanquantile(theirs, shares), 0.03, 0.05
    )
    assert np.nanstd(np.diff(ours, axis=1)) == pytest.approx(
        np.nanstd(np.diff(theirs, axis=1)), rel=0.02
    )
