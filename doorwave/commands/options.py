"""Arguments and options that several commands take."""

from typing import Annotated

import typer

ScenarioName = Annotated[
    str,
    typer.Argument(
        metavar="SCENARIO",
        help="A scenario file, or built in: two-labs, office, three-floors, atrium.",
    ),
]
Force = Annotated[bool, typer.Option("--force", help="Replace the output if it exists.")]
Seed = Annotated[int, typer.Option(min=0, max=2**63 - 1, help="Seed of all random numbers.")]
Workers = Annotated[
    int | None, typer.Option(min=1, max=1024, help="Threads to use.", show_default="all cores")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this dask.distributed scheduler.")
]
OpenDoors = Annotated[
    str | None,
    typer.Option(
        "--open", metavar="all|none|NAME,...", help="The doors that are open.", show_default="none"
    ),
]


def door_names(choice: str | None, doors: list[str]) -> list[str] | None:
    """The names that `--open` stands for, or None if it was not given."""
    if choice is None:
        return None
    if choice in doors:
        return [choice]
    keywords = {"all": doors, "none": [], "": []}
    return keywords.get(choice.strip().lower(), choice.strip(", ").split(","))
