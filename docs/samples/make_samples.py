"""Write the tutorial's samples: an invented studio, and scans simulated in it.

Run it in this folder. The simulated building differs from the drawing as a real one would: its
access points are weaker than the default, and its partitions are concrete.
"""

from itertools import pairwise
from pathlib import Path

import ezdxf
import pandas as pd
import shapely
from ezdxf.disassemble import recursive_decompose
from ezdxf.path import make_path
from matplotlib.figure import Figure

from doorwave.tables import read_access_points, scans_frame
from scenarios.scans import to_scans
from simulator import generate
from simulator.plan.importing import import_plan

DOORS = [(3500, 5000, -1), (6500, 5000, -1), (12500, 5000, -1), (7500, 7000, 1)]  # hinge, swing
WINDOWS = [(1500, 0), (8000, 0), (14000, 0), (2500, 11000), (13000, 11000)]
LABELS = {"Reception": (3000, 2400), "Studio": (9000, 600), "Store": (15000, 2400)}
LABELS |= {"Laboratory": (9000, 9200), "18.3 m": (9000, -750)}
POWERS_DBM = {"reception": 14, "studio": 17, "store": 12, "corridor": 16, "lab-w": 15, "lab-e": 18}
ACCESS_POINTS = """Name,X (m),Y (m),Height (m)
reception,1.5,2,2.6
studio,9,1.5,2.6
store,16.5,2.5,2.6
corridor,11,6,2.6
lab-w,2,9.5,2.6
lab-e,16,9.5,2.6
"""


def draw() -> None:
    document = ezdxf.new("R2000", units=4)  # millimetres
    space = document.modelspace()
    inner = [[(0, y), (18000, y)] for y in (5000, 7000)] + [
        [(x, 0), (x, 5000)] for x in (6000, 12000)
    ]
    walls = shapely.box(0, 0, 18000, 11000).boundary.buffer(150, join_style="mitre")
    walls |= shapely.MultiLineString(inner).buffer(60, cap_style="flat")
    door = document.blocks.new("DOOR-900")
    door.add_arc((0, 0), 900, 0, 90)
    door.add_line((0, 0), (0, 900))
    for x, y, side in DOORS:
        walls -= shapely.box(x, y - 200, x + 900, y + 200)
        space.add_blockref("DOOR-900", (x, y + 60 * side), {"layer": "A-DOOR", "yscale": side})
    for x, y in WINDOWS:
        walls -= shapely.box(x, y - 200, x + 2400, y + 200)
        for offset in (-150, 0, 150):
            space.add_line((x, y + offset), (x + 2400, y + offset), {"layer": "A-GLAZ"})
    for ring in shapely.get_parts(walls.boundary):
        for a, b in pairwise(ring.coords):
            space.add_line(a, b, {"layer": "A-WALL"})
    space.add_circle((9000, 2500), 700, {"layer": "A-FURN"})
    document.saveas("studio.dxf")


def plot() -> None:
    """The drawing as a picture with labels, at 0.02 m per pixel and with 2 m of margin."""
    figure = Figure(figsize=(11, 7.5), dpi=100)
    ax = figure.add_axes((0, 0, 1, 1), xlim=(-2000, 20000), ylim=(-2000, 13000), frameon=False)
    for entity in recursive_decompose(ezdxf.readfile("studio.dxf").modelspace()):
        x, y, _ = zip(*make_path(entity).flattening(2), strict=True)
        ax.plot(x, y, color="black", linewidth=1.2 if entity.dxf.layer == "A-WALL" else 0.7)
    for name, (x, y) in LABELS.items():
        ax.text(x, y, name, ha="center", fontsize=13)
    ax.annotate("", (-150, -900), (18150, -900), arrowprops={"arrowstyle": "<->"})
    figure.savefig("floor-plan.png", metadata={"Software": None})


def simulate() -> None:
    rows = read_access_points("access-points.csv")
    rows = [row | {"power_dbm": POWERS_DBM[row["name"]]} for row in rows]
    plan = import_plan("studio.dxf", access_points=rows).scenario
    walls = [
        wall.model_dump() | ({"material": "concrete"} if wall.material == "plasterboard" else {})
        for wall in plan.walls
    ]
    truth = plan.replace(
        walls=walls,
        survey={"hours": 2, "rate_hz": 1 / 360},
        test={"count": 30, "seconds": 40, "rate_hz": 0.125},
    )
    data = generate(truth, seed=7).compute()
    for group in ("survey", "test"):
        table: pd.DataFrame = scans_frame(to_scans(data, group)).drop(
            columns=["z", "floor"], errors="ignore"
        )
        table = table.round(2).rename(columns={"x": "X (m)", "y": "Y (m)"})
        text = table.to_csv(sep=";", decimal=",", index=False, float_format="%g")
        title = f"Studio {group}: simulated by Doorwave, not measured\n\n"
        Path(f"{group}.csv").write_text(title + text, encoding="utf-8-sig")


if __name__ == "__main__":
    Path("access-points.csv").write_text(ACCESS_POINTS, encoding="utf-8")
    draw()
    plot()
    simulate()
