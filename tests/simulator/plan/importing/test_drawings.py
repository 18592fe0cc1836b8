"""What drawings hold besides plain walls, and the ways in which they mislead."""

import numpy as np
import pytest
import shapely
from ezdxf import xclip, xref
from ezdxf.render import forms
from pytest import approx
from shapely import affinity

from doorwave_base.errors import InputError
from simulator.plan.importing.layers import guess, level_in


def offices(sheet, unit):
    """80 by 30 m with walls as rectangles, in a unit of so many metres."""
    boxes = [(0, 0, 80, 30), (0.2, 0.2, 79.8, 29.8)]
    for x in range(5, 80, 5):
        boxes += [(x, 0.2, x + 0.15, 13), (x, 13, x + 4, 13.15), (x, 17, x + 0.15, 29.8)]
    for box in boxes:
        sheet.box(*np.divide(box, unit))


@pytest.mark.parametrize(("unit", "declared", "name"), [(0.01, 4, "cm"), (0.001, 5, "mm")])
def test_a_unit_that_is_ten_times_off_is_refused(sheet, unit, declared, name):
    sheet.document.units = declared
    offices(sheet, unit)
    with pytest.raises(InputError, match=rf"\(80.0 m\): if so, use `units='{name}'`"):
        sheet.scenario()


def test_round_centimetres_are_not_taken_for_inches(sheet):
    sheet.document.units = 0
    for box in [(0, 0, 440, 370), (0, 376, 300, 800), (306, 376, 700, 800), (448, 0, 1100, 370)]:
        sheet.box(*box)
    with pytest.raises(InputError, match=r"probably drawn in centimetres \(11.0 m\)"):
        sheet.scenario()


def test_a_drawing_plotted_to_scale(sheet):
    sheet.document.units = 0
    offices(sheet, 8)
    sheet.space.add_arc((9 / 8, 13 / 8), 0.9 / 8, 0, 90, dxfattribs={"layer": "Doors"})
    with pytest.raises(InputError, match=r"`scale=8` \(80.0 m\)"):
        sheet.scenario()
    ways = [{"scale": 8}, {"scale": "1:800", "units": "cm"}, {"known_length": 80}]
    for options in [*ways, {"known_length": (0, 0, 3, 4, 40)}]:
        assert sheet.scenario(**options).bounds == approx((0.1, 0.1, 79.9, 29.9))


def test_a_glazed_front_among_the_doors_is_glass(sheet, lines):
    sheet.line((0, 10), (0, 0), (30, 0), (30, 10))
    for x in np.arange(0, 30, 1.5):
        for y in (9.95, 10, 10.05):
            sheet.line((x, y), (x + 1.5, y), layer="doors and windows")
    scenario = sheet.scenario()
    assert (lines(scenario.walls, material="glass").length, scenario.doors) == (approx(30), ())


def test_an_aisle_has_no_doors_but_rooms_in_a_row_do(sheet):
    sheet.box(0, 0, 20, 12)
    for x in range(3, 20, 3):
        for start, end in [(0, 5), (6.9, 9), (9.9, 12)]:
            sheet.line((x, start), (x, end))
    assert {door.points[0][1] for door in sheet.scenario().doors} == {9}


def test_a_round_column_among_the_walls_holds_no_door(sheet):
    sheet.box(0, 0, 20, 8)
    sheet.line((5, 0), (5, 6.95))
    sheet.space.add_circle((5, 7.25), 0.3, {"layer": "WALL"})
    scenario = sheet.scenario()
    (column,) = scenario.columns
    assert (scenario.doors, column.polygon.area) == ((), approx(np.pi * 0.3**2, rel=0.12))


@pytest.mark.parametrize("has_doors", [True, False])
def test_walls_on_layer_0_are_taken_or_named(sheet, lines, has_doors):
    sheet.line((0, 8), (20, 8))
    sheet.line((0, 8), (0, 0), (20, 0), (20, 8), layer="0")
    for x in (3, 8, 13) if has_doors else ():
        sheet.space.add_arc((x, 0), 0.9, 0, 90, dxfattribs={"layer": "DOOR"})
    imported = sheet.imported()
    assert "'0'" in imported.guesses[0]
    assert lines(imported.scenario.walls).length == approx(56 if has_doors else 20)


def test_an_external_reference_is_named(sheet):
    xref.attach(sheet.document, block_name="base", filename="base.dwg")
    with pytest.raises(InputError, match=r"found no walls.*'base\.dwg'"):
        sheet.scenario()
    sheet.box(0, 0, 20, 10)
    assert "'base.dwg'" in sheet.imported().guesses[0]


def test_what_cad_hides_stays_hidden(sheet, lines):
    sheet.box(0, 0, 20, 10)
    sheet.document.blocks.new("old").add_line((0, 0), (0, 10), {"layer": "WALL"})
    sheet.document.layers.add("WALL-OPTION").freeze()
    sheet.space.add_blockref("old", (5, 0), {"layer": "WALL-OPTION"})
    clipped = sheet.space.add_blockref("old", (15, 0))
    xclip.XClip(clipped).set_block_clipping_path([(-1, -1), (1, 4)])
    assert lines(sheet.scenario(layers={"WALL*": "brick"}).walls).length == approx(64)
    assert lines(sheet.scenario(layers={"wall-option": "brick"}).walls).length == approx(74)


@pytest.mark.parametrize("form", ["render_polyface", "render_3dfaces", "render_mesh"])
def test_solid_walls_are_one_storey(sheet, lines, form):
    for x, y, width, depth in [(0, 0, 20, 0.2), (0, 9.8, 20, 0.2), (0, 0, 0.2, 10)]:
        solid = forms.cube(center=False).scale(width, depth, 3).translate(x, y, 0)
        getattr(solid, form)(sheet.space, dxfattribs={"layer": "WALL"})
    scenario = sheet.scenario()
    assert (list(scenario.floors), lines(scenario.walls).length) == ([0], approx(49.6, abs=0.01))


def test_a_multipolygon_is_read(sheet):
    sheet.space.add_mpolygon(dxfattribs={"layer": "WALL"}).paths.add_polyline_path(
        [(0, 0), (9, 0), (9, 0.2), (0, 0.2)]
    )
    assert [wall.thickness for wall in sheet.scenario(units="m").walls] == [0.2]


def test_layer_names():
    assert [level_in(name) for name in ("Wand F30", "Wand F90", "F3", "Second floor")] == [
        None,
        None,
        3,
        2,
    ]
    gone = ["E-POWR-WALL", "A-WALL-FULL-D", "AD-WALL", "Wall sockets", "Wand Abbruch"]
    assert {guess(name).role for name in gone} == {"ignore"}
    kept = ["A-WALL-FULL-N", "E-WALL", "I-WALL", "Stair walls"]
    assert {guess(name).role for name in kept} == {"wall"}


def test_furniture_columns_and_stairs(sheet):
    for level in (0, 1):
        sheet.box(0, 0, 20, 10, f"L{level}-WALL")
    sheet.box(2, 2, 4, 3, "A-FURN")
    sheet.box(5, 2, 5.4, 2.4, "A-FURN")  # a chair
    sheet.box(8, 2, 8.5, 6, "Steel shelves")
    sheet.box(12, 4, 12.4, 4.4, "S-COLS")
    for x in np.linspace(15, 18, 11):
        sheet.line((x, 1), (x, 2.2), layer="L0-STAIRS")
    scenario = sheet.scenario()
    found = [(f.polygon.bounds, f.material, f.height) for f in scenario.furniture]
    assert found == [((2, 2, 4, 3), "wood", 0.75), ((8, 2, 8.5, 6), "metal", 2)]
    assert [column.polygon.bounds for column in scenario.columns] == [(12, 4, 12.4, 4.4)]
    assert [(void.floor, void.polygon.bounds) for void in scenario.voids] == [(1, (15, 1, 18, 2.2))]


@pytest.mark.parametrize("by", ["titles", "layers", "boxes", "boxes and moves"])
def test_floors_side_by_side_become_one_building(sheet, lines, by):
    shell = [(0, 0), (20, 0), (20, 6), (12, 6), (12, 10), (0, 10), (0, 0)]
    floors = [shapely.MultiLineString([shell, [(x, 0), (x, 10)]]) for x in (4, 7)]
    upper = affinity.translate(affinity.rotate(floors[1], 180, (10, 5)), 31.237, -2)
    for level, walls in enumerate([floors[0], upper]):
        for wall in walls.geoms:
            sheet.line(*wall.coords, layer=f"L{level}-WALL" if by == "layers" else "WALL")
        if by == "titles":
            sheet.space.add_text(["Ground floor", "LEVEL 1"][level]).set_placement((35 * level, -4))
    boxes = [(-1, -1, 21, 11), (30.237, -3, 52.237, 9)]
    if by == "boxes and moves":
        boxes[1] += (-31.237, 2, 180)
    scenario = sheet.scenario(floors=boxes if by.startswith("boxes") else ())
    for floor, walls in enumerate(floors):
        assert shapely.hausdorff_distance(lines(scenario.walls, floor=floor), walls) < 0.002


def test_a_mirrored_and_turned_door_keeps_its_room(sheet):
    sheet.box(0, 0, 8, 6)
    sheet.space.add_blockref(sheet.swing_block(), (2, 0))
    (door,) = sheet.scenario(mirror=True, rotate_deg=90, shift=(10, 20)).doors
    assert (door.points, door.swing) == (((10, 18), (10, 17)), "right")
