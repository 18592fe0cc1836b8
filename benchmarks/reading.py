"""Scan tables beside pandas' bare readers, and drawings beside ezdxf's.

Run as `python -m benchmarks.reading`.
"""

import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path

import ezdxf
import numpy as np
import pandas as pd
import shapely

from benchmarks.timing import best_time, show
from doorwave.tables import read_scans, write_table
from doorwave_base.errors import InputWarning
from simulator.plan.importing import import_plan


def survey(scans: int, access_points: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    rss = random.normal(-75, 12, (scans, access_points)).round().astype(np.float32)
    frame = pd.DataFrame(np.where(rss < -90, np.nan, rss)).add_prefix("ap")
    x, y = random.uniform(0, 100, (2, scans)).round(3)
    return pd.concat([pd.DataFrame({"x": x, "y": y, "device": "phone"}), frame], axis=1)


def draw_rooms(path: Path, side: int) -> None:
    """A square of rooms with double-line walls, and a gap for each door."""
    corners = [(4 * i, 4 * j) for i in range(side) for j in range(side)]
    rooms = [shapely.box(x + 0.1, y + 0.1, x + 3.9, y + 3.9) for x, y in corners]
    gaps = [shapely.box(x + 1, y - 0.2, x + 1.9, y + 0.2) for x, y in corners]
    solid = shapely.box(-0.1, -0.1, 4 * side + 0.1, 4 * side + 0.1) - shapely.union_all(
        rooms + gaps
    )
    document = ezdxf.new(units=6)
    for ring in shapely.get_parts(solid.boundary):
        for a, b in pairwise(ring.coords):
            document.modelspace().add_line(a, b, {"layer": "WALL"})
    document.saveas(path)


def cpu_seconds(work: Callable[[], object], repeats: int = 2) -> float:
    return best_time(work, repeats, time.process_time)


def tables(folder: Path) -> None:
    rows = []
    for scans, access_points in [(20_000, 12), (1_000_000, 12), (10_000, 520)]:
        frame = survey(scans, access_points)
        for suffix, read, write in [
            (".csv", pd.read_csv, frame.to_csv),
            (".parquet", pd.read_parquet, frame.to_parquet),
        ]:
            path = folder / f"scans{suffix}"
            their_write = cpu_seconds(partial(write, path, index=False), 1)
            our_write = cpu_seconds(partial(write_table, frame, path, force=True))
            their_read, our_read = (cpu_seconds(partial(f, path)) for f in (read, read_scans))
            rows.append(
                {
                    "table": f"{scans:,} x {access_points} {suffix}",
                    "read_scans, s": our_read,
                    "pandas read / ours": their_read / our_read,
                    "write_table, s": our_write,
                    "pandas write / ours": their_write / our_write,
                }
            )
    show("Scan tables, CPU time (pandas only parses; read_scans also checks and converts)", rows)


def drawings(folder: Path) -> None:
    rows = []
    for side in (5, 16, 50):
        draw_rooms(path := folder / "rooms.dxf", side)
        doors = len(import_plan(path).scenario.doors)
        rows.append(
            {
                "rooms": side**2,
                "doors found": doors,
                "import, s": cpu_seconds(partial(import_plan, path), 1),
                "ezdxf alone, s": cpu_seconds(partial(ezdxf.readfile, path), 1),
            }
        )
    show("Drawings, CPU time", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", InputWarning)
    with tempfile.TemporaryDirectory() as scratch:
        tables(Path(scratch))
        drawings(Path(scratch))
