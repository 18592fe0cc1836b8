import pandas as pd
import pytest

import doorwave as dw
from doorwave.report.comparison import write_comparison
from doorwave.report.latex import tabular
from doorwave.report.sweep import write_sweep


@pytest.fixture(scope="module")
def results():
    labs = dw.load("two-labs").replace(survey={"hours": 0.1, "spacing": 4}, test={"count": 4})
    return {
        write_comparison: dw.compare(labs, ["wknn"], in_process=True),
        write_sweep: dw.sweep("doors", [1], ["wknn"], scenario=labs, in_process=True),
    }


@pytest.mark.parametrize("write", [write_comparison, write_sweep])
def test_an_earlier_report_is_replaced_only_by_force(results, write, tmp_path):
    write(results[write], str(tmp_path))
    (other,) = (result for writer, result in results.items() if writer is not write)
    for again in write, dw.write_report:
        with pytest.raises(FileExistsError, match="force=True"):
            again(results[write], tmp_path)
    dw.write_report(other, tmp_path, force=True)
    is_sweep = "states" in pd.read_csv(tmp_path / "results.csv")
    assert is_sweep == (write is write_comparison) != (tmp_path / "errors.csv.gz").exists()


@pytest.mark.parametrize("result", [None, pd.DataFrame({"method": ["wknn"]})])
def test_other_things_have_no_report(result, tmp_path):
    with pytest.raises(dw.InputError, match="sweep"):
        dw.write_report(result, tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_users_text_stays_text_in_latex():
    lines = tabular(
        ["Method", "95%"], [[r"[a_b] & \input{x}", "1 ± 2"]], [False, True]
    ).splitlines()
    assert lines[1] == r"\begin{tabular}{lr}"
    assert lines[3] == r"Method & 95\% \\"
    assert lines[5] == r"{[}a\_b] \& \textbackslash{}input\{x\} & 1 $\pm$ 2 \\"
