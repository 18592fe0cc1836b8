"""Reports: one offline HTML file, with its figures as SVG and PDF and its tables as CSV."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING

from doorwave_base.errors import InputError
from doorwave_base.output import RESULTS, new_folder

if TYPE_CHECKING:
    import pandas as pd

    from localization.evaluation import Comparison
    from scenarios.papers import Study
    from scenarios.suite import Bench

ERRORS = "errors.csv.gz"
FILES = (*RESULTS, ERRORS)
"""What the report of a comparison or a benchmark writes."""


def write_report(
    result: Comparison | pd.DataFrame | Bench | Study,
    folder: str | PathLike[str],
    force: bool = False,
) -> None:
    """Write `results.csv`, `report.html`, and each figure and table as a file of its own.

    Parameters
    ----------
    result : Comparison, DataFrame, Bench or Study
        What `compare`, `sweep`, `bench` or a paper's study returned.
    folder : path
        The folder is made if it does not exist. Your own files in it are never touched.
    force : bool
        Replace an earlier report in the folder.
    """
    import pandas as pd

    from localization.evaluation import Comparison
    from scenarios.suite import Bench

    if isinstance(result, Comparison):
        from doorwave.report.comparison import write_comparison

        return write_comparison(result, folder, force=force)
    if isinstance(result, Bench):
        from doorwave.report.bench import write_bench

        return write_bench(result, folder, force=force)
    if isinstance(result, pd.DataFrame):
        from doorwave.report.sweep import write_sweep

        return write_sweep(result, folder, force=force)

    from doorwave.report.studies import write_study
    from scenarios.papers import Study

    if not isinstance(result, Study):
        raise InputError(
            f"`result` is a {type(result).__name__}; give that of compare, sweep, bench or a study"
        )
    with new_folder(folder, force) as scratch:
        write_study(result, scratch)
