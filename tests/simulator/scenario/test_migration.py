"""Files that release 0.1.0 wrote keep their meaning."""

import tomllib
import zipfile
from pathlib import Path

import pytest

import doorwave as dw

DATA = Path(__file__).parents[2] / "data"


def holds(new, old):
    """Every value in `old` is in `new` too."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("name", ["scenario-v1.toml", "scenario-v1-defaults.toml"])
def test_every_setting_has_the_value_that_it_had(name):
    """This fails when a default changes and `FORMAT_1_DEFAULTS` does not keep the old one."""
    old = tomllib.loads((DATA / "scenario-v1-defaults.toml").read_text())
    new = dw.load(DATA / name).model_dump(mode="json")
    # How finely the engine works is no part of what a file means.
    for table in old.keys() - {"format_version", "propagation"}:
        assert holds(new[table], old[table]), table


def test_doors_reach_the_ceiling_and_vanish_also_after_saving_and_changing():
    scenario = dw.load(DATA / "scenario-v1.toml")
    assert {(door.height, door.swing) for door in scenario.doors} == {(3.4, None)}
    assert "format_version = 2" in scenario.to_toml()
    assert dw.Scenario.from_toml(scenario.to_toml()) == scenario
    for ceiling in (3.0, 5.0):
        assert scenario.replace(ceiling_height=ceiling).doors[0].height == ceiling


def test_a_file_without_a_version_gets_lintels():
    text = (DATA / "scenario-v1.toml").read_text()
    assert dw.Scenario.from_toml(text.replace("format_version = 1", "")).doors[0].height == 2.1


def test_keys_may_be_typed_in_any_way():
    text = (DATA / "scenario-v1.toml").read_text()
    typed = text.replace("format_version", "Format-Version").replace("[[doors]]", "[[Doors]]")
    typed = typed.replace("ceiling_height", '"Ceiling Height"')
    assert dw.Scenario.from_toml(typed) == dw.Scenario.from_toml(text)


def test_the_scenario_inside_a_stored_data_set_migrates(tmp_path):
    zipfile.ZipFile(DATA / "dataset-v1.zip").extractall(tmp_path)
    scenario = dw.Scenario.from_toml(dw.open_dataset(tmp_path / "v1.zarr").attrs["scenario"])
    assert {door.height for door in scenario.doors} == {scenario.ceiling_height}
