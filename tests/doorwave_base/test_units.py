import pytest

from doorwave_base.units import METRES_PER_UNIT, length_unit


@pytest.mark.parametrize(
    ("word", "metres"),
    [(" Meters", 1), ("MM", 0.001), ("centimetre", 0.01), ("inch", 0.0254), ("feet", 12 * 0.0254)],
)
def test_a_unit_is_known_by_symbol_or_name(word, metres):
    assert METRES_PER_UNIT[length_unit(word)] == pytest.approx(metres)


def test_other_words_are_no_unit():
    assert [length_unit(word) for word in ("", "px", "ms", "dbm")] == [None] * 4
