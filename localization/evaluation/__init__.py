"""Methods side by side: errors in metres, their uncertainty, and what each method costs."""

from localization.evaluation.isolation import Budget
from localization.evaluation.metrics import scorer
from localization.evaluation.results import Comparison

__all__ = ["Budget", "Comparison", "scorer"]
