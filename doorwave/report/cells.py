"""Result columns as people read them, on a page or in a terminal. A column's name sets its form."""

from numbers import Real

import numpy as np
import pandas as pd

HEADINGS = {
    "mean_error_m": "Mean (m)",
    "overall_error_m": "Overall (m)",
    "ratio_low": "95% from",
    "ratio_high": "to",
    "low_m": "95% from (m)",
    "high_m": "to (m)",
    "median_error_m": "Median (m)",
    "rmse_m": "RMSE (m)",
    "p75_error_m": "75th (m)",
    "p80_error_m": "80th (m)",
    "p95_error_m": "95th (m)",
    "max_error_m": "Max (m)",
    "ipin_score_m": "IPIN (m)",
    "floor_hit_rate": "Floor right",
    "door_accuracy": "Doors right",
    "sensed_door_accuracy": "Sensed doors right",
    "located_share": "Located",
    "same_device_error_m": "Same device (m)",
    "other_devices_error_m": "Other devices (m)",
    "walk_error_m": "On walks (m)",
    "seed_sd_m": "SD over seeds (m)",
    "fit_seconds": "Fit time",
    "seconds_per_query": "Time per query",
    "model_bytes": "Model size",
    "peak_memory_bytes": "Peak memory",
    "states_seen_share": "Share seen",
    "survey_hours_needed": "Hours to see all",
}
UNITS = {"m": "(m)", "db": "(dB)", "dbm": "(dBm)", "percent": "(%)"}


def heading(column: object) -> str:
    *words, last = str(column).split("_")
    text = " ".join([*words, UNITS.get(last, last)])
    return HEADINGS.get(str(column), text[:1].upper() + text[1:])


def number(value: float) -> str:
    """About three significant figures."""
    if value and not 1e-3 <= abs(value) < 1e7:
        return f"{value:.2e}"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def size(count: float) -> str:
    for power, unit in enumerate(("B", "kB", "MB", "GB", "TB", "PB", "EB")):
        if count < 999.5 * 1000**power:
            return f"{count / 1000**power:.3g} {unit}"
    return f"{count:.1e} B"


def duration(seconds: float) -> str:
    units = {"years": 31_557_600, "days": 86_400, "h": 3600, "min": 60, "s": 1, "ms": 1e-3}
    unit = next((unit for unit, length in units.items() if seconds >= length), "µs")
    return f"{number(seconds / units.get(unit, 1e-6))} {unit}"


def cell(column: str, value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if pd.isna(value):
        return ""
    if not isinstance(value, Real):
        return str(value)
    amount, words = float(value), column.split("_")
    if "bytes" in words:
        return size(amount)
    if "seconds" in words:
        return duration(amount)
    if words[-1] in ("share", "accuracy") or column == "floor_hit_rate":
        return f"{100 * amount:.1e}%" if 0 < amount < 1e-3 else f"{amount:.1%}"
    if (words[-1] == "m" or words[0] == "ratio") and abs(amount) < 1e5:
        return f"{amount:z.2f}"
    return str(value) if isinstance(value, int) else number(amount)


def holds_figures(values: pd.Series) -> bool:
    """Whether a column is numbers, with or without margins, and so is set flush right."""
    return pd.api.types.is_numeric_dtype(values) or values.astype(str).str.contains("±").any()


def readable(frame: pd.DataFrame) -> list[list[str]]:
    """Each row as text."""
    names = [str(name) for name in frame]
    return [list(map(cell, names, row)) for row in frame.itertuples(index=False)]
