import re

import numpy as np
import pytest

import scenarios
from doorwave.report.doors import DoorsView
from doorwave.report.page import Section, write_page
from simulator import trace
from simulator.plan.floors import grid

SCREEN = {"width": 1100, "height": 1200}
DOOR = "</script><img src=x onerror=\"document.title='run'\">"
AP = "<b>'&amp;\"</b><!--"


class View:
    """The page, used as a reader would use it."""

    def __init__(self, browser, folder, scenario, spacing, **device):
        self.map = trace(scenario, grid(scenario, spacing))
        view = DoorsView(self.map, spacing, 0, len(scenario.access_points))
        write_page(folder, "title", [Section("Doors", [view])])
        self.page, self.faults = browser.new_page(viewport=SCREEN, **device), []
        self.page.on("pageerror", lambda error: self.faults.append(error))
        self.page.on("request", lambda r: r.url[:5] in ("file:", "data:") or self.faults.append(r))
        self.page.goto((folder / "report.html").as_uri())

    def click(self, role, name):
        self.page.get_by_role(role, name=name, exact=True).click()

    def picture(self):
        self.page.wait_for_selector("[aria-busy=false]")
        return self.page.locator("svg image").get_attribute("href")

    def pixel(self, point):
        """A point's place on the screen, by way of the walls' outline."""
        self.picture()
        x0, y0, x1, y1 = self.map.scenario.bounds
        box = self.page.locator(".walls").evaluate("e => e.getBoundingClientRect().toJSON()")
        x, y, _ = self.map.points[point]
        across, down = (x - x0) / (x1 - x0), (y1 - y) / (y1 - y0)
        return box["x"] + across * box["width"], box["y"] + down * box["height"]

    def readout(self):
        """Power, x and y."""
        self.picture()
        return list(map(float, re.findall(r"-?[\d.]+", self.page.locator("output").inner_text())))

    def read(self, point):
        self.page.mouse.move(*self.pixel(point))
        return self.readout()[0]


def test_clicks_change_the_map_and_names_stay_text(browser, tmp_path):
    table = scenarios.load("two-labs").model_dump(exclude_unset=True)
    table["doors"][0]["name"], table["access_points"][7]["name"] = DOOR, AP
    view = View(browser, tmp_path, scenarios.load("two-labs").replace(**table), 0.5)
    closed, opened = view.map.rss_array([[0, 0], [1, 0]])[:, :, 7]
    point = (opened - closed).argmax()
    pictures = [view.picture()]

    view.click("button", AP)
    assert view.read(point) == pytest.approx(closed[point], abs=0.4)
    pictures.append(view.picture())
    view.click("switch", DOOR)
    assert view.read(point) == pytest.approx(opened[point], abs=0.4)
    assert len({*pictures, view.picture()}) == 3
    view.page.get_by_role("switch", name=DOOR).press("Space")
    assert view.picture() == pictures[1]

    assert view.page.locator("[name=ap] option:checked").inner_text() == AP
    assert (view.page.title(), view.page.locator("img, b").count(), view.faults) == ("title", 0, [])


def test_seventy_doors_on_two_floors_far_from_the_origin(browser, tmp_path):
    office = scenarios.office(70, floors=2, access_points=3)
    table, far = office.model_dump(exclude_unset=True), np.array([500_000, 4_000_000, 0])
    for entry in (
        e for name in ("walls", "doors", "windows", "furniture", "stairs") for e in table[name]
    ):
        entry["points"] = (entry["points"] + far[:2]).tolist()
    for entry in table["access_points"]:
        entry["position"] = (entry["position"] + far).tolist()
    office = office.replace(**table)
    view = View(browser, tmp_path, office, 1.0)
    ap = int(office.ap_floors.argmax())
    view.page.select_option("[name=ap]", index=ap)
    view.click("button", "Open all")
    state = np.ones(70, bool)
    for door in range(69, 50, -2):
        view.click("switch", office.door_names[door])
        state[door] = False

    expected = view.map.rss_array(state)[0, :, ap].clip(min=-100)
    felt = abs(expected - view.map.rss_array(np.ones(70, bool))[0, :, ap].clip(min=-100))
    floor = office.floor_at(view.map.points[:, 2])
    assert felt.max() > 3
    for shown in 1, 0:
        view.page.select_option("[name=floor]", str(shown))
        for point in np.argsort(np.where(floor == shown, felt, -1))[-40::5]:
            assert view.read(point) == pytest.approx(expected[point], abs=0.4)
    assert (tmp_path / "report.html").stat().st_size < 1_000_000
    assert not view.faults


def test_the_readout_follows_touch_keys_and_doors_and_back_keeps_the_menus_true(browser, tmp_path):
    labs = scenarios.load("two-labs")
    swinging = [door.model_dump(exclude_unset=True) | {"swing": "left"} for door in labs.doors]
    view = View(browser, tmp_path, labs.replace(doors=swinging), 0.5, has_touch=True)
    closed, opened = view.map.rss_array([[0, 0], [1, 0]])[:, :, 0]
    marks = [ap.position[:2] for ap in labs.access_points] + [d.points[0] for d in labs.doors]
    clear = np.linalg.norm(view.map.points[:, None, :2] - marks, axis=2).min(axis=1) > 1.5
    point = (clear * abs(opened - closed)).argmax()
    assert abs(opened - closed)[point] > 2
    x, y, _ = view.map.points[point]
    view.page.touchscreen.tap(*view.pixel(point))
    assert view.readout() == pytest.approx([closed[point], x, y], abs=0.4)
    leaf = view.page.locator(".leaves").first
    assert leaf.evaluate("e => e.getBoundingClientRect().height") == 0
    view.page.get_by_role("switch", name="lab-a").locator("circle").tap(force=True)
    assert view.readout() == pytest.approx([opened[point], x, y], abs=0.4)
    assert leaf.evaluate("e => e.getBoundingClientRect().height") > 20
    view.page.locator("svg").press("ArrowRight")
    assert view.readout()[1:] == pytest.approx([x + 0.5, y], abs=0.11)

    view.page.select_option("[name=ap]", "ap7")
    view.page.goto("data:text/plain,elsewhere")
    view.page.go_back()
    view.picture()
    on_the_map = view.page.locator(".ap[aria-pressed=true]").get_attribute("aria-label")
    assert view.page.input_value("[name=ap]") == on_the_map
