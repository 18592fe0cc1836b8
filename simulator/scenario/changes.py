"""The `[[changes]]` of a building on given days, and the layouts that they lead through."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field

from doorwave_base.errors import InputError, unknown
from doorwave_base.names import name_key
from simulator.scenario.behaviour import SECONDS_PER_DAY
from simulator.scenario.elements import Coordinate, Furniture, Name
from simulator.scenario.radios import unit_of
from simulator.scenario.schema import Settings

if TYPE_CHECKING:
    from simulator.scenario.scenario import Scenario

MAX_CHANGES = 200  # each may need a trace of its own

Table = dict[str, Any]


class Change(Settings):
    """What happens to the building on one day. The rest of the scenario describes day 0.

    If an access point has `bands_ghz` or `ssids`, its name stands for all of its columns.
    """

    day: float = Field(gt=0, le=100_000)
    """The day of the change, counted from the start of the survey."""
    remove: tuple[Name, ...] = ()
    """The names of the access points and furniture that are taken away."""
    move: dict[Name, tuple[Coordinate, Coordinate, Coordinate]] = Field(default_factory=dict)
    """A new position for each named access point, as in `{ ap1 = [4, 2, 2.5] }`. Other access
    points at the same old position move with it."""
    replace: dict[Name, Name] = Field(default_factory=dict)
    """The name of the new access point that replaces each named one, as in `{ ap1 = "ap9" }`."""
    furniture: tuple[Furniture, ...] = ()
    """The furniture that arrives."""


@dataclass(frozen=True)
class History:
    """A building through time. Every layout lists every access point that it ever has."""

    layouts: tuple["Scenario", ...]
    """The first is that of day 0. Each move, and each change of furniture, starts another."""
    since: tuple[float, ...]
    """When each layout begins, in seconds."""
    in_service: dict[str, tuple[float, float]]
    """From and until when, in seconds, for access points that come or go."""
    fullest: "Scenario"
    """Day 0 with all the furniture that ever comes, which people and test points keep out of."""

    @classmethod
    def of(cls, scenario: "Scenario") -> Self:
        if not scenario.changes:
            return cls((scenario,), (0.0,), {}, scenario)
        state = _after_all_changes(scenario)
        layouts = tuple(state.layout(*stage) for stage in state.stages.values())
        fullest = state.layout({}, state.all_furniture)
        return cls(layouts, tuple(state.stages), state.in_service, fullest)

    def between(self, start: float, end: float) -> slice:
        """The layouts that stand at some time between these two, in seconds."""
        return slice(bisect_right(self.since, start) - 1, bisect_right(self.since, end))


def all_ap_names(scenario: "Scenario") -> list[str]:
    """The access points of day 0, and then those that replace them."""
    if not scenario.changes:
        return scenario.ap_names
    return list(_after_all_changes(scenario).access_points)


def _after_all_changes(scenario: "Scenario") -> "_State":
    state = _State(scenario)
    for number, change in sorted(enumerate(scenario.changes, 1), key=lambda item: item[1].day):
        try:
            state.apply(change)
        except InputError as error:
            raise InputError(f"changes #{number}: {error}") from None
    return state


class _State:
    """Follows the changes in order of time."""

    def __init__(self, scenario: "Scenario") -> None:
        self.scenario = scenario
        table = scenario.model_dump(exclude_unset=True, include={"access_points", "furniture"})
        self.access_points: dict[str, Table] = {ap["name"]: ap for ap in table["access_points"]}
        self.unit = dict(zip(scenario.ap_names, unit_of(scenario).tolist(), strict=True))
        self.first_name = {name: name for name in scenario.ap_names}  # before any replacement
        self.present = scenario.ap_names
        self.furniture: list[Table] = list(table.get("furniture", ()))
        self.all_furniture = list(self.furniture)
        self.moved: dict[int, tuple[float, ...]] = {}  # by unit
        self.in_service: dict[str, tuple[float, float]] = {}
        self.stages = {0.0: (dict(self.moved), list(self.furniture))}

    def apply(self, change: Change) -> None:
        now = change.day * SECONDS_PER_DAY
        for name, position in change.move.items():
            self.moved |= {self.unit[match]: position for match in self._matches(name)}
        for old, new in change.replace.items():
            for match in self._matches(old):
                self._install(new + match[len(old) :], match, now)
                self._retire(match, now)
        for name in change.remove:
            kept = [f for f in self.furniture if name_key(f.get("name") or "") != name_key(name)]
            if len(kept) == len(self.furniture):
                for match in self._matches(name, [f["name"] for f in kept if f.get("name")]):
                    self._retire(match, now)
            self.furniture = kept
        arriving = [entry.model_dump(exclude_unset=True) for entry in change.furniture]
        self.furniture += arriving
        self.all_furniture += arriving
        if (stage := (dict(self.moved), list(self.furniture))) != [*self.stages.values()][-1]:
            self.stages[now] = stage

    def layout(self, moved: dict[int, tuple[float, ...]], furniture: list[Table]) -> "Scenario":
        access_points = [
            ap | {"position": moved.get(self.unit[name], ap["position"])}
            for name, ap in self.access_points.items()
        ]
        unnamed = [entry | {"name": None} for entry in furniture]  # a name may come back
        try:
            return self.scenario.replace(
                access_points=access_points,
                furniture=unnamed,
                residual=self._residual(moved),
                changes=(),
            )
        except InputError as error:
            cause = str(error).removeprefix(f"{self.scenario.name}: ")
            raise InputError(f"changes: they lead to {cause}") from None

    def _residual(self, moved: dict[int, tuple[float, ...]]) -> Table | None:
        """A calibrated residual passes to a replacement, and stays behind in a move."""
        if self.scenario.residual is None:
            return None
        fitted = {name_key(name): row for name, row in self.scenario.residual.weights_db.items()}
        weights = {
            name: fitted[name_key(first)]
            for name, first in self.first_name.items()
            if name_key(first) in fitted and self.unit[name] not in moved
        }
        return {"weights_db": weights, "positions": None}

    def _matches(self, name: str, other_choices: list[str] | None = None) -> list[str]:
        """The access point of this name, or else those made from an entry of this name."""
        key = name_key(name)
        exact = [ap for ap in self.present if name_key(ap) == key]
        made = [ap for ap in self.present if name_key(ap).startswith(f"{key}-")]
        if name_key(name) in map(name_key, self.in_service) and not exact:
            raise InputError(f"{name!r} has gone by then")
        if not (exact or made):
            raise unknown("name", name, self.present + (other_choices or []))
        return exact or made

    def _install(self, name: str, like: str, now: float) -> None:
        if name_key(name) in map(name_key, self.access_points):
            raise InputError(f"replace: the name {name!r} is taken")
        self.access_points[name] = self.access_points[like] | {"name": name}
        self.unit[name], self.first_name[name] = self.unit[like], self.first_name[like]
        self.in_service[name] = now, math.inf
        self.present.append(name)

    def _retire(self, name: str, now: float) -> None:
        self.in_service[name] = self.in_service.get(name, (0.0,))[0], now
        self.present.remove(name)
