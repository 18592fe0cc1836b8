import numpy as np
import pytest

from simulator import Scenario, trace


@pytest.fixture
def plan():
    """A scenario with one 0 dBm access point at 2.4 GHz, and no floor or ceiling unless given."""

    def make(walls=(), at=(0, 0, 1.5), ap=None, **settings):
        access_point = {"name": "ap", "position": at, "power_dbm": 0} | (ap or {})
        table = {"frequency_ghz": 2.4, "walls": walls, "access_points": [access_point]}
        return Scenario.from_dict(table | settings)

    return make


@pytest.fixture
def dbm():
    """The first access point's power at points, with the named doors open."""

    def measure(scenario, points, *doors):
        return trace(scenario, points).rss_array(scenario.door_state(doors))[0, :, 0].astype(float)

    return measure


@pytest.fixture
def friis():
    return lambda metres, ghz=2.4: 20 * np.log10(0.299792458 / ghz / (4 * np.pi * metres))


@pytest.fixture
def random_plan():
    """Slanted walls that cross and end freely, in a box, with a door on some of them."""

    def make(seed, doors=3):
        rng = np.random.default_rng(seed)
        materials = ["concrete", "brick", "glass", "plasterboard", "metal", "wood"]
        lines = rng.uniform(0, 15, (8, 2, 2)).round(3)
        walls = [{"points": line.tolist(), "material": rng.choice(materials)} for line in lines]
        box = [[0, 0], [15, 0], [15, 15], [0, 15], [0, 0]]
        leaves = [
            {"name": f"d{n}", "points": [a + 0.4 * (b - a), a + 0.55 * (b - a)], "material": kind}
            | {"swing": [None, "left", "right"][n % 3]}
            for n, ((a, b), kind) in enumerate(
                zip(lines[:doors], rng.choice(materials, doors), strict=True)
            )
        ]
        desk = np.array([[0, 0], [1.6, 0.2], [1.5, 1], [-0.1, 0.8]])
        table = {
            "frequency_ghz": rng.uniform(2.4, 6),
            "floor": {"material": "concrete"},
            "ceiling": {"material": "concrete"},
            "walls": [*walls, {"points": box, "material": "brick"}],
            "doors": leaves,
            "furniture": [
                {
                    "points": (rng.uniform(2, 12, 2).round(3) + desk).tolist(),
                    "material": kind,
                    "height": z,
                }
                for kind, z in (("wood", 0.8), ("metal", 1.9))
            ],
            "access_points": [{"name": n, "position": [*rng.uniform(1, 14, 2), 2.5]} for n in "ab"],
        }
        return Scenario.from_dict(table), rng.uniform((0, 0, 0.5), (15, 15, 2.5), (150, 3))

    return make
