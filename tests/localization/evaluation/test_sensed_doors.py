import numpy as np
import pytest

from localization import Estimate, Scans
from localization.evaluation.sensed_doors import sensed_doors
from localization.evaluation.truth import Truth

DOORS = ("strong", "twin", "weak", "follower", "far")


def survey(scans_per_point=200, noise_db=3):
    """At x = 0, `strong` adds 20 dB and `weak` 3 dB. At x = 10, `far` takes 9 dB away."""
    rng = np.random.default_rng(0)
    x = np.tile([0.0, 10.0], scans_per_point)
    door_open = rng.random((len(x), 5)) < 0.5
    door_open[:, 1] = door_open[:, 0]
    door_open[:, 3] = door_open[:, 0] ^ (rng.random(len(x)) < 0.2)  # alike, but has no effect
    rss = rng.normal(-70, noise_db, (len(x), 2))
    rss[:, 0] += (x == 0) * (door_open @ [20, 0, 3, 0, 0])
    rss[:, 1] -= (x == 10) * 9 * door_open[:, 4]
    xy = np.column_stack([x, 0 * x])
    return Scans(rss.astype("f4"), ("a", "b"), xy=xy, door_open=door_open, doors=DOORS)


def test_a_query_senses_the_doors_that_change_a_link_at_the_nearest_point():
    sensed = sensed_doors(survey(), np.array([[9.0, 1], [1, 1]]), None)
    assert sensed.astype(int).tolist() == [[0, 0, 0, 0, 1], [1, 1, 0, 0, 0]]


@pytest.mark.parametrize("scans", [survey(8), survey(20, noise_db=40)])
def test_a_short_or_noisy_survey_shows_no_door(scans):
    assert not sensed_doors(scans, np.array([[0.0, 0], [10, 0]]), None).any()


def test_sensed_doors_are_scored_apart_and_percentages_are_refused():
    surveyed = survey()
    truth = Truth(surveyed, surveyed.take(np.arange(2)))
    right = truth.test.door_open
    only_strong_ones = np.where([True, True, False, False, False], right, ~right)
    scored = truth.score(Estimate(truth.test.xy, door_probability=only_strong_ones))
    assert scored["door_accuracy"].tolist() == [0.4, 0.4]
    assert scored["sensed_door_accuracy"].tolist() == [1, 0]
    with pytest.raises(ValueError, match="door probability of 60"):
        truth.score(Estimate(truth.test.xy, door_probability=np.full(right.shape, 60)))
