"""Lintels, leaves, windows, low walls, furniture and voids, against closed forms."""

import numpy as np
import pytest
from scipy.special import fresnel

from simulator import trace
from simulator.propagation.materials import MATERIALS, Material, slab_fields

DIRECT = {"reflections": 0, "diffraction": False}
SPECULAR = {"diffraction": False}
WAVELENGTH = 0.299792458 / 2.4
OPAQUE, MIRROR = {"loss_db": 200}, {"material": "metal"}


def screen(x, **settings):
    return {"points": [[x, -200], [x, 200]], **settings}


def rectangle(x0, y0, x1, y1, **settings):
    return {"points": [[x0, y0], [x1, y0], [x1, y1], [x0, y1]], **settings}


def knife_edge_db(source, edge, point):
    """The Fresnel integral behind an edge, against free space along the way round it."""
    around = np.linalg.norm(edge - source, axis=-1) + np.linalg.norm(point - edge, axis=-1)
    excess = around - np.linalg.norm(point - source, axis=-1)
    sine, cosine = fresnel(2 * np.sqrt(excess / WAVELENGTH))
    return around, 10 * np.log10(((0.5 - sine) ** 2 + (0.5 - cosine) ** 2) / 2)


def test_a_ray_meets_the_band_at_its_own_height(plan, dbm, friis):
    door = {"name": "d", "points": [[5, -1], [5, 1]], "loss_db": 7}
    window = {"points": [[5, 3], [5, 5]], "sill": 1, "height": 2, "loss_db": 3}
    scenario = plan([screen(5, loss_db=20)], doors=[door], windows=[window], propagation=DIRECT)
    # They cross the wall halfway: leaf, lintel, sill, glass and head.
    points = np.array([[10, 0, 2.6], [10, 0, 2.8], [10, 8, 0.4], [10, 8, 0.6], [10, 8, 2.6]])
    free = friis(np.linalg.norm(points - (0, 0, 1.5), axis=1))
    np.testing.assert_allclose(free - dbm(scenario, points), [7, 20, 20, 3, 20], atol=0.001)
    np.testing.assert_allclose(free - dbm(scenario, points, "d"), [0, 20, 20, 3, 20], atol=0.001)


@pytest.mark.parametrize(
    ("settings", "shaded"),
    [
        ({}, [False, False]),
        ({"swing": "right"}, [True, False]),
        ({"swing": "left"}, [False, False]),
        ({"swing": "right", "double": True}, [True, True]),
    ],
)
def test_an_open_leaf_casts_a_shadow(plan, settings, shaded):
    """The access point looks along the wall, past one jamb and then the other."""
    door = {"name": "d", "points": [[5, 0], [5, 2]], "loss_db": 9} | settings
    scenario = plan([screen(5, **OPAQUE)], (5.5, -3, 1.5), doors=[door], propagation=DIRECT)
    radio_map = trace(scenario, [[5.5, 1, 1.5], [5.5, 4, 1.5]])
    closed, opened = radio_map.rss_array([[0], [1]])[..., 0]
    np.testing.assert_allclose(closed - opened, 9 * np.cumsum(shaded), atol=0.001)
    regime = radio_map.regime([[0], [1]]).values[:, 0, 0].tolist()
    assert regime == ["line_of_sight", "penetration" if shaded[0] else "line_of_sight"]


def test_an_open_leaf_reflects_and_a_closed_one_is_not_there(plan, dbm, friis):
    door = {"name": "d", "points": [[0, 0], [0, 2]], "swing": "right"} | MIRROR
    walls = [screen(0, **OPAQUE)]
    scenario = plan(walls, (0.6, -2, 1.5), doors=[door], propagation=SPECULAR)
    point, direct, mirrored = [[1.4, -3, 1.5]], 0.8**2 + 1, 0.8**2 + 5**2
    assert dbm(scenario, point) == pytest.approx(friis(direct**0.5), abs=0.01)
    both = friis(1) + 10 * np.log10(1 / direct + 1 / mirrored)
    assert dbm(scenario, point, "d") == pytest.approx(both, abs=0.01)


def test_a_low_wall_reflects_only_what_meets_it(plan, dbm, friis):
    scenario = plan([screen(3, height=1.5, **MIRROR)], propagation=SPECULAR)
    points = np.array([[0, 4, 0.7], [0, 4, 2.3]])
    direct, mirrored = 1 / (16 + 0.64), np.array([1 / (52 + 0.64), 0])
    expected = friis(1) + 10 * np.log10(direct + mirrored)
    np.testing.assert_allclose(dbm(scenario, points), expected, atol=0.02)


def test_the_ceiling_carries_power_over_a_low_wall(plan, dbm, friis):
    scenario = plan([screen(3, height=2, **OPAQUE)], ceiling=MIRROR, propagation=SPECULAR)
    assert dbm(scenario, [[7, 1, 1.5]]) == pytest.approx(friis(np.sqrt(49 + 1 + 9)), abs=0.05)
    radio_map = trace(scenario, [[7, 1, 1.5]])
    strongest = radio_map.paths(0, "ap", [])[0]
    assert (strongest.mechanism, len(strongest.corners)) == ("reflection", 2)


@pytest.mark.parametrize("y", [0.3, 6.3])
@pytest.mark.parametrize("edge", ["low wall", "lintel"])
def test_a_level_edge_follows_the_fresnel_integral(plan, dbm, friis, edge, y):
    if edge == "low wall":
        scenario, z = plan([screen(5, height=1.5, **OPAQUE)]), np.linspace(0.3, 1.49, 9)
    else:
        door = {"name": "d", "points": [[5, -99], [5, 99]], "height": 1.5} | OPAQUE
        scenario, z = plan([screen(5, **OPAQUE)], doors=[door]), np.linspace(1.51, 2.7, 9)
    points = np.column_stack([np.full(9, 10), np.full(9, y), z])
    on_edge = np.column_stack([np.full(9, 5), y * 5 / (5 + np.hypot(5, z - 1.5)), np.full(9, 1.5)])
    around, loss_db = knife_edge_db(np.array([0, 0, 1.5]), on_edge, points)
    found = dbm(scenario, points, *scenario.door_names)
    np.testing.assert_allclose(found, friis(around) + loss_db, atol=0.2)
    path = trace(scenario, points[:1]).paths(0, "ap", [True] * len(scenario.doors))[0]
    assert path.mechanism == "diffraction"
    np.testing.assert_allclose(path.corners[1], on_edge[0, :2], atol=0.001)


@pytest.mark.parametrize("thing", ["low wall", "cabinet"])
def test_power_is_continuous_over_the_top(plan, dbm, thing):
    if thing == "low wall":
        scenario = plan([screen(5, height=1.5, **MIRROR)], (0, 0, 2))
    else:
        cabinet = rectangle(4.5, -30, 5, 30, height=1.5, **OPAQUE)
        scenario = plan([screen(-90, loss_db=1)], (0, 0, 2), furniture=[cabinet])
    found = dbm(scenario, [[10, 0.3, z] for z in np.linspace(0, 1.49, 1500)])
    assert np.ptp(found) > 10
    assert np.abs(np.diff(found)).max() < 0.1


def test_a_ray_loses_to_each_side_and_top_of_furniture_that_it_passes(plan, dbm, friis):
    desk = rectangle(2, -1, 4, 1, height=1, loss_db=4)
    scenario = plan([screen(-90, loss_db=1)], furniture=[desk], propagation=DIRECT)
    # Over it, in by the top, in by the top and out by a side, and in by a side.
    points = np.array([[6, 0, 1.2], [3, 0, 0.9], [6, 0, 0.3], [3, 0, 0.2]])
    loss = friis(np.linalg.norm(points - (0, 0, 1.5), axis=1)) - dbm(scenario, points)
    np.testing.assert_allclose(loss, [0, 4, 8, 4], atol=0.001)


def test_a_metal_top_is_a_mirror_and_hides_the_floor(plan, dbm, friis):
    table = rectangle(0.5, -8, 12, 8, height=0.8, **MIRROR)
    settings = {"furniture": [table], "floor": MIRROR, "propagation": SPECULAR}
    scenario, ranges = plan([screen(-90, loss_db=1)], (0, 0, 2), **settings), np.array([5, 7, 9])
    expected = friis(1) + 10 * np.log10(1 / (ranges**2 + 0.2**2) + 1 / (ranges**2 + 2.2**2))
    np.testing.assert_allclose(dbm(scenario, [[r, 0, 1.8] for r in ranges]), expected, atol=0.1)


def test_a_column_is_opaque_at_every_height(plan, dbm):
    scenario = plan([screen(-90, loss_db=1)], columns=[rectangle(2, -1, 3, 1, **MIRROR)])
    inside = dbm(scenario, [[2.5, 0, z] for z in (0.1, 1.5, 2.9)])
    assert inside.max() < -150


def test_a_material_of_the_users_own(plan, dbm, friis):
    own = {"name": "adobe", "permittivity": 4.5, "conductivity": 0.06, "thickness": 0.3}
    scenario = plan([screen(2, material="adobe")], materials=[own], propagation=DIRECT)
    through = slab_fields(Material(4.5, 0.06, 0.0, 0.3), 0.3, 2.4, 1.0)[0][0]
    expected = friis(5) + 20 * np.log10(abs(through))
    assert dbm(scenario, [[5, 0, 1.5]]) == pytest.approx(expected, abs=0.01)


def two_storeys(plan, floor, walls=(), **settings):
    box = [[-20, -20], [20, -20], [20, 20], [-20, 20], [-20, -20]]
    outer = [{"points": box, "floor": number, **OPAQUE} for number in (0, 1)]
    return plan([*outer, *walls], floor=floor, **settings)


def test_a_void_lets_the_direct_ray_through_and_its_rim_diffracts(plan, dbm, friis):
    scenario = two_storeys(plan, OPAQUE, voids=[rectangle(-9, -15, 4, 15, floor=1)])
    lit = trace(scenario, [[5, 0.3, 5.9]])
    assert lit.regime([]).item() == "line_of_sight"
    assert lit.rss([]).item() == pytest.approx(friis(np.sqrt(25 + 0.09 + 4.4**2)), abs=0.2)
    points = np.array([[x, 0.001, 4.5] for x in (8.1, 10, 12)])
    around, loss_db = knife_edge_db(np.array([0, 0, 1.5]), np.array([4, 0, 3]), points)
    np.testing.assert_allclose(dbm(scenario, points), friis(around) + loss_db, atol=0.2)


@pytest.mark.parametrize(("mirror_on", "seen"), [(0, True), (1, False)])
def test_a_reflection_between_storeys_is_off_the_wall_that_it_meets(
    plan, dbm, friis, mirror_on, seen
):
    """The path meets x = -2 at a height of 2 m, and only then rises through the void."""
    mirror = {"points": [[-2, -9], [-2, 9]], "floor": mirror_on, **MIRROR}
    voids = [rectangle(1, -3, 3, 3, floor=1)]
    scenario = two_storeys(plan, OPAQUE, [mirror], voids=voids, propagation=SPECULAR)
    found = dbm(scenario, [[8, 0.2, 4.5]])
    assert found == pytest.approx(friis(np.sqrt(144 + 0.04 + 9)), abs=0.1) if seen else found < -150


def test_a_reflection_pays_for_the_slab_that_it_crosses(plan, dbm, friis):
    mirror = {"points": [[-2, -9], [-2, 9]], **MIRROR}
    scenario = two_storeys(plan, {"loss_db": 12}, [mirror], propagation=SPECULAR)
    x = np.array([4.0, 6, 8])
    expected = friis(1) - 12 + 10 * np.log10(1 / (x**2 + 9) + 1 / ((x + 4) ** 2 + 9))
    np.testing.assert_allclose(dbm(scenario, [[k, 0, 4.5] for k in x]), expected, atol=0.1)


def test_the_images_in_a_stack_of_slabs_add_up(plan, dbm, friis):
    """Through the slab, and also off the ground first. Neither storey has a wall in the way."""
    scenario, x = two_storeys(plan, {"material": "brick"}), np.array([9.0, 13, 17])
    total = 0
    for rise, bounces in ((3, 0), (6, 1), (9, 2), (12, 3)):
        fields = slab_fields(MATERIALS["brick"], 0.12, 2.4, rise / np.hypot(x, rise))
        through, back = np.abs(fields)[:, 1] ** 2
        total += through * back**bounces / (x**2 + rise**2)
    expected = friis(1) + 10 * np.log10(total)
    np.testing.assert_allclose(dbm(scenario, [[k, 0, 4.5] for k in x]), expected, atol=0.15)


@pytest.mark.parametrize("seed", range(6))
def test_storeys_on_a_lattice_give_finite_power_and_paths_that_add_up(plan, seed):
    """Whole numbers put points on rims, rims on walls, and access points on slabs and tops."""
    rng = np.random.default_rng(seed)

    def outline(**settings):
        x, y = rng.integers(0, 4, 2).tolist()
        return rectangle(x, y, x + int(rng.integers(1, 3)), y + int(rng.integers(1, 3)), **settings)

    lines = [line for line in rng.integers(0, 6, (9, 2, 2)).tolist() if line[0] != line[1]]
    walls = [
        {"points": line, "floor": k % 3, "material": "brick", "height": int(rng.integers(1, 4))}
        for k, line in enumerate(lines)
    ]
    scenario = plan(
        walls,
        [*rng.integers(0, 6, 2).tolist(), int(rng.integers(0, 9))],
        floor={"material": "concrete"},
        furniture=[outline(height=1, floor=k, **MIRROR) for k in (0, 0, 1)],
        voids=[outline(floor=k) for k in (1, 2)],
    )
    points = [[x, y, z] for x in range(-1, 7) for y in range(-1, 7) for z in (0, 1, 3, 4.5, 9)]
    radio_map = trace(scenario, points)
    found = radio_map.rss_array([])[0, :, 0]
    assert np.isfinite(radio_map.terms.constant).all()
    assert found.max() <= 0
    point = int(np.argsort(found)[len(found) // 2])
    paths = radio_map.paths(point, "ap", [], most=100_000)
    total = 10 * np.log10(sum(10 ** (path.power_dbm / 10) for path in paths))
    assert total == pytest.approx(found[point], abs=0.01)
