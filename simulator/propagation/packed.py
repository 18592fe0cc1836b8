"""A scenario packed for the kernels: its sheets, edges, tables and access points."""

import math
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from simulator.plan.network import DIGITS
from simulator.plan.storeys import StoreyGeometry, storey_geometry
from simulator.propagation.antennas import Source, pattern
from simulator.propagation.edges import EDGE, storey_edges
from simulator.propagation.elevation_bins import elevations
from simulator.propagation.layout import Layout, hull, pack, top_heights
from simulator.propagation.materials import wavelength
from simulator.propagation.slabs import (
    STEPS,
    SlabTables,
    cost231_floors_db,
    cost231_wall,
    slab_tables,
)
from simulator.scenario.elements import TOLERANCE, AccessPoint, Construction

if TYPE_CHECKING:
    from simulator.scenario.scenario import Scenario

# Some microns, and along no wall: nothing then lies exactly on a wall, or on anything else.
SOURCE_NUDGE, POINT_NUDGE = (2.9e-7, 1.3e-7, 1.1e-7), (1.73e-5, 3.14e-5, 2.7e-7)
OFF_THE_SLAB = 1e-4  # an access point at the very height of a slab is this far inside its storey
BANKS_AMONG_VOIDS = 4  # a void casts a sharp patch of steep waves, which 32 bins blur by metres
MIRROR = 0.8  # of the power; of the built-in materials, only metal reflects so much
AIR: Construction = (None, 0.0, 0.0)


class Geometry(NamedTuple):
    """All that follows from the floor plan alone. The lists are by storey."""

    layout: Layout
    hull: NDArray[np.float64]
    constructions: list[Construction]  # by surface
    pieces: list[NDArray[np.void]]
    top_heights: list[NDArray[np.float64]]
    edges: list[NDArray[np.void]]  # its own, and the rims of all voids


def _without_air(storey: StoreyGeometry) -> StoreyGeometry:
    """A band that loses and reflects nothing is an opening, and has the edges of one."""
    panels = (
        panel._replace(bands=tuple(band for band in panel.bands if band.construction != AIR))
        if any(band.construction == AIR for band in panel.bands)
        else panel
        for panel in storey.panels
    )
    return storey._replace(panels=tuple(panels))


@lru_cache(maxsize=8)  # placement, data sets and the editor trace one floor plan many times
def _geometry(
    storeys: tuple[StoreyGeometry, ...],
    floor_slabs: tuple[Construction | None, ...],
    height: float,
    diffraction: bool,
) -> Geometry:
    storeys = tuple(map(_without_air, storeys))
    used = [AIR, *filter(None, floor_slabs)]
    used += [band.construction for s in storeys for panel in s.panels for band in panel.bands]
    used += [top.construction for storey in storeys for top in storey.tops]
    surfaces = {construction: number for number, construction in enumerate(dict.fromkeys(used))}
    sides = hull(storeys)
    layout = pack(storeys, floor_slabs, surfaces, height, sides)
    pieces = np.split(layout.pieces, np.cumsum([len(storey.panels) for storey in storeys])[:-1])
    edges = [np.empty(0, EDGE)] * len(storeys)
    if diffraction:
        found = [
            storey_edges(layout, number, storey.panels, pieces[number], surfaces)
            for number, storey in enumerate(storeys)
        ]
        rims = np.concatenate([void_rims for _, void_rims in found])
        edges = [np.concatenate([own, rims]) for own, _ in found]
    return Geometry(layout, sides, list(surfaces), pieces, [top_heights(s) for s in storeys], edges)


class PackedScenario:
    """Lengths count from the building's lower corner, and storeys from its lowest."""

    def __init__(self, scenario: "Scenario") -> None:
        self.scenario, self.settings = scenario, scenario.propagation
        self.traces_rays = self.settings.model == "ray_tracing"
        self.floors, self.floor_slabs = scenario.floors, scenario.floor_slabs
        self.height, self.origin = scenario.ceiling_height, scenario.bounds[:2]
        self.ap_storeys = (scenario.ap_floors - self.floors[0]).tolist()

        storeys = [StoreyGeometry((), (), shapely.Polygon())] * len(self.floors)
        if self.settings.model != "log_distance":
            storeys = [storey_geometry(scenario, floor, self.origin) for floor in self.floors]
        # The classic models charge for floors by their count, and not slab by slab.
        slabs = self.floor_slabs if self.traces_rays else (AIR,) * len(self.floor_slabs)
        self.floor_gains = np.ones(len(storeys))
        if self.settings.model == "multi_wall":
            self.floor_gains = 10 ** (-cost231_floors_db(np.arange(len(storeys))) / 10)
        bends = self.traces_rays and self.settings.diffraction
        self.geometry = _geometry(tuple(storeys), slabs, self.height, bends)
        self.layout = self.geometry.layout

        has_voids = self.traces_rays and any(not storey.void.is_empty for storey in storeys)
        self.bins = elevations(BANKS_AMONG_VOIDS if has_voids else 1)
        constructions = self.geometry.constructions
        if not self.traces_rays:
            constructions = [cost231_wall(construction) for construction in constructions]
        frequencies = {self.frequency(ap) for ap in scenario.access_points}
        self.slabs: dict[float, SlabTables] = {
            f: slab_tables(constructions, f, self.bins.banks) for f in frequencies
        }
        self.mirror_shares = {f: self._mirror_share(f) for f in frequencies}

    def frequency(self, ap: AccessPoint) -> float:
        return ap.frequency_ghz or self.scenario.frequency_ghz

    def _mirror_share(self, frequency: float) -> float:
        """The share of the area of all upright sheets that reflects nearly everything."""
        pieces, bands = self.layout.pieces, self.layout.bands
        lengths = np.hypot(pieces["bx"] - pieces["ax"], pieces["by"] - pieces["ay"])
        heights = bands["top"].clip(max=self.height) - bands["bottom"].clip(min=0)
        areas = lengths.repeat(pieces["last_band"] - pieces["first_band"]) * heights
        head_on = self.slabs[frequency].back[bands["surface"], STEPS - 1].min(axis=1)
        return float(areas[head_on > MIRROR].sum() / max(areas.sum(), TOLERANCE))

    def local(self, points: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """Points relative to the lower corner of the lowest floor, and their storeys."""
        moved = points - (*self.origin, self.floors[0] * self.height)
        storeys = self.scenario.floor_at(points[:, 2]) - self.floors[0]
        return moved.round(DIGITS) + POINT_NUDGE, storeys

    def source(self, index: int) -> Source:
        ap, storey = self.scenario.access_points[index], self.ap_storeys[index]
        xy = np.subtract(ap.position[:2], self.origin).round(DIGITS)
        x, y = (self._off_the_wall(xy, storey, ap.azimuth_deg) + SOURCE_NUDGE[:2]).tolist()
        z = ap.position[2] - self.floors[0] * self.height + SOURCE_NUDGE[2]
        if self.floor_slabs[storey]:
            z = max(z, storey * self.height + OFF_THE_SLAB)
        if self.floor_slabs[storey + 1]:
            z = min(z, (storey + 1) * self.height - OFF_THE_SLAB)
        return Source(
            x,
            y,
            z,
            storey,
            pattern(ap.antenna, ap.azimuth_deg, ap.beamwidth_deg),
            wavelength(self.frequency(ap)),
            exponent=self.settings.exponent if self.settings.model == "log_distance" else 2.0,
            absorption=self.settings.clutter_db_per_m * math.log(10) / 10,
        )

    def _off_the_wall(self, xy: NDArray, storey: int, azimuth_deg: float | None) -> NDArray:
        """A point on a wall's centre line moves off it: where it faces, or to the deeper room."""
        pieces = self.geometry.pieces[storey]
        across = (xy[0] - pieces["ax"]) * pieces["nx"] + (xy[1] - pieces["ay"]) * pieces["ny"]
        if not (abs(across) < TOLERANCE / 2).any():
            return xy
        pieces = pieces[pieces["last_band"] > pieces["first_band"]]
        a = np.column_stack([pieces["ax"], pieces["ay"]]) - xy
        run = np.column_stack([pieces["bx"], pieces["by"]]) - xy - a
        share = (-(a * run).sum(1) / (run * run).sum(1)).clip(0, 1)
        touching = np.hypot(*(a + share[:, None] * run).T) < TOLERANCE / 2
        if not touching.any():
            return xy
        if azimuth_deg is not None:
            bearing = math.radians(azimuth_deg)
        else:
            bearing = _roomiest_bearing(a[~touching], run[~touching], a[touching], run[touching])
        return xy + 2 * TOLERANCE * np.array([math.cos(bearing), math.sin(bearing)])


def radiating_points(scenario: "Scenario") -> NDArray[np.float64]:
    """Where each access point radiates from, as (ap, xyz): one on a wall or slab is just off it."""
    packed = PackedScenario(scenario)
    local = np.array([packed.source(ap)[:3] for ap in range(len(scenario.access_points))])
    return local - SOURCE_NUDGE + (*packed.origin, packed.floors[0] * packed.height)


def _roomiest_bearing(a: NDArray, run: NDArray, own_a: NDArray, own_run: NDArray) -> float:
    """The middle of the sector, between the walls at a point, that is deepest but enclosed."""
    ends = np.concatenate([own_a, own_a + own_run])
    ends = ends[np.hypot(*ends.T) >= TOLERANCE / 2]
    spokes = np.sort(np.arctan2(ends[:, 1], ends[:, 0]))
    middles = spokes + np.diff(spokes, append=spokes[0] + math.tau) / 2
    ux, uy = np.cos(middles + 1e-3)[:, None], np.sin(middles + 1e-3)[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        across = ux * run[:, 1] - uy * run[:, 0]
        distance = (a[:, 0] * run[:, 1] - a[:, 1] * run[:, 0]) / across
        share = (a[:, 0] * uy - a[:, 1] * ux) / across
    hit = (distance > 0) & (share >= 0) & (share <= 1)
    depth = np.where(hit, distance, np.inf).min(axis=1, initial=np.inf)
    return float(middles[np.where(np.isfinite(depth), depth, 0).round(3).argmax()])
