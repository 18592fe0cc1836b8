from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely
from PIL import Image, ImageDraw
from pytest import approx

from benchmarks.pictures import door_scores, wall_scores, window_scores
from benchmarks.plan_pictures import STYLES, draw, placed
from doorwave.importing import write_imported
from doorwave_base.errors import InputError
from simulator import Scenario
from simulator.plan.importing import import_plan

ROOMS = Scenario.from_dict(
    {
        "walls": [
            {
                "points": [[0, 0], [12, 0], [14, 8], [0, 8], [0, 0]],
                "material": "concrete",
                "thickness": 0.3,
            },
            {"points": [[0, 5], [13.25, 5]], "material": "brick", "thickness": 0.12},
            {"points": [[6, 0], [6, 5]], "material": "brick", "thickness": 0.12},
        ],
        "doors": [
            {"name": "a", "points": [[2, 5], [2.9, 5]]},
            {"name": "b", "points": [[8, 5], [9.6, 5]]},
        ],
        "access_points": [{"name": "ap", "position": [1, 1, 2]}],
    }
)


def imported(path, **options):
    return import_plan(path, access_points=1, **options)


@pytest.mark.parametrize("name", STYLES)
def test_each_style_gives_the_plan_back(tmp_path, name):
    truth, style = placed(ROOMS, 23 * len(name)), STYLES[name]
    found = imported(draw(truth, style, tmp_path / "plan"), scale=style.scale).scenario
    assert min(wall_scores(truth, found)) > 0.95
    assert door_scores(truth, found) == (1, 1, style.swings)
    assert window_scores(truth, found)[1] > 0.95
    assert {door.state for door in found.doors} == {"moving" if style.swings else "open"}


@pytest.mark.parametrize(("suffix", "name"), [("svg", "solid"), ("pdf", "double")])
def test_vector_drawings_give_exact_walls(tmp_path, monkeypatch, lines, suffix, name):
    monkeypatch.setattr("simulator.plan.importing.pictures.ink.FINEST_STEP", 0.018)
    truth, style = placed(ROOMS), STYLES[name]
    found = imported(draw(truth, style, tmp_path / f"plan.{suffix}"), scale=style.scale).scenario
    assert shapely.hausdorff_distance(lines(found.walls), lines(truth.walls)) < 0.003
    assert {wall.thickness for wall in found.walls} == {0.3, 0.12}
    assert (door_scores(truth, found), len(found.windows)) == ((1, 1, 1), len(truth.windows))


@pytest.fixture
def outline(tmp_path):
    """Walls of 0.2 m round 10 by 6 m, from (1, 2), with a gap; at 0.02 m per pixel and 127 dpi."""
    image = Image.new("L", (700, 500), 255)
    ImageDraw.Draw(image).rectangle((45, 95, 554, 404), outline=0, width=10)
    ImageDraw.Draw(image).rectangle((200, 390, 244, 410), fill=255)
    image.save(tmp_path / "plan.png", dpi=(127, 127))
    image.save(tmp_path / "plan.pdf", resolution=127)
    return tmp_path / "plan.png"


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        (".png", {"scale": 0.02}),
        (".png", {"scale": "1:100"}),
        (".png", {"known_length": 10.2}),
        (".pdf", {"scale": "1:100"}),
        (".pdf", {"known_length": (0, 0, 300, 400, 10)}),
    ],
)
def test_every_way_to_give_the_scale_agrees(outline, suffix, options):
    scenario = imported(outline.with_suffix(suffix), **options).scenario
    assert scenario.bounds == approx((1, 2, 11, 8), abs=0.03)
    assert np.ravel(scenario.doors[0].points) == approx([4, 2, 4.9, 2], abs=0.04)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, r"needs a scale; it is 700 by 500 pixels\. Give `scale`"),
        ({"scale": 50}, r"would be 35,000\.0 m across"),
        ({"scale": "-1"}, "`scale`: give metres per pixel"),
        ({"units": "mm"}, "`units` is for CAD"),
        ({"scale": 0.02, "page": 2}, "`page` is for PDF"),
    ],
)
def test_a_wrong_scale_is_explained(outline, options, message):
    with pytest.raises(InputError, match=message):
        imported(outline, **options)


@pytest.mark.parametrize("size", [(1, 400), (400, 300)])
@pytest.mark.parametrize("spread", [0, 8])
def test_a_blank_picture_has_no_walls(tmp_path, size, spread):
    levels = np.random.default_rng(0).normal(200, spread, size)
    Image.fromarray(levels.astype(np.uint8)).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="found no walls"):
        imported(tmp_path / "a.png", scale=0.03)


def test_the_picture_is_kept_and_stays_under_the_scenario(outline):
    before = outline.read_bytes()
    result = imported(outline, scale=0.02, shift=(100, 0), layers={"walls": "brick"})
    assert (
        write_imported(result, outline.with_suffix(".toml"), force=True).name == "plan-preview.png"
    )
    with pytest.raises(InputError, match="is an input too"):
        write_imported(result, outline.with_suffix(".toml"), picture=outline, force=True)
    assert outline.read_bytes() == before
    scenario = Scenario.load(outline.with_suffix(".toml"))
    (picture,) = scenario.pictures
    assert (Path(picture.file).name, picture.points) == (
        "plan.png",
        ((100, 0), (114, 0), (100, 10)),
    )
    assert {wall.construction for wall in scenario.walls} == {("brick", 0.2, None)}


def test_a_pale_stretch_of_an_outer_wall_is_a_window(outline):
    with Image.open(outline) as image:
        ImageDraw.Draw(image).rectangle((100, 95, 199, 104), fill=120)
        image.save(outline)
    (window,) = imported(outline, scale=0.02).scenario.windows
    assert np.ravel(window.points) == approx([2, 8, 4, 8], abs=0.1)


def test_a_light_line_between_walls_is_a_doubt(outline):
    with Image.open(outline) as image:
        ImageDraw.Draw(image).line((400, 100, 400, 400), fill=0)
        image.save(outline)
    result = imported(outline, scale=0.02)
    doubts = {doubt.reason: doubt.point for doubt in result.scenario.doubts}
    assert doubts["light line taken for a partition"] == approx((8.01, 5.0), abs=0.005)
    left_out = imported(outline, scale=0.02, layers={"thin walls": "ignore"})
    assert (len(result.scenario.walls), len(left_out.scenario.walls)) == (2, 1)


def test_an_svg_with_layers_is_read_as_cad(tmp_path):
    (tmp_path / "a.svg").write_text(
        """<svg xmlns="http://www.w3.org/2000/svg" width="12cm" height="8cm"
        viewBox="0 0 1200 800">
        <g id="Brick_walls" transform="translate(100 100)" fill="none" stroke="black">
          <rect width="1000" height="600" stroke-width="24"/>
          <path d="M500 0V600" style="display:none"/></g>
        <g id="doors" fill="none" stroke="black"><path d="M390 700A90 90 0 0 0 300 610"/></g>
        <g id="furniture"><rect x="600" y="300" width="200" height="100"/></g></svg>"""
    )
    scenario = imported(tmp_path / "a.svg", scale="1:100").scenario
    assert [wall.construction for wall in scenario.walls] == [("brick", 0.24, None)]
    assert scenario.bounds == (1, 1, 11, 7)
    assert [(door.points, door.swing) for door in scenario.doors] == [(((3, 1), (3.9, 1)), "left")]
    assert [piece.polygon.bounds for piece in scenario.furniture] == [(6, 4, 8, 5)]


def test_a_turned_pdf_page_with_layers_is_read_as_cad(tmp_path):
    strokes = b"/OC /L BDC 2 w 10 20 100 60 re S EMC 0.1 w 60 20 m 60 80 l S"
    (tmp_path / "a.pdf").write_bytes(
        b"""%%PDF-1.5
1 0 obj <</Type/Catalog/Pages 2 0 R/OCProperties<</OCGs[5 0 R]/D<<>>>>>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 140 100]/Rotate 90/Contents 4 0 R
/Resources<</Properties<</L 5 0 R>>>>>> endobj
4 0 obj <</Length %d>> stream\n%s\nendstream endobj
5 0 obj <</Type/OCG/Name(A-WALL)>> endobj
trailer <</Root 1 0 R>>"""
        % (len(strokes), strokes)
    )
    scenario = imported(tmp_path / "a.pdf", scale=0.1).scenario
    assert ([wall.thickness for wall in scenario.walls], scenario.bounds) == ([0.2], (2, 3, 8, 13))


def test_an_occupancy_map_lies_in_the_robots_frame(tmp_path):
    truth = placed(ROOMS, 8)
    x, y = np.meshgrid(np.arange(0.025, 22, 0.05), np.arange(17.975, 0, -0.05))
    solid = shapely.union_all(
        [shapely.LineString(w.points).buffer(w.thickness / 2) for w in truth.walls]
    )
    solid -= shapely.MultiLineString([door.points for door in truth.doors]).buffer(
        0.2, cap_style="flat"
    )
    free = shapely.Polygon(truth.walls[0].points) - solid
    random = np.random.default_rng(0)
    x, y = random.normal([x, y], 0.012)
    is_seen = shapely.contains_xy(free.buffer(0.05), x, y) & (random.random(x.shape) > 0.05)
    cells = np.select([shapely.contains_xy(free, x, y), is_seen], [254, 0], 205)
    Image.fromarray(cells.astype(np.uint8)).save(tmp_path / "map.pgm")
    (tmp_path / "map.yaml").write_text("image: map.pgm\nresolution: 0.05\norigin: [-10, -5, 0]\n")
    found = imported(tmp_path / "map.yaml", shift=(10, 5)).scenario
    assert min(wall_scores(truth, found)) > 0.95
    assert door_scores(truth, found)[:2] == (1, 1)


def test_a_coarse_picture_says_so(tmp_path):
    style = replace(STYLES["solid"], scale=0.12, pen=0.1, quality=None)
    result = imported(draw(placed(ROOMS), style, tmp_path / "plan"), scale=0.12)
    assert result.scenario.doors == ()
    assert "only the longer walls" in result.guesses[0]
