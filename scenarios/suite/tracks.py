"""The suite's buildings, and how each track departs from a quiet day in them.

Every setting was chosen to match the statistics of real surveys, which docs/suite.md lists, and
none by the results of any method. A change to a building or a setting, or to a default that they
rely on, needs a new `SUITE_VERSION`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from scenarios.offices import office
from scenarios.variants import with_each
from simulator import Scenario
from simulator.plan.floors import floor_area

SUITE_VERSION = 1
ROOMS = (16, 80)  # on a floor of each building, whose place in this list is its seed
MAX_ROOMS_ON_FLOORS = 24  # on each of several; three floors of 80 would take minutes to trace
# Real scans list many weak access points, of neighbours and of other floors, beside a few strong
# ones. These four give the real sets' count heard, levels, and chance of being heard again.
ROOMS_PER_ACCESS_POINT = 0.6
POWER_RANGE_DBM = -22, 2
CLUTTER_DB_PER_M = 0.25
DETECTION = {"sensitivity_dbm": -87, "miss_width_db": 7, "miss_rate": 0.1}
TRACING = {"rays": 32, "cutoff_db": 12, "reflections": 4}  # 0.5 dB from the default, and 8x faster
SCANS_PER_POINT = 8  # real surveys have 1 to 30
TEST_POINTS = 200  # in each building
TEST_DAY = 7  # real test sets are taken days to months after their surveys
AGEING_DAYS = (0, 3, 7, 30, 60, 90)
SURVEY_HOURS = 8
LOST_SHARE, MOVED_SHARE = 0.2, 0.1  # of the access points
AREA_PER_PERSON_M2 = 8.0  # a full office
QUIET, AGEING, WALKS = "quiet", "three-months", "walks"


def quiet_building(seed: int, floors: int = 1) -> Scenario:
    """Doors stand open. One device surveys point after point, and takes single test scans."""
    rooms = ROOMS[seed] if floors == 1 else floors * min(ROOMS[seed], MAX_ROOMS_ON_FLOORS)
    count = round(rooms / ROOMS_PER_ACCESS_POINT)
    scenario = with_each(
        office(rooms, seed, access_points=count, floors=floors), "doors", state="open"
    )
    power_dbm = np.random.default_rng(seed).uniform(*POWER_RANGE_DBM, count).round()
    access_points = [
        {"name": ap.name, "position": ap.position, "power_dbm": power_dbm[number]}
        | ({"ssids": ["staff", "guest"]} if number % 2 else {})
        | ({"frequency_ghz": 5.18} if number % 3 == 2 else {})
        for number, ap in enumerate(scenario.access_points)
    ]
    return scenario.replace(
        name=f"suite-{SUITE_VERSION}-building-{seed}",
        access_points=access_points,
        propagation=TRACING | {"clutter_db_per_m": CLUTTER_DB_PER_M},
        noise=DETECTION,
        survey={"spacing": 2, "scans": SCANS_PER_POINT, "rate_hz": 0.5, "interval_seconds": 30},
        test={
            "count": TEST_POINTS,
            "scans": 1,
            "days": [TEST_DAY],
            "interval_seconds": 60,
            "devices": ["reference"],
        },
    )


def _moving_doors(scenario: Scenario, seed: int) -> Scenario:
    """As many scans as on a quiet day, but spread over the day, so that they meet many states."""
    survey = {"interval_seconds": 0, "rate_hz": SCANS_PER_POINT / (3600 * SURVEY_HOURS)}
    return with_each(scenario, "doors", state="moving").replace(survey=survey)


def _lost_and_moved(scenario: Scenario, seed: int) -> Scenario:
    """Each access point that moves takes the place of one that was lost."""
    names_at: dict[tuple[float, ...], list[str]] = {}
    for ap in scenario.access_points:
        names_at.setdefault(ap.position, []).append(ap.name)
    places = [list(names_at)[n] for n in np.random.default_rng(seed).permutation(len(names_at))]
    lost, moved = round(LOST_SHARE * len(places)), round(MOVED_SHARE * len(places))
    change = {
        "day": TEST_DAY - 1,
        "remove": [name for place in places[:lost] for name in names_at[place]],
        "move": {names_at[places[-1 - n]][0]: places[n] for n in range(moved)},
    }
    return scenario.replace(changes=[change])


def _crowds(scenario: Scenario, seed: int) -> Scenario:
    count = round(floor_area(scenario) / AREA_PER_PERSON_M2)
    return scenario.replace(people={"count": count, "occupancy": [1]})


def _crowdsourced(scenario: Scenario, seed: int) -> Scenario:
    """A scan to every 2 square metres, which is a quarter of the quiet survey's scans."""
    survey = {"count": round(floor_area(scenario) / 2), "scans": 1, "position_error": 1.0}
    phones = {"devices": ["population"]}
    return scenario.replace(survey=survey | phones, test=phones)


def _setting(**tables: Any) -> Callable[[Scenario, int], Scenario]:
    return lambda scenario, seed: scenario.replace(**tables)


class Track(NamedTuple):
    description: str
    vary: Callable[[Scenario, int], Scenario]
    """From the quiet building and its seed."""
    own_survey: bool = False
    """Otherwise the methods keep what they learnt on the quiet day."""


TRACKS = {
    QUIET: Track("A quiet building, a week after its survey", _setting()),
    "doors": Track("Every door moves, and the survey has their states", _moving_doors, True),
    "devices": Track("30 other phones", _setting(test={"devices": ["population"]})),
    "drops": Track(
        "Half of the links drop a fifth of their readings, by 15 dB or far more",
        _setting(noise={"drop_links": 0.5, "drop_rate": 0.2, "very_bad_share": 0.2}),
        True,
    ),
    "sparse": Track("Reference points are 5 m apart", _setting(survey={"spacing": 5}), True),
    "crowdsourced": Track(
        "A survey of single scans by many phones, with positions 1 m off", _crowdsourced, True
    ),
    "access-points": Track("20 % of access points are lost, and 10 % moved", _lost_and_moved),
    AGEING: Track("90 days after the survey", _setting(test={"days": AGEING_DAYS})),
    "crowds": Track("A person to every 8 square metres", _crowds),
    "floors": Track("Three floors", lambda scenario, seed: quiet_building(seed, floors=3), True),
    WALKS: Track(
        "Walks, with a scan every 2 s",
        _setting(
            test={"count": 0},
            walks={"count": 8, "seconds": 80, "rate_hz": 0.5, "start_hours": 24 * TEST_DAY},
        ),
    ),
}
