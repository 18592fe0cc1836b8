import pytest

from doorwave.tables import read_access_points, read_points


def test_points_get_standard_names_and_keep_other_columns(tmp_path):
    (path := tmp_path / "points.csv").write_text("Desks\nID;X (mm);Pos Y;Level\n007;1500;2,5;B1\n")
    assert read_points(path).to_dict("list") == {
        "ID": ["007"],
        "x": [1.5],
        "y": [2.5],
        "floor": [-1],
    }


def test_points_need_positions(tmp_path):
    (path := tmp_path / "points.csv").write_text("u,v\n1,2\n")
    with pytest.raises(ValueError, match=r"points\.csv: no x .*'u', 'v'.*{'x': 'NAME'}"):
        read_points(path)
    assert read_points(path, columns={"x": "v", "y": "u"}).to_dict("list") == {"y": [1], "x": [2]}


def test_access_points(tmp_path):
    (path := tmp_path / "aps.csv").write_text(
        "BSSID,AP name,x,y,Height,Tx power (dBm),Frequency (MHz),Vendor\n"
        "aa:01,hall,1,2,2.2,17,5180,Acme\naa:02,lab,3,4,2.4,,,Acme\n"
    )
    with pytest.warns(UserWarning, match="left out 'BSSID', 'Vendor'"):
        rows = read_access_points(path)
    assert rows == [
        {"name": "hall", "x": 1, "y": 2, "z": 2.2, "power_dbm": 17, "frequency_ghz": 5.18},
        {"name": "lab", "x": 3, "y": 4, "z": 2.4},
    ]
    assert (
        read_access_points(path, columns={"name": "bssid"}, ignore=["AP name", "v*"])[0]["name"]
        == "aa:01"
    )
