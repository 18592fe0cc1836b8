import gzip
from pathlib import Path

import ezdxf
import numpy as np
import pytest
import shapely
from pytest import approx
from shapely import affinity

from doorwave_base.errors import InputError, InputWarning
from simulator import Scenario
from simulator.plan.floors import footprint
from simulator.plan.importing import drawing, import_plan


def solid(*centre_lines, thickness=0.2):
    lines = shapely.MultiLineString(centre_lines)
    return shapely.line_merge(lines).buffer(thickness / 2, cap_style="flat", join_style="mitre")


def ring(x0, y0, x1, y1):
    return [(x0, y0), (x1, y0), (x1, y1), (x0, y1), (x0, y0)]


def rooms(walls):
    """Areas that the walls enclose, to a millimetre."""
    closed = shapely.union_all(shapely.buffer(shapely.get_parts(walls), 0.001, cap_style="square"))
    holes = [hole for part in shapely.get_parts(closed) for hole in part.interiors]
    return sorted(area for hole in holes if (area := shapely.Polygon(hole).area) > 0.5)


def test_two_lines_become_one_wall_of_that_thickness(sheet):
    sheet.box(0, 0, 10.3, 6.3)
    sheet.box(0.3, 0.3, 10, 6)
    (wall,) = sheet.scenario().walls
    assert (wall.material, wall.thickness) == ("concrete", 0.3)
    assert set(wall.points) == {(0.15, 0.15), (10.15, 0.15), (10.15, 6.15), (0.15, 6.15)}


def test_a_stated_thickness_still_makes_one_wall(sheet, lines):
    sheet.faces(solid(ring(0, 0, 8, 6), thickness=0.4))
    walls = sheet.scenario(layers={"wall": "brick:0.2"}).walls
    assert ([wall.construction for wall in walls], lines(walls).length) == (
        [("brick", 0.2, None)],
        28,
    )


def test_finishes_and_centre_lines_do_not_add_walls(sheet, lines):
    for inset in (0, 0.02, 0.15, 0.28, 0.3):
        sheet.box(inset, inset, 10.3 - inset, 6.3 - inset)
    scenario = sheet.scenario()
    assert {wall.thickness for wall in scenario.walls} == {0.3}
    assert lines(scenario.walls).length == approx(32)


@pytest.mark.parametrize("seed", range(6))
def test_random_offices_come_back_from_their_faces(sheet, lines, seed):
    random = np.random.default_rng(seed)
    edges = np.cumsum([0, *random.uniform(3, 6, 4)])
    outer, inner = random.choice([0.2, 0.3, 0.45]), random.choice([0.075, 0.1, 0.2, 0.24])
    slant = random.uniform(-0.8, 0.8, 5)
    shell = ring(0, 0, edges[-1], 9)
    partitions = [[(0, 6), (edges[-1], 6)]]
    partitions += [[(x + dx, 0), (x, 6)] for x, dx in zip(edges[1:-1], slant, strict=False)]
    starts, widths = edges[:-1] + random.uniform(0.45, 1, 4), random.uniform(0.7, 1.6, 4)
    doors = [[(x, 6), (x + width, 6)] for x, width in zip(starts, widths, strict=True)]
    walls = solid(shell, thickness=outer) | solid(*partitions, thickness=inner)
    angle, offset = random.uniform(0, 360) * (seed % 3 > 0), random.choice([0, 4e6])

    def moved(geometry):
        return affinity.translate(affinity.rotate(geometry, angle, (0, 0)), offset / 8, offset)

    sheet.faces(moved(walls - solid(*doors, thickness=0.3)))
    scenario = sheet.scenario()
    truth = moved(shapely.MultiLineString([shell, *partitions]))
    found = lines(scenario.walls)
    assert shapely.hausdorff_distance(found, truth, densify=0.05) < 0.02
    assert found.length == approx(truth.length, abs=0.05)
    assert rooms(found) == approx(rooms(truth), rel=0.005)
    assert {wall.thickness for wall in scenario.walls} == {outer, inner}
    leaves = moved(shapely.MultiLineString(doors))
    assert shapely.hausdorff_distance(lines(scenario.doors), leaves) < 0.01
    assert len(scenario.doors) == 4


def test_overlapping_rectangles_are_walls_too(sheet, lines):
    for bounds in [(0, 0, 10, 0.2), (0, 5.8, 10, 6), (0, 0, 0.2, 6), (9.8, 0, 10, 6)]:
        sheet.box(*bounds)
    sheet.box(4.95, 0.2, 5.05, 5.8)
    walls = lines(sheet.scenario().walls)
    assert walls.length == approx(2 * 9.8 + 3 * 5.8, abs=0.01)
    assert len(rooms(walls)) == 2


@pytest.mark.parametrize("kind", ["arcs", "bulge", "circles"])
def test_a_curved_wall_follows_its_centre_line(sheet, lines, kind):
    for radius in (4.9, 5.1):
        if kind == "circles":
            sheet.space.add_circle((0, 0), radius, {"layer": "WALL"})
        elif kind == "arcs":
            for start, end in [(0, 70 * radius / 5), (70 * radius / 5, 360)]:
                sheet.space.add_arc((0, 0), radius, start, end, dxfattribs={"layer": "WALL"})
        else:
            corners = [(radius, 0, 1), (-radius, 0, 1)]
            sheet.space.add_lwpolyline(corners, "xyb", close=True, dxfattribs={"layer": "WALL"})
    sheet.space.add_point((3, 4.1), {"layer": "DOOR"})
    scenario = sheet.scenario()
    walls = lines(scenario.walls)
    assert np.hypot(*shapely.get_coordinates(walls).T) == approx(5, abs=0.03)
    assert walls.length == approx(10 * np.pi, rel=0.005)
    assert rooms(walls) == approx([25 * np.pi], rel=0.01)
    assert [wall.thickness for wall in scenario.walls] == [0.2]
    assert lines(scenario.doors).length == approx(0.9, abs=0.05)


def test_wide_polylines_and_hatches_give_their_thickness(sheet):
    sheet.line(*ring(0, 0, 10, 6), const_width=0.25)
    hatch = sheet.space.add_hatch(dxfattribs={"layer": "WALL"})
    hatch.paths.add_polyline_path(ring(4.95, 0.125, 5.05, 5.875))
    outer, inner = sorted(sheet.scenario().walls, key=lambda wall: -wall.thickness)
    assert (outer.thickness, inner.thickness) == (0.25, 0.1)
    assert sorted(inner.points) == [(5, 0), (5, 6)]


@pytest.mark.parametrize("gap", [True, False])
@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("hinge", [2.0, 0.12])
def test_a_door_block_snaps_to_its_wall(sheet, gap, mirrored, hinge):
    walls = solid(ring(0, 0, 8, 6), [(0, 3), (8, 3)])
    sheet.faces(walls - shapely.box(hinge, 2.8, hinge + 0.9, 3.2) if gap else walls)
    scales = {"xscale": -0.9 if mirrored else 0.9, "yscale": 0.9}
    sheet.space.add_blockref(sheet.swing_block(), (hinge + 0.9 * mirrored, 3.1), scales)
    (door,) = sheet.scenario(gap_doors=False).doors
    jambs = [(hinge, 3), (hinge + 0.9, 3)][:: -1 if mirrored else 1]
    assert np.ravel(door.points) == approx(np.ravel(jambs), abs=0.025)
    assert (door.swing, door.double) == ("right" if mirrored else "left", False)


def test_a_double_door_is_one_door_and_may_cross_a_corridor(sheet, lines):
    sheet.faces(solid(ring(0, 0, 12, 2)))
    name = sheet.swing_block()
    for y, side in [(0.1, 1), (1.9, -1)]:
        placing = {"xscale": 0.9 * side, "yscale": 0.9, "rotation": 90, "layer": "A-DOOR"}
        sheet.space.add_blockref(name, (6, y), placing)
    scenario = sheet.scenario()
    (door,) = scenario.doors
    towards_lower_x = {((6, 0), (6, 2)): "left", ((6, 2), (6, 0)): "right"}
    assert (door.swing, door.double) == (towards_lower_x[door.points], True)
    assert len(rooms(lines(scenario.walls))) == 2


@pytest.mark.parametrize("degrees", [90, 60, 30])
def test_a_drawing_all_on_one_layer(sheet, lines, degrees):
    sheet.faces(solid(ring(0, 0, 8, 6), [(0, 3), (8, 3)]) - shapely.box(2, 2.8, 2.9, 3.2), "0")
    arc = sheet.space.add_arc((2, 3.1), 0.9, 0, degrees)
    sheet.space.add_line((2, 3.1), arc.end_point)
    scenario = sheet.scenario()
    assert lines(scenario.walls).length == approx(36)
    assert [door.points for door in scenario.doors] == [((2, 3), (2.9, 3))]


def test_only_door_sized_gaps_get_doors(sheet):
    sheet.box(0, 0, 20, 8)
    for start, end in [(0, 2), (2.9, 6), (6.3, 10), (14, 20)]:
        sheet.line((start, 4), (end, 4))
    assert [(d.points, d.state) for d in sheet.scenario().doors] == [(((2, 4), (2.9, 4)), "open")]
    assert [door.state for door in sheet.scenario(gap_doors=True).doors] == ["moving"]
    assert sheet.scenario(gap_doors=False).doors == ()


@pytest.mark.parametrize("bounds", [(3.6, -0.4, 4.4, 0.4), (-0.15, -0.15, 0.8, 0.8)])
def test_a_column_closes_a_gap_or_a_corner(sheet, lines, bounds):
    sheet.faces(solid(ring(0, 0, 8, 6)) - shapely.box(*bounds))
    sheet.box(*bounds, "S-COLS")
    scenario = sheet.scenario()
    assert (scenario.doors, lines(scenario.walls).length) == ((), approx(28))


@pytest.mark.parametrize("layer", ["A-GLAZ", "Windows", "OPENINGS"])
def test_a_window_is_one_pane_of_glass_and_no_door(sheet, lines, layer):
    sheet.faces(solid(ring(0, 0, 8, 6)) - shapely.box(3, -1, 4.2, 1))
    for y in (-0.1, -0.02, 0.02, 0.1):
        sheet.line((3, y), (4.2, y), layer=layer)
    scenario = sheet.scenario()
    assert [(w.points, w.material) for w in scenario.windows] == [(((3, 0), (4.2, 0)), "glass")]
    assert {wall.construction for wall in scenario.walls} == {("concrete", 0.2, None)}
    assert (scenario.doors, lines(scenario.walls).length) == ((), approx(28))


def test_layers_are_guessed_listed_and_overruled(sheet):
    layers = ["A-WALL-BRICK", "Glass partition", "Wände Beton", "A-FURN", "WALL-DIMS", "mystery"]
    for number, layer in enumerate([*layers, "WALL-OLD"]):
        sheet.line((0, 2 * number), (9, 2 * number), layer=layer)
    sheet.document.layers.add("WALL-OLD").freeze()
    imported = sheet.imported()
    assert [wall.material for wall in imported.scenario.walls] == ["brick", "glass", "concrete"]
    assert "walls of glass: 'Glass partition'" in imported.summary()
    assert "ignored: 'WALL-DIMS', 'WALL-OLD', 'mystery'" in imported.summary()
    assert Scenario.from_toml(imported.to_toml()) == imported.scenario

    chosen = {"a-wall*": "ignore", "Mystery": "Wood:0.05", "W*beton": "7 dB"}
    made = [wall.construction for wall in sheet.scenario(layers=chosen).walls]
    assert made == [("glass", 0.01, None), (None, 0, 7), ("wood", 0.05, None)]
    with pytest.raises(InputError, match=r"no layer is named 'WALS'.*'mystery'"):
        sheet.scenario(layers={"WALS": "brick"})
    with pytest.raises(InputError, match="did you mean 'concrete'"):
        sheet.scenario(layers={"mystery": "concret"})


def test_nested_and_repeated_blocks_are_placed(sheet, lines):
    sheet.document.blocks.new("cell", base_point=(1, 1)).add_lwpolyline(ring(1, 1, 3, 2.5))
    row = sheet.document.blocks.new("row")
    row.add_blockref("cell", (0, 0)).grid((1, 3), (0, 2))
    placing = {"layer": "WALL", "xscale": 2, "yscale": 2, "rotation": 90}
    sheet.space.add_blockref("row", (10, 0), placing)
    walls = lines(sheet.scenario().walls)
    assert walls.bounds == (7, 0, 10, 12)
    assert walls.length == approx(2 * 12 + 4 * 3)


@pytest.mark.parametrize("by", ["name", "elevation"])
def test_levels(sheet, lines, by):
    for level, width in [(1, 10), (2, 6)]:
        where = {"layer": f"L{level}-WALL"} if by == "name" else {"elevation": 3.2 * level}
        sheet.line(*ring(0, 0, width, 5), **where)
    scenario = sheet.scenario()
    assert [lines(scenario.walls, floor=floor).length for floor in scenario.floors] == [30, 22]
    assert {ap.position[2] for ap in scenario.access_points} == {2.5, 5.5}
    upper = sheet.scenario(levels=[2 if by == "name" else 1])
    assert (list(upper.floors), lines(upper.walls).length) == ([0], 22)
    with pytest.raises(InputError, match="no walls on 7"):
        sheet.scenario(levels=[7])


def test_shift_then_crop(sheet, lines):
    sheet.box(0, 0, 10, 6)
    sheet.box(50, 0, 60, 6)
    assert "2 separate groups" in sheet.imported().summary()
    walls = lines(sheet.scenario(shift=(100, 200), crop=(145, 190, 158, 210)).walls)
    assert (walls.bounds, walls.length) == ((150, 200, 158, 206), 22)
    with pytest.raises(InputError, match=r"`crop` holds no walls.*x 0\.0 to 60\.0"):
        sheet.scenario(crop=(100, 100, 200, 200))


def test_a_core_in_a_large_hall_is_no_separate_group(sheet):
    sheet.box(0, 0, 40, 30)
    sheet.box(17, 12, 23, 18)
    assert "separate groups" not in sheet.imported().summary()


def test_guesses_reach_python_as_warnings(sheet):
    sheet.box(0, 0, 10, 6, "L2-WALL")
    with pytest.warns(InputWarning) as caught:
        imported = sheet.imported()
    assert [str(warning.message) for warning in caught] == imported.guesses
    assert "Level 2 is floor 0." in imported.guesses
    assert sheet.imported(layers={"*": "brick"}, access_points=4).guesses == ["Level 2 is floor 0."]


def drawn_in(sheet, metres, declared):
    sheet.document.units = declared
    walls = solid(ring(0, 0, 18, 11), [(0, 5), (18, 5)], thickness=0.15)
    sheet.faces(affinity.scale(walls, 1 / metres, 1 / metres, origin=(0, 0)))
    size = {"xscale": 0.8 / metres, "yscale": 0.8 / metres}
    sheet.space.add_blockref(sheet.swing_block(), (2 / metres, 5 / metres), size)


@pytest.mark.parametrize(
    ("metres", "declared"), [(0.001, 4), (0.01, 5), (0.0254, 1), (0.3048, 2), (0.001, 0), (1, 0)]
)
def test_units_come_from_the_file_or_its_sizes(sheet, metres, declared):
    drawn_in(sheet, metres, declared)
    assert sheet.scenario().bounds == (0, 0, 18, 11)


@pytest.mark.parametrize(
    ("metres", "declared", "name", "unit"),
    [
        (0.0254, 4, "inches", "in"),
        (0.001, 6, "millimetres", "mm"),
        (0.001, 1, "millimetres", "mm"),
        (0.01, 6, "centimetres", "cm"),
        (1, 4, "metres", "m"),
        (0.3048, 6, "feet", "ft"),
    ],
)
def test_an_implausible_size_is_refused_with_the_likely_unit(sheet, metres, declared, name, unit):
    drawn_in(sheet, metres, declared)
    with pytest.raises(InputError, match=f"probably drawn in {name} .* use `units='{unit}'`"):
        sheet.scenario()
    assert sheet.scenario(units=name).bounds == (0, 0, 18, 11)


def test_large_halls_and_long_corridors_are_plausible(sheet):
    sheet.box(0, 0, 400, 250)
    for y in (20, 22, 60, 62):
        sheet.line((0, y), (400, y))
    assert sheet.scenario().bounds == (0, 0, 400, 250)


def test_dense_hatching_is_refused(sheet):
    for number in range(300):
        sheet.line((number / 100, number / 200), (10, number / 200))
    with pytest.raises(InputError, match="too many lines"):
        sheet.scenario(units="m")


@pytest.mark.parametrize("count", [None, 1, 9])
def test_placed_access_points_are_indoors_and_clear_of_walls(sheet, lines, count):
    sheet.line((0, 0), (30, 0), (30, 6), (6, 6), (6, 30), (0, 30), (0, 0))
    scenario = sheet.scenario(access_points=count)
    points = shapely.points([ap.position[:2] for ap in scenario.access_points])
    assert len(points) == (count or 4)
    assert footprint(scenario).contains(points).all()
    assert lines(scenario.walls).distance(points).min() > 0.39


def test_access_points_from_rows_or_the_drawing(sheet):
    sheet.box(0, 0, 10, 6)
    sheet.space.add_circle((4, 5), 0.2, {"layer": "WiFi"})
    assert [ap.position for ap in sheet.scenario().access_points] == [(4, 5, 2.5)]
    rows = [{"name": "hall", "x": 1, "y": 2, "power_dbm": 14}, {"x": 3, "y": 4, "z": 1.0}]
    found = [
        (a.name, a.position, a.power_dbm) for a in sheet.scenario(access_points=rows).access_points
    ]
    assert found == [("hall", (1, 2, 2.5), 14), ("ap2", (3, 4, 1), 20)]
    with pytest.raises(InputError, match=r"no access point is near the walls.*`shift`"):
        sheet.scenario(access_points=[{"x": 900, "y": 900}])


def test_gzipped_binary_and_old_files_agree(sheet, tmp_path):
    sheet.faces(solid(ring(0, 0, 8, 6)))
    plain = sheet.scenario()
    (tmp_path / "plan.DXF.gz").write_bytes(gzip.compress(sheet.path.read_bytes()))
    assert import_plan(tmp_path / "plan.DXF.gz").scenario == plain
    sheet.document.saveas(sheet.path, fmt="bin")
    assert import_plan(sheet.path).scenario == plain
    sheet.document = ezdxf.new("R12", units=0)
    sheet.space = sheet.document.modelspace()
    sheet.faces(solid(ring(0, 0, 8, 6)))
    assert sheet.scenario(units="m") == plain


@pytest.mark.parametrize(
    ("depth", "copies", "loop", "message"),
    [(3, 1, True, "contains itself"), (40, 1, False, "nested deeper"), (12, 10, False, "expands")],
)
def test_runaway_blocks_are_refused(sheet, depth, copies, loop, message):
    blocks = [sheet.document.blocks.new(f"b{number}") for number in range(depth)]
    blocks[-1].add_line((0, 0), (5, 0))
    for outer, inner in zip(blocks, blocks[1:] + blocks[:1] * loop, strict=False):
        for _ in range(copies):
            outer.add_blockref(inner.name, (0, 0))
    sheet.space.add_blockref("b0", (0, 0))
    with pytest.raises(InputError, match=message):
        sheet.scenario()


def test_a_huge_block_array_is_refused(sheet):
    sheet.document.blocks.new("cell").add_line((0, 0), (5, 0))
    sheet.space.add_blockref("cell", (0, 0)).grid((30_000, 30_000), (1, 1))
    with pytest.raises(InputError, match="2,000,000 entities"):
        sheet.scenario()


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.dxf", b"", "not a DXF file"),
        ("a.dxf", b"AC1027\0\0", "DWG"),
        ("a.dxf", b"0\nSECTION\nnonsense\n0\nEOF\n", "DXF file"),
        ("a.dxf.gz", b"plain", "cannot be unpacked"),
        ("a.dxf.gz", gzip.compress(b" " * 2000, mtime=0), "limit of 1,000 bytes"),
        ("a.dwg", b"AC1027", "save DWG as DXF"),
    ],
)
def test_wrong_files_are_named(tmp_path, monkeypatch, name, data, message):
    monkeypatch.setattr(drawing, "MAX_BYTES", 1000)
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        import_plan(tmp_path / name)


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r", b"  \n"])
def test_any_line_ending_reads_alike(tmp_path, line_end):
    sample = Path(__file__).parents[4] / "docs" / "samples" / "studio.dxf"
    (tmp_path / sample.name).write_bytes(line_end.join(sample.read_bytes().splitlines()))
    saved, clean = (import_plan(p, access_points=1) for p in (tmp_path / sample.name, sample))
    assert saved.scenario == clean.scenario
