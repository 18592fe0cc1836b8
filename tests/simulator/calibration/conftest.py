import numpy as np
import pytest

from scenarios.scans import to_scans
from simulator import Scenario, generate
from simulator.calibration import calibrate
from simulator.calibration.fitting import Options, fit_survey
from simulator.scenario.migration import FORMAT_1_DEFAULTS

POSITIONS = [[2, 2], [9, 3], [16, 1.5], [3, 10], [10, 8], [17, 10.5]]


@pytest.fixture(scope="session")
def building():
    """Makes six rooms: two brick cross walls, and a plasterboard spine with two doors."""

    def make(brick=None, board=None, door=None, powers=(20,) * 6, **tables):
        outline = [[0, 0], [18, 0], [18, 12], [0, 12], [0, 0]]
        walls = [{"material": "concrete", "points": outline}]
        walls += [
            {"material": "brick", "loss_db": brick, "points": [[x, 0], [x, 12]]} for x in (6, 12)
        ]
        walls += [{"material": "plasterboard", "loss_db": board, "points": [[0, 6], [18, 6]]}]
        doors = [
            {"name": name, "material": "wood", "loss_db": door, "points": [[x, 6], [x + 1.5, 6]]}
            for name, x in (("west", 2), ("east", 14))
        ]
        aps = [
            {"name": f"ap{number}", "position": [*xy, 2.5], "power_dbm": power}
            for number, (xy, power) in enumerate(zip(POSITIONS, powers, strict=True))
        ]
        plan = Scenario(walls=walls, doors=doors, access_points=aps, floor={"material": "concrete"})
        campaign = {"hours": 8, "rate_hz": 1 / 240, "spacing": 1.5}
        noise = FORMAT_1_DEFAULTS["noise"] | {"shadowing_db": 0}  # quiet, for narrow tolerances
        return plan.replace(survey=campaign, noise=noise).replace(**tables)

    return make


@pytest.fixture(scope="session")
def survey_of():
    return lambda scenario, seed=0: to_scans(generate(scenario, seed))


@pytest.fixture(scope="session")
def fit():
    return lambda plan, survey, **options: calibrate(plan, survey, workers=1, **options)


@pytest.fixture(scope="session")
def fit_in_place():
    """Without the search for wrong positions and the simulated scans, which take most time."""
    options = Options(can_align=False, can_move=False)
    return lambda plan, survey, **changes: (
        fit_survey(plan, survey, options._replace(**changes), 1, None).calibration
    )


@pytest.fixture(scope="session")
def powers():
    return lambda scenario: np.array([ap.power_dbm for ap in scenario.access_points])
