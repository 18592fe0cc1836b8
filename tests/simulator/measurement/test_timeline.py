import numpy as np
import pytest
from scipy import stats

from doorwave_base.errors import InputError
from simulator import generate
from simulator.measurement.timeline import Timeline


def timeline(scenario):
    return Timeline.of(scenario, 0)


def stays(state):
    """Lengths of the whole runs of True, and of False."""
    changes = np.flatnonzero(np.diff(state)) + 1
    lengths, value = np.diff(changes), state[changes[:-1]]
    return lengths[value], lengths[~value]


def test_each_door_has_its_own_exponential_dwell_times(labs, edited):
    means = [(100, 400), (300, 60)]
    doors = edited("doors", *({"open_seconds": a, "closed_seconds": b} for a, b in means))
    door_open = timeline(labs.replace(doors=doors)).door_open(np.arange(0, 2e6, 0.5))
    for state, expected in zip(door_open.T, means, strict=True):
        for lengths, mean in zip(stays(state), expected, strict=True):
            assert lengths.mean() / 2 == pytest.approx(mean, rel=0.05)
            assert stats.kstest(lengths / 2 / mean, "expon").statistic < 0.03
    assert abs(np.corrcoef(door_open.T)[0, 1]) < 0.03


def test_default_doors_show_long_stays_and_frequent_switching(labs):
    for state in generate(labs)["survey"].door_open.values.T:
        seconds = 8 * np.concatenate(stays(state))
        assert (seconds > 1200).sum() >= 2 and (seconds < 60).sum() >= 15
        assert 0.2 < state.mean() < 0.8


def test_busy_spells_have_the_set_share_and_pace(labs):
    timing = {"open_seconds": 1, "closed_seconds": 1e9, "busy_share": 0.3, "busy_seconds": 20}
    state = timeline(labs.replace(door_timing=timing)).door_open(np.arange(0, 4e6, 0.5))[:, 0]
    assert state.mean() == pytest.approx(0.3 / 2, rel=0.07)
    assert stays(state)[0].mean() / 2 == pytest.approx(1 / (1 / 20 + 1 / 600), rel=0.05)


def test_a_state_does_not_depend_on_which_times_are_asked(labs):
    seconds = np.arange(0, 2e5)
    some = np.random.default_rng(0).choice(len(seconds), 5000)
    whole = timeline(labs).door_open(seconds)
    np.testing.assert_array_equal(timeline(labs).door_open(seconds[some]), whole[some])


def test_schedules_and_pinned_doors(labs, edited):
    daily = {"schedule": [[9, 12], [11, 13], [20, 21]], "repeat_hours": 24}
    hours = np.arange(0, 72, 0.25)
    for pin in "Open", "closed":
        scenario = labs.replace(doors=edited("doors", daily, {"state": pin}))
        door_open = timeline(scenario).door_open(hours * 3600)
        np.testing.assert_array_equal(
            door_open[:, 0], np.isin(hours % 24 // 1, [9, 10, 11, 12, 20])
        )
        assert (door_open[:, 1] == (pin == "Open")).all()


def test_groups_share_one_timeline(labs):
    scenario = labs.replace(
        test={"interval_seconds": 160, "start_hours": 0},
        walks={"count": 2, "rate_hz": 0.125, "start_hours": 0, "open_doors": False},
    )
    data = generate(scenario)
    for group in data["test"], data["walks"]:
        expected = data["survey"].door_open.compute().sel(time=(group.start + group.time).variable)
        np.testing.assert_array_equal(group.door_open, expected)


def test_access_points_fail_and_change_power(only, edited):
    aps = edited("access_points", {"outages": [[1, 2]]}, {"power_changes": [[2, -6], [5, 3]]})
    steady, survey = only(), only({"access_points": aps})
    hours, change = survey.time / 3600, survey.rss - steady.rss
    assert (survey.rss[..., 0].isnull() == ((hours >= 1) & (hours < 2))).all()
    assert abs(change[..., 1] - np.select([hours >= 5, hours >= 2], [3, -6])).max() < 1e-4
    assert (change[..., 2:] == 0).all()
    np.testing.assert_allclose(survey.ap_gain_db, change[0], atol=1e-4)
    np.testing.assert_allclose(survey.mean_dbm, survey.rss, atol=1e-4)


def test_outages_reach_test_bursts(labs, edited):
    scenario = labs.replace(access_points=edited("access_points", {"outages": [[0, 12]]}))
    test = generate(scenario)["test"].compute()
    heard = test.rss[..., 0].notnull().any("time")
    np.testing.assert_array_equal(heard, test.start >= 12 * 3600)


def test_random_failures_have_the_set_lengths(labs, edited):
    aps = edited("access_points", {"uptime_hours": 5, "downtime_hours": 1})
    gain = timeline(labs.replace(access_points=aps)).ap_gain_db(np.arange(0, 5e7, 60.0))
    down, up = stays(np.isinf(gain[:, 0]))
    assert (down.mean() / 60, up.mean() / 60) == pytest.approx((1, 5), rel=0.07)


@pytest.mark.parametrize(
    ("door", "message"),
    [
        ({"schedule": [[3, 1]]}, "the earlier first"),
        ({"schedule": [[1, 3]], "open_seconds": 5}, "both a schedule and dwell times"),
        ({"schedule": [[20, 30]], "repeat_hours": 24}, "runs past repeat_hours"),
        ({"repeat_hours": 24}, "needs a schedule"),
        ({"state": "ajar"}, "'moving', 'open' or 'closed'"),
    ],
)
def test_contradictory_doors_are_refused(labs, edited, door, message):
    with pytest.raises(InputError, match=f"doors #1.*{message}"):
        labs.replace(doors=edited("doors", door))
