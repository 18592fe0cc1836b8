"""Scan tables in, a table of positions out."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from doorwave.tables import read_scans
from doorwave_base.errors import InputError
from localization import JointLocalizer, Scans, methods
from localization.estimator import number_bursts


def prepare(
    survey_path: Path,
    method: str,
    plan: str | None,
    *,
    walk: bool,
    saving: bool,
    reading: dict[str, Any],
) -> Callable[[], Any]:
    """Check the choices and read the survey or saved model. Returns the slow part: the fit."""
    estimator = methods.make(method)
    saved = survey_path.suffix.lower() == ".npz"
    wanted = {"--plan": plan, "--walk": walk, "--save": saving, "a saved model": saved}
    if isinstance(estimator, JointLocalizer):
        estimator.walk |= walk
    elif feature := next(filter(wanted.get, wanted), None):
        raise InputError(f"{feature} is for the joint localizer, and not for --method {method}")

    if saved:
        if plan:
            raise InputError(f"{survey_path} is already fitted; give --plan with the survey")
        model = JointLocalizer.load(survey_path)
        if not hasattr(model, "survey_names_"):
            raise InputError(
                f"{survey_path} names no access points; fit it with localization.methods.fit"
            )
        return lambda: model.set_params(**estimator.get_params())

    survey = read_scans(survey_path, **reading)
    if survey.xy is None:
        raise InputError(f"{survey_path}: a survey needs the columns x and y")
    if not plan:
        return lambda: methods.fit(estimator, survey)

    import scenarios
    from scenarios.prior import plan_prior

    scenario, height = scenarios.load(plan), None
    if survey.z is not None:
        height = float(np.median(survey.z % scenario.ceiling_height))
        if survey.floor is None and len(scenario.floors) > 1:
            survey = replace(survey, floor=scenario.floor_at(survey.z))

    def fit() -> Any:
        prior = plan_prior(scenario, survey.access_points, survey.doors, height=height)
        named = replace(survey, doors=survey.doors or prior.doors)
        return methods.fit(estimator.set_params(prior=prior), named)

    return fit


def locate_table(estimator: Any, scans: Scans) -> pd.DataFrame:
    """A row for each burst in input order: what a fitted method infers, and its labels."""
    estimate = methods.locate(estimator, scans)
    first = np.unique(number_bursts(scans.burst, len(scans)), return_index=True)[1]
    table: dict[str, Any] = {"x": estimate.xy[:, 0], "y": estimate.xy[:, 1]}
    if estimate.floor is not None:
        table["floor"] = pd.array(estimate.floor.round(), "Int64")
    if estimate.radius is not None:
        table["radius"] = estimate.radius
    if estimate.gain_db is not None:
        table["gain_db"] = estimate.gain_db.round(2)
    if estimate.door_probability is not None:
        for name, column in zip(
            estimator.survey_names_[1], estimate.door_probability.T, strict=True
        ):
            table[f"door:{name}"] = column.round(3)
    for label in ("burst", "device", "time"):
        if (values := getattr(scans, label)) is not None:
            table[label] = values[first]
    return pd.DataFrame(table)
