import json
import zipfile

import numpy as np
import pyproj
import pytest
import shapely
from pytest import approx
from shapely import LineString, Point, box

from doorwave_base.errors import InputError
from simulator.plan.importing import import_plan

GEOD = pyproj.Geod(ellps="WGS84")


def in_degrees(geometry, longitude=18.06, latitude=59.33):
    """By geodesics from one corner, which the importer's projection does not use."""

    def move(xy):
        start = np.full(len(xy), longitude), np.full(len(xy), latitude)
        bearing, distance = np.degrees(np.arctan2(*xy.T)), np.hypot(*xy.T)
        return np.column_stack(GEOD.fwd(*(a.tolist() for a in (*start, bearing, distance)))[:2])

    return shapely.transform(geometry, move)


def test_properties_give_materials_and_doors(mapped):
    scenario = mapped(
        (box(0, 0, 10, 6).boundary, {"Type": "Wall", "Material": "Brick", "thickness": "240 mm"}),
        (LineString([(5, 0), (5, 6)]), {"type": "wall", "loss_db": 4}),
        (LineString([(5.1, 2), (5.1, 3)]), {"type": "door", "name": "lab", "material": "oak wood"}),
        (Point(2, 0.2), {"type": "door", "name": "Lab", "width": 1.2}),
        (Point(1, 1), {"type": "access_point", "name": "hall"}),
        (box(1, 3, 2, 4), {"type": "desk"}),
    )
    assert [wall.construction for wall in scenario.walls] == [("brick", 0.24, None), (None, 0, 4)]
    assert [(door.name, door.points, door.material) for door in scenario.doors] == [
        ("Lab", ((1.4, 0), (2.6, 0)), "metal"),
        ("lab-2", ((5, 2), (5, 3)), "wood"),
    ]
    assert scenario.ap_names == ["hall"]


@pytest.mark.parametrize("tags", [{"indoor": "room"}, {"type": "room"}, {"name": "A"}, None])
def test_a_shared_edge_is_one_wall(mapped, lines, tags):
    rooms = [box(0, 0, 5, 6), box(5, 0, 9, 2.5), box(5.004, 2.5, 9, 6)]
    scenario = mapped(*((room, tags) for room in rooms))
    assert lines(scenario.walls).length == approx(30 + 6 + 4, abs=0.02)
    assert scenario.doors == ()


def test_the_space_between_rooms_is_their_wall(mapped, lines):
    scenario = mapped((box(0, 0, 4.9, 6), {"type": "room"}), (box(5.1, 0, 9, 6), {"type": "room"}))
    assert lines(scenario.walls, thickness=0.2).equals(LineString([(5, 0), (5, 6)]))
    assert lines(scenario.walls).length == approx(36, abs=0.01)


@pytest.mark.parametrize("tags", [{"type": "wall"}, {"type": "wall", "thickness": 0.2}])
def test_a_thin_polygon_is_one_wall(mapped, tags):
    (wall,) = mapped((box(0, -0.1, 8, 0.1), tags)).walls
    assert (sorted(wall.points), wall.thickness) == ([(0, 0), (8, 0)], 0.2)


def test_walls_of_stated_thickness_may_stand_close(mapped):
    walls = [(LineString([(0, y), (8, y)]), {"thickness": 0.1}) for y in (0, 0.4)]
    assert [wall.points[0][1] for wall in mapped(*walls).walls] == [0, 0.4]


def test_openstreetmap(mapped, lines):
    features = [
        (box(0, 0, 20, 10), {"building": "yes"}),
        (box(25, 0, 40, 10), {"building": "house"}),
        (box(0, 0, 10, 7), {"indoor": "room", "level": "0;1"}),
        (box(10, 0, 20, 7), {"indoor": "room", "level": "0"}),
        (box(0, 7, 12, 10), {"indoor": "corridor", "level": "0-1"}),
        (LineString([(0, 8), (20, 8)]), {"highway": "footway", "level": "0"}),
        (Point(4, 7), {"door": "hinged", "level": "0", "repeat_on": "1"}),
        (Point(15, 7), {"door": "no", "level": "0", "width": "2"}),
    ]
    scenario = mapped(*((in_degrees(shape), tags) for shape, tags in features))
    assert scenario.bounds == approx((0, 0, 20, 10), abs=0.01)
    lengths = [lines(scenario.walls, floor=floor).length for floor in scenario.floors]
    assert lengths == approx([60 + 20 + 7, 60 + 10 + 7], abs=0.05)
    assert lines(scenario.walls, material="concrete").length == approx(120, abs=0.05)
    doors = [(door.floor, door.state, LineString(door.points).length) for door in scenario.doors]
    assert doors == [
        (0, "moving", approx(0.9, abs=0.01)),
        (0, "open", approx(2, abs=0.01)),
        (1, "moving", approx(0.9, abs=0.01)),
    ]


def test_access_points_in_degrees_follow_the_map(mapped):
    point = in_degrees(Point(3, 4))
    rows = [{"x": point.x, "y": point.y}]
    scenario = mapped((in_degrees(box(0, 0, 9, 6)), {"indoor": "room"}), access_points=rows)
    assert scenario.access_points[0].position == approx((3, 4, 2.5), abs=0.01)


@pytest.mark.parametrize("epsg", [3857, 32634])
def test_projected_coordinates_keep_their_true_size(mapped, lines, epsg):
    project = pyproj.Transformer.from_crs(4326, epsg, always_xy=True).transform
    room = shapely.transform(in_degrees(box(0, 0, 20, 10)), project, interleaved=False)
    crs = {"type": "name", "properties": {"name": f"urn:ogc:def:crs:EPSG::{epsg}"}}
    assert lines(mapped((room, {}), top={"crs": crs}).walls).length == approx(60, rel=1e-3)


@pytest.mark.parametrize("packing", ["zip", "folder", "unit file", "one file"])
def test_imdf(tmp_path, lines, packing):
    def feature(kind, shape, name="f", **properties):
        geometry = shapely.geometry.mapping(in_degrees(shape))
        return {"id": name, "feature_type": kind, "geometry": geometry, "properties": properties}

    parts = {
        "level": [feature("level", box(0, 0, 12, 8), f"L{n}", ordinal=n) for n in (1, 0)],
        "unit": [
            feature("unit", box(0, 0, 6, 5), category="office", level_id="L1"),
            feature("unit", box(6, 0, 12, 5), category="walkway", level_id="L1"),
            feature("unit", box(0, 5, 12, 8), category="walkway", level_id="L1"),
        ],
        "opening": [
            feature("opening", LineString([(2, 5), (3, 5)]), category="pedestrian", level_id="L1")
        ],
    }
    with zipfile.ZipFile(tmp_path / "venue.zip", "w") as archive:
        for name, features in [*parts.items(), ("all", [f for p in parts.values() for f in p])]:
            (tmp_path / f"{name}.geojson").write_text(json.dumps({"features": features}))
            archive.write(tmp_path / f"{name}.geojson", f"venue/{name}.geojson")
    names = {
        "zip": "venue.zip",
        "folder": "",
        "unit file": "unit.geojson",
        "one file": "all.geojson",
    }
    scenario = import_plan(tmp_path / names[packing]).scenario
    assert [lines(scenario.walls, floor=f).length for f in (0, 1)] == approx([40, 51], abs=0.02)
    (door,) = scenario.doors
    assert (door.floor, np.ravel(door.points)) == (1, approx([2, 5, 3, 5], abs=0.01))


def test_millimetres_are_refused_until_named(mapped):
    room = box(0, 0, 20_000, 10_000), {}
    with pytest.raises(InputError, match="probably drawn in millimetres"):
        mapped(room)
    assert mapped(room, units="mm").bounds == (0, 0, 20, 10)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
        ('{"features": 3}', "not GeoJSON"),
        ('{"features": []}', "found no walls"),
        ('{"type": "LineString", "coordinates": [[0, 0], [1]]}', "feature #1: unusable geometry"),
        ('{"type": "LineString", "coordinates": [[0, 0], [NaN, 1]]}', "feature #1: .* not finite"),
        ('{"geometry": null, "properties": {"thickness": 200}}', "feature #1: a thickness of 200"),
    ],
    ids=range(7),
)
def test_faults_are_named(tmp_path, text, message):
    (tmp_path / "a.geojson").write_text(text)
    with pytest.raises(InputError, match=rf"a\.geojson: .*{message}"):
        import_plan(tmp_path / "a.geojson")


@pytest.mark.parametrize("seed", [*range(4), 53, 65, 94])
def test_any_tangle_of_walls_and_doors_gives_a_valid_scenario(mapped, lines, seed):
    random = np.random.default_rng(seed)

    def stroke(reach):
        start = random.integers(0, 16, 2) / 2 + random.normal(0, 0.02, 2) * (seed % 2)
        return LineString([start, start + random.integers(-reach, reach + 1, 2) / 2 + [0.5, 0]])

    features = [(box(0, 0, 8, 8), {"type": "wall"})]
    features += [(stroke(8), {"type": "wall"}) for _ in range(14)]
    features += [(stroke(3), {"type": "window"}) for _ in range(3)]
    features += [(stroke(1), {"type": "door"}) for _ in range(8)]
    features += [(stroke(1).centroid, {"type": "door"}) for _ in range(8)]
    scenario = mapped(*features, units="m")
    assert scenario.doors
    assert lines(scenario.walls).buffer(0.02).covers(lines(scenario.doors))


def test_a_large_building_gets_a_thinner_survey_but_whole_bursts(mapped):
    scenario = mapped((box(0, 0, 200, 120), {}))
    survey = scenario.survey
    scans = 200 * 120 / survey.spacing**2 * survey.hours * 3600 * survey.rate_hz
    assert 5e6 < scans * len(scenario.access_points) <= 1e7
    assert scenario.test.rate_hz == 0.125


def test_a_multipolygon_building_keeps_its_outline_and_courtyard(mapped, lines):
    features = [
        (box(0, 0, 5, 5), {"indoor": "room", "level": "0"}),
        (box(0, 0, 30, 20) - box(10, 8, 20, 14), {"building": "yes", "type": "multipolygon"}),
        (Point(2, 2), {"amenity": "bench", "level": "M"}),
    ]
    scenario = mapped(*((in_degrees(shape), tags) for shape, tags in features))
    assert lines(scenario.walls, material="concrete").length == approx(132, abs=0.05)
    assert [area.polygon.area for area in scenario.closed_areas] == approx([60], abs=0.1)


def test_levels_may_stand_in_relations(mapped):
    rooms = [
        {"tags": {"buildingpart": "room"}, "relations": [{"reltags": {"level": level}}]}
        for level in "01"
    ]
    assert list(mapped(*((box(0, 0, 9, 6), tags) for tags in rooms)).floors) == [0, 1]


def test_imdf_meanings(mapped, lines):
    def opening(y, door):
        return LineString([(0, y), (0, y + 1)]), {"feature_type": "opening", "door": door}

    scenario = mapped(
        (box(0, 0, 20, 10), {"feature_type": "level", "ordinal": 0, "outdoor": False}),
        (box(20, -20, 80, 30), {"feature_type": "level", "ordinal": 0, "outdoor": True}),
        (box(15, 0, 15.2, 8), {"feature_type": "fixture", "category": "wall"}),
        opening(1, None),
        opening(3, {"type": "turnstile.waistheight"}),
        opening(5, {"type": "swinging", "material": "wood"}),
    )
    assert lines(scenario.walls).length == approx(68)
    assert [door.state for door in scenario.doors] == ["open", "open", "moving"]


def test_a_no_break_space_in_a_name_stays_a_space(mapped):
    door = Point(2, 0), {"type": "door", "name": "middle\u00a0door"}
    assert mapped((box(0, 0, 9, 6), {"type": "wall"}), door).door_names == ["middle door"]


def test_openstreetmaps_own_xml(tmp_path, lines):
    corners = [(0, 0), (20, 0), (20, 10), (0, 10), (8, 0), (8, 10), (8, 4)]
    nodes = shapely.get_coordinates(in_degrees(shapely.MultiPoint(corners))).tolist()

    def way(number, refs, extra="", **tags):
        inside = [f'<nd ref="{ref}"/>' for ref in refs]
        inside += [f'<tag k="{key}" v="{value}"/>' for key, value in tags.items()]
        return f'<way id="{number}" {extra}>{"".join(inside)}</way>'

    text = "".join(f'<node id="{n}" lon="{x}" lat="{y}"/>' for n, (x, y) in enumerate(nodes[:6]))
    text += '<node id="6" lon="{}" lat="{}"><tag k="door" v="hinged"/></node>'.format(*nodes[6])
    text += way(1, "012") + way(2, "230") + way(3, "046530", indoor="room")
    text += way(4, "41254", indoor="room", level="0", room="stairs")
    text += way(5, "0120", 'action="delete"', indoor="room", level="0")
    text += """<relation id="1"><member type="way" ref="1"/><member type="way" ref="2"/>
        <tag k="type" v="multipolygon"/><tag k="building" v="yes"/></relation>
        <relation id="2"><member type="way" ref="3"/><tag k="level" v="1"/></relation>"""
    (tmp_path / "a.osm").write_text(f"<osm>{text}</osm>")
    scenario = import_plan(tmp_path / "a.osm").scenario
    assert [lines(scenario.walls, floor=f).length for f in (0, 1)] == approx([70, 70], abs=0.05)
    assert [entry.floor for entry in scenario.doors + scenario.voids] == [1, 1]
    (tmp_path / "a.osm").write_text(f"<osm>{way(1, '01', indoor='wall')}</osm>")
    with pytest.raises(InputError, match="node 0 has no position"):
        import_plan(tmp_path / "a.osm")
