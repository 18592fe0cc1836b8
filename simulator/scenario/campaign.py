"""The scenario's tables that say what is measured, and with how much noise."""

from collections import Counter
from typing import Annotated, Self

from pydantic import Field, model_validator

from doorwave_base.errors import InputError, unknown
from simulator.scenario.behaviour import Dwell, Hour, Share
from simulator.scenario.elements import Coordinate, Name
from simulator.scenario.schema import Settings

REFERENCE_DEVICE = "reference"
# Assumed share of people in, hour by hour from midnight, with a dip at lunch.
OFFICE_DAY = (0.0,) * 7 + (0.1, 0.5, 0.9, 1.0, 1.0, 0.6, 0.8, 1.0, 1.0, 0.8, 0.4, 0.1) + (0.0,) * 5

Deviation = Annotated[float, Field(ge=0, le=30)]
Rate = Annotated[float, Field(ge=1e-5, le=1000)]
Height = Annotated[float, Field(ge=0, le=100)]
Speed = Annotated[float, Field(ge=0.05, le=10)]
Position = Annotated[tuple[Coordinate, ...], Field(min_length=2, max_length=3)]


class SurveySettings(Settings):
    """A receiver at each reference point. All scan together, from hour 0."""

    spacing: float = Field(default=2.0, ge=0.01, le=1000)
    """Of the grid of reference points on each storey, in metres."""
    height: Height = 1.5
    """Of all receivers above their floor."""
    points: tuple[Position, ...] | None = Field(default=None, min_length=1)
    """In place of the grid: `[x, y, z]`, or `[x, y]` at `height` on the lowest storey."""
    hours: float = Field(default=8.0, gt=0, le=1e7)
    """Length of the trace at each point."""
    rate_hz: Rate = 0.125
    """Scans a second."""
    device: Name = REFERENCE_DEVICE
    """What scans. `reference` has no offset, slope or noise of its own."""


class BurstSettings(Settings):
    """Short bursts of scans at test points, one point after another."""

    count: int = Field(default=160, ge=0, le=1_000_000)
    """Test points, drawn at random over the building."""
    points: tuple[Position, ...] | None = Field(default=None, min_length=1)
    """In place of random points, as in `[survey]`."""
    seconds: float = Field(default=90.0, gt=0, le=1e7)
    """Length of a burst."""
    rate_hz: Rate | None = None
    """Defaults to the survey's."""
    start_hours: Hour = 0.0
    """When the first burst starts, on the survey's clock."""
    interval_seconds: float = Field(default=180.0, ge=0, le=1e6)
    """From the start of one point's bursts to the next's."""
    devices: tuple[Name, ...] | None = Field(default=None, min_length=1)
    """Each scans at every point. By default the survey's device does, and one other in turn."""


class WalkSettings(Settings):
    """Receivers that are carried through the building."""

    count: int = Field(default=0, ge=0, le=100_000)
    """Walks, each on one storey."""
    seconds: float = Field(default=300.0, gt=0, le=1e6)
    """Length of a walk."""
    rate_hz: Rate = 1.0
    """Scans a second."""
    speed: Speed = 1.2
    """In metres a second."""
    start_hours: Hour = 0.0
    """When the first walk starts, on the survey's clock."""
    interval_seconds: float = Field(default=3600.0, ge=0, le=1e6)
    """From the start of one walk to the next."""
    devices: tuple[Name, ...] | None = Field(default=None, min_length=1)
    """They take the walks in turn. Defaults to the survey's device."""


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


class Noise(Settings):
    """What separates a reading from the traced power. Zero switches an effect off."""

    enabled: bool = True
    """`false` switches off all of this table at once, rounding and misses included."""
    shadowing_db: Deviation = 3.0
    """Standard deviation of shadowing by what the floor plan does not show."""
    shadowing_distance: float = Field(default=4.0, ge=0.01, le=1000)
    """Its correlation falls to 1/e over this many metres."""
    fading_db: Deviation = 1.8
    """Standard deviation of small-scale fading: fixed at a point, and new a hand's width away."""
    fast_db: Deviation = 1.8
    """Standard deviation from scan to scan."""
    fast_correlation: float = Field(default=0.3, ge=0, le=0.99)
    """Between consecutive scans."""
    drift_db: Deviation = 0.7
    """Standard deviation of each link's slow drift."""
    drift_hours: float = Field(default=1.0, ge=0.001, le=1e5)
    """Drift passes through a new, independent value this often."""
    drop_links: Share = 0.1
    """Share of links that suffer drops."""
    drop_rate: float = Field(default=0.06, ge=0, le=0.5)
    """Share of such a link's readings that are in a drop."""
    drop_scans: float = Field(default=1.3, ge=1, le=100)
    """Mean length of a drop."""
    drop_db: float = Field(default=15.0, ge=1, le=100)
    """Median depth of a drop."""
    drop_scale_db: Deviation = 3.0
    """Scale of the Student-t distribution of depths."""
    drop_degrees: float = Field(default=3.0, ge=0.5, le=1000)
    """Its degrees of freedom; fewer give heavier tails."""
    very_bad_share: Share = 0.03
    """Share of the links with drops that are very bad."""
    very_bad_rate: float = Field(default=0.15, ge=0, le=0.5)
    """`drop_rate` of a very bad link."""
    very_bad_db: float = Field(default=42.0, ge=1, le=100)
    """`drop_db` of a very bad link."""
    misses: bool = True
    """Whether scans miss access points. Without it, only readings under -127 dBm are lost."""
    miss_rate: Share = 0.02
    """Share of readings missed however strong they are."""
    miss_width_db: Deviation = 4.0
    """Width of the logistic detection curve round a device's sensitivity; 0 is a sharp limit."""
    stale_rate: float = Field(default=0.0, ge=0, le=0.99)
    """Share of scans that repeat the scan before, as phones that cache results do."""
    whole_db: bool = True
    """Whether readings are rounded to whole dB."""

    @property
    def in_effect(self) -> Self:
        """These settings, with `enabled = false` spelt out."""
        if self.enabled:
            return self
        sizes = "shadowing_db", "fading_db", "fast_db", "drift_db", "drop_links", "stale_rate"
        off = dict.fromkeys(sizes, 0.0) | {"misses": False, "whole_db": False}
        return self.model_copy(update=off)


class Device(Settings):
    """A receiver. It reports `-60 + slope * (power + 60) + offset_db`, plus its own terms."""

    name: Name
    """Unique among devices."""
    offset_db: float = Field(default=0.0, ge=-60, le=60)
    """Gain at -60 dBm."""
    slope: float = Field(default=1.0, ge=0.2, le=3)
    """Reported dB per true dB."""
    per_ap_db: Deviation = 0.0
    """Standard deviation of a further fixed gain towards each access point."""
    sensitivity_dbm: float = Field(default=-90.0, ge=-127, le=0)
    """It misses half of the readings at this level, and all those 15 dB lower."""
    noise_db: Deviation = 0.0
    """Standard deviation of its own white noise, on top of `[noise]`."""
    stale_rate: float | None = Field(default=None, ge=0, le=0.99)
    """Defaults to that of `[noise]`."""


class Population(Settings):
    """Phones drawn at random, `phone1` onwards. Tests use them if `[[devices]]` names no others."""

    count: int = Field(default=30, ge=0, le=100_000)
    """How many."""
    offset_db: Deviation = 4.0
    """Standard deviation of their offsets."""
    slope: float = Field(default=0.05, ge=0, le=0.3)
    """Standard deviation of their slopes round 1."""
    per_ap_db: Deviation = 1.5
    """Standard deviation of their gains towards each access point."""
    sensitivity_db: Deviation = 3.0
    """Standard deviation of their sensitivities round -90 dBm."""
    noise_db: Deviation = 1.0
    """Their own noise is uniform between 0 and this."""

    @property
    def names(self) -> list[str]:
        return [f"phone{number}" for number in range(1, self.count + 1)]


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
        known = dict.fromkeys([REFERENCE_DEVICE, *named, *self.population.names])
        wanted = {
            "survey, device": [self.survey.device],
            "test, devices": self.test.devices or (),
            "walks, devices": self.walks.devices or (),
        }
        for where, names in wanted.items():
            for name in names:
                if name not in known:
                    raise InputError(f"{where}: {unknown('device', name, list(known)[:50])}")
        return self
