"""RSSD-CS: signal strength differences and compressive sensing, and RSS-CS without the former."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doorwave_base.scans import Scans
from localization.estimator import Estimate, Localizer
from localization.papers.fingerprints import (
    MISSING_DBM,
    SUMMARIES,
    Floats,
    Indices,
    levels,
    variances,
)
from localization.papers.matching import (
    ReferencePoints,
    Weights,
    bursts,
    in_blocks,
    nearest,
    squared_distances,
    strongest_first,
)
from localization.papers.recovery import (
    minimize_l1,
    minimize_l1_within,
    nearest_mixture,
    noise_bound,
    orthogonalize,
)
from localization.parameters import Number, OneOf
from localization.points import evenly_spaced

MAX_CLUSTERED_POINTS = 1000
"""Clustering is quadratic, so past this many points an even sample picks the exemplars."""


def similarities(online: NDArray[Any], fingerprints: NDArray[Any]) -> Floats:
    """Equation 8: minus the squared distance, (row of `online`, row of `fingerprints`)."""
    return -squared_distances(fingerprints, online)


def cluster(fingerprints: NDArray[Any], alpha: float = 1.0) -> tuple[Indices, Indices]:
    """IFCM, equations 9 to 12, which is affinity propagation: exemplars, and each point's cluster.

    A larger `alpha` gives fewer clusters. If no exemplar emerges, all points form one cluster.
    """
    from sklearn.cluster import affinity_propagation

    sample = evenly_spaced(len(fingerprints), MAX_CLUSTERED_POINTS)
    similarity = similarities(fingerprints[sample], fingerprints[sample])
    others = similarity[np.triu_indices(len(sample), 1)]
    found: Any = []
    if others.size and np.ptp(others) > 0:
        with warnings.catch_warnings():
            # Exemplars that have not settled still cover the points, which is all that is needed.
            warnings.filterwarnings("ignore", "Affinity propagation did not converge")
            found, _ = affinity_propagation(
                similarity,
                preference=alpha * np.median(others),
                damping=0.7,  # above scikit-learn's 0.5, against oscillation
                max_iter=1000,
                convergence_iter=50,
                random_state=0,
            )
    exemplars = sample[found if len(found) else [similarity.sum(axis=1).argmax()]]
    labels = similarities(fingerprints, fingerprints[exemplars]).argmax(axis=1)
    labels[exemplars] = np.arange(len(exemplars))
    return exemplars, labels


def matching_clusters(similarity: Floats, beta: float = 0.4) -> NDArray[np.bool_]:
    """Equations 14 and 15, from similarities (query, exemplar). The best cluster always passes."""
    best, worst = similarity.max(axis=1, keepdims=True), similarity.min(axis=1, keepdims=True)
    return similarity >= best + beta * worst


def differences(selected: NDArray[Any]) -> Floats:
    """Equations 19 and 21: each row less the first, which is the strongest online access point."""
    return np.subtract(selected[1:], selected[0], dtype=float)


def above_threshold(theta: Floats, threshold: float = 0.1) -> Indices:
    """Equation 26, with sigma as a share of the largest entry. Empty if none is positive."""
    return (theta > max(threshold * theta.max(), 0)).nonzero()[0]


class RSSDCS(Localizer):
    """Match clusters coarsely, then recover a sparse indicator of position from RSS differences.

    Parameters
    ----------
    strongest : int
        How many of the strongest heard access points are used: the paper's M.
    recovery : {"l1", "l1-bounded", "nonneg"}
        `l1` is the paper's equation 25 as an equality. `l1-bounded` allows it the noise that the
        survey's variances show. `nonneg` is least squares over mixtures of reference points,
        which is not in the paper.
    alpha : float
        The clustering's preference, as a multiple of the median similarity.
    beta : float
        How far below the best cluster's similarity a cluster still matches.
    threshold : float
        Entries of the indicator under this share of the largest get no weight.
    coarse : {"raw", "centred"}
        `raw` matches clusters on RSS, as printed. `centred` first takes the device gain out.
    fingerprint : {"level", "mean", "median", "rpca"}
        How the scans of a reference point or a burst are summarized.
    missing_dbm : float
        The level of an access point that was not heard.

    Examples
    --------
    >>> survey, test = dw.read_scans("survey.csv"), dw.read_scans("test.csv")
    >>> xy = dw.RSSDCS(strongest=6).fit(survey.rss, survey.xy).predict(test.rss)
    """

    _differences = True
    # Fitting never reads these.
    _query_parameters = ("strongest", "recovery", "beta", "threshold", "coarse")
    _rules = (
        Number("strongest", 1, whole=True),
        OneOf("recovery", ("l1", "l1-bounded", "nonneg")),
        Number("alpha", 0, 1e6),
        Number("beta", 0, 1e6),
        Number("threshold", 0, 0.999),
        OneOf("coarse", ("raw", "centred")),
        OneOf("fingerprint", tuple(SUMMARIES)),
        Number("missing_dbm", -200, 0),
    )

    def __init__(
        self,
        strongest: int = 10,
        *,
        recovery: str = "l1",
        alpha: float = 1.0,
        beta: float = 0.4,
        threshold: float = 0.1,
        coarse: str = "raw",
        fingerprint: str = "level",
        missing_dbm: float = MISSING_DBM,
    ) -> None:
        self.strongest = strongest
        self.recovery = recovery
        self.alpha = alpha
        self.beta = beta
        self.threshold = threshold
        self.coarse = coarse
        self.fingerprint = fingerprint
        self.missing_dbm = missing_dbm

    def fit_survey(self, survey: Scans) -> None:
        self.points_, point = ReferencePoints.of(survey)
        self.fingerprints_ = SUMMARIES[self.fingerprint](survey.rss, point, self.missing_dbm)
        self.variances_ = variances(survey.rss, point)
        self.exemplars_, self.labels_ = cluster(self.fingerprints_, self.alpha)

    def locate_bursts(self, scans: Scans) -> Estimate:
        online = SUMMARIES[self.fingerprint](scans.rss, bursts(scans), self.missing_dbm)
        heard = self.points_.heard(scans)
        weights = in_blocks(
            lambda block: self._weigh(online[block].astype(float), heard[block]),
            len(online),
            len(self.points_),
        )
        return self.points_.estimate(weights, scans)

    def _weigh(self, online: Floats, heard: NDArray[np.bool_]) -> Weights:
        pair = [online, self.fingerprints_[self.exemplars_].astype(float)]
        if self.coarse == "centred":
            pair = [level - level.mean(axis=1, keepdims=True) for level in pair]
        matched = matching_clusters(similarities(*pair), self.beta)[:, self.labels_]
        order, counts = strongest_first(online, heard), heard.sum(axis=1).clip(1, self.strongest)
        by_ap, noise = self.fingerprints_.T, self.variances_.mean(axis=0)
        points, weights = [], []
        for level, in_match, aps, count in zip(online, matched, order, counts, strict=True):
            members, aps = in_match.nonzero()[0], aps[:count]
            chosen, weight = self._fine(by_ap[aps].take(members, axis=1), level[aps], noise[aps])
            points.append(members[chosen])
            weights.append(weight)
        layout = np.concatenate(weights), np.concatenate(points), np.cumsum([0, *map(len, points)])
        return Weights(layout, shape=matched.shape)

    def _fine(
        self, sensing: NDArray[Any], measured: Floats, variance: NDArray[Any]
    ) -> tuple[Indices, Floats]:
        """Equations 17 to 26 for one query; failing that, the nearest reference point."""
        is_differenced = self._differences and len(measured) > 1
        if is_differenced:
            sensing, measured = differences(sensing), differences(measured)
        if self.recovery == "nonneg":
            theta = nearest_mixture(sensing, measured)
        elif self.recovery == "l1":
            theta = minimize_l1(*orthogonalize(sensing, measured))
        else:
            # The strongest access point's noise is in every difference.
            covariance = (
                np.diag(variance[1:]) + variance[0] if is_differenced else np.diag(variance)
            )
            basis, target = orthogonalize(sensing, measured)
            theta = minimize_l1_within(basis, target, noise_bound(sensing, basis, covariance))
        if len(chosen := above_threshold(theta, self.threshold)):
            return chosen, theta[chosen]
        return np.square(sensing.T - measured).sum(axis=1).argmin(keepdims=True), np.ones(1)


class RSSCS(RSSDCS):
    """The same pipeline on RSS itself, without differences. Parameters as for `RSSDCS`."""

    _differences = False


class RSSDKNN(Localizer):
    """The paper's baseline: plain KNN on the differences that RSSD-CS uses (its section 4.2).

    Parameters
    ----------
    k : int
        How many neighbours.
    strongest : int
        How many of the strongest heard access points are used.
    differences : bool
        Whether to take each less the strongest. Without, it is the paper's KNN on RSS.
    """

    _rules = (
        Number("k", 1, whole=True),
        Number("strongest", 1, whole=True),
        OneOf("differences", (True, False)),
    )

    def __init__(self, k: int = 3, *, strongest: int = 10, differences: bool = True) -> None:
        self.k = k
        self.strongest = strongest
        self.differences = differences

    def fit_survey(self, survey: Scans) -> None:
        self.points_, point = ReferencePoints.of(survey)
        self.fingerprints_ = levels(survey.rss, point)

    def locate_bursts(self, scans: Scans) -> Estimate:
        online, heard = levels(scans.rss, bursts(scans)), self.points_.heard(scans)
        aps = strongest_first(online, heard)[:, : self.strongest]

        def weigh(block: slice) -> Weights:
            level = np.take_along_axis(online[block], aps[block], axis=1)
            is_heard = np.take_along_axis(heard[block], aps[block], axis=1)
            gaps = self.fingerprints_.T[aps[block]] - level[..., None]  # (query, ap, point)
            if self.differences:  # one access point alone has no difference, and stays as it is
                gaps -= gaps[:, :1] * (is_heard.sum(axis=1) > 1)[:, None, None]
            squares = np.einsum("qa,qap->qp", is_heard, gaps**2)
            return nearest(squares, self.k, weighted=False)

        weights = in_blocks(weigh, len(online), len(self.points_) * aps.shape[1])
        return self.points_.estimate(weights, scans)
