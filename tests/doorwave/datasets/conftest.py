import pytest

import scenarios
from simulator import generate


@pytest.fixture(scope="module")
def scenario():
    changes = {"survey": {"hours": 0.3, "spacing": 5}, "test": {"count": 3}}
    return scenarios.load("two-labs").replace(propagation={"model": "multi_wall"}, **changes)


@pytest.fixture(scope="module")
def data(scenario):
    """Lazy, in blocks that do not divide it evenly."""
    return generate(scenario, 5, chunks={"point": 5, "time": 100})


@pytest.fixture(scope="module")
def expected(scenario):
    return generate(scenario, 5).compute()
