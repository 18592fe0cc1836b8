from itertools import combinations

from matplotlib.figure import Figure

from doorwave.figures.names import write_name


def test_names_at_one_place_move_apart():
    ax = Figure().subplots()
    write_name(ax, "door", (0.5, 0.52), "below", "red")
    write_name(ax, "access point", (0.5, 0.46), "above", "black")
    write_name(ax, "alone", (0.1, 0.1), "above", "black")
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert [text.get_va() for text in ax.texts] == ["top", "top", "bottom"]
