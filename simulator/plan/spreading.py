"""Choosing a few points that are spread evenly over many."""

import numpy as np
from numpy.typing import NDArray


def farthest_points(points: NDArray[np.float64], count: int, first: int = 0) -> list[int]:
    """Indices by farthest-point sampling: after `first`, each is the farthest from those before.

    A larger `count` only extends the list.
    """
    chosen = [first]
    distance = np.full(len(points), np.inf)
    while len(chosen) < count:
        distance = np.minimum(distance, np.linalg.norm(points - points[chosen[-1]], axis=1))
        distance[chosen[-1]] = -1  # never again, even where points coincide
        chosen.append(int(distance.argmax()))
    return chosen[:count]
