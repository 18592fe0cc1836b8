"""One fit for methods that differ only in how they answer, such as MF-NB's three classifiers.

A built-in localizer lists in `_query_parameters` those that its fit never reads.
"""

import pickle
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

MAX_SHARED_BYTES = 250e6  # a larger model is fitted again rather than held in two processes


class SharedFit(NamedTuple):
    """A fitted model, and the costs and warnings that each method which reuses it reports."""

    pickled: bytes
    seconds: float
    warnings: list[str]
    peak_memory_bytes: float = 0.0

    def model_for(self, estimator: Any) -> Any:
        """The model, as if `estimator` itself had been fitted."""
        estimator.check_parameters()
        parameters = {name: getattr(estimator, name) for name in _query_parameters(estimator)}
        return pickle.loads(self.pickled).set_params(**parameters)


def group_by_fit(estimators: Mapping[str, Any]) -> list[list[str]]:
    """The labels, in groups whose fits would be the same."""
    groups: dict[Hashable, list[str]] = {}
    for label, estimator in estimators.items():
        groups.setdefault(_fit_settings(estimator) or label, []).append(label)
    return list(groups.values())


def _query_parameters(estimator: Any) -> tuple[str, ...]:
    """They are not inherited, since a user's subclass may read any parameter as it fits."""
    return vars(type(estimator)).get("_query_parameters", ())


def _fit_settings(estimator: Any) -> Hashable:
    """All that the fit depends on, or None if that is not known."""
    if not (unread := _query_parameters(estimator)):
        return None
    values = [value for name, value in estimator.get_params().items() if name not in unread]
    return type(estimator), *(each if isinstance(each, Hashable) else id(each) for each in values)
