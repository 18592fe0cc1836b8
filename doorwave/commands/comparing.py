"""Options of the commands that compare methods."""

from pathlib import Path
from typing import Annotated

import typer

MethodNames = Annotated[
    list[str] | None,
    typer.Option(
        "--method",
        "-m",
        metavar="NAME",
        help="A built-in method, such as joint or wknn:k=5, or your own, as module:Class. "
        "Repeat the option for more methods.",
    ),
]
Reference = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The method that the others are compared with, query by query.",
        show_default="wknn, or the first",
    ),
]
Folder = Annotated[
    Path,
    typer.Option(
        "--output", "-o", metavar="DIR", help="The folder for the report and results.csv."
    ),
]
MaxSeconds = Annotated[
    float, typer.Option(metavar="SECONDS", help="Stop a method that takes longer than this.")
]
MaxMemory = Annotated[
    float | None,
    typer.Option(
        metavar="GB",
        help="Stop a method that needs more memory than this, or more than half of what is free.",
    ),
]
InProcess = Annotated[
    bool,
    typer.Option(
        "--in-process",
        help="Run the methods in this process, so that you get tracebacks and breakpoints work.",
    ),
]
Seeds = Annotated[
    int, typer.Option(min=1, max=1000, metavar="N", help="Repeat with N seeds, starting at --seed.")
]
