import numpy as np
import pytest
import shapely

from doorwave_base.errors import InputError, InputWarning
from simulator import Scenario
from simulator.plan.leaves import open_leaves
from simulator.plan.network import Band, wall_network
from simulator.plan.storeys import storey_geometry
from simulator.propagation.materials import Material

BRICK, GLASS, METAL = ("brick", 0.12, None), ("glass", 0.01, None), ("metal", 0.045, None)
MIDDLE = {"points": [[5, 0], [5, 6]], "material": "brick"}
DOOR = {"name": "d", "points": [[5, 2], [5, 3]]}


def box(x0, y0, x1, y1):
    return [[x0, y0], [x1, y0], [x1, y1], [x0, y1]]


def bands_at(pieces, x, y):
    (piece,) = [p for p in pieces if shapely.LineString(p[:2]).dwithin(shapely.Point(x, y), 1e-6)]
    return list(piece.bands)


def test_a_wall_goes_on_round_its_doors_and_windows(room):
    transom = {"points": [[5, 2], [5, 4]], "sill": 2.0, "height": 2.6}
    pieces = wall_network(room([MIDDLE], doors=[DOOR], windows=[transom]), 0)
    assert bands_at(pieces, 5, 1) == [Band(0, 3, BRICK)]
    above = Band(2.6, 3, BRICK)
    assert bands_at(pieces, 5, 2.5) == [Band(0, 2.1, METAL, 0), Band(2.1, 2.6, GLASS), above]
    assert bands_at(pieces, 5, 3.5) == [Band(0, 2, BRICK), Band(2, 2.6, GLASS), above]


def test_a_later_wall_counts_up_to_its_own_height(room):
    pieces = wall_network(room([MIDDLE, MIDDLE | {"material": "glass", "height": 1}]), 0)
    assert bands_at(pieces, 5, 1) == [Band(0, 1, GLASS), Band(1, 3, BRICK)]


@pytest.mark.parametrize(
    ("keys", "leaves"),
    [
        ({}, []),
        ({"swing": "left"}, [[5, 2, 4, 2]]),
        ({"swing": "Right"}, [[5, 2, 6, 2]]),
        ({"swing": "left", "points": [[5, 3], [5, 2]]}, [[5, 3, 6, 3]]),
        ({"swing": "right", "angle_deg": 30}, [[5, 2, 5.5, 2.866]]),
        ({"swing": "left", "double": True}, [[5, 2, 4.5, 2], [5, 3, 4.5, 3]]),
        ({"swing": "left", "angle_deg": 180}, [[5, 2, 4.983, 1]]),
        ({"swing": "left", "points": [[5, 0], [5, 1]]}, [[5, 0, 4, 0.017]]),
    ],
)
def test_an_open_leaf_stands_at_its_angle_and_never_on_a_wall(room, keys, leaves):
    found = open_leaves(room([MIDDLE], doors=[DOOR | keys]), 0)
    assert [np.round([*a, *b], 3).tolist() for a, b, _ in found] == leaves
    assert all(leaf.bands == (Band(0, 2.1, METAL, 0, when_open=True),) for leaf in found)


def test_furniture_against_a_wall_keeps_its_back_and_a_column_is_solid(room):
    cabinet = {"points": box(1, 0, 2, 1), "height": 2, "material": "metal"}
    geometry = storey_geometry(
        room(furniture=[cabinet], columns=[{"points": box(4, 4, 4.6, 4.6)}]), 0
    )
    assert bands_at(geometry.panels, 1.5, 0) == [Band(0, 3, ("concrete", 0.2, None))]
    assert bands_at(geometry.panels, 1.5, 0.005) == [Band(0, 2, METAL)]
    assert bands_at(geometry.panels, 4.3, 4) == [Band(0, 3, ("concrete", 0.3, None))]
    assert [(top.height, round(top.outline.area, 1)) for top in geometry.tops] == [(2, 1)]


def test_a_void_has_its_rim_on_the_storeys_above_and_below(room):
    scenario = room([MIDDLE | {"floor": 1}], voids=[{"points": box(1, 1, 3, 3), "floor": 1}])
    below, above = (storey_geometry(scenario, floor, (1, 1)) for floor in (0, 1))
    assert below.void.is_empty
    assert above.void.equals(shapely.box(0, 0, 2, 2))
    assert bands_at(below.panels, 1, 0) == bands_at(above.panels, 1, 0) == []


@pytest.mark.parametrize("seed", range(12))
def test_panels_touch_only_at_their_ends_and_every_leaf_is_whole(room, seed):
    rng = np.random.default_rng(seed)
    corners = rng.integers(0, 6, (6, 2))
    boxes = [box(*corner, *corner + rng.integers(1, 4, 2)) for corner in corners]
    doors = [
        {
            "name": f"d{x}-{y}",
            "points": [[x, y], [x, y + 1]],
            "swing": rng.choice(["left", "right"]),
        }
        | {"angle_deg": rng.choice([40, 90, 90, 180]), "double": bool(rng.integers(2))}
        for x in (4, 5)
        for y in (0, 3)
    ]
    scenario = room(
        [MIDDLE, {"points": [[4, 0], [4, 6]], "material": "glass", "height": 2.5}],
        doors=doors,
        furniture=[{"points": points, "height": 1, "material": "wood"} for points in boxes[:4]],
        voids=[{"points": points} for points in boxes[4:]],
    )
    panels = storey_geometry(scenario, 0).panels
    lines = shapely.linestrings([panel[:2] for panel in panels])
    first, second = shapely.STRtree(lines).query(lines, "intersects")
    pairs = lines[first[first != second]], lines[second[first != second]]
    assert shapely.relate_pattern(*pairs, "FF*F0****").all()
    metres = np.zeros((len(doors), 2))
    for panel, line in zip(panels, lines, strict=True):
        for band in panel.bands:
            if band.door >= 0:
                metres[band.door, int(band.when_open)] += line.length
    assert metres == pytest.approx(1, abs=0.01)


def two_rooms(gap, material="concrete", door_x=5):
    left, right = box(0, 0, 5, 6), box(5 + gap, 0, 10, 6)
    walls = [{"points": ring + ring[:1], "material": material} for ring in (left, right)]
    walls.append({"points": [[5 + gap, 5], [10, 5]], "material": "glass"})
    doors = [{"name": "d", "points": [[door_x, 2.5], [door_x, 3.5]]}]
    aps = [{"name": "a", "position": [2, 3, 2]}]
    return Scenario.from_dict({"walls": walls, "doors": doors, "access_points": aps})


@pytest.mark.parametrize("door_on_second", [False, True])
@pytest.mark.parametrize(
    ("gap", "material"),
    [(0.002, "concrete"), (0.03, "concrete"), (0.1, "concrete"), (0.04, "plasterboard")],
)
def test_a_wall_drawn_twice_is_one_wall(gap, material, door_on_second):
    drawn = two_rooms(gap, material, 5 + gap * door_on_second)
    assert wall_network(drawn, 0) == wall_network(two_rooms(0, material), 0)
    with pytest.warns(InputWarning, match=r"walls #1 and #2 run side by side near \(5\."):
        Scenario.from_toml(drawn.to_toml())


def test_a_slanted_or_partial_copy_of_a_wall_is_merged_too(room):
    copies = [[[5.01, 1], [4.98, 4]], [[5.03, 3], [5.03, 5]]]
    drawn = room([MIDDLE] + [MIDDLE | {"points": points} for points in copies], doors=[DOOR])
    assert wall_network(drawn, 0) == wall_network(room([MIDDLE], doors=[DOOR]), 0)


def test_the_two_boards_of_a_stud_wall_stay_and_a_doorway_passes_through_both():
    pieces = wall_network(two_rooms(0.1, "plasterboard"), 0)
    board = ("plasterboard", 0.025, None)
    assert bands_at(pieces, 5, 1) == bands_at(pieces, 5.1, 1) == [Band(0, 3, board)]
    assert bands_at(pieces, 5.1, 3) == [Band(2.1, 3, board)]


def test_a_material_of_the_users_own_follows_its_table(room):
    own = {"name": "Aerated Block", "permittivity": 2.3, "conductivity": 0.03, "thickness": 0.15}
    scenario = room([MIDDLE | {"material": "aerated-block"}], materials=[own])
    assert scenario.walls[1].construction == (Material(2.3, 0.03, 0, 0.15), 0.15, None)
    assert Scenario.from_toml(scenario.to_toml()) == scenario
    changed = scenario.replace(materials=[own | {"permittivity": 4}], walls=scenario.walls)
    assert bands_at(wall_network(changed, 0), 5, 1)[0].construction[0].permittivity == 4
    assert scenario.walls[1].construction[0].permittivity == 2.3


TABLE = {"points": box(1, 1, 2, 2), "height": 1, "material": "wood"}
STEEL = {"name": "steel", "permittivity": 1, "conductivity": 1e6, "thickness": 0.01}


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"doors": [DOOR | {"height": 5.1}]}, r"doors #1 \(d\): height = 5.1 .* own floor"),
        ({"doors": [DOOR | {"angle_deg": 30}]}, "doors #1: angle_deg needs swing"),
        ({"doors": [DOOR | {"swing": "in"}]}, "swing: input should be 'left' or 'right'"),
        ({"windows": [{"points": [[1, 1], [2, 1]]}]}, "windows #1: lies on no wall"),
        ({"windows": [{"points": [[1, 0], [2, 0]], "sill": 1, "height": 0.8}]}, "is its top"),
        ({"furniture": [TABLE | {"floor": 1}]}, "furniture #1: floor = 1, and the walls"),
        ({"furniture": [TABLE | {"material": "oak"}]}, "furniture #1: unknown material 'oak'"),
        ({"voids": [{"points": [[0, 0], [1, 1], [1, 0], [0, 1]]}]}, "points: .* crosses itself"),
        ({"voids": [{"points": [[0, 0], [1, 1], [0, 0]]}]}, "needs three corners"),
        ({"closed_areas": [{"points": box(0, 0, 9000, 6000)}]}, "in metres"),
        ({"materials": [STEEL | {"name": "Metal"}]}, "is a built-in material"),
        ({"pictures": [{"file": "a.png", "points": [[0, 0], [1, 1], [2, 2]]}]}, "on one line"),
        ({"materials": [STEEL, STEEL]}, "'steel' is used more than once"),
    ],
)
def test_errors_name_the_entry_and_the_cause(room, tables, message):
    with pytest.raises(InputError, match=message):
        room([MIDDLE], **tables)


def test_the_default_door_ends_at_a_lower_ceiling(room):
    pieces = wall_network(room([MIDDLE], doors=[DOOR], ceiling_height=2), 0)
    assert bands_at(pieces, 5, 2.5) == [Band(0, 2, METAL, 0)]


def test_a_door_that_is_pinned_open_is_open_in_every_state(room):
    other = {"name": "e", "points": [[5, 4], [5, 5]]}
    scenario = room([MIDDLE], doors=[DOOR | {"state": "open"}, other])
    assert scenario.door_state().tolist() == [True, False]
    assert scenario.door_state(["E"]).tolist() == [True, True]
