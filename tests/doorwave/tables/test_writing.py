import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from doorwave.tables import read_scans, read_table, scans_frame, write_table
from doorwave.tables.writing import FORMATS
from doorwave_base.scans import Scans

NAMES = ("=1+1", "+cmd", "-2", "@SUM(A1)", "'=quoted", 'a,"b";c', "Café 東")


@pytest.fixture
def scans():
    random = np.random.default_rng(1)
    rss = random.normal(-60, 8, (6, len(NAMES))).round(1).astype(np.float32)
    rss[random.random(rss.shape) < 0.2] = np.nan
    return Scans(
        rss,
        NAMES,
        xy=random.uniform(-50, 50, (6, 2)).round(9),
        z=np.full(6, 1.5),
        floor=np.array([0, 0, -1, 1, 1, 2]),
        time=np.arange(6) * 8.0,
        device=np.array(["=A1", "007", "NA", "b", "b", "b"]),
        burst=np.array([5, 4, 3, 1, 2, 2]),
        door_open=random.random((6, 2)) < 0.5,
        doors=("=a", "b c"),
    )


@pytest.mark.parametrize("suffix", FORMATS)
def test_scans_written_in_parts_read_back_the_same(scans, tmp_path, suffix):
    parts = (scans_frame(scans.take(rows)) for rows in (slice(0, 4), slice(4, 6)))
    write_table(parts, path := tmp_path / f"scans{suffix}")
    again = read_scans(path)
    for field, value in (vars(scans) | {"source": path.name}).items():
        assert_array_equal(getattr(again, field), value, err_msg=field)


def test_formulas_stay_text_in_csv(scans, tmp_path):
    write_table(scans_frame(scans), path := tmp_path / "scans.csv")
    header, first, *_ = csv.reader(path.read_text(encoding="utf-8").splitlines())
    assert header[-7:-2] == ["'=1+1", "'+cmd", "'-2", "'@SUM(A1)", "''=quoted"]
    assert first[header.index("device")] == "'=A1"
    assert_array_equal(pd.read_csv(path).iloc[:, -7:].to_numpy(np.float32), scans.rss)


def test_formulas_stay_text_in_excel(scans, tmp_path):
    write_table(scans_frame(scans), path := tmp_path / "scans.xlsx")
    cells = [cell for row in openpyxl.load_workbook(path).active for cell in row]
    assert {cell.data_type for cell in cells if str(cell.value).startswith("=")} == {"s"}


def test_mixed_and_categorical_columns(tmp_path):
    frame = pd.DataFrame({"kind": pd.Categorical(["=a", "b"]), "setting": [1, "=two"], "x": [1, 2]})
    write_table(frame, tmp_path / "a.csv")
    assert read_table(tmp_path / "a.csv").to_dict("list") == {
        "kind": ["=a", "b"],
        "setting": ["1", "=two"],
        "x": [1, 2],
    }


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"a\.txt: .*\.parquet"):
        write_table(pd.DataFrame({"x": [1]}), tmp_path / "a.txt")
    assert not list(tmp_path.iterdir())


def test_a_file_is_replaced_only_by_force_and_never_in_part(scans, tmp_path):
    write_table(scans, path := tmp_path / "a.csv")
    with pytest.raises(FileExistsError, match="force=True"):
        write_table(scans.take(slice(2)), path)

    def failing():
        yield scans_frame(scans.take(slice(1)))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_table(failing(), path, force=True)
    assert len(read_scans(path)) == 6
    write_table(scans.take(slice(2)), path, force=True)
    assert len(read_scans(path)) == 2 and list(tmp_path.iterdir()) == [path]
