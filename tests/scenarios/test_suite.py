"""The standard benchmark, in buildings small enough for a test."""

import zlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import gmean
from sklearn.dummy import DummyRegressor
from typer.testing import CliRunner

import doorwave as dw
from doorwave.cli import app
from scenarios.suite import tracks
from scenarios.suite.running import simulate
from scenarios.suite.tracks import TRACKS, quiet_building

FULL_SIZE = tracks.ROOMS, tracks.TEST_POINTS
SAMPLES = "docs/samples/survey.csv", "docs/samples/test.csv"


def test_the_suite_changes_only_with_its_version(monkeypatch):
    monkeypatch.setattr(tracks, "ROOMS", FULL_SIZE[0])
    monkeypatch.setattr(tracks, "TEST_POINTS", FULL_SIZE[1])
    texts = []
    for building in range(len(tracks.ROOMS)):
        quiet = quiet_building(building)
        texts += [track.vary(quiet, building).to_toml() for track in TRACKS.values()]
        texts += [repr(table) for table in (quiet.noise, quiet.population, quiet.door_timing)]
    assert (tracks.SUITE_VERSION, zlib.crc32("".join(texts).encode())) == (1, 1616452487)


@pytest.fixture(scope="module")
def small():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tracks, "ROOMS", (4, 4))
        patch.setattr(tracks, "TEST_POINTS", 20)
        yield


class Told(dw.MFNB):
    uses_other_scans = True


@pytest.fixture(scope="module")
def result(small):
    methods = {"guess": DummyRegressor(), "told": Told(), "knn": "knn"}
    return dw.bench(methods, reference="wknn", in_process=True)


def test_every_method_has_a_row_on_each_of_the_eleven_tracks(result):
    table = result.summary().pivot(index="method", columns="track", values="mean_error_m")
    assert table.shape == (4, 11)
    assert (table.loc["guess"] > table.loc["wknn"]).all()
    assert result.summary().query("track == 'floors'")["floor_hit_rate"].between(0.2, 1).all()
    assert set(result.tracks["three-months"].errors["day"]) == {90}
    assert set(result.over_time.errors["day"]) == set(tracks.AGEING_DAYS)


def test_the_ranking_is_by_the_geometric_mean_and_leaves_out_marked_rows(result):
    overall = result.overall().set_index("method")
    expected = result.summary().groupby("method")["mean_error_m"].agg(gmean)
    assert overall["overall_error_m"].to_dict() == pytest.approx(expected.to_dict())
    assert overall["ratio"].to_dict() == pytest.approx((expected / expected["wknn"]).to_dict())
    assert overall["rank"].dropna().tolist() == [1, 2, 3]
    assert pd.isna(overall.loc["told", "rank"])
    assert overall["overall_error_m"].between(overall["low_m"], overall["high_m"]).all()


def test_tracks_that_repeat_each_other_do_not_narrow_the_interval(result):
    quiet = result.tracks["quiet"]
    repeated = replace(result, tracks=dict.fromkeys(["quiet", "crowds", "devices"], quiet))
    interval = repeated.overall().set_index("method").loc["wknn", ["low_m", "high_m"]]
    alone = quiet.summary().set_index("method").loc["wknn", ["low_m", "high_m"]]
    assert np.ptp(interval.array) == pytest.approx(np.ptp(alone.array), rel=0.1)


def test_a_track_gives_the_same_errors_alone_as_among_the_others(result):
    alone = dw.bench(["wknn"], tracks=["devices"], in_process=True).summary().iloc[0]
    (among,) = result.summary().query("track == 'devices' and method == 'wknn'")["mean_error_m"]
    assert alone["mean_error_m"] == among


def test_each_track_changes_what_it_says_at_the_same_test_points(small):
    truths = {name: truth for each in simulate(list(TRACKS), 0) for name, truth in each.items()}
    quiet = truths["quiet"]
    for name in set(TRACKS) - {"quiet", "floors", "walks"}:
        np.testing.assert_array_equal(truths[name].test.xy[:20], quiet.test.xy)
    assert quiet.survey.door_open is None and truths["doors"].survey.door_open.std() > 0.3
    assert len(set(truths["crowdsourced"].survey.device)) > 20
    assert len(truths["sparse"].survey) < len(quiet.survey) / 3
    lost = np.isnan(truths["access-points"].test.rss).all(axis=0)
    assert (lost & np.isfinite(quiet.test.rss).any(axis=0)).any()
    for name in "crowds", "drops":
        assert np.nanmean(truths[name].test.rss - quiet.test.rss) < 0


def test_a_method_that_fails_in_one_building_has_no_figure_and_no_rank(result, tmp_path):
    quiet = result.tracks["quiet"]
    runs, errors = quiet.runs.copy(), quiet.errors.query("method != 'wknn' or seed == 0")
    runs.loc[(runs["method"] == "wknn") & (runs["seed"] == 1), "status"] = "failed"
    broken = replace(
        result, tracks=result.tracks | {"quiet": replace(quiet, runs=runs, errors=errors)}
    )
    assert "wknn" not in broken.overall()["method"].array
    dw.write_report(broken, tmp_path)
    table = pd.read_csv(tmp_path / "results.csv", index_col=["track", "method"])
    assert table["mean_error_m"].isna().to_numpy().nonzero()[0].tolist() == [3]
    assert "failed" in (tmp_path / "tables" / "errors.tex").read_text()
    for name in "ranking", "breakdown", "error-over-time":  # 3.5 inches
        assert 'width="252pt"' in (tmp_path / "figures" / f"{name}.svg").read_text()


def test_your_own_track_scores_as_compare_does(tmp_path, pytestconfig):
    survey, test = (str(pytestconfig.rootpath / name) for name in SAMPLES)
    options = ["--track", "none", "--survey", survey, "--test", test, "-o", str(tmp_path)]
    options += ["-m", "knn", "--reference", "horus", "--in-process"]
    assert CliRunner().invoke(app, ["bench", *options], catch_exceptions=False).exit_code == 0
    table = pd.read_csv(tmp_path / "results.csv")
    pair = dw.read_scans(survey), dw.read_scans(test)
    knn, horus = dw.compare(pair, ["knn", "horus"], in_process=True).summary()["mean_error_m"]
    assert table["track"].tolist() == ["test.csv"] * 2
    assert table["mean_error_m"].tolist() == pytest.approx([knn, horus])
    assert table["difference_m"][0] == pytest.approx(knn - horus)


def test_a_report_is_written_when_nothing_finished(small, tmp_path):
    class OneAnswer(dw.MFNB):
        def locate_bursts(self, scans):
            return dw.Estimate(np.zeros((1, 2)))

    failed = dw.bench([OneAnswer()], tracks=["quiet", "three-months"], in_process=True)
    dw.write_report(failed, tmp_path)
    assert set(pd.read_csv(tmp_path / "results.csv")["status"]) == {"failed"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tracks": ["quite"]}, "did you mean 'quiet'"),
        ({"tracks": []}, "no tracks"),
        ({"reference": "wkn"}, "unknown method"),
        ({"own_tracks": {"quiet": None}}, "another name"),
        ({"own_tracks": {"site": SAMPLES}}, "read_scans"),
    ],
)
def test_mistakes_are_refused_before_any_work(options, message):
    with pytest.raises(dw.InputError, match=message):
        dw.bench(["wknn"], **options)
