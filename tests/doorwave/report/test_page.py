from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from doorwave.figures.errors import error_cdfs
from doorwave.report.cells import cell
from doorwave.report.page import Method, MethodList, Picture, Section, Table, write_page
from doorwave_base.output import new_folder

ODD = r"<b>_a$\frac$ é</b>"


def test_users_text_stays_text_and_files_lie_beside_the_page(tmp_path):
    errors = pd.DataFrame({"method": ODD, "error_m": [1.0, 2.0]})
    parts = [
        ODD,
        MethodList(ODD, [Method(ODD, ODD, ODD)]),
        Table("t", errors, ODD),
        Picture("p", *error_cdfs({"": errors}), ODD),
    ]
    write_page(tmp_path, ODD, [Section(ODD, parts)], [ODD])
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<b>" not in page
    assert "&lt;b&gt;" in page
    assert ODD in ElementTree.parse(tmp_path / "figures/p.svg").getroot().itertext()
    assert (tmp_path / "figures/p.pdf").read_bytes().startswith(b"%PDF")
    assert pd.read_csv(tmp_path / "tables/t.csv").to_dict() == errors.to_dict()


def test_a_cdf_tops_out_at_the_share_located():
    errors = pd.DataFrame({"method": "m", "error_m": [3, np.nan, 1, np.nan]})
    line = error_cdfs({"": errors})[0].axes[0].lines[0]
    assert line.get_xydata().tolist() == [[0, 0], [1, 0.25], [3, 0.5]]


@pytest.mark.parametrize(
    ("column", "value", "text"),
    [
        ("mean_error_m", 1.005e1, "10.05"),
        ("difference_m", -0.001, "0.00"),
        ("model_bytes", 999_900.0, "1 MB"),
        ("model_bytes", 2.0**80, "1.2e+24 B"),
        ("seconds_per_query", 2.5e-5, "25 µs"),
        ("fit_seconds", 7200.0, "2 h"),
        ("located_share", 0.5, "50.0%"),
        ("door_accuracy", np.nan, ""),
        ("seed", 2**62, str(2**62)),
    ],
)
def test_cells(column, value, text):
    assert cell(column, value) == text


def test_a_replaced_report_takes_its_own_files_with_it(tmp_path):
    errors = pd.DataFrame({"method": "m", "error_m": [1.0]})
    old = [Table("old", errors), Picture("old", *error_cdfs({"": errors}))]
    for parts in old, [Table("new", errors)]:
        with new_folder(tmp_path, force=True) as folder:
            write_page(folder, "", [Section("", parts)])
        (tmp_path / "tables/mine.csv").touch(exist_ok=True)
    assert {path.name for path in tmp_path.glob("*/*")} == {"new.csv", "new.tex", "mine.csv"}
