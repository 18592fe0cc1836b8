"""How long the editor's server takes to answer a dragged access point and a clicked door."""

import json
import statistics
import time

import doorwave as dw
from doorwave.editor.document import as_tables
from doorwave.editor.live_map import live_map

REPEATS = 15


def milliseconds(tables: dict, ap: str | None, open_doors: list[str]) -> float:
    start = time.perf_counter()
    json.dumps(live_map(tables, 0, ap, open_doors))
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    print("| Rooms | Dragged access point, ms | Clicked door, ms | Moved wall, all maps, ms |")
    print("|---|---|---|---|")
    for rooms in 20, 200:
        tables = as_tables(dw.office(rooms, seed=17))
        milliseconds(tables, None, [])
        drags, clicks, walls = [], [], []
        for step in range(REPEATS):
            tables["access_points"][0]["position"][0] += 0.01
            drags.append(milliseconds(tables, "ap1", []))
            clicks.append(milliseconds(tables, None, [f"d{step + 1}"]))
        for step in range(3):
            tables["walls"][-1]["thickness"] = 0.1 + step / 100
            walls.append(milliseconds(tables, None, []))
        medians = (f"{statistics.median(times):.0f}" for times in (drags, clicks, walls))
        print(f"| {rooms} | {' | '.join(medians)} |")


if __name__ == "__main__":
    main()
