"""Wording that messages and reports share."""


def counted(count: float, noun: str, plural: str = "") -> str:
    """A number with its noun: `1 scan`, `3,600 scans`."""
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"
