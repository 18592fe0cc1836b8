import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from doorwave.locating import locate
from doorwave.tables import read_scans
from localization import JointLocalizer, methods

DATA = Path(__file__).parents[2] / "data"


@pytest.fixture
def saved(fitted, tmp_path):
    fitted.save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


def rewrite(path, **changes):
    with np.load(path, allow_pickle=False) as archive:
        arrays = dict(archive)
    np.savez(path, **arrays | {name: change(arrays[name]) for name, change in changes.items()})


def test_a_loaded_model_answers_the_same(saved, fitted, test):
    loaded = JointLocalizer.load(saved)
    reordered = test.heard_by(test.access_points[::-1])
    np.testing.assert_equal(
        asdict(methods.locate(loaded, reordered)), asdict(methods.locate(fitted, test))
    )
    assert loaded.get_params() == fitted.get_params()


def test_every_parameter_and_the_column_names_are_kept(site, survey, test, tmp_path):
    parameters = {"speed": np.float32(0.5), "adapt": False, "without": "holdout"}
    model = JointLocalizer(site.prior(), **parameters)
    model.fit(pd.DataFrame(survey.rss, columns=survey.access_points), survey.xy)
    model.save(tmp_path / "model.npz")
    loaded = JointLocalizer.load(tmp_path / "model.npz")
    assert parameters.items() <= loaded.get_params().items()
    np.testing.assert_array_equal(loaded.prior.rss, model.prior.rss)
    assert (loaded.prior.effects != model.prior.effects).nnz == 0
    frame = pd.DataFrame(test.rss, columns=test.access_points)
    with pytest.raises(ValueError, match="feature names"):
        loaded.predict(frame.iloc[:, ::-1])
    table = locate(tmp_path / "model.npz", test.heard_by(test.access_points[::-1]))
    np.testing.assert_array_equal(table[["x", "y"]], model.locate(frame, burst=test.burst).xy)


def test_a_saved_model_changes_only_the_parameters_that_are_named(site, saved, fitted, test):
    table = locate(saved, test, "joint:without=pooling")
    np.testing.assert_array_equal(table[["x", "y"]], fitted.locate(test.rss, burst=test.burst).xy)
    with pytest.raises(ValueError, match="already fitted"):
        locate(saved, test, "joint:without=zones")
    with pytest.raises(ValueError, match="already fitted"):
        locate(saved, test, JointLocalizer(site.prior()))


def test_a_file_is_not_replaced_unasked(saved, fitted):
    with pytest.raises(FileExistsError):
        fitted.save(saved)
    fitted.save(saved, force=True)


def test_another_version_is_named(saved):
    rewrite(saved, header=lambda text: json.dumps(json.loads(text.item()) | {"format_version": 9}))
    with pytest.raises(ValueError, match="version 2, not 9"):
        JointLocalizer.load(saved)


@pytest.mark.parametrize(
    "change",
    [
        {"link": lambda link: link + 8},
        {"first_slot": lambda first: first[:-1]},
        {"variance": lambda variance: variance[:, 1:]},
        {"level": lambda level: level * np.nan},
        {"origin": lambda origin: origin.astype(object)},
        {"header": lambda _: "[]"},
    ],
)
def test_arrays_that_do_not_fit_never_reach_the_kernel(saved, change):
    rewrite(saved, **change)
    with pytest.raises(ValueError, match="damaged"):
        JointLocalizer.load(saved)


@pytest.mark.parametrize("keep", [0, 10, 5000, -30])
def test_a_cut_file_is_refused(saved, keep):
    saved.write_bytes(saved.read_bytes()[:keep])
    with pytest.raises(ValueError, match=r"model\.npz: not a saved"):
        JointLocalizer.load(saved)


@pytest.mark.parametrize("name", ["survey-only", "with-plan"])
def test_a_model_saved_by_release_0_1_0_gives_that_releases_answers(name):
    expected = pd.read_csv(DATA / "joint-format-1" / f"{name}.csv")
    scans = read_scans(DATA / "two-labs-world-scans.csv.gz")
    model = JointLocalizer.load(DATA / "joint-format-1" / f"{name}.npz")
    estimate = methods.locate(model, scans.take(slice(11 * len(expected))))
    np.testing.assert_allclose(estimate.xy, expected[["x", "y"]], atol=0.03)
    np.testing.assert_allclose(estimate.radius, expected["radius"], atol=0.05)
    np.testing.assert_allclose(estimate.gain_db, expected["gain_db"], atol=0.02)
    np.testing.assert_allclose(estimate.door_probability, expected.filter(like="door:"), atol=0.01)


def test_a_model_of_release_0_1_0_answers_the_same_once_it_is_saved_again(tmp_path):
    scans = read_scans(DATA / "two-labs-world-scans.csv.gz").take(slice(200))
    model = JointLocalizer.load(DATA / "joint-format-1" / "survey-only.npz")
    model.save(tmp_path / "again.npz")
    again = JointLocalizer.load(tmp_path / "again.npz")
    np.testing.assert_equal(*(asdict(methods.locate(each, scans)) for each in (model, again)))


def test_a_model_in_place_of_the_scans_is_named(saved, survey):
    with pytest.raises(ValueError, match="is a saved model; give it first"):
        locate(survey, saved)
