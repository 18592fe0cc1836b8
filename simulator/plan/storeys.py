"""All that a wave meets on one storey, as thin sheets. Heights count from its own floor."""

from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import shapely
from shapely.affinity import translate

from simulator.plan.leaves import open_leaves
from simulator.plan.network import DIGITS, Band, Node, Piece, planar, wall_network
from simulator.scenario.building import Building
from simulator.scenario.elements import TOLERANCE, Construction

INSET = 0.005  # furniture that touches another sheet shrinks by this, so that waves meet both


class Top(NamedTuple):
    """The level top of a piece of furniture."""

    outline: shapely.Polygon
    height: float
    construction: Construction


class StoreyGeometry(NamedTuple):
    panels: tuple[Piece, ...]
    """Walls, doors, open leaves and the sides of furniture and columns, touching only at their
    ends. The rims of the voids below and above are among them, with no bands where nothing stands,
    so a line between two panels is wholly inside or outside each top and void."""
    tops: tuple[Top, ...]
    void: shapely.Geometry
    """The opening in the slab under this storey; it may be empty."""


def storey_geometry(building: Building, floor: int, origin: Node = (0.0, 0.0)) -> StoreyGeometry:
    """One storey's sheets, relative to `origin`."""
    # The cache is keyed on the geometry alone, so it outlasts changes to access points or noise.
    here: dict[str, Any] = {
        table: tuple(entry for entry in getattr(building, table) if entry.floor == floor)
        for table in ("walls", "windows", "furniture", "columns")
    }
    bare = Building.model_construct(
        ceiling_height=building.ceiling_height, doors=building.doors, voids=building.voids, **here
    )
    return _geometry(bare, floor, tuple(origin))


def void_area(building: Building, floor: int) -> shapely.Geometry:
    """The opening in the slab under a storey; it may be empty."""
    return shapely.union_all([void.polygon for void in building.voids if void.floor == floor])


@lru_cache(maxsize=64)  # calibration, placement and data sets trace one floor plan many times
def _geometry(building: Building, floor: int, origin: Node) -> StoreyGeometry:
    ceiling = building.ceiling_height
    walls = wall_network(building, floor, origin)
    sheets = open_leaves(building, floor, origin) + walls
    solids = [solid for solid in building.solids if solid.floor == floor]
    outlines = _set_apart([_local(solid.polygon, origin) for solid in solids], sheets)
    sides, tops = [], []
    for solid, outline in zip(solids, outlines, strict=True):
        height = solid.height or ceiling
        sides += _rim(outline, (Band(0.0, height, solid.construction),))
        if height < ceiling:
            tops += [Top(part, height, solid.construction) for part in shapely.get_parts(outline)]
    below, above = (_local(void_area(building, level), origin) for level in (floor, floor + 1))
    pieces = _rim(below, ()) + _rim(above, ()) + sides + sheets
    panels = planar(pieces) if len(pieces) > len(walls) else tuple(walls)
    return StoreyGeometry(panels, tuple(tops), below)


def _local(area: shapely.Geometry, origin: Node) -> shapely.Geometry:
    moved = translate(area, -origin[0], -origin[1])
    return shapely.transform(moved, lambda xy: xy.round(DIGITS))


def _set_apart(outlines: list[shapely.Geometry], sheets: list[Piece]) -> list[shapely.Geometry]:
    """Outlines, each shrunk a little if it touches a sheet or another outline."""
    rims = list(shapely.boundary(outlines))
    tree = shapely.STRtree(rims + [shapely.LineString(sheet[:2]) for sheet in sheets])
    rim, other = tree.query(tree.geometries[: len(rims)], "dwithin", 2 * TOLERANCE)
    apart = list(outlines)
    for index in set(rim[rim != other].tolist()):
        shrunk = _local(outlines[index].buffer(-INSET, join_style="mitre"), (0, 0))
        if not shrunk.is_empty:
            apart[index] = shrunk
    return apart


def _rim(area: shapely.Geometry, bands: tuple[Band, ...]) -> list[Piece]:
    """The sides of an area, those of its holes included."""
    rings = shapely.get_rings(shapely.get_parts(area))
    return [Piece(a, b, bands) for ring in rings for a, b in pairwise(ring.coords) if a != b]
