"""A sentence or two on each method, for readers of a report who do not know its name."""

from typing import Any

_KNN = "the nearest fingerprints"
BY_CLASS = {
    "JointLocalizer": "Doorwave's own method. Interpolates a radio map from the survey, and "
    "infers position, door states and device gain together.",
    "MFNB": "Keeps a fingerprint database for each door state, and picks one by naive Bayes (Hou "
    "and Zhang, 2024).",
    "RSSDCS": "Uses compressive sensing on the differences between access points, which cancel "
    "a device's gain.",
    "RSSCS": "Uses compressive sensing on the readings themselves.",
    "KNN": f"Averages the positions of {_KNN}.",
    "WKNN": f"Averages the positions of {_KNN}, weighted by inverse distance.",
    "Horus": "Models each reading as a Gaussian, and averages the likeliest reference points.",
    "SSD": f"Finds {_KNN} by the differences between all pairs of access points.",
    "RSSDKNN": f"Finds {_KNN} by the differences from one access point.",
    "Sorensen": f"Finds {_KNN} by the Sørensen distance, which favours strong readings.",
    "TunedKNN": f"Finds {_KNN} with the k, distance and representation that do best on the survey.",
    "NeuralNetwork": "A neural network of two hidden layers, trained on the survey's scans.",
    "ExtraTrees": "An ensemble of extremely randomized trees, trained on the survey's scans.",
    "FCLocLike": "Our reconstruction of FCLoc, a baseline of the MF-NB paper.",
    "TILocLike": "Our reconstruction of TILoc, a baseline of the MF-NB paper.",
}
BY_SETTING = {
    ("adapt", True): "Also learns from the other test scans, without their positions.",
    ("walk", True): "Follows each walk from scan to scan.",
    ("uses_plan", True): "Starts from the ray-traced floor plan.",
    ("states", "all"): "Builds all 2^H databases for H doors, even for unsurveyed states.",
    ("classifier", "mixture"): "Sums the likelihood of a door state over reference points.",
    ("classifier", "true-state"): "Is told the true door state instead.",
    ("recovery", "l1-bounded"): "Allows for noise in the recovery.",
    ("recovery", "nonneg"): "Fits non-negative weights in place of l1 recovery.",
}


def describe(estimator: Any) -> str:
    """A user's class is described by the first paragraph of its own docstring."""
    from localization.wrappers import innermost

    localizer = innermost(estimator)
    kind = type(localizer)
    if kind.__module__.startswith("localization.") and kind.__name__ in BY_CLASS:
        settings = [
            text
            for (name, value), text in BY_SETTING.items()
            if getattr(localizer, name, None) == value
        ]
        return " ".join([BY_CLASS[kind.__name__], *settings])
    summary = " ".join((kind.__doc__ or "").strip().partition("\n\n")[0].split())
    return summary or f"The class {kind.__name__}, which has no docstring to describe it."
