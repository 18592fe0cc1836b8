"""Running methods on the suite's tracks, and on the user's own."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import simulator
from doorwave_base.errors import InputError, unknown, warn
from doorwave_base.progress import Progress, part_of
from doorwave_base.scans import Scans
from localization.evaluation import Budget, Comparison
from localization.evaluation.isolation import open_runner
from localization.evaluation.selection import (
    DEFAULT_METHODS,
    Methods,
    label_methods,
    with_reference,
)
from localization.evaluation.trials import Trial, run_trial, run_trials
from localization.evaluation.truth import Truth
from scenarios.comparison import FOLLOWS_WALKS, held_scans, is_pair, simulated_truth
from scenarios.suite.results import Bench
from scenarios.suite.tracks import AGEING, QUIET, ROOMS, TRACKS, WALKS, quiet_building
from scenarios.variants import moving_doors
from simulator.propagation.trace_cache import TraceCache

DEFAULT_BENCH_METHODS = (*DEFAULT_METHODS, "knn-tuned", "mlp", "extra-trees")


def bench(
    methods: Methods | None = None,
    *,
    tracks: Iterable[str] | None = None,
    own_tracks: Mapping[str, tuple[Scans, Scans]] | None = None,
    reference: str | None = None,
    budget: Budget = Budget(),  # noqa: B008 (frozen)
    in_process: bool = False,
    progress: Progress = None,
) -> Bench:
    """Run methods on the standard suite: eleven tracks, each in two simulated buildings.

    Parameters
    ----------
    methods : list or dict, optional
        As for `compare`. The default adds `knn-tuned`, `mlp` and `extra-trees` to its methods.
    tracks : iterable of str, optional
        The suite's tracks to run, such as `["quiet", "doors"]`. The default is all of them.
    own_tracks : dict, optional
        Further tracks by name, each a pair (survey, test) from `read_scans`.
    reference : str, optional
        The method that the others are compared with, query by query. It is added to `methods` if
        it is missing. The default is `wknn` if that is among them, and otherwise the first.
    budget : Budget
        The time and memory that a method may spend on one survey and its test sets.
    in_process : bool
        Run the methods in this process, for a debugger, as in `compare`.
    progress : callable, optional
        Called with the steps done and the steps in all.

    Returns
    -------
    Bench

    Examples
    --------
    >>> result = dw.bench(["wknn", "sorensen"], tracks=["sparse"])
    >>> dw.write_report(result, "bench")
    """
    names, own = _chosen(tracks), _own_truths(own_tracks or {})
    if not names and not own:
        raise InputError("there are no tracks to run")
    estimators = label_methods(DEFAULT_BENCH_METHODS if methods is None else methods)
    estimators, reference = with_reference(estimators, reference)
    cautions = [f"{name}: {text}" for name, truth in own.items() for text in truth.cautions()]

    trials: dict[str, list[Trial]] = {name: [] for name in [*names, *own]}
    surveys = len(own) + len(ROOMS) * len(_by_survey(names))
    with open_runner(in_process) as runner:
        for done, (seed, truths) in enumerate(_rounds(names, own)):
            share = part_of(progress, done / surveys, (done + 1) / surveys)
            for trial in run_trials(estimators, list(truths.values()), seed, budget, runner, share):
                for test_set, name in enumerate(truths):
                    trials[name].append(trial.on(test_set))
            if methods is None and WALKS in truths and FOLLOWS_WALKS not in estimators:
                (walker,) = label_methods(FOLLOWS_WALKS).items()
                trials[WALKS].append(run_trial(*walker, [truths[WALKS]], seed, budget, runner))

    comparisons = {name: Comparison.of(each) for name, each in trials.items()}
    over_time = comparisons.get(AGEING)
    if over_time is not None and len(errors := over_time.errors):
        comparisons[AGEING] = replace(
            over_time, errors=errors[errors["day"] == errors["day"].max()]
        )
    cautions += dict.fromkeys(text for each in comparisons.values() for text in each.warnings)
    for caution in cautions:
        warn(caution)
    return Bench(comparisons, reference, over_time, tuple(cautions))


def _chosen(tracks: Iterable[str] | None) -> list[str]:
    """In the suite's order."""
    if tracks is None:
        return list(TRACKS)
    wanted = [tracks] if isinstance(tracks, str) else list(tracks)
    for name in wanted:
        if name not in TRACKS:
            raise unknown("track", name, TRACKS)
    return [name for name in TRACKS if name in wanted]


def _own_truths(own_tracks: Mapping[str, Any]) -> dict[str, Truth]:
    truths = {}
    for name, pair in own_tracks.items():
        if name in (*TRACKS, "method", "overall"):  # the columns of the report's table
            raise InputError(f"the suite uses the name {name!r}; give your track another name")
        if not is_pair(pair):
            raise InputError(f"track {name!r} must be a pair (survey, test) from `read_scans`")
        try:
            truths[name] = Truth.of_tables(*pair)
        except InputError as error:
            raise InputError(f"track {name!r}: {error}") from None
    return truths


def _by_survey(names: list[str]) -> dict[str, list[str]]:
    """The tracks, under the name of the one whose survey they use."""
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(name if TRACKS[name].own_survey else QUIET, []).append(name)
    return groups


def _rounds(names: list[str], own: dict[str, Truth]) -> Iterator[tuple[int, dict[str, Truth]]]:
    """For each survey, a seed and the tracks that use it. Each is simulated when its turn comes."""
    for name, truth in own.items():
        yield 0, {name: truth}
    for seed in range(len(ROOMS)):
        for truths in simulate(names, seed):
            yield seed, truths


def simulate(names: list[str], seed: int) -> Iterator[dict[str, Truth]]:
    """The scans of these tracks in one building, a survey at a time."""
    quiet, tracer = quiet_building(seed), TraceCache().trace
    for surveyed, users in _by_survey(names).items():
        scenarios = {name: TRACKS[name].vary(quiet, seed) for name in {surveyed, *users}}
        data = {
            name: simulator.generate(each, seed, tracer=tracer) for name, each in scenarios.items()
        }
        doors = moving_doors(scenarios[surveyed])
        survey = held_scans(data[surveyed], "survey", doors)
        yield {
            name: simulated_truth(survey, data[name], "walks" if name == WALKS else "test", doors)
            for name in users
        }
