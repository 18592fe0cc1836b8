"""The stages of a fit, in order."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from doorwave_base.errors import InputError
from doorwave_base.scans import Scans
from localization.bursts import numbered
from localization.joint.cross_validation import cross_validate
from localization.joint.doors import sum_over_doors, tie_doors
from localization.joint.fingerprints import Fingerprints, summarize
from localization.joint.gains import device_gains
from localization.joint.mapping import Mapper
from localization.joint.neighbours import Positions, nearest
from localization.joint.plan_weight import WeightedPrior, weigh_plan
from localization.joint.prior import Prior
from localization.joint.reference_points import group_scans
from localization.joint.scoring import Scorer, Tuning

MIN_STATE_PROBABILITY = 0.15  # a door that the survey hardly saw move may still do so
ORDERING_SAMPLE = 5000  # scans, whose sums break ties in the order of the access points


class JointModel(NamedTuple):
    """All that a fit leaves, as arrays and numbers."""

    scorer: Scorer
    tuning: Tuning
    origin: NDArray[np.float64]
    spacing: float
    """In the survey's units, x and y are `origin + spacing * position`."""
    ap_column: NDArray[np.int64]
    """The access points that the survey heard. The map has no others."""
    door_column: NDArray[np.int64]
    """Which of the map's doors stands for each labelled or planned one."""
    plan_weight: NDArray[np.float32]
    heights: NDArray[np.float64]
    """(cell, coordinate): any coordinates past x and y, as at the nearest survey position."""


def train(survey: Scans, prior: Prior | None, without: frozenset[str]) -> JointModel:
    assert survey.xy is not None
    xy = np.pad(survey.xy[:, :2], ((0, 0), (0, int(survey.xy.shape[1] == 1))))
    further_axes = survey.xy[:, 2:]
    origin = np.array([(axis.min() + axis.max()) / 2 for axis in xy.T])
    floor = np.zeros(len(xy), np.int64) if survey.floor is None else survey.floor
    positions = np.column_stack([xy - origin, floor])

    ap_column = _heard_aps(survey.rss)
    survey = replace(survey, rss=survey.rss.take(ap_column, axis=1))
    grouping = group_scans(positions, survey.rss)
    scans_of_point, spacing = grouping.scans_of_point, grouping.spacing
    positions[:, :2] /= spacing
    if survey.time is not None:
        for scans in scans_of_point:
            scans[:] = scans[survey.time[scans].argsort(kind="stable")]
    if survey.device is not None and "gain" not in without:
        device = numbered(survey.device)
        if device.any():
            gain = device_gains(survey.rss, positions, scans_of_point, device)
            survey.rss[:] -= gain[device, None]
    if "doors" in without:
        survey = replace(survey, door_open=np.zeros((len(survey), 0), bool))
    if prior is not None:
        prior = _in_spacings(prior, origin, spacing, ap_column, "doors" not in without)
        prior = _on_survey_floors(prior, np.unique(floor))

    fingerprints, plan, door_column = _reduce(survey, positions, scans_of_point, prior)
    path_range = grouping.radio_range if grouping.is_paths else 0.0
    mapper = Mapper.learn(fingerprints, plan, _open_probability(fingerprints), path_range, without)
    tuning = Tuning()
    if "holdout" not in without:
        tuning = cross_validate(mapper, survey.rss, grouping)
    scorer = mapper.draw(np.ones(len(fingerprints), bool))

    plan_weight = np.zeros(len(ap_column), np.float32) if plan is None else plan.weight
    closest = nearest(scorer.cells.position.T.astype(float), fingerprints.position, 1)[1][:, 0]
    heights = further_axes[[scans[0] for scans in scans_of_point]][closest]
    return JointModel(scorer, tuning, origin, spacing, ap_column, door_column, plan_weight, heights)


def _heard_aps(rss: NDArray[np.float32]) -> NDArray[np.int64]:
    """The columns that were heard, in an order of their own, so the table's does not matter."""
    count = np.isfinite(rss).sum(axis=0)
    if not count.any():
        raise InputError("the survey heard no access point")
    order = np.lexsort(
        (np.nansum(rss[:: len(rss) // ORDERING_SAMPLE + 1], axis=0, dtype=float), count)
    )
    return order[count[order] > 0]


def _reduce(
    survey: Scans,
    positions: Positions,
    scans_of_point: list[NDArray[np.int64]],
    prior: Prior | None,
) -> tuple[Fingerprints, WeightedPrior | None, NDArray[np.int64]]:
    """The fingerprints, the plan if the survey bears it out, and each named door in the map."""
    labels = survey.door_open
    if prior is not None:
        fingerprints = summarize(survey, positions, scans_of_point)
        fingerprints = _with_planned_doors(fingerprints, survey, prior)
        if plan := weigh_plan(prior, fingerprints, _open_probability(fingerprints)):
            doors = len(prior.doors) if labels is None else labels.shape[1]
            return fingerprints, plan, np.arange(doors)
    door_column = np.zeros(0, np.int64)
    if labels is not None:
        first, door_column = tie_doors(labels)
        survey = replace(survey, door_open=labels[:, first])
    return summarize(survey, positions, scans_of_point), None, door_column


def _open_probability(fingerprints: Fingerprints) -> NDArray[np.float32]:
    return fingerprints.open_share.mean(axis=0).clip(
        MIN_STATE_PROBABILITY, 1 - MIN_STATE_PROBABILITY
    )


def _in_spacings(
    prior: Prior,
    origin: NDArray[np.float64],
    spacing: float,
    ap_column: NDArray[np.int64],
    keep_doors: bool,
) -> Prior:
    aps, doors = prior.rss.shape[1], len(prior.doors)
    if not keep_doors:
        half_open = sum_over_doors(prior.effects, np.full(doors, 0.5, np.float32), aps)
        prior, doors = replace(prior, rss=prior.rss + half_open, doors=()), 0
    columns = (np.arange(doors)[:, None] * aps + ap_column).ravel()
    return replace(
        prior,
        xy=(prior.xy - origin) / spacing,
        step=prior.step / spacing,
        rss=prior.rss[:, ap_column],
        effects=prior.effects[:, columns],
    )


def _on_survey_floors(prior: Prior, floors: NDArray[np.int64]) -> Prior:
    """A survey that counts its floors otherwise, such as from 1, is matched lowest to lowest."""
    if np.isin(floors, prior.floor).all():
        return prior
    return replace(prior, floor=prior.floor + int(floors[0]) - prior.floor.min())


def _with_planned_doors(fingerprints: Fingerprints, survey: Scans, prior: Prior) -> Fingerprints:
    """Give the fingerprints the plan's doors. Those without labels count as open half the time."""
    aps = fingerprints.ap_count
    if survey.door_open is None:
        midway = fingerprints.level_dbm + sum_over_doors(
            fingerprints.effects_db, 0.5 - fingerprints.open_share, aps
        )
        fingerprints = replace(
            fingerprints,
            level_dbm=midway,
            open_share=fingerprints.open_share[:, :0],
            door_measured=fingerprints.door_measured[:, :0],
            effects_db=fingerprints.effects_db[:, :0],
        )
    unlabelled = len(prior.doors) - fingerprints.open_share.shape[1]
    more = (0, 0), (0, unlabelled)
    blank = sparse.csr_array((len(fingerprints), unlabelled * aps), dtype=np.float32)
    return replace(
        fingerprints,
        open_share=np.pad(fingerprints.open_share, more, constant_values=0.5),
        door_measured=np.pad(fingerprints.door_measured, more),
        effects_db=sparse.hstack([fingerprints.effects_db, blank], format="csr"),
    )
