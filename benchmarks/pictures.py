"""How well pictures of our own plans are recognized.

Run as `python -m benchmarks.pictures [--unseen]`.
"""

import sys
import tempfile
import warnings
from itertools import pairwise
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import ArrayLike

import doorwave as dw
from benchmarks.plan_pictures import STYLES, UNSEEN_STYLES, draw, placed
from simulator import Scenario
from simulator.plan.floors import grid

DATA = Path(__file__).parents[1] / "tests" / "data"
WALL_TOLERANCE = 0.2  # m
DOOR_TOLERANCE = 0.3  # m, between the middles


def plans(unseen: bool) -> dict[str, Scenario]:
    if unseen:
        return {
            "three-floors": placed(dw.load("three-floors")),
            "office of 20": placed(dw.office(20, seed=21)),
            "office of 10, turned": placed(dw.office(10, seed=22), 58),
        }
    return {
        "two-labs": placed(dw.load(DATA / "two-labs.toml")),
        "office": placed(dw.load(DATA / "office.toml")),
        "slanted, turned": placed(dw.load(DATA / "slanted.toml"), 12),
    }


def wall_scores(truth: Scenario, found: Scenario) -> tuple[float, float]:
    """Recall and precision of wall length. A wall that is found twice counts twice."""
    return _length_scores(truth.wall_segments(0), found.wall_segments(0))


def window_scores(truth: Scenario, found: Scenario) -> tuple[float, float]:
    """Recall and precision of window length."""
    return _length_scores(*([window.points for window in s.windows] for s in (truth, found)))


def _length_scores(true_ends: ArrayLike, found_ends: ArrayLike) -> tuple[float, float]:
    true, found = (shapely.linestrings(np.reshape(e, (-1, 2, 2))) for e in (true_ends, found_ends))
    if not len(found):
        return 0.0, 1.0

    def share_near(these: np.ndarray, those: np.ndarray) -> float:
        close = shapely.union_all(shapely.buffer(those, WALL_TOLERANCE))
        near = shapely.intersection(these, close)
        return shapely.length(near).sum() / shapely.length(these).sum()

    return share_near(true, found), share_near(found, true)


def door_scores(truth: Scenario, found: Scenario) -> tuple[float, float, float]:
    """Recall, precision, and the share of true doors whose hinge and side are right too."""
    if not found.doors:
        return 0.0, 1.0, 0.0
    true_doors, found_doors = (np.mean([d.points for d in s.doors], axis=1) for s in (truth, found))
    distances = np.linalg.norm(true_doors[:, None] - found_doors, axis=2)
    is_found = distances.min(axis=1) < DOOR_TOLERANCE
    swings = []
    for door, index in zip(truth.doors, distances.argmin(axis=1), strict=True):
        other = found.doors[index]
        same_hinge = np.dot(*(np.diff(d.points, axis=0)[0] for d in (door, other))) > 0
        same_side = other.swing is not None and (door.swing == other.swing) == same_hinge
        swings.append(same_side and door.double == other.double and (same_hinge or door.double))
    return is_found.mean(), is_found.sum() / len(found_doors), np.mean(is_found & swings)


def map_error_db(truth: Scenario, found: Scenario) -> float:
    """RMSE with all doors closed, floored at -100 dBm.

    Each metre of wall gets the nearest true wall's material and thickness.
    """
    true_walls = np.array([shapely.LineString(wall.points) for wall in truth.walls])
    lines = shapely.segmentize(shapely.linestrings(found.wall_segments(0)), 1.0)
    walls = []
    for ends in (np.array(pair) for line in lines for pair in pairwise(line.coords)):
        like = truth.walls[shapely.distance(true_walls, shapely.Point(ends.mean(axis=0))).argmin()]
        walls.append(
            {"points": ends.tolist(), "material": like.material, "thickness": like.thickness}
        )
    doors = [door.model_dump(exclude_unset=True, exclude={"state"}) for door in found.doors]
    windows = [window.model_dump(exclude_unset=True) for window in found.windows]
    found = truth.replace(walls=walls, doors=doors, windows=windows)
    points = grid(truth, 1.5, clearance=0.3)
    maps = [dw.trace(s, points).rss_array(s.door_state()).clip(-100) for s in (truth, found)]
    return float(np.sqrt(np.mean((maps[0] - maps[1]) ** 2)))


def main(unseen: bool) -> None:
    columns = ["Style", "Wall recall", "Precision", "Window recall", "Precision"]
    columns += ["Door recall", "Precision", "Hinge and side", "Map error, dB"]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    truths = plans(unseen)
    styles = UNSEEN_STYLES if unseen else STYLES
    rows = [(name, style, "") for name, style in styles.items()]
    rows += [
        (f"{name}, {kind}", style, f".{kind}")
        for (name, style), kind in zip(styles.items(), ("svg", "pdf"), strict=False)
    ]
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", dw.InputWarning)
        for name, style, suffix in rows:
            scores = []
            for seed, truth in enumerate(truths.values()):
                path = draw(truth, style, Path(folder, f"plan{suffix}"), seed)
                found = dw.import_plan(path, scale=style.scale, access_points=1).scenario
                scores.append(
                    [
                        *wall_scores(truth, found),
                        *window_scores(truth, found),
                        *door_scores(truth, found),
                        map_error_db(truth, found),
                    ]
                )
            *shares, error = np.mean(scores, axis=0)
            print(
                f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} | {error:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main("--unseen" in sys.argv)
