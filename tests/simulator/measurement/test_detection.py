"""How a device detects: each setting alone, recovered from the readings."""

import numpy as np
import pytest
from scipy import special

import doorwave as dw
from simulator.measurement.detection import detection_probability, keep_strongest
from simulator.measurement.statistics import scan_statistics

MANY_POINTS = {"count": 1500, "scans": 20, "device": "mine"}


def survey_with(only, noise=None, **device):
    return only({"devices": [{"name": "mine", **device}], "survey": MANY_POINTS}, **(noise or {}))


@pytest.mark.parametrize("persistence", [0, 0.6, 1])
def test_a_wide_curve_holds_however_misses_persist(only, persistence):
    curve = {"sensitivity_dbm": -40, "miss_width_db": 12, "miss_rate": 0.1, "weakest_dbm": -120}
    survey = survey_with(only, {"misses": True}, miss_persistence=persistence, **curve)
    level, heard = survey.mean_dbm.values, survey.rss.notnull().values
    expected = 0.9 * special.expit((level + 40) / 12)
    np.testing.assert_allclose(detection_probability(level, -40, 12, 0.1), expected, 1e-5)
    for part in np.array_split(level.ravel().argsort(), 4):
        assert heard.ravel()[part].mean() == pytest.approx(expected.ravel()[part].mean(), abs=0.025)
    surprise = heard - expected
    correlation = np.mean(surprise[:, 0] * surprise[:, -1]) / np.mean(surprise**2)
    assert correlation == pytest.approx(persistence, abs=0.04)


def test_nothing_is_heard_under_the_weakest_level(only):
    rss = survey_with(only, {"misses": True}, weakest_dbm=-42).rss
    assert -42 <= rss.min() < -41.9


def test_lists_are_cut_to_the_strongest(only):
    noise = {"fast_db": 3, "whole_db": True, "misses": True, "miss_rate": 0.6}
    whole, cut = (survey_with(only, noise, max_listed=n).rss.values for n in (None, 4))
    np.testing.assert_array_equal(np.sort(-cut)[..., :4], np.sort(-whole)[..., :4])
    assert np.isnan(np.sort(-cut)[..., 4:]).all()
    assert (cut == whole)[np.isfinite(cut)].all()


def test_ties_at_the_cut_keep_the_first():
    rss = np.array([[-70, -60, -70, -70, np.nan], [np.nan, np.nan, -80, np.nan, np.nan]])
    keep_strongest(rss, 2)
    assert np.isfinite(rss).tolist() == [[1, 1, 0, 0, 0], [0, 0, 1, 0, 0]]


def test_one_band_only_and_names_never_heard(only, edited):
    aps = edited("access_points", {"frequency_ghz": 5.745}, {"frequency_ghz": 6.1})
    for device, silent in [
        ({"bands_ghz": [2.4], "never_heard": ["AP9"]}, ["ap1", "ap2", "ap9"]),
        ({"bands_ghz": [2.4, 5]}, ["ap2"]),
    ]:
        changes = {"devices": [{"name": "reference", **device}], "access_points": aps}
        rss = only(changes | {"survey": {"scans": 3}}).rss
        assert rss.ap[rss.isnull().any(["point", "time"])].values.tolist() == silent
        assert rss.sel(ap=silent).isnull().all()


def test_a_name_never_heard_must_exist(labs):
    with pytest.raises(dw.InputError, match=r"never_heard.*'ap99'"):
        labs.replace(devices=[{"name": "mine", "never_heard": ["ap99"]}])


def test_single_readings_go_stale(only):
    same = survey_with(only, {"fast_db": 2}, stale_reading_rate=0.4).rss.diff("time") == 0
    assert same.mean() == pytest.approx(0.4, abs=0.005)
    assert same.all("ap").mean() < 0.002


def test_each_visit_has_its_own_gains(only):
    error = survey_with(only, visit_db=2, visit_gain_db=3).error
    assert error.std("time").max() < 1e-4
    first = error.values[:, 0]
    assert first.std(axis=1, ddof=1).mean() == pytest.approx(2, rel=0.05)
    assert first.mean(axis=1).std() == pytest.approx(np.sqrt(9 + 4 / 10), rel=0.05)


def test_a_profile_gives_way_to_the_devices_own_keys(only):
    def stale(**device):
        return (survey_with(only, {"fast_db": 2}, **device).rss.diff("time") == 0).all("ap").mean()

    assert stale(profile="Phone") == pytest.approx(0.7, abs=0.02)
    assert stale(profile="phone", stale_rate=0.2) == pytest.approx(0.2, abs=0.02)


def test_no_noise_is_none_for_a_profile_too(labs):
    scenario = labs.replace(noise={"enabled": False}, survey={"device": "phone", "scans": 9})
    survey = dw.generate(scenario)["survey"]
    np.testing.assert_allclose(survey.rss, survey.mean_dbm, atol=1e-4)


def test_statistics_recover_known_values():
    rng = np.random.default_rng(0)
    x, y = np.indices((30, 30)).reshape(2, -1) * 2.0
    level = -65 + 3 * rng.normal(size=(900, 1, 8)) + 2 * rng.normal(size=(900, 1, 1))
    rss = level + rng.normal(size=(900, 6, 8))
    rss[np.broadcast_to(rng.random((900, 1, 8)) < 0.2, rss.shape)] = np.nan
    rss = rss.repeat(2, axis=1).reshape(-1, 8).astype(np.float32)
    scans = dw.Scans(rss, tuple("abcdefgh"), np.column_stack([x, y]).repeat(12, axis=0))
    found = scan_statistics(scans)
    expected = {
        "scans per point": 12,
        "heard, %": 80,
        "stale scans, %": 100 * 6 / 11,
        "scan-to-scan scatter, dB": 1,
        "heard again at -65 dBm, %": 100,
        "heard nearby at -65 dBm, %": 80,
        "lasting misses, %": 100,
        "point-to-point scatter, dB": np.sqrt(9 + 4 + 1),
        "of which common to a scan, dB": 2,
    }
    assert {label: found[label] for label in expected} == pytest.approx(expected, rel=0.06)
    assert np.isnan(found["heard nearby at -85 dBm, %"])


def test_default_scans_are_within_the_range_of_real_surveys():
    """The ranges are those of docs/traces.md, less the most extreme set at each end."""
    aps = [{"name": f"ap{n}", "position": [15 * n, 10, 2.5], "power_dbm": 0} for n in range(8)]
    campaign = {"survey": {"scans": 10}, "propagation": {"model": "log_distance"}}
    found = scan_statistics(dw.to_scans(dw.generate(dw.Scenario(access_points=aps, **campaign))))
    assert 4.5 < found["point-to-point scatter, dB"] < 7
    assert 1.8 < found["scan-to-scan scatter, dB"] < 4
    assert 65 < found["heard nearby at -75 dBm, %"] < 95
