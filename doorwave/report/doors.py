"""The view in which a reader clicks doors and sees the radio map change.

The page holds the radio map's own terms, and sums them as the simulator does. So any state is
right, doors in series included, and the page grows with links rather than with 2^H.
"""

import gzip
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from doorwave.report.colours import colour_scale
from doorwave.report.page import render
from simulator import RadioMap
from simulator.plan.leaves import open_leaves
from simulator.plan.network import Node, wall_network
from simulator.propagation.terms import Terms, select

FAINTEST_DBM = -100.0
MAX_BYTES = 2_500_000  # access points that would pass it are left out
TOLERANCE = 0.08  # of a link's weakest state: a third of a dB at worst, and a tenth as a rule
STEPS_PER_DB = 10
ZERO = -32768  # the code of no power


@dataclass(frozen=True)
class DoorsView:
    """`radio_map` was traced on a grid with this `spacing`. `ap` is shown first."""

    radio_map: RadioMap
    spacing: float
    ap: int
    ap_count: int
    """How many access points the building has. `radio_map` may hold fewer."""

    def html(self, folder: Path) -> Markup:
        scenario, points = self.radio_map.scenario, self.radio_map.points
        corners = np.vstack([np.reshape(scenario.bounds, (2, 2)), points[:, :2]])
        margin = max(0.02 * np.ptp(corners, axis=0).max(), self.spacing)
        origin = tuple(corners.min(axis=0) - margin)  # browsers draw in single precision
        size = corners.max(axis=0) + margin - origin
        floors = [self._floor(number, origin) for number in np.unique(self._floors).tolist()]
        doors = self._doors(origin)
        closed = self.radio_map.rss_array(np.zeros(len(doors), bool))
        data = {
            "origin": origin,
            "size": size.tolist(),
            "margin": margin,
            "spacing": self.spacing,
            "floors": floors,
            "doors": doors,
            "aps": self._access_points(origin),
            "first": scenario.ap_names[self.ap],
            "points": len(points),
            "stepsPerDb": STEPS_PER_DB,
            "faintest": FAINTEST_DBM,
            "power": colour_scale("viridis", *power_range(closed)),
            "change": colour_scale("RdBu_r", -15, 15),
        }
        return render("doors.html", data=data, ap_count=self.ap_count)

    @property
    def _floors(self) -> NDArray[np.int64]:
        return self.radio_map.scenario.floor_at(self.radio_map.points[:, 2])

    def _floor(self, number: int, origin: Node) -> dict[str, Any]:
        """One floor's cells and outlines. Its grid may be offset from another floor's."""
        scenario, here = self.radio_map.scenario, np.flatnonzero(self._floors == number)
        xy = self.radio_map.points[here, :2]
        column, row = ((xy - xy.min(axis=0)) / self.spacing).round().astype(int).T
        walls = [piece for piece in wall_network(scenario, number, origin) if piece.door < 0]
        is_low = [wall.bands[-1].top < scenario.ceiling_height for wall in walls]
        outlines = {}
        for table in "closed_areas", "voids", "furniture", "columns", "windows":
            entries = [entry for entry in getattr(scenario, table) if entry.floor == number]
            shapes = (np.subtract(entry.points, origin) for entry in entries)
            outlines[table] = _svg_path(shapes, closed=table != "windows")
        return {
            "number": number,
            "corner": (xy.min(axis=0) - self.spacing / 2 - origin).tolist(),
            "shape": [int(column.max()) + 1, int(row.max()) + 1],
            "points": here.tolist(),
            "pixels": (row * (column.max() + 1) + column).tolist(),
            "outlines": {
                "walls": _svg_path(wall[:2] for wall in compress(walls, np.logical_not(is_low))),
                "low_walls": _svg_path(wall[:2] for wall in compress(walls, is_low)),
                **outlines,
            },
        }

    def _doors(self, origin: Node) -> list[dict[str, Any]]:
        scenario = self.radio_map.scenario
        leaves = [
            leaf for floor in scenario.floors for leaf in open_leaves(scenario, floor, origin)
        ]
        return [
            {
                "name": door.name,
                "floor": door.floor,
                "ends": np.subtract(door.points, origin).round(3).ravel().tolist(),
                "leaves": _svg_path(leaf[:2] for leaf in leaves if leaf.door == number),
                "open": door.state == "open",
            }
            for number, door in enumerate(scenario.doors)
        ]

    def _access_points(self, origin: Node) -> list[dict[str, Any]]:
        scenario, (points, aps) = self.radio_map.scenario, self.radio_map.shape
        packed, room = dict[int, str](), MAX_BYTES
        for ap in [self.ap, *(ap for ap in range(aps) if ap != self.ap)]:
            text = _pack(select(self.radio_map.terms, ap + aps * np.arange(points)))
            if (room := room - len(text)) < 0 and packed:
                break
            packed[ap] = text
        xy = np.subtract([ap.position[:2] for ap in scenario.access_points], origin).round(3)
        return [
            {
                "name": scenario.ap_names[ap],
                "xy": xy[ap].tolist(),
                "floor": int(scenario.ap_floors[ap]),
                "terms": packed[ap],
            }
            for ap in sorted(packed)
        ]


def _svg_path(shapes: Iterable[Any], closed: bool = False) -> str:
    """Lines through each shape's points, to the centimetre."""
    runs = ("L".join(f"{x:.2f} {y:.2f}" for x, y in points) for points in shapes)
    return "".join(f"M{run}Z" if closed else f"M{run}" for run in runs)


def power_range(rss_dbm: NDArray[np.float32]) -> tuple[float, float]:
    """The ends of a colour scale, in whole tens of dBm."""
    top = 10 * np.ceil(max(rss_dbm.max(), FAINTEST_DBM + 10) / 10)
    bottom = 10 * np.floor(np.percentile(rss_dbm, 0.5) / 10)
    return float(np.clip(bottom, FAINTEST_DBM, top - 10)), float(top)


def _pruned(terms: Terms) -> Terms:
    """Fix each link's least terms at their middle, as long as no state moves by `TOLERANCE`."""
    entries, links = terms.entries, len(terms.constant)
    if not len(last := np.flatnonzero(entries["power"] > 0)):
        return terms
    first = np.r_[0, last[:-1] + 1]
    link = np.searchsorted(terms.last, last, side="right")
    greatest = entries["power"][last].astype(float)
    least = greatest * np.multiply.reduceat(entries["if_blocked"], first)
    weakest_state = terms.constant + np.bincount(link, least, links)
    weakest_state = np.maximum(weakest_state, 10 ** (FAINTEST_DBM / 10))
    relative_error = np.minimum((greatest - least) / 2 / weakest_state[link], 1)
    # Within each link, fix the terms of least error while their errors sum to the tolerance.
    order = np.lexsort((relative_error, link))
    running = np.r_[0, relative_error[order].cumsum()]
    fixed = np.empty(len(last), bool)
    fixed[order] = running[1:] - running[np.searchsorted(link, link)] <= TOLERANCE
    constant = terms.constant + np.bincount(link, fixed * (greatest + least) / 2, links)
    kept = ~fixed.repeat(last - first + 1)
    place = np.r_[0, kept.cumsum()]
    return Terms(constant, place[terms.first], place[terms.last], entries[kept])


def _pack(terms: Terms) -> str:
    """16-bit arrays end to end: each link's constant and entry count, then the entries' fields."""
    constant, first, last, entries = _pruned(terms)
    arrays = [
        _in_steps(constant),
        last - first,
        entries["required"],
        _in_steps(entries["if_blocked"]),
        _in_steps(entries["power"]),
    ]
    planes = np.concatenate(arrays).astype("<i2").view(np.uint8).reshape(-1, 2).T  # packs tighter
    return b64encode(gzip.compress(planes.tobytes(), 6, mtime=0)).decode()


def _in_steps(power: NDArray[Any]) -> NDArray[np.float64]:
    with np.errstate(divide="ignore"):
        return np.maximum(np.round(STEPS_PER_DB * 10 * np.log10(power, dtype=float)), ZERO)
