import inspect
import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import doorwave as dw

ROOT = Path(__file__).parents[2]
SHOWN_IN_RELEASE_0_1_0 = {
    "doorwave.datasets": "open_dataset write_buildings write_dataset",
    "doorwave.report.comparison": "write_comparison",
    "doorwave.report.sweep": "write_sweep",
    "doorwave.run": "run",
    "doorwave.tables": "read_access_points read_scans scans_frame write_table",
    "localization": "JointLocalizer Localizer MFNB RSSDCS",
    "localization.evaluation": "scorer",
    "localization.methods": "make",
    "localization.papers.states": "TooManyStates",
    "scenarios": "load office",
    "scenarios.calibration": "calibrate_scans",
    "scenarios.comparison": "compare",
    "scenarios.papers": "study_mf_nb study_rssd_cs",
    "scenarios.placement": "place",
    "scenarios.prior": "plan_prior",
    "scenarios.scans": "to_scans",
    "scenarios.sweep": "sweep",
    "simulator": "Scenario generate trace",
    "simulator.calibration": "calibrate",
    "simulator.plan.importing": "import_plan",
}


def python(code, folder=ROOT):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-c", code]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_importing_loads_no_library():
    code = "import sys, doorwave; print({'numpy', 'pydantic', 'numba'} & set(sys.modules))"
    assert python(code).stdout == "set()\n"


@pytest.mark.parametrize("name", dw.__all__)
def test_a_name_is_its_home_s_own_and_explains_each_parameter(name):
    value = getattr(dw, name)
    assert getattr(import_module(value.__module__), name) is value
    assert value.__name__ == name and value.__doc__
    if inspect.isfunction(value):
        terms = " ".join(re.findall(r"^\S.*", inspect.getdoc(value).partition("-\n")[2], re.M))
        assert set(inspect.signature(value).parameters) <= set(re.findall(r"\w+", terms))


def test_the_names_are_listed_once():
    assert dir(dw) == sorted(dw.__all__)
    with pytest.raises(AttributeError):
        _ = dw.nothing


@pytest.mark.parametrize(("module", "names"), SHOWN_IN_RELEASE_0_1_0.items())
def test_imports_of_the_first_release_still_work(module, names):
    for name in names.split():
        value = getattr(import_module(module), name)
        assert getattr(dw, name, value) is value or name == "run"


@pytest.mark.parametrize("name", ["simulator", "scenarios", "localization"])
def test_a_user_s_script_that_hides_a_package_is_named(tmp_path, name):
    (tmp_path / f"{name}.py").touch()
    last_line = python("import doorwave", tmp_path).stderr.splitlines()[-1]
    assert last_line.endswith(f"{name}.py hides Doorwave's package '{name}'; rename it")


def test_a_guess_is_shown_at_the_user_s_own_line():
    ours = {"__name__": "simulator.part"}
    exec("from doorwave_base.errors import warn\ndef read(): warn('guessed')", ours)
    with pytest.warns(dw.InputWarning, match="guessed") as caught:
        ours["read"]()
    assert caught[0].filename == __file__
