"""How each of a survey's devices detects, as the keys of its `[[devices]]` entry."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from simulator.calibration.detection import MIN_SCANS, DetectionCurve
from simulator.scenario.noise import Device
from simulator.scenario.radios import band_of

BANDS_GHZ = np.array([2.4, 5.0, 6.0])
MIN_EXPECTED_POINTS = 7.0  # silence where so many should hear has a chance of 1 in 1,000
MIN_FULL_LISTS = 8  # points with the longest list, before that length counts as a limit
CUT_MARGIN = 2.0  # standard deviations over the last entry of a full list, where no link is cut
MAX_SHIFT_DB = 8.0  # by which matching the overall share may move the sensitivity
SIMULATED_READINGS = 200_000  # give the overall share to 0.1 points
MIN_PERSISTENCE_LINKS = 20  # expected to change between two scans: gives it to about 0.2


class DeviceSurvey(NamedTuple):
    """What one device measured, and what the fit gives there, all as the device reports them."""

    scans: list[NDArray[np.float32]]
    """By point: (scan, ap), for all the scenario's access points, in order of time."""
    level: NDArray[np.float64]
    """(point, ap): the fitted map."""
    left_out: NDArray[np.float64]
    """The same, as the other points predict it."""
    steady: NDArray[np.bool_]
    """Links that no door moves."""
    fixed_db: float
    """Standard deviation of a link's level round the map."""
    fast_db: float


def fit_detection(
    device: Device, survey: DeviceSurvey, names: list[str], frequencies_ghz: list[float]
) -> dict[str, Any]:
    """`device` has every setting filled in, and those that the survey cannot measure stay."""
    share = np.array([np.isfinite(scans).mean(axis=0) for scans in survey.scans])
    is_heard = share.any(axis=0)
    if not is_heard.any():
        return {}
    spread_db = float(np.hypot(survey.fixed_db, survey.fast_db))
    max_listed = _max_listed(survey.scans, is_heard.sum())
    is_uncut = _beyond_the_cut(survey, max_listed, spread_db)
    usable = is_heard & is_uncut
    curve = DetectionCurve.of_device(device)
    if usable.any():
        curve = DetectionCurve.of_shares(survey.left_out[usable], share[usable], spread_db, curve)

    expected = (curve.probability(survey.left_out, spread_db) * is_uncut).sum(axis=0)
    ignored = ~is_heard & (expected >= MIN_EXPECTED_POINTS)
    band = band_of(frequencies_ghz)
    other_band = ~np.isin(band, band[is_heard])
    is_single_band = bool((ignored & other_band).any())
    deaf = ignored | (other_band & is_single_band)

    readings = np.concatenate([scans[np.isfinite(scans)] for scans in survey.scans])
    weakest_dbm = float(np.floor(readings.min())) - 0.5
    if survey.level[:, is_heard].min() > weakest_dbm + spread_db:  # nothing weaker was on offer
        weakest_dbm = min(weakest_dbm, device.weakest_dbm or weakest_dbm)
    level = np.where(deaf, -np.inf, survey.level)
    curve = _matched_overall(curve, level, spread_db, weakest_dbm, max_listed, share.mean())
    return {
        "sensitivity_dbm": round(curve.sensitivity_dbm, 1),
        "miss_width_db": round(curve.width_db, 2),
        "miss_rate": round(curve.miss_rate, 3),
        "miss_persistence": _persistence(survey, curve, usable, device.miss_persistence),
        "weakest_dbm": float(np.clip(weakest_dbm, -150, 0)),
        "max_listed": max_listed,
        "bands_ghz": BANDS_GHZ[np.unique(band[is_heard])].tolist() if is_single_band else None,
        "never_heard": np.array(names)[ignored & ~other_band].tolist(),
    }


def _max_listed(scans: list[NDArray[np.float32]], heard_aps: int) -> int | None:
    """The length of the longest list, if lists pile up there. Uncut lengths thin out at the top."""
    longest = max(int(np.isfinite(each).sum(axis=1).max()) for each in scans)
    lengths = np.array([np.isfinite(each[0]).sum() for each in scans])
    full, one_less = (lengths == longest).sum(), (lengths == longest - 1).sum()
    is_limit = longest < heard_aps and full >= max(MIN_FULL_LISTS, 2 * one_less)
    return longest if is_limit else None


def _beyond_the_cut(survey: DeviceSurvey, max_listed: int | None, spread_db: float) -> NDArray:
    """(point, ap): links that are too strong to have been cut from a full list."""
    cut_dbm = np.full((len(survey.scans), 1), -np.inf)
    for point, scans in enumerate(survey.scans if max_listed else ()):
        if len(full := scans[np.isfinite(scans).sum(axis=1) == max_listed]):
            cut_dbm[point] = np.nanmin(full, axis=1).mean()
    return survey.left_out > cut_dbm + CUT_MARGIN * spread_db


def _matched_overall(
    curve: DetectionCurve,
    level: NDArray[np.float64],
    spread_db: float,
    weakest_dbm: float,
    max_listed: int | None,
    real_share: float,
) -> DetectionCurve:
    """The curve, shifted so that scans simulated at the survey's points hear as much as it did."""
    rng = np.random.default_rng(0)
    shape = (max(SIMULATED_READINGS // level.size, 1), *level.shape)
    readings = rng.normal(level, spread_db, shape).reshape(-1, level.shape[1])
    readings[readings < weakest_dbm] = -np.inf
    draws = rng.random(readings.shape)

    def excess(sensitivity_dbm: float) -> float:
        is_heard = draws < curve._replace(sensitivity_dbm=sensitivity_dbm).probability(readings)
        listed = np.minimum(is_heard.sum(axis=1), max_listed or np.inf)
        return listed.mean() / level.shape[1] - real_share

    low, high = np.clip(curve.sensitivity_dbm + np.array([-1, 1]) * MAX_SHIFT_DB, -127, 0)
    # Where nearly all is heard, the share says nothing about the sensitivity.
    if min(excess(low), -excess(high)) < 0.01:
        return curve
    return curve._replace(sensitivity_dbm=brentq(excess, low, high, xtol=0.05))


def _persistence(
    survey: DeviceSurvey, curve: DetectionCurve, usable: NDArray[np.bool_], prior: float | None
) -> float | None:
    """From how seldom a link is heard in one scan and missed in another, half a visit later.

    That happens with probability (1 - persistence) 2 p (1 - p), averaged over the link's level.
    """
    offsets, weights = np.polynomial.hermite_e.hermegauss(15)
    chance = curve.probability(
        survey.left_out[..., None] + survey.fixed_db * offsets, survey.fast_db
    )
    by_chance = 2 * chance * (1 - chance) @ (weights / weights.sum())
    seen = expected = 0.0
    for scans, links, changing in zip(survey.scans, usable & survey.steady, by_chance, strict=True):
        filled = np.nan_to_num(scans)
        fresh = scans[np.append(True, (filled[1:] != filled[:-1]).any(axis=1))]
        if len(fresh) >= MIN_SCANS:
            is_heard, lag = np.isfinite(fresh[:, links]), (len(fresh) + 1) // 2
            seen += (is_heard[lag:] != is_heard[:-lag]).mean(axis=0).sum()
            expected += changing[links].sum()
    if expected < MIN_PERSISTENCE_LINKS:
        return prior
    return round(float(np.clip(1 - seen / expected, 0, 1)), 2)
