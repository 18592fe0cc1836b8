"""A scenario packed for the kernels: its walls, edges, tables and access points."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from simulator.plan.network import DIGITS, wall_network
from simulator.propagation.antennas import Source, pattern
from simulator.propagation.edges import find_edges
from simulator.propagation.floor_images import DOWN, UP, FloorImages, slab_shares, straight_shares
from simulator.propagation.layout import pack
from simulator.propagation.materials import wavelength
from simulator.propagation.slabs import cost231_wall, wall_tables
from simulator.scenario.elements import TOLERANCE, AccessPoint

if TYPE_CHECKING:
    from simulator.scenario.scenario import Scenario

# Some microns, and along no wall: nothing then lies exactly on a wall, or on anything else.
SOURCE_NUDGE, POINT_NUDGE = (2.9e-7, 1.3e-7), (1.73e-5, 3.14e-5)


class PackedScenario:
    """Lengths count from the building's lower corner, and storeys from its lowest."""

    def __init__(self, scenario: "Scenario") -> None:
        self.scenario, self.settings = scenario, scenario.propagation
        self.traces_rays = self.settings.model == "ray_tracing"
        self.floors, self.floor_slabs = scenario.floors, scenario.decks
        self.height = scenario.ceiling_height
        x0, y0, x1, y1 = scenario.bounds
        self.origin = (x0, y0)
        self.storeys = [
            [] if self.settings.model == "log_distance" else wall_network(scenario, floor, (x0, y0))
            for floor in self.floors
        ]
        constructions = list(
            dict.fromkeys(piece.construction for storey in self.storeys for piece in storey)
        )
        surfaces = {construction: index for index, construction in enumerate(constructions)}
        size = round(x1 - x0, DIGITS), round(y1 - y0, DIGITS)
        self.layout = pack(self.storeys, surfaces, size)
        bends = self.traces_rays and self.settings.diffraction
        self.edges = [find_edges(storey if bends else [], surfaces) for storey in self.storeys]
        constructions = (
            constructions if self.traces_rays else [cost231_wall(m) for m in constructions]
        )
        frequencies = {self.frequency(ap) for ap in scenario.access_points}
        self.slabs = {frequency: wall_tables(constructions, frequency) for frequency in frequencies}
        self.ap_storeys = (scenario.ap_floors - self.floors[0]).tolist()

    def frequency(self, ap: AccessPoint) -> float:
        return ap.frequency_ghz or self.scenario.frequency_ghz

    def local(self, points: NDArray[np.float64]) -> tuple[NDArray, NDArray, NDArray]:
        """Points as (x, y), storey, and height above that storey's floor."""
        floor = self.scenario.floor_at(points[:, 2])
        xy = (points[:, :2] - self.origin).round(DIGITS) + POINT_NUDGE
        return xy, floor - self.floors[0], points[:, 2] - floor * self.height

    def source(self, index: int) -> Source:
        ap, storey = self.scenario.access_points[index], self.ap_storeys[index]
        xy = np.subtract(ap.position[:2], self.origin).round(DIGITS)
        x, y = (self._off_the_wall(xy, storey, ap.azimuth_deg) + SOURCE_NUDGE).tolist()
        around, _ = pattern(ap.antenna, ap.azimuth_deg, ap.beamwidth_deg)
        z = ap.position[2] - self.floors[0] * self.height
        return Source(x, y, z, storey, around, wavelength(self.frequency(ap)))

    def floor_images(self, index: int, source: Source, storey: int) -> FloorImages:
        """The way from an access point to receivers on one storey."""
        ap = self.scenario.access_points[index]
        crossed, model = abs(storey - source.storey), self.settings.model
        if self.traces_rays:
            share = slab_shares(self.floor_slabs, self.frequency(ap), source.storey)[storey]
        else:
            rise = UP if storey > source.storey else DOWN
            share = straight_shares(crossed, rise, cost231=model == "multi_wall")
        _, upward = pattern(ap.antenna, ap.azimuth_deg, ap.beamwidth_deg)
        return FloorImages(
            share=(share * upward).astype(np.float32),
            crossed=crossed,
            height=self.height,
            source_z=source.z - source.storey * self.height,
            free_space=(source.wavelength / (4 * math.pi)) ** 2,
            nearest=source.wavelength**2 / 4,
            exponent=self.settings.exponent if model == "log_distance" else 2.0,
            absorption=self.settings.clutter_db_per_m * math.log(10) / 10,
        )

    def _off_the_wall(self, xy: NDArray, storey: int, azimuth_deg: float | None) -> NDArray:
        """A spot on a wall's centre line moves off it: where it faces, or to the deeper room."""
        first = sum(map(len, self.storeys[:storey]))
        pieces = self.layout.pieces[first : first + len(self.storeys[storey])]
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


def _roomiest_bearing(a: NDArray, run: NDArray, own_a: NDArray, own_run: NDArray) -> float:
    """The middle of the sector, between the walls at a spot, that is deepest but still enclosed."""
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
