"""Tables that could mislead, through the commands: the right answer, and what was read."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from doorwave import InputError
from doorwave.cli import app

SAMPLES = Path(__file__).parents[2] / "data" / "scan-tables"


@pytest.fixture
def locate(tmp_path):
    def run(survey, scans, *options, method="wknn"):
        tables = [str(SAMPLES / name) + ".csv.gz" * ("." not in name) for name in (survey, scans)]
        output = tmp_path / "located.csv"
        arguments = ["locate", *tables, "-m", method, "-o", str(output), "--force", *options]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return pd.read_csv(output), result.stderr

    return run


def mean_error(located, truth):
    truth = pd.read_csv(SAMPLES / f"{truth}.csv.gz")
    return np.hypot(located.x - truth.x, located.y - truth.y).mean()


@pytest.mark.parametrize(
    ("table", "options", "said"),
    [
        ("access-point-named-tx/t", [], "30 scans of 4 access points"),
        ("rtt-read-as-rssi/t", [], "left out 'ap1 RTT(mm)'"),
        ("rtt-beside-rss/t", [], "30 scans of 3 access points"),
        ("times-with-and-without-seconds/t", [], "All 3 access points match"),
        (
            "headerless-with-100/rss",
            [],
            "18 access points, over 10.0 x 8.0 m; not-heard marker: 100",
        ),
        ("unsigned-rssi/t", ["--rss-unit", "unsigned"], "30 scans of 3 access points"),
        ("signal-in-percent/t", ["--rss-unit", "percent"], "30 scans of 3 access points"),
        ("pixel-coordinates/t", ["--xy-scale", str(1 / 14)], "over 10.0 x 8.0 m"),
        ("excel-cells/merged-device.xlsx", [], "8 scans of 2 access points"),
    ],
)
def test_a_command_says_what_it_read(locate, table, options, said):
    assert said in locate(table, table, *options)[1]


@pytest.mark.parametrize(
    ("table", "remedy"),
    [
        ("redacted-bssid/t", "'<redacted>' is no address"),
        ("unsigned-rssi/t", "--rss-unit unsigned"),
        ("signal-in-percent/t", "--rss-unit percent"),
        ("degrees-as-xy/survey", "--column longitude=X --column latitude=Y"),
        ("excel-cells/uncached-formulas.xlsx", "no stored value.*--ignore ap2"),
    ],
)
def test_a_refusal_names_the_commands_own_flag(locate, table, remedy):
    with pytest.raises(InputError, match=remedy):
        locate(table, table)


@pytest.mark.parametrize(
    "case", ["unmatched-access-points", "long-form-scan-id-and-timestamps", "ssid-taken-for-bssid"]
)
def test_other_spellings_and_layouts_give_the_same_positions(locate, case):
    located, said = locate("unmatched-access-points/survey", f"{case}/scans")
    assert "100 scans of 10 access points" in said and "All 10 access points match" in said
    pd.testing.assert_frame_equal(located[["x", "y"]], locate("survey", "test")[0][["x", "y"]])


def test_two_phones_keep_their_own_bursts(locate):
    assert len(locate("survey", "burst-numbers-per-device/scans")[0]) == 40


def test_storeys_known_by_z_alone_do_not_merge(locate):
    located, _ = locate("z-without-floor/z-only", "z-without-floor/scans", method="joint")
    assert mean_error(located, "z-without-floor/scans") < 1.8
    assert set(located.floor) == {0, 1, 2}


@pytest.mark.parametrize(
    ("survey", "scans", "row"),
    [("typo", "test", 251), ("utm", "one-stray-survey-row/utm-scans", 2)],
)
def test_a_stray_row_is_named_and_does_no_harm(locate, survey, scans, row):
    located, said = locate(f"one-stray-survey-row/{survey}", scans, method="joint")
    assert f"row {row}," in said and mean_error(located, scans) < 2


def test_degrees_score_as_metres_do(tmp_path):
    def mean_error_m(name, survey, test, *options):
        tables = [str(SAMPLES / f"{table}.csv.gz") for table in (survey, test)]
        arguments = ["compare", *tables, "-m", "wknn", "-o", str(tmp_path / name), *options]
        CliRunner().invoke(app, [*arguments, "--in-process"], catch_exceptions=False)
        return pd.read_csv(tmp_path / name / "results.csv")["mean_error_m"].item()

    roles = "--column", "longitude=X", "--column", "latitude=Y"
    in_degrees = mean_error_m("degrees", "degrees-as-xy/survey", "degrees-as-xy/test", *roles)
    assert in_degrees == pytest.approx(mean_error_m("metres", "survey", "test"), rel=0.02)
