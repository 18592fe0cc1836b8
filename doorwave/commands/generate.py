"""`doorwave generate`."""

from pathlib import Path
from typing import Annotated

import typer

from doorwave.commands.options import Force, ScenarioName, Scheduler, Seed, Workers
from doorwave_base.errors import InputError
from doorwave_base.wording import counted, human_size

ROWS = {"survey": "point", "test": "burst", "walks": "walk"}  # what a group's `point` counts


def command(
    scenario: ScenarioName,
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="DATA",
            help="The file to write: .zarr, .nc, .parquet, .csv or .csv.gz. With --buildings, "
            "it is a folder.",
        ),
    ],
    seed: Seed = 0,
    hours: Annotated[
        float | None, typer.Option(help="How long the survey lasts, in place of the scenario's.")
    ] = None,
    spacing: Annotated[
        float | None,
        typer.Option(help="The metres between reference points, in place of the scenario's."),
    ] = None,
    truth: Annotated[
        bool | None,
        typer.Option(
            "--truth/--no-truth",
            help="Store the noise-free power and an outlier flag for every reading.",
            show_default="for up to ten million readings",
        ),
    ] = None,
    uji: Annotated[
        bool, typer.Option("--uji", help="Give tables the columns of UJIIndoorLoc.")
    ] = False,
    buildings: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=100_000,
            metavar="N",
            help="Write a data set for each of N random offices. They take SCENARIO's settings, "
            "and its numbers of doors, access points and floors.",
        ),
    ] = None,
    suffix: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="ENDING",
            help="The format of each data set that --buildings writes.",
            show_default="zarr",
        ),
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    force: Force = False,
) -> None:
    """Simulate a scenario's survey and test scans, and save them with their truth.

    A .zarr or .nc data set holds everything. With a table such as DATA.csv, the survey goes to that
    file and the test scans go to DATA-test.csv. If the job is interrupted, run the same command
    again to resume it.
    """
    import scenarios
    from doorwave import datasets, terminal
    from simulator import generate

    loaded = scenarios.load(scenario)
    if spacing is not None and (loaded.survey.points or loaded.survey.count):
        raise InputError(
            f"{scenario} lists its survey points or their count, so `spacing` changes nothing"
        )
    if survey := {k: v for k, v in {"hours": hours, "spacing": spacing}.items() if v is not None}:
        loaded = loaded.replace(survey=survey | ({"scans": None} if hours else {}))
    options: dict = {"uji": uji, "force": force, "workers": workers, "scheduler": scheduler}
    if buildings:
        with terminal.progress(f"Generating {buildings} buildings") as progress:
            options |= {
                "seed": seed,
                "suffix": suffix or "zarr",
                "truth": truth,
                "inputs": [scenario],
            }
            datasets.write_buildings(loaded, buildings, output, progress=progress, **options)
        terminal.console.print(f"Wrote {output}")
        return
    if suffix:
        raise InputError("--format is for --buildings; one data set's format is its name's ending")
    data = generate(loaded, seed, truth=truth)
    for name, group in data.children.items():
        counts = zip(group["rss"].shape, (ROWS[name], "scan", "access point"), strict=True)
        shape = " x ".join(counted(*count) for count in counts)
        terminal.console.print(f"{name}: {shape}")
    size = human_size(datasets.estimate_bytes(data, output, uji))
    with terminal.progress(f"Generating, with up to {size} of disk") as progress:
        files = datasets.write_dataset(data, output, progress=progress, **options)
    terminal.console.print(f"Wrote {', '.join(map(str, files))}")
