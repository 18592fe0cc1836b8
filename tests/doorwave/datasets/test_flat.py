from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest

from doorwave.datasets import write_dataset
from doorwave.tables import read_scans
from scenarios.scans import to_scans
from simulator import generate


@pytest.mark.parametrize(
    ("suffix", "whole_db"), [(".csv", True), (".CSV.gz", False), (".parquet", False)]
)
def test_each_group_reads_back_from_its_own_table(
    scenario, tmp_path, monkeypatch, suffix, whole_db
):
    monkeypatch.setattr("doorwave.datasets.flat.CELLS_AT_ONCE", 5000)
    data = generate(
        scenario.replace(walks={"count": 2, "seconds": 20}, noise={"whole_db": whole_db})
    )
    files = write_dataset(data, tmp_path / f"a.b{suffix}")
    assert [f.name for f in files] == [f"a.b{group}{suffix}" for group in ("", "-test", "-walks")]
    for group, file in zip(["survey", "test", "walks"], files, strict=True):
        read, made = read_scans(file), replace(to_scans(data, group), source=file.name)
        for name in (field.name for field in fields(made)):
            np.testing.assert_array_equal(getattr(read, name), getattr(made, name), name)


def test_the_uji_layout_suits_scripts_for_the_original(data, tmp_path):
    files = write_dataset(data, tmp_path / "data.csv", uji=True)
    labels = "LONGITUDE LATITUDE FLOOR BUILDINGID SPACEID RELATIVEPOSITION USERID PHONEID TIMESTAMP"
    for group, file in zip(["survey", "test"], files, strict=True):
        table, made = pd.read_csv(file), to_scans(data, group)
        assert list(table.columns[[0, 519]]) == ["WAP001", "WAP520"]
        assert list(table.columns[520:]) == labels.split()
        assert (table.iloc[:, :520].dtypes == np.int64).all() and table.TIMESTAMP.dtype == np.int64
        np.testing.assert_array_equal(table.iloc[:, :10], np.nan_to_num(made.rss, nan=100))
        assert (table.iloc[:, 10:520] == 100).all(axis=None)
        np.testing.assert_array_equal(table.PHONEID == 0, made.device == "reference")
        read = read_scans(file, ignore=["BUILDINGID", "SPACEID", "RELATIVEPOSITION", "USERID"])
        np.testing.assert_array_equal(read.rss[:, :10], made.rss)
        np.testing.assert_array_equal(read.xy, made.xy)


def test_what_the_uji_layout_cannot_hold_is_refused(scenario, data, tmp_path):
    with pytest.raises(ValueError, match="layout is a table"):
        write_dataset(data, tmp_path / "data.zarr", uji=True)
    aps = [{"name": f"ap{n}", "position": [1, 1, 2]} for n in range(521)]
    with pytest.raises(ValueError, match="520 access points, not 521"):
        write_dataset(generate(scenario.replace(access_points=aps)), tmp_path / "a.csv", uji=True)
