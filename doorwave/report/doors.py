"""The view in which a reader clicks doors and sees the radio map change.

The page holds the radio map's own terms, and sums them as the simulator does. So any state is
right, doors in series included, and the page grows with links rather than with 2^H.
"""

import gzip
from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from doorwave.report.colours import colour_scale
from doorwave.report.page import render
from simulator import RadioMap
from simulator.plan.network import wall_network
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
    """Of the whole building, of which `radio_map` may hold only some."""

    def html(self, folder: Path) -> Markup:
        scenario, points = self.radio_map.scenario, self.radio_map.points
        corners = np.vstack([np.reshape(scenario.bounds, (2, 2)), points[:, :2]])
        margin = max(0.02 * np.ptp(corners, axis=0).max(), self.spacing)
        origin = corners.min(axis=0) - margin  # browsers draw in single precision
        size = corners.max(axis=0) + margin - origin
        # A storey's grid may be offset from another's, so each has its own corner.
        floor, floors = scenario.floor_at(points[:, 2]), []
        for number in np.unique(floor).tolist():
            here = np.flatnonzero(floor == number)
            first = points[here, :2].min(axis=0)
            column, row = ((points[here, :2] - first) / self.spacing).round().astype(int).T
            network = wall_network(scenario, number, tuple(origin))
            floors.append(
                {
                    "number": number,
                    "corner": (first - self.spacing / 2 - origin).tolist(),
                    "shape": [int(column.max()) + 1, int(row.max()) + 1],
                    "points": here.tolist(),
                    "pixels": (row * (column.max() + 1) + column).tolist(),
                    "walls": "".join(
                        "M{:.2f} {:.2f}L{:.2f} {:.2f}".format(*piece.a, *piece.b)
                        for piece in network
                        if piece.door < 0
                    ),
                }
            )
        doors = [
            {
                "name": door.name,
                "floor": door.floor,
                "ends": (door.points - origin).round(3).ravel().tolist(),
                "open": door.state == "open",
            }
            for door in scenario.doors
        ]
        closed = self.radio_map.rss_array(np.zeros(len(doors), bool))
        data = {
            "size": size.tolist(),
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

    def _access_points(self, origin: NDArray[np.float64]) -> list[dict[str, Any]]:
        scenario, (points, aps) = self.radio_map.scenario, self.radio_map.shape
        packed, room = dict[int, str](), MAX_BYTES
        for ap in [self.ap, *(ap for ap in range(aps) if ap != self.ap)]:
            text = _pack(select(self.radio_map.terms, ap + aps * np.arange(points)))
            if (room := room - len(text)) < 0 and packed:
                break
            packed[ap] = text
        return [
            {
                "name": scenario.access_points[ap].name,
                "xy": (scenario.access_points[ap].position[:2] - origin).round(3).tolist(),
                "floor": int(scenario.ap_floors[ap]),
                "terms": packed[ap],
            }
            for ap in sorted(packed)
        ]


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
    most = entries["power"][last].astype(float)
    least = most * np.multiply.reduceat(entries["if_blocked"], first)
    weakest = np.maximum(
        terms.constant + np.bincount(link, least, links), 10 ** (FAINTEST_DBM / 10)
    )
    doubt = np.minimum((most - least) / 2 / weakest[link], 1)
    order = np.lexsort((doubt, link))
    running = np.r_[0, doubt[order].cumsum()]
    fixed = np.empty(len(last), bool)
    fixed[order] = running[1:] - running[np.searchsorted(link, link)] <= TOLERANCE
    constant = terms.constant + np.bincount(link, fixed * (most + least) / 2, links)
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
