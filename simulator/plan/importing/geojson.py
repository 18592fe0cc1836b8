"""Shapes from GeoJSON: plain features, OpenStreetMap indoor tagging, or IMDF."""

import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from doorwave_base.errors import InputError
from simulator.plan.importing import drawing as limits
from simulator.plan.importing.drawing import Drawing, Points, Shape, Use, read_bytes
from simulator.plan.importing.features import Feature, Kind, describe, tags_of
from simulator.plan.importing.layers import IGNORE, LayerRules
from simulator.plan.importing.osm import osm_features
from simulator.plan.importing.outlines import with_outlines

IMDF_FILES = ("level.geojson", "unit.geojson", "opening.geojson", "fixture.geojson")
WEB_MERCATOR = 3857  # its "metres" are stretched by 1 / cos(latitude)


def read_geojson(path: Path, rules: LayerRules, is_plane: bool) -> Drawing:
    """`is_plane` says that the coordinates are lengths and not degrees."""
    if path.name.lower().removesuffix(".gz").endswith(".osm") and not path.is_dir():
        documents = [{"features": osm_features(path)}]
    else:
        documents = [_parse(data) for data in _files(path)]
    raw = [feature for document in documents for feature in _features(document)]
    if len(raw) > limits.MAX_ENTITIES:
        raise InputError(f"more than the limit of {limits.MAX_ENTITIES:,} features")
    tags = [tags_of(feature) for feature in raw]
    features = describe(tags, rules)
    drawing = Drawing(unit="m", is_sheet=False)
    for number, (feature, source) in enumerate(zip(features, raw, strict=True)):
        drawing.layers[feature.layer, feature.use] += 1
        if feature.use != IGNORE or feature.kind is Kind.OPEN_AREA:
            try:
                _add(drawing, feature, number, source.get("geometry"))
            except (TypeError, KeyError, IndexError, ValueError, OverflowError) as error:
                raise InputError(f"feature #{number + 1}: unusable geometry: {error}") from None
    if drawing.shapes and not is_plane:
        _to_metres(drawing, documents[0].get("crs"))
    drawing.shapes = with_outlines(drawing.shapes, features)
    return drawing


def local_metres(degrees: Points, origin: complex) -> Points:
    """Metres east and north of `origin`, by a transverse Mercator projection centred there."""
    import pyproj

    projection = pyproj.Proj(proj="tmerc", lon_0=origin.real, lat_0=origin.imag, ellps="WGS84")
    x, y = projection(degrees.real.tolist(), degrees.imag.tolist())
    return np.array(x) + 1j * np.array(y)


def _files(path: Path) -> list[bytes]:
    """One file, or the parts of an IMDF archive or folder."""
    if path.suffix.lower() in (".zip", ".imdf") and path.is_file():
        try:
            with zipfile.ZipFile(path) as archive:
                parts = [p for p in archive.infolist() if Path(p.filename).name in IMDF_FILES]
                limits.check_size(sum(part.file_size for part in parts))
                found = [archive.read(part) for part in parts]
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise InputError(f"cannot be unpacked: {error}") from None
    elif path.is_dir() or (path.name in IMDF_FILES and path.exists()):
        folder = path if path.is_dir() else path.parent
        found = [read_bytes(folder / name) for name in IMDF_FILES if (folder / name).exists()]
    else:
        found = [read_bytes(path)]
    if not found:
        raise InputError(f"holds none of IMDF's {', '.join(IMDF_FILES)}")
    return found


def _parse(data: bytes) -> dict[str, Any]:
    try:
        document = json.loads(data)
    except RecursionError:
        raise InputError("lists or objects are nested too deeply") from None
    except ValueError as error:
        raise InputError(f"not valid JSON: {error}") from None
    if isinstance(document, list):
        return {"type": "FeatureCollection", "features": document}
    if not isinstance(document, dict):
        raise InputError("not GeoJSON: expected a FeatureCollection")
    return document


def _features(document: dict[str, Any]) -> list[dict[str, Any]]:
    if "geometry" in document:
        return [document]
    if "coordinates" in document or "geometries" in document:
        return [{"geometry": document}]
    features = document.get("features")
    if not isinstance(features, list) or not all(isinstance(f, dict) for f in features):
        raise InputError("not GeoJSON: expected a FeatureCollection with a list of features")
    return features


def _add(drawing: Drawing, feature: Feature, number: int, geometry: Any) -> None:
    for points in _strokes(geometry, 0):
        shape = Shape(
            points,
            feature.use,
            feature.layer,
            is_centre_line=feature.use.thickness is not None,
            symbol=number,
            name=feature.name,
            door_width=feature.width,
            is_doorless=feature.kind is Kind.DOORWAY,
        )
        for placed in [replace(shape, level=level) for level in feature.levels] or [shape]:
            drawing.add(placed)
            if feature.has_stairs and feature.use.role != "stairs":
                drawing.add(replace(placed, use=Use("stairs")))


def _strokes(geometry: Any, depth: int) -> Iterator[Points]:
    if geometry is None:
        return
    if depth > limits.MAX_NESTING:
        raise InputError(f"collections are nested deeper than the limit of {limits.MAX_NESTING}")
    kind = str(geometry["type"]).lower()
    if kind == "geometrycollection":
        for part in geometry["geometries"]:
            yield from _strokes(part, depth + 1)
        return
    coordinates = geometry["coordinates"]
    match kind:
        case "point":
            lines = [[coordinates]]
        case "multipoint":
            lines = [[point] for point in coordinates]
        case "linestring":
            lines = [coordinates]
        case "multilinestring" | "polygon":
            lines = coordinates
        case "multipolygon":
            lines = [ring for polygon in coordinates for ring in polygon]
        case _:
            raise InputError(f"unknown type {geometry['type']!r}")
    for line in lines:
        points = [complex(float(point[0]), float(point[1])) for point in line]
        is_left_open = kind.endswith("polygon") and points[:1] != points[-1:]
        yield np.array(points + points[:1] * is_left_open, complex)


def _to_metres(drawing: Drawing, crs: Any) -> None:
    """Project degrees. Coordinates that are already true lengths stay as they are."""
    points = np.concatenate([shape.points for shape in drawing.shapes])
    if crs is not None:
        import pyproj

        name = re.search(r"EPSG:+(?:[\d.]+:)?(\d+)", str(crs), re.IGNORECASE)
        try:
            system = pyproj.CRS.from_epsg(name[1] if name else 4326)
        except pyproj.exceptions.CRSError:
            raise InputError("crs: unknown system; give the unit of length with `units`") from None
        if system.to_epsg() == WEB_MERCATOR:
            to_degrees = pyproj.Transformer.from_crs(system, 4326, always_xy=True)
            longitude, latitude = to_degrees.transform(points.real.tolist(), points.imag.tolist())
            points = np.array(longitude) + 1j * np.array(latitude)
        elif system.is_projected:
            drawing.unit = "ft" if "foot" in system.axis_info[0].unit_name.lower() else "m"
            return
    x0, y0, x1, y1 = shapely.multipoints(np.column_stack([points.real, points.imag])).bounds
    if max(x1 - x0, y1 - y0) > 0.5 or max(abs(x0), abs(y0)) > 180:
        return
    if max(abs(y0), abs(y1)) > 90:
        raise InputError("latitudes beyond 90 degrees; GeoJSON has longitude first")
    drawing.origin = complex(round(x0, 7), round(y0, 7))
    ends = np.cumsum([len(shape.points) for shape in drawing.shapes])
    parts = np.split(local_metres(points, drawing.origin), ends[:-1])
    drawing.shapes = [replace(s, points=p) for s, p in zip(drawing.shapes, parts, strict=True)]
