"""A survey reduced to links: what one device heard of one access point at one place."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from simulator.measurement.readings import PIVOT_DBM
from simulator.scenario.campaign import Device

MAX_LINKS = 300_000
SPOTS = 500, 3000  # the cap on spots lies between these, by the number of access points
MAX_READINGS = 3_000_000
SCANS = 30, 400  # and the cap on scans at each spot, between these
WELL_HEARD = 0.8


@dataclass(frozen=True)
class Spots:
    """Scans grouped by place and device, in order of time."""

    points: NDArray[np.float64]
    device: NDArray[np.intp]
    scans: list[NDArray[np.intp]]
    found: int
    """Spots in the survey. A very large one is sampled."""

    @classmethod
    def group(cls, points: NDArray, device: NDArray, time: NDArray, access_points: int) -> Self:
        keys = np.column_stack([points.round(3), device])
        order = np.lexsort((time, *keys.T[::-1]))
        keys = keys[order]
        first = np.flatnonzero(np.append(True, (keys[1:] != keys[:-1]).any(axis=1)))
        scans = np.split(order, first[1:])
        most = int(np.clip(MAX_LINKS // access_points, *SPOTS))
        # Devices with few spots keep them, so that each still gets an offset.
        share = np.bincount(device[order[first]])[device[order[first]]]
        rank = np.random.default_rng(0).random(len(first)) * np.minimum(share, most // 20)
        kept = np.sort(np.argsort(rank)[:most])
        lead = order[first[kept]]
        return cls(points[lead], device[lead], [scans[spot] for spot in kept], len(first))


@dataclass(frozen=True)
class Links:
    """Arrays by (spot, ap), and the readings behind them by (row, ap), spot after spot."""

    points: NDArray[np.float64]
    device: NDArray[np.intp]
    scan: NDArray[np.intp]
    """(row,): the survey's scan."""
    rss: NDArray[np.float32]
    """(row, ap), less the gain and slope that the scenario gives the device."""
    scans: NDArray[np.intp]
    """(spot,): rows that each has."""
    heard: NDArray[np.intp]
    mean: NDArray[np.float64]
    """Of the readings heard, or NaN."""

    @classmethod
    def of(cls, spots: Spots, rss: NDArray[np.float32], devices: list[Device]) -> Self:
        most = int(np.clip(MAX_READINGS // (len(spots.scans) * rss.shape[1]), *SCANS))
        chosen = [scans[:: -(-len(scans) // most)] for scans in spots.scans]
        counts, scan = np.array([len(scans) for scans in chosen]), np.concatenate(chosen)
        offset, slope = np.array([(d.offset_db, d.slope) for d in devices], np.float32)[
            spots.device.repeat(counts)
        ].T[:, :, None]
        readings = PIVOT_DBM + (rss[scan] - offset - PIVOT_DBM) / slope
        heard = sum_runs(np.isfinite(readings), counts).astype(np.intp)
        mean = sum_runs(np.nan_to_num(readings), counts) / np.where(heard, heard, np.nan)
        return cls(spots.points, spots.device, scan, readings, counts, heard, mean)

    @property
    def heard_share(self) -> NDArray[np.float64]:
        return self.heard / self.scans[:, None]

    @property
    def well_heard(self) -> NDArray[np.bool_]:
        """Links whose mean can be trusted as it stands."""
        return self.heard >= WELL_HEARD * self.scans[:, None]

    @property
    def place(self) -> NDArray[np.intp]:
        """(spot,): equal for spots that differ only in their device."""
        return np.unique(self.points.round(3), axis=0, return_inverse=True)[1].ravel()


def sum_runs(rows: NDArray, counts: NDArray[np.intp]) -> NDArray[np.float64]:
    """The sum of each run of rows."""
    return np.add.reduceat(rows, np.cumsum(counts) - counts, dtype=np.float64)
