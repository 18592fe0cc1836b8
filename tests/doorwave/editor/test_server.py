import copy
import json
import random
from contextlib import closing
from http.client import HTTPConnection

import numpy as np
import pytest

import doorwave as dw
from doorwave.editor.actions import Editor
from doorwave.editor.document import as_tables, save
from doorwave.editor.live_map import live_map


def request(server, name, body=None, secret=None, **headers):
    with closing(HTTPConnection(server.host)) as connection:
        address = f"/{secret or server.secret}/{name}"
        connection.request("GET" if body is None else "POST", address, body, headers)
        response = connection.getresponse()
        return response.status, response.read()


def test_it_listens_on_loopback_and_answers_only_its_own_page(serve, plan):
    server, before = serve(plan), plan.read_text()
    tables = as_tables(dw.load(plan))
    body = json.dumps({"scenario": tables | {"name": "x"}, "saved": tables, "replacing": None})
    assert server.server_address[0] == "127.0.0.1"
    assert request(server, "")[0] == 200
    assert request(server, "", secret="guess")[0] == 403
    assert request(server, "save", body, secret="guess")[0] == 403
    assert request(server, "save", body, Origin="null")[0] == 403
    assert request(server, "save", body, Host=f"localhost:{server.server_port}")[0] == 403
    assert plan.read_text() == before
    assert request(server, "save", body)[0] == 200
    assert dw.load(plan).name == "x"
    assert list(plan.parent.iterdir()) == [plan]


@pytest.mark.parametrize("name", ["../server.py", "picture?file=plan.toml", "plan.toml"])
def test_no_other_file_is_served(serve, plan, name):
    assert request(serve(plan), name)[0] == 404


def test_the_live_map_is_the_map_command_s():
    labs = dw.load("two-labs")
    shown = live_map(as_tables(labs), 0, "ap3", ["lab-a"])
    table = dw.map_table(labs, ap="ap3", open_doors=["lab-a"], spacing=shown["spacing"])
    expected = table.sort_values(["y", "x"], ascending=[False, True])["ap3"]
    values = [value for value in shown["rss"] if value is not None]
    np.testing.assert_allclose(values, expected, atol=0.06)


def test_a_slow_map_comes_in_parts_from_the_nearest_access_points_on(monkeypatch):
    monkeypatch.setattr("doorwave.editor.live_map.ANSWER_SECONDS", 0)
    monkeypatch.setattr("doorwave.editor.live_map.cores", lambda: 1)
    labs = dw.load("two-labs")
    tables, near = as_tables(labs), labs.access_points[2].position[:2]
    first, last = (live_map(tables, 0, None, [], near, done) for done in (0, 9))
    assert (first["done"], last["done"], last["total"]) == (1, 10, 10)
    assert first["rss"] == live_map(tables, 0, "ap3", [])["rss"] != last["rss"]


def test_a_copy_in_another_folder_still_finds_its_picture(plan):
    picture = '[[pictures]]\nfile = "plan.png"\npoints = [[0, 0], [9, 0], [0, 9]]\n'
    plan.write_text(plan.read_text() + picture)
    opened = Editor(plan, plan.parent / "copies" / "mine.toml", None, None).actions["open"]()
    assert opened["scenario"]["pictures"][0]["file"] == "../plan.png"


def test_a_drawing_is_sent_to_the_importer(tmp_path):
    (tmp_path / "plan.dxf").touch()
    with pytest.raises(dw.InputError, match="doorwave import"):
        Editor(tmp_path / "plan.dxf", None, None, None)


def test_saving_keeps_comments_and_hidden_settings(plan):
    saved = as_tables(dw.load(plan))
    edited = copy.deepcopy(saved)
    edited["doors"][0]["swing"] = "left"
    edited["walls"].append({"points": [[7, 0], [7, 2]], "material": "brick"})
    save(plan, edited, saved, None)
    assert as_tables(dw.load(plan)) == edited
    for comment in "third floor", "our own phones", "the outline", "the partition", "a spring":
        assert comment in plan.read_text()


@pytest.mark.parametrize("seed", range(4))
def test_any_edit_of_a_commented_file_reads_back_as_edited(plan, seed):
    chance = random.Random(seed)
    for _ in range(4):
        saved = as_tables(dw.load(plan))
        edited = copy.deepcopy(saved)
        box = [[1, 1], [2, 1], [2, chance.uniform(2, 3)]]
        boxes = edited.setdefault("furniture", [])
        boxes.insert(chance.randint(0, len(boxes)), {"points": box, "height": 1, "loss_db": 3})
        edited["furniture"] = [each for each in boxes if chance.random() < 0.7]
        edited["ceiling_height"] = chance.choice([2.5, 3, 4])
        edited["ceiling"] = {"material": chance.choice(["wood", "metal"])}
        chance.shuffle(edited["walls"])
        save(plan, edited, saved, None)
        assert dw.load(plan) == dw.Scenario.from_dict(edited)


def test_a_file_of_format_1_keeps_its_meaning(plan):
    plan.write_text("format_version = 1\n" + plan.read_text())
    before = dw.load(plan)
    save(plan, as_tables(before), as_tables(before), None)
    assert dw.load(plan) == before and before.doors[0].height == before.ceiling_height


def test_an_invalid_plan_is_not_saved(plan):
    saved, before = as_tables(dw.load(plan)), plan.read_text()
    with pytest.raises(dw.InputError, match="lies on no wall"):
        save(plan, saved | {"walls": saved["walls"][:1]}, saved, None)
    assert plan.read_text() == before


def test_changes_on_disk_are_merged_or_else_left_alone(plan):
    saved = as_tables(dw.load(plan))
    plan.write_text(plan.read_text().replace("2.5  #", "3.5  #"))
    assert save(plan, saved | {"name": "mine"}, saved, None)["merged"]
    assert (dw.load(plan).name, dw.load(plan).noise.fast_db) == ("mine", 3.5)
    for text in plan.read_text(), "half a [":
        plan.write_text(text)
        answer = save(plan, saved | {"name": "other"}, saved, "an older text")
        assert "changed on disk" in answer["conflict"] and plan.read_text() == text
    save(plan, saved | {"name": "other"}, saved, answer["on_disk"])
    assert dw.load(plan).name == "other"


def test_a_built_in_scenario_is_saved_as_a_new_file(tmp_path, monkeypatch, plan):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "office.toml").touch()
    assert Editor(type(plan)("office"), None, None, None).path.name == "office-2.toml"
    with pytest.raises(dw.InputError, match="exists"):
        Editor(type(plan)("office"), plan, None, None)
