"""`trace` for all door states, beside Sionna RT's stock `RadioMapSolver` for one.

python -m benchmarks.sionna [DATA_FOLDER]

It needs the `sionna` extra. On a CPU, point DRJIT_LIBLLVM_PATH at LLVM 19: 14 and 15 abort.
"""

import runpy
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import sionna.rt as rt

from benchmarks.references.ray_traced import read_reference, reference_plans, rms
from benchmarks.timing import best_time, show
from simulator import trace
from simulator.propagation.sionna import export_sionna

CELL = 0.5
# Rays for each access point and depth: the least that brings Sionna within about 3 dB.
SETTINGS = {"two-labs": (500_000, 6), "office": (2_000_000, 12)}


def solve(scene, scenario, rays, depth):
    """dBm as (ap, y, x), in cells centred on multiples of `CELL`."""
    width, length = scenario.bounds[2:]
    radio_map = rt.RadioMapSolver()(
        scene,
        center=[width / 2, length / 2, 1.5],
        orientation=[0, 0, 0],
        size=[width + CELL, length + CELL],
        cell_size=[CELL, CELL],
        samples_per_tx=rays,
        max_depth=depth,
        diffuse_reflection=False,
        diffraction=True,
    )
    return 10 * np.log10(radio_map.rss.numpy().clip(1e-13)) + 30


def side_by_side(scenario, path):
    points, states, reference = read_reference(scenario, path)
    rays, depth = SETTINGS[scenario.name]
    with tempfile.TemporaryDirectory() as folder:
        export_sionna(scenario, folder, np.array(scenario.door_names)[states[-1]])
        scene = runpy.run_path(f"{folder}/load_scene.py")["load"]()
    solve(scene, scenario, 1000, depth)  # compiles its kernels
    start = time.process_time()
    cells = solve(scene, scenario, rays, depth)
    theirs = time.process_time() - start
    column, row = (points[:, :2] / CELL).round().astype(int).T
    ours = best_time(lambda: trace(scenario, points), 7, time.process_time)
    return {
        "plan": scenario.name,
        "Sionna CPU s": theirs,
        "Sionna RMSE": rms(cells[:, row, column].T - reference[-1]),
        "Doorwave CPU s": ours,
        "Doorwave RMSE": rms(trace(scenario, points).rss_array(states[-1]) - reference[-1]),
        "ratio": theirs / ours,
    }


if __name__ == "__main__":
    plans = reference_plans(Path(sys.argv[1]) if sys.argv[1:] else None)
    rows = [side_by_side(scenario, path) for scenario, path in plans if scenario.name in SETTINGS]
    show("One state in Sionna, all states in Doorwave", rows)
