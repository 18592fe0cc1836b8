"""A scan table in memory."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from doorwave_base import positions
from doorwave_base.errors import InputError, listed, warn
from doorwave_base.names import find_names, report_matches


@dataclass(frozen=True)
class Scans:
    """A table of scans: their readings, and whichever labels came with them.

    Every array has one row for each scan. A label that the table lacks is `None`.

    Attributes
    ----------
    rss : ndarray of shape (scan, access point)
        The readings in dBm. NaN means that the access point was not heard.
    access_points : tuple of str
        The name of each column of `rss`.
    xy : ndarray of shape (scan, 2), optional
        The position in metres.
    z : ndarray, optional
        The height above the ground floor, in metres.
    floor : ndarray, optional
        The floor's number.
    time : ndarray, optional
        The time in seconds.
    device : ndarray, optional
        The name of the device that scanned.
    burst : ndarray, optional
        Scans with the same label were taken together, at one test point.
    door_open : ndarray of shape (scan, door), optional
        True where a door was open.
    doors : tuple of str
        The name of each column of `door_open`.
    epsg : int, optional
        The map projection of `xy`, if the table gave longitude and latitude.
    floor_heights : tuple of float
        The z of floors 0, 1 and so on, if `floor` was inferred from `z`.
    source : str, optional
        The name of the file that the scans were read from.
    """

    rss: NDArray[np.float32]
    access_points: tuple[str, ...]
    xy: NDArray[np.float64] | None = None
    z: NDArray[np.float64] | None = None
    floor: NDArray[np.int64] | None = None
    time: NDArray[np.float64] | None = None
    device: NDArray[Any] | None = None
    burst: NDArray[Any] | None = None
    door_open: NDArray[np.bool_] | None = None
    doors: tuple[str, ...] = ()
    epsg: int | None = None
    floor_heights: tuple[float, ...] = ()
    source: str | None = None

    def __len__(self) -> int:
        return len(self.rss)

    @property
    def stated_floor(self) -> NDArray[np.int64] | None:
        """`floor`, unless it was inferred from `z`. A scenario knows its own floors better."""
        return None if self.floor_heights else self.floor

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
                f"no access point in common: one table has {listed(access_points, 3)}, "
                f"the other {listed(self.access_points, 3)}"
            )
        rss = self.rss
        if not np.array_equal(source, np.arange(rss.shape[1])):
            rss = rss.take(source, axis=1)
            rss[:, source < 0] = np.nan
        return replace(self, rss=rss, access_points=access_points)

    def aligned_with(self, survey: "Scans") -> Self:
        """These scans with a survey's access points, map projection and floor numbers.

        It reports how many access points matched.
        """
        scans = self.heard_by(survey.access_points)
        report_matches(self.access_points, survey.access_points, "the survey")
        if self.xy is not None and self.epsg != survey.epsg:
            if self.epsg is None or survey.epsg is None:
                raise InputError(
                    "one table has longitude and latitude, and the other has x and y in metres; "
                    "give both the same kind of position"
                )
            xy = positions.reproject(self.xy, self.epsg, survey.epsg)
            scans = replace(scans, xy=xy, epsg=survey.epsg)
        if scans.xy is not None and survey.xy is not None:
            _warn_if_elsewhere(scans.xy, survey.xy)
        if self.stated_floor is not None and survey.stated_floor is not None:
            return scans
        if self.z is not None and survey.z is not None and survey.floor is not None:
            return replace(scans, floor=_floors_of(self.z, survey.z, survey.floor))
        return scans

    def without_strays(self) -> Self:
        """The scans without those whose position lies alone, far from all others."""
        if self.xy is None or not (is_stray := positions.stray_rows(self.xy)).any():
            return self
        places = [f"({x:.10g}, {y:.10g})" for x, y in np.unique(self.xy[is_stray], axis=0)]
        warn(f"left out {is_stray.sum():,} of {len(self):,} scans, as strays: {listed(places, 3)}")
        return self.take(~is_stray)


def _warn_if_elsewhere(xy: NDArray[np.float64], survey_xy: NDArray[np.float64]) -> None:
    low, high = survey_xy.min(axis=0), survey_xy.max(axis=0)
    outside_m = np.median(np.linalg.norm(xy - xy.clip(low, high), axis=1))
    if outside_m > max(np.linalg.norm(high - low), positions.MIN_STRAY_DISTANCE_M):
        warn(
            f"half of the scans lie {outside_m:,.0f} m or more outside the survey; check that both "
            "tables have the same unit and origin"
        )


def _floors_of(
    z: NDArray[np.float64], survey_z: NDArray[np.float64], survey_floor: NDArray[np.int64]
) -> NDArray[np.int64]:
    """The survey's floor that is nearest in height to each z."""
    floors = np.unique(survey_floor)
    heights = np.array([np.median(survey_z[survey_floor == floor]) for floor in floors])
    if (np.diff(heights) < positions.MIN_STOREY_M).any():
        raise InputError(
            "the survey's z does not tell its floors apart, so the other table needs a column floor"
        )
    return floors[positions.nearest_storey(z, heights)]
