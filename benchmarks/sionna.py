"""`trace` for all door states, beside Sionna RT's stock `RadioMapSolver` for one.

python -m benchmarks.sionna [DATA_FOLDER] [--plan NAME]...

It needs the `sionna` extra. On a CPU, point DRJIT_LIBLLVM_PATH at LLVM 19: 14 and 15 abort. Both
sides are warm, with their scenes built. On a CPU the figures are CPU seconds. Where Sionna finds a
GPU, they are elapsed seconds, and Doorwave still runs on one core.
"""

import argparse
import runpy
import tempfile
import time
from itertools import compress
from pathlib import Path

import numpy as np
import sionna.rt as rt  # first, since it selects Mitsuba's variant

# isort: split
import mitsuba as mi

import doorwave as dw
from benchmarks.references.ray_traced import (
    HEARD_UPSTAIRS_DBM,
    read_reference,
    reference_plans,
    rms,
)
from benchmarks.timing import best_time, show

CELL = 0.5  # metres, as in the references
FLOOR_DBM = -100.0
# Rays for each access point, and depth: about the least that brings Sionna within 3 dB. It needs
# more for metal-room (4,000,000 and 24) and clinic (8,000,000 and 48), so their ratios are low.
SETTINGS = {
    "two-labs": (500_000, 6),
    "office-floor": (2_000_000, 12),
    "labs-doors": (500_000, 12),
    "labs-furnished": (500_000, 12),
    "open-plan": (1_500_000, 12),
    "atrium": (2_000_000, 12),
    "metal-room": (500_000, 6),
    "school": (2_000_000, 12),
    "clinic": (2_000_000, 12),
    "library": (1_000_000, 12),
}


def solve(scene, scenario, points, rays, depth):
    """dBm as (point, ap), from one call for each height, in cells centred on the points."""
    x0, y0, x1, y1 = scenario.bounds
    column, row = ((points[:, :2] - (x0, y0)) / CELL).round().astype(int).T
    watts = np.empty((len(points), len(scenario.access_points)))
    for z in np.unique(points[:, 2]).tolist():
        radio_map = rt.RadioMapSolver()(
            scene,
            center=[(x1 - x0) / 2, (y1 - y0) / 2, z],
            orientation=[0, 0, 0],
            size=[x1 - x0 + CELL, y1 - y0 + CELL],
            cell_size=[CELL, CELL],
            samples_per_tx=rays,
            max_depth=depth,
            diffuse_reflection=False,
            diffraction=True,
        )
        here = points[:, 2] == z
        watts[here] = radio_map.rss.numpy()[:, row[here], column[here]].T
    return 10 * np.log10(watts.clip(1e-30)) + 30


def side_by_side(name, scenario, path):
    points, states, reference = read_reference(scenario, path)
    state, reference = states[-1], reference[-1]
    if len(scenario.floors) > 1:
        reference[reference <= HEARD_UPSTAIRS_DBM] = np.nan
    with tempfile.TemporaryDirectory() as folder:
        dw.export_sionna(scenario, folder, compress(scenario.door_names, state))
        scene = runpy.run_path(f"{folder}/load_scene.py")["load"]()
    rays, depth = SETTINGS[name]
    on_gpu = not mi.variant().startswith("llvm")
    clock = time.perf_counter if on_gpu else time.process_time
    ours = best_time(lambda: dw.trace(scenario, points, workers=1), 9, clock)
    solve(scene, scenario, points, 1000, depth)  # compiles its kernels
    maps = []
    theirs = best_time(
        lambda: maps.append(solve(scene, scenario, points, rays, depth)), 5 if on_gpu else 1, clock
    )
    our_map = dw.trace(scenario, points).rss_array(state)[0]
    return {
        "plan": name,
        "rays, depth": f"{rays:,}, {depth}",
        "Sionna s": theirs,
        "Sionna RMSE": rms(maps[-1].clip(FLOOR_DBM) - reference),
        "Doorwave s": ours,
        "Doorwave RMSE": rms(our_map.clip(FLOOR_DBM) - reference),
        "ratio": theirs / ours,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--plan", action="append", choices=SETTINGS)
    options = parser.parse_args()
    plans = reference_plans(options.folder)
    rows = [side_by_side(name, *plans[name]) for name in options.plan or SETTINGS if name in plans]
    show(f"One state in Sionna ({mi.variant()}), all states in Doorwave", rows)
