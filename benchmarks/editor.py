"""How long the editor's server takes to answer a dragged access point and a clicked door."""

import json
import statistics
import time

import doorwave as dw
from doorwave.editor.document import as_tables
from doorwave.editor.live_map import live_map

REPEATS = 15


def milliseconds(tables: dict, ap: str | None, open_doors: list[str]) -> float:
    """Until the first answer, which is all of the map unless many access points need tracing."""
    start = time.perf_counter()
    json.dumps(live_map(tables, 0, ap, open_doors))
    return 1000 * (time.perf_counter() - start)


def whole_map_milliseconds(tables: dict) -> float:
    start, answer = time.perf_counter(), {"done": 0, "total": 1}
    while answer["done"] < answer["total"]:
        answer = live_map(tables, 0, None, [], done=answer["done"])
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    print("| Rooms | Dragged access point | Clicked door | Moved wall: first map | Whole map |")
    print("|---|---|---|---|---|")
    for rooms in 20, 200:
        tables = as_tables(dw.office(rooms, seed=17))
        whole_map_milliseconds(tables)
        drags, clicks, walls, wholes = [], [], [], []
        for step in range(REPEATS):
            tables["access_points"][0]["position"][0] += 0.01
            drags.append(milliseconds(tables, "ap1", []))
            clicks.append(milliseconds(tables, None, [f"d{step + 1}"]))
        for step in range(3):
            tables["walls"][-1]["thickness"] = 0.1 + step / 100
            walls.append(milliseconds(tables, None, []))
            wholes.append(walls[-1] + whole_map_milliseconds(tables))
        medians = (f"{statistics.median(ms):.0f} ms" for ms in (drags, clicks, walls, wholes))
        print(f"| {rooms} | {' | '.join(medians)} |")


if __name__ == "__main__":
    main()
