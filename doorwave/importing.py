"""An imported scenario and the picture of what was understood, as files."""

from dataclasses import replace
from itertools import chain, count
from os import PathLike
from os.path import lexists
from pathlib import Path

from doorwave.figures import check_picture
from doorwave.figures.imported import imported_figure
from doorwave.figures.style import save_picture
from doorwave.file_names import check_scenario_name
from doorwave.picture_paths import picture_path
from doorwave_base.output import new_file, new_files
from doorwave_base.output.manifest import SUFFIX, foreign_file, read_manifest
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
        The result of `import_plan`.
    path : path
        The scenario file, ending in `.toml`.
    picture : path, optional
        A `.png`, `.jpg`, `.svg` or `.pdf` file. The default is `path` with the ending `.png`, or
        with `-preview.png` if one of your files already has that name.
    force : bool
        Whether to replace the files if they exist.

    Returns
    -------
    Path
        The path of the picture.
    """
    path = Path(path)
    check_scenario_name(path)
    figure = imported_figure(imported)
    if pictures := imported.scenario.pictures:  # a scenario file names them from its own folder
        file = picture_path(imported.path, path.parent)
        moved = [entry.model_dump(exclude_unset=True) | {"file": file} for entry in pictures]
        imported = replace(imported, scenario=imported.scenario.replace(pictures=moved))
    if picture is None:
        picture = _preview_beside(path, imported.path)
        with new_files(path, [picture.name], force, inputs=[imported.path]) as folder:
            (folder / path.name).write_text(imported.to_toml(), encoding="utf-8")
            save_picture(figure, folder / picture.name)
        return picture
    picture = Path(picture)
    check_picture(picture)
    with (
        new_file(path, force, inputs=[imported.path]) as text_file,
        new_file(picture, force, inputs=[imported.path]) as picture_file,
    ):
        text_file.write_text(imported.to_toml(), encoding="utf-8")
        save_picture(figure, picture_file)
    return picture


def _preview_beside(path: Path, drawing: Path) -> Path:
    """The first name that is free, or that holds the picture of an earlier import to `path`."""
    earlier = read_manifest(path.with_name(f".{path.name}{SUFFIX}"))

    def is_ours(picture: Path) -> bool:
        is_unchanged = not foreign_file(picture, earlier.get(picture.name, {}))
        return is_unchanged and picture.name in earlier and not picture.samefile(drawing)

    endings = chain(["", "-preview"], (f"-preview-{number}" for number in count(2)))
    pictures = (path.with_name(f"{path.stem}{ending}.png") for ending in endings)
    return next(picture for picture in pictures if not lexists(picture) or is_ours(picture))
