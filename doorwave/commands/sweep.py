"""`doorwave sweep`."""

import json
import shutil
from typing import Annotated, Any

import typer

from doorwave.commands.comparing import (
    Folder,
    InProcess,
    MaxMemory,
    MaxSeconds,
    MethodNames,
    Reference,
    Seeds,
)
from doorwave.commands.options import Force, Scheduler, Seed
from doorwave_base.errors import InputError

UNFINISHED = ".doorwave-sweep"


def command(
    scenario: Annotated[
        str | None,
        typer.Argument(
            metavar="[SCENARIO]",
            help="A scenario file or a built-in name. The default is a generated office.",
        ),
    ] = None,
    *,
    output: Folder,
    doors: Annotated[
        str | None,
        typer.Option(
            metavar="N,N,...", help="The numbers of moving doors to try.", show_default="1 to 64"
        ),
    ] = None,
    vary: Annotated[
        str | None,
        typer.Option(
            metavar="SETTING=V,V,...",
            help="Sweep another setting, such as access_points=4,8 or noise.drop_rate=0,0.2.",
        ),
    ] = None,
    method: MethodNames = None,
    reference: Reference = None,
    with_plan: Annotated[
        bool, typer.Option("--with-plan", help="Also run joint with the building's floor plan.")
    ] = False,
    seed: Seed = 0,
    seeds: Seeds = 1,
    max_seconds: MaxSeconds = 120,
    max_memory: MaxMemory = 2,
    workers: Annotated[
        int | None,
        typer.Option(
            min=1, max=1024, help="How many values run at the same time.", show_default="1"
        ),
    ] = None,
    scheduler: Scheduler = None,
    in_process: InProcess = False,
    force: Force = False,
) -> None:
    """Compare localizers as the number of doors, or any other setting, grows.

    After an interruption, the same command carries on where it stopped.
    """
    import scenarios
    from doorwave.report.sweep import print_sweep, write_sweep
    from doorwave.terminal import console, progress
    from doorwave_base.output import new_folder
    from localization.evaluation import Budget
    from scenarios.sweep import sweep

    setting, values = _choice(doors, vary)
    budget = Budget(max_seconds, max_memory)
    if (output / UNFINISHED).exists():
        console.print(f"Resuming from the finished runs in {output}")
    with (
        new_folder(output, force, inputs=[scenario]) as folder,
        progress(f"Sweeping {setting}") as advance,
    ):
        results = sweep(
            setting,
            values,
            method,
            scenario=None if scenario is None else scenarios.load(scenario),
            seed=seed,
            seeds=range(seed, seed + seeds),
            reference=reference,
            budget=budget,
            with_plan=with_plan,
            in_process=in_process,
            resume=output / UNFINISHED,
            workers=workers,
            scheduler=scheduler,
            progress=advance,
        )
        write_sweep(results, folder)
    shutil.rmtree(output / UNFINISHED, ignore_errors=True)
    print_sweep(results)
    console.print(f"Wrote {output / 'report.html'}")
    if not results["status"].isin(["ok", "projected"]).any():
        raise InputError("no method finished")


def _choice(doors: str | None, vary: str | None) -> tuple[str, list[Any] | None]:
    if doors is not None and vary is not None:
        raise InputError("a sweep varies one setting; give --doors or --vary, not both")
    if doors is None and vary is None:
        return "doors", None
    setting, equals, values = (f"doors={doors}" if vary is None else vary).partition("=")
    if not equals:
        raise InputError(f"--vary: write SETTING=V,V,..., such as survey.spacing=1,2, not {vary!r}")
    return setting.strip(), [_value(text) for text in values.replace(",", " ").split()]


def _value(text: str) -> Any:
    try:
        return json.loads(text.lower())
    except ValueError:
        return text
