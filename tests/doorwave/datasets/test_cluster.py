"""A real cluster of worker processes on loopback."""

import socket

import psutil
import pytest
import xarray as xr

from doorwave import InputError
from doorwave.datasets import open_dataset, write_dataset

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 100}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


def test_a_cluster_writes_the_same_bytes(cluster, data, tmp_path):
    write_dataset(data, tmp_path / "local.zarr", workers=1)
    write_dataset(data, tmp_path / "cluster.zarr", scheduler=cluster.scheduler_address)
    local, remote = (
        {file.relative_to(store): file.read_bytes() for file in store.glob("*/*/[0-9]*")}
        for store in (tmp_path / "local.zarr", tmp_path / "cluster.zarr")
    )
    assert len(local) > 30 and local == remote


def test_a_lost_worker_changes_nothing(cluster, data, expected, tmp_path):
    victims = [psutil.Process(cluster.workers[0].pid)]

    def kill_a_worker(done, total):
        if victims:
            victims.pop().kill()

    path = tmp_path / "data.nc"
    write_dataset(data, path, scheduler=cluster.scheduler_address, progress=kill_a_worker)
    assert not victims
    with open_dataset(path) as stored:
        xr.testing.assert_identical(stored.compute(), expected)


def test_an_address_with_no_scheduler_is_a_message(data, tmp_path, monkeypatch):
    monkeypatch.setattr("doorwave_base.scheduler.CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:  # bound but not listening, so nothing else can be there
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(InputError, match=f"no Dask scheduler answers at {address}"):
            write_dataset(data, tmp_path / "data.zarr", scheduler=address)
    assert not list(tmp_path.iterdir())
