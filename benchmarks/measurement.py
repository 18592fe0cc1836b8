"""Speed and memory of `generate`: python -m benchmarks.measurement [--huge]

It takes about a minute and 1 GB of temporary disk. `--huge` adds surveys of 10^10 readings, which
take some minutes and 10 GB.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import scenarios
from benchmarks.references.measurement import numpy_survey
from benchmarks.timing import DOORWAVE, best_time, show, watch
from doorwave_base.scheduler import use_scheduler
from simulator import Scenario, generate


def labs(aps: int, readings: float, grow: str = "hours") -> Scenario:
    """The two-labs plan with so many access points, and a survey that is longer or denser."""
    places = np.random.default_rng(0).uniform([0.5, 0.5, 2], [19.5, 9.5, 2.5], (aps, 3))
    entries = [{"name": f"ap{n}", "position": xyz} for n, xyz in enumerate(places.tolist())]
    times = readings / (50 * 3600 * aps)
    survey = {"hours": 8 * times} if grow == "hours" else {"spacing": 2 / times**0.5}
    return scenarios.load("two-labs").replace(
        access_points=entries, survey=survey, test={"count": 0}
    )


def in_memory(scenario: Scenario, label: str) -> dict[str, object]:
    """Both sides trace the plan and move the doors, on one core."""
    with use_scheduler(workers=1):
        size = generate(scenario)["survey"]["rss"].size
        ours = best_time(lambda: generate(scenario)["survey"]["rss"].values, 2, time.process_time)
    numpy = best_time(lambda: numpy_survey(scenario, 0), 1, time.process_time)
    return {
        "survey": label,
        "million readings": size / 1e6,
        "Doorwave, million/s": size / ours / 1e6,
        "NumPy, million/s": size / numpy / 1e6,
        "ratio": numpy / ours,
    }


def to_zarr(aps: int, readings: float, grow: str, folder: Path) -> dict[str, object]:
    """The whole command in a new process, start-up included."""
    scenario, plan, store = labs(aps, readings, grow), folder / "plan.toml", folder / "data.zarr"
    plan.write_text(scenario.to_toml(), encoding="utf-8")
    seconds, peak_mb, _ = watch(*DOORWAVE, "generate", plan, "-o", store)
    size = generate(scenario)["survey"]["rss"].size
    shutil.rmtree(store)
    return {
        "access points": aps,
        "readings": f"{size:.1e}",
        "grown in": grow,
        "seconds": seconds,
        "million/s": size / seconds / 1e6,
        "peak MB": peak_mb,
    }


def main() -> None:
    # Under the cheapest propagation model, the noise is all that there is to time.
    cases = {
        f"{aps} access points, {model}": labs(aps, 1e8).replace(propagation={"model": model})
        for model in ("log_distance", "ray_tracing")
        for aps in (6, 100)
    }
    show("In memory, one core", [in_memory(scenario, label) for label, scenario in cases.items()])
    jobs = [(6, 1e8, "hours"), (6, 1e9, "hours"), (100, 1e9, "points")]
    if "--huge" in sys.argv:
        jobs += [(6, 1e10, "hours"), (100, 1e10, "points")]
    with tempfile.TemporaryDirectory() as folder:
        show("doorwave generate, to Zarr", [to_zarr(*job, Path(folder)) for job in jobs])


if __name__ == "__main__":
    main()
