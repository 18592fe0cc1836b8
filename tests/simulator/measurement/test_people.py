import numpy as np
import pytest
import shapely

from simulator import generate
from simulator.measurement.people import Crowd


def test_bodies_shadow_just_the_links_that_they_cross(labs, only):
    changes = {"people": {"count": 6, "loss_db": 4, "occupancy": [1]}, "survey": {"hours": 0.2}}
    survey, empty = only(changes), only({"survey": {"hours": 0.2}})
    bodies = np.array(list(Crowd.of(labs.replace(**changes), 0).positions(0, survey.time.values)))
    ends = [
        [(x, y), ap.position[:2]]
        for x, y in zip(survey.x.values, survey.y.values, strict=True)
        for ap in labs.access_points
    ]
    links, bodies = (
        shapely.linestrings(ends).reshape(50, 1, 10, 1),
        shapely.points(bodies).T[:, None],
    )
    with np.errstate(invalid="ignore"):  # an access point right over a receiver has no length
        along = shapely.line_locate_point(links, bodies, normalized=True)
    crossings = (shapely.dwithin(links, bodies, 0.3) & (along > 0) & (along < 1)).sum(axis=-1)
    assert 0.05 < (crossings > 0).mean() < 0.5
    assert np.mean(abs(empty.rss - survey.rss - 4 * crossings) < 1e-3) > 0.999  # but for ties


def test_people_walk_at_their_speed_and_keep_off_walls(labs):
    crowd = Crowd.of(labs.replace(people={"count": 4, "speed": 1.5, "occupancy": [1]}), 0)
    doors = shapely.buffer(shapely.linestrings([door.points for door in labs.doors]), 0.01)
    solid = shapely.multilinestrings(labs.wall_segments(0)) - shapely.union_all(doors)
    for track in crowd.positions(0, np.arange(0, 600, 0.1)):
        speed = np.hypot(*np.diff(track, axis=0).T) / 0.1
        assert speed.max() == pytest.approx(1.5) and 0.2 < (speed > 0).mean() < 0.9
        assert shapely.LineString(track).distance(solid) > 0.15


def test_occupancy_changes_over_the_day(only):
    people = {"count": 20, "occupancy": [0, 0.5, 1, 0], "start_hour": 6}
    survey = {"hours": 24, "rate_hz": 0.02, "spacing": 4}
    busy, empty = only({"people": people, "survey": survey}), only({"survey": survey})
    loss = (empty.rss - busy.rss).mean(["point", "ap"]).values.reshape(4, -1).mean(axis=1)
    assert busy.people.values.reshape(4, -1).mean(axis=1).tolist() == [10, 20, 0, 0]
    assert loss[1] / loss[0] == pytest.approx(2, rel=0.15)
    assert loss[2] == loss[3] == 0


def test_bursts_meet_the_same_people_as_the_survey(labs):
    points = [[2, 2], [12, 8], [17, 4]]
    test = {"points": points, "interval_seconds": 160, "start_hours": 0, "devices": ["reference"]}
    scenario = labs.replace(
        people={"count": 30}, survey={"points": points, "hours": 0.2}, test=test
    )
    data = generate(scenario).compute()
    for n in range(3):
        expected = data["survey"].mean_dbm[n, 20 * n : 20 * n + 11]
        np.testing.assert_allclose(data["test"].mean_dbm[n], expected, atol=1e-3)
