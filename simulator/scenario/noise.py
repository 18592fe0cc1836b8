"""The scenario's tables on noise and devices.

Defaults and profiles come from public data sets; docs/traces.md sets the two side by side.
"""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field

from simulator.scenario.behaviour import Share
from simulator.scenario.elements import Frequency, Name
from simulator.scenario.schema import Settings, keyword

Deviation = Annotated[float, Field(ge=0, le=30)]
Level = Annotated[float, Field(ge=-127, le=0)]
StaleRate = Annotated[float, Field(ge=0, le=0.99)]
ProfileName = Literal["phone", "laptop", "fixed_receiver", "bluetooth"]
Profile = Annotated[ProfileName, BeforeValidator(keyword)]

DEVICE_NOISE_KEYS = (
    "sensitivity_dbm",
    "miss_width_db",
    "miss_rate",
    "miss_persistence",
    "stale_rate",
    "stale_reading_rate",
    "visit_db",
    "visit_gain_db",
)
"""The keys of `[noise]` that a device or a profile may set for itself."""

PROFILES: dict[ProfileName, dict[str, float]] = {
    # HCXY, CETC331 and DSI1, whose devices answer most scans from a cache.
    "phone": {
        "sensitivity_dbm": -84.0,
        "miss_width_db": 9.0,
        "miss_rate": 0.02,
        "miss_persistence": 0.7,
        "weakest_dbm": -97.0,
        "stale_rate": 0.7,
        "stale_reading_rate": 0.65,
    },
    # TUT1 and TUT2, which list weak access points reliably. No set here is known to be a laptop's.
    "laptop": {
        "sensitivity_dbm": -92.0,
        "miss_width_db": 4.0,
        "miss_rate": 0.03,
        "weakest_dbm": -100.0,
        "visit_gain_db": 4.0,
    },
    # UMinho's monitors, which nobody holds.
    "fixed_receiver": {
        "sensitivity_dbm": -80.0,
        "miss_width_db": 9.0,
        "miss_rate": 0.12,
        "miss_persistence": 0.0,
        "weakest_dbm": -96.0,
        "stale_reading_rate": 0.25,
        "visit_db": 0.0,
        "visit_gain_db": 0.0,
    },
    # The Bluetooth flat, where packets are lost at any level.
    "bluetooth": {
        "sensitivity_dbm": -93.0,
        "miss_width_db": 2.0,
        "miss_rate": 0.1,
        "miss_persistence": 0.0,
        "weakest_dbm": -95.0,
    },
}


class Noise(Settings):
    """What separates a reading from the traced power. Zero switches an effect off."""

    enabled: bool = True
    """`false` switches off all of this table at once, rounding and misses included."""
    shadowing_db: Deviation = 3.0
    """Standard deviation of shadowing by what the floor plan does not show."""
    shadowing_distance: float = Field(default=4.0, ge=0.01, le=1000)
    """Its correlation falls to 1/e over this many metres."""
    fading_db: Deviation = 3.0
    """Standard deviation of small-scale fading: fixed at a point, and new a hand's width away."""
    visit_db: Deviation = 1.3
    """Standard deviation of each link from one visit of a point to the next: hand and body."""
    visit_gain_db: Deviation = 1.7
    """The same, of a gain that all links of one visit share."""
    fast_db: Deviation = 3.0
    """Standard deviation from scan to scan."""
    fast_correlation: float = Field(default=0.3, ge=0, le=0.99)
    """Between consecutive scans."""
    drift_db: Deviation = 0.7
    """Standard deviation of each link's slow drift."""
    drift_hours: float = Field(default=1.0, ge=0.001, le=1e5)
    """Drift passes through a new, independent value this often."""
    ageing_db: Deviation = 2.6
    """Standard deviation of a lasting change in the first week, and of a second over months."""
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
    sensitivity_dbm: Level = -88.0
    """The level at which half of the readings are missed, besides `miss_rate`."""
    miss_rate: Share = 0.02
    """Share of readings missed however strong they are."""
    miss_width_db: Deviation = 5.5
    """Width of the logistic detection curve round a device's sensitivity; 0 is a sharp limit."""
    miss_persistence: Share = 0.6
    """Share of links that are heard or missed alike for a whole visit."""
    stale_rate: StaleRate = 0.0
    """Share of scans that repeat the scan before, as phones that cache results do."""
    stale_reading_rate: StaleRate = 0.0
    """Share of single readings and misses that are carried over from the scan before."""
    whole_db: bool = True
    """Whether readings are rounded to whole dB."""

    @property
    def in_effect(self) -> Self:
        """These settings, with `enabled = false` spelt out."""
        if self.enabled:
            return self
        sizes = "shadowing_db", "fading_db", "visit_db", "visit_gain_db", "fast_db", "drift_db"
        others = "ageing_db", "drop_links", "stale_rate", "stale_reading_rate"
        off = dict.fromkeys(sizes + others, 0.0) | {"misses": False, "whole_db": False}
        return self.model_copy(update=off)


class Device(Settings):
    """A receiver. It reports `-60 + slope * (power + 60) + offset_db`, plus its own terms.

    A key that `[noise]` also has defaults to the profile's value, or else to that of `[noise]`.
    """

    name: Name
    """Unique among devices."""
    profile: Profile | None = None
    """The kind of device, which sets how it detects and caches."""
    offset_db: float = Field(default=0.0, ge=-60, le=60)
    """Gain at -60 dBm."""
    slope: float = Field(default=1.0, ge=0.2, le=3)
    """Reported dB per true dB."""
    per_ap_db: Deviation = 0.0
    """Standard deviation of a further fixed gain towards each access point."""
    noise_db: Deviation = 0.0
    """Standard deviation of its own white noise, on top of `[noise]`."""
    bands_ghz: tuple[Frequency, ...] | None = Field(default=None, min_length=1)
    """It hears only these of the bands 2.4, 5 and 6."""
    never_heard: tuple[Name, ...] = ()
    """Access points that it never lists."""
    max_listed: int | None = Field(default=None, ge=1, le=100_000)
    """A scan keeps only this many of its strongest readings."""
    weakest_dbm: float | None = Field(default=None, ge=-150, le=0)
    """It hears nothing under this. By default, that is 15 dB under its sensitivity."""
    sensitivity_dbm: Level | None = None
    """As in `[noise]`."""
    miss_width_db: Deviation | None = None
    """As in `[noise]`."""
    miss_rate: Share | None = None
    """As in `[noise]`."""
    miss_persistence: Share | None = None
    """As in `[noise]`."""
    stale_rate: StaleRate | None = None
    """As in `[noise]`."""
    stale_reading_rate: StaleRate | None = None
    """As in `[noise]`."""
    visit_db: Deviation | None = None
    """As in `[noise]`."""
    visit_gain_db: Deviation | None = None
    """As in `[noise]`."""


class Population(Settings):
    """Phones drawn at random, `phone1` onwards. Tests use them if `[[devices]]` names no others."""

    count: int = Field(default=30, ge=0, le=100_000)
    """How many."""
    profile: Profile | None = None
    """Of all of them, as in `[[devices]]`."""
    offset_db: Deviation = 4.0
    """Standard deviation of their offsets."""
    slope: float = Field(default=0.05, ge=0, le=0.3)
    """Standard deviation of their slopes round 1."""
    per_ap_db: Deviation = 1.5
    """Standard deviation of their gains towards each access point."""
    sensitivity_db: Deviation = 3.0
    """Standard deviation of their sensitivities."""
    noise_db: Deviation = 1.0
    """Their own noise is uniform between 0 and this."""
    single_band_share: Share = 0.0
    """Share of them that hear the 2.4 GHz band only."""

    @property
    def names(self) -> list[str]:
        return [f"phone{number}" for number in range(1, self.count + 1)]
