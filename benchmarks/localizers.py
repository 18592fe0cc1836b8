"""The papers' methods: speed against plain NumPy and SciPy, and error on the benchmark data.

python -m benchmarks.localizers [DATA_FOLDER]
"""

import sys
import time
from functools import partial

import numpy as np

import scenarios
import simulator
from benchmarks import datasets
from benchmarks.references import papers as reference
from benchmarks.timing import best_time, show
from localization import RSSDCS, methods
from localization.papers.fingerprints import MISSING_DBM, denoised_means, mean_heard
from localization.papers.matching import ReferencePoints
from localization.papers.states import seen_states
from scenarios.scans import to_scans


def numpy_loop(rss, group):
    filled = np.nan_to_num(rss, nan=MISSING_DBM)
    return [[reference.denoise(x).mean() for x in filled[group == g].T] for g in np.unique(group)]


def side_by_side(task, ours, theirs, count=1):
    """Our RPCA runs on all cores, so the ratio of CPU times is shown too."""
    start, start_cpu = time.perf_counter(), time.process_time()
    expected = theirs()
    plain, plain_cpu = time.perf_counter() - start, time.process_time() - start_cpu
    gap = np.abs(ours() - np.array(expected)).max()
    wall, cpu = (best_time(ours, clock=clock) for clock in (time.perf_counter, time.process_time))
    return {
        "Task": task,
        "Ours (ms)": 1e3 * wall / count,
        "Plain (ms)": 1e3 * plain / count,
        "Times faster": plain / wall,
        "By CPU time": plain_cpu / cpu,
        "Largest difference": float(gap),
    }


def speed():
    data = simulator.generate(scenarios.load("two-labs"))
    survey, test = to_scans(data, "survey"), to_scans(data, "test")
    point, (seen, state) = ReferencePoints.of(survey)[1], seen_states(survey.door_open)
    rows = []
    for task, group in {
        "RPCA of the two-labs survey, by door state": point * len(seen) + state,
        "RPCA of the same survey, unsplit (60 x 60)": point,
    }.items():
        ours, theirs = (partial(f, survey.rss, group) for f in (denoised_means, numpy_loop))
        rows.append(side_by_side(task, ours, theirs))
    model = methods.fit(RSSDCS(), survey)
    online = mean_heard(test.rss, np.unique(test.burst, return_inverse=True)[1])
    online = np.tile(online[np.isfinite(online).all(axis=1)], (5, 1))
    rows.append(
        side_by_side(
            "RSSD-CS, per query",
            lambda: model.predict(online),
            lambda: [reference.rssd_cs(model, query.astype(float)) for query in online],
            len(online),
        )
    )
    show("Against a loop over NumPy's SVD, and over SciPy's linprog", rows)


def accuracy(folder):
    specs = [name for name in methods.METHODS if ".papers." in methods.make(name).__module__]
    specs += ["mf-nb:fingerprint=median", "wknn:database=points", "sorensen:database=points"]
    specs += ["rssd-cs:beta=0.02", "rssd-cs-nonneg:beta=0.02", "tiloc-like:denoise_database=false"]
    for names in datasets.WORLDS, datasets.REAL:
        rows = {spec: {"Method": f"`{spec}`"} for spec in specs}
        for name, survey, test in datasets.each(folder, names):
            for spec, row in rows.items():
                estimate = methods.locate(methods.fit(methods.make(spec), survey), test)
                row[name] = f"{datasets.mean_error(estimate, test):.2f}"
        show("Mean horizontal error (m)", list(rows.values()))


if __name__ == "__main__":
    speed()
    if len(sys.argv) > 1:
        accuracy(sys.argv[1])
