"""Names on a floor plan, each on a side of its point where it hides no other."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Annotation
from matplotlib.transforms import Bbox

from doorwave.figures.labels import wrapped

BACKING = {"boxstyle": "round,pad=0.15", "color": "white", "alpha": 0.7, "linewidth": 0}
SIDES: dict[str, dict[str, Any]] = {
    "above": {"position": (0, 5), "ha": "center", "va": "bottom"},
    "below": {"position": (0, -5), "ha": "center", "va": "top"},
    "right": {"position": (5, 0), "ha": "left", "va": "center"},
    "left": {"position": (-5, 0), "ha": "right", "va": "center"},
}


class _Name(Annotation):
    """It picks its side as it is drawn, because only then is the figure's layout known."""

    preferred_side: str
    box: Bbox | None = None

    def draw(self, renderer: RendererBase) -> None:
        assert self.axes is not None
        texts = list(self.axes.texts)
        earlier = [text for text in texts[: texts.index(self)] if isinstance(text, _Name)]

        def hidden_area(side: str) -> float:
            self.set(**SIDES[side])
            box = self.box = self.get_window_extent(renderer)
            shared = (Bbox.intersection(box, name.box) for name in earlier if name.box)
            return sum(each.width * each.height for each in shared if each)

        if hidden_area(self.preferred_side):
            hidden_area(min(SIDES, key=hidden_area))
        super().draw(renderer)


def write_name(ax: Axes, name: str, xy: Any, side: str, colour: str) -> None:
    """On this side of `xy`, unless it would overlap an earlier name there."""
    look: dict[str, Any] = {"fontsize": 7, "bbox": BACKING, "color": colour, "in_layout": False}
    text = _Name(wrapped(name, 16), xy, (0, 0), textcoords="offset points", clip_on=False, **look)
    text.preferred_side = side
    ax.add_artist(text)
