"""Colour scales for maps that a browser paints."""

from typing import Any

import matplotlib as mpl
import numpy as np

SHADES = 129  # odd, so that a diverging scale has a middle


def colour_scale(name: str, low: float, high: float) -> dict[str, Any]:
    """One of Matplotlib's colour maps, as RGB bytes in equal steps from `low` to `high`."""
    table = mpl.colormaps[name](np.linspace(0, 1, SHADES), bytes=True)
    return {"low": low, "high": high, "colours": table[:, :3].tolist()}
