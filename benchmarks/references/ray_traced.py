"""Maps from a full ray tracer, and the engine's distance from them."""

from pathlib import Path

import numpy as np
import pandas as pd

import scenarios
from simulator import Scenario, trace


def read_reference(scenario: Scenario, path: Path):
    """Points, door states, and dBm as (state, point, ap), NaN where the file has none."""
    table = pd.read_csv(path, dtype={"state": str})
    points, point = np.unique(table[["x", "y", "z"]].to_numpy(), axis=0, return_inverse=True)
    states, state = np.unique(table.state.to_numpy(str), return_inverse=True)
    rss = np.full((len(states), len(points), len(scenario.ap_names)), np.nan)
    rss[state, point, pd.Index(scenario.ap_names).get_indexer(table.ap)] = table.rss_dbm
    return points, np.array([[digit == "1" for digit in text] for text in states]), rss


def rms(error) -> float:
    return float(np.sqrt(np.nanmean(np.square(error))))


def errors_db(scenario: Scenario, path: Path) -> tuple[float, float]:
    """RMSE of the map, floored at -100 dBm, and of the effect of opening every door."""
    points, states, reference = read_reference(scenario, path)
    error = trace(scenario, points).rss_array(states).clip(-100) - reference
    return rms(error), rms(error[-1] - error[0])


def reference_plans(folder: Path | None = None) -> list[tuple[Scenario, Path]]:
    """The maps in the tests' data; a data folder has the whole of the office's."""
    data, plans = Path(__file__).parents[2] / "tests" / "data", []
    for name in ("two-labs", "office", "slanted", "metal", "hall"):
        scenario = scenarios.load(data / f"{name}.toml")
        whole = folder and name == "office" and folder / "reference" / "office-floor.csv.gz"
        plans.append((scenario, whole or data / f"{name}-ray-traced.csv.gz"))
    return plans
