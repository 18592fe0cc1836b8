"""An image, a PDF page, an SVG drawing or an occupancy map, as pixels."""

import io
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from PIL import Image, ImageOps

from doorwave_base.errors import InputError
from doorwave_base.units import METRES_PER_UNIT
from simulator.plan.importing.drawing import read_bytes

IMAGES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".pgm")
OCCUPANCY_MAPS = (".yaml", ".yml")
VECTORS = (".pdf", ".svg")
PICTURES = IMAGES + OCCUPANCY_MAPS + VECTORS
MAX_PIXELS = 150_000_000  # an A0 sheet at 300 dpi has 139 million
DEFAULT_LONG_SIDE = 3000  # pixels of a rendered vector drawing: enough for a screen
INCH = METRES_PER_UNIT["in"]
POINT = INCH / 72
CSS_LENGTHS = METRES_PER_UNIT | {"pt": POINT, "pc": 12 * POINT}


@dataclass(frozen=True)
class Picture:
    """Pixels, and the frame that they cover. Its origin is the lower left corner, with y up."""

    image: Image.Image
    """In RGB."""
    size: tuple[float, float]
    """Width and height, in the unit that a scale refers to."""
    unit: str = "pixel"
    """A PDF that is no scan has points, and an SVG drawing may have its own units."""
    unit_on_paper: float | None = None
    """The unit's length in metres when printed, if the file says."""
    is_vector: bool = False
    scale: float | None = None
    """Metres per unit. Only an occupancy map states this, and the next two."""
    origin: complex = 0
    heading: complex = 1


def load_picture(
    path: str | PathLike[str], page: int = 1, long_side: int = DEFAULT_LONG_SIDE, text: bool = True
) -> Picture:
    """Read any of `PICTURES`. Pages count from 1.

    A vector drawing is rendered `long_side` pixels across, and without its `text` if so asked.
    Messages do not name the file: the caller does.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix == ".pdf":
        return _pdf_picture(path, page, long_side, text)
    if page != 1:
        raise InputError("`page` is for PDF files")
    if suffix == ".svg":
        return _svg_picture(path, long_side, text)
    if suffix == ".pgm" and path.with_suffix(".yaml").exists():
        return _occupancy_map(path.with_suffix(".yaml"), path)
    if suffix in OCCUPANCY_MAPS:
        return _occupancy_map(path)
    image = _image(read_bytes(path))
    dots_per_inch = float(image.info.get("dpi", (0,))[0])
    on_paper = INCH / dots_per_inch if dots_per_inch > 1 else None
    return Picture(_on_paper(image), image.size, unit_on_paper=on_paper)


def _image(data: bytes) -> Image.Image:
    too_large = InputError(f"has more than the limit of {MAX_PIXELS:,} pixels; shrink it")
    formats = sorted({Image.registered_extensions()[suffix] for suffix in IMAGES})
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(io.BytesIO(data), formats=formats)
        if image.width * image.height <= MAX_PIXELS:
            return ImageOps.exif_transpose(image)  # upright, as a viewer shows it
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError, ValueError):
        raise InputError("not an image, or one that was cut short; save it again") from None
    raise too_large


def _on_paper(image: Image.Image) -> Image.Image:
    """In RGB. What is transparent becomes white, or black behind light lines."""
    if image.mode.startswith(("I", "F")):  # Pillow would clip these at 255
        levels = np.asarray(image, np.float32)
        image = Image.fromarray((levels * (255 / max(levels.max(), 1))).astype(np.uint8))
    if not image.has_transparency_data:
        return image.convert("RGB")
    image = image.convert("RGBA")
    brightness = np.asarray(image.convert("L"))[np.asarray(image.getchannel("A")) > 127]
    is_light = brightness.size > 0 and brightness.min() > 127
    paper = Image.new("RGBA", image.size, "black" if is_light else "white")
    return Image.alpha_composite(paper, image).convert("RGB")


@contextmanager
def pdf_page(path: Path, number: int) -> Iterator[Any]:
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(read_bytes(path)) as document:
            if not 1 <= number <= len(document):
                raise InputError(f"`page`: give 1 to {len(document)}")
            yield document[number - 1]
    except pypdfium2.PdfiumError as error:
        raise InputError(f"not a readable PDF file: {error}") from None


def pdf_page_count(path: Path) -> int:
    """1 for any other kind of picture."""
    if path.suffix.lower() != ".pdf":
        return 1
    with pdf_page(path, 1) as page:
        return len(page.pdf)


def _pdf_picture(path: Path, number: int, long_side: int, text: bool) -> Picture:
    from pypdfium2 import raw

    with pdf_page(path, number) as page:
        width, height = page.get_size()
        if pixels_per_point := _scan_resolution(page):
            if width * height * pixels_per_point**2 > MAX_PIXELS:
                raise InputError(f"the scan has more than the limit of {MAX_PIXELS:,} pixels")
            image = page.render(scale=pixels_per_point * (1 - 1e-6)).to_pil().convert("RGB")
            return Picture(image, image.size, unit_on_paper=POINT / pixels_per_point)
        for words in [] if text else page.get_objects([raw.FPDF_PAGEOBJ_TEXT]):
            raw.FPDFTextObj_SetTextRenderMode(words, raw.FPDF_TEXTRENDERMODE_INVISIBLE)
        image = page.render(scale=long_side / max(width, height)).to_pil().convert("RGB")
    return Picture(image, (width, height), "point", POINT, is_vector=True)


def _scan_resolution(page: Any) -> float | None:
    """Pixels per point, if one image fills most of the page."""
    from pypdfium2 import raw

    for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE], max_depth=1):
        left, bottom, right, top = image.get_bounds()
        if (area := (right - left) * (top - bottom)) > math.prod(page.get_size()) / 2:
            return math.sqrt(math.prod(image.get_px_size()) / area)
    return None


def svg_document(path: Path) -> tuple[ElementTree.Element, tuple[float, float], str, float | None]:
    """The root with a view box, then its size, unit and unit on paper, as in a `Picture`."""
    try:
        root = ElementTree.fromstring(read_bytes(path))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"not a readable SVG file: {error}") from None
    (width, unit), (height, _) = (_css_length(root.get(key, "")) for key in ("width", "height"))
    box = [_css_length(number)[0] for number in root.get("viewBox", "").replace(",", " ").split()]
    if len(box) != 4:
        pixels = CSS_LENGTHS.get(unit, INCH / 96) / (INCH / 96)  # CSS has 96 pixels to the inch
        box = [0, 0, width * pixels, height * pixels]
        root.set("viewBox", " ".join(map(str, box)))
    if not (0 < box[2] < math.inf and 0 < box[3] < math.inf):
        raise InputError("the drawing has no size; give its svg element a viewBox")
    if width > 0 and height > 0 and unit in ("", "px"):
        return root, (width, height), "pixel", None
    on_paper = width * CSS_LENGTHS[unit] / box[2] if unit in CSS_LENGTHS else None
    return root, (box[2], box[3]), "unit", on_paper


def _css_length(text: str) -> tuple[float, str]:
    found = re.fullmatch(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*([a-z]*)\s*", text.lower())
    return (float(found[1]), found[2]) if found else (0.0, "")


def svg_text(root: ElementTree.Element, width: float, height: float) -> str:
    """The document, drawn at a size in pixels."""
    root.set("width", str(width))
    root.set("height", str(height))
    try:
        return ElementTree.tostring(root, encoding="unicode")
    except RecursionError:
        raise InputError("its elements are nested too deeply") from None


def _svg_picture(path: Path, long_side: int, text: bool) -> Picture:
    import resvg_py

    root, size, unit, on_paper = svg_document(path)
    width, height = (max(round(side * long_side / max(size)), 1) for side in size)
    source = svg_text(root, width, height)
    try:  # with no fonts, no text is drawn
        png = resvg_py.svg_to_bytes(
            source, dpi=96, resources_dir=str(path.parent), skip_system_fonts=not text
        )
    except ValueError as error:
        raise InputError(f"not a readable SVG file: {error}") from None
    return Picture(_on_paper(_image(bytes(png))), size, unit, on_paper, is_vector=True)


def _occupancy_map(path: Path, image_path: Path | None = None) -> Picture:
    """A ROS map_server map, with occupied cells black, free ones white and unknown ones grey."""
    import yaml

    try:
        table = yaml.safe_load(read_bytes(path))
        image_path = image_path or path.parent / table["image"]
        scale = float(table["resolution"])
        x, y, yaw = map(float, table.get("origin", (0, 0, 0)))
        occupied = float(table.get("occupied_thresh", 0.65))  # map_saver's defaults
        free = float(table.get("free_thresh", 0.196))
        is_negated = bool(int(table.get("negate", 0)))
    except (yaml.YAMLError, KeyError, TypeError, ValueError, RecursionError):
        raise InputError(
            "not a ROS occupancy map: it needs image, resolution, and origin as [x, y, yaw]"
        ) from None
    if not (scale > 0 and np.isfinite([scale, x, y, yaw]).all()):
        raise InputError("resolution must be positive, and origin finite")
    if not image_path.is_file():
        raise InputError(f"image: {image_path} is not there")
    levels = np.asarray(_on_paper(_image(read_bytes(image_path))).convert("L"))
    if table.get("mode") == "raw":  # per cent, with 255 for unknown
        occupancy = np.where(levels > 100, free, levels / 100)
    else:
        occupancy = levels / 255 if is_negated else 1 - levels / 255
    # ROS 2 saves unknown cells as 205, though its own free_thresh of 0.25 would call them free.
    is_free = (occupancy < free) & (levels != 205)
    cells = np.select([occupancy > occupied, is_free], [0, 255], 205).astype(np.uint8)
    image = Image.fromarray(cells).convert("RGB")
    return Picture(image, image.size, scale=scale, origin=complex(x, y), heading=np.exp(1j * yaw))
