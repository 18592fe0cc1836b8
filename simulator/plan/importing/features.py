"""What a GeoJSON feature's properties say: its use, levels and name."""

import re
import unicodedata
from enum import Enum, auto
from typing import Any, NamedTuple

from doorwave_base.errors import InputError
from doorwave_base.units import METRES_PER_UNIT
from simulator.plan.importing.drawing import Role, Use
from simulator.plan.importing.layers import IGNORE, LayerRules, guess, level_in, material_in

Tags = dict[str, str]

_TYPE_KEYS = ("type", "kind", "category", "class", "layer", "element", "feature", "role")
_LEVEL_KEYS = ("level", "floor", "storey", "ordinal", "repeat_on")
_OSM_OTHER = ("highway", "amenity", "shop", "building:part", "landuse", "leisure", "natural")
_IMDF_DOORLESS = ("open", "turnstile")  # how the types of door that have no leaf begin
_IMDF_OPEN = {"walkway", "unenclosedarea", "parking", "platform", "ramp", "road"}
_IMDF_OPEN |= {"movingwalkway", "steps", "footbridge", "vegetation", "terrace"}


class Kind(Enum):
    PLAIN = auto()
    OPEN_AREA = auto()  # indoors, with no walls of its own
    OUTLINE = auto()  # of one level
    BUILDING = auto()  # an outline that may belong to a neighbour, and names no level
    DOORWAY = auto()


class Feature(NamedTuple):
    layer: str
    use: Use
    kind: Kind
    levels: list[int]
    name: str | None
    width: float | None
    has_stairs: bool
    """Whether the slab above it is open."""


def tags_of(feature: dict[str, Any]) -> Tags:
    """Properties as text under lower-case keys, with Overpass's and IMDF's nesting undone."""
    properties = feature.get("properties")
    properties = properties if isinstance(properties, dict) else {}
    tags: Tags = {}
    nested = [properties[k] for k in ("tags", "door") if isinstance(properties.get(k), dict)]
    relations = properties.get("relations")
    for relation in relations if isinstance(relations, list) else []:
        match relation:
            case {"reltags": {"level": level}}:  # as osmtogeojson writes it
                tags["level"] = f"{tags.get('level', '')};{level}"
    if isinstance(properties.get("door"), dict):
        tags["door"] = str(properties["door"].get("type") or "yes")
    own = {key: feature[key] for key in ("feature_type", "id") if key in feature}
    for table in (own, properties, *nested):
        for key, value in table.items():
            if isinstance(value, dict) and key == "name":  # IMDF: one for each language
                value = next(iter(value.values()), None)
            if isinstance(value, list):
                value = ";".join(str(item) for item in value if isinstance(item, str | int | float))
            if isinstance(value, str | int | float) and str(value).strip():
                tags[key.strip().lower()] = unicodedata.normalize("NFC", str(value).strip()[:200])
    if tags.get("type") in ("node", "way", "relation", "multipolygon"):
        del tags["type"]  # OpenStreetMap's data types say nothing of what a feature is
    return tags


def describe(all_tags: list[Tags], rules: LayerRules) -> list[Feature]:
    ordinals = {t.get("id"): _levels(t) for t in all_tags if t.get("feature_type") == "level"}
    for tags in all_tags:  # without level.geojson, levels are numbered as they come
        if "level_id" in tags and not tags.keys() & _LEVEL_KEYS:
            ordinals.setdefault(tags["level_id"], [len(ordinals)])
    meanings = [_meaning(tags) for tags in all_tags]
    is_osm = any(tags.keys() & {"indoor", "buildingpart"} for tags in all_tags)
    has_walls = any(use and use.role in ("wall", "room") for _, use, _ in meanings)
    features = []
    for number, (tags, (layer, use, kind)) in enumerate(zip(all_tags, meanings, strict=True), 1):
        if use is None:
            is_bare = layer == "untagged" and not is_osm
            use = Use("wall") if is_bare or not (is_osm or has_walls) else IGNORE
        try:
            if use.role in ("wall", "room", "door", "window"):
                layer, use = _with_material(layer, use, tags)
            for name in (layer, *(f"{key}:{value}" for key, value in tags.items())):
                if chosen := rules.use(name):
                    layer, use = name, chosen
                    kind = Kind.PLAIN if chosen == IGNORE or kind is Kind.OPEN_AREA else kind
            levels = []
            if use != IGNORE or kind is Kind.OPEN_AREA:  # a bench's level does not matter
                levels = _levels(tags) or ordinals.get(tags.get("level_id", ""), [])
            width = _length(tags, "width") if use.role == "door" else None
        except InputError as error:
            raise InputError(f"feature #{number}: {error}") from None
        label = tags.get("name") or tags.get("ref")
        has_stairs = tags.get("stairs") == "yes" or "stairs" in map(tags.get, ("room", "category"))
        features.append(Feature(layer, use, kind, levels, label, width, has_stairs))
    return features


def _meaning(tags: Tags) -> tuple[str, Use | None, Kind]:
    low = {key: value.lower() for key, value in tags.items()}
    outer = Use("wall", "concrete")
    match low:
        case {"feature_type": "unit"}:
            category = low.get("category", "unspecified")
            if category in _IMDF_OPEN:
                return f"unit:{category}", IGNORE, Kind.OPEN_AREA
            if category in ("opentobelow", "escalator"):
                role: Role = "void" if category == "opentobelow" else "stairs"
                return f"unit:{category}", Use(role), Kind.OPEN_AREA
            if category == "column":
                return "unit:column", Use("column"), Kind.PLAIN
            return f"unit:{category}", Use("room", material_in(category)), Kind.PLAIN
        case {"feature_type": "level", "outdoor": "true"}:
            return "level:outdoor", IGNORE, Kind.PLAIN
        case {"feature_type": "level"}:
            return "level", outer, Kind.OUTLINE
        case {"feature_type": "opening"}:
            if low.get("door", "open").startswith(_IMDF_DOORLESS):
                return "opening with no door", Use("door"), Kind.DOORWAY
            return "opening", Use("door"), Kind.PLAIN
        case {"feature_type": "fixture", "category": category}:
            return f"fixture:{category}", guess(category) or IGNORE, Kind.PLAIN
        case {"feature_type": other}:
            return other, guess(other) or IGNORE, Kind.PLAIN
        case {"indoor": "room" | "wall" as value}:
            return f"indoor:{value}", Use(value), Kind.PLAIN
        case {"indoor": "corridor" | "area" as value}:
            return f"indoor:{value}", IGNORE, Kind.OPEN_AREA
        case {"indoor": "level"}:
            return "indoor:level", outer, Kind.OUTLINE
        case {"indoor": "column"}:
            return "indoor:column", Use("column"), Kind.PLAIN
        case {"buildingpart": "room" | "verticalpassage" as value}:  # the older IndoorOSM scheme
            return f"buildingpart:{value}", Use("room"), Kind.PLAIN
        case {"buildingpart": "corridor" | "hall" as value}:
            return f"buildingpart:{value}", IGNORE, Kind.OPEN_AREA
        case {"buildingpart": "shell"}:
            return "buildingpart:shell", outer, Kind.OUTLINE
        case {"window": value} if value not in ("no", "false"):
            return "window", Use("window", "glass"), Kind.PLAIN
        case {"door": "no"}:
            return "door:no", Use("door"), Kind.DOORWAY
        case {"door": value} if value != "false":
            return "door", Use("door"), Kind.PLAIN
        case {"entrance": _} | {"indoor": "door"}:
            return "entrance", Use("door"), Kind.PLAIN
        case {"barrier": "wall"}:
            return "barrier:wall", Use("wall"), Kind.PLAIN
        case {"room": _} if not low.keys() & _TYPE_KEYS:
            return "room", Use("room"), Kind.PLAIN
    for key in _TYPE_KEYS:
        if key in low and (use := guess(tags[key])):
            return f"{key}:{tags[key]}", Use("door") if use.role == "opening" else use, Kind.PLAIN
    if low.keys() & {"material", "thickness", "loss_db"} and "building" not in low:
        return "wall", Use("wall"), Kind.PLAIN
    if low.get("building", "no") not in ("no", "roof") and not low.keys() & {"type", "kind"}:
        return "building", outer, Kind.BUILDING
    if key := next((key for key in _OSM_OTHER if key in low), ""):
        return key, IGNORE, Kind.PLAIN
    if key := next((key for key in _TYPE_KEYS if key in low), ""):
        return f"{key}:{tags[key]}", None, Kind.PLAIN
    by_name = guess(tags.get("name", ""))
    if by_name and by_name.role in ("door", "window", "access-point") and "indoor" not in low:
        return f"named {by_name.role}", by_name, Kind.PLAIN
    return "untagged", None, Kind.PLAIN


def _with_material(layer: str, use: Use, tags: Tags) -> tuple[str, Use]:
    if material := tags.get("material") or tags.get("building:material"):
        layer = f"{layer} of {material}"
        use = use._replace(material=material_in(material) or use.material)
    thickness = _length(tags, "thickness")
    if thickness is None and use.role == "wall":
        thickness = _length(tags, "width")
    if thickness is not None and thickness > 5:
        raise InputError(f"a thickness of {thickness:g} m; give metres, or a unit as in '200 mm'")
    loss = _number(tags["loss_db"], "loss_db") if "loss_db" in tags else None
    return layer, use._replace(thickness=thickness or None, loss_db=loss)


def _number(text: str, key: str) -> float:
    if not re.fullmatch(r"(\d+[.,]?\d*|\.\d+)(e[+-]?\d\d?)?", text.strip().lower()):
        raise InputError(f"{key} is {text!r}, which is not a positive number")
    return float(text.replace(",", "."))


def _length(tags: Tags, key: str) -> float | None:
    for unit, metres in METRES_PER_UNIT.items():
        if f"{key}_{unit}" in tags:
            return _number(tags[f"{key}_{unit}"], key) * metres
    if key not in tags:
        return None
    text = tags[key].lower()
    unit = max((unit for unit in METRES_PER_UNIT if text.endswith(unit)), key=len, default="")
    try:
        return _number(text.removesuffix(unit), key) * METRES_PER_UNIT.get(unit, 1)
    except InputError:
        if key == "width":  # OpenStreetMap has `narrow` and the like
            return None
        raise


def _levels(tags: Tags) -> list[int]:
    """From `1`, `0;1`, `-1-2` or `Level 2`. A mezzanine counts with the level below."""
    levels: set[int] = set()
    for key in _LEVEL_KEYS:
        for part in filter(None, tags.get(key, "").replace(" ", "").split(";")):
            if found := re.fullmatch(r"(-?\d{1,3}(?:\.\d+)?)(?:-(-?\d{1,3}))?", part):
                first = int(float(found[1]) // 1)
                low, high = sorted((first, int(found[2] or first)))
                levels.update(range(low, high + 1))
            elif (level := 0 if part.lower() == "g" else level_in(tags[key])) is not None:
                levels.add(level)
            elif key == "level":
                raise InputError(f"level is {tags[key]!r}; give a number, with 0 for the ground")
    return sorted(levels)
