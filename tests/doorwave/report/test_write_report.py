import pandas as pd
import pytest
from typer.testing import CliRunner

import doorwave as dw
from doorwave.cli import app
from doorwave.report.comparison import write_comparison
from doorwave.report.latex import tabular
from doorwave.report.sweep import write_sweep
from doorwave_base.output import new_folder

pytestmark = pytest.mark.usefixtures("undrawn")


@pytest.fixture(scope="module")
def results():
    labs = dw.load("two-labs").replace(survey={"hours": 0.1, "spacing": 4}, test={"count": 4})
    return {
        write_comparison: dw.compare(labs, ["wknn"], in_process=True),
        write_sweep: dw.sweep("doors", [1], ["wknn"], scenario=labs, in_process=True),
    }


def test_an_earlier_report_is_replaced_only_by_force(results, tmp_path):
    write_comparison(results[write_comparison], str(tmp_path))
    for write, result in results.items():
        for again in write, dw.write_report:
            with pytest.raises(FileExistsError, match="force=True"):
                again(result, tmp_path)
    assert (tmp_path / "errors.csv.gz").exists()
    dw.write_report(results[write_sweep], tmp_path, force=True)
    assert "states" in pd.read_csv(tmp_path / "results.csv")
    assert not (tmp_path / "errors.csv.gz").exists()


@pytest.mark.parametrize("result", [None, pd.DataFrame({"method": ["wknn"]})])
def test_other_things_have_no_report(result, tmp_path):
    with pytest.raises(dw.InputError, match="sweep"):
        dw.write_report(result, tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_users_text_stays_text_in_latex():
    lines = tabular(
        ["Method", "95%"], [[r"[a_b] & \input{x}", "-1 ± 2"]], [False, True]
    ).splitlines()
    assert lines[1] == r"\begin{tabular}{lr}"
    assert lines[3] == r"Method & 95\% \\"
    assert lines[5] == r"{[}a\_b] \& \textbackslash{}input\{x\} & $-$1 $\pm$ 2 \\"


def test_a_table_wider_than_a_page_is_cut_and_repeats_its_labels():
    headings = ["Method", *(f"track-{number:02} (m)" for number in range(12))]
    text = tabular(headings, [["wknn", *["1.00 ± 0.10"] * 12]], [False, *[True] * 12])
    assert text.count(r"\begin{tabular}") == text.count("wknn") == 2
    assert all(text.count(heading) == 1 for heading in headings[1:])


def test_a_report_never_replaces_the_data_set_that_it_is_about(tmp_path):
    labs = dw.load("two-labs").replace(survey={"hours": 0.1, "spacing": 4}, test={"count": 4})
    with new_folder(tmp_path) as scratch:  # as a run leaves it
        dw.write_dataset(dw.generate(labs), scratch / "dataset.zarr")
    result = dw.compare(dw.open_dataset(tmp_path / "dataset.zarr"), ["wknn"], in_process=True)
    dw.write_report(result, tmp_path, force=True)
    assert (tmp_path / "dataset.zarr").is_dir()
    arguments = [
        "compare",
        str(tmp_path),
        "-m",
        "knn",
        "--in-process",
        "--force",
        "-o",
        str(tmp_path),
    ]
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    assert (tmp_path / "dataset.zarr").is_dir()
