import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from doorwave.tables import limits, read_scans

pytestmark = pytest.mark.filterwarnings("ignore::doorwave_base.errors.InputWarning")

CLEAN = """x,y,floor,device,burst,door:lab,ap1,ap2,lobby
1.5,858.542,0,phone,0,1,-57,,-63.5
1001.5,917.094,0,phone,0,0,-55,-71,-61
3.125,4.001,1,007,1,1,,-80,-45
"""
RSS = [[-57, nan, -63.5], [-55, -71, -61], [nan, -80, -45]]
XY = [[1.5, 858.542], [1001.5, 917.094], [3.125, 4.001]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def each_row(change, text=CLEAN):
    return "".join(change(row) + "\n" for row in text.splitlines())


def with_column(name, *values, text=CLEAN):
    cells = iter([name, *values])
    return each_row(lambda row: f"{row},{next(cells)}", text)


def assert_clean(scans):
    names = [name.lower() for name in scans.access_points]
    assert sorted(names) == ["ap1", "ap2", "lobby"]
    assert_array_equal(scans.rss[:, np.argsort(names)], RSS)
    assert_array_equal(scans.xy, XY)
    assert (scans.floor.tolist(), scans.burst.tolist()) == ([0, 0, 1], [0, 0, 1])
    assert scans.device.tolist() == ["phone", "phone", "007"]
    assert scans.door_open.tolist() == [[True], [False], [True]]
    assert [door.lower() for door in scans.doors] == ["lab"]


HEADER, _, BODY = CLEAN.partition("\n")
SPELLINGS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": GERMAN,
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "quoted decimal commas": each_row(lambda r: '"' + r.replace(";", '","') + '"', GERMAN),
    "thousands": GERMAN.replace("1001,5", "1.001,5"),
    "title": "Survey of block A, second floor, March\n\n" + CLEAN,
    "padded title": "sep=;\nSurvey;;;;;;;;\nDevice;Pixel 7\n;;;;;;;;\n" + GERMAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,,,,\n  \n"),
    "header case": HEADER.upper().replace(",", " , ") + "\n" + BODY,
    "header units": CLEAN.replace("x,y", "X (m),Y [m]").replace("ap1", "ap1 (dBm)"),
    "units row": f"{HEADER}\nm,m,,,,,dBm,dBm,dBm\n{BODY}",
    "repeated header": CLEAN.replace("\n3.125", f"\n{HEADER}\n3.125"),
    "averages": CLEAN + "Average,593.2,,,,,-56,-75.5,-56.5\n",
    "reversed": each_row(lambda row: ",".join(row.split(",")[::-1])),
    "spaces": each_row(lambda row: ", ".join(f'"{cell}"' for cell in row.split(","))),
    "trailing separator": HEADER + "\n" + each_row(lambda row: row + ",", BODY),
    "index column": each_row(lambda r: ("," if r == HEADER else "5,") + r),
    "minus sign": CLEAN.replace("-", "\u2212"),
    "accounting minus": CLEAN.replace("-57", "(57)").replace("-61", "61-"),
    "no-break spaces": CLEAN.replace(",phone,0,0", ",phone\u00a0,0,0").replace("x,y", "x\u00a0,y"),
    "units in cells": CLEAN.replace("-57", "-57 dBm"),
    "door words": CLEAN.replace(",1,-57", ",Open,-57").replace("door:", "Door "),
    "floor names": CLEAN.replace(",0,phone", ",G,phone").replace(",1,007", ",1F,007"),
    **{f"not heard {m}": CLEAN.replace(",,", f",{m},") for m in (100, 0, -200, -110, -100, "n/a")},
    "notes": with_column("Notes", "by the lift", "", "-"),
    "empty notes": with_column("notes", "", "", ""),
    "room": with_column("Room", 101, 102, 100),
    "battery": with_column("charge", 100, 100, 100),
    "noise": with_column("Noise floor (dBm)", -92, -95, -91),
    "magnetometer": with_column("magZ", -41.2, -39, -44),
    "temperature": with_column("temperature", -18, -20, -19),
    "heading": with_column("Heading", -170, 20, -60),
    "small negative": with_column("tilt", -3.2, 1, -0.5),
    "summary": with_column("strongest_rssi", -57, -55, -45),
    "truth": with_column("x_true", -21.5, -22, -23),
    "connected": with_column("rssi", -57, -55, -45, text=with_column("bssid", "a", "b", "a")),
    "aligned": CLEAN.replace(",,", ",n/a,").replace(",", "   "),
    "degrees too": with_column("longitude", -71.1, -71.1, -71.1),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_files_as_people_save_them_read_alike(read, spelling):
    assert_clean(read(SPELLINGS[spelling]))


def test_gzip_and_other_encodings(read):
    assert_clean(read(GERMAN, "scans.CSV.gz"))
    assert_clean(read(CLEAN.encode("utf-16"), encoding="utf-16"))
    with pytest.raises(ValueError, match="`encoding`"):
        read(CLEAN.encode("utf-16"))


def test_excel_with_a_cover_sheet_and_a_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Survey")
    for row in [["Block A"], [], *(line.split(",") for line in CLEAN.splitlines())]:
        numeric = [c != "007" and c.lstrip("-").replace(".", "").isdigit() for c in row]
        sheet.append(
            [None, *(float(c) if n else c or None for c, n in zip(row, numeric, strict=True))]
        )
    book.save(path := tmp_path / "survey.xlsx")
    assert_clean(read_scans(path))
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(ValueError, match=r"`sheet` from .*'Survey'"):
        read_scans(path)
    assert_clean(read_scans(path, sheet="survey"))


def test_ujiindoorloc(read):
    scans = read(
        "WAP001,WAP002,WAP003,LONGITUDE,LATITUDE,FLOOR,BUILDINGID,SPACEID,RELATIVEPOSITION,"
        "USERID,PHONEID,TIMESTAMP\n"
        "100,-97,100,-7541.25,4864920.75,2,1,106,2,2,23,1371713733\n"
        "-104,100,100,-7536.5,4864934.25,0,0,0,0,0,13,1371713691\n"
    )
    assert scans.access_points == ("WAP001", "WAP002", "WAP003")
    assert_array_equal(scans.rss, [[nan, -97, nan], [-104, nan, nan]])
    assert_array_equal(scans.xy, [[-7541.25, 4864920.75], [-7536.5, 4864934.25]])
    assert (scans.floor.tolist(), scans.device.tolist()) == ([2, 0], ["23", "13"])
    assert scans.time.tolist() == [1371713733, 1371713691]


def test_sodindoorloc(read):
    scans = read(
        "MAC1,MAC2,ECoord,NCoord,FloorID,BuildingID,SceneID,UserID,PhoneID,SampleTimes\n"
        "-60,100,858.5,917.25,4,2,1,5,4,1\n-61,-88,858.5,917.25,4,2,1,5,4,2\n"
    )
    assert_array_equal(scans.rss, [[-60, nan], [-61, -88]])
    assert (scans.xy[0].tolist(), scans.floor[0], scans.time) == ([858.5, 917.25], 4, None)


@pytest.mark.parametrize("key", ["Scan ID", "Timestamp", None])
@pytest.mark.parametrize("by_access_point", [False, True])
def test_long_form(read, key, by_access_point):
    rows = [
        f"{scan},{x},2,eduroam,AA:00:00:00:00:0{ap},{100 if np.isnan(rss) else rss},2437"
        for scan, x in enumerate([1, 1, 5])
        for ap, rss in enumerate(RSS[scan])
        if not np.isnan(rss) or (by_access_point and not key)
    ]
    rows.sort(key=lambda row: row.split(",")[4] * by_access_point)
    rows[-1] = rows[-1].lower()
    scans = read(f"{key or 'row'},X,Y,SSID,BSSID,Level,Frequency\n" + "\n".join(rows))
    order = np.argsort(scans.xy[:, 0], kind="stable")
    assert_array_equal(scans.rss[order][:, np.argsort(scans.access_points)], RSS)
    assert scans.floor is None


def test_long_form_that_hides_its_scans(read):
    text = "time,x,y,mac,rssi\n" + "".join(f"{n},1,2,a{n % 3},-{50 + n}\n" for n in range(9))
    with pytest.raises(ValueError, match=r"column 'time' .* `columns={'scan'"):
        read(text)
    assert read(text, ignore=["time"]).rss.shape == (3, 3)


def survey(marker, lowest=-88):
    random = np.random.default_rng(0)
    rss = random.normal(-70, 12, (400, 5)).round()
    truth = np.where(rss < lowest, nan, rss)
    table = pd.DataFrame(np.nan_to_num(truth, nan=marker)).add_prefix("ap")
    return table.to_csv(index=False), truth


@pytest.mark.parametrize("marker", [100, 0, -200, -999, -120, -110, -105, -100, -95])
def test_a_marker_is_never_a_reading(read, marker):
    text, truth = survey(marker)
    assert_array_equal(read(text).rss, truth)


def test_weak_readings_are_not_taken_for_a_marker(read):
    text, truth = survey(100, lowest=-104)
    assert (truth == -100).any()
    assert_array_equal(read(text).rss, truth)


def test_an_unclear_floor_is_asked_about(read):
    text, truth = survey(-92)
    with pytest.raises(ValueError, match=r"column 'ap0'.*not_heard=.-92"):
        read(text)
    assert_array_equal(read(text, not_heard=[-92]).rss, truth)
    assert read(text, not_heard=[]).rss.min() == -92


def test_a_scan_that_hears_nothing_keeps_its_row(read):
    assert_array_equal(read("a,b\n-50,-60\n,\n\n-51,\n").rss, [[-50, -60], [nan, nan], [-51, nan]])


def test_access_points_with_everyday_names(read):
    names = ("north", "east", "south", "Room 101", "door ap", "level", "1", "=x")
    assert read(f"{','.join(names)}\n{','.join(['-50'] * 8)}\n").access_points == names


@pytest.mark.parametrize(
    "times",
    [
        ("2024-03-01T10:00:05", "2024-03-14T10:00:05"),
        ("2024-03-01 11:00:05+01:00", "2024-03-14 10:00:05Z"),
        ("01/03/2024 10:00:05", "14/03/2024 10:00:05"),
        ("3/1/2024 10:00:05", "3/14/2024 10:00:05"),
        ("01.03.2024 10:00:05", "14.03.2024 10:00:05"),
        ("1 Mar 2024 10:00:05", "14 Mar 2024 10:00:05"),
        (20240301100005000, 20240314100005000),
        (1709287205000, 1710410405000),
        (45352.4167245370, 45365.4167245370),
    ],
)
def test_times(read, times):
    scans = read("time,ap1\n" + "".join(f"{time},-50\n" for time in times))
    assert_allclose(scans.time, [1709287205, 1710410405], rtol=0, atol=1e-3)


def test_date_and_time_in_two_columns(read):
    scans = read("Date,Time,ap1\n2024-03-01,23:59:59,-50\n2024-03-02,00:00:01,-50\n")
    assert np.diff(scans.time) == [2]


AMBIGUOUS = [
    (
        "Netz,Pegel\nap1,-50\nap2,-60\n",
        "'Netz' may name access points",
        {"columns": {"bssid": "Netz", "rssi": "Pegel"}},
    ),
    (
        "time,ap1\n01/02/2024,-50\n02/02/2024,-50\n",
        "'time'.*time_format",
        {"time_format": "%d/%m/%Y"},
    ),
    ("x\ty\tap1\n1,234\t2\t-50\n", "row 2, column 'x'.*decimal=", {"decimal": "comma"}),
    (
        "ap1,slope\n-50,-40\n-51,70\n-50,-60\n-52,40\n",
        "'slope'.*signal=.*ignore=",
        {"ignore": ["slope"]},
    ),
    ("x,foo,ap1\n1,2,-50\n", "no y .*{'y': 'NAME'}", {"columns": {"y": "FOO"}}),
    ("ap1,ap2\n-50,99\n-51,-60\n", "row 2, column 'ap2'.*not_heard", {"not_heard": [99]}),
]


@pytest.mark.parametrize(("text", "message", "options"), AMBIGUOUS)
def test_ambiguity_names_the_column_and_the_option_that_settles_it(read, text, message, options):
    with pytest.raises(ValueError, match=rf"scans\.csv: .*{message}"):
        read(text)
    assert read(text, **options).rss[0, 0] == -50


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        (BODY, "no header"),
        ("Title\n\n" + CLEAN.replace("-61", "-6l"), "row 5, column 'lobby': '-6l' is not a number"),
        (CLEAN.replace("\n3.125", "\n\n"), "row 5, column 'x': an empty cell"),
        (CLEAN.replace("1001.5", "inf"), "row 3, column 'x'"),
        (CLEAN.replace(",1,007", ",1.5,007"), "row 4, column 'floor'"),
        (CLEAN.replace(",1,-57", ",2,-57"), "row 2, column 'door:lab'"),
        (CLEAN.replace("ap2", "AP1"), "'AP1' appears more than once"),
        (CLEAN.replace("lobby", ""), "unnamed column 9 holds readings"),
        (CLEAN[:-9], "row 4 has 7 cells"),
        ("x,y,a,b\n1,2,57,61\n", "are positive .*rss_unit"),
        ("x,y,room\n1,2,hall\n", "no readings in dBm"),
    ],
)
def test_faults_name_their_place(read, text, message):
    with pytest.raises(ValueError, match=rf"scans\.csv: .*{message}"):
        read(text)


@pytest.mark.parametrize("limit", ["MAX_TEXT_BYTES", "MAX_CELLS", "MAX_COLUMNS"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 8)
    with pytest.raises(ValueError, match=r"limit (is|of) 8"):
        read(CLEAN, "scans.csv.gz")


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.xls"])
def test_the_wrong_kind_of_file(read, name):
    with pytest.raises(ValueError, match=name):
        read(CLEAN, name)
