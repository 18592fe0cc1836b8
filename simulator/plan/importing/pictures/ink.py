"""What is drawn on a picture, parted from its background."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from simulator.plan.importing.drawing import Points

FINEST_STEP = 0.008  # m per pixel: a thin partition is then ten pixels thick
FINE_STEP = 0.018  # m per pixel: fine enough, where finer would give over `QUICK_PIXELS`
QUICK_PIXELS = 3_000_000
COARSEST_STEP = 0.03  # m per pixel: coarser pictures are enlarged, to measure within a pixel
MAX_ENLARGEMENT = 3  # more shows nothing new
MAX_WORKING_PIXELS = 16_000_000  # some 20 s and 1 GB
MIN_INK = 0.17  # of the darkest ink: above the ringing of a JPEG of quality 50
MIN_FAINT_INK = 0.1  # for door swings, whose shape is known
RINGING = 7  # pixels: JPEG's ripples average out over this, and would darken the background
MIN_CONTRAST = 16  # of 255 levels: a picture with less is blank
PAPER_BLOCK = 3.0  # m: most of a square this large is bare floor
MIN_FILL_WIDTH = 0.07  # m: narrower ink is a line, and wider ink a fill
# The cells of hatching are filled, so that a hatched wall is solid. A chair or a tread is larger.
MAX_CELL_AREA, MAX_CELL_LENGTH = 0.1, 0.9  # square metres; m
MAX_SLIVER_WIDTH = 0.055  # m on average: hatching that runs nearly along a wall leaves these


@dataclass(frozen=True)
class Ink:
    """Arrays of (y, x), with y up. Places are x + iy in metres from the lower left corner."""

    step: float
    """Metres per pixel of the arrays."""
    pixel: float
    """The finest detail in metres, which is coarser than `step` in an enlarged picture."""
    contrast: NDArray[np.float32]
    """From 0 on the background to about 1."""
    mask: NDArray[np.bool_]
    """Where there is ink. A line ends at half its own contrast, so grey ones keep their width."""
    faint: NDArray[np.bool_]
    """Where there may be ink."""
    rgb: NDArray[np.uint8]

    def indices(self, points: Points) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Of the pixels that hold points. Those outside get the blank first or last one."""
        height, width = self.mask.shape
        rows = np.clip((points.imag / self.step + 1).astype(np.intp), 0, height - 1)
        return rows, np.clip((points.real / self.step + 1).astype(np.intp), 0, width - 1)

    def places(self, where: NDArray[np.bool_]) -> Points:
        """The centres of pixels."""
        rows, columns = np.nonzero(where)
        return (columns - 0.5 + 1j * (rows - 0.5)) * self.step

    def contrast_at(self, points: Points) -> NDArray[np.float32]:
        """Interpolated between pixels."""
        coordinates = np.array([points.imag, points.real]) / self.step + 0.5
        return ndimage.map_coordinates(self.contrast, coordinates, order=1, mode="nearest")


def working_step(pixel: float, size: tuple[int, int]) -> float:
    """The metres per pixel to work at, for an image of `size` pixels of `pixel` metres."""
    area = size[0] * size[1] * pixel**2
    finest = min(max((area / QUICK_PIXELS) ** 0.5, FINEST_STEP), FINE_STEP)
    step = max(min(max(pixel, finest), COARSEST_STEP), pixel / MAX_ENLARGEMENT)
    return max(step, (area / MAX_WORKING_PIXELS) ** 0.5)


def ink_of(image: Image.Image, pixel: float, max_thickness: float) -> Ink:
    """Whatever is narrower than a wall can be, and stands out from its surroundings.

    This is the morphological top-hat, so tinted rooms, margins and uneven light are background.
    """
    step = working_step(pixel, image.size)
    rgb = _resampled(image, step / pixel)
    pixel = max(pixel, step)
    window = _odd(max(1.4 * max_thickness, 7 * pixel) / step)
    darkness = 255 - rgb if _is_dark_on_light(rgb, step, window) else rgb
    is_grey = np.ptp(rgb[::3, ::3], axis=2).max() < MIN_CONTRAST
    channels = [1] if is_grey else [0, 1, 2]
    levels = np.max([_top_hat(darkness[..., channel], window) for channel in channels], axis=0)
    levels = np.pad(levels, 1)

    # The top-hat of noise is not zero, as it counts from the noise's lowest value.
    sample = levels[::3, ::3]
    base, upper_quartile = np.percentile(sample, [50, 75])
    noise = (upper_quartile - base) / 0.674  # the standard deviation, for normal noise
    strong = sample[sample > base + max(4 * noise, MIN_CONTRAST)]
    darkest = np.percentile(strong, 95) - base if strong.size else 255
    contrast = np.maximum(levels - np.float32(base), 0) / np.float32(darkest)
    floor = min(4 * noise / darkest, 0.5)

    reach = _odd(4 * pixel / step)
    fills = ndimage.grey_opening(contrast, _odd(max(MIN_FILL_WIDTH, 3 * pixel) / step))
    mask = _above_half_maximum(contrast, reach, max(MIN_INK, floor))
    mask |= _above_half_maximum(fills, reach, max(MIN_INK, floor))
    # A slit of two pixels would come and go along a wall. The blank border stays blank.
    mask[1:-1, 1:-1] = ndimage.grey_closing(mask[1:-1, 1:-1], 3)
    faint = _above_half_maximum(contrast, reach, max(MIN_FAINT_INK, 0.75 * floor))
    rgb = np.pad(rgb, ((1, 1), (1, 1), (0, 0)), mode="edge")
    return Ink(step, pixel, contrast, _with_cells_filled(mask, step), faint, rgb)


def occupied_cells(image: Image.Image, pixel: float, max_thickness: float) -> Image.Image:
    """An occupancy map's walls in black. A robot sees their faces, and not what lies between."""
    cells = np.asarray(image.convert("L"))
    window = _odd(max_thickness / pixel)
    occupied, unknown = cells == 0, (cells > 0) & (cells < 255)
    solid = occupied | (unknown & ndimage.grey_closing(occupied, window))
    solid = ndimage.grey_dilation(ndimage.grey_closing(solid, 3), 2)  # mends what was missed
    return Image.fromarray(~solid).convert("RGB")


def fused_lines(image: Image.Image, pixel: float) -> Image.Image:
    """A coarse picture's walls in black, with their two faces and their breaks run together.

    Lettering goes, and so do coloured marks on a grey plan.
    """
    ink = ink_of(image, pixel, 7 * pixel)
    is_coloured = ndimage.uniform_filter(np.ptp(ink.rgb, axis=2), 3) > 2 * MIN_CONTRAST
    mask = ink.faint
    if is_coloured[mask].mean() < 0.5:  # JPEG leaves a grey fringe round a colour
        mask = mask & ~ndimage.maximum_filter(is_coloured, _odd(6 * pixel / ink.step))
    solid = ndimage.grey_closing(mask[1:-1, 1:-1], _odd(6 * pixel / ink.step))
    sizes = sizes_of(figures := ndimage.label(solid)[0])
    solid &= np.append(False, sizes > 0.25 * sizes.max(initial=0))[figures]  # not labels
    grey = Image.fromarray(~solid[::-1]).convert("L")
    return grey.resize(image.size, Image.Resampling.BOX).convert("RGB")


def _odd(pixels: float) -> int:
    return 2 * max(int(pixels / 2), 1) + 1


def _resampled(image: Image.Image, factor: float) -> NDArray[np.uint8]:
    """With each pixel `factor` times as large, and the lower left corner in place."""
    image = image.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
    width, height = (max(int(side / factor), 1) for side in image.size)
    box = (0, 0, min(width * factor, image.width), min(height * factor, image.height))
    method = Image.Resampling.BOX if factor > 1 else Image.Resampling.BICUBIC
    return np.asarray(image.resize((width, height), method, box))


def _top_hat(levels: NDArray[np.uint8], window: int) -> NDArray[np.uint8]:
    """Beyond the edge lies paper, so that a wall along the edge is still narrow."""
    paper = float(np.median(levels[::4, ::4]))
    smooth = ndimage.uniform_filter(levels, min(RINGING, window))
    lowest = ndimage.minimum_filter(smooth, window, mode="constant", cval=paper)
    return levels - np.minimum(ndimage.maximum_filter(lowest, window), levels)


def _is_dark_on_light(rgb: NDArray[np.uint8], step: float, window: int) -> bool:
    """Whether the narrow things that differ from the paper round them are darker than it."""
    stride = max(window // 20, 1)
    grey = rgb[::stride, ::stride].mean(axis=2).astype(np.uint8)
    side = min(max(int(PAPER_BLOCK / step / stride), 8), *grey.shape)
    rows, columns = grey.shape[0] // side, grey.shape[1] // side
    grey = grey[: rows * side, : columns * side]
    blocks = grey.reshape(rows, side, columns, side)
    excess = (blocks - np.median(blocks, axis=(1, 3), keepdims=True)).reshape(grey.shape)
    dark = np.clip(-excess, 0, _top_hat(255 - grey, window // stride))
    light = np.clip(excess, 0, _top_hat(grey, window // stride))
    return bool((dark**2).sum() >= (light**2).sum())


def _above_half_maximum(contrast: NDArray, reach: int, floor: float) -> NDArray[np.bool_]:
    return (contrast > floor) & (contrast >= ndimage.maximum_filter(contrast, reach) / 2)


def _with_cells_filled(mask: NDArray[np.bool_], step: float) -> NDArray[np.bool_]:
    holes, _ = ndimage.label(~mask)
    areas, lengths = np.bincount(holes.ravel())[1:] * step**2, sizes_of(holes) * step
    is_small = (areas < MAX_CELL_AREA) & (lengths < MAX_CELL_LENGTH)
    is_sliver = (areas < MAX_SLIVER_WIDTH * lengths) & (lengths < 3 * MAX_CELL_LENGTH)
    is_cell = np.append(False, is_small | is_sliver)
    return mask | is_cell[holes]


def sizes_of(labels: NDArray[np.int32]) -> NDArray[np.float64]:
    """The diagonal, in pixels, of the box round each labelled region from 1 on."""
    boxes = ndimage.find_objects(labels)
    sides = np.array([(y.stop - y.start, x.stop - x.start) for y, x in boxes]).reshape(-1, 2)
    return np.hypot(*sides.T)
