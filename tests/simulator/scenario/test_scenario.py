import warnings

import pytest

import scenarios
from doorwave_base.errors import InputError
from simulator import Scenario
from simulator.plan.floors import footprint, grid
from simulator.plan.network import wall_network

TEXT = scenarios.BUILT_IN["two-labs"].read_text()


def load(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "mine.toml"
    path.write_bytes(text.encode(encoding))
    return Scenario.load(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "power_dbm",
            "power_db",
            "access_points #1: unknown key 'power_db'; did you mean 'power_dbm'",
        ),
        ('"metal"', '"cheese"', "doors #1: unknown material 'cheese'"),
        (
            "[[4, 7], [5, 7]]",
            "[[4, 6], [5, 6]]",
            r"doors #1 \(lab-a\): lies on no wall.* 1.00 m from",
        ),
        ("[[4, 7], [5, 7]]", "[[14.5, 7], [15.5, 7]]", "'lab-a' and 'lab-b' overlap"),
        ('"ap2"', '"AP1"', "access_points: the name 'AP1' is used more than once"),
        ('"ap2"', '"time"', "reserved column"),
        ("[1, 1, 2.0]", "[1, nan, 2.0]", "access_points #1, position #2: .*finite"),
        ("[1, 1, 2.0]", "[1, 1, 20]", r"access_points #1 \(ap1\): z = 20"),
        ("[[10, 0], [10, 7]]", "[[10, 7], [10, 7]]", "walls #3: zero-length wall"),
        ("[[10, 0], [10, 7]]", "[[10, 0], [10, 70000]]", "in metres"),
        ("2.437", "2437", "frequency_ghz: .* 40, not 2437"),
        ("2.437", "2,437", "not valid TOML.*line 3.*\n.*frequency_ghz = 2,437"),
        ("version = 2", "version = 3", "reads versions 1 to 2, not 3"),
        pytest.param("2.437", "[" * 5000, "nested too deeply", id="deep"),
        pytest.param("2.437", "9" * 5000, "not valid TOML", id="digits"),
        pytest.param('"ap1"', f'"{"x" * 5000}"', "200 characters, not .{,40}$", id="long"),
        ("2.437", "true", "frequency_ghz cannot be true or false"),
        ("[[4, 7], [5, 7]]", "[[true, 7], [5, 7]]", "doors #1: points cannot be true"),
        ("[[4, 7], [5, 7]]", "[[4], [5, 7]]", r"points #1 #2: missing from \[4\]"),
        ("[1, 1, 2.0]", "[1, 1]", r"access_points #1, position: write \[x, y, z\]"),
        ("2.437", "2.437\nwalks = { routes = [[1, 1], [3, 2]] }", "a list of points, as in"),
        (
            "2.437",
            "2.437\nchanges = [{day = 1}]\ndevices = [{name = 'p', never_heard = ['x']}]",
            "(?<=toml: )devices, p, never_heard: unknown access point 'x'",
        ),
        ("2.437", "2.437\npeople = 3", "people: should be a table, not 3"),
        ("2.437", "2.437\ndevices = { name = 'a' }", "devices: .*double brackets"),
    ],
)
def test_errors_name_the_file_the_entry_and_the_cause(tmp_path, old, new, message):
    with pytest.raises(InputError, match=f"mine.toml: .*{message}"):
        load(tmp_path, TEXT.replace(old, new, 1))


def test_an_outer_wall_that_does_not_close_is_named(tmp_path):
    outline = [[0, 0], [10, 0], [10, 6], [0, 6]]
    walls = [{"points": points, "material": "brick"} for points in (outline, [[5, 0], [5, 6]])]
    scenario = Scenario(walls=walls, access_points=[{"name": "a", "position": [1, 1, 2]}])
    with pytest.warns(UserWarning, match="walls #1 .* does not close.* 30 of its 60"):
        load(tmp_path, scenario.to_toml())
    glazed = [*walls, {"points": [[0, 0], [0, 6]], "material": "glass"}]
    assert len(load(tmp_path, scenario.replace(walls=glazed).to_toml()).walls) == 3


def test_walls_that_overlap_only_at_a_junction_load_without_a_warning(tmp_path):
    def text(start):
        lines = [[0, 0], [5, 0]], [[start, 0.04], [7, 0.04]]
        walls = [{"points": points, "material": "brick"} for points in lines]
        return Scenario(walls=walls, access_points=[{"name": "a", "position": [1, 1, 2]}]).to_toml()

    with warnings.catch_warnings(action="error"):
        load(tmp_path, text(4.7))
    with pytest.warns(UserWarning, match="side by side"):
        load(tmp_path, text(4))


def test_an_access_point_far_outside_the_walls_is_named(tmp_path):
    def text(corners, x):
        walls = [{"points": corners, "material": "brick"}]
        return Scenario(walls=walls, access_points=[{"name": "a", "position": [x, 1, 2]}]).to_toml()

    room = [[0, 0], [10, 0], [10, 6], [0, 6], [0, 0]]
    with pytest.warns(UserWarning, match="mine.toml: .*outside the walls: a by 85 m"):
        load(tmp_path, text(room, 95))
    with warnings.catch_warnings(action="error"):
        load(tmp_path, text(room, 25))  # a neighbour's
        load(tmp_path, text(room[:2], 95))  # a lone wall in the open


def test_a_height_in_millimetres_is_refused_under_an_open_sky():
    with pytest.raises(InputError, match=r"z = 2500 .* in metres"):
        Scenario.from_dict({"access_points": [{"name": "a", "position": [1, 1, 2500]}]})


def test_a_file_as_people_type_it_reads_like_a_clean_one(tmp_path):
    typed = TEXT.replace('"concrete"', '" Concrete"').replace("thickness", "Thickness")
    typed = typed.replace("[[walls]]", "[[Walls]]").replace("\n", "\r\n")
    assert load(tmp_path, typed, "utf-8-sig") == scenarios.load()


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(InputError, match="save it as UTF-8"):
        load(tmp_path, TEXT, "utf-16")


@pytest.mark.parametrize("name", scenarios.BUILT_IN)
@pytest.mark.parametrize("defaults", [False, True])
def test_written_scenarios_read_back(name, defaults):
    scenario = scenarios.load(name).replace(name='Büro "A" \\ 東')
    assert Scenario.from_toml(scenario.to_toml(defaults)) == scenario


def test_a_door_is_lossy_unless_told_otherwise():
    scenario = scenarios.load().replace(doors=[{"name": "d", "points": [[4, 7], [5, 7]]}])
    assert scenario.doors[0].material == "metal"


def test_a_grid_covers_only_the_inside_even_with_a_gap_in_the_outline():
    outline = [[1, 0], [10, 0], [10, 4], [4, 4], [4, 10], [0, 10], [0, 0]]
    scenario = scenarios.load().replace(walls=[{"points": outline, "loss_db": 5}], doors=[])
    assert footprint(scenario).area == pytest.approx(64, abs=0.01)
    assert len(grid(scenario, 2)) == 16


def test_accents_are_composed_and_emoji_are_names_too(tmp_path):
    text = TEXT.replace('"ap1"', '"Bu\u0308ro \U0001f469\u200d\U0001f52c"')
    assert load(tmp_path, text).ap_names[0] == "B\xfcro \U0001f469\u200d\U0001f52c"


def test_a_storey_without_walls_is_no_larger_than_its_neighbours():
    room = {"points": [[0, 0], [8, 0], [8, 5], [0, 5], [0, 0]], "loss_db": 5}
    scenario = scenarios.load().replace(walls=[room | {"floor": -2}, room], doors=[])
    assert footprint(scenario, -1).area == pytest.approx(40, abs=0.01)


def test_a_tangle_of_walls_is_refused_and_a_grid_is_cut_at_every_crossing():
    def lattice(count):
        lines = [[[-1, n], [count, n]] for n in range(count)]
        lines += [[point[::-1] for point in line] for line in lines]
        return scenarios.load().replace(
            walls=[{"points": line, "loss_db": 1} for line in lines], doors=[]
        )

    assert len(wall_network(lattice(40), 0)) == 2 * 40 * 41
    with pytest.raises(ValueError, match="cross or overlap more than 100,000"):
        wall_network(lattice(1000), 0)
