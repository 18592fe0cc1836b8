"""The settings of a scenario that a fit may change, apart from powers."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from simulator.propagation.slabs import cost231_wall, slab_power
from simulator.scenario.building import DEFAULT_FLOOR_SLAB
from simulator.scenario.elements import Construction, Surface
from simulator.scenario.scenario import Scenario

# Constructions with a loss of their own, by table. Rarer ones follow one of their material.
MAX_OWN_LOSSES = {"walls": 8, "doors": 4, "windows": 1, "furniture": 2, "columns": 1}
# An imported drawing has many thicknesses of one material, most of them too rare or too alike to
# measure. Among more than a few, one needs a share of the length, and a loss unlike the commonest.
FEW_CONSTRUCTIONS, MIN_OWN_SHARE, MIN_OWN_RATIO = 5, 0.15, 1.5
OPAQUE_DB = 20.0  # where the search starts for metal, since real seams and frames leak
PROBE_DB = 3.0  # four times the error of a rough trace
MIN_PRIOR_DB = 3.0  # prior spread of a loss, plus a third of it: as published values differ
MAX_LOSS_DB = 80.0  # no survey tells a larger loss from an opaque surface


@dataclass(frozen=True, eq=False)
class Parameter:
    """A number to fit, with a prior round the scenario's value."""

    name: str
    start: float
    prior_sd: float
    step: float
    bounds: tuple[float, float]
    optional: bool
    """The scenario stays as it is unless the survey gives evidence for a change."""
    table: str
    key: str
    factors: Mapping[Construction, float] | None = None
    """For a loss: the surfaces that take it, each times its factor."""
    opaque: bool = False

    def probe(self, value: float, is_first: bool) -> float:
        """The change for a finite difference, large enough to stand out of a rough trace's noise.

        A high loss is halved at first: nothing that passes it could show a smaller change.
        """
        if self.factors is None:
            return self.step
        if value < PROBE_DB:
            return PROBE_DB
        return -max(PROBE_DB, value / 2 if is_first else value / 4)

    def prior(self, value: float) -> tuple[float, float]:
        """The step to the prior's centre, and its spread, as seen from `value`.

        Under its start, a loss has a log-normal prior: a wall may well lose half as much as its
        material suggests, but hardly a tenth.
        """
        if self.factors is None or value >= self.start:
            return self.start - value, self.prior_sd
        ratio = (value + 1) / (self.start + 1)  # the 1 dB keeps a loss of 0 possible
        return -(value + 1) * math.log(ratio), self.prior_sd * ratio

    def is_far(self, value: float, other: float) -> bool:
        """Whether a derivative that was taken at the `other` value is out of date."""
        if self.factors is None:
            return abs(value - other) > 4 * self.step
        return abs(value - other) > max(PROBE_DB / 2, other / 5)

    def trust_region(self, value: float) -> tuple[float, float]:
        """The values that a derivative taken at `value` may lead to.

        Once power finds a way round a surface, more loss changes nothing. A derivative does not
        know that, and unchecked it would raise the loss again in every round.
        """
        low, high = self.bounds
        if self.factors is None:
            return low, high
        reach = 2 * PROBE_DB + value / 2
        return max(value - reach, low), min(value + reach, high)

    def is_odd(self, value: float) -> bool:
        """Whether no surface of the drawn material would have this loss. Metal always leaks."""
        if self.factors is None or self.opaque or not self.optional:
            return False
        return not self.start / 4 - 0.5 < value < self.start + 3 * self.prior_sd

    @property
    def as_drawn(self) -> float:
        return math.inf if self.opaque else self.start


def find_parameters(scenario: Scenario) -> list[Parameter]:
    settings = scenario.propagation
    if settings.model == "log_distance":
        exponent = settings.exponent
        return [Parameter("exponent", exponent, 2, 0.1, (1, 7.9), False, "propagation", "exponent")]
    clutter, key = settings.clutter_db_per_m, "clutter_db_per_m"
    parameters = [
        Parameter("clutter, per metre", clutter, 0.3, 0.05, (0, 4), True, "propagation", key)
    ]
    for table, limit in MAX_OWN_LOSSES.items():
        parameters += _losses(scenario, table, getattr(scenario, table), limit)
    if len(scenario.floors) > 1 and settings.model == "ray_tracing":
        slab = _floor_slab(scenario)
        loss_db = typical_loss_db(scenario, slab.construction)
        parameters.append(_loss("floor", slab, {slab.construction: loss_db}))
    return parameters


def with_values(scenario: Scenario, values: Mapping[Parameter, float]) -> Scenario:
    """A copy with these settings. Not validated again, which would take longer than a trace."""
    losses: dict[str, dict[Construction, float]] = defaultdict(dict)
    changes: dict[str, Any] = {}
    for parameter, value in values.items():
        if parameter.factors is None:
            changes["propagation"] = scenario.propagation.model_copy(update={parameter.key: value})
        for construction, factor in (parameter.factors or {}).items():
            losses[parameter.table][construction] = round(min(value * factor, 1000), 2)

    def changed(surface: Surface, table: str) -> Surface:
        loss_db = losses[table].get(surface.construction)
        return surface if loss_db is None else surface.model_copy(update={"loss_db": loss_db})

    for table in MAX_OWN_LOSSES:
        if losses[table]:
            changes[table] = tuple(changed(surface, table) for surface in getattr(scenario, table))
    if losses["floor"]:
        changes["floor"] = changed(_floor_slab(scenario), "floor")
    return scenario.model_copy(update=changes)


def typical_loss_db(scenario: Scenario, construction: Construction) -> float:
    """A surface's fixed loss, or its slab's for rays that come from all sides."""
    if scenario.propagation.model == "multi_wall":
        construction = cost231_wall(construction)
    if construction[2] is not None:
        return construction[2]
    frequencies = [ap.frequency_ghz or scenario.frequency_ghz for ap in scenario.access_points]
    cosines = np.sqrt(1 - ((np.arange(16) + 0.5) / 16) ** 2)
    through = slab_power(construction, float(np.median(frequencies)), cosines, 0.0)[0].mean()
    return min(-10 * math.log10(through), OPAQUE_DB if construction[0] == "metal" else MAX_LOSS_DB)


def _losses(
    scenario: Scenario, table: str, surfaces: tuple[Any, ...], limit: int
) -> list[Parameter]:
    """One for each of the commonest constructions, and at least one for each material."""
    metres: Counter[Construction] = Counter()
    for surface in surfaces:
        length = sum(math.dist(*ends) for ends in pairwise(surface.points))
        metres[surface.construction] += math.ceil(length)
    ranked = [construction for construction, _ in metres.most_common()]
    losses = {construction: typical_loss_db(scenario, construction) for construction in ranked}
    commonest = {construction[0]: construction for construction in reversed(ranked)}

    def stands_out(kind: Construction) -> bool:
        low, high = sorted([losses[kind], losses[commonest[kind[0]]]])
        return metres[kind] >= MIN_OWN_SHARE * metres.total() and high >= MIN_OWN_RATIO * low

    leaders = list(commonest.values())
    others = [kind for kind in ranked if kind not in leaders]
    if len(ranked) > FEW_CONSTRUCTIONS:
        others = list(filter(stands_out, others))
    leaders += others[: max(limit - len(leaders), 0)]
    groups: dict[Construction, dict[Construction, float]] = {m: {} for m in ranked if m in leaders}
    for construction, loss in losses.items():
        kin = [leader for leader in groups if leader[0] == construction[0]]
        nearest = min(kin, key=lambda other: (other != construction, abs(losses[other] - loss)))
        groups[nearest][construction] = loss
    example = {surface.construction: surface for surface in surfaces}
    return [_loss(table, example[leader], members) for leader, members in groups.items()]


def _loss(table: str, leader: Surface, losses: Mapping[Construction, float]) -> Parameter:
    material, (_, thickness, fixed) = leader.material, leader.construction
    start = losses[leader.construction]
    kind = [f"{material} {thickness:g} m"] if material else []
    if fixed is not None:
        kind.append(f"{start:g} dB")
    others = f" and {len(losses) - 1} like it" if len(losses) > 1 else ""
    return Parameter(
        name=f"{table}: {', '.join(kind)}{others}",
        start=start,
        prior_sd=MIN_PRIOR_DB + start / 3,
        step=1.0,
        bounds=(0, max(start, MAX_LOSS_DB)),
        optional=fixed is None,
        table=table,
        key="loss_db",
        opaque=material == "metal" and fixed is None and start == OPAQUE_DB,
        factors={
            construction: max(loss, 1) / max(start, 1) for construction, loss in losses.items()
        },
    )


def _floor_slab(scenario: Scenario) -> Surface:
    material, thickness, _ = DEFAULT_FLOOR_SLAB
    return scenario.floor or Surface(material=str(material), thickness=thickness, loss_db=None)
