"""Units of length, and the ways in which people write them."""

# The inch and the foot are the international ones of 1959, exact by definition.
METRES_PER_UNIT = {"mm": 0.001, "cm": 0.01, "dm": 0.1, "m": 1.0, "in": 0.0254, "ft": 0.3048}
UNIT_NAMES = {
    "mm": "millimetres",
    "cm": "centimetres",
    "dm": "decimetres",
    "m": "metres",
    "in": "inches",
    "ft": "feet",
}
_SPELLINGS = {"inch": "in", "foot": "ft"} | {
    spelling: unit
    for unit, name in UNIT_NAMES.items()
    for spelling in (unit, name, name.removesuffix("s"))
}


def length_unit(word: str) -> str | None:
    """The key of `METRES_PER_UNIT` that a word such as `Meters` or `feet` stands for, if any."""
    return _SPELLINGS.get(word.strip().lower().replace("meter", "metre"))
