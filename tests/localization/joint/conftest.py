"""A small site in closed form, which shares no code with the simulator or the localizer."""

import numpy as np
import pytest
from scipy import sparse

from localization import JointLocalizer, Scans, methods
from localization.joint import Prior

SOURCES = np.array([[1, 1], [9, 2], [4, 11], [8, 8], [15, 1], [22, 3], [14, 10], [23, 11]], float)
NAMES = tuple(f"ap{number}" for number in range(len(SOURCES)))
DOORS = ("south", "north")


class Site:
    """24 x 12 m, a wall at x = 12 with two doors, and fixed clutter."""

    def __init__(self):
        random = np.random.default_rng(7)
        self._waves = random.normal(0, 0.4, (len(SOURCES), 2, 40))
        self._phases = random.uniform(0, 2 * np.pi, (len(SOURCES), 1, 40))

    def across(self, xy):
        return (xy[:, :1] > 12) != (SOURCES[:, 0] > 12)

    def planned(self, xy):
        distance2 = ((xy[:, None] - SOURCES) ** 2).sum(axis=2) + 1
        return -30 - 10 * np.log10(distance2) - 14 * self.across(xy)

    def effects(self, xy):
        """(point, door, access point): each door lets through the sources on its side."""
        serves = np.array([SOURCES[:, 1] < 6, SOURCES[:, 1] >= 6])
        return 10.0 * self.across(xy)[:, None] * serves

    def scans(self, xy, door_open, seed, gain=0.0, **labels):
        random = np.random.default_rng(seed)
        clutter = 3 * np.sqrt(2 / 40) * np.cos(xy @ self._waves + self._phases).sum(axis=2).T
        rss = self.planned(xy) + clutter + np.einsum("pd,pda->pa", door_open, self.effects(xy))
        rss += random.normal(0, 1.8, rss.shape) + np.reshape(gain, (-1, 1))
        rss -= 18 * (random.random(rss.shape) < 0.03)
        rss[random.random(rss.shape) < 0.02] = np.nan
        rss = rss.round().astype(np.float32)
        return Scans(rss, NAMES, xy=xy, door_open=door_open, doors=DOORS, **labels)

    def grid(self, step):
        axes = (np.arange(step / 2, size, step) for size in (24, 12))
        return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)

    def survey(self, states=((0, 0), (0, 1), (1, 1), (1, 0))):
        trace = np.repeat(np.array(states, bool), 20, axis=0)
        points = self.grid(2.0)
        return self.scans(np.repeat(points, len(trace), 0), np.tile(trace, (len(points), 1)), 0)

    def bursts(self, count=300, scans=10, gain_sd=0.0):
        """Test bursts at random points and door states, and each one's gain."""
        random = np.random.default_rng(1)
        xy, gain = random.uniform(0, [24, 12], (count, 2)), random.normal(0, gain_sd, count)
        burst = np.repeat(np.arange(count), scans)
        door_open = (random.random((count, 2)) < 0.5)[burst]
        return self.scans(xy[burst], door_open, 2, gain[burst], burst=burst), gain

    def prior(self, columns=slice(None)):
        xy = self.grid(0.5)
        effects = sparse.csr_array(self.effects(xy)[..., columns].reshape(len(xy), -1), dtype="f4")
        rss = self.planned(xy)[:, columns].astype(np.float32)
        return Prior(xy, np.zeros(len(xy), int), rss, effects, 0.5, DOORS)

    @staticmethod
    def errors(estimate, test):
        first = slice(None) if test.burst is None else np.unique(test.burst, return_index=True)[1]
        return np.linalg.norm(estimate.xy - test.xy[first], axis=1)

    def error(self, estimator, test, survey=None):
        if survey is not None:
            methods.fit(estimator, survey)
        return self.errors(methods.locate(estimator, test), test).mean()


@pytest.fixture(scope="session")
def site():
    return Site()


@pytest.fixture(scope="session")
def survey(site):
    return site.survey()


@pytest.fixture(scope="session")
def test(site):
    return site.bursts()[0]


@pytest.fixture(scope="session")
def fitted(survey):
    return methods.fit(JointLocalizer(), survey)


@pytest.fixture(scope="session")
def fitted_with_plan(site, survey):
    return methods.fit(JointLocalizer(site.prior()), survey)
