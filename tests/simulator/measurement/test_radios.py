import numpy as np
import pytest

import doorwave as dw
from simulator.scenario.radios import radio_of

HERE = [3, 3, 2.5]


def survey(labs, access_points, **changes):
    scenario = labs.replace(access_points=access_points, survey={"hours": 2}, **changes)
    return dw.generate(scenario)["survey"].compute()


def test_one_entry_fills_a_column_for_each_band_and_ssid(labs):
    entry = {"name": "hall", "position": HERE, "bands_ghz": [2.437, 5.18], "ssids": ["a", "b"]}
    scenario = labs.replace(access_points=[entry])
    assert scenario.ap_names == ["hall-2437-a", "hall-2437-b", "hall-5180-a", "hall-5180-b"]
    assert radio_of(scenario).tolist() == [0, 0, 2, 2]
    assert dw.Scenario.from_toml(scenario.to_toml()) == scenario
    (rss,) = dw.trace(scenario, [[5, 3, 1.5]]).rss_array([[False, False]])[0]
    assert rss[0] == rss[1] and rss[0] - rss[2] == pytest.approx(20 * np.log10(5.18 / 2.437), 0.01)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"bands_ghz": [2.4, 2.4]}, "bands_ghz"),
        ({"bands_ghz": [2.4], "frequency_ghz": 5}, "both"),
        ({"ssids": ["a", "A"]}, "'x-a'|'x-A'"),
    ],
)
def test_contradictory_entries_are_refused(labs, entry, message):
    with pytest.raises(dw.InputError, match=message):
        labs.replace(access_points=[{"name": "x", "position": HERE, **entry}])


def test_names_listed_separately_share_their_channel_and_outages(labs):
    aps = [
        {"name": "staff", "position": HERE},
        {"name": "guest", "position": HERE, "power_dbm": 17, "outages": [[1, 2]]},
        {"name": "five", "position": HERE, "frequency_ghz": 5.18},
    ]
    noise = {"whole_db": False, "misses": False, "visit_db": 2, "drop_links": 0.5}
    found = survey(labs, aps, noise=noise)
    staff, guest, five = found.rss.transpose("ap", ...)
    assert abs(staff - guest - 3).max() < 1e-3
    assert (staff.isnull().all("point") == (found.time >= 3600)).all()
    assert five[:, found.time >= 3600].notnull().mean() > 0.99
    assert (found.clutter_db[:, 0] - found.clutter_db[:, 2]).std() > 3


def test_the_bands_of_one_access_point_fail_together(labs):
    entry = {"name": "a", "position": HERE, "bands_ghz": [2.4, 5], "uptime_hours": 0.3}
    is_off = survey(labs, [entry]).ap_gain_db.isnull().values
    assert 0.1 < is_off.mean() < 0.95 and (is_off[:, 0] == is_off[:, 1]).all()


def test_sector_antennas_at_one_position_are_different_radios(labs):
    beam = {"position": HERE, "antenna": "directional"}
    aps = [{"name": f"s{azimuth}", "azimuth_deg": azimuth, **beam} for azimuth in (0, 180)]
    assert radio_of(labs.replace(access_points=aps)).tolist() == [0, 1]
