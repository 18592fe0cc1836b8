import pytest
from matplotlib.transforms import Bbox

import doorwave as dw
from doorwave.figures.building import campaign, shown_map
from doorwave.figures.plan import door_state_suffix
from doorwave.figures.showcase import showcase


def test_titles_and_legends_lie_within_their_figures():
    labs = dw.load("two-labs").replace(survey={"hours": 0.01, "spacing": 4}, test={"count": 2})
    data = dw.generate(labs)
    show = showcase(labs, data["survey"].to_dataset())
    for figure in campaign(labs, data, 0), shown_map(show, (-90, -20), doors_open=True):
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
