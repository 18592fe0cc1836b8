"""Faults in what the user gave, and notices of guesses that change a result.

A message names a parameter as Python spells it, between backticks: "replace it with
`force=True`". The command line shows that as its own flag, `--force`.
"""

import difflib
import logging
import sys
import warnings
from collections.abc import Iterable

PACKAGES = ("doorwave", "scenarios", "simulator", "localization", "doorwave_base")
MAX_NAMES_LISTED = 20  # about two lines of a terminal


class InputError(ValueError):
    """A file, argument or setting that cannot be used.

    The message names the file, the field and the cause. Apart from an `OSError`, such as a full
    disk, any other exception is a bug in Doorwave.
    """


class MissingFileError(InputError, FileNotFoundError):
    """An input that is not there."""


class ExistingFileError(InputError, FileExistsError):
    """An output that would replace something which must be kept."""


class InputWarning(UserWarning):
    """A guess about the input that changes a result, such as a column that was left out."""


def warn(message: str) -> None:
    """Tell the user of a guess. Python shows it at the user's own line that led here."""
    frame, stacklevel = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in PACKAGES:
        frame, stacklevel = frame.f_back, stacklevel + 1
    warnings.warn(message, InputWarning, stacklevel=stacklevel)


def inform(message: str) -> None:
    """Say what was read. Commands print it, and Python logs it to `doorwave` at level INFO."""
    logging.getLogger("doorwave").info(message)


def listed(names: Iterable[str], limit: int = MAX_NAMES_LISTED) -> str:
    """Names for a message: `a, b, c and 4 more`."""
    names = list(names)
    text = ", ".join(names[:limit])
    if len(names) > limit:
        text += f" and {len(names) - limit:,} more"
    return text


def unknown(kind: str, name: str, choices: Iterable[str]) -> InputError:
    """The error for a name outside `choices`, with the nearest one when it looks like a typo."""
    choices = list(choices)
    if close := difflib.get_close_matches(name.lower(), choices, n=1):
        hint = f"did you mean {close[0]!r}?"
    else:
        hint = f"choose from: {listed(choices) or '(there are none)'}"
    return InputError(f"unknown {kind} {name!r}; {hint}")
