"""Scan tables in, a table of positions out."""

import re
from contextlib import ExitStack
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from doorwave.tables import read_scans
from doorwave_base.errors import InputError
from doorwave_base.names import report_matches
from doorwave_base.output import new_file
from doorwave_base.positions import WGS84, reproject
from doorwave_base.progress import Progress, part_of
from doorwave_base.scans import Scans
from localization import methods
from localization.bursts import number_bursts
from localization.joint import JointLocalizer

if TYPE_CHECKING:
    from simulator import Scenario

FilePath = str | PathLike[str]


def locate(
    survey: Scans | FilePath,
    scans: Scans | FilePath,
    method: Any = "joint",
    *,
    plan: "Scenario | FilePath | None" = None,
    walk: bool = False,
    save: FilePath | None = None,
    force: bool = False,
    progress: Progress = None,
    **reading: Any,
) -> pd.DataFrame:
    """Learn a survey, and locate scans with it.

    Parameters
    ----------
    survey : Scans or path
        Scans with x and y, or a joint localizer that was saved (.npz).
    scans : Scans or path
        The scans to locate. Any positions in them are not read.
    method : str or estimator
        A name with any parameters, such as "wknn:k=5", or an estimator, of which a copy is fitted.
        A saved model keeps its own parameters, apart from those that are named here.
    plan : Scenario, name or path, optional
        A floor plan in the survey's coordinates, as the joint localizer's prior.
    walk : bool
        Follow each device through the scans' times.
    save : path, optional
        Keep the fitted joint localizer in this file (.npz).
    force : bool
        Replace that file if it exists.
    progress : callable, optional
        Called with the steps done and the steps in all.
    **reading
        Options of `read_scans`, for tables that are given as paths.

    Returns
    -------
    DataFrame
        A row for each burst, or for each scan without bursts, in input order. It has x and y,
        whatever else the method infers, and the scans' burst, device and time.

    Examples
    --------
    >>> data = dw.generate(dw.load("two-labs").replace(survey={"hours": 0.2}))
    >>> table = dw.locate(dw.to_scans(data, "survey"), dw.to_scans(data, "test"))
    """
    estimator = methods.make(method) if isinstance(method, str) else clone(method)
    is_saved = not isinstance(survey, Scans) and Path(survey).suffix.lower() == ".npz"
    if not isinstance(estimator, JointLocalizer):
        wanted = {"`plan`": plan, "`walk`": walk, "`save`": save, "a saved model": is_saved}
        if feature := next(filter(wanted.get, wanted), None):
            raise InputError(f"{feature} is for the joint localizer, and not for {method}")
    if save and Path(save).suffix.lower() != ".npz":
        raise InputError(f"`save` {save}: a model's name must end in .npz")
    if not isinstance(scans, Scans) and Path(scans).suffix.lower() == ".npz":
        raise InputError(f"{scans} is a saved model; give it first, and then the scans to locate")
    if is_saved and plan:
        raise InputError(f"{survey} is already fitted; give `plan` with the survey")

    with ExitStack() as files:
        paths = [table for table in (survey, scans) if not isinstance(table, Scans)]
        model_path = save and files.enter_context(new_file(save, force, inputs=paths))
        if is_saved:
            estimator = _load(paths[0], method, estimator)
        else:
            survey = _read(survey, reading, "xy", "a survey needs the columns x and y")
        if walk:
            estimator.set_params(walk=True)
        needed = "time" if isinstance(estimator, JointLocalizer) and estimator.walk else "rss"
        scans = _read(scans, reading, needed, "following a walk needs a column time")
        names = survey.access_points if isinstance(survey, Scans) else estimator.survey_names_[0]
        scans, own_names = scans.heard_by(names), scans.access_points
        report_matches(own_names, names, "the survey")
        if isinstance(survey, Scans):
            estimator = _fit(estimator, survey, plan, part_of(progress, 0, 0.1))
        if model_path:
            estimator.save(model_path)
        if isinstance(estimator, JointLocalizer):
            if hasattr(estimator, "feature_names_in_"):  # the columns are already matched by name
                del estimator.feature_names_in_
            estimator.progress = part_of(progress, 0.1, 1)
        return _locate_table(estimator, scans)


def _read(table: Scans | FilePath, reading: dict[str, Any], needed: str, lack: str) -> Scans:
    scans = table if isinstance(table, Scans) else read_scans(table, **reading)
    if getattr(scans, needed) is None:
        raise InputError(lack if table is scans else f"{table}: {lack}")
    return scans


def _fit(
    estimator: Any, survey: Scans, plan: "Scenario | FilePath | None", progress: Progress
) -> Any:
    survey = survey.without_strays()
    if plan:
        survey, prior = _trace_plan(plan, survey, progress)
        estimator.set_params(prior=prior)
    fitted = methods.fit(estimator, survey)
    fitted.epsg_ = survey.epsg
    return fitted


def _load(path: FilePath, method: Any, asked: JointLocalizer) -> JointLocalizer:
    """The saved model, with those parameters of `asked` that `method` names."""
    model = JointLocalizer.load(path)
    if not hasattr(model, "survey_names_"):
        raise InputError(
            f"{path} names no access points; fit it to a DataFrame, or make it with `save`"
        )
    named = re.findall(r"(\w+)\s*=", str(method))  # an estimator prints those not at their default
    changed = {name: value for name, value in asked.get_params().items() if name in named}
    if "without" in changed:
        changed["without"] = tuple(sorted(model.parts_left_out | asked.parts_left_out))
    if "prior" in changed or asked.parts_left_out - model.parts_left_out - {"pooling"}:
        raise InputError(f"{path} is already fitted; {method} needs the survey")
    return model.set_params(**changed)


def _trace_plan(
    plan: "Scenario | FilePath", survey: Scans, progress: Progress
) -> tuple[Scans, Any]:
    """The survey with the plan's floors and door names where it has none, and the prior."""
    from scenarios.builtin import load
    from scenarios.prior import plan_prior
    from simulator import Scenario
    from simulator.plan.heights import table_points

    scenario = plan if isinstance(plan, Scenario) else load(plan)
    assert survey.xy is not None
    z = table_points(scenario, survey.xy, survey.z, survey.stated_floor)[:, 2]
    floor = scenario.floor_at(z)
    height = float(np.median(z - floor * scenario.ceiling_height))
    if survey.stated_floor is None and len(scenario.floors) > 1:
        survey = replace(survey, floor=floor)
    prior = plan_prior(
        scenario, survey.access_points, survey.doors, height=height, progress=progress
    )
    return replace(survey, doors=survey.doors or prior.doors), prior


def _locate_table(estimator: Any, scans: Scans) -> pd.DataFrame:
    """A row for each burst in input order: what a fitted method infers, and its labels."""
    estimate = methods.locate(estimator, scans)
    table: dict[str, Any] = {"x": estimate.xy[:, 0], "y": estimate.xy[:, 1]}
    if epsg := getattr(estimator, "epsg_", None):
        degrees = reproject(estimate.xy, epsg, WGS84)
        table["longitude"], table["latitude"] = np.where(np.isfinite(degrees), degrees, np.nan).T
    if estimate.floor is not None:
        table["floor"] = pd.array(estimate.floor.round(), "Int64")
    if estimate.radius is not None:
        table["radius"] = estimate.radius
    if estimate.gain_db is not None:
        table["gain_db"] = estimate.gain_db.round(2)
    if estimate.door_probability is not None:
        doors = estimator.survey_names_[1] or range(estimate.door_probability.shape[1])
        for name, column in zip(doors, estimate.door_probability.T, strict=True):
            table[f"door:{name}"] = column.round(3)
    first: Any = slice(None)
    if scans.burst is not None:
        burst = number_bursts(scans.burst, len(scans), scans.device)
        first = np.unique(burst, return_index=True)[1]
    for label in ("burst", "device", "time"):
        if (values := getattr(scans, label)) is not None:
            table[label] = values[first].copy()
    return pd.DataFrame(table, copy=False)
