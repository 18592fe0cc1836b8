"""The benchmark data, as (survey, test) pairs. `folder` holds worlds/ and real/."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from doorwave_base.scans import Scans
from localization.estimator import Estimate, number_bursts

WORLDS = [
    f"{plan}-{devices}"
    for plan in ("two-labs", "office-floor")
    for devices in ("same-device", "other-devices")
]
REAL = ["dsi1", "lib1", "tut1", "tut3", "ujiindoorloc", "hcxy"]


def _read(path: Path) -> Scans:
    published = {"LONGITUDE": "x", "LATITUDE": "y", "FLOOR": "floor", "PHONEID": "device"}
    published |= {"ECoord": "x", "NCoord": "y", "FloorID": "floor", "PhoneID": "device"}
    table = pd.read_csv(path).rename(columns=published)
    rss = table.filter(regex=r"^(ap|WAP|MAC|rssi_)\d+$")
    doors = table.filter(regex="^door:")
    return Scans(
        rss.mask(rss == 100).to_numpy(np.float32),
        tuple(rss.columns),
        xy=table[["x", "y"]].to_numpy(float),
        door_open=doors.to_numpy(bool) if doors.shape[1] else None,
        doors=tuple(name.removeprefix("door:") for name in doors.columns),
        **{key: table[key].to_numpy() for key in ("floor", "device", "burst") if key in table},
    )


def load(folder: Path | str, name: str) -> tuple[Scans, Scans]:
    """The survey and test scans of one of `WORLDS` or `REAL`."""
    if name in WORLDS:
        files = f"worlds/{name.rsplit('-', 2)[0]}-survey", f"worlds/{name}"
    elif name == "ujiindoorloc":
        files = f"real/{name}/trainingData", f"real/{name}/validationData"
    elif name in ("hcxy", "cetc331", "ble-flat", "car-park"):
        files = f"real/{name}/survey", f"real/{name}/test"
    else:
        files = f"real/splits/{name}-survey", f"real/splits/{name}-test"
    survey, test = (_read(Path(folder) / f"{file}.csv.gz") for file in files)
    return survey, test


def each(folder: Path | str, names: list[str]) -> Iterator[tuple[str, Scans, Scans]]:
    for name in names:
        yield name, *load(folder, name)


def mean_error(estimate: Estimate, test: Scans) -> float:
    """Mean horizontal error over the bursts, or single scans, that got a position."""
    _, first = np.unique(number_bursts(test.burst, len(test)), return_index=True)
    return float(np.nanmean(np.linalg.norm(estimate.xy - test.xy[first], axis=1)))
