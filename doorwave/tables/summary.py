"""What the user is told of a scan table that was read."""

import numpy as np
import pandas as pd

from doorwave.tables.readings import Markers
from doorwave.tables.signals import Content, content_of
from doorwave_base.columns.roles import quoted
from doorwave_base.errors import inform, listed, warn
from doorwave_base.positions import stray_rows
from doorwave_base.scans import Scans
from doorwave_base.wording import counted


def report_scans(source: str, scans: Scans, markers: Markers, left_out: pd.DataFrame) -> None:
    """A line on what was read, and a warning of each guess. `left_out` has a row for each scan."""
    inform(f"Read {source}: {_contents(scans)}; not-heard marker: {_not_heard(markers)}.")
    for value in markers.inferred:
        warn(f"{source}: took {value} dBm for not heard; if it is a reading, give `not_heard=[]`")
    if len(left_out.columns):
        like_dbm = [name for name in left_out if content_of(left_out[name]) is Content.READINGS]
        hint = f"; for an access point, give `signal={like_dbm[:1]}`" if like_dbm else ""
        warn(f"{source}: left out {quoted(left_out.columns)}{hint}")
    if scans.xy is not None and (is_stray := stray_rows(scans.xy)).any():
        first, *others = map(str, left_out.index[is_stray])
        x, y = scans.xy[is_stray][0]
        more = f", and so do rows {listed(others, 5)}" if others else ""
        warn(f"{source}: row {first}, at ({x:.10g}, {y:.10g}), lies far from all the rest{more}")


def _contents(scans: Scans) -> str:
    text = f"{counted(len(scans), 'scan')} of {counted(len(scans.access_points), 'access point')}"
    if scans.xy is not None:
        width, depth = (np.ptp(axis) for axis in scans.xy.T)
        text += f", over {width:,.1f} x {depth:,.1f} m"
    if scans.epsg is not None:
        text += f" (from degrees, as EPSG:{scans.epsg})"
    if scans.floor is not None and (floors := len(pd.unique(scans.floor))) > 1:
        text += f", on {floors} floors"
    if scans.doors:
        text += f", with {counted(len(scans.doors), 'door')}"
    return text


def _not_heard(markers: Markers) -> str:
    return listed((f"{value:g}" for value in (*markers.inferred, *markers.certain)), 3) or "none"
