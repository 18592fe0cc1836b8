"""All that Doorwave writes, for commands and Python alike, goes through here.

Output is whole or absent. Nothing is replaced without `force`. With it, a file that the user named
is replaced, and any other file only if Doorwave wrote it and it has not changed since.
"""

from doorwave_base.output.jobs import (
    RESULTS,
    Inputs,
    fresh_path,
    new_file,
    new_files,
    new_folder,
    refuse_existing,
    refuse_input,
)

__all__ = [
    "RESULTS",
    "Inputs",
    "fresh_path",
    "new_file",
    "new_files",
    "new_folder",
    "refuse_existing",
    "refuse_input",
]
