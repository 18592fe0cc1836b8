"""Every job, as a command and in Python: cold and warm, small and ten times as large.

python -m benchmarks.interfaces [JOB]...

Cold is with an empty kernel cache. The inputs are generated offices of 8 and 80 rooms, from a seed
that is used nowhere else.
"""

import json
import shlex
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import NamedTuple

from benchmarks.timing import DOORWAVE, show, watch

ROOMS = {"small": 8, "large": 80}
SEED = 2027
Files = dict[str, str]


class Job(NamedTuple):
    command: str | None
    python: str | None
    plain: str
    """A script from `benchmarks.references.plain`, which stands beside the job."""


MULTI_WALL, NOISE, KNN = "multi_wall(plan)", "noise(plan)", "knn(survey, test)"
LOG_DISTANCE = "log_distance(plan, survey)"
JOBS = {
    "map": Job("map {plan} -o {out}.csv", "dw.map_table(site)", MULTI_WALL),
    "map, picture": Job("map {plan} -o {out}.png", "dw.write_map(site, out + '.png')", MULTI_WALL),
    "paths": Job(
        "paths {plan} --ap ap1 --at 3,3", "dw.link_paths(site, 'ap1', (3, 3))", MULTI_WALL
    ),
    "export": Job("export {plan} -o {out}", "dw.export_sionna(site, out)", MULTI_WALL),
    "generate": Job("generate {plan} -o {out}.zarr", "dw.generate(site).compute()", NOISE),
    "generate, CSV": Job(
        "generate {plan} -o {out}.csv", "dw.write_dataset(dw.generate(site), out + '.csv')", NOISE
    ),
    "read_scans": Job(None, "dw.read_scans(survey)", "read_csv(survey)"),
    "locate": Job("locate {survey} {test} -o {out}.csv", "dw.locate(*pair)", KNN),
    "locate, plan": Job(
        "locate {survey} {test} --plan {plan} -o {out}.csv", "dw.locate(*pair, plan=site)", KNN
    ),
    "locate, wknn": Job(
        "locate {survey} {test} --method wknn -o {out}.csv", "dw.locate(*pair, 'wknn')", KNN
    ),
    "compare": Job("compare {survey} {test} -o {out}", "dw.compare(pair)", KNN),
    "run": Job("run {plan} -o {out}", None, NOISE),
    "sweep": Job(
        "sweep {plan} --doors 2,8 -o {out}", "dw.sweep('doors', [2, 8], scenario=site)", NOISE
    ),
    "bench, own track": Job(
        "bench --track none --survey {survey} --test {test} -m joint -m wknn -o {out}",
        "dw.bench(['joint', 'wknn'], tracks=[], own_tracks={'own': pair})",
        KNN,
    ),
    "import, DXF": Job(
        "import {drawing} -o {out}.toml", "dw.import_plan(drawing)", "read_dxf(drawing)"
    ),
    "import, picture": Job(
        "import {picture} --scale {scale} -o {out}.toml",
        "dw.import_plan(picture, scale=float(scale))",
        "skeleton(picture)",
    ),
    "edit, first map": Job(None, "live_map(as_tables(site), 0, 'ap1', [])", MULTI_WALL),
    "calibrate": Job(
        "calibrate {plan} {survey} -o {out}.toml", "dw.calibrate(site, pair[0])", LOG_DISTANCE
    ),
    "augment": Job(
        "augment {plan} {survey} -o {out}.csv", "dw.augment(site, pair[0])", LOG_DISTANCE
    ),
    "place": Job("place {plan} --count 8 -o {out}.toml", "dw.place(site, 8)", MULTI_WALL),
}
BUILT_IN = {
    "--help": "--help",
    "map two-labs": "map two-labs -o {out}.csv",
    "run two-labs": "run -o {out}",
    "run office(160)": "run {office_160} -o {out}",
}


def prepare(folder: Path, rooms: int) -> Files:
    """Write an office as a scenario, a drawing and a picture, with a survey and test scans."""
    import ezdxf

    import doorwave as dw
    from benchmarks.plan_pictures import UNSEEN_STYLES, draw, placed

    site = dw.office(rooms, seed=SEED, access_points=10)
    site = site.replace(survey={"hours": 1}, test={"count": 10 * rooms})
    names = {"plan": "p.toml", "survey": "s.csv", "test": "s-test.csv", "drawing": "d.dxf"}
    files = {key: (folder / f"{rooms}{name}").as_posix() for key, name in names.items()}
    Path(files["plan"]).write_text(site.to_toml(), encoding="utf-8")
    watch(*DOORWAVE, "generate", files["plan"], "-o", files["survey"])
    drawing = ezdxf.new(units=ezdxf.units.M)
    for layer, entries in ("WALL", site.walls), ("DOOR", site.doors):
        for entry in entries:
            drawing.modelspace().add_lwpolyline(entry.points, dxfattribs={"layer": layer})
    drawing.saveas(files["drawing"])
    style = next(iter(UNSEEN_STYLES.values()))
    picture = draw(placed(site), style, folder / f"{rooms}.png")
    return files | {"picture": picture.as_posix(), "scale": str(style.scale)}


def time_command(line: str, files: Files, cache: str) -> tuple[float, float]:
    """Seconds and peak MB."""
    with tempfile.TemporaryDirectory() as folder:
        words = [word.format(out=Path(folder) / "out", **files) for word in shlex.split(line)]
        return watch(*DOORWAVE, *words, NUMBA_CACHE_DIR=cache)[:2]


def time_calls(call: str, inputs: list[Files]) -> None:
    """Print the seconds that the call takes in this process, on each input in turn."""
    import doorwave as dw
    from doorwave.editor.document import as_tables
    from doorwave.editor.live_map import live_map

    warnings.simplefilter("ignore", dw.InputWarning)
    seconds = []
    for number, files in enumerate(inputs):
        # A slightly different building each time, so that no call finds the last one's geometry.
        site = dw.load(files["plan"])
        site = site.replace(ceiling_height=site.ceiling_height + number / 1000)
        pair = dw.read_scans(files["survey"]), dw.read_scans(files["test"])
        with tempfile.TemporaryDirectory() as folder:
            names = {"dw": dw, "live_map": live_map, "as_tables": as_tables, **files}
            names |= {"site": site, "pair": pair, "out": f"{folder}/out"}
            start = time.perf_counter()
            eval(call, names)
            seconds.append(time.perf_counter() - start)
    print(json.dumps(seconds))


def time_job(job: Job, small: Files, large: Files, folder: str) -> dict[str, float]:
    row = {}
    if job.command:
        cache = tempfile.mkdtemp(dir=folder)
        row["command, cold"] = time_command(job.command, small, cache)[0]
        row["command, small"] = time_command(job.command, small, cache)[0]
        row["command, large"], row["MB"] = time_command(job.command, large, cache)
    if job.python:
        arguments = job.python, [small, small, large]
        script = f"from benchmarks.interfaces import time_calls; time_calls{arguments}"
        printed = watch("-c", script, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder))[2]
        columns = "Python, cold", "Python, small", "Python, large"
        row |= zip(columns, json.loads(printed.splitlines()[-1]), strict=True)
    for size, files in ("small", small), ("large", large):
        script = (
            f"from benchmarks.references.plain import *; globals().update({files}); {job.plain}"
        )
        row[f"plain, {size}"] = watch("-c", script)[0]
    return row


def time_built_in(line: str, folder: str) -> dict[str, float]:
    import doorwave as dw

    office = Path(folder) / "office-160.toml"
    office.write_text(dw.office(160).replace(survey={"hours": 0.25}).to_toml(), encoding="utf-8")
    cache = tempfile.mkdtemp(dir=folder)
    cold, warm = (time_command(line, {"office_160": str(office)}, cache) for _ in range(2))
    return {"cold s": cold[0], "warm s": warm[0], "cold MB": cold[1], "warm MB": warm[1]}


def main(wanted: list[str]) -> None:
    if unknown := set(wanted) - {*BUILT_IN, *JOBS}:
        raise SystemExit(f"unknown jobs {sorted(unknown)}; choose from {[*BUILT_IN, *JOBS]}")
    built_in, jobs = ([name for name in of if name in (wanted or of)] for of in (BUILT_IN, JOBS))
    with tempfile.TemporaryDirectory() as folder:
        if built_in:
            rows = [{"": name} | time_built_in(BUILT_IN[name], folder) for name in built_in]
            show("Built-in jobs", rows)
        if jobs:
            small, large = (prepare(Path(folder), rooms) for rooms in ROOMS.values())
            rows = [{"": name} | time_job(JOBS[name], small, large, folder) for name in jobs]
            show("Seconds, and the large command's peak memory", rows)


if __name__ == "__main__":
    main(sys.argv[1:])
