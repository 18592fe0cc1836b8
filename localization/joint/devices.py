"""A device keeps its gain, so each of its bursts can learn it from all the others."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import logit

from localization.joint.likelihood import Answers, Queries
from localization.joint.scoring import Scorer

LINK_VARIANCE = 3.0  # dB^2, of a device's own offset to each access point
MIN_GAIN_VARIANCE = 0.2


def pool(scorer: Scorer, queries: Queries, device: NDArray[np.int64]) -> tuple[Scorer, Queries]:
    """Answer once, and return the scorer and queries for a second pass that has learnt from it."""
    first = scorer.answer(queries)
    revisit = first.revisit[queries.heard.any(axis=1)]
    return _with_revisits(scorer, revisit), _with_offsets(scorer, queries, first, device)


def _with_revisits(scorer: Scorer, revisit: NDArray[np.float32]) -> Scorer:
    """Learn what share of the bursts were taken at survey spots, by expectation maximization."""
    grid = scorer.grid
    prior = np.exp(grid.log_prior)
    usual = float(prior @ grid.at_spot / prior.sum())
    if not usual:
        return scorer
    at, between = revisit.clip(0, 1) / usual, (1 - revisit).clip(0, 1) / (1 - usual)
    share = usual
    for _ in range(30):
        visits = share * at / (share * at + (1 - share) * between)
        share = (float(visits.sum()) + 10 * usual) / (len(revisit) + 10)
    shift = np.float32(logit(share) - logit(usual))
    return scorer._replace(grid=grid._replace(log_prior=grid.log_prior + shift * grid.at_spot))


def _with_offsets(
    scorer: Scorer, queries: Queries, first: Answers, device: NDArray[np.int64]
) -> Queries:
    """Each query is told the gain, and the offset to each access point, of its device's others."""
    count = len(device)
    say = _say(first, device) * queries.heard.any(axis=1)
    member = sparse.csr_array((np.ones(count, np.float32), (device, np.arange(count))))

    def others(values: NDArray[np.float32]) -> NDArray[np.float32]:
        return (member @ values)[device] - values

    gain, doubt = first.gain.T
    centre, scale2 = queries.gain.T
    weight = say / (doubt + 1)
    precision = others(weight) + 1 / scale2
    mean = (others(weight * gain) + centre / scale2) / precision
    # Where gains differ by more than their errors, as with a phone in and out of a pocket.
    excess = others(weight * ((gain - mean) ** 2 - doubt)) / precision
    scale2 = 1 / precision + np.maximum(excess, MIN_GAIN_VARIANCE)

    grid = scorer.grid
    error = queries.level - grid.level[:, first.cell].T - gain[:, None]
    variance = grid.variance[:, first.cell].T + queries.noise[:, None]
    weight = np.nan_to_num(say[:, None] / (variance + error**2 / 4))
    offset = others(weight * np.nan_to_num(error)) / (others(weight) + 1 / LINK_VARIANCE)
    heard = queries.heard > 0
    common = (offset * heard).sum(axis=1) / np.maximum(heard.sum(axis=1, dtype=np.float32), 1)
    offset, mean = offset - common[:, None], mean + common
    return queries._replace(level=queries.level - offset, gain=np.column_stack([mean, scale2]))


def _say(answers: Answers, device: NDArray[np.int64]) -> NDArray[np.float32]:
    """Bursts from one place share the map's error there, and so share one vote."""
    visits = np.column_stack([device, answers.place.round()])
    _, visit, repeats = np.unique(visits, axis=0, return_inverse=True, return_counts=True)
    return (1 / repeats[visit]).astype(np.float32)
