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
        help="A method, such as joint, wknn:k=5 or package.module:Class. Repeat it for more.",
    ),
]
Reference = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The method to pair the others with.",
        show_default="wknn, or the first",
    ),
]
Folder = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Folder to write.")]
MaxSeconds = Annotated[float, typer.Option(help="Stop a method after this long.")]
MaxMemory = Annotated[
    float | None,
    typer.Option(metavar="GB", help="Stop a method at this size; at most half of what is free."),
]
InProcess = Annotated[
    bool,
    typer.Option(
        "--in-process", help="Run methods in this process, for a debugger: errors are raised."
    ),
]
Seeds = Annotated[int, typer.Option(min=1, max=1000, help="How many seeds to run, from --seed on.")]
