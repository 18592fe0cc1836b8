"""What a layer stands for: by the user's rules, or guessed from its name."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import get_args

from doorwave_base.errors import InputError, listed, unknown
from simulator.plan.importing.drawing import LayerRole, Use
from simulator.propagation.materials import MATERIALS
from simulator.scenario.schema import keyword

IGNORE = Use("ignore")
MAX_LAYERS_LISTED = 40  # enough for the layers of most drawings

# Each is searched in a name's words, joined by spaces and without accents. The first match wins.
_NOT_BUILT = (
    r"\b(dims?|dimensions?|text|notes?|anno\w*|labels?|tags?|iden|numbers?|title\w*|grid|axis|"
    r"defpoints|fixt\w*|head|headers?|beams?|stem|footers?|footings?|foundations?|fndn|"
    r"demo\w*|remov\w*|abbruch|abriss|(?<!to )below|above|patt|lights|lighting|sockets?|outlets?|"
    r"switch(es)?|powr|steckdosen?|cotes?|bemassung)\b|标注|门牌|标记|轴|拆除|插座"
)
# The US National CAD Standard's names: discipline, major group, minor groups, status. D is for
# demolition, as a discipline's second letter or as the status; F is future work.
_NOT_STANDING = r"^[ais]d [a-z]{4}\b|^[a-z]{1,2}( [a-z]{4})+ [df]$"
_SERVICES = r"^[efmpt][a-z]? (?!wall|door|glaz)[a-z]{4}\b"  # electrical, fire, mechanical...
# Ignored too, unless the name also says what it holds, as `roof walls` does.
_OTHER_TRADES = r"\b(equip\w*|roof|ceiling(?! board)|slab|elec\w*|plumb\w*|hvac)\b"
_TALL_FURNITURE = (
    r"\b(cabinets?|cupboards?|shel(f|ves|ving)|racks?|racking|lockers?|wardrobes?|bookcases?|"
    r"schrank\w*|regale?|armoires?)\b|柜|橱"
)
_FURNITURE = r"\b(furn\w*|desks?|tables?|mobilier|mobel|moebel|muebles?)\b|家具|桌"
_STAIRS = r"\b(stairs?|stair(case|well|way)s?|strs|treppen?|escaliers?|escaleras?)\b|楼梯|階段"
_VOIDS = r"\b(voids?|open to below|(floor|slab) openings?|flor opng|luftraum|tremies?)\b|上空"
TALL_FURNITURE_HEIGHT = 2.0  # m: a usual cabinet
FIRE_RATINGS = r"(?:30|60|90|120|180)\b"  # minutes, as in DIN 4102's F30
_ROLES: dict[LayerRole, str] = {
    "access-point": r"\b(w?aps?|access ?points?|wi ?fi|wlan)\b",
    "door": r"(?<!in)(?<!out)door|\b(dor|entrances?|portes?|tur(en)?|tuer(en)?|puertas?|portas?|"
    r"deur(en)?)\b|门|ドア",
    "window": r"window|\b(win|glaz|glazing|fenetres?|fenster|ventanas?|finestr[ae]|"
    r"janelas?)\b|窗|窓",
    "opening": r"\b(openings?|opng)\b",
    "column": r"\b(cols?|columns?|pillars?|poteaux?|stutzen?|pilar(es)?)\b|柱",
    "wall": r"wall|\b(partitions?|murs?|cloisons?|\w*wande?|\w*waende|muros?|pared(es?)?|muri|"
    r"paret[ei]|muren|facades?)\b|^(exterior|interior|outline|perimeter|shell)$|墙|牆|壁",
    "room": r"\b(rooms?|units?|spaces?|offices?|corridors?|raum|raume|segments?)\b|^房间$",
}
_MATERIALS = {
    "glass": r"glass|glaz|curt(ain)? ?wall|\b(verre|glas|vidrio|vitre\w*)\b|玻璃|幕墙",
    "plasterboard": r"plaster|dry ?wall|gyp|sheetrock|\b(studs?|gwb|trockenbau|placo)\b|石膏",
    "concrete": r"concrete|\b(conc|rc|cmu|\w*beton|hormigon)\b|混凝土|砼",
    "brick": r"brick|masonry|\b(mauerwerk|ziegel|briques?|ladrillo)\b|砖",
    "metal": r"metal|steel|alumin|\b(stahl|acier)\b",
    "plywood": r"plywood",
    "chipboard": r"chipboard",
    "wood": r"wood|timber|\b(holz|bois|madera)\b",
    "marble": r"marble|stone|granite",
    "ceiling_board": r"ceiling board",
}
_HINTS = {
    "plasterboard": r"\b(partitions?|prht|cloisons?)\b",
    "concrete": r"\b(ext|exterior|external|outer|struct\w*|bearing|core|shear|aussen\w*)\b",
}
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
_LEVEL = re.compile(
    r"\b(?:(?:level|lvl|floor|flr|storey|story|etage|og|l|f(?! "
    + FIRE_RATINGS
    + r")) (?P<up>\d{1,3})|"
    r"(?P<ordinal>\d{1,3}) (?:f|og|(?:st|nd|rd|th) floor)|(?:b|basement) (?P<down>\d)|"
    r"(?P<word>" + "|".join(_ORDINALS) + r") (?:floor|storey|level)|"
    r"(?P<ground>ground|gf|eg)|(?P<basement>basement))\b"
)


@lru_cache(maxsize=4096)
def _words(name: str) -> str:
    name = re.sub(r".*(\$\d+\$|\|)", "", name[:300])  # the name of a bound or attached reference
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    letters = unicodedata.normalize("NFKD", name.casefold())
    bare = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", letters))
    return " ".join(re.findall(r"[^\W\d_]+|\d+", bare))


def material_in(name: str, patterns: Mapping[str, str] = _MATERIALS) -> str | None:
    return next((m for m, pattern in patterns.items() if re.search(pattern, _words(name))), None)


@lru_cache(maxsize=4096)
def guess(name: str) -> Use | None:
    """The use that a name suggests, or None if it suggests nothing."""
    words, material = _words(name), material_in(name)
    if re.search(_NOT_BUILT, words) or re.search(_NOT_STANDING, words):
        return IGNORE
    if re.search(_TALL_FURNITURE, words):
        return Use("furniture", material, height=TALL_FURNITURE_HEIGHT)
    if re.search(_FURNITURE, words):
        return Use("furniture", material)
    roles = [role for role, pattern in _ROLES.items() if re.search(pattern, words)]
    if re.search(_SERVICES, words) and "wall" in roles:
        return IGNORE
    if re.search(_VOIDS, words) and "wall" not in roles:
        return Use("void")
    if not roles and re.search(_STAIRS, words):
        return Use("stairs")
    if not roles and re.search(_OTHER_TRADES, words):
        return IGNORE
    if "door" in roles and "window" in roles:
        return Use("opening")
    match roles[0] if roles else "wall" if material else None:
        case None:
            return None
        case "wall" | "room" as role:
            return Use(role, material or material_in(name, _HINTS))
        case "window":
            return Use("window", "glass")
        case role:
            return Use(role, material if role == "door" else None)


@lru_cache(maxsize=4096)
def level_in(name: str | None) -> int | None:
    """The storey in a name such as `L2-WALL`, `Level 1 doors` or `B1_WALL`."""
    if not (found := _LEVEL.search(_words(name or ""))):
        return None
    if found["ground"] or found["basement"]:
        return 0 if found["ground"] else -1
    if found["word"]:
        return _ORDINALS.index(found["word"]) + 1
    return -int(found["down"]) if found["down"] else int(found["up"] or found["ordinal"])


def quoted(names: Iterable[str]) -> str:
    """Layers' names for a message."""
    return listed(map(repr, sorted(set(names))), MAX_LAYERS_LISTED)


class LayerRules:
    """The user's choices: a pattern for the layer's name, and a use such as `brick:0.2`."""

    def __init__(self, choices: Mapping[str, str]) -> None:
        self._uses = {pattern: _parse(use) for pattern, use in choices.items()}
        self._matched: set[str] = set()

    def use(self, name: str, is_hidden: bool = False) -> Use | None:
        """By the last rule that fits. Only its own name brings back a hidden layer."""
        name = name.casefold()
        fits = [p for p in self._uses if name == p.casefold() or fnmatchcase(name, p.casefold())]
        self._matched.update(fits)
        if is_hidden:
            fits = [pattern for pattern in fits if name == pattern.casefold()]
        return self._uses[fits[-1]] if fits else None

    def check_all_matched(self, names: Iterable[str]) -> None:
        for pattern in self._uses.keys() - self._matched:
            listing = quoted(names)
            raise InputError(f"`layers`: no layer is named {pattern!r}; there are {listing}")


def _parse(text: str) -> Use:
    use = Use("wall")
    for part in text.split(":"):
        word = keyword(part)
        if word.replace("_", "-") in get_args(LayerRole):
            use = use._replace(role=word.replace("_", "-"))
        elif word in MATERIALS:
            use = use._replace(material=word)
        elif found := re.fullmatch(r"(\d*\.?\d+)_?(db|m)?", word):
            value = float(found[1])
            if found[2] == "db":
                use = use._replace(loss_db=value)
            elif use.role == "furniture":
                use = use._replace(height=value)
            else:
                use = use._replace(thickness=value)
        else:
            raise InputError(
                f"`layers`: {unknown('use', part, [*get_args(LayerRole), *MATERIALS])}"
            )
    return use._replace(material=use.material or "glass") if use.role == "window" else use
