"""A neural network and a tree ensemble, each from single scans to a position and a floor."""

from abc import ABC, abstractmethod
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.utils import check_random_state
from threadpoolctl import threadpool_limits

from doorwave_base.kernels import cores
from doorwave_base.scans import Scans
from localization.estimator import Estimate, Localizer
from localization.methods import NOT_HEARD_DBM
from localization.parameters import Number

MAX_TRAINING_SCANS = 20_000  # the size of UJIIndoorLoc; a longer survey only repeats its points
FEATURE_UNIT_DB = 40.0  # puts readings from -100 to -60 dBm between 0 and 1
BATCH_SIZE = 64
SCANS_AT_ONCE = 6400  # drawn and perturbed together: a few megabytes
LEARNING_RATE = 2e-3
AVERAGED_SHARE = 1 / 3  # the weights are averaged over this last part of training, to settle them


class _ScanRegressor(Localizer, ABC):
    """Regresses the position, and an indicator of each floor. A burst gets its scans' mean."""

    random_state: Any

    @abstractmethod
    def _train(self, features: NDArray[np.float32], targets: NDArray[np.float32], rng: Any) -> Any:
        """A scikit-learn regressor that is fitted to these."""

    def fit_survey(self, survey: Scans) -> None:
        rng = check_random_state(self.random_state)
        self.heard_ = np.isfinite(survey.rss).any(axis=0)
        if len(survey) > MAX_TRAINING_SCANS:
            survey = survey.take(rng.choice(len(survey), MAX_TRAINING_SCANS, replace=False))
        assert survey.xy is not None
        self.centre_ = survey.xy.mean(axis=0)
        self.scale_ = float((survey.xy - self.centre_).std())
        targets = [(survey.xy - self.centre_) / (self.scale_ or 1)]
        self.floors_ = None
        if survey.floor is not None:
            self.floors_ = np.unique(survey.floor)
            targets.append(survey.floor[:, None] == self.floors_)
        stacked = np.hstack(targets, dtype=np.float32)
        # scikit-learn wants a single output as a vector.
        stacked = stacked[:, 0] if stacked.shape[1] == 1 else stacked
        self.model_ = self._train(self._features(survey), stacked, rng)

    def locate_bursts(self, scans: Scans) -> Estimate:
        outputs = self.model_.predict(self._features(scans)).reshape(len(scans), -1).astype(float)
        outputs[~np.isfinite(scans.rss[:, self.heard_]).any(axis=1)] = np.nan
        means = pd.DataFrame(outputs).groupby(scans.burst).mean().to_numpy()
        position, votes = np.hsplit(means, [len(self.centre_)])
        xy = self.centre_ + self.scale_ * position
        if self.floors_ is None:
            return Estimate(xy)
        floor = np.where(np.isnan(xy[:, 0]), np.nan, self.floors_[votes.argmax(axis=1)])
        return Estimate(xy, floor)

    def _features(self, scans: Scans) -> NDArray[np.float32]:
        """0 is not heard, and so is an access point that the survey never heard."""
        above = np.fmax(scans.rss - np.float32(NOT_HEARD_DBM), 0)
        return above * self.heard_ / np.float32(FEATURE_UNIT_DB)


class NeuralNetwork(_ScanRegressor):
    """A multilayer perceptron, trained on survey scans with random misses, noise and gain.

    Parameters
    ----------
    hidden : tuple of int
        The widths of its hidden layers.
    steps : int
        Steps of Adam, on 64 scans each, whatever the size of the survey.
    miss_rate : float
        The share of readings that are hidden, in half of the training scans.
    noise_db : float
        Standard deviation of the noise added to each reading, and of the gain added to each scan.
    random_state : int, optional
    """

    _rules = Number("steps", 1, whole=True), Number("miss_rate", 0, 1), Number("noise_db", 0)

    def __init__(
        self,
        hidden: tuple[int, ...] = (128, 128),
        *,
        steps: int = 3000,
        miss_rate: float = 0.3,
        noise_db: float = 3.0,
        random_state: int | None = 0,
    ) -> None:
        self.hidden = hidden
        self.steps = steps
        self.miss_rate = miss_rate
        self.noise_db = noise_db
        self.random_state = random_state

    def _train(self, features: NDArray[np.float32], targets: NDArray[np.float32], rng: Any) -> Any:
        network = MLPRegressor(hidden_layer_sizes=self.hidden, batch_size=BATCH_SIZE, shuffle=False)
        network.set_params(random_state=rng, learning_rate_init=LEARNING_RATE)
        total, snapshots = self.steps * BATCH_SIZE, []
        # On matrices this small, BLAS threads mostly wait for each other, and on a busy machine
        # they make training many times slower.
        with threadpool_limits(1, "blas"):
            for done in range(0, total, SCANS_AT_ONCE):
                rows = rng.randint(len(features), size=min(SCANS_AT_ONCE, total - done))
                network.partial_fit(self._perturbed(features[rows], rng), targets[rows])
                if done + len(rows) > (1 - AVERAGED_SHARE) * total:
                    snapshots.append(deepcopy([*network.coefs_, *network.intercepts_]))
        for layer, weights in enumerate([*network.coefs_, *network.intercepts_]):
            weights[:] = np.mean([snapshot[layer] for snapshot in snapshots], axis=0)
        return network

    def _perturbed(self, features: NDArray[np.float32], rng: Any) -> NDArray[np.float32]:
        scan, ap = np.nonzero(features)
        noise = rng.standard_normal(len(scan)) + rng.standard_normal(len(features))[scan]
        levels = features[scan, ap] + noise * self.noise_db / FEATURE_UNIT_DB
        miss_rate = self.miss_rate * (rng.random(len(features)) < 0.5)  # some sites miss nothing
        features[scan, ap] = levels.clip(0) * (rng.random(len(scan)) >= miss_rate[scan])
        return features


class ExtraTrees(_ScanRegressor):
    """Extremely randomized trees, as scikit-learn grows them.

    Parameters
    ----------
    trees : int
        The number of trees.
    max_features : float
        Share of the access points that each split chooses among. A third is usual in regression.
    random_state : int, optional
    """

    _rules = Number("trees", 1, whole=True), Number("max_features", 1e-6, 1)

    def __init__(
        self, trees: int = 100, *, max_features: float = 1 / 3, random_state: int | None = 0
    ) -> None:
        self.trees = trees
        self.max_features = max_features
        self.random_state = random_state

    def _train(self, features: NDArray[np.float32], targets: NDArray[np.float32], rng: Any) -> Any:
        share = float(self.max_features)  # scikit-learn would take the integer 1 for a count
        forest = ExtraTreesRegressor(
            self.trees, max_features=share, random_state=rng, n_jobs=cores()
        )
        forest.fit(np.asfortranarray(features), targets)
        return forest.set_params(n_jobs=1)  # threads would add the trees' answers in any order
