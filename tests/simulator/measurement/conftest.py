import pytest

import scenarios
from simulator import generate

EFFECTS_OFF = {
    **dict.fromkeys(["shadowing_db", "fading_db", "fast_db", "drift_db", "drop_links"], 0),
    "ageing_db": 0,
    "misses": False,
    "whole_db": False,
}


@pytest.fixture(scope="session")
def labs():
    """two-labs, with a model that costs next to nothing to trace."""
    return scenarios.load("two-labs").replace(propagation={"model": "multi_wall"})


@pytest.fixture(scope="session")
def quiet():
    """A `[noise]` table for `labs` with every effect off."""
    return EFFECTS_OFF


@pytest.fixture(scope="session")
def only(labs):
    """The survey with just the given noise settings, and `error`: reading less noise-free power."""

    def survey(changes=None, seed=0, **noise):
        scenario = labs.replace(noise=EFFECTS_OFF | noise, **(changes or {}))
        group = generate(scenario, seed, truth=True)["survey"].to_dataset().compute()
        return group.assign(error=group.rss - group.mean_dbm)

    return survey


@pytest.fixture(scope="session")
def edited(labs):
    """The scenario's doors or access points, with the first ones changed."""

    def entries(kind, *changes):
        tables = labs.model_dump(exclude_unset=True)[kind]
        return [table | (changes[n] if n < len(changes) else {}) for n, table in enumerate(tables)]

    return entries
