import zipfile
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import zarr

import scenarios
from doorwave.datasets import estimate_bytes, open_dataset, write_dataset
from scenarios.scans import to_scans
from simulator import Scenario, generate

ARRAYS = pytest.mark.parametrize("name", ["data.zarr", "data.nc"])


def round_trip(data, path):
    write_dataset(data, path)
    with xr.open_datatree(path) as plain:
        loaded = plain.load()
    xr.testing.assert_identical(loaded, data.compute())
    return loaded


@ARRAYS
def test_plain_xarray_reads_back_the_same(data, tmp_path, name):
    survey = round_trip(data, tmp_path / name)["survey"]
    assert survey.rss.dtype == np.float32 and survey.rss.encoding["dtype"] == np.int8
    assert survey.rss.isnull().any() and survey.rss.units == "dBm" and survey.x.units == "m"
    assert survey.door_open.dtype == bool and not survey.door_open.all()
    assert [item.name for item in tmp_path.glob("[!.]*")] == [name]
    with xr.open_dataset(tmp_path / name, group="test") as test:
        assert test.rss.dims == ("point", "time", "ap") and "x" in test.coords


@ARRAYS
def test_non_ascii_names_65_doors_and_the_largest_seed(tmp_path, name):
    table = scenarios.office(65, access_points=2).model_dump(exclude_unset=True)
    table["name"], table["doors"][64]["name"] = "Büro 办公室", "Tür/门"
    table["access_points"][0]["name"] = "café 📶"
    scenario = Scenario.from_dict(table).replace(
        propagation={"model": "multi_wall"},
        survey={"hours": 0.1, "spacing": 10, "device": "téléphone"},
        test={"count": 0},
        devices=[{"name": "téléphone"}],
    )
    loaded = round_trip(generate(scenario, 2**63 - 1), tmp_path / name)
    assert Scenario.from_toml(loaded.attrs["scenario"]).model_dump() == scenario.model_dump()
    assert loaded.attrs["seed"] == 2**63 - 1 and loaded["survey"].door[64] == "Tür/门"


@pytest.mark.parametrize(
    "changes",
    [
        {"doors": [], "walls": [], "test": {"count": 0}},
        {
            "noise": {"whole_db": False},
            "walks": {"count": 2, "seconds": 20},
            "people": {"count": 2},
        },
    ],
)
def test_other_kinds_of_data_set(scenario, tmp_path, changes):
    round_trip(generate(scenario.replace(**changes)), tmp_path / "data.nc")  # by way of Zarr


def test_sliced_computed_and_reopened_data_can_be_written(data, expected, tmp_path):
    data, expected = (tree.drop_nodes("test") for tree in (data, expected))
    round_trip(data.isel(time=slice(3, None), point=slice(1, 9)), tmp_path / "sliced.nc")
    round_trip(expected, tmp_path / "computed.zarr")
    for name in "sliced.nc", "computed.zarr":
        with open_dataset(tmp_path / name) as reopened:
            round_trip(reopened, tmp_path / f"{name}.zarr")


@ARRAYS
def test_a_long_survey_has_a_lazy_time_axis(scenario, tmp_path, monkeypatch, expected, name):
    monkeypatch.setattr("simulator.measurement.dataset.MAX_INDEXED_SCANS", 100)
    data = generate(scenario, 5)
    assert data["survey"].time.chunks
    write_dataset(data, tmp_path / name)
    with open_dataset(tmp_path / name) as stored:
        xr.testing.assert_identical(stored.compute(), expected)


@pytest.mark.parametrize("lazy", [True, False])
def test_edited_readings_are_never_rounded_silently(data, tmp_path, lazy):
    edited = data.copy() if lazy else data.compute()
    edited["survey/rss"] = edited["survey/rss"].copy(data=edited["survey/rss"].data + 0.25)
    with pytest.raises(ValueError, match="whole dB"):
        write_dataset(edited, tmp_path / "data.zarr")
    assert not list(tmp_path.iterdir())


def test_a_lost_block_reads_as_not_heard_never_as_0_dbm(data, tmp_path):
    write_dataset(data, tmp_path / "data.zarr")
    (tmp_path / "data.zarr/survey/rss/0.0.0").unlink()
    assert xr.open_zarr(tmp_path / "data.zarr", group="survey").rss[:5, :100].isnull().all()


@pytest.mark.parametrize("name", ["data.zarr", "data.nc", "data.csv", "data.parquet"])
def test_the_estimate_bounds_the_size(scenario, tmp_path, name):
    data = generate(scenario.replace(survey={"hours": 8}, test={"count": 0}), truth=False)
    write_dataset(data, tmp_path / name)
    size = sum(item.stat().st_size for item in tmp_path.rglob("*") if item.is_file())
    assert size < estimate_bytes(data, name) + 50_000 < (15 if "parquet" in name else 3) * size


def test_open_names_what_is_wrong(data, tmp_path):
    with pytest.raises(FileNotFoundError, match="no such data set"):
        open_dataset(tmp_path / "absent.zarr")
    (tmp_path / "text.nc").write_text("x,y\n")
    (tmp_path / "empty.zarr").mkdir()
    for name in "text.nc", "empty.zarr":
        with pytest.raises(ValueError, match=f"{name}: not a finished Zarr or NetCDF data set"):
            open_dataset(tmp_path / name)
    xr.Dataset({"a": 1}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    with pytest.raises(ValueError, match="no format_version"):
        open_dataset(tmp_path / "other.nc")
    write_dataset(data, store := tmp_path / "new.zarr")
    zarr.open_group(store, mode="r+").attrs["format_version"] = 2
    zarr.consolidate_metadata(store)
    with pytest.raises(ValueError, match="reads format version 1, not 2"):
        open_dataset(store)


def test_a_data_set_of_format_version_1_opens_and_is_made_again(tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[2] / "data" / "dataset-v1.zip") as archive:
        archive.extractall(tmp_path)
    with open_dataset(tmp_path / "v1.zarr") as stored, open_dataset(tmp_path / "v1.nc") as netcdf:
        xr.testing.assert_identical(stored, netcdf)
        assert to_scans(stored, "test").rss.shape == (44, 2)
        again = generate(Scenario.from_toml(stored.attrs["scenario"]), stored.attrs["seed"])
        for group in "survey", "test":
            for name in "rss", "door_open", "outlier", "x", "device":
                np.testing.assert_array_equal(again[group][name], stored[group][name])
