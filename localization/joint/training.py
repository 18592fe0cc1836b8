"""The stages of a fit, in order."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from doorwave_base.errors import InputError
from doorwave_base.scans import Scans
from localization.joint.doors import per_link, tie_doors
from localization.joint.gains import device_gains
from localization.joint.holdout import choose_settings
from localization.joint.mapping import Mapper
from localization.joint.plan import Plan, judge_plan
from localization.joint.prior import Prior
from localization.joint.scoring import Scorer, Settings
from localization.joint.spots import Spots, find_spots, nearest, summarize
from localization.joint.trend import weakest_level

RAREST_STATE = 0.15  # a door that the survey hardly saw move may still do so


class Model(NamedTuple):
    """All that a fit leaves, as arrays and numbers."""

    scorer: Scorer
    settings: Settings
    origin: NDArray[np.float64]
    spacing: float
    """A position is `origin + spacing * place`."""
    surveyed: NDArray[np.int64]
    """The access points that the survey heard. The map has no others."""
    door_column: NDArray[np.int64]
    """Which of the map's doors stands for each labelled or planned one."""
    plan_trust: NDArray[np.float32]
    heights: NDArray[np.float64]
    """(cell, coordinate): any coordinates past x and y, as at the nearest survey position."""


def train(survey: Scans, prior: Prior | None, without: frozenset[str]) -> Model:
    assert survey.xy is not None
    xy = np.pad(survey.xy[:, :2], ((0, 0), (0, int(survey.xy.shape[1] == 1))))
    beyond = survey.xy[:, 2:]
    origin = np.array([(axis.min() + axis.max()) / 2 for axis in xy.T])
    floor = np.zeros(len(xy), np.int64) if survey.floor is None else survey.floor
    places = np.column_stack([xy - origin, floor])

    surveyed = _surveyed(survey.rss)
    survey = replace(survey, rss=survey.rss.take(surveyed, axis=1))
    rows, spacing = find_spots(places, survey.rss)
    places[:, :2] /= spacing
    if survey.time is not None:
        rows = [scans[survey.time[scans].argsort(kind="stable")] for scans in rows]
    if survey.device is not None and "gain" not in without:
        device = pd.factorize(survey.device, use_na_sentinel=False)[0]
        if device.any():
            survey.rss[:] -= device_gains(survey.rss, places, rows, device)[device, None]
    if "doors" in without:
        survey = replace(survey, door_open=np.zeros((len(survey), 0), bool))
    if prior is not None:
        prior = _in_survey_terms(prior, origin, spacing, surveyed, "doors" not in without)
        prior = _on_survey_floors(prior, np.unique(floor))

    spots, plan, door_column = _reduce(survey, places, rows, prior)
    mapper = Mapper.learn(spots, plan, _open_chance(spots), weakest_level(spots), without)
    scorer = Scorer(*mapper.draw(np.ones(len(spots), bool)), spots.noise)
    settings = Settings()
    if "holdout" not in without:
        settings = choose_settings(mapper, survey.rss, rows, spots.noise)

    trust = np.zeros(len(surveyed), np.float32) if plan is None else plan.trust
    closest = nearest(scorer.grid.place.T.astype(float), spots.place, 1)[1][:, 0]
    heights = beyond[[scans[0] for scans in rows]][closest]
    return Model(scorer, settings, origin, spacing, surveyed, door_column, trust, heights)


def _surveyed(rss: NDArray[np.float32]) -> NDArray[np.int64]:
    """The columns that were heard, in an order of their own, so the table's does not matter."""
    count = np.isfinite(rss).sum(axis=0)
    if not count.any():
        raise InputError("the survey heard no access point")
    order = np.lexsort((np.nansum(rss[:: len(rss) // 5000 + 1], axis=0, dtype=float), count))
    return order[count[order] > 0]


def _reduce(
    survey: Scans, places: NDArray[np.float64], rows: list[NDArray[np.int64]], prior: Prior | None
) -> tuple[Spots, Plan | None, NDArray[np.int64]]:
    """The spots, the plan if the survey bears it out, and the map's door for each named one."""
    labels = survey.door_open
    if prior is not None:
        spots = _with_planned_doors(summarize(survey, places, rows), survey, prior)
        if plan := judge_plan(prior, spots, _open_chance(spots), weakest_level(spots)):
            return spots, plan, np.arange(len(prior.doors) if labels is None else labels.shape[1])
    if labels is None:
        return summarize(survey, places, rows), None, np.zeros(0, np.int64)
    first, group = tie_doors(labels)
    return summarize(replace(survey, door_open=labels[:, first]), places, rows), None, group


def _open_chance(spots: Spots) -> NDArray[np.float32]:
    return spots.open_share.mean(axis=0).clip(RAREST_STATE, 1 - RAREST_STATE)


def _in_survey_terms(
    prior: Prior,
    origin: NDArray[np.float64],
    spacing: float,
    surveyed: NDArray[np.int64],
    keep_doors: bool,
) -> Prior:
    links, doors = prior.rss.shape[1], len(prior.doors)
    if not keep_doors:
        half_open = per_link(prior.effects, np.full(doors, 0.5, np.float32), links)
        prior, doors = replace(prior, rss=prior.rss + half_open, doors=()), 0
    columns = (np.arange(doors)[:, None] * links + surveyed).ravel()
    return replace(
        prior,
        xy=(prior.xy - origin) / spacing,
        step=prior.step / spacing,
        rss=prior.rss[:, surveyed],
        effects=prior.effects[:, columns],
    )


def _on_survey_floors(prior: Prior, floors: NDArray[np.int64]) -> Prior:
    """A survey that counts its floors otherwise, such as from 1, is matched lowest to lowest."""
    if np.isin(floors, prior.floor).all():
        return prior
    return replace(prior, floor=prior.floor + int(floors[0]) - prior.floor.min())


def _with_planned_doors(spots: Spots, survey: Scans, prior: Prior) -> Spots:
    """Give the spots the plan's doors. Those without labels count as open half the time."""
    links = spots.level.shape[1]
    if survey.door_open is None:
        midway = spots.level + per_link(spots.effects, 0.5 - spots.open_share, links)
        spots = replace(
            spots,
            level=midway,
            open_share=spots.open_share[:, :0],
            resolved=spots.resolved[:, :0],
            effects=spots.effects[:, :0],
        )
    unlabelled = len(prior.doors) - spots.open_share.shape[1]
    more = (0, 0), (0, unlabelled)
    blank = sparse.csr_array((len(spots), unlabelled * links), dtype=np.float32)
    return replace(
        spots,
        open_share=np.pad(spots.open_share, more, constant_values=0.5),
        resolved=np.pad(spots.resolved, more),
        effects=sparse.hstack([spots.effects, blank], format="csr"),
    )
