"""Matplotlib figures, drawn without pyplot so that they need no display."""

from pathlib import Path

from doorwave_base.errors import InputError

PICTURES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


def check_picture(path: Path) -> None:
    if path.suffix.lower() not in PICTURES:
        raise InputError(f"{path.name}: a picture's name must end in one of {', '.join(PICTURES)}")
