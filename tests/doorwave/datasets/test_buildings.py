import pytest
import xarray as xr

from doorwave import InputWarning
from doorwave.datasets import open_dataset, write_buildings
from simulator import Scenario, generate


@pytest.fixture(scope="module")
def scenario(scenario):
    """The survey alone, since each group adds to the cost of every write."""
    return scenario.replace(test={"count": 0})


def test_buildings_differ_share_the_campaign_and_resume(scenario, tmp_path):
    def interrupt(done, total):
        if done > 0.7 * total:
            raise KeyboardInterrupt

    folder = tmp_path / "training"
    with pytest.raises(KeyboardInterrupt):
        write_buildings(scenario, 2, folder, progress=interrupt)
    assert not folder.exists()
    (first,) = tmp_path.glob("*.partial/*/training/building-000.zarr/.zmetadata")
    made_at = first.stat().st_mtime_ns
    write_buildings(scenario, 2, folder)
    assert (folder / "building-000.zarr/.zmetadata").stat().st_mtime_ns == made_at
    (tmp_path / "held-out").mkdir()
    write_buildings(scenario, 1, tmp_path / "held-out", seed=1, suffix="parquet")

    plans = [Scenario.load(file) for file in sorted(tmp_path.glob("*/*.toml"))]
    assert len({plan.walls for plan in plans}) == 3
    for plan in plans:
        assert (len(plan.doors), len(plan.access_points), plan.survey) == (2, 10, scenario.survey)
    stored = open_dataset(folder / "building-001.zarr").compute()
    xr.testing.assert_identical(stored, generate(plans[2], stored.attrs["seed"]).compute())


def test_force_takes_neither_the_user_s_files_nor_its_own_input(scenario, tmp_path):
    folder = tmp_path / "plans"
    write_buildings(scenario, 1, folder)
    with pytest.raises(ValueError, match="is an input too"):
        write_buildings(scenario, 1, folder, force=True, inputs=[folder / "building-000.toml"])
    (folder / "building-101.csv").touch()
    with pytest.raises(FileExistsError, match=r"building-101\.csv exists"):
        write_buildings(scenario, 1, folder, force=True)
    assert len(list(folder.iterdir())) == 3


def test_changes_are_not_dropped_silently(scenario, tmp_path):
    changing = scenario.replace(changes=[{"day": 1, "remove": ["ap1"]}])
    with pytest.warns(InputWarning, match=r"left out its \[\[changes"):
        write_buildings(changing, 1, tmp_path / "set")
