"""`doorwave run`."""

from pathlib import Path
from typing import Annotated

import typer

from doorwave.commands.comparing import InProcess, MaxMemory, MaxSeconds, MethodNames
from doorwave.commands.options import Force, ScenarioName, Seed
from doorwave_base.errors import InputError

DEFAULT_FOLDER = "doorwave-run"


def command(
    scenario: ScenarioName = "two-labs",
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="DIR",
            help=f"Folder to write; a new {DEFAULT_FOLDER} if none.",
        ),
    ] = None,
    method: MethodNames = None,
    seed: Seed = 0,
    max_seconds: MaxSeconds = 600,
    max_memory: MaxMemory = None,
    in_process: InProcess = False,
    force: Force = False,
) -> None:
    """Simulate a building, compare the localizers in it, and write a report."""
    import scenarios
    from doorwave.report.terminal import print_summary
    from doorwave.run import run
    from doorwave.terminal import console, progress
    from doorwave_base.output import fresh_path
    from localization.evaluation import Budget

    output = output or fresh_path(DEFAULT_FOLDER)
    with progress(f"Running {scenario}") as advance:
        comparison = run(
            scenarios.load(scenario),
            output,
            method,
            seed=seed,
            budget=Budget(max_seconds, max_memory),
            in_process=in_process,
            force=force,
            progress=advance,
        )
    print_summary(comparison)
    console.print(f"Wrote {output / 'report.html'}, with results.csv and dataset.zarr beside it")
    if (comparison.runs["status"] != "ok").all():
        raise InputError("no method finished")
