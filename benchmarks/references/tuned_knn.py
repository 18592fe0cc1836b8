"""The best of 180 kNN settings, chosen on the test set: better than any kNN that a user can tune.

The representations and the Sørensen distance are those of Torres-Sospedra et al. (2015).
"""

import numpy as np

NEIGHBOURS = 1, 2, 3, 5, 7, 9, 11, 15, 21, 31
REPRESENTATIONS = {
    "positive": lambda above, span: above,
    "exponential": lambda above, span: np.exp((above - span) / 24),
    "powed": lambda above, span: (above / span) ** np.e,
}


def _distances(test, survey):
    """Manhattan, Euclidean and Sørensen; each (test scan, survey scan)."""
    # |a - b| = a + b - 2 min(a, b), and the minimum is zero unless the test scan heard it.
    least = min(test.min(), survey.min())
    columns = np.ascontiguousarray(survey.T - least)
    shared = [np.minimum(columns[row > 0], row[row > 0, None]).sum(axis=0) for row in test - least]
    manhattan = (test - least).sum(axis=1)[:, None] + columns.sum(axis=0) - 2 * np.array(shared)
    manhattan = manhattan.clip(min=0)
    yield manhattan
    squares = (test**2).sum(axis=1)[:, None] + (survey**2).sum(axis=1) - 2 * test @ survey.T
    yield np.sqrt(squares.clip(min=0))
    yield manhattan / (test.sum(axis=1)[:, None] + survey.sum(axis=1))


def tuned_knn_error(survey, test):
    """The least mean horizontal error over single scans, weighted by distance or not."""
    surveyed = np.isfinite(survey.rss).any(axis=0)  # no method can place a scan that heard none
    test = test.take(np.isfinite(test.rss[:, surveyed]).any(axis=1))
    not_heard = min(np.nanmin(survey.rss), np.nanmin(test.rss)) - 1
    above = [np.nan_to_num(scans.rss - not_heard).astype(float) for scans in (test, survey)]
    errors = []
    for represent in REPRESENTATIONS.values():
        for distance in _distances(*(represent(each, -not_heard) for each in above)):
            distance = distance + 1e-13 * np.arange(len(survey))  # of equals, the first row wins
            ranks = np.arange(min(max(NEIGHBOURS), len(survey)))
            nearest = distance.argpartition(ranks[-1], axis=1)[:, ranks]
            order = np.take_along_axis(distance, nearest, axis=1).argsort(axis=1)
            nearest = np.take_along_axis(nearest, order, axis=1)
            inverse = 1 / (np.take_along_axis(distance, nearest, axis=1)[..., None] + 1e-9)
            for weight in np.ones_like(inverse), inverse:
                means = (weight * survey.xy[nearest]).cumsum(axis=1) / weight.cumsum(axis=1)
                by_k = np.linalg.norm(means - test.xy[:, None], axis=2).mean(axis=0)
                errors += [by_k[k - 1] for k in NEIGHBOURS if k <= len(by_k)]
    return float(min(errors))
