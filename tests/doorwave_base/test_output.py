from pathlib import Path

import pytest

from doorwave import InputError
from doorwave_base.output import fresh_path, new_file, new_folder


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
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


def test_force_replaces_a_store_whole(tmp_path):
    write(tmp_path, {"results.csv": "old", "dataset.zarr/stale": "old"})
    ours = {"results.csv": "new", "dataset.zarr/chunk": "new"}
    with new_folder(tmp_path, force=True) as folder:
        write(folder, ours)
    assert contents(tmp_path) == ours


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
    with pytest.raises(OSError, match="notes is a file"), new(tmp_path / "notes/out"):
        pytest.fail("the work began")


def test_results_never_go_inside_a_data_set(tmp_path):
    write(tmp_path, {".zgroup": "{}"})
    with pytest.raises(FileExistsError, match="is a data set"), new_folder(tmp_path, force=True):
        pytest.fail("the work began")
