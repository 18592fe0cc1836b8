import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from doorwave import InputError
from doorwave_base.output import fresh_path, new_file, new_files, new_folder


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name[0] != ".")
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_a_file_is_whole_or_untouched(tmp_path):
    write(tmp_path, {"a.csv": "old"})
    with pytest.raises(FileExistsError, match="force=True"), new_file(tmp_path / "a.csv"):
        pytest.fail("the work began")
    with pytest.raises(KeyboardInterrupt), new_file(tmp_path / "a.csv", force=True) as path:
        path.write_text("half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"a.csv": "old"}


def test_an_interrupted_folder_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), new_folder(tmp_path / "out") as folder:
        write(folder, {"results.csv": "half"})
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_earlier_results_are_refused_before_the_work(tmp_path):
    write(tmp_path, {"report.html": "old"})
    with pytest.raises(FileExistsError, match=r"report\.html"), new_folder(tmp_path):
        pytest.fail("the work began")


@pytest.mark.parametrize("force", [False, True])
def test_other_files_are_left_alone(tmp_path, force):
    theirs = {"notes.txt": "mine", "figures/photo.png": "mine"}
    ours = {"results.csv": "new", "figures/cdf.svg": "new"}
    write(tmp_path, theirs)
    with new_folder(tmp_path, force) as folder:
        write(folder, ours)
    assert contents(tmp_path) == theirs | ours


def job(folder, files, **options):
    with new_folder(folder, **options) as scratch:
        write(scratch, files)


def test_force_replaces_an_earlier_job_whole_and_nothing_else(tmp_path):
    old = dict.fromkeys(["results.csv", "errors.csv", "dataset.zarr/stale", "tables/a.csv"], "old")
    job(tmp_path, old)
    write(tmp_path, {"notes.txt": "mine"})
    new = {"results.csv": "new", "dataset.zarr/chunk": "new"}
    with pytest.raises(FileExistsError, match="force=True"):
        job(tmp_path, new)
    job(tmp_path, new, force=True)
    assert contents(tmp_path) == new | {"notes.txt": "mine"}
    assert not (tmp_path / "tables").exists()


@pytest.mark.parametrize("mine", ["results.csv", "dataset.zarr/README", "dataset.zarr/chunk"])
def test_force_keeps_what_the_user_added_or_changed(tmp_path, mine):
    ours = {"results.csv": "ours", "dataset.zarr/chunk": "ours"}
    job(tmp_path, ours)
    write(tmp_path, {mine: "mine"})
    with pytest.raises(FileExistsError, match=f"{Path(mine).name} exists, and is not as"):
        job(tmp_path, ours, force=True, names=["results.csv", "dataset.zarr"])
    assert contents(tmp_path) == ours | {mine: "mine"}


def test_an_earlier_file_that_is_this_job_s_input_stays(tmp_path):
    job(tmp_path, {"results.csv": "old", "dataset.zarr/chunk": "old"})
    job(tmp_path, {"results.csv": "new"}, force=True, inputs=[tmp_path / "dataset.zarr"])
    assert contents(tmp_path) == {"results.csv": "new", "dataset.zarr/chunk": "old"}
    with pytest.raises(InputError, match="is an input too"):
        job(tmp_path, {"results.csv": "newer"}, force=True, inputs=[tmp_path / "results.csv"])


def test_a_workbook_is_an_input_when_one_of_its_sheets_is(tmp_path):
    write(tmp_path, {"book.xlsx": "mine"})
    book = tmp_path / "book.xlsx"
    with pytest.raises(InputError, match="input too"), new_file(book, True, inputs=[f"{book}#a"]):
        pytest.fail("the work began")


def test_a_copied_folder_is_still_known_as_ours(tmp_path):
    job(tmp_path / "a", {"results.csv": "old"})
    shutil.copytree(tmp_path / "a", tmp_path / "b", copy_function=shutil.copy)
    job(tmp_path / "b", {"results.csv": "new"}, force=True)
    assert contents(tmp_path) == {"a/results.csv": "old", "b/results.csv": "new"}


def test_companions_go_with_their_file(tmp_path):
    def tables(text, *companions):
        with new_files(tmp_path / "s.csv", companions, force=True) as scratch:
            write(scratch, dict.fromkeys(["s.csv", *companions], text))

    tables("old", "s-test.csv")
    tables("new")
    assert [path.name for path in tmp_path.iterdir()] == ["s.csv"]
    write(tmp_path, {"s-test.csv": "mine"})
    with pytest.raises(FileExistsError, match=r"s-test\.csv exists, and is not as"):
        tables("newer", "s-test.csv")
    assert contents(tmp_path) == {"s.csv": "new", "s-test.csv": "mine"}


@pytest.mark.parametrize("new", [new_file, new_folder])
def test_a_second_job_is_told_and_does_no_harm(tmp_path, new):
    with new(tmp_path / "out") as scratch:
        (scratch / "a" if new is new_folder else scratch).write_text("first")
        with pytest.raises(InputError, match="another job is writing"), new(tmp_path / "out", True):
            pytest.fail("the work began")
    assert list(contents(tmp_path).values()) == ["first"]


def test_what_a_killed_job_left_is_cleared_by_the_next(tmp_path):
    code = "import os, sys; from doorwave_base.output import new_file\n"
    code += "with new_file(sys.argv[1]) as path: path.write_text('half'); os._exit(9)"
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "a.csv"]).returncode == 9
    with new_file(tmp_path / "a.csv") as path:
        path.write_text("whole")
    assert contents(tmp_path) == {"a.csv": "whole"}


def test_a_late_clash_loses_neither_side(tmp_path):
    write(tmp_path, {"figures/cdf.svg": "mine"})
    with pytest.raises(FileExistsError, match="new-results"), new_folder(tmp_path) as folder:
        write(folder, {"figures/cdf.svg": "new"})
    assert contents(tmp_path) == {"figures/cdf.svg": "mine", "new-results/figures/cdf.svg": "new"}


def test_a_file_is_no_folder(tmp_path):
    write(tmp_path, {"out": "mine"})
    with pytest.raises(InputError), new_folder(tmp_path / "out", force=True):
        pytest.fail("the work began")


def test_fresh_names_count_up(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for expected in ("run", "run-2", "run-3"):
        assert fresh_path("run") == Path(expected)
        Path(expected).mkdir()


@pytest.mark.parametrize("new", [new_file, new_folder])
def test_a_failure_takes_back_the_folders_that_it_made(tmp_path, new):
    (tmp_path / "mine").mkdir()
    with pytest.raises(KeyboardInterrupt), new(tmp_path / "mine/a/b/c"):
        raise KeyboardInterrupt
    assert list(tmp_path.rglob("*")) == [tmp_path / "mine"]


@pytest.mark.parametrize("new", [new_file, new_folder])
def test_a_file_on_the_way_is_named(tmp_path, new):
    write(tmp_path, {"notes": "text"})
    with pytest.raises(InputError, match="notes is a file"), new(tmp_path / "notes/out"):
        pytest.fail("the work began")


def test_results_never_go_inside_a_data_set(tmp_path):
    write(tmp_path, {".zgroup": "{}"})
    with pytest.raises(FileExistsError, match="is a data set"), new_folder(tmp_path, force=True):
        pytest.fail("the work began")
