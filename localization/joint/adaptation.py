"""Learning from the unlabelled scans that are being located, in a first pass over them."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, logit

from doorwave_base.arrays import distinct_rows
from localization.joint.queries import Answers, Queries
from localization.joint.scoring import Scorer

OFFSET_VARIANCE_DB2 = 3.0  # prior, of a device's own offset to each access point; empirical
GAIN_DRIFT_DB2 = 1.0  # a burst's gain also holds the map's error, so it is never surer than this
MIN_GAIN_VARIANCE_DB2 = 0.2  # however many bursts agree, the next may differ a little
OFFSET_DEGREES = 4  # of the Student t that keeps drops out of the offsets
REVISIT_PRIOR_BURSTS = 10  # the map's own share of revisits counts as this many bursts
EM_ITERATIONS = 30
MAX_BURSTS_PER_DEVICE = 1000  # in the first pass; more would not change what it learns
MIN_MISSED_VISITS = 3  # that should have heard an access point; all miss it by chance 1 time in 20
MAX_GONE_SHARE = 0.05  # of the expected detections, that one which has gone may still get


def adapt_to_scans(
    scorer: Scorer, queries: Queries, device: NDArray[np.int64]
) -> tuple[Scorer, Queries]:
    """Answer once, and return the scorer and queries for a second pass that has learnt from it."""
    used = _sample(device) & queries.heard.any(axis=1)
    if not used.any():
        return scorer, queries
    asked = Queries(*(array[used] for array in queries))
    first = scorer.answer(asked)
    weight = _weigh_visits(first, device[used])
    if (gone := _find_gone(scorer, asked, first, weight)).any():
        scorer = scorer.without_aps(gone)
        first = scorer.answer(asked)
        weight = _weigh_visits(first, device[used])
    calibrated = _calibrate_devices(scorer, queries, device, used, first, weight)
    return _learn_revisits(scorer, first.at_reference_point), calibrated


def _sample(device: NDArray[np.int64]) -> NDArray[np.bool_]:
    """About `MAX_BURSTS_PER_DEVICE` of each device's bursts, or all of them."""
    draw = np.random.default_rng(0).random(len(device))
    return draw * np.bincount(device)[device] < MAX_BURSTS_PER_DEVICE


def _find_gone(
    scorer: Scorer, queries: Queries, first: Answers, weight: NDArray[np.float32]
) -> NDArray[np.bool_]:
    """The access points that the bursts should have heard often, and all but never did."""
    expected = expit(scorer.cells.detection_log_odds[:, first.cell]) @ weight
    return (expected >= MIN_MISSED_VISITS) & (weight @ queries.heard < MAX_GONE_SHARE * expected)


def _learn_revisits(scorer: Scorer, at_point: NDArray[np.float32]) -> Scorer:
    """Learn what share of the bursts were taken at reference points, by expectation maximization.

    `at_point` is each burst's posterior probability of that, under the map's own share.
    """
    cells = scorer.cells
    prior = np.exp(cells.log_prior)
    assumed = float(prior @ cells.is_reference_point / prior.sum())
    if not assumed:
        return scorer
    likelihood_at = at_point.clip(0, 1) / assumed
    likelihood_between = (1 - at_point).clip(0, 1) / (1 - assumed)
    share = assumed
    for _ in range(EM_ITERATIONS):
        revisits = (
            share * likelihood_at / (share * likelihood_at + (1 - share) * likelihood_between)
        )
        share = float(revisits.sum()) + REVISIT_PRIOR_BURSTS * assumed
        share /= len(at_point) + REVISIT_PRIOR_BURSTS
    shift = np.float32(logit(share) - logit(assumed))
    return scorer.with_prior(prior * np.exp(shift * cells.is_reference_point))


def _calibrate_devices(
    scorer: Scorer,
    queries: Queries,
    device: NDArray[np.int64],
    used: NDArray[np.bool_],
    first: Answers,
    burst_weight: NDArray[np.float32],
) -> Queries:
    """Give each burst the gain, and the offset to each access point, of its device's other bursts.

    Both are precision-weighted means that leave the burst itself out, so it cannot confirm its
    own mistake. `first` and `burst_weight` are for the bursts that were `used` in the first pass.
    """
    count = len(burst_weight)
    entries = np.ones(count, np.float32), (device[used], np.arange(count))
    membership = sparse.csr_array(entries, shape=(device.max() + 1, count))

    def sum_of_others(values: NDArray[np.float32]) -> NDArray[np.float32]:
        total = (membership @ values)[device]
        total[used] -= values
        return total

    gain, gain_variance = first.gain.T
    prior_mean, prior_variance = queries.gain_prior.T
    weight = burst_weight / (gain_variance + GAIN_DRIFT_DB2)
    precision = sum_of_others(weight) + 1 / prior_variance
    mean = (sum_of_others(weight * gain) + prior_mean / prior_variance) / precision
    # Gains may differ by more than their errors, as with a phone in and out of a pocket.
    scatter = sum_of_others(weight * ((gain - mean[used]) ** 2 - gain_variance)) / precision
    variance = 1 / precision + np.maximum(scatter, MIN_GAIN_VARIANCE_DB2)

    cells = scorer.cells
    residual = queries.level_dbm[used] - cells.level_dbm[:, first.cell].T - gain[:, None]
    link_variance = cells.variance_db2[:, first.cell].T + queries.noise_db2[used, None]
    weight = np.nan_to_num(burst_weight[:, None] / (link_variance + residual**2 / OFFSET_DEGREES))
    offset = sum_of_others(weight * np.nan_to_num(residual))
    offset /= sum_of_others(weight) + 1 / OFFSET_VARIANCE_DB2
    heard = queries.heard > 0
    common = (offset * heard).sum(axis=1) / np.maximum(heard.sum(axis=1, dtype=np.float32), 1)
    return queries._replace(
        level_dbm=queries.level_dbm - (offset - common[:, None]),
        gain_prior=np.column_stack([mean + common, variance]),
    )


def _weigh_visits(answers: Answers, device: NDArray[np.int64]) -> NDArray[np.float32]:
    """A device's bursts within one spacing share the map's error there, so they count as one."""
    visit = distinct_rows(np.column_stack([device, answers.position.round()]))[1]
    return (1 / np.bincount(visit)[visit]).astype(np.float32)
