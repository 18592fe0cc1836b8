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
    """The effects that make a reading differ from the radio map.

    A size or share of 0 switches its effect off. SD stands for standard deviation.
    """

    enabled: bool = True
    """`false` switches off every effect in this table, including rounding and missed readings."""
    shadowing_db: Deviation = 3.0
    """The SD of shadowing, the random field that the floor plan does not explain."""
    shadowing_distance: float = Field(default=4.0, ge=0.01, le=1000)
    """The distance over which the correlation of shadowing falls to 1/e."""
    fading_db: Deviation = 3.0
    """The SD of small-scale fading. It is fixed at a point, and different a hand's width away."""
    visit_db: Deviation = 1.3
    """The SD of each link from one visit of a point to the next, as the hand and body differ."""
    visit_gain_db: Deviation = 1.7
    """The SD of a gain that all links share during one visit."""
    fast_db: Deviation = 3.0
    """The SD of the noise from scan to scan."""
    fast_correlation: float = Field(default=0.3, ge=0, le=0.99)
    """The correlation of that noise between consecutive scans."""
    drift_db: Deviation = 0.7
    """The SD of each link's slow drift."""
    drift_hours: float = Field(default=1.0, ge=0.001, le=1e5)
    """The time after which drift reaches a new, independent value."""
    ageing_db: Deviation = 2.6
    """The SD of each of two lasting changes to a link. One comes in the first week, and the other
    over months."""
    drop_links: Share = 0.1
    """The share of links that suffer drops, which are short and deep falls in power."""
    drop_rate: float = Field(default=0.06, ge=0, le=0.5)
    """The share of such a link's readings that are in a drop."""
    drop_scans: float = Field(default=1.3, ge=1, le=100)
    """The mean length of a drop, in scans."""
    drop_db: float = Field(default=15.0, ge=1, le=100)
    """The median depth of a drop."""
    drop_scale_db: Deviation = 3.0
    """The scale of the Student-t distribution of the depths."""
    drop_degrees: float = Field(default=3.0, ge=0.5, le=1000)
    """The degrees of freedom of that distribution. Fewer give heavier tails."""
    very_bad_share: Share = 0.03
    """The share of the links with drops whose drops are much more frequent and deeper."""
    very_bad_rate: float = Field(default=0.15, ge=0, le=0.5)
    """The `drop_rate` of those links."""
    very_bad_db: float = Field(default=42.0, ge=1, le=100)
    """The `drop_db` of those links."""
    misses: bool = True
    """Whether scans miss access points. If false, only readings under -127 dBm are lost."""
    sensitivity_dbm: Level = -88.0
    """The power at which half of the readings are missed, not counting `miss_rate`."""
    miss_rate: Share = 0.02
    """The share of readings that are missed however strong they are."""
    miss_width_db: Deviation = 5.5
    """The width of the logistic curve of detection probability against power. 0 gives a sharp limit
    at the sensitivity."""
    miss_persistence: Share = 0.6
    """The share of links that stay heard, or stay missed, for a whole visit."""
    stale_rate: StaleRate = 0.0
    """The share of scans that repeat the previous scan, as on phones that cache results."""
    stale_reading_rate: StaleRate = 0.0
    """The share of single readings and misses that are copied from the previous scan."""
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
    """A receiver. It reports `-60 + slope * (power + 60) + offset_db`, plus its own noise.

    If you leave out a key that `[noise]` also has, the device takes its profile's value, or else
    the value in `[noise]`.
    """

    name: Name
    """It must differ from the names of the other devices."""
    profile: Profile | None = None
    """The kind of device, which sets how it detects access points and caches readings."""
    offset_db: float = Field(default=0.0, ge=-60, le=60)
    """The device gain at -60 dBm."""
    slope: float = Field(default=1.0, ge=0.2, le=3)
    """The dB that it reports for each true dB."""
    per_ap_db: Deviation = 0.0
    """The standard deviation of a further fixed gain for each access point."""
    noise_db: Deviation = 0.0
    """The standard deviation of its own white noise, which adds to `[noise]`."""
    bands_ghz: tuple[Frequency, ...] | None = Field(default=None, min_length=1)
    """The bands that it hears, out of 2.4, 5 and 6. By default it hears all."""
    never_heard: tuple[Name, ...] = ()
    """The names of access points that it never lists."""
    max_listed: int | None = Field(default=None, ge=1, le=100_000)
    """A scan keeps only this many of its strongest readings."""
    weakest_dbm: float | None = Field(default=None, ge=-150, le=0)
    """It hears nothing weaker than this. The default is 15 dB under its sensitivity."""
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
    """Phones with random properties, named `phone1`, `phone2` and so on.

    Test scans use them unless `[[devices]]` names other devices.
    """

    count: int = Field(default=30, ge=0, le=100_000)
    """The number of phones."""
    profile: Profile | None = None
    """The profile of all of them, as in `[[devices]]`."""
    offset_db: Deviation = 4.0
    """The standard deviation of their device gains."""
    slope: float = Field(default=0.05, ge=0, le=0.3)
    """The standard deviation of their slopes, whose mean is 1."""
    per_ap_db: Deviation = 1.5
    """The standard deviation of their further gains for each access point."""
    sensitivity_db: Deviation = 3.0
    """The standard deviation of their sensitivities."""
    noise_db: Deviation = 1.0
    """Each phone's own `noise_db` is drawn uniformly between 0 and this."""
    single_band_share: Share = 0.0
    """The share of them that hear only the 2.4 GHz band."""

    @property
    def names(self) -> list[str]:
        return [f"phone{number}" for number in range(1, self.count + 1)]
