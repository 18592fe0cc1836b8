"""Users' text in a figure: whole, in any script, and never read as mathematics."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text
from rich.cells import cell_len, chop_cells

from doorwave_base.errors import warn

MAX_LINES = 8  # a longer label loses its middle, or it would leave no room for the plot
SPILL = 6  # letters by which a line may run over, rather than cut a word in two
FAMILY = "sans-serif"


def wrapped(text: object, width: int = 48) -> str:
    """Wrapped at `width` Latin letters, after a space or punctuation where there is one."""
    lines = [""]
    for word in re.split(r"(?<=[\s,:;/(_.-])", " ".join(str(text).split())):
        for part in [word] if cell_len(word) <= width + SPILL else chop_cells(word, width):
            if lines[-1] and cell_len((lines[-1] + part).rstrip()) > width:
                lines.append("")
            lines[-1] += part
    if len(lines) > MAX_LINES:
        lines[MAX_LINES - 3 : -2] = ["…"]
    return "\n".join(line.strip() for line in lines).replace("$", r"\$")


def line_count(labels: Iterable[str]) -> int:
    """Of the tallest label."""
    return 1 + max((text.count("\n") for text in labels), default=0)


def add_fonts(figure: Figure) -> bool:
    """Add installed fonts for the letters that Matplotlib's own lacks, and say if any were."""
    texts = figure.findobj(Text)
    letters = {letter for text in texts for letter in text.get_text() if not letter.isascii()}
    own = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    missing, families = _lacking(own, letters), [FAMILY]
    if not missing:
        return False
    for font in _installed_fonts():
        if (rest := _lacking(font, missing)) != missing:
            font_manager.fontManager.addfont(str(font.fname))  # its list may predate the font
            missing = rest
            families.append(font.family_name)
    for text in texts:
        text.set_fontfamily(families)
    if missing:
        warn(
            "no installed font has all the letters of your names, so PDF and PNG figures show "
            "boxes for some; SVG keeps them. For Chinese, Japanese or Korean, install Noto Sans CJK"
        )
    return len(families) > 1


def _lacking(font: FT2Font, letters: set[str]) -> set[str]:
    return {letter for letter in letters if not font.get_char_index(ord(letter))}


@cache
def _installed_fonts() -> list[FT2Font]:
    """Those of the greatest coverage first, and plain sans-serif ones before all others."""
    fonts = []
    for path in sorted(font_manager.findSystemFonts()):
        with suppress(OSError, RuntimeError):  # a file that FreeType cannot read
            fonts.append(FT2Font(path))
    return sorted(
        (font for font in fonts if font.scalable and "Last" not in font.family_name),
        key=lambda font: (
            font.style_name != "Regular",
            "Serif" in font.family_name,
            -font.num_glyphs,
        ),
    )
