import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from pytest import approx

from doorwave_base.errors import InputError
from simulator.plan.importing.pictures.files import load_picture


def dark_box(picture):
    """Left, bottom, right and top of what is dark, in the picture's own unit."""
    left, top, right, bottom = picture.image.convert("L").point(lambda v: v < 100).getbbox()
    step = picture.size[0] / picture.image.width
    return left * step, picture.size[1] - bottom * step, right * step, picture.size[1] - top * step


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "pdf", "svg"])
def test_every_format_gives_the_same_frame(tmp_path, suffix):
    figure = Figure(figsize=(4, 2))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 288), ylim=(0, 144), frameon=False)
    axes.fill([20, 60, 60, 20], [10, 10, 30, 30], color="black", linewidth=0)
    figure.savefig(tmp_path / f"a.{suffix}", dpi=72, transparent=True)
    picture = load_picture(tmp_path / f"a.{suffix}", long_side=576)
    assert picture.size == (288, 144)
    assert dark_box(picture) == approx((20, 10, 60, 30), abs=0.6)


@pytest.mark.parametrize("form", ["scan", "16 bits", "turned by a camera"])
def test_pixels_are_those_that_a_viewer_shows(tmp_path, form):
    levels = np.full((100, 200), 255, np.uint8)
    levels[70:90, 20:60] = 20
    path = tmp_path / ("a.pdf" if form == "scan" else "a.png")
    if form == "scan":
        Image.fromarray(levels).save(path, resolution=300)
    elif form == "16 bits":
        Image.fromarray(levels.astype(np.uint16) * 257).save(path)
    else:
        exif = Image.Exif()
        exif[0x0112] = 6  # orientation: turn clockwise to view
        Image.fromarray(np.rot90(levels)).save(path, exif=exif)
    assert dark_box(load_picture(path)) == approx((20, 10, 60, 30), abs=1)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.png", b"\x89PNG\r\n", "not an image"),
        ("a.pgm", b"P5 20000 20000 255 ", "limit of 150,000,000 pixels"),
        ("a.pdf", b"%PDF-1.4", "not a readable PDF"),
        ("a.svg", b"<svg", "not a readable SVG"),
        ("a.svg", b"<svg/>", "no size"),
        ("a.yaml", b"- 1", "not a ROS occupancy map"),
        ("a.yaml", b"image: b.pgm\nresolution: 0.05", "b.pgm is not there"),
    ],
)
def test_faults_are_named(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=message):
        load_picture(tmp_path / name)
