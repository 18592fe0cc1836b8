"""`doorwave bench`."""

from pathlib import Path
from typing import Annotated

import typer

from doorwave.commands import table_options
from doorwave.commands.comparing import (
    Folder,
    InProcess,
    MaxMemory,
    MaxSeconds,
    MethodNames,
    Reference,
)
from doorwave.commands.options import Force
from doorwave.commands.table_options import reading_options
from doorwave_base.errors import InputError


def command(
    *,
    output: Folder,
    method: MethodNames = None,
    reference: Reference = None,
    tracks: Annotated[
        list[str] | None,
        typer.Option(
            "--track",
            metavar="NAME|none",
            help="Run only this track of the suite, such as quiet, doors or devices. Repeat the "
            "option for more tracks. With none, only your own data is used.",
        ),
    ] = None,
    survey: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="TABLE",
            help="Add a track with your own survey. Repeat --survey and --test for more.",
        ),
    ] = None,
    test: Annotated[
        list[Path] | None, typer.Option(metavar="TABLE", help="The test scans for each --survey.")
    ] = None,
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
    """Rank localizers on the standard suite of eleven tracks, and on your own data."""
    reading = reading_options(locals())

    from doorwave.report import FILES
    from doorwave.report.bench import print_bench, write_bench
    from doorwave.tables import read_scans
    from doorwave.terminal import console, progress
    from doorwave_base.output import new_folder
    from localization.evaluation import Budget
    from scenarios.suite import bench

    surveys, tests = survey or [], test or []
    if len(surveys) != len(tests):
        raise InputError(f"give one --test for each --survey, not {len(tests)} for {len(surveys)}")
    with new_folder(output, force, FILES, inputs=[*surveys, *tests]) as folder:
        own_tracks = {
            name: (read_scans(one, **reading), read_scans(other, **reading))
            for name, one, other in zip(_track_names(tests), surveys, tests, strict=True)
        }
        with progress("Benchmarking") as advance:
            result = bench(
                method,
                tracks=[] if tracks == ["none"] else tracks or None,
                own_tracks=own_tracks,
                reference=reference,
                budget=Budget(max_seconds, max_memory),
                in_process=in_process,
                progress=advance,
            )
        write_bench(result, folder)
    print_bench(result)
    console.print(f"Wrote {output / 'report.html'}")
    if all(each.errors.empty for each in result.tracks.values()):
        raise InputError("no method finished")


def _track_names(tests: list[Path]) -> list[str]:
    """The test tables' names; their paths if those clash, and numbered if these do too."""
    for names in [path.name for path in tests], [path.as_posix() for path in tests]:
        if len(set(names)) == len(names):
            return names
    return [f"{path.name} #{number}" for number, path in enumerate(tests, 1)]
