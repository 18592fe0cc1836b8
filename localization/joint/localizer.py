"""The joint localizer as a scikit-learn estimator."""

from copy import deepcopy
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from doorwave_base.errors import InputError, warn
from doorwave_base.output import new_file
from doorwave_base.progress import Progress
from doorwave_base.scans import Scans
from localization.bursts import numbered
from localization.estimator import Estimate, Localizer
from localization.joint import storage
from localization.joint.adaptation import adapt_to_scans
from localization.joint.batches import batches
from localization.joint.prior import Prior
from localization.joint.queries import Answers
from localization.joint.scoring import BurstMeans, average_bursts
from localization.joint.training import train
from localization.joint.walk import follow
from localization.parameters import Number, OneOf

PARTS = "doors", "gain", "hearing", "holdout", "pooling", "similarity", "trend", "weights", "zones"
_SAVED = "n_features_in_", "n_outputs_", "has_floors_", "epsg_", "_single_output"


class JointLocalizer(Localizer):
    """Infers position, floor, door states and the device's gain together.

    The survey is interpolated onto a fine grid by a Gaussian process, and each burst gets a
    posterior over its cells. Its settings are learnt from the survey, and cost grows with the
    count of doors, not of door states.

    Parameters
    ----------
    prior : Prior, optional
        The radio map that a floor plan predicts, from `plan_prior`.
    walk : bool
        Treat each device's scans as a walk, and follow it through their times.
    speed : float
        The walker's approximate speed, in the survey's units a second.
    adapt : "auto" or bool
        Also learn from the unlabelled scans that are located together: each device's gain and
        offsets, and which access points have gone. With "auto" the localizer adapts when it is
        told the scans' devices, as by `dw.locate`, but never in a comparison with other methods.
    true_state : bool
        Use the true door state of each query. This shows what unknown doors cost.
    without : str or tuple of str
        Parts of the model to leave out, to measure what they are worth: "doors", "gain",
        "hearing", "holdout", "pooling", "similarity", "trend", "weights" or "zones".
    """

    progress: Progress = None
    """If set, `locate` calls it with the bursts done and the bursts in all."""
    _query_parameters = "walk", "speed", "adapt", "true_state"  # `fit` reads none of them
    _rules = (
        OneOf("walk", (False, True)),
        Number("speed", 0),
        OneOf("adapt", ("auto", False, True)),
        OneOf("true_state", (False, True)),
    )

    def __init__(
        self,
        prior: Prior | None = None,
        *,
        walk: bool = False,
        speed: float = 1.2,
        adapt: bool | str = "auto",
        true_state: bool = False,
        without: str | tuple[str, ...] = (),
    ) -> None:
        self.prior = prior
        self.walk = walk
        self.speed = speed
        self.adapt = adapt
        self.true_state = true_state
        self.without = without

    @property
    def uses_true_state(self) -> bool:
        return self.true_state

    @property
    def uses_other_scans(self) -> bool:
        return self.walk or self._may_adapt

    @property
    def uses_plan(self) -> bool:
        return self.plan_trust_ > 0 if hasattr(self, "model_") else self.prior is not None

    @property
    def _may_adapt(self) -> bool:
        return bool(self.adapt) and not self.parts_left_out & {"pooling", "gain"}

    @property
    def plan_trust_(self) -> float:
        """The plan's weight in the map, from 0 (no plan, or one that was not used) to 1."""
        return float(self.model_.plan_weight.mean())

    @property
    def parts_left_out(self) -> frozenset[str]:
        """The names in `without`."""
        return frozenset(map(str, np.atleast_1d(self.without)))

    def check_parameters(self) -> None:
        super().check_parameters()
        if not self.parts_left_out <= set(PARTS):
            raise InputError(f"without takes any of {', '.join(PARTS)}, not {self.without!r}")
        if not isinstance(self.prior, Prior | None):
            raise InputError("prior must be what plan_prior returns")

    def fit_survey(self, survey: Scans) -> None:
        if self.prior is not None:
            labelled = 0 if survey.door_open is None else survey.door_open.shape[1]
            if self.prior.rss.shape[1] != survey.rss.shape[1] or labelled > len(self.prior.doors):
                raise InputError(
                    f"the prior has {self.prior.rss.shape[1]} access points and "
                    f"{len(self.prior.doors)} doors, the survey {survey.rss.shape[1]} and "
                    f"{labelled}; give plan_prior the survey's names for both"
                )
        assert survey.xy is not None
        self.n_outputs_ = survey.xy.shape[1]
        self.epsg_ = None  # `locate` notes here how a table in degrees was projected
        if self.n_outputs_ == 2:
            survey = survey.without_strays()
        self.has_floors_ = survey.floor is not None
        with threadpool_limits(1, "blas"):  # its threads only spin between many small systems
            self.model_ = train(survey, self.prior, self.parts_left_out)
        if self.prior is not None and not self.uses_plan:
            warn("the survey does not agree with the plan, so the plan was not used")

    def locate_bursts(self, scans: Scans) -> Estimate:
        assert scans.burst is not None
        self._check_labels(scans)
        total, done = int(scans.burst.max()) + 1, 0
        fields: dict[str, Any] = {}
        for batch in batches(scans, in_time_order=self.walk):
            rss = scans.rss[batch.rows].take(self.model_.ap_column, axis=1)
            bursts = average_bursts(rss, batch.burst_of_row)
            answers = self._answer(bursts, scans.take(batch.first_rows))
            for name, values in self._describe(bursts, answers).items():
                if name not in fields:
                    fields[name] = np.empty((total, *values.shape[1:]))
                fields[name][batch.bursts] = values
            done += len(batch.bursts)
            if self.progress:
                self.progress(done, total)
        return Estimate(**fields)

    def _check_labels(self, scans: Scans) -> None:
        if self.walk and (scans.time is None or not np.isfinite(scans.time).all()):
            raise InputError("following a walk needs the time of every scan, in a column time")
        doors = 0 if scans.door_open is None else scans.door_open.shape[1]
        if self.true_state and len(self.model_.door_column) not in (0, doors):
            raise InputError("true_state needs the state of each door with the scans")

    def _answer(self, bursts: BurstMeans, labels: Scans) -> Answers:
        """`labels` holds the first scan of each burst."""
        model, scorer = self.model_, self.model_.scorer
        if not scorer.cells.level_dbm.flags.writeable:  # as joblib maps it, in a parallel search
            scorer = deepcopy(scorer)  # far quicker than compiling again for read-only arrays
        queries = scorer.queries(bursts, model.tuning)
        device = numbered(np.zeros(len(labels)) if labels.device is None else labels.device)
        if self.true_state and len(model.door_column):
            queries.open_probability[:, model.door_column] = labels.door_open
        if "gain" in self.parts_left_out:
            queries.gain_prior[:, 1] = 1e-6  # a prior that allows no gain but zero
        if self._may_adapt and (self.adapt != "auto" or self.walk or labels.device is not None):
            scorer, queries = adapt_to_scans(scorer, queries, device)
        answers = scorer.answer(queries)
        if self.walk and labels.time is not None:
            return follow(scorer, queries, answers, labels.time, device, self.speed / model.spacing)
        return answers

    def _describe(self, bursts: BurstMeans, answers: Answers) -> dict[str, Any]:
        """The fields of an `Estimate`, in the survey's units."""
        model, tuning = self.model_, self.model_.tuning
        known = np.where(bursts.heard.any(axis=1), 1, np.nan)
        xy = model.origin + model.spacing * answers.position[:, :2].astype(float)
        xy = np.column_stack([xy, model.heights[answers.cell]])[:, : self.n_outputs_]
        spread = answers.spread + bursts.by_length(*tuning.extra_spread)
        spread *= answers.misfit ** bursts.by_length(*tuning.misfit_power)
        fields = {
            "xy": known[:, None] * xy,
            "radius": known * spread * bursts.by_length(*tuning.radius) * model.spacing,
            "gain_db": known * answers.gain[:, 0],
        }
        if self.has_floors_:
            fields["floor"] = known * answers.position[:, 2]
        if len(model.door_column):
            doors = answers.open_probability[:, model.door_column].clip(0, 1)
            fields["door_probability"] = known[:, None] * doors
        return fields

    def save(self, path: str | PathLike[str], force: bool = False) -> None:
        """Write the fitted model with all its parameters.

        Parameters
        ----------
        path : path
            The file to write, a NumPy archive (.npz).
        force : bool
            Replace the file if it exists.
        """
        check_is_fitted(self)
        notes: dict[str, Any] = {name: getattr(self, name, None) for name in _SAVED}
        if hasattr(self, "feature_names_in_"):
            notes["feature_names_in_"] = self.feature_names_in_.tolist()
            notes["survey_names_"] = notes["feature_names_in_"], ()
        if hasattr(self, "survey_names_"):
            notes["survey_names_"] = self.survey_names_
        notes["parameters"] = {
            name: np.asarray(value).tolist()  # NumPy's scalars are no JSON
            for name, value in self.get_params().items()
            if name != "prior"
        }
        with new_file(path, force) as scratch:
            storage.write(scratch, self.model_, self.prior, notes)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read what `save` wrote.

        Parameters
        ----------
        path : path
            The saved model.

        Returns
        -------
        JointLocalizer
            The fitted localizer, with the parameters that it was saved with.
        """
        model, prior, notes = storage.read(Path(path))
        fitted = cls(prior, **notes["parameters"])
        if isinstance(fitted.without, list):
            fitted.without = tuple(fitted.without)
        fitted.model_ = model
        for name in notes.keys() & _SAVED:
            setattr(fitted, name, notes[name])
        if "feature_names_in_" in notes:
            fitted.feature_names_in_ = np.array(notes["feature_names_in_"], object)
        if "survey_names_" in notes:
            fitted.survey_names_ = tuple(map(tuple, notes["survey_names_"]))
        return fitted
