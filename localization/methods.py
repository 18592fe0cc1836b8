"""Methods by name, and one way to fit and query ours and any scikit-learn regressor."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from doorwave_base.errors import InputError
from doorwave_base.scans import Scans, find_names

if TYPE_CHECKING:
    from localization.estimator import Estimate

NOT_HEARD_DBM = -100.0
"""Stands for not heard in a regressor that cannot take NaN: the usual value on public data."""


def _ours(class_name: str, **parameters: Any) -> Any:
    return getattr(import_module("localization"), class_name)(**parameters)


METHODS: dict[str, Callable[..., Any]] = {
    "joint": partial(_ours, "JointLocalizer"),
    "mf-nb": partial(_ours, "MFNB"),
    "mf-nb-mixture": partial(_ours, "MFNB", classifier="mixture"),
    "mf-nb-true-state": partial(_ours, "MFNB", classifier="true-state"),
    "rssd-cs": partial(_ours, "RSSDCS"),
    "rssd-cs-nonneg": partial(_ours, "RSSDCS", recovery="nonneg"),
    "knn": partial(_ours, "KNN"),
    "wknn": partial(_ours, "WKNN"),
    "horus": partial(_ours, "Horus"),
    "ssd": partial(_ours, "SSD"),
    "rss-cs": partial(_ours, "RSSCS"),
    "sorensen": partial(_ours, "Sorensen"),
    "fcloc-like": partial(_ours, "FCLocLike"),
    "tiloc-like": partial(_ours, "TILocLike"),
}
"""Name to factory. A factory takes the estimator's parameters, and imports it when called."""


def make(spec: str) -> Any:
    """Make a method from its name.

    Parameters
    ----------
    spec : str
        `name`, `name:k=5,...`, or `package.module:Class` with or without `:k=5,...`.

    Returns
    -------
    estimator
        Not yet fitted.
    """
    head, _, rest = (part.strip() for part in spec.partition(":"))
    name = head.lower().replace("_", "-")
    class_name, _, class_settings = (part.strip() for part in rest.partition(":"))
    if class_name.isidentifier() and (name not in METHODS or class_name[0].isupper()):
        factory, settings = _import_class(spec, head, class_name), class_settings
    elif name in METHODS:
        factory, settings = METHODS[name], rest
    else:
        raise InputError(
            f"unknown method {spec!r}; choose from {', '.join(METHODS)}, "
            "or name a regressor as package.module:Class"
        )
    parameters = _parse_settings(spec, settings)
    try:
        estimator = factory(**parameters)
    except TypeError as error:
        cause = re.sub(r"^\S+\(\) ", "", str(error))  # the name of a constructor helps nobody
        ours = factory is METHODS.get(name)
        known = f"; it takes {', '.join(factory().get_params())}" if ours else ""
        raise InputError(f"method {spec!r}: {cause}{known}") from None
    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        raise InputError(f"method {spec!r}: {class_name} needs a fit and a predict method")
    if hasattr(estimator, "check_parameters"):
        estimator.check_parameters()
    return estimator


def _import_class(spec: str, module: str, class_name: str) -> Callable[..., Any]:
    try:
        return getattr(import_module(module.removesuffix(".py")), class_name)
    except (ImportError, AttributeError, TypeError) as error:
        raise InputError(f"method {spec!r} cannot be imported: {error}") from None


def _parse_settings(spec: str, text: str) -> dict[str, Any]:
    """`k=5,sizes=(64,32),metric=cosine`: Python literals, and anything else as text."""
    words = {"true": True, "false": False, "none": None, "inf": np.inf}
    parameters = {}
    for setting in filter(None, re.split(r",(?=\s*\w+\s*=)", text.strip(", "))):
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not (equals and key.isidentifier() and value):
            raise InputError(f"method {spec!r}: write {setting!r} as name=value")
        try:
            parameters[key] = ast.literal_eval(value)
        except (ValueError, SyntaxError):
            parameters[key] = words.get(value.lower(), value)
    return parameters


def fit(estimator: Any, survey: Scans) -> Any:
    """Fit a localizer, or any scikit-learn regressor, to a survey.

    Parameters
    ----------
    estimator : Localizer or regressor
    survey : Scans
        With positions.

    Returns
    -------
    estimator
        `estimator` itself, unless it predicts one number only: then a copy for each axis.
    """
    from sklearn.multioutput import MultiOutputRegressor

    from localization.estimator import Localizer

    if survey.xy is None:
        raise InputError("the survey has no positions; it needs columns x and y")
    if isinstance(estimator, Localizer):
        labels = {key: getattr(survey, key) for key in ("door_open", "floor", "device", "time")}
        estimator.fit(survey.rss, survey.xy, **labels)
    else:
        features = _features(estimator, survey.rss)
        try:
            estimator.fit(features, survey.xy)
        except ValueError as error:
            if "1d array" not in str(error):
                raise
            estimator = MultiOutputRegressor(estimator).fit(features, survey.xy)
    estimator.survey_names_ = survey.access_points, survey.doors
    return estimator


def locate(estimator: Any, scans: Scans) -> Estimate:
    """Locate each burst. Access points and doors are matched to the survey's by name.

    Parameters
    ----------
    estimator : Localizer or regressor
        As `fit` returned it. A plain regressor is asked about each burst's mean readings.
    scans : Scans
        A localizer sees their readings, bursts, times and devices, and their door states only if
        it `uses_true_state`.

    Returns
    -------
    Estimate
    """
    from localization.estimator import Estimate, Localizer, number_bursts
    from localization.papers.fingerprints import mean_heard

    access_points, doors = getattr(estimator, "survey_names_", (scans.access_points, scans.doors))
    if access_points != scans.access_points:
        scans = scans.heard_by(access_points)
    if isinstance(estimator, Localizer):
        door_open = _doors_in_order(scans, doors) if estimator.uses_true_state else None
        labels: dict[str, Any] = {"burst": scans.burst, "time": scans.time, "door_open": door_open}
        if estimator.uses_device:  # a table that names none is from one device
            labels["device"] = np.zeros(len(scans)) if scans.device is None else scans.device
        return estimator.locate(scans.rss, **labels)
    rss = mean_heard(scans.rss, number_bursts(scans.burst, len(scans)))
    xy = np.array(estimator.predict(_features(estimator, rss)), float)
    if xy.shape != (len(rss), 2):
        raise InputError(f"predict must return x and y for each scan, not shape {xy.shape}")
    xy[np.isnan(rss).all(axis=1)] = np.nan
    return Estimate(xy)


def _features(regressor: Any, rss: NDArray[Any]) -> NDArray[np.float32]:
    from sklearn.multioutput import MultiOutputRegressor
    from sklearn.utils import get_tags

    if isinstance(regressor, MultiOutputRegressor):  # it hides whether its copies take NaN
        regressor = regressor.estimator
    takes_nan = hasattr(regressor, "__sklearn_tags__") and get_tags(regressor).input_tags.allow_nan
    return np.nan_to_num(rss, nan=np.nan if takes_nan else NOT_HEARD_DBM).astype(np.float32)


def _doors_in_order(scans: Scans, doors: tuple[str, ...]) -> NDArray[np.bool_] | None:
    if scans.door_open is None or not doors or scans.doors == doors:
        return scans.door_open
    order = find_names(doors, scans.doors)
    if order.min() < 0:
        missing = doors[order.argmin()]
        raise InputError(f"the true state is needed, and the scans lack column door:{missing}")
    return scans.door_open[:, order]
