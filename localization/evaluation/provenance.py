"""What a comparison's scans were, so that its report can say so."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from localization.evaluation.truth import Truth
from localization.points import number_points


class Provenance(NamedTuple):
    scenario: str | None
    """The name of the simulated building, or None if the scans came from tables."""
    seeds: tuple[int, ...]
    """The seeds of the simulation."""
    survey_file: str | None
    test_file: str | None
    floors: int
    doors: int
    access_points: int
    reference_points: int
    survey_scans: int

    @classmethod
    def of(cls, truth: Truth, scenario: str | None = None, seeds: Sequence[int] = ()) -> Self:
        survey = truth.survey
        points, _ = number_points(survey)
        return cls(
            scenario,
            tuple(seeds),
            survey.source,
            truth.test.source,
            floors=1 if survey.floor is None else len(np.unique(survey.floor)),
            doors=len(survey.doors),
            access_points=len(survey.access_points),
            reference_points=len(points),
            survey_scans=len(survey),
        )
