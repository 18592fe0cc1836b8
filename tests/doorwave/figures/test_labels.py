import numpy as np
import pytest
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from rich.cells import cell_len

import doorwave as dw
from doorwave.figures import labels
from doorwave.figures.style import new_figure, save_picture


@pytest.mark.parametrize("seed", range(20))
def test_a_long_name_is_wrapped_and_keeps_every_letter(seed):
    name = "".join(np.random.default_rng(seed).choice(list("abcdefgh门室.:_"), 50))
    lines = labels.wrapped(name, 18).split("\n")
    assert "".join(lines) == name
    assert max(map(cell_len, lines)) <= 18 + labels.SPILL


def test_names_of_absurd_length_still_differ_by_their_ends():
    first, second = (labels.wrapped("word " * 200 + end, 18) for end in "12")
    assert first != second
    assert labels.line_count([first]) == labels.MAX_LINES


@pytest.mark.parametrize("is_installed", [True, False])
def test_a_letter_that_the_usual_font_lacks_is_taken_from_another(
    is_installed, monkeypatch, tmp_path
):
    spare = FT2Font(font_manager.findfont("STIXGeneral"))  # it ships with Matplotlib
    monkeypatch.setattr(labels, "_installed_fonts", lambda: [spare] * is_installed)
    figure = new_figure()
    figure.suptitle("\N{HIRAGANA LETTER NO}")
    if is_installed:
        save_picture(figure, tmp_path / "a.pdf")
    else:
        with pytest.warns(dw.InputWarning, match="no installed font"):
            save_picture(figure, tmp_path / "a.pdf")
    assert (b"STIXGeneral" in (tmp_path / "a.pdf").read_bytes()) == is_installed
