"""OpenStreetMap's own XML, as GeoJSON features."""

from collections import defaultdict
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import shapely

from doorwave_base.errors import InputError
from simulator.plan.importing.drawing import read_bytes

Position = tuple[float, float]  # longitude, latitude


def osm_features(path: Path) -> list[dict[str, Any]]:
    """A feature for each node, way and multipolygon that has tags."""
    try:
        root = ElementTree.fromstring(read_bytes(path))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"not a readable OpenStreetMap file: {error}") from None
    # JOSM keeps deleted objects in its files until they are uploaded.
    elements = {
        (element.tag, element.get("id")): element
        for element in root
        if element.get("action") != "delete" and element.get("visible") != "false"
    }
    tags = {key: _tags(element) for key, element in elements.items()}
    _inherit_levels(elements, tags)

    def positions(way: ElementTree.Element) -> list[Position]:
        """Overpass may write each position in the way itself."""
        nodes = [elements.get(("node", nd.get("ref")), nd) for nd in way.iter("nd")]
        return [_position(node) for node in nodes]

    features = []
    for key, element in elements.items():
        if not tags[key]:
            continue
        geometry: dict[str, Any]
        if element.tag == "node":
            geometry = {"type": "Point", "coordinates": _position(element)}
        elif element.tag == "way":
            geometry = {"type": "LineString", "coordinates": positions(element)}
        elif tags[key].get("type") == "multipolygon":
            members = [elements.get(_key(member), member) for member in element.iter("member")]
            lines = [line for line in map(positions, members) if len(line) > 1]
            geometry = shapely.geometry.mapping(shapely.line_merge(shapely.MultiLineString(lines)))
        else:
            continue
        features.append({"geometry": geometry, "properties": tags[key]})
    return features


def _tags(element: ElementTree.Element) -> dict[str, str]:
    return {tag.get("k", ""): tag.get("v", "") for tag in element.iter("tag")}


def _key(member: ElementTree.Element) -> tuple[str, str | None]:
    return member.get("type", "node"), member.get("ref")


def _position(node: ElementTree.Element) -> Position:
    try:
        return float(node.attrib["lon"]), float(node.attrib["lat"])
    except (KeyError, ValueError):
        name = node.get("id") or node.get("ref")
        raise InputError(f"node {name} has no position; export ways with their nodes") from None


def _inherit_levels(elements: dict[Any, ElementTree.Element], tags: dict[Any, dict]) -> None:
    """What states no level is on those of the level relation that holds it, a door on its way's."""
    for kind, part in (("relation", "member"), ("way", "nd")):
        inherited = defaultdict(list)
        for key, element in elements.items():
            if key[0] == kind and "level" in tags[key]:
                for member in element.iter(part):
                    inherited[_key(member)].append(tags[key]["level"])
        for key, levels in inherited.items():
            if tags.get(key):
                tags[key].setdefault("level", ";".join(levels))
