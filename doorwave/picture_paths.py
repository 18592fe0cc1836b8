"""A scenario file names its pictures from its own folder, so a copy elsewhere needs other paths."""

from os import PathLike
from os.path import relpath
from pathlib import Path

from simulator import Scenario


def picture_path(picture: Path, folder: Path) -> str:
    """How a scenario file in `folder` names a picture."""
    return Path(relpath(picture.resolve(), folder.resolve())).as_posix()


def for_saving_as(scenario: Scenario, source: str | PathLike[str], output: Path) -> Scenario:
    """A scenario that was read from `source`, with the paths that `output` needs."""
    old, new = Path(source).parent, output.parent
    if not scenario.pictures or old.resolve() == new.resolve():
        return scenario
    pictures = [
        entry.model_dump(exclude_unset=True) | {"file": picture_path(old / entry.file, new)}
        for entry in scenario.pictures
    ]
    return scenario.replace(pictures=pictures)
