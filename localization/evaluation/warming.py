"""Compiling the localizers' kernels early, on a core that would otherwise be idle."""

import gc
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from doorwave_base.scans import Scans
from localization import methods
from localization.evaluation.isolation import Budget, Runner, Sandbox

WITH_KERNELS = "JointLocalizer", "MFNB", "RSSDCS"


@contextmanager
def warming_up(runner: Runner, estimators: Iterable[Any]) -> Iterator[None]:
    """While the block simulates, the sandbox compiles or loads what these methods will need."""
    names = {type(estimator).__name__ for estimator in estimators}
    if not isinstance(runner, Sandbox):
        yield
        return
    pool = ThreadPoolExecutor(1)
    warm = pool.submit(runner.run, partial(_try_out, names), Budget())
    pool.shutdown(wait=False)  # after an error in the block, closing the sandbox ends the thread
    yield
    warm.result()


def _try_out(names: set[str]) -> None:
    """Fit and query each built-in localizer of these names, on a tiny invented survey."""
    import localization

    survey = _tiny_survey()
    for name in WITH_KERNELS:
        if name in names:
            methods.locate(methods.fit(getattr(localization, name)(), survey), survey)
    gc.collect()
    gc.freeze()  # so that collecting between calls skips what Numba has loaded


def _tiny_survey(side: int = 4, scans: int = 48) -> Scans:
    """A square of reference points, an access point at each corner, and a door that moves."""
    random = np.random.default_rng(0)
    points = 2 * np.indices((side, side)).reshape(2, -1).T.astype(float)
    xy, corners = points.repeat(scans, axis=0), points[[0, side - 1, -side, -1]]
    door_open = random.random((len(xy), 1)) < 0.5
    distance = np.linalg.norm(xy[:, None] - corners, axis=2)
    rss = -40 - 30 * np.log10(1 + distance) + 10 * door_open * [1, 0, 0, 0]
    rss += random.normal(size=rss.shape)
    labels: dict[str, Any] = {"door_open": door_open, "burst": np.arange(len(xy)) // scans}
    return Scans(rss.astype(np.float32), tuple("abcd"), xy, doors=("d",), **labels)
