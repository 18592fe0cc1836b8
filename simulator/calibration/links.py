"""A survey reduced to links: what one device heard of one access point at one point."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from doorwave_base.arrays import distinct_rows
from simulator.measurement.readings import PIVOT_DBM
from simulator.scenario.noise import Device

# A large survey is sampled, so that a fit takes minutes and under a gigabyte. Each cap is the
# budget's share, kept within its range.
LINK_BUDGET, POINT_CAP_RANGE = 300_000, (500, 3000)
READING_BUDGET, SCAN_CAP_RANGE = 3_000_000, (30, 400)
WELL_HEARD_SHARE = 0.8  # of scans; missing the rest biases a mean by under half of the noise


@dataclass(frozen=True)
class ReferencePoints:
    """Scans grouped by position and device, in order of time."""

    points: NDArray[np.float64]
    device: NDArray[np.intp]
    scans: list[NDArray[np.intp]]
    found: int
    """Their number in the whole survey, before any sampling."""

    @classmethod
    def group(cls, points: NDArray, device: NDArray, time: NDArray, access_points: int) -> Self:
        keys = np.column_stack([points.round(3), device])
        order = np.lexsort((time, *keys.T[::-1]))
        keys = keys[order]
        starts = np.flatnonzero(np.append(True, (keys[1:] != keys[:-1]).any(axis=1)))
        scans, first = np.split(order, starts[1:]), order[starts]
        cap = int(np.clip(LINK_BUDGET // access_points, *POINT_CAP_RANGE))
        # Devices with few points keep them, so that each still gets an offset.
        device_points = np.bincount(device[first])[device[first]]
        rank = np.random.default_rng(0).random(len(first)) * np.minimum(device_points, cap // 20)
        kept = np.sort(np.argsort(rank)[:cap])
        return cls(points[first[kept]], device[first[kept]], [scans[k] for k in kept], len(first))


@dataclass(frozen=True)
class SurveyLinks:
    """Arrays by (point, ap), and the readings behind them by (row, ap), point after point."""

    points: NDArray[np.float64]
    device: NDArray[np.intp]
    scan: NDArray[np.intp]
    """(row,): the survey's scan."""
    rss: NDArray[np.float32]
    """(row, ap), less the gain and slope that the scenario gives the device."""
    scans: NDArray[np.intp]
    """(point,): rows that each has."""
    heard: NDArray[np.intp]
    mean: NDArray[np.float64]
    """Of the readings heard, or NaN."""

    @classmethod
    def of(cls, grouped: ReferencePoints, rss: NDArray[np.float32], devices: list[Device]) -> Self:
        cap = int(np.clip(READING_BUDGET // (len(grouped.scans) * rss.shape[1]), *SCAN_CAP_RANGE))
        chosen = [scans[:: math.ceil(len(scans) / cap)] for scans in grouped.scans]
        counts, scan = np.array([len(scans) for scans in chosen]), np.concatenate(chosen)
        gains = np.array([(device.offset_db, device.slope) for device in devices], np.float32)
        offset, slope = gains[grouped.device.repeat(counts)].T[:, :, None]
        readings = PIVOT_DBM + (rss[scan] - offset - PIVOT_DBM) / slope
        heard = sum_runs(np.isfinite(readings), counts).astype(np.intp)
        mean = sum_runs(np.nan_to_num(readings), counts) / np.where(heard, heard, np.nan)
        return cls(grouped.points, grouped.device, scan, readings, counts, heard, mean)

    def of_aps(self, aps: NDArray[np.intp]) -> Self:
        return replace(self, rss=self.rss[:, aps], heard=self.heard[:, aps], mean=self.mean[:, aps])

    @property
    def heard_share(self) -> NDArray[np.float64]:
        return self.heard / self.scans[:, None]

    @property
    def well_heard(self) -> NDArray[np.bool_]:
        """Links whose mean can be trusted as it stands."""
        return self.heard >= WELL_HEARD_SHARE * self.scans[:, None]

    @property
    def device_columns(self) -> NDArray[np.float64]:
        """(point, ap, device but the first): 1 where that device's offset applies."""
        columns = np.eye(self.device.max() + 1)[self.device, None, 1:]
        return columns.repeat(self.heard.shape[1], axis=1)

    @property
    def position(self) -> NDArray[np.intp]:
        """(point,): equal for points that differ only in their device."""
        return distinct_rows(self.points.round(3))[1]


def sum_runs(rows: NDArray, counts: NDArray[np.intp]) -> NDArray[np.float64]:
    """The sum of each run of rows."""
    return np.add.reduceat(rows, np.cumsum(counts) - counts, dtype=np.float64)
