"""`doorwave study`."""

from enum import StrEnum
from typing import Annotated

import typer

from doorwave.commands.comparing import Folder, Seeds
from doorwave.commands.options import Force, Seed


class Paper(StrEnum):
    MF_NB = "mf-nb"
    RSSD_CS = "rssd-cs"


def command(
    paper: Annotated[
        Paper, typer.Argument(case_sensitive=False, help="The paper whose experiments are rerun.")
    ],
    output: Folder,
    scenario: Annotated[
        str,
        typer.Option("--scenario", metavar="SCENARIO", help="A scenario file, or a built-in name."),
    ] = "two-labs",
    seed: Seed = 0,
    seeds: Seeds = 3,
    force: Force = False,
) -> None:
    """Rerun a paper's experiments, and put its published figures beside ours."""
    from doorwave.terminal import console, progress
    from doorwave_base.output import new_folder

    with new_folder(output, force) as folder:
        import scenarios
        from doorwave.report import write_report
        from doorwave.report.terminal import print_table
        from scenarios.papers import run_study

        chosen = scenarios.load(scenario)
        with progress(f"Rerunning {paper.upper()}") as advance:
            study = run_study(paper, chosen, seeds=range(seed, seed + seeds), progress=advance)
        write_report(study, folder)
    print_table(study.claims, ["claim", "unit", "published", "ours", "verdict"])
    console.print(f"Wrote {output / 'report.html'}")
