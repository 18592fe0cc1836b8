"""A device's way of detecting is recovered, and the fitted scenario then hears as it did."""

import numpy as np
import pytest
from pytest import approx

from doorwave_base.errors import InputWarning


def scanned_by(building, **device):
    campaign = {"device": "phone", "scans": 12, "spacing": 1.2}
    return building(11, 6, 14, devices=[{"name": "phone", **device}], survey=campaign)


def heard_by_level(scans, level):
    heard = np.isfinite(scans.rss)
    return [heard[abs(level - centre) < 5].mean() for centre in (-35, -45, -55)]


@pytest.mark.parametrize("persistence", [0.0, 0.7])
def test_a_wide_curve_and_misses_that_persist(building, survey_of, fit, persistence):
    device = {"sensitivity_dbm": -48, "miss_width_db": 8, "weakest_dbm": -90}
    truth = scanned_by(building, **device, miss_persistence=persistence)
    result = fit(building(), survey_of(truth))
    (found,) = result.scenario.devices
    assert (found.sensitivity_dbm, found.miss_width_db) == approx((-48, 8), abs=2.5)
    assert found.miss_persistence == approx(persistence, abs=0.15)
    real, simulated = result.statistics["heard, %"]
    assert simulated == approx(real, abs=3)

    dense = {"survey": {"spacing": 0.3, "scans": 1}}
    level = survey_of(truth.replace(**dense, noise={"enabled": False})).rss
    expected = heard_by_level(survey_of(truth.replace(**dense), 1), level)
    again = survey_of(result.scenario.replace(**dense), 2)
    assert heard_by_level(again, level) == approx(expected, abs=0.06)


def test_lists_cut_to_the_strongest(building, survey_of, fit):
    result = fit(building(), survey_of(scanned_by(building, max_listed=4)))
    assert result.scenario.devices[0].max_listed == 4
    real, simulated = result.statistics["heard, %"]
    assert simulated == approx(real, abs=3)


def test_cached_scans_and_readings(building, survey_of, fit_in_place):
    truth = scanned_by(building, stale_rate=0.4, stale_reading_rate=0.35)
    (found,) = fit_in_place(
        building(), survey_of(truth.replace(survey={"scans": 40}))
    ).scenario.devices
    assert (found.stale_rate, found.stale_reading_rate) == approx((0.4, 0.35), abs=0.06)
    assert (found.max_listed, found.bands_ghz, found.never_heard) == (None, None, ())


def test_one_band_and_an_access_point_that_is_never_heard(building, survey_of, fit_in_place):
    aps = [ap.model_dump(exclude_unset=True) for ap in building().access_points]
    aps += [ap | {"name": f"{ap['name']}-5", "frequency_ghz": 5.2} for ap in aps[:2]]
    truth = scanned_by(building, bands_ghz=[2.4], never_heard=["ap3"]).replace(access_points=aps)
    with pytest.warns(InputWarning, match="never heard"):
        fitted = fit_in_place(building().replace(access_points=aps), survey_of(truth)).scenario
    assert (fitted.devices[0].bands_ghz, fitted.devices[0].never_heard) == ((2.4,), ("ap3",))
    assert np.isnan(survey_of(fitted).rss[:, [3, 6, 7]]).all()
