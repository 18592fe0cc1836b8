"""A survey's reference points, and even samples of them."""

import numpy as np
from numpy.typing import NDArray

from doorwave_base.arrays import distinct_rows
from doorwave_base.scans import Scans


def number_points(survey: Scans) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first scan at each distinct position and floor, and each scan's point as 0, 1, ..."""
    assert survey.xy is not None
    floor = np.zeros(len(survey)) if survey.floor is None else survey.floor
    return distinct_rows(np.column_stack([survey.xy, floor]))


def evenly_spaced(count: int, wanted: int) -> NDArray[np.intp]:
    """`wanted` evenly spaced indices below `count`, or all of them if there are fewer."""
    return np.linspace(0, count - 1, min(count, wanted)).round().astype(np.intp)
