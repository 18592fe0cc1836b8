"""MF-NB: multi-fingerprint localization with a naive Bayes choice of door state."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from doorwave_base.errors import InputError
from doorwave_base.kernels import blocks
from doorwave_base.scans import Scans
from localization.estimator import Estimate, Localizer
from localization.papers import states as stage
from localization.papers.fingerprints import BLOCK_VALUES, MISSING_DBM, SUMMARIES, Floats, Indices
from localization.papers.matching import ReferencePoints, Weights, bursts, in_groups, neighbours
from localization.papers.reconstructions import largest_group, stable_access_points, tori
from localization.parameters import Number, OneOf

MAX_SCORED_AT_ONCE = 8192  # fingerprints in one matrix product, which then stay in the cache
COPY_PENALTY = 1e-6  # in log likelihood, so that a copied database never ties with its original


class MFNB(Localizer):
    """Denoise by RPCA, keep a database per door state, pick one by naive Bayes, and match in it.

    The states come from `fit(..., door_open=...)`; without labels there is a single database.

    Parameters
    ----------
    k : int
        The number of neighbours, for the `wknn` and `knn` matchers.
    classifier : {"printed", "mixture", "true-state"}
        How the door state is chosen. `printed` is the paper's equation 23, which pools all
        reference points. `mixture` sums a likelihood over them. `true-state` is told the door
        state, which shows what a perfect classifier would give.
    matcher : {"wknn", "knn", "fcloc-like", "tiloc-like"}
        How a query is matched within the chosen database.
    fingerprint : {"rpca", "median", "level", "mean"}
        How the scans of a reference point or a burst are summarized.
    states : {"seen", "all"}
        `all` builds the paper's 2^H databases, and `seen` those that the survey saw. If all
        points saw the same states, both give the same answers: the others are only copies.
    noise_db : float
        The standard deviation in the mixture's likelihood.
    missing_dbm : float
        The level of an access point that was not heard.
    max_bytes, max_seconds : float
        The budget for building the databases. If they are projected to pass it, `fit` raises
        `TooManyStates`, with the projection, before it starts.

    Attributes
    ----------
    states_ : ndarray of shape (state, door)
    databases_ : ndarray of shape (state, reference point, access point)
        Fingerprints in dBm.

    Examples
    --------
    >>> survey, test = dw.read_scans("survey.csv"), dw.read_scans("test.csv")
    >>> model = dw.MFNB().fit(survey.rss, survey.xy, door_open=survey.door_open)
    >>> xy = model.locate(test.rss, burst=test.burst).xy
    """

    _query_parameters = ("k", "classifier", "matcher", "noise_db")  # fitting never reads these
    _rules = (
        Number("k", 1, whole=True),
        OneOf("classifier", ("printed", "mixture", "true-state")),
        OneOf("matcher", ("wknn", "knn", "fcloc-like", "tiloc-like")),
        OneOf("fingerprint", tuple(SUMMARIES)),
        OneOf("states", ("seen", "all")),
        Number("noise_db", 0.1),
        Number("missing_dbm", -200, 0),
        Number("max_bytes", 0),
        Number("max_seconds", 0),
    )

    def __init__(
        self,
        k: int = 3,
        *,
        classifier: str = "printed",
        matcher: str = "wknn",
        fingerprint: str = "rpca",
        states: str = "seen",
        noise_db: float = 3.0,
        missing_dbm: float = MISSING_DBM,
        max_bytes: float = 1e9,
        max_seconds: float = 120.0,
    ) -> None:
        self.k = k
        self.classifier = classifier
        self.matcher = matcher
        self.fingerprint = fingerprint
        self.states = states
        self.noise_db = noise_db
        self.missing_dbm = missing_dbm
        self.max_bytes = max_bytes
        self.max_seconds = max_seconds

    @property
    def uses_true_state(self) -> bool:
        return self.classifier == "true-state"

    def fit_survey(self, survey: Scans) -> None:
        self.points_, point = ReferencePoints.of(survey)
        door_open = (
            np.zeros((len(survey), 0), bool) if survey.door_open is None else survey.door_open
        )
        seen, state = stage.seen_states(door_open)
        doors, points, aps = seen.shape[1], len(self.points_), survey.rss.shape[1]
        count = 2**doors if self.states == "all" else len(seen)
        stage.check_budget(count, seen, points, aps, self.max_bytes, self.max_seconds)

        pairs, pair = np.unique(point * len(seen) + state, return_inverse=True)
        fingerprints = SUMMARIES[self.fingerprint](survey.rss, pair, self.missing_dbm)
        row = np.full((points, len(seen)), -1)
        row.flat[pairs] = np.arange(len(pairs))
        self.states_ = stage.all_states(doors) if self.states == "all" else seen
        self.surveyed_ = np.full(count, count == len(seen))
        if count > len(seen):  # a state's place among all is its doors read as a binary number
            self.surveyed_[seen @ 2 ** np.arange(doors)[::-1]] = True
        self.databases_ = stage.build_databases(self.states_, seen, row, fingerprints)
        self.means_, self.variances_ = stage.state_statistics(self.databases_)

    def locate_bursts(self, scans: Scans) -> Estimate:
        online = SUMMARIES[self.fingerprint](scans.rss, bursts(scans), self.missing_dbm)
        state = self._told_state(scans) if self.uses_true_state else self._likeliest_state(online)
        stable = stable_access_points(scans, online) if self.matcher.endswith("-like") else None

        def weigh(state: int, rows: Indices) -> Weights:
            database = self.databases_[state]
            if stable is None:
                return neighbours(database, online[rows], self.k, weighted=self.matcher == "wknn")
            if self.matcher == "fcloc-like":
                return largest_group(database, online[rows], stable[rows], self.points_)
            return tori(database, online[rows], stable[rows])

        doors = self.states_[state] if self.states_.size else None
        return self.points_.estimate(in_groups(weigh, state), scans, door_probability=doors)

    def _told_state(self, scans: Scans) -> Indices:
        """The database for each door's state in most of a burst's scans; a tie is open."""
        doors, burst = self.states_.shape[1], bursts(scans)
        if not doors:
            return np.zeros(burst.max() + 1, np.intp)
        if scans.door_open is None or scans.door_open.shape[1] != doors:
            raise InputError(
                f"the true-state classifier must be told all {doors} doors with each scan: "
                "give the scans door:NAME columns, or pass `door_open`"
            )
        told = np.column_stack([np.bincount(burst, door - 0.5) >= 0 for door in scans.door_open.T])
        surveyed = np.flatnonzero(self.surveyed_)
        return surveyed[stage.closest_state(told, self.states_[surveyed])]

    def _likeliest_state(self, online: NDArray[Any]) -> Indices:
        """Score every database, for a block of databases and a block of queries at a time."""
        state, best = np.zeros(len(online), np.intp), np.full(len(online), -np.inf)
        if len(self.states_) == 1:
            return state
        rows_per_state = len(self.points_) if self.classifier == "mixture" else 1
        for held in blocks(len(self.states_), MAX_SCORED_AT_ONCE // rows_per_state):
            rows = rows_per_state * (held.stop - held.start)
            for block in blocks(len(online), BLOCK_VALUES // (2 * rows)):
                scores = self._scores(online[block], held) - COPY_PENALTY * ~self.surveyed_[held]
                better = scores.max(axis=1) > best[block]
                state[block][better] = held.start + scores.argmax(axis=1)[better]
                best[block][better] = scores.max(axis=1)[better]
        return state

    def _scores(self, online: NDArray[Any], held: slice) -> Floats:
        if self.classifier == "mixture":
            return stage.mixture_scores(online, self.databases_[held], self.noise_db)
        return stage.naive_bayes_scores(online, self.means_[held], self.variances_[held])
