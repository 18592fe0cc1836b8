"""The methods that a user asked for, as unfitted estimators under distinct labels."""

import re
from collections.abc import Collection, Iterable, Mapping
from itertools import chain, count
from typing import Any

from doorwave_base.errors import InputError
from localization import methods as registry

Methods = str | Iterable[Any] | Mapping[str, Any]
"""Names as `methods.make` reads them, or estimators; in a mapping, under labels of your own."""

DEFAULT_METHODS = (
    "joint",
    "joint-adaptive",
    "mf-nb",
    "mf-nb-mixture",
    "rssd-cs",
    "rssd-cs-nonneg",
    "knn",
    "wknn",
    "horus",
    "ssd",
    "rss-cs",
    "sorensen",
)
DEFAULT_REFERENCE = "wknn"  # the baseline of most papers


def label_methods(methods: Methods | None) -> dict[str, Any]:
    """Unfitted estimators by label. A name or parameter that is wrong fails here, before work."""
    if methods is None:
        methods = DEFAULT_METHODS
    if isinstance(methods, str) or hasattr(methods, "fit"):
        methods = [methods]
    if isinstance(methods, Mapping):
        labelled = {str(label): method for label, method in methods.items()}
    else:
        labelled = {}
        for method in methods:
            labelled[_label(method, labelled)] = method
    if not labelled:
        raise InputError("there are no methods to compare")
    for label, method in labelled.items():
        if isinstance(method, str):
            labelled[label] = registry.make(method)
        elif isinstance(method, type):
            raise InputError(f"{method.__name__} is a class; give an instance: {method.__name__}()")
        elif not (hasattr(method, "fit") and hasattr(method, "predict")):
            raise InputError(f"method {label!r} needs a fit and a predict method")
        _check_stored_parameters(labelled[label])
    return labelled


def _check_stored_parameters(estimator: Any) -> None:
    """scikit-learn finds a parameter by its name, and cannot even print an estimator otherwise."""
    try:
        getattr(estimator, "get_params", dict)()
    except AttributeError as error:
        raise InputError(
            f"{type(estimator).__name__}.__init__ must store each parameter under its own name, "
            f"as in self.{error.name} = {error.name}"
        ) from None


def with_reference(estimators: dict[str, Any], reference: str | None) -> tuple[dict[str, Any], str]:
    """The method that the others are paired with, added to them if need be."""
    if reference is None:
        reference = DEFAULT_REFERENCE if DEFAULT_REFERENCE in estimators else next(iter(estimators))
    elif reference not in estimators:
        estimators = estimators | label_methods({reference: reference})
    return estimators, reference


def _label(method: Any, taken: Collection[str]) -> str:
    """Estimators that print alike may still differ, so each gets a label of its own."""
    if isinstance(method, str):
        return method.strip()
    if not isinstance(method, type):
        _check_stored_parameters(method)
    label = re.sub(r"^<(?:\S*\.)?(\w+) object at \w+>$", r"\1", " ".join(repr(method).split()))
    labels = chain([label], (f"{label} #{number}" for number in count(2)))
    return next(label for label in labels if label not in taken)
