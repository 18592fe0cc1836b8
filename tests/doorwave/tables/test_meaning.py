"""What a table's columns are taken for: by their values, and never silently."""

import logging

import numpy as np
import pandas as pd
import pyproj
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from doorwave import InputError, InputWarning, read_points, read_scans, write_table

quiet = pytest.mark.filterwarnings("ignore::doorwave_base.errors.InputWarning")
RANDOM = np.random.default_rng(0)
RSS = RANDOM.integers(-90, -40, (40, 4)).astype(float)
XY = {"x": np.arange(40) % 8.0, "y": np.arange(40) // 8}


def table(names=("a", "b", "c", "d"), rss=RSS, **more):
    frame = pd.DataFrame(XY | dict(zip(names, rss.T, strict=True)) | more)
    return frame.to_csv(index=False)


@pytest.mark.parametrize(
    "names",
    [
        ("rssi_a", "rssi_b", "rssi_c", "rssi_d"),
        ("rssi_m", "rssi_s", "rssi_x", "rssi_z"),
        ("RSSI North", "RSSI East", "RSSI South", "RSSI West"),
        ("Signal 1", "signal A", "Room", "Field"),
        ("AP X", "AP Y", "AP Z", "Max"),
        ("TX-1", "TX-2", "Max", "Delta"),
        ("ap1", "ap2", "Signal", "phone"),
    ],
)
def test_a_column_of_dbm_values_is_an_access_point(read, names):
    scans = read(table(names))
    assert scans.access_points == names
    assert_array_equal(scans.rss, RSS)


@pytest.mark.parametrize("label", [{"ssid": ["a", "b"] * 20}, {"mac": "aa:bb:cc:00:00:01"}])
def test_a_network_or_a_phone_beside_access_points_is_not_long_form(read, label):
    with pytest.warns(InputWarning, match="left out"):
        assert_array_equal(read(table(("rssi_a", "rssi_b", "hall", "lab"), **label)).rss, RSS)


def test_a_vectors_components_are_left_out_and_an_odd_name_is_noted(read):
    text = table(("ap1", "ap2", "ap3", "ap4"), Bx=-20.5, By=3.1, Bz=-41.2, foo=RSS[:, 0])
    with pytest.warns(InputWarning) as caught:
        assert read(text).access_points == ("ap1", "ap2", "ap3", "ap4", "foo")
    assert "took column 'foo'" in str(caught[0].message)
    assert "left out 'Bx', 'By', 'Bz'" in str(caught[1].message)


def test_scans_beside_an_access_point(read):
    assert read("hall,lab\n-9,-60\n-11,-62\n-16,-61\n").access_points == ("hall", "lab")


def test_a_weak_access_point_with_fractions(samples):
    scans = read_scans(samples / "access-point-named-tx/t.csv.gz")
    assert scans.access_points == ("ap1", "ap2", "ap3", "TX-1")
    assert scans.rss[0, 3] == np.float32(-106.3)


@pytest.mark.parametrize("case", ["rtt-read-as-rssi", "rtt-beside-rss"])
@pytest.mark.parametrize("name", ["ap1 RTT(mm)", "range_ap1", "foo"])
def test_a_range_is_left_out_and_listed(samples, read, case, name):
    frame = pd.read_csv(samples / case / "t.csv.gz").rename(columns={"ap1 RTT(mm)": name})
    with pytest.warns(InputWarning, match="left out") as caught:
        assert read(frame.to_csv(index=False)).access_points == ("ap1", "ap2", "ap3")
    assert name in str(caught[0].message)


@pytest.mark.parametrize(
    "name", ["noise", "mag_z", "a noise", "a_min", "a RTT", "gps_long", "mean rssi", "Tx power"]
)
def test_another_quantity_in_the_range_of_readings_is_listed_with_the_way_back(read, name):
    text = table(**{name: RSS[:, 0] - 3})
    with pytest.warns(InputWarning, match=rf"left out '{name}'.*signal="):
        assert read(text).access_points == tuple("abcd")
    assert read(text, signal=[name]).access_points == (*"abcd", name)


def test_an_access_point_with_a_quantity_in_its_name_is_kept_and_named(read):
    with pytest.warns(InputWarning, match="took column 'Temp office' for an access point"):
        assert len(read(table(("a", "b", "c", "Temp office"))).access_points) == 4


def test_the_summary_and_an_inferred_marker(read, caplog):
    text = table(rss=np.where(RSS < -70, -110, RSS))
    with caplog.at_level(logging.INFO, "doorwave"), pytest.warns(InputWarning, match="took -110"):
        read(text)
    assert "40 scans of 4 access points, over 7.0 x 4.0 m; not-heard marker: -110." in caplog.text


@pytest.mark.parametrize("marker", [-1, 1, 99])
def test_a_strong_marker_is_never_a_reading(read, marker):
    text = table(rss=np.where(RSS < -80, marker, RSS))
    with pytest.raises(InputError, match=rf"not_heard=\[{marker}\]"):
        read(text)
    assert_array_equal(read(text, not_heard=[marker]).rss, np.where(RSS < -80, nan, RSS))


def test_readings_without_a_sign(samples, read):
    path = samples / "unsigned-rssi/t.csv.gz"
    with pytest.raises(InputError, match=r"'RSSI A'.* are positive .*rss_unit='unsigned'"):
        read_scans(path)
    assert read_scans(path, rss_unit="unsigned").rss[0].tolist() == [-40, -59, -58]
    with_gaps = read(table(rss=np.where(RSS < -80, 0, -RSS)), rss_unit="unsigned")
    assert_array_equal(with_gaps.rss, np.where(RSS < -80, nan, RSS))
    filled = read(table(rss=np.where(RSS < -60, -200, -RSS)), rss_unit="unsigned")
    assert_array_equal(filled.rss, np.where(RSS < -60, nan, RSS))
    assert_array_equal(read(table(), rss_unit="unsigned").rss, RSS)  # the command's other table


@quiet
def test_readings_in_percent(samples, read):
    path = samples / "signal-in-percent/t.csv.gz"
    with pytest.raises(InputError, match=r"'signal' are positive .*rss_unit='percent'"):
        read_scans(path)
    scans = read_scans(path, rss_unit="percent")
    assert scans.rss.shape == (30, 3) and scans.rss[0].tolist() == [-50, -58, -57]
    wide = read("x,y,ap1,ap2,battery\n0,0,100%,0%,80\n1,1,100%,31%,79\n", rss_unit="percent")
    assert_array_equal(wide.rss, [[-50, nan], [-50, -84.5]])


def test_degrees_are_projected_or_refused(samples, tmp_path):
    path = samples / "degrees-as-xy/survey.csv.gz"
    with pytest.raises(InputError, match=r"'X' and 'Y'.*'longitude': 'X'.*xy_scale=1"):
        read_scans(path)
    scans = read_scans(path, columns={"longitude": "X", "latitude": "Y"})
    degrees = pd.read_csv(path)[["X", "Y"]].to_numpy()
    true_m = pyproj.Geod(ellps="WGS84").inv(*degrees[0], *degrees[-1])[2]
    assert np.linalg.norm(scans.xy[0] - scans.xy[-1]) == pytest.approx(true_m, rel=1e-3)
    write_table(scans, tmp_path / "again.csv")  # as longitude and latitude, which need no option
    assert_allclose(read_scans(tmp_path / "again.csv").xy, scans.xy, atol=1e-6, rtol=0)


def test_a_row_without_a_fix_among_degrees_is_named(read):
    rows = "".join(f"{-71.1 + n / 1e5},42.3,-50\n" for n in range(9))
    with pytest.raises(InputError, match="row 11, column 'Lon': '0' is far"):
        read(f"Lon,Lat,ap1\n{rows}0,0,-60\n")


@pytest.mark.parametrize(
    ("header", "options"),
    [("x,y", {"xy_scale": 0.01}), ("x_cm,y_cm", {}), ("X (px),Y (px)", {"xy_scale": 0.01})],
)
def test_positions_in_other_units(read, tmp_path, header, options):
    assert read(f"{header},ap1\n150,200,-50\n", **options).xy.tolist() == [[1.5, 2]]
    assert read_points(tmp_path / "scans.csv", **options).x.tolist() == [1.5]


def test_pixels_need_a_scale(read):
    with pytest.raises(InputError, match=r"'x_px' is in pixels.*xy_scale"):
        read("x_px,y_px,ap1\n150,200,-50\n")


def test_z_alone_gives_floors(samples, read):
    with pytest.warns(InputWarning, match="z near 1.5, 4.5, 7.5 m .* floors 0 to 2"):
        scans = read_scans(samples / "z-without-floor/z-only.csv.gz")
    assert_array_equal(scans.floor, scans.z // 3)
    assert scans.stated_floor is None
    assert read(table(z=RANDOM.uniform(0.8, 1.7, 40))).floor is None
    with pytest.raises(InputError, match="shows no distinct floors"):
        read(table(z=np.linspace(0, 12, 40)))


@pytest.mark.parametrize(("name", "row"), [("typo", 251), ("utm", 2)])
def test_a_stray_row_is_named(samples, name, row):
    with pytest.warns(InputWarning, match=f"row {row}, at .* far from all the rest"):
        read_scans(samples / f"one-stray-survey-row/{name}.csv.gz")


def test_devices_that_share_burst_numbers(samples):
    with pytest.warns(InputWarning, match="devices share burst labels"):
        scans = read_scans(samples / "burst-numbers-per-device/scans.csv.gz")
    assert len(set(scans.burst)) == 40 and scans.burst[-1] == "bob/19"


@pytest.mark.parametrize("with_positions", [False, True])
def test_burst_numbers_that_start_again(read, with_positions):
    frame = pd.DataFrame({"burst": np.arange(24) // 3 % 4, "ap1": -50})
    if with_positions:
        frame = frame.assign(x=np.arange(24) // 3, y=0)
    with pytest.warns(InputWarning, match="start again"):
        assert_array_equal(
            pd.factorize(read(frame.to_csv(index=False)).burst)[0], np.arange(24) // 3
        )
    shuffled = frame[:12].sample(frac=1, random_state=1)
    assert_array_equal(read(shuffled.to_csv(index=False)).burst, shuffled.burst)


def test_a_device_named_only_in_its_first_row_is_refused(read):
    with pytest.raises(InputError, match="row 3, column 'device': an empty cell"):
        read("device,ap1\na,-50\n,-51\nb,-52\n")


def test_times_with_and_without_seconds(samples):
    time = read_scans(samples / "times-with-and-without-seconds/t.csv.gz").time
    expected = pd.to_datetime(["2020-03-21 09:15:01", "2020-03-04 10:09:00"], utc=True)
    assert time[[1, -1]].tolist() == [moment.timestamp() for moment in expected]


@pytest.mark.parametrize(
    ("name", "times", "options"),
    [
        ("time", ("21/03/2020 09:15", "21/03/2020 09:16:01"), {}),
        ("time", ("21.03.2020 09:15:00.5", "21.03.2020 09:16:01.5"), {}),
        ("time", ("2020-03-21 09:15", "2020-03-21T09:16:01.000"), {}),
        ("time", ("2020/03/21 09:15", "2020/03/21 09:16:01"), {}),
        ("time", ("3/21/2020 9:15 AM", "3/21/2020 9:16:01 AM"), {}),
        ("time", ("21/03/2020", "21/03/2020 00:01:01"), {}),
        ("time", ("1/2/20 09:15", "1/2/20 09:16:01"), {"time_format": "%d/%m/%y %H:%M:%S"}),
        ("time", ("23:59", "00:00:01"), {}),
        ("time", ("11:59 AM", "12:00:01 PM"), {}),
        ("time_ms", (1000, 62000), {}),
    ],
)
def test_times_in_varying_layouts(read, name, times, options):
    assert np.diff(read(f"{name},ap1\n{times[0]},-50\n{times[1]},-50\n", **options).time) == [61]


@pytest.fixture
def three_floors(samples):
    """A survey with its floors under a header that names no role."""
    frame = pd.read_csv(samples / "z-without-floor/z-only.csv.gz")
    return frame.assign(kat=frame.z // 3).drop(columns="z")


def test_floors_under_an_unknown_header_never_merge(read, three_floors):
    text = three_floors.to_csv(index=False)
    with pytest.raises(InputError, match=r"'kat' seems to hold floors.*\{'floor': 'kat'\}"):
        read(text)
    assert_array_equal(read(text, columns={"floor": "kat"}).floor, three_floors.kat)
    assert read(text, ignore=["kat"]).floor is None
    for header in "Etage", "Étage", "楼层":
        assert_array_equal(read(text.replace("kat", header)).floor, three_floors.kat)


def test_a_label_that_the_readings_do_not_follow_is_no_floor(read, three_floors):
    ground = three_floors[three_floors.kat == 0]
    with pytest.warns(InputWarning, match="left out 'kat'"):
        assert read(ground.assign(kat=np.arange(len(ground)) % 3).to_csv(index=False)).floor is None
