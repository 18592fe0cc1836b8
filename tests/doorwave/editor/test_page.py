"""The editor in a real browser, used with the mouse and keyboard."""

import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw

import doorwave as dw

MARKUP = "<img src=x onerror=\"document.title='run'\">"


class User:
    def __init__(self, context, server, with_map=False):
        self.page, self.faults = context.new_page(), []
        self.page.on("pageerror", lambda error: self.faults.append(error))
        self.page.goto(server.url)
        self.page.wait_for_selector("#tools button")
        if not with_map:  # tracing after every edit takes most of a test's time
            self.page.select_option("#shown", "off")

    def pixel(self, x, y):
        """Where a point is on the screen, from where the view says that two pixels are."""
        probe = "[0, 100].map(p => view.pointAt({clientX: p, clientY: p}))"
        a, b = self.page.evaluate(f"import('./view.js').then(view => {probe})")
        return (100 * (np.array([x, y]) - a) / np.subtract(b, a)).tolist()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def click(self, *points):
        for point in points:
            self.page.mouse.click(*self.pixel(*point))

    def drag(self, start, end):
        self.page.mouse.move(*self.pixel(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.pixel(*end), steps=3)
        self.page.mouse.up()

    def power(self):
        """Under the pointer, wherever it was left."""
        self.page.wait_for_selector("#plan[aria-busy=false]", timeout=120_000)
        return float(self.page.locator("#readout").inner_text().split(": ")[1].split()[0])

    def power_at(self, point):
        self.page.mouse.move(*self.pixel(*point))
        return self.power()

    def told(self, text):
        with_its_case = re.compile(re.escape(text))  # or "not saved" would pass for "Saved"
        self.page.locator("#message", has_text=with_its_case).wait_for(timeout=120_000)

    def save(self):
        self.press("Save")
        self.told("Saved")
        assert not self.faults


@pytest.fixture
def context(browser):
    with browser.new_context(viewport={"width": 1100, "height": 700}) as context:
        yield context


def sketch(path):
    """A room of 10 by 6 m with a partition, at 2 cm a pixel and with a margin of 1 m."""
    picture = Image.new("L", (600, 400), 255)
    pen = ImageDraw.Draw(picture)
    pen.line([(50, 50), (550, 50), (550, 350), (50, 350), (50, 50), (60, 50)], 0, 9)
    pen.line([(300, 50), (300, 350)], 0, 9)
    picture.save(path)
    return path


def test_from_a_picture_to_a_scenario(context, serve, tmp_path):
    user = User(context, serve(sketch(tmp_path / "plan.png")))
    user.click((2.5, 2.5), (27.5, 2.5))  # the picture starts 30 m wide
    user.page.get_by_label("How far apart").fill("10")
    user.press("Set the scale")
    user.told("The scale is set")
    user.page.get_by_label("Material").select_option("brick")
    user.click((1, 1), (11, 1.04), (11.04, 7), (1, 7), (1.05, 1.05))
    user.click((6, 1.06), (6.03, 6.95))
    user.page.keyboard.press("Enter")
    user.press("Door")
    user.click((6.05, 4))
    user.press("Window")
    user.drag((2, 7), (4, 7.05))
    user.press("Furniture")
    user.drag((8, 2), (10, 3))
    user.press("Access point")
    user.click((3, 3))
    user.page.select_option("#floor", "1")
    user.press("Wall")
    user.click((1, 1), (11, 1), (11, 7), (1, 7), (1, 1))
    user.press("Void")
    user.click((2, 2), (4, 2), (4, 4), (2, 2))
    user.save()

    made = dw.load(tmp_path / "plan.toml")
    outline, partition, upstairs = made.walls
    np.testing.assert_allclose(
        outline.points, [[1, 1], [11, 1], [11, 7], [1, 7], [1, 1]], atol=0.06
    )
    np.testing.assert_allclose(partition.points, [[6, 1], [6, 7]], atol=0.06)
    np.testing.assert_allclose(made.doors[0].points, [[6, 3.55], [6, 4.45]], atol=0.06)
    np.testing.assert_allclose(made.windows[0].points, [[2, 7], [4, 7]], atol=0.06)
    np.testing.assert_allclose(made.pictures[0].points, [[0, 0], [12, 0], [0, 8]], atol=0.06)
    assert outline.material == "brick" and (upstairs.floor, made.voids[0].floor) == (1, 1)
    assert made.furniture[0].polygon.area == pytest.approx(2, abs=0.2)
    assert user.page.locator("image.picture").evaluate("e => e.decode().then(() => true)")


def test_walls_are_found_where_the_picture_lies(context, serve, tmp_path):
    user = User(context, serve(sketch(tmp_path / "plan.png"), scale=0.02))
    user.page.evaluate("import('./picture.js').then(m => m.movePlan([[0, -1], [1, 0]], [50, 0]))")
    user.press("Find walls in the picture")
    user.told("Check what was found")
    user.press("Access point")
    user.click((46, 3))
    user.save()
    made = dw.load(tmp_path / "plan.toml")
    assert made.bounds == pytest.approx((43, 1, 49, 11), abs=0.1)
    lengths = np.linalg.norm(np.diff(made.wall_segments(0), axis=1), axis=2)
    assert lengths.sum() == pytest.approx(38, abs=0.5)


def test_the_map_follows_a_door_and_a_dragged_access_point(context, serve, plan):
    def traced(scenario, *doors):
        return dw.link_paths(scenario, "west", [7.1, 3.1], open_doors=doors).rss_dbm

    user, start = User(context, serve(plan), with_map=True), dw.load(plan)
    assert user.power_at((7.1, 3.1)) == pytest.approx(traced(start), abs=0.1)
    user.click((5, 3))
    assert user.power_at((7.1, 3.1)) == pytest.approx(traced(start, "middle"), abs=0.1)
    user.drag((2, 3), (9, 5))
    user.save()
    moved = dw.load(plan)
    assert moved.access_points[0].position == pytest.approx((9, 5, 2), abs=0.03)
    assert user.power_at((7.1, 3.1)) == pytest.approx(traced(moved, "middle"), abs=0.1)
    assert moved.doors == start.doors and moved.noise.fast_db == 2.5


def test_a_map_in_parts_adds_up_and_a_doubt_can_be_marked_as_checked(
    context, serve, plan, monkeypatch
):
    monkeypatch.setattr("doorwave.editor.live_map.ANSWER_SECONDS", 0)
    monkeypatch.setattr("doorwave.editor.live_map.cores", lambda: 1)
    plan.write_text(
        plan.read_text()
        + '[[access_points]]\nname = "east"\nposition = [9, 3, 2]\n'
        + '[[doubts]]\npoint = [5, 5]\nreason = "a shelf?"\n'
    )
    user = User(context, serve(plan), with_map=True)
    for ap, point in ("west", [3.1, 3.1]), ("east", [7.1, 3.1]):
        traced = dw.link_paths(dw.load(plan), ap, point).rss_dbm
        assert user.power_at(point) == pytest.approx(traced, abs=0.1)
    user.press("Next place to check (1 left)")
    assert "a shelf?" in user.page.locator("#panel").inner_text()
    user.press("Mark as checked")
    user.save()
    assert dw.load(plan).doubts == ()


def test_a_door_stays_on_its_wall_and_each_step_can_be_undone(context, serve, plan):
    user, start = User(context, serve(plan)), dw.load(plan)
    user.drag((5, 1), (6, 1.3))
    user.save()
    assert dw.load(plan).doors[0].points == ((6, 2.5), (6, 3.5))
    user.click((6, 1))
    user.page.keyboard.press("Delete")
    user.click((2, 6))
    user.page.keyboard.press("Delete")
    user.save()
    assert (len(dw.load(plan).wall_segments(0)), dw.load(plan).doors) == (3, ())
    for key in "zzzyz":
        user.page.keyboard.press(f"Control+{key}")
    assert user.page.locator("#message").is_hidden()  # it said "Saved"
    user.save()
    assert dw.load(plan) == start


def test_the_plan_moves_onto_a_survey(context, serve, plan):
    # The survey's frame is far away, turned by a right angle and mirrored: (x, y) -> (y, x).
    far = np.array([500_000, 4_000_000])
    survey = pd.DataFrame(far + np.array([[1, 1], [1, 9], [5, 1]]), columns=["x", "y"])
    survey.to_csv(plan.with_name("survey.csv"), index=False)
    user = User(context, serve(plan))

    def shown(row):
        return user.page.evaluate("import('./state.js').then(m => m.state.survey.shown())")[row]

    user.press("Survey")
    user.page.get_by_label("A table with x and y").set_input_files(plan.with_name("survey.csv"))
    user.press("Mirror the points")
    user.page.evaluate("import('./view.js').then(view => view.zoom(0.5, [5, 3]))")
    user.drag(shown(2), (1, 5))
    user.drag(shown(0), (1, 1))
    user.press("Move the plan to match")
    user.told("survey's coordinates")
    user.save()
    assert dw.load(plan).access_points[0].position[:2] - far == pytest.approx([3, 2], abs=0.1)


def test_work_outlives_the_server_and_names_stay_text(context, serve, plan):
    server = serve(plan)
    user = User(context, server, with_map=True)
    user.click((2, 3))
    user.page.get_by_label("Name").fill(MARKUP)
    user.page.keyboard.press("Tab")
    user.power_at((3, 3))
    server.shutdown()
    server.server_close()
    user.press("Save")
    user.told("The server has stopped")
    with user.page.expect_download() as download:
        user.press("Download")
    assert dw.Scenario.load(download.value.path()).ap_names == [MARKUP]
    user.page.close()

    user = User(context, serve(plan))
    user.told("restored")
    plan.write_text(plan.read_text().replace('"west"', '"theirs"'))
    user.press("Save")
    with user.page.expect_download() as download:
        user.press("Replace the file")
    user.told("Saved")
    assert dw.Scenario.load(download.value.path()).ap_names == ["theirs"]
    assert dw.load(plan).ap_names == [MARKUP]
    assert (user.page.title(), user.page.locator("img").count()) == ("plan.toml", 0)
