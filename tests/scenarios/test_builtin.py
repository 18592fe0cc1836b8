import pytest

import scenarios
from doorwave_base.errors import InputError


def test_a_folder_is_no_scenario_and_hides_no_built_in(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "office", "data.zarr":
        (tmp_path / name).mkdir()
    assert scenarios.load("office").doors
    with pytest.raises(InputError, match="a folder, not a scenario file"):
        scenarios.load("data.zarr")
