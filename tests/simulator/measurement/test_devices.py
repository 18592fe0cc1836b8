import numpy as np
import pytest

from doorwave_base.errors import InputError
from simulator import generate
from simulator.measurement.devices import ap_gains_db, find_devices
from simulator.scenario.noise import Device


def survey_with(only, **device):
    return only({"devices": [{"name": "mine", **device}], "survey": {"device": "mine"}})


def test_offset_slope_and_own_noise(only):
    survey = survey_with(only, offset_db=-7, slope=1.1, noise_db=1.5)
    power, reading = survey.mean_dbm.values.ravel() + 60.0, survey.rss.values.ravel() + 60.0
    line = np.polyfit(power.astype(float), reading.astype(float), 1)
    assert line == pytest.approx([1.1, -7], abs=0.01)
    assert np.std(reading - np.polyval(line, power)) == pytest.approx(1.5, rel=0.01)
    assert set(survey.device_offset_db.values) == {-7}


def test_the_term_per_access_point_is_fixed_and_of_the_set_size(only, labs):
    error = survey_with(only, per_ap_db=2).error
    assert (error.max(["point", "time"]) - error.min(["point", "time"])).max() < 1e-4
    assert error[0, 0].std() > 0.5
    many = labs.replace(
        access_points=[{"name": f"ap{n}", "position": [n / 300, 1, 2]} for n in range(5000)]
    )
    (gains,) = ap_gains_db(many, 0, [Device(name="mine", per_ap_db=2)])
    assert gains.std() == pytest.approx(2, rel=0.04)
    np.testing.assert_allclose(error[0, 0], gains[1:11], atol=1e-4)


def test_a_device_may_have_its_own_staleness(only):
    survey = survey_with(only, noise_db=1, stale_rate=0.7)
    assert (survey.rss.diff("time") == 0).mean() == pytest.approx(0.7, abs=0.01)


def test_population_has_the_set_spreads(labs):
    scenario = labs.replace(population={"count": 2000, "offset_db": 5, "slope": 0.08})
    phones = find_devices(scenario, 0, scenario.population.names)
    table = [[p.offset_db, p.slope, p.sensitivity_dbm, p.noise_db] for p in phones]
    assert np.std(table, axis=0) == pytest.approx([5, 0.08, 3, 12**-0.5], rel=0.05)
    assert np.mean(table, axis=0) == pytest.approx([0, 1, -90, 0.5], abs=0.3)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, ["reference", "phone1", "reference", "phone2"]),
        ({"devices": [{"name": "tab"}]}, ["reference", "tab", "reference", "tab"]),
        ({"population": {"count": 0}}, ["reference"] * 4),
        ({"test": {"devices": ["phone7", "phone3"]}}, ["phone7", "phone3"] * 2),
    ],
)
def test_who_scans_at_test_points(labs, changes, expected):
    assert list(generate(labs.replace(**changes))["test"].device.values[:4]) == expected


def test_device_names_are_checked(labs):
    with pytest.raises(InputError, match="survey, device: unknown device 'tabb'; did you mean"):
        labs.replace(devices=[{"name": "tab"}], survey={"device": "tabb"})
    with pytest.raises(InputError, match="'tab' is used 2 times"):
        labs.replace(devices=[{"name": "tab"}] * 2)
