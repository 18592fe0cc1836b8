"""Scenarios by name or by path."""

from os import PathLike
from pathlib import Path

from doorwave_base.errors import InputError
from simulator import Scenario

BUILT_IN = {
    path.stem: path for path in sorted(Path(__file__).with_name("buildings").glob("*.toml"))
}


def load(scenario: str | PathLike[str] = "two-labs") -> Scenario:
    """Read a scenario file, or a built-in scenario.

    Parameters
    ----------
    scenario : str or path
        A file if there is one at that path, or else the name of a built-in scenario: `two-labs`,
        `office`, `three-floors` or `atrium`.

    Returns
    -------
    Scenario

    Examples
    --------
    >>> len(dw.load("office").doors)
    16
    """
    path = Path(scenario)
    if path.is_file():
        try:
            return Scenario.load(path)
        except InputError:
            if path.suffix.lower() == ".toml":
                raise
            raise InputError(
                f"{path}: a scenario file (.toml) belongs here. Check the order of the files, or "
                "make a scenario from a drawing with doorwave import"
            ) from None
    if (name := str(scenario).lower()) in BUILT_IN:
        return Scenario.load(BUILT_IN[name])
    if path.name and (named := path.with_name(f"{path.name}.toml")).is_file():
        raise InputError(f"{scenario}: no such file; did you mean {named}?")
    cause = "a folder, not a scenario file" if path.is_dir() else "no such file"
    raise InputError(f"{scenario}: {cause}; the built-in scenarios are {', '.join(BUILT_IN)}")
