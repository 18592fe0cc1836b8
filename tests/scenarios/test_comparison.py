import numpy as np
import pytest

import scenarios
from doorwave_base.errors import InputWarning
from scenarios.comparison import compare, simulated_scans
from simulator import generate


def test_a_long_survey_is_thinned_over_its_whole_length_and_says_so():
    data = generate(scenarios.load("two-labs").replace(survey={"hours": 1}, test={"count": 2}))
    whole, _, silence = simulated_scans(data, 10**9)
    thin, _, (note,) = simulated_scans(data, whole.rss.size // 3)
    np.testing.assert_array_equal(thin.rss, whole.rss[::3])
    assert "150 of the 450 scans at each point" in note
    assert not silence
    with pytest.warns(InputWarning, match="150 of the 450 scans"):
        compare(data, ["wknn"], max_readings=whole.rss.size // 3, in_process=True)


def test_a_data_set_without_test_points_is_refused():
    with pytest.raises(ValueError, match="no test points"):
        simulated_scans(generate(scenarios.load("two-labs").replace(test={"count": 0})), 10**9)


def test_a_test_set_too_large_to_hold_is_refused():
    data = generate(scenarios.load("two-labs").replace(test={"seconds": 100_000, "rate_hz": 1}))
    with pytest.raises(ValueError, match="test set has 320,000,000 readings"):
        simulated_scans(data, 10**9)
