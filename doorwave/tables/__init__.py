"""Scan tables and other flat tables, read as people save them and written safely.

`reading` turns any file into a tidy frame, by way of `delimited`, `excel` or `matlab`. `scans` and
`points` give its columns their roles, with `doorwave_base.columns`. For scans, `forms` finds the
readings in wide or long form, and `summary` tells the user what was read. `writing` goes the other
way.
"""

from doorwave.tables.points import read_access_points, read_points
from doorwave.tables.reading import read_table
from doorwave.tables.scans import read_scans
from doorwave.tables.writing import scans_frame, table_format, write_table

__all__ = [
    "read_access_points",
    "read_points",
    "read_scans",
    "read_table",
    "scans_frame",
    "table_format",
    "write_table",
]
