"""Noise settings, from how links that no door moves vary from scan to scan."""

import numpy as np
from numpy.typing import NDArray

from simulator.calibration.detection import MIN_SCANS
from simulator.calibration.links import ReferencePoints, SurveyLinks
from simulator.scenario.noise import Noise

MAX_NOISE_READINGS = 1_000_000  # far more than the settings need; bounds the memory
MIN_PAIRS = 100  # of consecutive readings: a standard deviation to about 7 %
DROP_DB, DROP_DEVIATIONS = 8.0, 4.0  # a drop is deeper than both
VERY_BAD_DB = 30.0  # midway between the default depths of ordinary and very bad drops
STEADY_DB = 0.3  # the spread that rounding to whole dB adds
MIN_CARRIED_SHARE = 0.1  # less also comes from noise that is not normal
MAD_TO_SD = 1.4826  # for a normal distribution


def steady_links(links: SurveyLinks, door_spread: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Those that doors hardly move, or failing that the quarter that they move least."""
    return door_spread <= max(STEADY_DB, np.quantile(door_spread[links.heard > 0], 0.25))


def fit_noise(
    rss: NDArray[np.float32],
    time: NDArray[np.float64] | None,
    grouped: ReferencePoints,
    usable: NDArray[np.bool_],
    noise: Noise,
) -> dict[str, float | bool]:
    """The `[noise]` settings that the `usable` links (point, ap) measure. Others are left out."""
    heard = rss[np.isfinite(rss)]
    whole = bool((heard == heard.round()).all())
    series, repeats, hours, left = [], [], [], MAX_NOISE_READINGS
    for point in np.random.default_rng(0).permutation(len(grouped.scans)):
        scans = grouped.scans[point][: MAX_NOISE_READINGS // rss.shape[1]]
        if len(scans) < MIN_SCANS or not usable[point].any() or left <= 0:
            continue
        readings = rss[scans]
        fresh, counts = _fresh(readings)
        left -= readings.size
        repeats.append(counts)
        hours.append(0 if time is None else np.ptp(time[scans]) / 3600)
        readings = readings[fresh][:, usable[point] & np.isfinite(readings).any(axis=0)]
        series += list((readings - np.nanmedian(readings, axis=0)).T)
    if sum(len(link) for link in series) < MIN_PAIRS:
        noiseless = sum(counts[1] for counts in repeats) >= MIN_PAIRS
        return {"whole_db": whole} | ({"fast_db": 0.0, "drop_links": 0.0} if noiseless else {})

    link = np.arange(len(series)).repeat([len(link) for link in series])
    deviation = np.concatenate(series).astype(float)
    depth = max(DROP_DB, DROP_DEVIATIONS * MAD_TO_SD * np.nanmedian(abs(deviation)))
    settings = _drops(deviation, link, depth)
    long_enough = np.median(hours) >= 2 * noise.drift_hours
    settings |= _fast_noise_and_drift(
        np.where(abs(deviation) < depth, deviation, np.nan), link, whole, long_enough
    )
    carried = _carried_over(deviation, link, whole) * (settings.get("fast_db", 1) > STEADY_DB)
    if "fast_correlation" in settings:  # carrying over is part of the correlation that was seen
        settings["fast_correlation"] = max(settings["fast_correlation"] - carried, 0) / (
            1 - carried
        )
    repeated, pairs, by_chance = np.sum(repeats, axis=0)
    stale = (repeated - by_chance) / max(pairs - by_chance, 1)
    settings["stale_rate"] = np.clip(stale, 0, 0.99) * (settings.get("fast_db", 1) > STEADY_DB)
    # A stale scan hides a fresh one, and a reading must be carried over that one too.
    settings["stale_reading_rate"] = min(
        carried / (1 - settings["stale_rate"] * (1 - carried)), 0.99
    )
    return {key: round(float(value), 3) for key, value in settings.items()} | {"whole_db": whole}


def _fresh(readings: NDArray[np.float32]) -> tuple[NDArray[np.bool_], tuple[int, int, float]]:
    """Scans that are no copy of the one before; and counts of copies, pairs and chance copies."""
    heard, equal = np.isfinite(readings[1:]), readings[1:] == readings[:-1]
    copy = (equal | ~heard & np.isnan(readings[:-1])).all(axis=1)
    chance = (equal[~copy].sum() + 0.5) / (heard[~copy].sum() + 1)
    return np.append(True, ~copy), (copy.sum(), len(copy), (chance ** heard.sum(axis=1)).sum())


def _carried_over(deviation: NDArray[np.float64], link: NDArray[np.intp], whole: bool) -> float:
    """The share of readings that repeat the one before, beyond those that do so by chance."""
    steps = abs(np.diff(deviation)[link[1:] == link[:-1]])
    steps = steps[np.isfinite(steps)]
    same, by_one, by_two = (np.isclose(steps, size).sum() + 1 for size in range(3))
    # A normal density at 0 is f(1)^(4/3) / f(2)^(1/3), and steps of 1 and 2 go both ways.
    by_chance = by_one * (by_one / by_two) ** (1 / 3) / 2 if whole else 0
    share = (same - by_chance) / (len(steps) + 3)
    return min(float(share), 0.95) if share > MIN_CARRIED_SHARE and len(steps) >= MIN_PAIRS else 0.0


def _fast_noise_and_drift(
    deviation: NDArray[np.float64], link: NDArray[np.intp], whole: bool, long_enough: bool
) -> dict[str, float]:
    """An AR(1) process from the variogram at one and two scans, and drift from what is left."""
    rounding, variogram = whole / 12, []  # the variance of rounding to whole dB
    for lag in 1, 2:
        change = (deviation[lag:] - deviation[:-lag])[link[lag:] == link[:-lag]]
        if np.isfinite(change).sum() < MIN_PAIRS / 2:
            return {}
        variogram.append(max(np.nanmean(change**2) / 2 - rounding, 1e-6))
    correlation = float(np.clip(variogram[1] / variogram[0] - 1, 0, 0.9))
    heard = np.isfinite(deviation)
    counts, sums = np.bincount(link[heard]), np.bincount(link[heard], deviation[heard])
    squares = np.nansum(deviation**2) - (sums**2 / np.maximum(counts, 1)).sum()
    total = max(squares / (heard.sum() - np.count_nonzero(counts)) - rounding, 0)
    fast = min(variogram[0] / (1 - correlation), 1.5 * total)
    settings = {"fast_db": min(np.sqrt(fast), 30), "fast_correlation": correlation}
    return settings | ({"drift_db": min(np.sqrt(max(total - fast, 0)), 30)} if long_enough else {})


def _drops(
    deviation: NDArray[np.float64], link: NDArray[np.intp], depth: float
) -> dict[str, float]:
    """How often, how long and how deep, and on what share of the links."""
    dropped = deviation <= -depth
    drops, heard = np.bincount(link, dropped), np.bincount(link, np.isfinite(deviation))
    # The noise's own tails are as often high as low.
    excess = dropped.sum() - (deviation >= depth).sum()
    if excess <= 3 * np.sqrt(dropped.sum()):
        return {"drop_links": 0.0} if heard.sum() > 20 * MIN_PAIRS else {}
    very_bad = np.bincount(link, deviation <= -VERY_BAD_DB) > np.maximum(drops / 2, 1)
    ordinary = dropped & ~very_bad[link]
    follows = (link[1:] == link[:-1]) & dropped[:-1] & np.isfinite(deviation[1:])
    length = follows.sum() / max((follows & ~dropped[1:]).sum(), 1)
    overall = excess / heard.sum()
    # Two drops on one link are as likely as the share of links times their rate squared.
    together = (drops * (drops - 2 * max(length, 1) + 1)).sum() / (heard * (heard - 1)).sum()
    rate = float(np.clip(together / overall, min(overall, 0.5), 0.5))
    settings = {"drop_links": min(overall / rate, 1), "drop_rate": rate}
    settings |= {"drop_scans": np.clip(length, 1, 100)}
    settings["very_bad_share"] = min(very_bad.mean() / settings["drop_links"], 1)
    if ordinary.any():
        settings["drop_db"] = min(-np.median(deviation[ordinary]), 100)
    return settings
