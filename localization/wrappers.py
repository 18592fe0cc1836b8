"""Looking through scikit-learn's pipelines and parameter searches, to the estimator inside."""

from collections.abc import Mapping
from typing import Any

from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from localization.estimator import Localizer


def _is_search(estimator: Any) -> bool:
    """Such as `GridSearchCV`. Their common base class is private."""
    return all(hasattr(estimator, name) for name in ("estimator", "cv", "refit"))


def _wrapped(estimator: Any) -> Any:
    """A pipeline's last step, or a search's estimator, the best once it is fitted. Else None."""
    if isinstance(estimator, Pipeline):
        return estimator.steps[-1][1]
    if _is_search(estimator):
        return getattr(estimator, "best_estimator_", estimator.estimator)
    return None


def innermost(estimator: Any) -> Any:
    """The estimator that gives the answers: `estimator` itself, unless it wraps another."""
    wrapped = _wrapped(estimator)
    return estimator if wrapped is None else innermost(wrapped)


def transformed(fitted: Any, features: Any) -> Any:
    """The features as they reach the innermost estimator."""
    if isinstance(fitted, Pipeline):
        for _, step in fitted.steps[:-1]:
            if step not in (None, "passthrough"):
                features = step.transform(features)
    wrapped = _wrapped(fitted)
    return features if wrapped is None else transformed(wrapped, features)


def fit_arguments(estimator: Any, labels: Mapping[str, Any], point: Any) -> dict[str, Any]:
    """Keywords for `fit` that carry a survey's labels to a localizer, through any wrappers.

    A search whose folds go by groups gets `point`, each scan's reference point, as its groups.
    """
    if isinstance(estimator, Localizer):
        return dict(labels)
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        arguments = fit_arguments(last, labels, point)
        return {f"{step}__{name}": value for name, value in arguments.items()}
    if not _is_search(estimator):
        return {}
    arguments = fit_arguments(estimator.estimator, labels, point)
    routing = getattr(estimator.cv, "get_metadata_routing", None)
    if routing and routing().consumes("split", ["groups"]):
        arguments["groups"] = point
    return arguments


def takes_nan(estimator: Any) -> bool:
    """Whether readings may hold NaN. A wrapper's own tags do not say, so its parts are asked."""
    if isinstance(estimator, Pipeline):
        for_localizer = isinstance(innermost(estimator), Localizer)
        for _, step in estimator.steps:
            if step in (None, "passthrough"):
                continue
            if not (takes_nan(step) or (for_localizer and not _checks_for_nan(step))):
                return False
            if hasattr(step, "missing_values"):  # an imputer leaves none for the later steps
                break
        return True
    if _is_search(estimator) or isinstance(estimator, MultiOutputRegressor):
        return takes_nan(estimator.estimator)
    return hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.allow_nan


def _checks_for_nan(step: Any) -> bool:
    """Only scikit-learn's own steps are known to. Users' steps seldom set their tags."""
    return type(step).__module__.startswith("sklearn.") and not get_tags(step).no_validation
