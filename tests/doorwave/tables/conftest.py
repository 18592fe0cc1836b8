import gzip
from pathlib import Path

import pytest

from doorwave.tables import read_scans


@pytest.fixture
def read(tmp_path):
    def scans(text, name="scans.csv", **options):
        data = text if isinstance(text, bytes) else text.encode()
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return read_scans(tmp_path / name, **options)

    return scans


@pytest.fixture
def samples():
    """Small tables of two-labs and three-floors, each with one thing that could mislead."""
    return Path(__file__).parents[2] / "data" / "scan-tables"
