"""`doorwave generate`."""

from pathlib import Path
from typing import Annotated

import typer

from doorwave.commands.options import Force, ScenarioName, Scheduler, Seed, Workers
from doorwave_base.errors import InputError


def command(
    scenario: ScenarioName,
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="DATA",
            help="A .zarr, .nc, .parquet, .csv or .csv.gz name; with --buildings, a folder.",
        ),
    ],
    seed: Seed = 0,
    hours: Annotated[
        float | None, typer.Option(help="Length of the survey, in place of the scenario's.")
    ] = None,
    spacing: Annotated[
        float | None, typer.Option(help="Metres between survey points, likewise.")
    ] = None,
    truth: Annotated[
        bool | None,
        typer.Option(
            "--truth/--no-truth",
            help="Store noise-free power and an outlier flag for every reading.",
            show_default="up to ten million readings",
        ),
    ] = None,
    uji: Annotated[
        bool, typer.Option("--uji", help="Lay tables out as UJIIndoorLoc does.")
    ] = False,
    buildings: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=100_000,
            metavar="N",
            help="Make N generated offices with SCENARIO's settings and its numbers of doors, "
            "access points and storeys.",
        ),
    ] = None,
    suffix: Annotated[
        str | None,
        typer.Option("--format", metavar="ENDING", help="For --buildings.", show_default="zarr"),
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    force: Force = False,
) -> None:
    """Simulate a scenario's survey and test scans, and save them with their truth.

    Zarr and NetCDF hold every group. A table holds one: the survey goes to DATA.csv, and the test
    scans to DATA-test.csv beside it. After an interruption, the same command resumes.
    """
    import scenarios
    from doorwave import datasets, terminal
    from doorwave_base.output.staging import human_size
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
        shape = "{:,} points x {:,} scans x {:,} access points".format(*group["rss"].shape)
        terminal.console.print(f"{name}: {shape}")
    size = human_size(datasets.estimate_bytes(data, output, uji))
    with terminal.progress(f"Generating, with up to {size} of disk") as progress:
        files = datasets.write_dataset(data, output, progress=progress, **options)
    terminal.console.print(f"Wrote {', '.join(map(str, files))}")
