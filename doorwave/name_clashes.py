"""Our packages have plain names, so a user's own `simulator.py` can hide one."""

from importlib.util import find_spec
from pathlib import Path

INSTALL_FOLDER = Path(__file__).parents[1]


def refuse_name_clashes() -> None:
    """Name the file that Python would import in place of one of our packages."""
    for package in ("scenarios", "simulator", "localization"):
        spec = find_spec(package)
        if spec and spec.origin and Path(spec.origin).parent != INSTALL_FOLDER / package:
            raise ImportError(f"{spec.origin} hides Doorwave's package {package!r}; rename it")
