"""Wording that messages and reports share."""


def counted(count: float, noun: str, plural: str = "") -> str:
    """A number with its noun: `1 scan`, `3,600 scans`."""
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"


def human_size(size: float) -> str:
    """A number of bytes, as `1.5 GB`."""
    for unit in "kB", "MB", "GB":
        size /= 1000
        if size < 1000:
            return f"{size:.1f} {unit}"
    return f"{size / 1000:,.1f} TB"
