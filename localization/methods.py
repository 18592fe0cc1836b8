"""Methods by name, and one way to fit and query ours and any scikit-learn regressor."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from importlib import import_module
from inspect import signature
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from doorwave_base.errors import InputError
from doorwave_base.names import find_names
from doorwave_base.scans import Scans
from localization.points import number_points
from localization.score import FLOOR_PENALTY_M

if TYPE_CHECKING:
    from localization.estimator import Estimate

NOT_HEARD_DBM = -100.0
"""Stands for not heard in a regressor that cannot take NaN: the usual value on public data."""


def _ours(class_name: str, **parameters: Any) -> Any:
    return getattr(import_module("localization"), class_name)(**parameters)


METHODS: dict[str, Callable[..., Any]] = {
    "joint": partial(_ours, "JointLocalizer"),
    "joint-adaptive": partial(_ours, "JointLocalizer", adapt=True),
    "mf-nb": partial(_ours, "MFNB"),
    "mf-nb-mixture": partial(_ours, "MFNB", classifier="mixture"),
    "mf-nb-true-state": partial(_ours, "MFNB", classifier="true-state"),
    "rssd-cs": partial(_ours, "RSSDCS"),
    "rssd-cs-bounded": partial(_ours, "RSSDCS", recovery="l1-bounded"),
    "rssd-cs-nonneg": partial(_ours, "RSSDCS", recovery="nonneg"),
    "knn": partial(_ours, "KNN"),
    "wknn": partial(_ours, "WKNN"),
    "horus": partial(_ours, "Horus"),
    "ssd": partial(_ours, "SSD"),
    "rssd-knn": partial(_ours, "RSSDKNN"),
    "rss-cs": partial(_ours, "RSSCS"),
    "sorensen": partial(_ours, "Sorensen"),
    "knn-tuned": partial(_ours, "TunedKNN"),
    "mlp": partial(_ours, "NeuralNetwork"),
    "extra-trees": partial(_ours, "ExtraTrees"),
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
        The method, not yet fitted.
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
            "or name your own as module:Class, such as mine:Model for a class in mine.py"
        )
    parameters = _parse_settings(spec, settings)
    try:
        estimator = factory(**parameters)
    except TypeError as error:
        cause = re.sub(r"^\S+\(\) ", "", str(error))  # the name of a constructor helps nobody
        ours = factory is METHODS.get(name)
        names = factory().get_params() if ours else _parameter_names(factory)
        known = f"; it takes {', '.join(names)}" if names else ""
        raise InputError(f"method {spec!r}: {cause}{known}") from None
    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        raise InputError(f"method {spec!r}: {class_name} needs a fit and a predict method")
    if hasattr(estimator, "check_parameters"):
        estimator.check_parameters()
    return estimator


def _parameter_names(factory: Any) -> list[str]:
    return list(signature(factory).parameters) if isinstance(factory, type) else []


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
        Either may be inside a `Pipeline` or a search such as `GridSearchCV`.
    survey : Scans
        With positions. If it has several floors, a copy of a regressor learns those.

    Returns
    -------
    estimator
        `estimator` itself. If that predicts only one number, it is a wrapper around a copy for x
        and a copy for y.
    """
    from localization.estimator import Localizer
    from localization.wrappers import innermost

    if survey.xy is None:
        raise InputError("the survey has no positions; it needs columns x and y")
    survey = survey.without_strays()
    if isinstance(innermost(estimator), Localizer):
        _fit_once(estimator, survey, survey.xy)
    else:
        floor_model = None
        if survey.floor is not None and np.ptp(survey.floor) > 0:
            floors, number = np.unique(survey.floor, return_inverse=True)
            # Floors are learnt on the scale of positions, and in two columns, since a regressor
            # that was written for x and y may accept nothing else.
            heights = np.column_stack([number, number]) * FLOOR_PENALTY_M
            floor_model = floors, _fit_regressor(deepcopy(estimator), survey, heights)
        estimator = _fit_regressor(estimator, survey, survey.xy)
        estimator.floor_model_ = floor_model
    estimator.survey_names_ = survey.access_points, survey.doors
    return estimator


def _fit_once(estimator: Any, survey: Scans, target: Any, each_axis: bool = False) -> Any:
    from sklearn import config_context
    from sklearn.multioutput import MultiOutputRegressor

    from localization.wrappers import fit_arguments

    labels = {name: getattr(survey, name) for name in ("door_open", "floor", "device", "time")}
    labels = {name: values for name, values in labels.items() if values is not None}
    _, point = number_points(survey)
    arguments = fit_arguments(estimator, labels, point)
    if each_axis:
        estimator = MultiOutputRegressor(estimator)
    with config_context(enable_metadata_routing=False):  # the arguments name their own routes
        estimator.fit(_features(estimator, survey.rss), target, **arguments)
    return estimator


def _fit_regressor(regressor: Any, survey: Scans, target: Any) -> Any:
    """A regressor that refuses two columns gets a copy for each.

    We try it rather than read its tags, because few users set those.
    """
    try:
        return _fit_once(regressor, survey, target)
    except ValueError as refusal:
        try:
            return _fit_once(regressor, survey, target, each_axis=True)
        except Exception:
            raise refusal from None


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
    from localization.estimator import Localizer
    from localization.wrappers import innermost, transformed

    access_points, doors = getattr(estimator, "survey_names_", (scans.access_points, scans.doors))
    if access_points != scans.access_points:
        scans = scans.heard_by(access_points)
    localizer = innermost(estimator)
    if not isinstance(localizer, Localizer):
        return _locate_by_regressor(estimator, scans)
    return localizer.locate(
        transformed(estimator, _features(estimator, scans.rss)),
        burst=scans.burst,
        time=scans.time,
        door_open=_doors_in_order(scans, doors) if localizer.uses_true_state else None,
        # Scans that name no device count as taken by one device.
        device=np.zeros(len(scans)) if scans.device is None else scans.device,
    )


def _locate_by_regressor(regressor: Any, scans: Scans) -> Estimate:
    from localization.bursts import number_bursts
    from localization.estimator import Estimate
    from localization.papers.fingerprints import mean_heard

    rss = mean_heard(scans.rss, number_bursts(scans.burst, len(scans), scans.device))

    def predict(model: Any) -> NDArray[np.float64]:
        answers = np.array(model.predict(_features(model, rss)), float)
        if answers.shape != (len(rss), 2):
            raise InputError(f"predict must return x and y for each scan, not {answers.shape}")
        answers[np.isnan(rss).all(axis=1)] = np.nan
        return answers

    xy = predict(regressor)
    if getattr(regressor, "floor_model_", None) is None:
        return Estimate(xy)
    floors, model = regressor.floor_model_
    number = predict(model).mean(axis=1) / FLOOR_PENALTY_M
    return Estimate(xy, np.interp(number.round(), np.arange(len(floors)), floors))


def _features(estimator: Any, rss: NDArray[Any]) -> NDArray[np.float32]:
    from localization.estimator import Localizer
    from localization.wrappers import takes_nan

    if isinstance(estimator, Localizer):
        return rss
    # Always a copy, since a regressor may change its input.
    return np.nan_to_num(rss, nan=np.nan if takes_nan(estimator) else NOT_HEARD_DBM).astype("f4")


def _doors_in_order(scans: Scans, doors: tuple[str, ...]) -> NDArray[np.bool_] | None:
    if scans.door_open is None or not doors or scans.doors == doors:
        return scans.door_open
    order = find_names(doors, scans.doors)
    if order.min() < 0:
        missing = doors[order.argmin()]
        raise InputError(f"the true state is needed, and the scans lack column door:{missing}")
    return scans.door_open[:, order]
