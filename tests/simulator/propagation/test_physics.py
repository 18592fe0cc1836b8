"""One mechanism at a time, against closed forms and slow references."""

import numpy as np
import pytest
from scipy.special import fresnel

from benchmarks.references.images import box_dbm
from simulator import trace
from simulator.propagation.materials import MATERIALS, slab_fields

DIRECT = {"reflections": 0, "diffraction": False}
WAVELENGTH = 0.299792458 / 2.4


def screen(x, **construction):
    return {"points": [[x, -200], [x, 200]], **construction}


def slab_power(material, thickness, cos):
    """(transmitted, reflected) by (TE, TM)."""
    return np.abs(slab_fields(MATERIALS[material], thickness, 2.4, cos)) ** 2


def test_free_space_loses_40_05_db_in_the_first_metre(plan, dbm):
    assert dbm(plan(), [[1, 0, 1.5]]) == pytest.approx(-40.05, abs=0.005)


@pytest.mark.parametrize("ghz", [2.4, 5.18, 6])
def test_free_space_is_friis_in_every_direction(plan, dbm, friis, ghz):
    points = np.random.default_rng(0).uniform(-60, 60, (200, 3))
    distance = np.linalg.norm(points - (0, 0, 1.5), axis=1)
    scenario = plan(ap={"frequency_ghz": ghz})
    np.testing.assert_allclose(dbm(scenario, points), friis(distance, ghz), atol=0.001)


@pytest.mark.parametrize("material", ["concrete", "brick", "glass", "wood"])
def test_a_wall_costs_its_slab_loss_at_the_angle_of_incidence(plan, dbm, friis, material):
    angles = np.radians([0, 20, 45, 70])
    points = np.column_stack([9 * np.cos(angles), 9 * np.sin(angles), np.full(4, 1.5)])
    loss = 10 * np.log10(slab_power(material, 0.1, np.cos(angles))[0, 0])
    scenario = plan([screen(2, material=material, thickness=0.1)], propagation=DIRECT)
    np.testing.assert_allclose(dbm(scenario, points), friis(9) + loss, atol=0.01)


def test_a_steep_ray_meets_a_wall_as_tm(plan, dbm, friis):
    loss = 10 * np.log10(slab_power("concrete", 0.2, np.cos(np.radians(30)))[0, 1])
    point = [8 * np.cos(np.radians(30)), 0, 1.5 + 4]
    scenario = plan([screen(2, material="concrete")], propagation=DIRECT)
    assert dbm(scenario, [point]) == pytest.approx(friis(8) + loss, abs=0.05)


def test_loss_goes_to_zero_with_thickness(plan, dbm, friis):
    scenario = plan([screen(2, material="concrete", thickness=1e-6)])
    assert dbm(scenario, [[4, 0, 1.5]]) == pytest.approx(friis(4), abs=0.001)


def test_a_floor_adds_the_image_of_the_two_ray_model(plan, dbm, friis):
    ranges = np.array([1.0, 4, 12, 40])
    image = np.hypot(ranges, 2.5 + 1.2)
    mirrored = slab_power("concrete", 0.2, 3.7 / image)[1, 1]
    expected = friis(1) + 10 * np.log10(1 / (ranges**2 + 1.3**2) + mirrored / image**2)
    scenario = plan(at=(0, 0, 2.5), floor={"material": "concrete"})
    np.testing.assert_allclose(dbm(scenario, [[r, 0, 1.2] for r in ranges]), expected, atol=0.01)


@pytest.mark.parametrize(("material", "orders"), [("concrete", 1), ("concrete", 6), ("metal", 5)])
def test_reflections_match_the_method_of_images(plan, dbm, material, orders):
    source, box = np.array([2.3, 1.7, 1.5]), [[0, 0], [9, 0], [9, 6], [0, 6], [0, 0]]
    points = np.random.default_rng(1).uniform((0.3, 0.3, 1.5), (8.7, 5.7, 1.5), (30, 3))
    walls = [{"points": box, "material": material, "thickness": 0.2}]
    scenario = plan(walls, source, propagation={"reflections": orders})
    expected = [box_dbm((9, 6), source, point, material, 0.2, 2.4, orders) for point in points]
    np.testing.assert_allclose(dbm(scenario, points), expected, atol=0.05)


@pytest.mark.parametrize("gap", [0.001, 0.05, 0.2])
def test_a_receiver_against_a_mirror_gets_both_waves(plan, dbm, friis, gap):
    points = np.array([[3 - gap, y, 1.5] for y in np.linspace(1, 40, 50)])
    squared = [(points[:, 0] - x) ** 2 + points[:, 1] ** 2 for x in (0, 6)]
    expected = friis(1) + 10 * np.log10(1 / squared[0] + 1 / squared[1])
    np.testing.assert_allclose(
        dbm(plan([screen(3, material="metal")]), points), expected, atol=0.02
    )


def knife(plan, **construction):
    """A wall along x = 5 that ends at y = 0, so the shadow is y < 0."""
    return plan([{"points": [[5, 0], [5, -500]], **construction}], propagation={"reflections": 0})


def test_a_free_end_follows_the_fresnel_integral_into_its_shadow(plan, dbm, friis):
    y = -np.linspace(1e-4, 1.5, 30)
    around = 5 + np.hypot(5, y)
    sine, cosine = fresnel(2 * np.sqrt((around - np.hypot(10, y)) / WAVELENGTH))
    expected = friis(around) + 10 * np.log10(((0.5 - sine) ** 2 + (0.5 - cosine) ** 2) / 2)
    found = dbm(knife(plan, loss_db=200), [[10, offset, 1.5] for offset in y])
    np.testing.assert_allclose(found, expected, atol=0.2)


def test_far_off_the_axis_it_is_kellers_coefficient_of_an_absorbing_screen(plan, dbm, friis):
    angles = np.radians([30, 45, 60, 80])
    points = np.column_stack([5 + 6 * np.cos(angles), -6 * np.sin(angles), np.full(4, 1.5)])
    coefficient = WAVELENGTH / (16 * np.pi**2 * np.sin(angles / 2) ** 2)
    expected = friis(1) + 10 * np.log10(coefficient / (5 * 6 * 11))
    np.testing.assert_allclose(dbm(knife(plan, loss_db=200), points), expected, atol=0.3)


@pytest.mark.parametrize(
    "construction", [{"material": "metal"}, {"material": "brick"}, {"loss_db": 8}]
)
@pytest.mark.parametrize("shape", ["free end", "corner", "open door"])
def test_power_is_continuous_across_the_shadow_boundary(plan, dbm, construction, shape):
    line = {
        "free end": [[5, 0], [5, -50]],
        "corner": [[25, -12], [5, 0], [5, -50]],
        "open door": [[5, 50], [5, -50]],
    }[shape]
    doors = [{"name": "d", "points": [[5, 0], [5, 0.9]], "height": 3}] * (shape == "open door")
    scenario = plan([{"points": line, **construction}], doors=doors, propagation={"reflections": 0})
    points = [[10, y, 1.5] for y in np.linspace(-1, 3, 2000)]
    found = dbm(scenario, points, *scenario.door_names)
    assert np.ptp(found) > 2
    assert np.abs(np.diff(found)).max() < 0.15


def test_a_door_switches_between_the_three_regimes(plan, friis):
    door = {"name": "d", "points": [[5, -1], [5, 1]], "loss_db": 60, "height": 3}
    radio_map = trace(plan([screen(5, loss_db=70)], doors=[door]), [[8, 0, 1.5], [8, 3, 1.5]])
    rss, regime = radio_map.rss([[False], [True]]), radio_map.regime([[False], [True]])
    assert regime[..., 0].values.tolist() == [
        ["penetration", "penetration"],
        ["line_of_sight", "diffraction"],
    ]
    np.testing.assert_allclose(rss[:, 0, 0], [friis(8) - 60, friis(8)], atol=0.1)
    assert 15 < friis(8.5) - rss[1, 1, 0] < 25


@pytest.mark.parametrize("antenna", ["dipole", "directional"])
def test_antennas_move_power_about_but_make_none(plan, dbm, friis, antenna):
    z, turn = np.linspace(-1, 1, 8001)[1::2], np.arange(4000) * 2.39996
    sphere = 5 * np.column_stack(
        [np.sqrt(1 - z**2) * [np.cos(turn), np.sin(turn)][k] for k in (0, 1)] + [z]
    )
    gain = dbm(plan(at=(0, 0, 0), ap={"antenna": antenna, "azimuth_deg": 30}), sphere) - friis(5)
    assert np.mean(10 ** (gain / 10)) == pytest.approx(1, abs=0.02)


def test_antenna_gains(plan, dbm, friis):
    assert dbm(plan(ap={"antenna": "dipole"}), [[5, 0, 1.5]]) - friis(5) == pytest.approx(
        2.15, abs=0.01
    )
    beam = plan(ap={"antenna": "directional", "azimuth_deg": 90, "beamwidth_deg": 90})
    ahead, side, behind = dbm(beam, [[0, 5, 1.5], [12.5**0.5, 12.5**0.5, 1.5], [0, -5, 1.5]])
    assert (ahead - side, ahead - behind) == pytest.approx((3, 30), abs=0.05)


@pytest.mark.parametrize("beamwidth_deg", [20, 65])
def test_a_directional_antenna_is_nowhere_more_than_30_db_down(plan, dbm, beamwidth_deg):
    beam = {"antenna": "directional", "azimuth_deg": 0, "beamwidth_deg": beamwidth_deg}
    points = [[5, 0, 0], [-5, 0, 0], [-3, 0, 4], [-0.3, 0, -4.991]]
    ahead, *behind = dbm(plan(at=(0, 0, 0), ap=beam), points)
    np.testing.assert_allclose(ahead - np.array(behind), 30, atol=0.01)


def storeys(plan, walls=(), **settings):
    far = [screen(-150, loss_db=0, floor=floor) for floor in range(3)]
    return plan([*far, *walls], **settings)


def direct_dbm(scenario, point):
    paths = trace(scenario, [point]).paths(0, "ap", scenario.door_state(), most=1000)
    return next(p.power_dbm for p in paths if p.mechanism in ("penetration", "line_of_sight"))


def test_a_floor_slab_costs_its_slab_loss(plan, friis):
    through = slab_power("concrete", 0.2, 0.6)[0, 1]
    expected = friis(5) + 10 * np.log10(through)
    assert direct_dbm(storeys(plan), [4, 0, 4.5]) == pytest.approx(expected, abs=0.01)


def test_a_ray_between_storeys_meets_the_walls_of_each_where_it_is_in_it(plan):
    point = [10, 0, 4.5]
    clear = direct_dbm(storeys(plan, propagation=DIRECT), point)
    for x, floor, loss in [(2, 0, 10), (2, 1, 0), (8, 0, 0), (8, 1, 10), (8, 2, 0)]:
        walled = storeys(plan, [screen(x, loss_db=10, floor=floor)], propagation=DIRECT)
        assert clear - direct_dbm(walled, point) == pytest.approx(loss, abs=0.001)


def test_multi_wall_is_cost_231(plan, dbm, friis):
    walls = [screen(2, material="concrete"), screen(3, material="glass"), screen(4, loss_db=5)]
    scenario = storeys(plan, walls, propagation={"model": "multi-wall"})
    found = dbm(scenario, [[9, 0, 1.5], [0, 0, 4.5], [0, 0, 7.5]])
    expected = [friis(9) - 6.9 - 3.4 - 5, friis(3) - 18.3, friis(6) - 18.3 * 2 ** (4 / 3 - 0.46)]
    np.testing.assert_allclose(found, expected, atol=0.001)


def test_log_distance_ignores_walls(plan, dbm, friis):
    settings = {"model": "log_distance", "exponent": 3.5}
    scenario = plan([screen(2, material="metal")], propagation=settings)
    assert dbm(scenario, [[10, 0, 1.5]]) == pytest.approx(friis(1) - 35, abs=0.001)


def test_clutter_weakens_reflected_paths_by_their_length(plan, dbm):
    points = np.array([[0, y, 1.5] for y in (10, 30, 50, 70)])
    scenario = plan([screen(3, material="metal")], propagation={"clutter_db_per_m": 0.4})
    lengths = np.hypot(points[:, 1], [[0], [6]])
    gain = (10 ** (-0.04 * lengths) * (WAVELENGTH / (4 * np.pi * lengths)) ** 2).sum(axis=0)
    np.testing.assert_allclose(dbm(scenario, points), 10 * np.log10(gain), atol=0.1)
