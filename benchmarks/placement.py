"""Placed access points against regular layouts, on fresh simulated surveys and test scans.

python -m benchmarks.placement
"""

import math
import time

import numpy as np

import scenarios
from benchmarks.datasets import mean_error
from benchmarks.timing import show
from localization import methods
from scenarios.placement import place
from scenarios.scans import to_scans
from simulator import Scenario, generate, trace
from simulator.plan.floors import footprint, grid
from simulator.plan.importing.access_points import mounting_height, spread

CASES = [("two-labs", 4), ("two-labs", 6), ("office", 4), ("office", 8), ("three-floors", 9)]
METHODS = "wknn", "joint"
SEEDS = 1, 2, 3
CAMPAIGN = {
    "survey": {"hours": 4, "rate_hz": 1 / 240},
    "test": {"count": 200, "seconds": 24, "rate_hz": 0.125},
}


def lattice(plan: Scenario, count: int) -> list[dict]:
    """The centres of equal, nearly square cells on each storey."""
    entries: list[dict] = []
    each = count // len(plan.floors)
    for floor in plan.floors:
        x0, y0, x1, y1 = footprint(plan, floor).bounds
        divisors = [n for n in range(1, each + 1) if each % n == 0]
        rows = min(divisors, key=lambda n: abs(math.log((x1 - x0) * n * n / (y1 - y0) / each)))
        z = floor * plan.ceiling_height + mounting_height(plan.ceiling_height)
        for y in np.linspace(y0, y1, 2 * rows + 1)[1::2]:
            for x in np.linspace(x0, x1, 2 * each // rows + 1)[1::2]:
                entries.append({"name": f"ap{len(entries) + 1}", "position": [x, y, z]})
    return entries


def measure(scenario: Scenario) -> dict[str, float]:
    """Mean error by method over the seeds, and coverage with every door closed."""
    errors = []
    for seed in SEEDS:
        data = generate(scenario.replace(**CAMPAIGN), seed).compute()
        survey, test = to_scans(data, "survey"), to_scans(data, "test")
        fitted = (methods.fit(methods.make(name), survey) for name in METHODS)
        errors.append([mean_error(methods.locate(method, test), test) for method in fitted])
    closed = trace(scenario, grid(scenario, 1.0)).rss_array(scenario.door_state())[0]
    means = dict(zip((f"{name}, m" for name in METHODS), np.mean(errors, axis=0), strict=True))
    return means | {"covered, %": 100 * float(np.mean(closed.max(axis=1) >= -67))}


def main() -> None:
    plans = [(scenarios.load(name), count) for name, count in CASES]
    plans.append((scenarios.office(24, seed=5), 12))
    rows = []
    for plan, count in plans:
        plain = plan.replace(access_points=lattice(plan, count))
        start = time.perf_counter()
        placed = place(plain, count).scenario
        seconds = time.perf_counter() - start
        even = plan.replace(access_points=spread(plan, count))
        for name, layout in ("regular grid", plain), ("equal areas", even), ("placed", placed):
            rows.append({"plan": plan.name, "count": count, "layout": name} | measure(layout))
        rows[-1]["seconds"] = seconds
    show("Access point placement", rows)

    columns = [f"{name}, m" for name in METHODS]
    errors = np.log([[row[column] for column in columns] for row in rows])
    ratios = [
        {"against": rows[other]["layout"]}
        | dict(zip(METHODS, np.exp((errors[2::3] - errors[other::3]).mean(axis=0)), strict=True))
        for other in (0, 1)
    ]
    show("Error of the placed layout, as a ratio (geometric mean)", ratios)


if __name__ == "__main__":
    main()
