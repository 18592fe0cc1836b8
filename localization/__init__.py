"""Scans to positions. Names load on first use, so importing the package costs nothing."""

from typing import TYPE_CHECKING

from doorwave_base.lazy import lazy_names

if TYPE_CHECKING:
    from doorwave_base.scans import Scans
    from localization.estimator import Estimate, Localizer
    from localization.joint import JointLocalizer
    from localization.learners.regression import ExtraTrees, NeuralNetwork
    from localization.learners.tuned_knn import TunedKNN
    from localization.papers.baselines import KNN, SSD, WKNN, Horus, Sorensen
    from localization.papers.mfnb import MFNB
    from localization.papers.reconstructions import FCLocLike, TILocLike
    from localization.papers.rssdcs import RSSCS, RSSDCS, RSSDKNN

__all__ = [
    "KNN",
    "MFNB",
    "RSSCS",
    "RSSDCS",
    "RSSDKNN",
    "SSD",
    "WKNN",
    "Estimate",
    "ExtraTrees",
    "FCLocLike",
    "Horus",
    "JointLocalizer",
    "Localizer",
    "NeuralNetwork",
    "Scans",
    "Sorensen",
    "TILocLike",
    "TunedKNN",
]

__getattr__, __dir__ = lazy_names(__name__, __file__)
