import logging
from dataclasses import replace

import numpy as np
import pyproj
import pytest

from doorwave_base import positions
from doorwave_base.errors import InputError, InputWarning
from doorwave_base.scans import Scans

GRID = np.mgrid[1:20:2, 1:10:2].reshape(2, -1).T.repeat(5, axis=0).astype(float)


def scans_at(xy, names=("a", "b"), **labels):
    return Scans(np.full((len(xy), len(names)), -50, np.float32), names, xy=xy, **labels)


@pytest.mark.parametrize("origin", [(0, 0), (500_000, 5_400_000)])
@pytest.mark.parametrize("stray", [(19_000, 9), (190, 9), (-500_000, -5_400_000)])
@pytest.mark.parametrize("count", [1, 25])
def test_a_lone_far_position_is_a_stray(origin, stray, count):
    xy = np.vstack([GRID, np.tile(stray, (count, 1))]) + origin
    assert positions.stray_rows(xy).tolist() == [False] * 250 + [True] * count
    with pytest.warns(InputWarning, match=f"left out {count} of"):
        assert len(scans_at(xy).without_strays()) == 250


def test_a_second_building_and_a_long_corridor_are_no_strays():
    corridor = np.column_stack([np.arange(20, 200, 4), np.zeros(45)])
    for more in GRID[:30] + 2000, corridor:
        assert not positions.stray_rows(np.vstack([GRID, more])).any()


@pytest.mark.parametrize("seed", range(5))
def test_storeys_are_found_despite_stairs_and_hands(seed):
    random = np.random.default_rng(seed)
    floor = random.integers(3, size=900)
    z = 410 + 3.2 * floor + random.uniform(0.9, 1.7, 900)
    heights = positions.storey_heights(np.append(z, random.uniform(411, 418, 100)))
    np.testing.assert_array_equal(positions.nearest_storey(z, heights), floor)
    assert len(positions.storey_heights(random.uniform(0, 2.8, 50))) == 1


def test_scans_take_the_surveys_floors():
    survey = scans_at(GRID[:3], z=np.array([1.5, 4.5, 7.5]), floor=np.array([1, 2, 3]))
    upstairs = scans_at(GRID[:2], z=np.array([7.2, 4.4]))
    assert upstairs.aligned_with(survey).floor.tolist() == [3, 2]
    with pytest.raises(InputError, match="needs a column floor"):
        upstairs.aligned_with(replace(survey, z=np.full(3, 1.5)))


def test_scans_across_a_zone_boundary_take_the_surveys_projection():
    def projected(longitude):
        epsg = positions.utm_epsg(longitude, 50)
        xy = positions.reproject(np.array([[longitude, 50]]), positions.WGS84, epsg)
        return scans_at(xy, epsg=epsg)

    west, east = projected(5.9999), projected(6.0001)
    assert (west.epsg, east.epsg) == (32631, 32632)
    true_m = pyproj.Geod(ellps="WGS84").inv(5.9999, 50, 6.0001, 50)[2]
    assert np.linalg.norm(east.aligned_with(west).xy - west.xy) == pytest.approx(true_m, rel=1e-3)


def test_how_many_access_points_matched_is_always_said(caplog):
    survey = scans_at(GRID, ("a", "b", "c"))
    with caplog.at_level(logging.INFO, "doorwave"):
        scans_at(GRID, ("C", "b", "a")).aligned_with(survey)
    assert "All 3 access points match" in caplog.text
    with pytest.warns(InputWarning, match="2 of the survey's 3 .* heard: c.* left out: d"):
        aligned = scans_at(GRID, ("b", "d", "A")).aligned_with(survey)
    assert np.isnan(aligned.rss[0]).tolist() == [False, False, True]


@pytest.mark.parametrize("xy", [GRID + 1000, GRID * 100])
def test_scans_in_other_coordinates_than_the_survey_are_noted(xy):
    with pytest.warns(InputWarning, match="same unit and origin"):
        scans_at(xy).aligned_with(scans_at(GRID))
