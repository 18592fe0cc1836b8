import io
import signal
import subprocess
import sys

import pytest
import typer

from doorwave import cli
from doorwave.commands.flags import with_flags
from doorwave_base.errors import warn


def test_help_imports_nothing_heavy():
    code = "import sys, doorwave.cli; print({'numpy', 'pydantic', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def failure(monkeypatch, *arguments):
    monkeypatch.delenv("DOORWAVE_DEBUG", raising=False)
    monkeypatch.setattr(sys, "argv", ["doorwave", *map(str, arguments)])
    with pytest.raises(SystemExit) as stop:
        cli.main()
    return stop.value.code


def test_a_fault_in_the_input_is_one_message(monkeypatch, tmp_path):
    (tmp_path / "s.toml").write_text("nmae = 1")
    message = failure(monkeypatch, "map", tmp_path / "s.toml", "-o", tmp_path / "a.csv")
    assert message == f"error: {tmp_path / 's.toml'}: unknown key 'nmae'; did you mean 'name'?"


def test_a_missing_extra_gives_the_command_that_installs_it():
    error = ModuleNotFoundError(name="ezdxf.recover")
    assert 'pip install ".[plans]"' in cli._message(error)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without notice")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_command_leaves_nothing(monkeypatch, capsys, tmp_path, number):
    monkeypatch.setattr(
        "simulator.propagation.sionna._write_scene", lambda *_: signal.raise_signal(number)
    )
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # ignored in background
    try:
        assert failure(monkeypatch, "export", "two-labs", "-o", tmp_path / "scene") == 130
    finally:
        signal.signal(signal.SIGINT, previous)
    assert not list(tmp_path.iterdir())
    assert "Stopped." in capsys.readouterr().err


def test_a_name_that_the_terminal_cannot_show_is_spelt_out(monkeypatch, tmp_path):
    text = '[[access_points]]\nname = "東"\nposition = [0, 0, 2]'
    (tmp_path / "s.toml").write_text(text, encoding="utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert not failure(monkeypatch, "paths", tmp_path / "s.toml", "--ap", "東", "--at", "3,4")
    assert sys.stdout.buffer.getvalue().startswith(rb"\u6771 to (3, 4, 1.5)")


def test_a_run_in_which_no_method_finished_fails(monkeypatch, tmp_path):
    text = '[[access_points]]\nname = "a"\nposition = [0, 0, 2]\n[survey]\nhours = 0.01'
    (tmp_path / "s.toml").write_text(text)
    method = "sklearn.linear_model:Ridge:alpha=-1"
    message = failure(monkeypatch, "run", tmp_path / "s.toml", "-m", method, "-o", tmp_path)
    assert message == "error: no method finished"


def test_our_own_bug_is_shown_as_one(monkeypatch, tmp_path):
    monkeypatch.setattr("simulator.propagation.sionna._write_scene", lambda *_: int("a"))
    with pytest.raises(ValueError, match="bug in Doorwave"):
        failure(monkeypatch, "export", "two-labs", "-o", tmp_path)


def test_a_notice_is_one_line_that_names_the_flag(monkeypatch, tmp_path, capsys):
    def export(*_):
        for _ in range(2):
            warn("try `force=True`")

    monkeypatch.setattr("simulator.propagation.sionna._write_scene", export)
    assert not failure(monkeypatch, "export", "two-labs", "-o", tmp_path)
    assert capsys.readouterr().err.count("note: try --force\n") == 1


@pytest.mark.parametrize(
    ("command", "python", "flags"),
    [
        ("locate", "`force=True`", "--force"),
        ("locate", "`not_heard=[-95, 100]`", "--not-heard -95 --not-heard 100"),
        ("locate", "`columns={'x': 'East m'}`", "--column 'x=East m'"),
        ("locate", "`sheet`", "--sheet"),
        ("locate", "`sheet=NAME`", "--sheet NAME"),
        ("import", "`gap_doors=False`", "--no-gap-doors"),
        ("import", "`shift=(1, 2.5)`", "--shift 1,2.5"),
        ("import", "`thickness`", "`thickness`"),
    ],
)
def test_a_parameter_is_shown_as_the_command_s_flag(command, python, flags):
    options = typer.main.get_command(cli.app).commands[command].params
    assert with_flags(f"give {python}.", options) == f"give {flags}."


def test_a_run_too_large_to_compare_is_refused_before_it_is_simulated(monkeypatch, tmp_path):
    text = '[[access_points]]\nname = "a"\nposition = [0, 0, 2]\n[test]\nseconds = 1e7'
    (tmp_path / "s.toml").write_text(text)
    message = failure(monkeypatch, "run", tmp_path / "s.toml", "-o", tmp_path / "out")
    assert "[test] would give each method at least 400,000,000 readings" in message
    assert not (tmp_path / "out").exists()
