"""The two papers' experiments, rerun in simulation beside their published figures."""

from collections.abc import Sequence

from doorwave_base.errors import unknown
from doorwave_base.progress import Progress
from scenarios.papers.mfnb import study_mf_nb
from scenarios.papers.rssdcs import study_rssd_cs
from scenarios.papers.study import Study
from simulator import Scenario

__all__ = ["Study", "run_study", "study_mf_nb", "study_rssd_cs"]

STUDIES = {"mf-nb": study_mf_nb, "rssd-cs": study_rssd_cs}


def run_study(
    paper: str,
    scenario: Scenario | None = None,
    *,
    seeds: Sequence[int] = (0, 1, 2),
    progress: Progress = None,
) -> Study:
    """Rerun a paper's experiments, and judge each of its claims.

    Parameters
    ----------
    paper : {"mf-nb", "rssd-cs"}
    scenario : Scenario, optional
        Where to run them. The default is two-labs.
    seeds : sequence of int
        Each generates the data once more, which narrows the intervals.
    progress : callable, optional
        Called with the steps done and the steps in all.

    Returns
    -------
    Study
        The claims with their verdicts, the paper's tables beside ours, and every query's error.
        `write_report` draws it.
    """
    if paper.lower() not in STUDIES:
        raise unknown("paper", paper, STUDIES)
    return STUDIES[paper.lower()](scenario, seeds=seeds, progress=progress)
