"""The engine: accuracy, precision, lookups, cores and scale.

python -m benchmarks.propagation [DATA_FOLDER] [--scale] [--only PART]...
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np

import scenarios
from benchmarks.references.frozen import frozen
from benchmarks.references.ray_traced import errors_by_floor, reference_plans, rms
from benchmarks.timing import best_time, show, watch
from simulator import trace
from simulator.plan.floors import footprint, grid
from simulator.plan.network import wall_network


def accuracy(folder):
    models = {
        "no diffraction": {"diffraction": False},
        "no reflections": {"reflections": 0},
        "multi_wall": {"model": "multi_wall"},
        "log_distance": {"model": "log_distance"},
    }
    rows = []
    for name, (scenario, path) in reference_plans(folder).items():
        others = [errors_by_floor(scenario.replace(propagation=v), path) for v in models.values()]
        for floor, (whole, door_effect) in enumerate(errors_by_floor(scenario, path)):
            row = {"plan": name, "floor": floor, "map": whole, "door effect": door_effect}
            rows.append(row | {k: v[floor][0] for k, v in zip(models, others, strict=True)})
    show("RMSE against the ray tracer, dB", rows)


def precision():
    """The noise of Russian roulette, with all doors open, against a far lower threshold."""
    rows = []
    generated = scenarios.office(64, seed=11, access_points=12)
    for scenario in (*map(scenarios.load, ("two-labs", "office", "atrium")), generated):
        points, all_open = spread(scenario, 400), np.ones(len(scenario.doors), bool)
        finest, *others = (
            trace(scenario.replace(propagation={"cutoff_db": cutoff}), points).rss_array(all_open)
            for cutoff in (33, 20, 26)
        )
        strong, weak = finest > -70, (finest <= -70) & (finest > -90)
        for cutoff, rss in zip((20, 26), others, strict=True):
            noise = rss - finest
            rows.append(
                {
                    "plan": scenario.name,
                    "cutoff_db": cutoff,
                    "RMS above -70 dBm": rms(noise[strong]),
                    "RMS -70 to -90 dBm": rms(noise[weak]) if weak.any() else np.nan,
                    "largest": abs(noise[strong | weak]).max(),
                }
            )
    show("Noise against cutoff_db = 33, dB", rows)


def numpy_lookup(radio_map, states):
    """The same sums of products, vectorized over entries and states."""
    terms = radio_map.take(np.arange(radio_map.shape[0])).terms
    entries = terms.entries
    ends = np.flatnonzero(entries["power"] > 0)
    starts, link = np.r_[0, ends[:-1] + 1], np.searchsorted(terms.last, ends, side="right")
    links, first = np.unique(link, return_index=True)
    holds = np.stack([~states.T, states.T], axis=1).reshape(-1, len(states)).astype(np.float32)

    def look_up():
        factors = np.maximum(holds[entries["required"]], entries["if_blocked"][:, None])
        products = np.multiply.reduceat(factors, starts) * entries["power"][ends, None]
        power = np.repeat(terms.constant[:, None], len(states), axis=1)
        power[links] += np.add.reduceat(products, first)
        return 10 * np.log10(power.clip(1e-20)).T

    return look_up


def lookups():
    rows, rng = [], np.random.default_rng(0)
    generated = [scenarios.office(doors, seed=11, access_points=12) for doors in (64, 300)]
    for scenario in (scenarios.load("two-labs"), scenarios.load("office"), *generated):
        points, doors = spread(scenario, 1000), len(scenario.doors)
        radio_map, states = trace(scenario, points), rng.random((2048, doors)) < 0.5
        rate = radio_map.rss(states).size / best_time(lambda m=radio_map, s=states: m.rss(s))
        plain = numpy_lookup(radio_map, states[:128])
        checked = np.vstack([np.zeros(doors, bool), np.ones(doors, bool), states[:2]])
        afresh = np.concatenate([trace(frozen(scenario, s), points).rss_array([]) for s in checked])
        rows.append(
            {
                "plan": scenario.name,
                "million values/s": rate / 1e6,
                "x NumPy": rate / (plain().size / best_time(plain)),
                "RMS from afresh, dB": rms(
                    radio_map.rss_array(checked).clip(-95) - afresh.clip(-95)
                ),
            }
        )
    show("Looking door states up", rows)


def spread(scenario, count):
    return grid(scenario, (footprint(scenario).area / count) ** 0.5)


def building(rooms, doors, aps, walls):
    """An office whose other doors are bricked up, with glass screens to make up its walls."""
    office = scenarios.office(rooms, seed=5, access_points=aps)
    office = office.replace(doors=office.doors[:: rooms // doors][:doors])
    rng, (_, _, width, depth) = np.random.default_rng(5), office.bounds
    starts = rng.uniform(2, (width - 2, depth - 2), (max(walls - len(office.walls), 0), 2))
    ends = starts + rng.choice([[1.2, 0], [0, 1.2]], len(starts))
    screens = [{"points": [a, b], "material": "glass"} for a, b in zip(starts, ends, strict=True)]
    return office.replace(walls=[*office.walls, *screens])


def measure(rooms, doors, aps, points, walls=0, workers=None):
    scenario = building(rooms, doors, aps, walls)
    where = spread(scenario, points)
    trace(scenarios.load(), [[1, 2, 1]])
    start = time.perf_counter()
    trace(scenario, where, workers=workers)
    seconds = time.perf_counter() - start
    counts = {"walls": len(scenario.walls), "pieces": len(wall_network(scenario, 0))}
    counts |= {"doors": doors, "APs": aps, "points": points, "threads": workers or "all"}
    print(json.dumps(counts | {"s": seconds}))


def scale(everything):
    usual = {"rooms": 100, "doors": 25, "aps": 10, "points": 2000}
    cases = [usual | {"aps": 40, "points": 5000, "workers": workers} for workers in (1, 2)]
    if everything:
        cases += [usual, usual | {"aps": 100}, usual | {"points": 20_000}]
        cases += [usual | {"rooms": 1000}, usual | {"rooms": 1000, "doors": 250}]
        target = {"doors": 256, "aps": 100, "points": 20_000}
        cases += [target | {"rooms": 1024}, target | {"rooms": 256}]
        cases += [target | {"rooms": 256, "walls": 2000}]
    rows = []
    for case in cases:
        _, peak_mb, text = watch("-c", f"from benchmarks.propagation import *; measure(**{case})")
        rows.append(json.loads(text) | {"peak MB": peak_mb})
    show("Tracing generated offices", rows)


if __name__ == "__main__":
    parts = {
        "accuracy": lambda: accuracy(options.folder),
        "precision": precision,
        "lookups": lookups,
        "scale": lambda: scale(options.scale),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--scale", action="store_true", help="add the large buildings")
    parser.add_argument("--only", action="append", choices=parts)
    options = parser.parse_args()
    for name in options.only or parts:
        parts[name]()
