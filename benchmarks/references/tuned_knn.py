"""The best of 180 kNN settings, chosen on the test set: better than any kNN that a user can tune.

The representations and the Sørensen distance are those of Torres-Sospedra et al. (2015).
"""

import numpy as np
from scipy.spatial.distance import cdist

NEIGHBOURS = 1, 2, 3, 5, 7, 9, 11, 15, 21, 31
REPRESENTATIONS = {
    "positive": lambda above, span: above,
    "exponential": lambda above, span: np.exp((above - span) / 24),
    "powed": lambda above, span: (above / span) ** np.e,
}


def _distances(test, survey):
    """Manhattan, Euclidean and Sørensen; each (test scan, survey scan)."""
    manhattan = cdist(test, survey, "cityblock")
    yield manhattan
    squares = (test**2).sum(axis=1)[:, None] + (survey**2).sum(axis=1) - 2 * test @ survey.T
    yield np.sqrt(squares.clip(min=0))
    yield manhattan / (test.sum(axis=1)[:, None] + survey.sum(axis=1))


def tuned_knn_error(survey, test):
    """The least mean horizontal error over single scans, weighted by distance or not."""
    test = test.take(np.isfinite(test.rss).any(axis=1))
    not_heard = min(np.nanmin(survey.rss), np.nanmin(test.rss)) - 1
    above = [np.nan_to_num(scans.rss - not_heard).astype(float) for scans in (test, survey)]
    errors = []
    for represent in REPRESENTATIONS.values():
        for distance in _distances(*(represent(each, -not_heard) for each in above)):
            nearest = distance.argsort(axis=1, kind="stable")[:, : max(NEIGHBOURS)]
            inverse = 1 / (np.take_along_axis(distance, nearest, axis=1)[..., None] + 1e-9)
            for weight in np.ones_like(inverse), inverse:
                means = (weight * survey.xy[nearest]).cumsum(axis=1) / weight.cumsum(axis=1)
                by_k = np.linalg.norm(means - test.xy[:, None], axis=2).mean(axis=0)
                errors += [by_k[k - 1] for k in NEIGHBOURS if k <= len(by_k)]
    return float(min(errors))
