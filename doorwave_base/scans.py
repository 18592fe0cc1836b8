"""A scan table in memory."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from doorwave_base.errors import InputError
from doorwave_base.names import find_names


@dataclass(frozen=True)
class Scans:
    """Readings, and whichever labels came with them. Every array has one row per scan."""

    rss: NDArray[np.float32]
    """(scan, access point) in dBm; NaN is not heard."""
    access_points: tuple[str, ...]
    xy: NDArray[np.float64] | None = None
    z: NDArray[np.float64] | None = None
    floor: NDArray[np.int64] | None = None
    time: NDArray[np.float64] | None = None
    """In seconds."""
    device: NDArray[Any] | None = None
    burst: NDArray[Any] | None = None
    """Scans with equal labels were taken together, at one spot."""
    door_open: NDArray[np.bool_] | None = None
    """(scan, door)."""
    doors: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.rss)

    def take(self, rows: NDArray[Any] | slice) -> Self:
        """Some of the scans, with their labels."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        taken: dict[str, Any] = {k: v[rows] for k, v in values.items() if isinstance(v, np.ndarray)}
        return replace(self, **taken)

    def heard_by(self, access_points: tuple[str, ...]) -> Self:
        """The same scans with these columns. An access point that they lack is not heard."""
        source = find_names(access_points, self.access_points)
        if (source < 0).all():
            raise InputError(
                f"no access point in common: one table has {', '.join(access_points[:3])}, "
                f"the other {', '.join(self.access_points[:3])}"
            )
        rss = np.where(source >= 0, self.rss[:, source], np.float32(np.nan))
        return replace(self, rss=rss, access_points=access_points)
