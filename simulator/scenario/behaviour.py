"""How doors and access points change over time. Hours count from the start of the survey."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from doorwave_base.errors import InputError
from doorwave_base.names import name_key
from simulator.scenario.schema import Settings, keyword


def _in_order(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] >= span[1]:
        raise InputError(f"{list(span)} must be [from, to] in hours, the earlier first")
    return span


SECONDS_PER_DAY = 86_400
MAX_HOURS = 1e7  # a thousand years
MOTION_KEYS = "open_seconds", "closed_seconds", "busy_share", "schedule", "repeat_hours"

Hour = Annotated[float, Field(ge=0, le=MAX_HOURS)]
Span = Annotated[tuple[Hour, Hour], AfterValidator(_in_order)]
Dwell = Annotated[float, Field(ge=1, le=1e9)]
Share = Annotated[float, Field(ge=0, le=1)]


class DoorBehaviour(Settings):
    """When a door opens and closes. By default it moves at random, as `[door_timing]` says."""

    state: Annotated[Literal["moving", "open", "closed"], BeforeValidator(keyword)] = "moving"
    """`open` or `closed` keeps the door that way, whatever its other settings say."""
    open_seconds: Dwell | None = None
    """The mean time that it stays open. The default comes from `[door_timing]`."""
    closed_seconds: Dwell | None = None
    """The mean time that it stays closed. The default comes from `[door_timing]`."""
    busy_share: Share | None = None
    """The share of time that it spends in busy spells. The default is 0 if the door has its own
    `open_seconds` or `closed_seconds`, and otherwise comes from `[door_timing]`."""
    schedule: tuple[Span, ...] | None = None
    """A list of `[from, to]` hours. The door is open during these and closed otherwise."""
    repeat_hours: float | None = Field(default=None, gt=0, le=1e7)
    """The schedule starts again after this many hours, so 24 makes it daily."""
    group: str | None = Field(default=None, min_length=1, max_length=200)
    """Doors with the same group name open and close together. Give the timing on just one of
    them."""

    @model_validator(mode="after")
    def _moves_one_way(self) -> Self:
        at_random = (self.open_seconds, self.closed_seconds, self.busy_share) != (None,) * 3
        if self.schedule is not None and at_random:
            raise InputError("has both a schedule and dwell times; give one or the other")
        if self.repeat_hours is not None:
            if self.schedule is None:
                raise InputError("repeat_hours needs a schedule")
            if any(end > self.repeat_hours for _, end in self.schedule):
                raise InputError(f"its schedule runs past repeat_hours = {self.repeat_hours:g}")
        return self


AnyDoor = TypeVar("AnyDoor", bound=DoorBehaviour)


def leads(doors: Sequence[AnyDoor]) -> list[AnyDoor]:
    """For each door, the one whose settings say how it moves: itself, or one of its group."""
    by_group: dict[str, AnyDoor] = {}
    for door in doors:
        if door.group is None:
            continue
        lead = by_group.setdefault(name_key(door.group), door)
        if _motion(door) and not _motion(lead):
            by_group[name_key(door.group)] = door
        elif _motion(door) and _motion(door) != _motion(lead):
            raise InputError(
                f"doors: those of the group {door.group!r} move in different ways; give the dwell "
                "times, schedule or log of just one"
            )
    return [door if door.group is None else by_group[name_key(door.group)] for door in doors]


def _motion(door: DoorBehaviour) -> dict[str, object]:
    return {key: value for key in MOTION_KEYS if (value := getattr(door, key)) is not None}


class AccessPointBehaviour(Settings):
    """When an access point fails or changes power. By default it does neither."""

    outages: tuple[Span, ...] = ()
    """A list of `[from, to]` hours during which it is off."""
    uptime_hours: float | None = Field(default=None, ge=0.001, le=1e7)
    """The mean time between random failures. By default it never fails."""
    downtime_hours: float = Field(default=0.5, ge=0.001, le=1e7)
    """The mean length of a random failure."""
    power_changes: tuple[tuple[Hour, Annotated[float, Field(ge=-100, le=60)]], ...] = ()
    """A list of `[hour, dB]`. From each hour on, it transmits that many dB more than
    `power_dbm`."""

    @model_validator(mode="after")
    def _changes_in_order(self) -> Self:
        if any(a[0] >= b[0] for a, b in pairwise(self.power_changes)):
            raise InputError("power_changes must be [hour, dB] pairs, in order of time")
        return self

    @property
    def is_steady(self) -> bool:
        return not (self.outages or self.uptime_hours or self.power_changes)
