"""A data set's groups as scan tables, the form that localizers read."""

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from doorwave_base.errors import InputError
from doorwave_base.scans import Scans


def to_scans(data: xr.DataTree, group: str = "survey") -> Scans:
    """Turn one group of a data set into `Scans`, the form that localizers read.

    Parameters
    ----------
    data : xarray.DataTree
        A data set from `generate` or `open_dataset`.
    group : {"survey", "test", "walks"}
        The scans to take. Test scans also get the number of their burst.

    Returns
    -------
    Scans
        A row for each scan, point by point and then in order of time.

    Examples
    --------
    >>> dw.to_scans(dw.generate(dw.load("two-labs")), "test").rss.shape
    (3520, 10)
    """
    if group not in data.children:
        raise InputError(f"the data set has no {group} group, only {', '.join(data.children)}")
    return group_scans(data[group].to_dataset(), group)


def group_scans(part: xr.Dataset, group: str) -> Scans:
    """The scans of a group, or of a selection of its points and times."""
    part = part[["rss", "door_open"]].compute()
    rows = {dim: part.sizes[dim] for dim in ("point", "time")}

    def column(values: xr.DataArray, *inner: str) -> NDArray:
        sizes = rows | {dim: part.sizes[dim] for dim in inner}
        table = values.variable.set_dims(sizes).to_numpy()
        flat = table.reshape(rows["point"] * rows["time"], *table.shape[2:])
        return np.require(flat, requirements=["C", "W"])

    doors = tuple(map(str, part["door"].values))
    return Scans(
        rss=column(part["rss"], "ap"),
        access_points=tuple(map(str, part["ap"].values)),
        xy=np.column_stack([column(part["x"]), column(part["y"])]),
        z=column(part["z"]),
        floor=column(part["floor"]),
        time=column(part["start"] + part["time"]),
        device=column(part["device"].astype(object)),
        burst=column(part["point"]) if group == "test" else None,
        door_open=column(part["door_open"], "door") if doors else None,
        doors=doors,
    )
