from copy import copy
from dataclasses import replace

import numpy as np
import pytest

from localization import methods


@pytest.fixture(scope="module")
def walk(site):
    time = np.arange(400.0)
    xy = np.column_stack([12 + 10 * np.cos(time / 9), 6 + 5 * np.sin(time / 7)])
    return site.scans(xy, np.column_stack([time // 90 % 2, time // 130 % 2]) > 0, 6, time=time)


@pytest.fixture(scope="module")
def follower(fitted):
    return copy(fitted).set_params(walk=True)


def test_following_beats_scan_by_scan(site, walk, fitted, follower):
    assert site.error(follower, walk) < 0.85 * site.error(fitted, walk)
    followed, alone = (
        np.abs(methods.locate(model, walk).door_probability - walk.door_open).mean()
        for model in (follower, fitted)
    )
    assert followed < alone


def test_rows_in_any_order_and_devices_side_by_side(walk, follower):
    expected = methods.locate(follower, walk).xy
    order = np.random.default_rng(0).permutation(800)
    both = walk.take(np.r_[0:400, 399:-1:-1])
    both = replace(both, time=np.tile(walk.time, 2), device=np.repeat(["a", "b"], 400))
    found = methods.locate(follower, both.take(order)).xy[order.argsort()]
    np.testing.assert_allclose(found, np.vstack([expected, expected[::-1]]), atol=0.2)


def test_a_jump_loses_the_track_only_briefly(site, walk, follower):
    jumpy = replace(walk.take(np.r_[0:57, 85:142]), time=np.arange(114.0))
    assert np.linalg.norm(jumpy.xy[57] - jumpy.xy[56]) > 15
    assert site.errors(methods.locate(follower, jumpy), jumpy)[np.r_[50:55, 59:64]].max() < 4


def test_following_helps_a_device_that_stands_still(site, test, fitted, follower):
    bursts = test.take(slice(400))
    still = replace(bursts, burst=None, device=bursts.burst, time=np.arange(400.0))
    assert site.error(follower, still) < 0.9 * site.error(fitted, still)


def test_a_walk_needs_times(walk, follower):
    with pytest.raises(ValueError, match="time of every scan"):
        methods.locate(follower, replace(walk, time=None))


def test_times_in_whole_minutes_still_help(site, walk, fitted, follower):
    minutes = replace(walk, time=walk.time // 60 * 60)
    assert site.error(follower, minutes) < 0.85 * site.error(fitted, walk)


@pytest.mark.parametrize("fault", ["shuffled minutes", "one time", "too fast", "no walk at all"])
def test_times_that_say_little_do_no_harm(site, walk, fitted, follower, fault):
    shuffled = walk.take(np.random.default_rng(0).permutation(len(walk)))
    scans = {
        "shuffled minutes": replace(shuffled, time=shuffled.time // 60 * 60),
        "one time": replace(shuffled, time=0 * walk.time),
        "too fast": replace(walk, time=walk.time / 20),
        "no walk at all": replace(shuffled, time=walk.time),
    }[fault]
    assert site.error(follower, scans) < 1.01 * site.error(fitted, scans)
