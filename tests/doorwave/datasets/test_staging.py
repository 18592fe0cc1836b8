"""Interruptions, and files that are already there."""

import errno
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
import xarray as xr

from doorwave.datasets import open_dataset, store, write_dataset
from simulator import generate

KILLED_HALF_WAY = """
import os, sys
from doorwave.datasets import write_dataset
from simulator import Scenario, generate
data = generate(Scenario.load(sys.argv[1]), 5, chunks={"point": 5, "time": 100})
write_dataset(data, sys.argv[2], progress=lambda done, total: 2 * done > total and os._exit(9))
"""
SMALL_FILES_ONLY = """
import resource, sys
from doorwave.datasets import open_dataset, write_dataset
data = open_dataset(sys.argv[1])
resource.setrlimit(resource.RLIMIT_FSIZE, (10**5, 10**5))
for name in sys.argv[2:]:
    try:
        write_dataset(data, name)
    except OSError as error:
        print(error)
"""


@pytest.fixture(scope="module")
def scenario(scenario):
    """The survey alone, since each group adds to the cost of every write."""
    return scenario.replace(test={"count": 0})


def interrupt(done, total):
    if 20 * done > total:
        raise KeyboardInterrupt


def test_a_killed_job_resumes_to_the_same_values(scenario, data, expected, tmp_path):
    plan, path = tmp_path / "plan.toml", tmp_path / "data.zarr"
    plan.write_text(scenario.to_toml())
    assert subprocess.run([sys.executable, "-c", KILLED_HALF_WAY, plan, path]).returncode == 9
    with pytest.raises(FileNotFoundError, match="unfinished; run its command again"):
        open_dataset(path)
    (inner,) = tmp_path.glob("data.zarr.partial/*/data.zarr")
    with pytest.raises(ValueError, match="not a finished"):
        open_dataset(inner)
    kept = {f.relative_to(inner): f.stat().st_mtime_ns for f in inner.glob("*/*/?.?.0")}
    write_dataset(data, path)
    assert kept and kept == {name: (path / name).stat().st_mtime_ns for name in kept}
    xr.testing.assert_identical(open_dataset(path).compute(), expected)
    assert not list(tmp_path.rglob("*.partial"))


@pytest.mark.parametrize("name", ["data.zarr", "data.nc"])
def test_a_full_disk_leaves_nothing_complete(data, expected, tmp_path, monkeypatch, name):
    room, write = iter(range(6)), store._write_block

    def write_until_full(*args):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(*args)

    with monkeypatch.context() as patch:
        patch.setattr(store, "_write_block", write_until_full)
        with pytest.raises(OSError, match=r"no room left .* run this again to resume"):
            write_dataset(data, tmp_path / name)
    assert not (tmp_path / name).exists()
    write_dataset(data, tmp_path / name)
    with open_dataset(tmp_path / name) as stored:
        xr.testing.assert_identical(stored.compute(), expected)


def test_writes_that_the_system_refuses_end_in_a_message(scenario, tmp_path):
    pytest.importorskip("resource")
    longer = scenario.replace(survey={"hours": 8})
    write_dataset(generate(longer, truth=False, chunks={"point": 2}), tmp_path / "source.zarr")
    paths = [tmp_path / name for name in ("a.nc", "b.csv", "c.parquet")]
    command = [sys.executable, "-c", SMALL_FILES_ONLY, tmp_path / "source.zarr", *paths]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout.count("no room left") == 3 and not result.stderr
    assert not any(path.exists() for path in paths)


@pytest.mark.parametrize("name", ["data.nc", "data.csv"])
def test_an_interrupted_conversion_gives_no_file(data, tmp_path, name):
    def near_the_end(done, total):
        if done > 0.8 * total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_dataset(data, tmp_path / name, progress=near_the_end)
    assert [item.name for item in tmp_path.iterdir()] == [f"{name}.partial"]
    files = write_dataset(data, tmp_path / name)
    assert set(tmp_path.glob("[!.]*")) == set(files)


def test_a_job_too_large_for_the_disk_is_refused_before_work(scenario, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=5e8))
    data = generate(scenario.replace(survey={"hours": 40_000}), tracer=None)  # cannot be computed
    with pytest.raises(OSError, match=r"needs up to 1\.\d GB, and its disk has 500\.0 MB free"):
        write_dataset(data, tmp_path / "a/b.zarr")
    assert not list(tmp_path.iterdir())


def test_unfinished_work_on_other_data_is_not_mixed_in(scenario, data, expected, tmp_path):
    path, other = tmp_path / "data.zarr", generate(scenario, 6, chunks={"point": 5, "time": 100})
    with pytest.raises(KeyboardInterrupt):
        write_dataset(other, path, progress=interrupt)
    with pytest.raises(FileExistsError, match="unfinished work on other data"):
        write_dataset(data, path)
    write_dataset(data, path, force=True)
    xr.testing.assert_identical(open_dataset(path).compute(), expected)


def test_old_data_stays_until_the_new_is_whole(scenario, data, expected, tmp_path):
    path, other = tmp_path / "data.zarr", generate(scenario, 6)
    write_dataset(data, path)
    with pytest.raises(FileExistsError, match="force=True"):
        write_dataset(other, path)
    with pytest.raises(KeyboardInterrupt):
        write_dataset(other, path, force=True, progress=interrupt)
    xr.testing.assert_identical(open_dataset(path).compute(), expected)
    write_dataset(other, path, force=True)
    assert open_dataset(path).attrs["seed"] == 6


@pytest.mark.parametrize("folder", ["data.zarr", "data.zarr.partial"])
def test_force_never_removes_a_folder_of_other_files(data, tmp_path, folder):
    (tmp_path / folder).mkdir()
    (notes := tmp_path / folder / "notes.txt").write_text("mine")
    with pytest.raises(FileExistsError, match="another name"):
        write_dataset(data, tmp_path / "data.zarr", force=True)
    assert notes.read_text() == "mine"


def test_a_table_beside_the_output_is_protected_too(scenario, tmp_path):
    data = generate(scenario.replace(test={"count": 1}))
    (mine := tmp_path / "data-test.csv").write_text("mine")
    with pytest.raises(FileExistsError, match=r"data-test\.csv exists"):
        write_dataset(data, tmp_path / "data.csv")
    assert list(tmp_path.iterdir()) == [mine] and mine.read_text() == "mine"
