import numpy as np
import pytest
from matplotlib.transforms import Bbox

import doorwave as dw
from doorwave.figures.building import campaign, shown_map
from doorwave.figures.plan import door_state_suffix, draw_radio_map, paths_figure
from doorwave.figures.showcase import showcase
from doorwave.figures.style import new_figure


def test_titles_and_legends_lie_within_their_figures():
    labs = dw.load("two-labs").replace(survey={"hours": 0.01, "spacing": 4}, test={"count": 2})
    data = dw.generate(labs)
    show = showcase(labs, data["survey"].to_dataset())
    office = dw.load("office")
    for figure in (
        campaign(labs, data, 0),
        shown_map(show, (-90, -20), doors_open=True),
        paths_figure(office, 0, [], office.door_state(), "title"),
    ):
        figure.draw_without_rendering()
        whole = Bbox.union([figure.get_tightbbox(), figure.bbox_inches])
        assert whole.extents == pytest.approx(figure.bbox_inches.extents, abs=0.01)


@pytest.mark.parametrize(
    ("opened", "text"),
    [
        (0, "all doors closed"),
        (1, "open doors: n1"),
        (5, "5 of 16 doors open"),
        (16, "all doors open"),
    ],
)
def test_a_title_says_which_doors_are_open(opened, text):
    office = dw.load("office")
    names = sorted(office.door_names)[:opened]
    assert door_state_suffix(office, office.door_state(names)) == f", {text}"


def test_points_off_any_grid_are_drawn_as_dots():
    points = np.random.default_rng(0).uniform(1, 2.5, (30, 3))
    ax = new_figure().subplots()
    dots = draw_radio_map(ax, dw.trace(dw.load("two-labs"), points), np.arange(30))
    np.testing.assert_allclose(dots.get_offsets(), points[:, :2])
