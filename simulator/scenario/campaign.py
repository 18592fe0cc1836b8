"""The scenario's tables that say who measures, where and when."""

from collections import Counter
from typing import Annotated, Self

from pydantic import Field, model_validator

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
Route = Annotated[tuple[Position, ...], Field(min_length=2)]


class SurveySettings(Settings):
    """A receiver at each reference point. By default all scan together, from hour 0."""

    spacing: float = Field(default=2.0, ge=0.01, le=1000)
    """Of the grid of reference points on each storey, in metres."""
    clearance: float = Field(default=0.2, ge=0, le=10)
    """Points of the grid step aside to keep this far from walls and furniture."""
    height: Height = 1.5
    """Of all receivers above their floor."""
    points: tuple[Position, ...] | None = Field(default=None, min_length=1)
    """In place of the grid: `[x, y, z]`, or `[x, y]` at `height` on the lowest storey."""
    count: int | None = Field(default=None, ge=1, le=1_000_000)
    """In place of the grid: so many points at random, as in a crowdsourced survey."""
    position_error: float = Field(default=0.0, ge=0, le=1000)
    """Standard deviation of the error in each recorded x and y, in metres."""
    hours: float = Field(default=8.0, gt=0, le=1e7)
    """Length of the trace at each point."""
    scans: ScanCount | None = None
    """At each point, in place of `hours`."""
    interval_seconds: float = Field(default=0.0, ge=0, le=1e6)
    """From the start of one point's trace to the next's."""
    rate_hz: Rate = 0.125
    """Scans a second."""
    device: Name = REFERENCE_DEVICE
    """What scans. `reference` has no offset, slope or noise of its own."""
    devices: tuple[Name, ...] | None = Field(default=None, min_length=1)
    """In place of `device`, these take the points in turn."""

    @model_validator(mode="after")
    def _has_one_set_of_points(self) -> Self:
        if self.points and self.count:
            raise InputError("has both points and a count; give one or the other")
        return self


class BurstSettings(Settings):
    """Short bursts of scans at test points, one point after another."""

    count: int = Field(default=160, ge=0, le=1_000_000)
    """Test points, drawn at random over the building."""
    stay_put: bool = True
    """A change to the floor plan moves only those that it covers. `false` draws them all anew."""
    points: tuple[Position, ...] | None = Field(default=None, min_length=1)
    """In place of random points, as in `[survey]`."""
    seconds: float = Field(default=90.0, gt=0, le=1e7)
    """Length of a burst."""
    scans: ScanCount | None = None
    """In a burst, in place of `seconds`."""
    rate_hz: Rate | None = None
    """Defaults to the survey's."""
    days: tuple[Day, ...] = Field(default=(0.0,), min_length=1, max_length=10_000)
    """A session at all test points on each of these days. The survey starts on day 0."""
    start_hours: Hour | None = None
    """How far into its day a session starts. By default at once, or when the survey has ended."""
    interval_seconds: float = Field(default=180.0, ge=0, le=1e6)
    """From the start of one point's bursts to the next's."""
    devices: tuple[Name, ...] | None = Field(default=None, min_length=1)
    """Each scans at every point. By default the survey's device does, and one other in turn."""


class WalkSettings(Settings):
    """Receivers that are carried through the building."""

    count: int = Field(default=0, ge=0, le=100_000)
    """How many walks. With `routes`, 0 is one on each."""
    routes: tuple[Route, ...] | None = Field(default=None, min_length=1)
    """In place of random ones: lists of points to pass, as in `[survey]`. Walks take turns."""
    seconds: float | None = Field(default=None, gt=0, le=1e6)
    """Length of a walk. By default 300, or as long as the longest of `routes` takes."""
    rate_hz: Rate = 1.0
    """Scans a second."""
    speed: Speed = 1.2
    """In metres a second."""
    start_hours: Hour | None = None
    """When the first walk starts, on the survey's clock. By default, when the survey has ended."""
    interval_seconds: float = Field(default=3600.0, ge=0, le=1e6)
    """From the start of one walk to the next."""
    devices: tuple[Name, ...] | None = Field(default=None, min_length=1)
    """They take the walks in turn. Defaults to the survey's device."""
    open_doors: bool = True
    """Whether walkers open the doors that they pass."""


class Stairs(Settings):
    """A flight of stairs by which walks change floor. Radio waves pass only if it has a void."""

    points: tuple[Point, ...] = Field(min_length=2)
    """Its foot, any turns, and its head, as `[x, y]`."""
    floor: FloorIndex = 0
    """The storey at its foot."""


class DoorTiming(Settings):
    """How doors move unless their own entry says otherwise: long stays, and busy spells."""

    open_seconds: Dwell = 1500.0
    """Mean stay open, outside busy spells."""
    closed_seconds: Dwell = 1500.0
    """Mean stay closed, outside busy spells."""
    busy_share: Share = 0.15
    """Share of time in busy spells."""
    spell_seconds: Dwell = 600.0
    """Mean length of a busy spell."""
    busy_seconds: Dwell = 45.0
    """Mean stay, open or closed, within a busy spell."""
    log: str | None = Field(default=None, min_length=1)
    """A CSV file of door states through time. It is read into the doors' schedules at once."""


class People(Settings):
    """Bystanders, who walk from place to place and shadow the links that they cross."""

    count: int = Field(default=0, ge=0, le=2000)
    """At full occupancy, shared evenly among the storeys."""
    loss_db: Deviation = 3.5
    """For each body on the straight line between access point and receiver."""
    radius: float = Field(default=0.3, gt=0, le=5)
    """How close to that line a body must be, in metres."""
    speed: Speed = 1.2
    """In metres a second."""
    occupancy: tuple[Share, ...] = Field(default=OFFICE_DAY, min_length=1)
    """Share of them present, in equal steps through the day from midnight."""
    start_hour: float = Field(default=9.0, ge=0, le=24)
    """Time of day at which the survey starts."""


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
