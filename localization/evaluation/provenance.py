"""What a comparison's scans were, so that its report can say so."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from doorwave_base.arrays import distinct_rows
from localization.evaluation.truth import Truth


class Provenance(NamedTuple):
    scenario: str | None
    """The name of the simulated building, or None if the scans came from tables."""
    seeds: tuple[int, ...]
    """Of the simulation."""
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
        assert survey.xy is not None
        floor = np.zeros(len(survey)) if survey.floor is None else survey.floor
        points, _ = distinct_rows(np.column_stack([survey.xy, floor]))
        return cls(
            scenario,
            tuple(seeds),
            survey.source,
            truth.test.source,
            floors=len(np.unique(floor[points])),
            doors=len(survey.doors),
            access_points=len(survey.access_points),
            reference_points=len(points),
            survey_scans=len(survey),
        )
