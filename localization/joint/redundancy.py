"""A weight for each access point, so that the several names of one radio count once."""

import numpy as np
from numpy.typing import NDArray

from localization.joint.fingerprints import Fingerprints
from localization.joint.neighbours import smoother

NOT_HEARD_BELOW_SENSITIVITY_DB = 5  # the level that stands in for not heard
NEIGHBOURHOOD = 0.6, 24  # width in spacings, and reference points averaged
CORRELATION_POWER = 4  # keeps the 0.9 of a shared channel, and loses the 0.3 of a shared wall
HALF_TRUST_POINTS = 20  # among so few reference points, a high correlation is often chance


def ap_weights(survey: Fingerprints, sensitivity_dbm: float) -> NDArray[np.float32]:
    """One over the number of access points whose local fading is the same as this one's."""
    margin = np.nan_to_num(survey.level_dbm - sensitivity_dbm + NOT_HEARD_BELOW_SENSITIVITY_DB)
    strength = margin * survey.heard_count / survey.scan_count[:, None]
    around = smoother(survey.position, survey.position, *NEIGHBOURHOOD, leave_one_out=True)
    fading = strength - around @ strength
    fading /= np.sqrt((fading**2).sum(axis=0) + 1e-9)
    sameness = (fading.T @ fading).clip(0, 1) ** CORRELATION_POWER
    sameness *= len(survey) / (len(survey) + HALF_TRUST_POINTS)
    np.fill_diagonal(sameness, 1)
    weight = 1 / sameness.sum(axis=1)
    return weight / np.average(weight, weights=survey.heard.sum(axis=0))
