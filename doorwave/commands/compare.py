"""`doorwave compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from doorwave.commands import table_options
from doorwave.commands.comparing import Folder, InProcess, MaxMemory, MaxSeconds, MethodNames, Seeds
from doorwave.commands.options import Force, Seed
from doorwave.commands.table_options import Reading, reading_options
from doorwave_base.errors import InputError, MissingFileError

TABLE_SUFFIXES = ".csv", ".gz", ".tsv", ".txt", ".parquet", ".xlsx", ".mat"


def command(
    data: Annotated[
        str,
        typer.Argument(
            metavar="DATA|SURVEY", help="A data set, a scenario, or a survey's scan table."
        ),
    ],
    test: Annotated[
        Path | None,
        typer.Argument(
            metavar="[TEST]", help="The table of test scans, if the first argument is a survey."
        ),
    ] = None,
    *,
    output: Folder,
    method: MethodNames = None,
    plan: Annotated[
        str | None,
        typer.Option(metavar="SCENARIO", help="Also run joint with this floor plan."),
    ] = None,
    seed: Seed = 0,
    seeds: Seeds = 1,
    max_seconds: MaxSeconds = 600,
    max_memory: MaxMemory = None,
    in_process: InProcess = False,
    force: Force = False,
    columns: table_options.Columns = None,
    ignore: table_options.Ignore = None,
    sheet: table_options.Sheet = None,
    decimal: table_options.Decimal = None,
    encoding: table_options.Encoding = None,
    xy_scale: table_options.XyScale = None,
    signal: table_options.Signal = None,
    not_heard: table_options.NotHeard = None,
    rss_unit: table_options.RssUnit = None,
    positions: table_options.Positions = None,
    time_format: table_options.TimeFormat = None,
) -> None:
    """Compare localizers on a data set, a scenario, or a survey and a test table."""
    from doorwave.report import FILES
    from doorwave.terminal import console, progress
    from doorwave_base.output import new_folder
    from localization.evaluation.isolation import Budget, open_runner

    reading = reading_options(locals())
    budget = Budget(max_seconds, max_memory)
    inputs = data, Path(data) / "dataset.zarr", test, plan
    with (
        new_folder(output, force, FILES, inputs=inputs) as folder,
        open_runner(in_process) as sandbox,
    ):
        import scenarios
        from doorwave.report.comparison import write_comparison
        from doorwave.report.terminal import print_summary
        from scenarios.comparison import compare

        with progress("Comparing") as advance:
            comparison = compare(
                _open(data, test, reading),
                method,
                plan=None if plan is None else scenarios.load(plan),
                seeds=range(seed, seed + seeds),
                budget=budget,
                progress=advance,
                sandbox=sandbox,
            )
        write_comparison(comparison, folder)
    print_summary(comparison)
    console.print(f"Wrote {output / 'report.html'}")
    if (comparison.runs["status"] != "ok").all():
        raise InputError("no method finished")


def _open(data: str, test: Path | None, reading: Reading) -> Any:
    import scenarios
    from doorwave.tables import read_scans

    path = Path(data)
    if test is not None:
        return read_scans(path, **reading), read_scans(test, **reading)
    if Path(data.partition("#")[0]).suffix.lower() in TABLE_SUFFIXES:
        raise InputError(f"{data} is one scan table; give two, as: doorwave compare SURVEY TEST")
    if (path / "dataset.zarr").is_dir():
        path /= "dataset.zarr"
    elif path.suffix.lower() == ".toml" or data.lower() in scenarios.BUILT_IN:
        return scenarios.load(data)
    if not path.exists():
        names = ", ".join(scenarios.BUILT_IN)
        raise MissingFileError(f"{data}: no such file; the built-in scenarios are {names}")
    from doorwave.datasets import open_dataset

    return open_dataset(path)
