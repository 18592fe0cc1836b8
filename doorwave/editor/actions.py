"""What the page may ask for."""

import base64
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

import scenarios
from doorwave.editor import document, fields
from doorwave.editor.document import Tables
from doorwave.editor.live_map import live_map
from doorwave.file_names import check_scenario_name
from doorwave.picture_paths import for_saving_as
from doorwave.report.colours import colour_scale
from doorwave_base.errors import InputError, InputWarning
from doorwave_base.output import fresh_path, refuse_existing
from simulator import Scenario
from simulator.plan.moving import moved_table
from simulator.scenario.building import CONCRETE_SLAB
from simulator.scenario.scenario import FORMAT_VERSION

if TYPE_CHECKING:
    import pandas as pd

MAP_RANGE_DBM = -90, -30  # from barely heard to beside the access point
MAX_SURVEY_POINTS = 5000  # drawn; more would only hide the plan
NEW_BUILDING = {"format_version": FORMAT_VERSION, "floor": CONCRETE_SLAB, "ceiling": CONCRETE_SLAB}


class Editor:
    """One scenario file, and the pictures that it names. No request can name another file."""

    def __init__(
        self,
        source: Path | None,
        output: Path | None,
        scale: float | None,
        survey: "pd.DataFrame | None",
    ) -> None:
        self._survey = None if survey is None else _survey_rows(survey)
        self._needs_scale = False
        self._lock = Lock()
        self._start: Tables
        if source is None:
            self.path = output or fresh_path("scenario", ".toml")
            self._start = NEW_BUILDING | {"name": self.path.stem}
        elif source.is_file() and source.suffix.lower() != ".toml":
            self._start_from_picture(source, output or source.with_suffix(".toml"), scale)
        else:
            self.path = output or (source if source.is_file() else fresh_path(source, ".toml"))
            scenario = for_saving_as(scenarios.load(source), source, self.path)
            self._start = document.as_tables(scenario)
        check_scenario_name(self.path)
        if output and not (source and output.resolve() == source.resolve()):
            refuse_existing(output, force=False)
        self._pictures = {entry["file"] for entry in self._tables().get("pictures", [])}

    def _start_from_picture(self, picture: Path, path: Path, scale: float | None) -> None:
        from doorwave.editor.pictures import picture_entry

        entry, self._needs_scale = picture_entry(picture, path.parent, scale)
        self.path, self._start = path, NEW_BUILDING | {"name": path.stem, "pictures": [entry]}
        if entry["file"] not in (each["file"] for each in self._tables().get("pictures", [])):
            raise InputError(f"{path} exists, and is not of this picture; give another `output`")

    def _tables(self) -> Tables:
        """As the file has them now, or else as they began."""
        return document.as_tables(scenarios.load(self.path)) if self.path.exists() else self._start

    @property
    def actions(self) -> dict[str, Callable[..., dict[str, Any]]]:
        """Each takes a request's keys, and returns the answer's."""
        return {
            "open": self._open,
            "map": lambda scenario, **view: live_map(scenario, **view),
            "move": lambda scenario, matrix, shift: {
                "scenario": moved_table(scenario, matrix, shift)
            },
            "drop-residual": _without_residual,
            "recognize": self._recognize,
            "survey": self._read_survey,
            "save": self._save,
        }

    def picture(self, file: str, page: int) -> bytes:
        from doorwave.editor.pictures import as_png

        return as_png(self._picture_path(file), page)

    def _picture_path(self, file: str) -> Path:
        if file not in self._pictures:
            raise InputError(f"{file} is not a picture of {self.path.name}")
        return self.path.parent / file

    def _open(self) -> dict[str, Any]:
        tables = self._tables()
        lost = [file for file in self._pictures if not self._picture_path(file).is_file()]
        return fields.forms([own["name"] for own in tables.get("materials", [])]) | {
            "scenario": tables,
            "is_new": not self.path.exists(),
            "file_name": self.path.name,
            "draft_key": str(self.path.resolve()),
            "needs_scale": self._needs_scale and not self.path.exists(),
            "survey": self._survey,
            "scale": colour_scale("viridis", *MAP_RANGE_DBM),
            "notes": [f"The picture {file} is missing." for file in lost],
        }

    def _save(self, scenario: Tables, saved: Tables, replacing: str | None) -> dict[str, Any]:
        with self._lock:
            return document.save(self.path, scenario, saved, replacing)

    def _recognize(self, scenario: Tables, floor: int) -> dict[str, Any]:
        from doorwave.editor.pictures import with_found_walls

        entry = next(each for each in scenario["pictures"] if each.get("floor", 0) == floor)
        path = self._picture_path(entry["file"])
        tables, notes = self._with_notes(lambda: with_found_walls(scenario, entry, path))
        return {"scenario": tables, "notes": notes}

    def _read_survey(self, name: str, content: str) -> dict[str, Any]:
        from doorwave.tables import read_points

        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, Path(name).name)  # the reader goes by the name's ending
            path.write_bytes(base64.b64decode(content))
            try:
                points, notes = self._with_notes(lambda: read_points(path))
            except InputError as error:
                raise InputError(str(error).replace(str(path), path.name)) from None
        notes = [note.replace(str(path), path.name) for note in notes]
        return {"rows": _survey_rows(points), "notes": notes}

    def _with_notes(self, work: Callable[[], Any]) -> tuple[Any, list[str]]:
        """The work's result, and its guesses, which belong on the page and not in the terminal."""
        with self._lock, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", InputWarning)
            result = work()
        return result, [str(each.message) for each in caught if each.category is InputWarning]


def _without_residual(scenario: Tables) -> dict[str, Any]:
    """It no longer fits once an access point has moved, so it is first untied from them."""
    untied = scenario | {"residual": scenario["residual"] | {"positions": None}}
    return {"scenario": document.as_tables(Scenario.from_dict(untied).without_residual())}


def _survey_rows(points: "pd.DataFrame") -> list[dict[str, Any]]:
    distinct = points.reindex(columns=["x", "y", "floor"], fill_value=0).dropna().drop_duplicates()
    stride = len(distinct) // MAX_SURVEY_POINTS + 1
    return [{"xy": [x, y], "floor": floor} for x, y, floor in distinct[::stride].values.tolist()]
