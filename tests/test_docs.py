"""The manual's examples run, its commands exist, and its links lead somewhere."""

import doctest
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
import typer

import doorwave as dw
from doorwave.cli import app
from simulator import Scenario

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.filterwarnings("ignore::doorwave_base.errors.InputWarning")
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs" / "samples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for code in blocks(page, "python"):
        exec(compile(code, page.name, "exec"), namespace)


@every_page
def test_commands_parse(page):
    commands = typer.main.get_command(app).commands
    text = "".join(blocks(page, "(?:sh|console|bash|shell)")).replace("\\\n", " ")
    for line in re.findall(r"^(?:\$ )?doorwave (\w.*)", text, re.M):
        name, *words = shlex.split(line, comments=True)
        known = {
            flag for option in commands[name].params for flag in option.opts + option.secondary_opts
        }
        assert {w.split("=")[0] for w in words if re.match("--?[a-z]", w)} <= known | {"--help"}


@every_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


def test_the_scenario_reference_is_up_to_date():
    page = ROOT / "docs" / "scenario.md"
    made = runpy.run_path(str(ROOT / "docs" / "make_scenario_page.py"))["page"]()
    assert page.read_text(encoding="utf-8") == made, "run docs/make_scenario_page.py"
    assert Scenario.from_toml(blocks(page, "toml")[0]).door_names == ["middle"]


def test_the_api_page_is_up_to_date():
    made = runpy.run_path(str(ROOT / "docs" / "make_api_page.py"))["page"]()
    assert (ROOT / "docs" / "api.md").read_text(encoding="utf-8") == made, "run make_api_page.py"


@pytest.mark.filterwarnings("ignore::doorwave_base.errors.InputWarning")
def test_the_docstrings_examples_run(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs" / "samples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    examples = "\n".join(blocks(ROOT / "docs" / "api.md", "pycon"))
    test = doctest.DocTestParser().get_doctest(examples, {"dw": dw}, "api.md", None, 0)
    failed, tried = doctest.DocTestRunner().run(test)
    assert tried and not failed
