"""Checks on the name of a file that is about to be written."""

from pathlib import Path

from doorwave_base.errors import InputError


def check_scenario_name(output: Path) -> None:
    """Refuse another ending, which is more likely a slip than a wish."""
    if output.suffix.lower() != ".toml":
        raise InputError(f"{output}: a scenario's name must end in .toml")
