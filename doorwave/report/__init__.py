"""Reports: one offline HTML file, with its figures as SVG and PDF and its tables as CSV."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING

from doorwave_base.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from localization.evaluation import Comparison


def write_report(
    result: Comparison | pd.DataFrame, folder: str | PathLike[str], force: bool = False
) -> None:
    """Write `results.csv`, `report.html`, and each figure and table as a file of its own.

    Parameters
    ----------
    result : Comparison or DataFrame
        What `compare` or `sweep` returned.
    folder : path
        It is made if need be. Your own files in it are never touched.
    force : bool
        Replace an earlier report in the folder.
    """
    import pandas as pd

    from localization.evaluation import Comparison

    if isinstance(result, Comparison):
        from doorwave.report.comparison import write_comparison

        return write_comparison(result, folder, force=force)
    if isinstance(result, pd.DataFrame):
        from doorwave.report.sweep import write_sweep

        return write_sweep(result, folder, force=force)
    raise InputError(f"`result` is a {type(result).__name__}; give what `compare` or `sweep` made")
