"""A scenario: one building and one measurement campaign, kept in a TOML file."""

from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator

from doorwave_base.errors import InputError, unknown
from doorwave_base.names import find_names
from doorwave_base.output import new_file
from simulator.plan.doubled_walls import warn_of_doubled_walls
from simulator.plan.floors import warn_of_far_access_points, warn_of_open_outlines
from simulator.scenario import toml_text
from simulator.scenario.behaviour import leads
from simulator.scenario.building import Building
from simulator.scenario.campaign import Campaign, Stairs
from simulator.scenario.changes import MAX_CHANGES, Change, History, all_ap_names
from simulator.scenario.checks import LINES
from simulator.scenario.door_log import with_door_log
from simulator.scenario.migration import FORMAT_VERSION, migrate
from simulator.scenario.propagation import Propagation
from simulator.scenario.residual import Residual, without_residual
from simulator.scenario.schema import explain

MAX_SCENARIO_BYTES = 50_000_000  # room for the most walls allowed, and a calibrated residual


class Scenario(Campaign, Building):
    """A building with its access points, and what is measured in it.

    Its attributes are the keys and tables of a scenario file, which docs/scenario.md lists. They
    cannot be assigned to, so use `replace` to make a changed copy.

    Examples
    --------
    >>> scenario = dw.load("two-labs").replace(survey={"hours": 1})
    >>> scenario.door_names
    ['lab-a', 'lab-b']
    """

    format_version: int = FORMAT_VERSION
    """The version of the file format. A file without one has the current version."""
    stairs: tuple[Stairs, ...] = ()
    changes: tuple[Change, ...] = Field((), max_length=MAX_CHANGES)
    propagation: Propagation = Propagation()
    residual: Residual | None = None

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, table: Any) -> Any:
        return migrate(table) if isinstance(table, dict) else table

    @field_validator("format_version")
    @classmethod
    def _is_readable(cls, version: int) -> int:
        if version != FORMAT_VERSION:
            raise InputError(f"this Doorwave reads versions 1 to {FORMAT_VERSION}, not {version}")
        return version

    @field_validator("residual")
    @classmethod
    def _fits_its_access_points(
        cls, residual: Residual | None, info: ValidationInfo
    ) -> Residual | None:
        if residual is None or "access_points" not in info.data:
            return residual
        return residual.tied_to(info.data["access_points"])

    @model_validator(mode="after")
    def _campaign_fits_the_building(self) -> Self:
        leads(self.doors)
        for number, stairs in enumerate(self.stairs, 1):
            if stairs.floor not in self.floors[:-1]:
                raise InputError(f"stairs #{number}: no walls on floor {stairs.floor} and the next")
        names = all_ap_names(self)
        for device in self.devices:
            for stray in np.flatnonzero(find_names(device.never_heard, names) < 0):
                cause = unknown("access point", device.never_heard[stray], names)
                raise InputError(f"devices, {device.name}, never_heard: {cause}")
        History.of(self)  # validates each layout that the changes lead to
        return self

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a scenario file.

        Parameters
        ----------
        path : path
            A UTF-8 TOML file.

        Returns
        -------
        Scenario
        """
        path = Path(path)
        if path.stat().st_size > MAX_SCENARIO_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_SCENARIO_BYTES:,} bytes")
        try:
            text = path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
        return cls.from_toml(text, str(path), path.parent)

    @classmethod
    def from_toml(cls, text: str, source: str = "scenario", folder: Path = Path()) -> Self:
        """Parse the text of a scenario file.

        Parameters
        ----------
        text : str
            The text, in TOML.
        source : str
            What error messages call the text.
        folder : pathlib.Path
            The folder of the door log, if the scenario names one.

        Returns
        -------
        Scenario
        """
        scenario = cls.from_dict(toml_text.parse(text, source), source, folder)
        warn_of_doubled_walls(scenario, source)
        warn_of_open_outlines(scenario, source)
        warn_of_far_access_points(scenario, source)
        return scenario

    @classmethod
    def from_dict(
        cls, table: dict[str, Any], source: str = "scenario", folder: Path = Path()
    ) -> Self:
        """Make a scenario from nested dicts and lists.

        Parameters
        ----------
        table : dict
            Keys and tables, as a scenario file would hold them.
        source : str
            What error messages call the table.
        folder : pathlib.Path
            The folder of the door log, if the scenario names one.

        Returns
        -------
        Scenario
        """
        try:
            return with_door_log(cls.model_validate(table), folder)
        except ValidationError as error:
            raise InputError(f"{source}: {explain(error)}") from None

    def replace(self, **changes: Any) -> Self:
        """Make a changed, validated copy.

        Parameters
        ----------
        **changes
            New values of top-level keys. A dict updates its table, so `survey={"hours": 1}` keeps
            the survey's other settings. A list, such as `doors`, is replaced whole. Entries that
            reach the ceiling still reach it after a change of `ceiling_height`.

        Returns
        -------
        Scenario
        """
        table = self.model_dump(exclude_unset=True)
        if "ceiling_height" in changes:
            for name in (*LINES, "furniture"):
                for entry in table.get(name, ()):
                    if entry.get("height") == self.ceiling_height:
                        entry["height"] = changes["ceiling_height"]
        for key, value in changes.items():
            merge = isinstance(value, dict) and isinstance(table.get(key), dict)
            table[key] = table[key] | value if merge else value
        return self.from_dict(table, self.name)

    def without_residual(self) -> "Scenario":
        """Drop a calibrated residual, so that access points may be moved or renamed.

        Returns
        -------
        Scenario
            A copy whose `noise` has the shadowing that the residual stood for.
        """
        return without_residual(self)

    def to_toml(self, defaults: bool = False) -> str:
        """Give the text of this scenario's file.

        Parameters
        ----------
        defaults : bool
            Also spell out the settings that were left at their defaults.

        Returns
        -------
        str
        """
        table = self.model_dump(mode="json", exclude_none=True, exclude_unset=not defaults)
        return toml_text.as_text({"format_version": FORMAT_VERSION} | table)

    def save(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write a scenario file.

        Parameters
        ----------
        path : path
            The file to write.
        force : bool
            Replace it if it exists.
        """
        with new_file(Path(path), force) as scratch:
            scratch.write_text(self.to_toml(), encoding="utf-8")
