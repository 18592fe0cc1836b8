"""An imported scenario and the picture of what was understood, as files."""

from os import PathLike
from pathlib import Path

from doorwave.figures import check_picture
from doorwave.figures.imported import imported_figure
from doorwave.figures.plan import save_picture
from doorwave_base.errors import InputError
from doorwave_base.output import new_file
from simulator.plan.importing import Imported


def write_imported(
    imported: Imported,
    path: str | PathLike[str],
    *,
    picture: str | PathLike[str] | None = None,
    force: bool = False,
) -> Path:
    """Write an imported scenario, and a picture of it over the drawing.

    Parameters
    ----------
    imported : Imported
        From `import_plan`.
    path : path
        The scenario file, ending in `.toml`.
    picture : path, optional
        A `.png`, `.jpg`, `.svg` or `.pdf` file. The default is `path` as `.png`.
    force : bool
        Whether to replace the files if they exist.

    Returns
    -------
    Path
        The picture's.
    """
    path = Path(path)
    if path.suffix.lower() != ".toml":
        raise InputError(f"{path}: a scenario's name must end in .toml")
    picture = Path(picture or path.with_suffix(".png"))
    check_picture(picture)
    with new_file(path, force) as text_file, new_file(picture, force) as picture_file:
        text_file.write_text(imported.to_toml(), encoding="utf-8")
        save_picture(imported_figure(imported), picture_file)
    return picture
