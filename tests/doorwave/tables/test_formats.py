"""Workbooks, MATLAB files and bare matrices."""

import re
import zipfile

import h5py
import numpy as np
import pytest
import scipy.io
from numpy import nan
from numpy.testing import assert_array_equal

from doorwave import InputError, InputWarning, read_scans

RANDOM = np.random.default_rng(0)
RSS = np.where(RANDOM.random((20, 8)) < 0.5, nan, RANDOM.integers(-90, -40, (20, 8)))
MARKED = np.nan_to_num(RSS, nan=100)
PLACES = np.column_stack(
    [RANDOM.uniform(-60, -20, (20, 2)), [1.5] * 20, np.arange(20) % 2, [1] * 20]
)


def test_merged_cells_are_filled_down(samples):
    with pytest.warns(InputWarning, match="left out 'index'"):
        assert "".join(read_scans(samples / "excel-cells/merged-device.xlsx").device) == "aaaabbbb"


@pytest.mark.parametrize("stored", [b"", b"0", b"-60"])
def test_formulas_need_a_stored_value(samples, tmp_path, stored):
    path = tmp_path / "book.xlsx"
    with (
        zipfile.ZipFile(samples / "excel-cells/uncached-formulas.xlsx") as old,
        zipfile.ZipFile(path, "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, re.sub(b"<v ?/>", b"<v>%s</v>" % stored, old.read(name)))
    if stored == b"-60":
        assert (read_scans(path).rss[:, 1] == -60).all()
        return
    with pytest.raises(InputError, match="row 2, column 'ap2': a formula with no stored value"):
        read_scans(path)
    assert read_scans(f"{path}#Sheet", ignore=["ap2"]).access_points == ("ap1",)


def test_a_headerless_pair_whose_first_row_hears_little(samples):
    scans = read_scans(samples / "headerless-with-100/rss.csv.gz")
    assert scans.rss.shape == (30, 18) and scans.access_points[7] == "ap8"
    assert_array_equal(scans.rss[0], np.where(np.arange(18) == 7, -63, nan))
    assert scans.xy[:2].tolist() == [[0, 0], [0, 2]]


@pytest.mark.parametrize("delimiter", [",", "\t", " ", ";"])
@pytest.mark.parametrize(
    ("names", "columns"),
    [
        (("DSI1_trnrss.csv", "DSI1_trncrd.csv"), [0, 1, 2, 3, 4]),
        (("Test_rss.txt", "Test_coordinates.txt"), [0, 1, 3]),
    ],
)
def test_headerless_pairs(tmp_path, names, columns, delimiter):
    silent_first = np.vstack([np.full(8, 100), MARKED[1:]])
    np.savetxt(tmp_path / names[0], silent_first, "%d", delimiter)
    np.savetxt(tmp_path / names[1], PLACES[:, columns], delimiter=delimiter)
    with pytest.warns(InputWarning, match="columns for x, y, (z, )?floor"):
        scans = read_scans(tmp_path / names[0])
    assert_array_equal(scans.rss[1:], RSS[1:])
    assert_array_equal(np.column_stack([scans.xy, scans.floor]), PLACES[:, [0, 1, 3]])


def test_a_file_of_positions_under_any_name(tmp_path):
    rss, places = tmp_path / "X.csv", tmp_path / "y.csv"
    np.savetxt(rss, -np.nan_to_num(RSS), "%d", ",")
    np.savetxt(places, PLACES[:, :2], delimiter=",", header="x,y", comments="")
    scans = read_scans(rss, positions={str(rss): places}, rss_unit="unsigned")
    assert_array_equal(
        np.column_stack([scans.rss, scans.xy]), np.column_stack([RSS, PLACES[:, :2]])
    )
    np.savetxt(places, PLACES[1:, :2], delimiter=",")
    with pytest.raises(InputError, match=r"y\.csv: has 19 rows, and the readings 20"):
        read_scans(rss, positions=places)


def test_a_headerless_table_with_positions_inside(read):
    text = "1.5,2,-50,-60\n2.5,3,-51,-61\n"
    with pytest.raises(InputError, match="no header, and column 1 does not hold readings"):
        read(text)
    assert read(text, columns={"x": "column 1", "y": "column 2"}).xy[1].tolist() == [2.5, 3]


@pytest.mark.parametrize("title", ["", "Block A\n\n", "Block A,,\n", "sep=,\n"])
@pytest.mark.parametrize("end", ["\n", ",\n"])
def test_a_headerless_table_as_people_save_it(read, title, end):
    scans = read(f"{title}100,100,100{end}-50,-60,-70{end}")
    assert_array_equal(scans.rss, [[nan] * 3, [-50, -60, -70]])


def test_lists_of_readings(read, tmp_path):
    (tmp_path / "coordinates.csv").write_text("1,2\n3,4\n5,6\n")
    scans = read("007:-50,aa:bb:cc:00:00:01:-60\n\n007:-51\n", "rssis.csv")
    assert scans.access_points == ("007", "aa:bb:cc:00:00:01") and scans.xy[2].tolist() == [5, 6]
    assert_array_equal(scans.rss, [[-50, -60], [nan, nan], [-51, nan]])


@pytest.mark.parametrize("version", ["5", "7.3"])
def test_a_matlab_file_with_a_survey_and_a_test_set(tmp_path, version):
    fields = {"trainingMacs": MARKED[:10], "trainingLabels": PLACES[:10]}
    fields |= {"testMacs": MARKED[10:], "testLabels": PLACES[10:]}
    path = tmp_path / "set.mat"
    if version == "5":
        scipy.io.savemat(path, {"database": fields})
    else:
        with h5py.File(path, "w", userblock_size=512) as file:
            file.update({f"database/{name}": value.T for name, value in fields.items()})
    with pytest.raises(InputError, match=r"several matrices .* 'set\.mat#database\.t"):
        read_scans(path)
    for part, rows in ("train", slice(10)), ("TEST", slice(10, 20)):
        with pytest.warns(InputWarning, match="Labels has no header"):
            scans = read_scans(f"{path}#{part}")
        assert_array_equal(scans.rss, RSS[rows])
        assert_array_equal(np.column_stack([scans.xy, scans.z, scans.floor]), PLACES[rows, :4])


def test_a_matlab_file_of_vectors_and_names(tmp_path):
    names = np.array([f"hall {number}" for number in range(8)], object)
    variables = {"RSS": RSS.T, "x": PLACES[:, 0], "y": PLACES[:, 1], "bssids": names, "fs": 3}
    scipy.io.savemat(tmp_path / "a.mat", variables)
    scans = read_scans(tmp_path / "a.mat")
    assert scans.access_points == tuple(names)
    assert_array_equal(
        np.column_stack([scans.rss, scans.xy]), np.column_stack([RSS, PLACES[:, :2]])
    )


@pytest.mark.parametrize(
    "data", [b"", b"x,y\n1,2\n" * 40, b"MATLAB 5.0".ljust(124) + b"\0\1IM" + b"\7" * 9]
)
def test_a_damaged_matlab_file(read, data):
    with pytest.raises(InputError, match=r"a\.mat: cannot be read as a MATLAB file"):
        read(data, "a.mat")
