"""What a researcher would write in an afternoon, to stand beside each interface.

All of them do less than Doorwave: they give a sense of scale, not a like-for-like race.
"""

import tomllib
from itertools import pairwise
from pathlib import Path

import numpy as np


def multi_wall(scenario_path, spacing=1.0):
    """The direct ray on a grid, 5 dB a wall, in one door state."""
    plan = tomllib.loads(Path(scenario_path).read_text(encoding="utf-8"))
    a, b = np.array([p for w in plan["walls"] for p in pairwise(w["points"])]).swapaxes(0, 1)
    axes = [np.arange(spacing / 2, top, spacing) for top in a.max(axis=0)]
    points, rss = np.stack(np.meshgrid(*axes), -1).reshape(-1, 1, 2), []

    def cross(u, v):
        return u[..., 0] * v[..., 1] - u[..., 1] * v[..., 0]

    for ap in plan["access_points"]:
        source = np.array(ap["position"][:2])
        ray = points - source
        between = cross(ray, a - source) * cross(ray, b - source) < 0
        walls = (between & (cross(b - a, source - a) * cross(b - a, points - a) < 0)).sum(axis=1)
        rss.append(-20 - 20 * np.log10(np.hypot(*ray[:, 0].T) + 0.1) - 5 * walls)
    return np.array(rss)


def read_csv(path):
    import pandas as pd

    return pd.read_csv(path)


def knn(survey_path, test_path):
    """scikit-learn's weighted neighbours, on each point's and each burst's mean."""
    from sklearn.neighbors import KNeighborsRegressor

    survey, test = read_csv(survey_path), read_csv(test_path)
    aps = [name for name in survey if name.startswith("ap")]
    database = survey.fillna(-100).groupby(["x", "y"])[aps].mean()
    model = KNeighborsRegressor(3, weights="distance").fit(database, database.index.to_frame())
    return model.predict(test.fillna(-100).groupby("burst")[aps].mean())


def log_distance(scenario_path, survey_path):
    """A least-squares line for each access point."""
    plan = tomllib.loads(Path(scenario_path).read_text(encoding="utf-8"))
    means, lines = read_csv(survey_path).groupby(["x", "y"]).mean(numeric_only=True), []
    for ap in plan["access_points"]:
        heard = means[ap["name"]].dropna()
        metres = np.hypot(*(heard.index.to_frame().to_numpy() - ap["position"][:2]).T)
        lines.append(np.polyfit(np.log10(metres + 0.1), heard, 1))
    return lines


def noise(scenario_path):
    """Doorwave's traced map, with its noise model in NumPy."""
    import scenarios
    from benchmarks.references.measurement import numpy_survey

    return numpy_survey(scenarios.load(scenario_path), 0)


def read_dxf(path):
    import ezdxf

    return ezdxf.readfile(path)


def skeleton(picture_path):
    """The first step of reading walls from a picture: thresholding and thinning."""
    from PIL import Image
    from skimage.morphology import skeletonize

    return skeletonize(np.asarray(Image.open(picture_path).convert("L")) < 128)
