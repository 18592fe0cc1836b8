import pytest

from simulator import Scenario


@pytest.fixture
def room():
    """Makes a concrete room of 10 by 6 m, with these entries besides."""

    def make(walls=(), **tables):
        outline = {"points": [[0, 0], [10, 0], [10, 6], [0, 6], [0, 0]], "material": "concrete"}
        ap = {"name": "a", "position": [2, 3, 2]}
        return Scenario.from_dict({"walls": [outline, *walls], "access_points": [ap], **tables})

    return make
