"""What a survey's positions show by themselves: stray rows, storeys, and a map projection."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MIN_STRAY_DISTANCE_M = 20.0  # the far end of a corridor is no stray, however small the survey
STRAY_SPREADS = 4.0  # interquartile diagonals, which is about twice a building's own diagonal
MIN_SITE_POSITIONS = 4  # this many distinct positions together are a site, and no slip of the hand
MIN_STOREY_M = 2.0  # no storey is lower, and devices on one floor are closer in height
HEIGHT_BIN_M = 0.25
MIN_LEVEL_SHARE = 0.15  # of the fullest height bin; emptier bins between storeys are stairs
MAX_ROWS_JUDGED = 100_000  # enough for quartiles
WGS84 = 4326


def stray_rows(xy: Floats) -> NDArray[np.bool_]:
    """The rows whose position lies alone, far from all others: a typo, or 0,0 for "unknown"."""
    sample = xy[:: len(xy) // MAX_ROWS_JUDGED + 1]
    low, centre, high = np.quantile(sample, [0.25, 0.5, 0.75], axis=0, method="nearest")
    reach = max(STRAY_SPREADS * float(np.linalg.norm(high - low)), MIN_STRAY_DISTANCE_M)
    is_far = np.hypot(xy[:, 0] - centre[0], xy[:, 1] - centre[1]) > reach
    if not is_far.any():
        return is_far

    from scipy.spatial import KDTree

    distinct = np.unique(xy, axis=0)
    if len(distinct) < 2 * MIN_SITE_POSITIONS:  # too few to say which of them belong
        return np.zeros(len(xy), bool)
    distance = KDTree(distinct).query(xy[is_far], [MIN_SITE_POSITIONS])[0][:, 0]
    is_far[is_far] = distance > reach
    return is_far


def storey_heights(z: Floats) -> Floats:
    """The typical z on each storey, lowest first. Storeys are the gaps between heights."""
    bins, counts = np.unique(np.round(z / HEIGHT_BIN_M) * HEIGHT_BIN_M, return_counts=True)
    heights = []
    for connected in _split_at_gaps(np.arange(len(bins)), bins):
        is_level = counts[connected] >= MIN_LEVEL_SHARE * counts[connected].max()
        for storey in _split_at_gaps(connected[is_level], bins):
            heights.append(np.average(bins[storey], weights=counts[storey]))
    return np.array(heights)


def _split_at_gaps(index: NDArray[np.intp], heights: Floats) -> list[NDArray[np.intp]]:
    return np.split(index, np.flatnonzero(np.diff(heights[index]) >= MIN_STOREY_M) + 1)


def nearest_storey(z: Floats, heights: Floats) -> NDArray[np.int64]:
    """Which of the ascending `heights` each z is closest to."""
    return np.searchsorted((heights[1:] + heights[:-1]) / 2, z).astype(np.int64)


def utm_epsg(longitude: float, latitude: float) -> int:
    """The EPSG code of the UTM zone that holds a place. Its metres are true to 0.1 %."""
    zone = int((longitude + 180) % 360 // 6) + 1
    return (32600 if latitude >= 0 else 32700) + zone


def reproject(xy: Floats, source_epsg: int, target_epsg: int) -> Floats:
    """Positions in another system. In `WGS84` they are (longitude, latitude)."""
    import pyproj

    transformer = pyproj.Transformer.from_crs(source_epsg, target_epsg, always_xy=True)
    x, y = transformer.transform(xy[:, 0].tolist(), xy[:, 1].tolist())
    return np.column_stack([x, y])
