import json
import warnings

import ezdxf
import numpy as np
import pytest
import shapely

from doorwave_base.errors import InputWarning
from simulator.plan.importing import import_plan


@pytest.fixture(autouse=True)
def guesses_allowed():
    """Nearly every drawing leaves something open. Tests of that use `pytest.warns`."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InputWarning)
        yield


class Sheet:
    """A DXF drawing under construction, in metres unless told otherwise."""

    def __init__(self, folder):
        self.path = folder / "plan.dxf"
        self.document = ezdxf.new(units=6)
        self.space = self.document.modelspace()

    def line(self, *points, layer="WALL", **attributes):
        return self.space.add_lwpolyline(points, dxfattribs={"layer": layer, **attributes})

    def box(self, x0, y0, x1, y1, layer="WALL"):
        self.line((x0, y0), (x1, y0), (x1, y1), (x0, y1), (x0, y0), layer=layer)

    def faces(self, area, layer="WALL"):
        """The outline of solid walls, line by line, as a CAD program exports it."""
        for ring in shapely.get_parts(area.boundary):
            for a, b in zip(ring.coords, ring.coords[1:], strict=False):
                self.space.add_line(a, b, dxfattribs={"layer": layer})

    def swing_block(self, name="DOOR-90"):
        """A door of unit width, hinged at the origin, closed along +x and drawn open."""
        block = self.document.blocks.new(name)
        block.add_arc((0, 0), 1, 0, 90)
        block.add_line((0, 0), (0, 1))
        return name

    def imported(self, **options):
        self.document.saveas(self.path)
        return import_plan(self.path, **options)

    def scenario(self, **options):
        return self.imported(**options).scenario


@pytest.fixture
def sheet(tmp_path):
    return Sheet(tmp_path)


@pytest.fixture
def mapped(tmp_path):
    """Import features given as (geometry, properties)."""

    def scenario(*features, top=None, **options):
        listed = [
            {"type": "Feature", "geometry": shapely.geometry.mapping(shape), "properties": tags}
            for shape, tags in features
        ]
        path = tmp_path / "plan.geojson"
        path.write_text(json.dumps({"type": "FeatureCollection", "features": listed} | (top or {})))
        return import_plan(path, **options).scenario

    return scenario


@pytest.fixture
def lines():
    """A scenario's walls, doors or some of them, as one geometry that keeps any overlaps."""

    def geometry(entries, **wanted):
        fitting = [e for e in entries if all(getattr(e, k) == v for k, v in wanted.items())]
        return shapely.MultiLineString([np.array(entry.points) for entry in fitting])

    return geometry
