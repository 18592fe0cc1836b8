"""From fingerprints to a radio map: what a scan taken in each cell would read."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from doorwave_base.kernels import blocks, in_threads
from localization.joint import doors
from localization.joint.cell_map import CellMap, Floats, group_cells
from localization.joint.cells import MIN_REPEATED_SCANS, lay_out, number_groups
from localization.joint.detection import (
    MAX_DETECTION,
    MIN_DETECTION,
    fit_detection,
    predict_detection,
)
from localization.joint.fingerprints import Fingerprints
from localization.joint.gains import point_gains
from localization.joint.kriging import KrigingCovariance, ZonedPositions, fit_covariance, krige
from localization.joint.neighbours import Positions, smoother
from localization.joint.path_loss import (
    estimate_sensitivity,
    fit_path_loss,
    mean_if_heard,
    predict_path_loss,
)
from localization.joint.plan_weight import WeightedPrior
from localization.joint.redundancy import ap_weights
from localization.joint.scoring import Scorer
from localization.joint.similarity import strength_of
from localization.joint.zones import find_zones

CELLS_PER_JOB = 400  # bounds memory: door effects are many until the small ones are dropped
PATH_LOSS_WEIGHT = 0.9  # against a constant level, since the fit also follows shadowing; empirical
PLANNED_EFFECT_VARIANCE = 0.02  # over its square: a traced door effect is right to about 15 %
ZERO_STRENGTH_BELOW_SENSITIVITY_DB = 6  # about the weakest reading that a receiver reports
NEIGHBOURHOOD = 0.6, 16  # width in spacings, and reference points that decide a cell's variance


@dataclass(frozen=True)
class Mapper:
    """What is learnt once from a whole survey. `draw` then maps it, or any part of it."""

    survey: Fingerprints
    """With levels at the usual door state, and door effects less the plan's."""
    zone: NDArray[np.int64]
    plan: WeightedPrior | None
    open_probability: Floats
    sensitivity_dbm: float
    path_range: float
    """As for `lay_out`."""
    covariance: KrigingCovariance
    detection_coefficients: NDArray[np.float64]
    ap_weight: Floats
    without: frozenset[str]

    @classmethod
    def learn(
        cls,
        survey: Fingerprints,
        plan: WeightedPrior | None,
        open_probability: Floats,
        path_range: float,
        without: frozenset[str],
    ) -> Self:
        sensitivity_dbm = estimate_sensitivity(survey)
        survey = _at_usual_door_state(survey, plan, open_probability)
        mean = _mean_model(survey, plan, sensitivity_dbm, without, survey.position)
        residual = survey.level_dbm - mean_if_heard(mean, sensitivity_dbm)
        if "gain" not in without:
            gain = point_gains(survey.position, residual)[:, None]
            survey = replace(survey, level_dbm=survey.level_dbm - gain)
            residual = residual - gain
        zone = np.zeros(len(survey), np.int64)
        if "zones" not in without:
            zone = find_zones(survey.position, residual)
        weight = np.ones(survey.ap_count, np.float32)
        if "weights" not in without:
            weight = ap_weights(survey, sensitivity_dbm)
        points = ZonedPositions(survey.position, zone)
        return cls(
            survey=survey,
            zone=zone,
            plan=plan,
            open_probability=open_probability,
            sensitivity_dbm=sensitivity_dbm,
            path_range=path_range,
            covariance=fit_covariance(points, residual, survey.level_noise_db2),
            detection_coefficients=fit_detection(survey, mean - sensitivity_dbm),
            ap_weight=weight,
            without=without,
        )

    def draw(
        self, keep: NDArray[np.bool_], cover_all: bool = True, is_draft: bool = False
    ) -> Scorer:
        """The map that the reference points `keep` give. Its cells may `cover_all` the others."""
        survey, sensitivity = self.survey.take(keep), self.sensitivity_dbm
        points = ZonedPositions(survey.position, self.zone[keep])
        prior = self.plan.prior if self.plan else None
        covered = self.survey.position if cover_all else survey.position
        cells, log_prior, own_cell = lay_out(
            points, survey.scan_count, covered, prior, survey.ap_count, self.path_range, is_draft
        )
        positions = np.concatenate([points.position, cells.position])
        mean = _mean_model(survey, self.plan, sensitivity, self.without, positions)
        mean_at_points, mean_at_cells = np.split(mean, [len(survey)])

        residual = survey.level_dbm - mean_if_heard(mean_at_points, sensitivity)
        kriged, variance = krige(self.covariance, points, residual, survey.level_noise_db2, cells)
        level = mean_if_heard(mean_at_cells, sensitivity) + kriged
        variance = self._link_variance(survey, cells.position, variance)
        detection = predict_detection(
            self.detection_coefficients, cells.position, mean_at_cells - sensitivity, survey
        )
        _update_own_cells(survey, own_cell, level, variance, detection)
        if "hearing" in self.without:
            detection[:] = 0.5
        cell_doors = self._add_doors(survey, points, cells, variance)

        marked = own_cell[survey.scan_count >= MIN_REPEATED_SCANS]
        zero_strength_dbm = sensitivity - ZERO_STRENGTH_BELOW_SENSITIVITY_DB
        strength = survey.detection_rate * strength_of(survey.level_dbm - zero_strength_dbm)
        if "similarity" in self.without:
            strength[:] = 0
        cell_map = CellMap.build(
            position=cells.position.T,
            log_prior=log_prior,
            is_reference_point=np.isin(np.arange(len(level)), marked),
            level_dbm=level.T,
            variance_db2=variance.T,
            detection_log_odds=np.log(detection / (1 - detection)).T,
            point_position=survey.position.T,
            point_strength=np.nan_to_num(strength).T,
            zero_strength_dbm=np.full(survey.ap_count, zero_strength_dbm),
            ap_weight=self.ap_weight,
            open_probability=self.open_probability,
        )
        groups = group_cells(cell_map, number_groups(cells))
        return Scorer(cell_map, groups, cell_doors, self.survey.noise_db2)

    def _link_variance(self, survey: Fingerprints, cells: Positions, kriged: Floats) -> Floats:
        """Kriging's variance where the points around heard a link; the prior's where none did."""
        around = smoother(cells, survey.position, *NEIGHBOURHOOD)
        not_heard = around @ (~survey.heard).astype(np.float32)
        prior = self.covariance.shadowing + self.covariance.zone + self.covariance.nugget
        # Cubed, since one neighbour that heard it already explains most of the variance.
        return kriged[:, None] + np.maximum(prior - kriged, 0)[:, None] * not_heard**3

    def _add_doors(
        self, survey: Fingerprints, points: ZonedPositions, cells: ZonedPositions, variance: Floats
    ) -> doors.CellDoors:
        """Return the door effects at the cells, and add p (1 - p) E[effect²] to `variance`."""
        weights = doors.interpolation_weights(cells, points)
        state_variance = self.open_probability * (1 - self.open_probability)

        def add(rows: slice) -> doors.CellDoors:
            mean, door_variance = _door_effects(
                weights[rows], survey, self.plan, cells.position[rows], state_variance
            )
            variance[rows] += door_variance
            return doors.list_by_cell(mean, survey.ap_count)

        return doors.join_cells(in_threads(add, blocks(len(variance), CELLS_PER_JOB)))


def _mean_model(
    survey: Fingerprints,
    plan: WeightedPrior | None,
    sensitivity_dbm: float,
    without: frozenset[str],
    positions: Positions,
) -> Floats:
    """Levels before kriging: path loss fitted to `survey`, mixed with the plan."""
    path_loss = predict_path_loss(fit_path_loss(survey, sensitivity_dbm), positions)
    total = np.nansum(survey.level_dbm, axis=0) + sensitivity_dbm
    constant = total / (survey.heard.sum(axis=0) + 1)
    weight = 0 if "trend" in without else PATH_LOSS_WEIGHT
    level = (constant + weight * (path_loss - constant)).astype(np.float32)
    return plan.mix(level, positions) if plan else level


def _update_own_cells(
    survey: Fingerprints,
    cell: NDArray[np.int64],
    level: Floats,
    variance: Floats,
    detection: Floats,
) -> None:
    """At a reference point the fading is known too: a Bayes update by what was measured there."""
    weight = survey.heard * variance[cell] / (variance[cell] + survey.level_noise_db2)
    level[cell] += weight * np.nan_to_num(survey.level_dbm - level[cell])
    variance[cell] *= 1 - weight
    rate = (survey.heard_count + detection[cell]) / (survey.scan_count[:, None] + 1)
    detection[cell] = rate.clip(MIN_DETECTION, MAX_DETECTION)


def _door_effects(
    weights: sparse.csr_array,
    survey: Fingerprints,
    plan: WeightedPrior | None,
    at: Positions,
    state_variance: Floats,
) -> tuple[sparse.csr_array, Floats]:
    """The survey's effects, interpolated with `weights`, plus the plan's; and their variance."""

    def variance_of(squares: sparse.csr_array) -> Floats:
        return doors.sum_over_doors(squares, state_variance, survey.ap_count)

    mean, mean_square = doors.interpolate_effects(weights, survey)
    scatter = np.maximum(variance_of(mean_square) - variance_of(doors.squared(mean)), 0)
    if plan:
        planned = plan.prior.interpolator(at) @ plan.prior.effects
        mean = planned + mean
        scatter += PLANNED_EFFECT_VARIANCE * variance_of(doors.squared(planned))
    doors.drop_small_effects(mean)
    return mean, scatter + variance_of(doors.squared(mean))


def _at_usual_door_state(
    survey: Fingerprints, plan: WeightedPrior | None, open_probability: Floats
) -> Fingerprints:
    """Points surveyed at different hours saw different doors open; take that out of the levels."""
    if plan:
        planned = (plan.prior.interpolator(survey.position) @ plan.prior.effects).tocoo()
        planned.data *= survey.door_measured[planned.row, planned.col // survey.ap_count]
        survey = replace(survey, effects_db=(survey.effects_db - planned).tocsr())
    points = ZonedPositions(survey.position, np.zeros(len(survey), np.int64))
    weights = doors.interpolation_weights(points, points)
    level = survey.level_dbm.copy()
    for rows in blocks(len(survey), CELLS_PER_JOB):
        effects, _ = _door_effects(
            weights[rows], survey, plan, survey.position[rows], open_probability
        )
        more_open = open_probability - survey.open_share[rows]
        level[rows] += doors.sum_over_doors(effects, more_open, survey.ap_count)
    return replace(survey, level_dbm=level)
