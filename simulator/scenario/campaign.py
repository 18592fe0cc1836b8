"""The scenario's tables that say who measures, where and when."""

from collections import Counter
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from doorwave_base.errors import InputError, unknown
from simulator.scenario.behaviour import Dwell, Hour, Share
from simulator.scenario.elements import Coordinate, FloorIndex, Name, Point
from simulator.scenario.noise import PROFILES, Deviation, Device, Noise, Population
from simulator.scenario.schema import Settings

REFERENCE_DEVICE = "reference"
POPULATION = "population"  # in a list of devices, all of its phones
DEFAULT_WALK_SECONDS = 300.0  # 360 m, which passes most rooms of an office floor
# Assumed share of people in, hour by hour from midnight, with a dip at lunch.
OFFICE_DAY = (0.0,) * 7 + (0.1, 0.5, 0.9, 1.0, 1.0, 0.6, 0.8, 1.0, 1.0, 0.8, 0.4, 0.1) + (0.0,) * 5

Rate = Annotated[float, Field(ge=1e-5, le=1000)]
Height = Annotated[float, Field(ge=0, le=100)]
Speed = Annotated[float, Field(ge=0.05, le=10)]
Day = Annotated[float, Field(ge=0, le=100_000)]
ScanCount = Annotated[int, Field(ge=1, le=10**9)]
Position = Annotated[tuple[Coordinate, ...], Field(min_length=2, max_length=3)]


def _is_list_of_points(route: Any) -> Any:
    if isinstance(route, list | tuple) and any(isinstance(item, int | float) for item in route):
        raise InputError("each route is a list of points, as in routes = [[[1, 1], [3, 2]]]")
    return route


Route = Annotated[tuple[Position, ...], Field(min_length=2), BeforeValidator(_is_list_of_points)]


class SurveySettings(Settings):
    """The survey: scans at known positions, which are called reference points.

    By default, one receiver stands at each reference point, and all of them scan from hour 0.
    """

    spacing: float = Field(default=2.0, ge=0.01, le=1000)
    """The distance between neighbouring reference points on the grid."""
    clearance: float = Field(default=0.2, ge=0, le=10)
    """A grid point that is nearer than this to a wall or to furniture moves aside."""
    height: Height = 1.5
    """The height of all receivers above their floor, also in tests and walks."""
    points: tuple[Position, ...] | None = Field(default=None, min_length=1)
    """Your own reference points, in place of the grid. Each is `[x, y, z]`, or `[x, y]` for a point
    at `height` above the lowest floor."""
    count: int | None = Field(default=None, ge=1, le=1_000_000)
    """Draws this many reference points at random in place of the grid, as in a crowdsourced
    survey."""
    position_error: float = Field(default=0.0, ge=0, le=1000)
    """The standard deviation of the error in each recorded x and y."""
    hours: float = Field(default=8.0, gt=0, le=1e7)
    """How long the receiver scans at each point."""
    scans: ScanCount | None = None
    """The number of scans at each point, in place of `hours`."""
    interval_seconds: float = Field(default=0.0, ge=0, le=1e6)
    """The time from the first scan at one point to the first scan at the next."""
    rate_hz: Rate = 0.125
    """The number of scans per second."""
    device: Name = REFERENCE_DEVICE
    """The device that scans. `reference` has no offset, slope or noise of its own."""
    devices: tuple[Name, ...] | None = Field(default=None, min_length=1)
    """Several devices in place of `device`. They take the points in turn."""

    @model_validator(mode="after")
    def _has_one_set_of_points(self) -> Self:
        if self.points and self.count:
            raise InputError("has both points and a count; give one or the other")
        return self


class BurstSettings(Settings):
    """The test scans: a short burst of scans at each test point, one point after another."""

    count: int = Field(default=160, ge=0, le=1_000_000)
    """The number of test points, which are drawn at random over the building."""
    stay_put: bool = True
    """If true, a change to the floor plan moves only the test points that it covers. If false, all
    test points are drawn again."""
    points: tuple[Position, ...] | None = Field(default=None, min_length=1)
    """Your own test points in place of random ones, written as in `[survey]`."""
    seconds: float = Field(default=90.0, gt=0, le=1e7)
    """The length of a burst."""
    scans: ScanCount | None = None
    """The number of scans in a burst, in place of `seconds`."""
    rate_hz: Rate | None = None
    """The number of scans per second. The default is the survey's."""
    days: tuple[Day, ...] = Field(default=(0.0,), min_length=1, max_length=10_000)
    """All test points are visited on each of these days. The survey starts on day 0."""
    start_hours: Hour | None = None
    """How many hours into each of those days the visits start. By default they start at once, but
    not before the survey has ended."""
    interval_seconds: float = Field(default=180.0, ge=0, le=1e6)
    """The time from the start of the bursts at one point to their start at the next."""
    devices: tuple[Name, ...] | None = Field(default=None, min_length=1)
    """Each of these devices scans at every point. By default the survey's device does, together
    with one other device that changes from point to point."""


class WalkSettings(Settings):
    """Walks, on which a person carries a receiver through the building."""

    count: int = Field(default=0, ge=0, le=100_000)
    """The number of walks. If you give `routes`, 0 means one walk on each route."""
    routes: tuple[Route, ...] | None = Field(default=None, min_length=1)
    """Your own routes in place of random ones. Each is a list of points to pass, written as in
    `[survey]`. The walks take the routes in turn."""
    seconds: float | None = Field(default=None, gt=0, le=1e6)
    """The length of a walk. The default is 300, or the time that the longest of `routes` takes."""
    rate_hz: Rate = 1.0
    """The number of scans per second."""
    speed: Speed = 1.2
    """The walking speed, in metres per second."""
    start_hours: Hour | None = None
    """The hour at which the first walk starts. The default is the end of the survey."""
    interval_seconds: float = Field(default=3600.0, ge=0, le=1e6)
    """The time from the start of one walk to the start of the next."""
    devices: tuple[Name, ...] | None = Field(default=None, min_length=1)
    """These devices take the walks in turn. The default is the survey's device."""
    open_doors: bool = True
    """Whether walkers open the doors that they pass."""


class Stairs(Settings):
    """A flight of stairs that walks use. To let radio waves through the slab, also add a void."""

    points: tuple[Point, ...] = Field(min_length=2)
    """Its foot, any turns, and its head, each as `[x, y]`."""
    floor: FloorIndex = 0
    """The floor at its foot."""


class DoorTiming(Settings):
    """How doors move, unless their own entry says otherwise.

    A door mostly stays open or closed for a long time. Now and then it has a busy spell, in which
    it moves often.
    """

    open_seconds: Dwell = 1500.0
    """The mean time that a door stays open, outside busy spells."""
    closed_seconds: Dwell = 1500.0
    """The mean time that a door stays closed, outside busy spells."""
    busy_share: Share = 0.15
    """The share of time that a door spends in busy spells."""
    spell_seconds: Dwell = 600.0
    """The mean length of a busy spell."""
    busy_seconds: Dwell = 45.0
    """The mean time that a door stays open or closed within a busy spell."""
    log: str | None = Field(default=None, min_length=1)
    """A CSV file of recorded door states. Loading the scenario copies them into each door's
    `schedule`."""


class People(Settings):
    """Bystanders, who walk from place to place and weaken the links that they cross."""

    count: int = Field(default=0, ge=0, le=2000)
    """The number of people when all are present. They are shared evenly among the floors."""
    loss_db: Deviation = 3.5
    """The loss for each body on the straight line between access point and receiver."""
    radius: float = Field(default=0.3, gt=0, le=5)
    """A body counts if it is this close to that line."""
    speed: Speed = 1.2
    """Their walking speed, in metres per second."""
    occupancy: tuple[Share, ...] = Field(default=OFFICE_DAY, min_length=1)
    """The share of them who are present, in equal steps through the day from midnight. The default
    is an office day, hour by hour."""
    start_hour: float = Field(default=9.0, ge=0, le=24)
    """The time of day at which the survey starts."""


class Campaign(Settings):
    """Everything that turns a radio map into scans."""

    survey: SurveySettings = SurveySettings()
    test: BurstSettings = BurstSettings()
    walks: WalkSettings = WalkSettings()
    door_timing: DoorTiming = DoorTiming()
    noise: Noise = Noise()
    devices: tuple[Device, ...] = ()
    population: Population = Population()
    people: People = People()

    @model_validator(mode="after")
    def _devices_are_known(self) -> Self:
        named = Counter(device.name for device in self.devices)
        for name, count in named.items():
            if count > 1:
                raise InputError(f"devices: the name {name!r} is used {count} times")
        known = dict.fromkeys([REFERENCE_DEVICE, *PROFILES, *named, *self.population.names])
        wanted = {
            "survey, device": [self.survey.device],
            "survey, devices": self.survey.devices or (),
            "test, devices": self.test.devices or (),
            "walks, devices": self.walks.devices or (),
        }
        for where, names in wanted.items():
            for name in names:
                if name == POPULATION and where.endswith("devices") and self.population.count:
                    continue
                if name not in known:
                    raise InputError(f"{where}: {unknown('device', name, list(known)[:50])}")
        return self
