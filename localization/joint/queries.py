"""What the scoring kernel is asked, and what it answers."""

from typing import NamedTuple, Self

import numpy as np
from numpy import float32 as f32
from numpy.typing import ArrayLike, NDArray

from localization.joint.cell_map import Floats


class Queries(NamedTuple):
    """One row per burst."""

    level_dbm: Floats
    """(burst, access point); NaN is not heard."""
    heard: Floats
    """(burst, access point): the share of its scans that heard it."""
    noise_db2: Floats
    """Variance of its levels."""
    exponent: Floats
    """Of its likelihood; below 1 because the links' errors are not independent."""
    detection_weight: Floats
    similarity_weight: Floats
    skew: Floats
    """A reading above its level counts as this much further off, and one below as so much less."""
    degrees: Floats
    """Of freedom, of the Student t."""
    gain_prior: Floats
    """(burst, 2): centre and squared scale."""
    open_probability: Floats
    """(burst, door)"""


class Answers(NamedTuple):
    """One row per burst, which sums up its posterior."""

    position: Floats
    spread: Floats
    """Mean distance from `position`."""
    misfit: Floats
    """The readings' mean square residual in the most probable cell, over what the map expects."""
    gain: Floats
    """(burst, 2): mean and variance."""
    open_probability: Floats
    cell: NDArray[np.int64]
    """The most probable."""
    at_reference_point: Floats
    """The probability of that."""
    trials: Floats
    """(burst, trial, 4): a further likelihood exponent, and the x, y and spread that it gives."""

    @classmethod
    def blank(cls, queries: Queries, trial_exponents: ArrayLike = ()) -> Self:
        count = len(queries.heard)
        trials = np.zeros((count, np.size(trial_exponents), 4), f32)
        trials[..., 0] = trial_exponents
        return cls(
            position=np.zeros((count, 3), f32),
            spread=np.zeros(count, f32),
            misfit=np.ones(count, f32),
            gain=np.zeros((count, 2), f32),
            open_probability=queries.open_probability.copy(),
            cell=np.zeros(count, np.int64),
            at_reference_point=np.zeros(count, f32),
            trials=trials,
        )
