"""Reports: one offline HTML file, with its figures as SVG and PDF and its tables as CSV."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from doorwave_base.errors import InputError
from doorwave_base.output import new_folder

if TYPE_CHECKING:
    import pandas as pd

    from localization.evaluation import Comparison


def write_report(
    result: Comparison | pd.DataFrame, folder: str | PathLike[str], force: bool = False
) -> None:
    """Write `results.csv`, `report.html`, `figures/` and `tables/`."""
    import pandas as pd

    from doorwave.report.comparison import write_comparison
    from doorwave.report.sweep import write_sweep
    from localization.evaluation import Comparison

    with new_folder(Path(folder), force) as scratch:
        if isinstance(result, Comparison):
            write_comparison(result, scratch)
        elif isinstance(result, pd.DataFrame):
            write_sweep(result, scratch)
        else:
            raise InputError(f"there is no report for a {type(result).__name__}")
