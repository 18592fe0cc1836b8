import pytest

import scenarios
from doorwave.datasets import write_dataset
from doorwave.tables import read_scans
from simulator import generate


def data_with(name):
    aps = [{"name": n, "position": [x, 2, 2]} for n, x in (("ap1", 2), (name, 12))]
    small = {
        "survey": {"hours": 0.01},
        "test": {"count": 0},
        "propagation": {"model": "multi_wall"},
    }
    return generate(scenarios.load().replace(access_points=aps, **small))


@pytest.mark.parametrize("name", ["noise", "mag_z"])
def test_a_name_that_would_be_lost_on_reading_is_refused(tmp_path, name):
    with pytest.raises(ValueError, match=f"'{name}' would be read as metadata"):
        write_dataset(data_with(name), tmp_path / "d.csv")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["reception", "=A1", "Büro 2"])
def test_other_names_come_back(tmp_path, name):
    write_dataset(data_with(name), tmp_path / "d.csv")
    assert read_scans(tmp_path / "d.csv").access_points == ("ap1", name)
