"""Maps from a full ray tracer, and the engine's distance from them."""

from pathlib import Path

import numpy as np
import pandas as pd

import scenarios
from simulator import Scenario, trace

HEARD_UPSTAIRS_DBM = -90.0  # on several storeys, weaker links of a reference are mostly its noise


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


def errors_by_floor(scenario: Scenario, path: Path) -> list[tuple[float, float]]:
    """RMSE of the map, floored at -100 dBm, and of the effect of opening every door."""
    points, states, reference = read_reference(scenario, path)
    if len(scenario.floors) > 1:
        reference[reference <= HEARD_UPSTAIRS_DBM] = np.nan
    error, floors = (
        trace(scenario, points).rss_array(states).clip(-100) - reference,
        scenario.floor_at(points[:, 2]),
    )
    parts = (error[:, floors == floor] for floor in np.unique(floors))
    return [(rms(part), rms(part[-1] - part[0])) for part in parts]


def errors_db(scenario: Scenario, path: Path) -> tuple[float, float]:
    """The two errors, each on the floor where it is worst."""
    whole, door_effect = np.max(errors_by_floor(scenario, path), axis=0).tolist()
    return whole, door_effect


def reference_plans(folder: Path | None = None) -> dict[str, tuple[Scenario, Path]]:
    """Each scenario with its map, by name: those in the tests' data, and a data folder's."""
    data, ending = Path(__file__).parents[2] / "tests" / "data", "-ray-traced.csv.gz"
    maps = {path.name.removesuffix(ending): path for path in sorted(data.glob(f"*{ending}"))}
    files = {name: (data / f"{name}.toml", path) for name, path in maps.items()}
    if folder:
        del files["office"]  # an extract of the folder's office-floor
        for path in sorted((folder / "reference").glob("*.toml")):
            files[path.stem] = path, path.with_suffix(".csv.gz")
    return {name: (scenarios.load(plan), path) for name, (plan, path) in files.items()}
