"""What a report's first screen says, and reading the page with no folder beside it."""

import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor

import doorwave as dw
from doorwave.figures.sweep import trend
from doorwave.report.opening import shortened, who_had_more, who_won
from doorwave.report.sweep_findings import findings
from localization.descriptions import describe
from localization.methods import METHODS, make


class Centre(DummyRegressor):
    """Answers with the middle of
    the survey.

    More.
    """


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    labs = dw.load("two-labs").replace(survey={"hours": 0.1, "spacing": 3}, test={"count": 20})
    result = dw.compare(labs, {"wknn": "wknn", "centre": Centre()}, seeds=[7], in_process=True)
    folder, alone = tmp_path_factory.mktemp("report"), tmp_path_factory.mktemp("alone")
    dw.write_report(result, folder)
    shutil.copy(folder / "report.html", alone)
    return result, folder, (alone / "report.html").as_uri()


def test_a_phones_first_screen_says_what_was_done_and_who_won(compared, browser):
    result, _, address = compared
    page = browser.new_page(viewport={"width": 360, "height": 740})
    page.goto(address)
    best, other = result.summary()["mean_error_m"]
    for words in (
        "simulated in the building two-labs, with seed 7",
        f"wknn won: its mean error was {best:.2f} m. That is {other - best:.2f} m",
        "less than centre",
        "Answers with the middle of the survey.",
    ):
        assert page.get_by_text(words).first.bounding_box()["y"] < 740
    assert f"{best:.2f}\N{NO-BREAK SPACE}m. That is" in page.inner_text("body")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    inches = page.evaluate("[...document.images].map(image => image.naturalWidth / 96)")
    assert inches == pytest.approx([3.5] * 3)


def test_every_figure_and_table_downloads_from_the_page_alone(compared, browser):
    _, folder, address = compared
    page = browser.new_page()
    page.goto(address)
    files = {path.name: path for path in folder.glob("*/*")}
    links = page.locator("a[download]")
    assert set(links.evaluate_all("links => links.map(link => link.download)")) == set(files)
    for name in "mean-error.svg", "mean-error.pdf", "accuracy.csv", "accuracy.tex":
        with page.expect_download() as saved:
            page.click(f"a[download='{name}']")
        assert saved.value.path().read_bytes() == files[name].read_bytes()


def test_a_report_on_tables_names_them(tmp_path, undrawn):
    tables = [dw.read_scans(f"docs/samples/{name}.csv") for name in ("survey", "test")]
    dw.write_report(dw.compare(tables, ["knn"], in_process=True), tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "read from survey.csv, and the test scans from test.csv" in page
    assert f"{len(tables[0])} scans at {len(np.unique(tables[0].xy, axis=0))} points" in page


def test_a_lead_that_could_be_chance_is_not_called_a_win():
    errors = pd.Series({"a": 1.5, "b": 2.0, "c": 3.0})
    assert who_won(errors, "error", True).endswith(
        "0.50 m (25%) less than b, which came second, and 1.50 m (50%) less than c, "
        "which came last."
    )
    assert "won" not in who_won(errors, "error", False)


def test_a_variant_is_described_by_what_it_adds():
    texts = {name: describe(make(name)) for name in ("mf-nb-true-state", "mf-nb", "knn", "wknn")}
    assert shortened(texts) == texts | {
        "mf-nb-true-state": "Like mf-nb. Is told the true door state instead."
    }
    rows = pd.DataFrame({"method": [*"aab"], "given": [*["floor plan, other scans"] * 2, ""]})
    assert who_had_more(rows) == ["a was given the floor plan and the other scans."]


def test_each_built_in_method_has_its_own_description():
    assert len({describe(make(name)) for name in METHODS}) == len(METHODS)


def test_a_sweep_says_where_a_method_falls_behind_and_where_it_stops_fitting():
    doors, difference = [1, 4, 8, 12, 16], np.array([-0.5, 0.05, 0.4, 0.6, np.nan])
    table = pd.concat(
        [
            pd.DataFrame({"doors": doors, "method": "wknn", "status": "ok", "mean_error_m": 2.0}),
            pd.DataFrame({"doors": doors, "method": "mf-nb"}).assign(
                status=["ok"] * 4 + ["projected"],
                mean_error_m=2 + difference,
                difference_m=difference,
                difference_low_m=difference - 0.1,
                difference_high_m=difference + 0.1,
                model_bytes=3e9,
            ),
        ]
    ).assign(given="", reference="wknn", budget_bytes=2e9)
    leaders, behind, limit = findings(table.sort_values("doors", kind="stable", ignore_index=True))
    assert leaders.endswith("mf-nb at 1 door (1.50 m) and wknn at 4 to 16 doors (2.00 m).")
    assert behind == (
        "mf-nb is ahead of wknn at 1 door, then level with it at 4 doors, then behind it at 8 to "
        "12 doors. Its error at 12 doors is 2.60 m, against 2.00 m."
    )
    assert "fits at 12 doors, but is over its budget at 16 doors" in limit
    assert "3 GB, where 1 GB is allowed" in limit
    ample = table.assign(budget_bytes=9e9, fit_seconds=0.1, budget_seconds=120)
    assert "3 GB, and pass its own max_bytes" in list(findings(ample.reset_index(drop=True)))[-1]


def test_a_sweep_draws_its_budget_and_reports_from_its_own_csv(tmp_path):
    labs = dw.load("two-labs").replace(survey={"hours": 0.1, "spacing": 4}, test={"count": 4})
    budget = dw.Budget(memory_gb=0.25)
    table = dw.sweep(
        "doors", [1, 2], ["knn", "wknn"], scenario=labs, budget=budget, in_process=True
    )
    knn, wknn = (table[table["method"] == name].set_index("doors") for name in ("knn", "wknn"))
    np.testing.assert_allclose(knn["difference_m"], knn["mean_error_m"] - wknn["mean_error_m"])
    dw.write_table(table, tmp_path / "kept.csv")
    dw.write_report(pd.read_csv(tmp_path / "kept.csv"), tmp_path)
    assert "memory budget, 250 MB" in (tmp_path / "figures/model-size.svg").read_text("utf-8")


def test_a_sweep_over_words_puts_them_on_its_axis():
    rows = pd.DataFrame({"walls.material": ["brick", "glass"], "method": "m", "status": "ok"})
    figure = trend(rows.assign(fit_seconds=[1, 2]), "fit_seconds", "Fit time", str, {})
    figure.draw_without_rendering()
    ticks = {tick.get_position()[0]: tick.get_text() for tick in figure.axes[0].get_xticklabels()}
    assert ticks == {0: "brick", 1: "glass"}
