"""A scenario: one building and one measurement campaign, kept in a TOML file."""

import tomllib
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import tomli_w
from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator

from doorwave_base.errors import InputError, unknown
from doorwave_base.names import find_names
from doorwave_base.output import new_file
from simulator.plan.doubled_walls import warn_of_doubled_walls
from simulator.scenario.behaviour import leads
from simulator.scenario.building import Building
from simulator.scenario.campaign import Campaign, Stairs
from simulator.scenario.changes import MAX_CHANGES, Change, History
from simulator.scenario.door_log import with_door_log
from simulator.scenario.migration import FORMAT_VERSION, migrate
from simulator.scenario.propagation import Propagation
from simulator.scenario.residual import Residual, without_residual
from simulator.scenario.schema import explain

MAX_SCENARIO_BYTES = 50_000_000  # room for the most walls allowed, and a calibrated residual


class Scenario(Campaign, Building):
    """A frozen, validated description of what to simulate.

    Its attributes are the keys and tables of a scenario file, which docs/scenario.md lists.

    Examples
    --------
    >>> scenario = dw.load("two-labs").replace(survey={"hours": 1})
    >>> scenario.door_names
    ['lab-a', 'lab-b']
    """

    format_version: int = FORMAT_VERSION
    """Of the file format. A file without one is of the current version."""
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
        names = History.of(self).layouts[0].ap_names
        for device in self.devices:
            for stray in np.flatnonzero(find_names(device.never_heard, names) < 0):
                cause = unknown("access point", device.never_heard[stray], names)
                raise InputError(f"devices, {device.name}, never_heard: {cause}")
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
            TOML.
        source : str
            Names the text in errors.
        folder : pathlib.Path
            Where a door log that it names is looked for.

        Returns
        -------
        Scenario
        """
        try:
            table = tomllib.loads(text)
        except ValueError as error:
            raise InputError(f"{source}: not valid TOML: {error}") from None
        except RecursionError:
            raise InputError(f"{source}: lists or tables are nested too deeply") from None
        scenario = cls.from_dict(table, source, folder)
        warn_of_doubled_walls(scenario, source)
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
            Names the table in errors.
        folder : pathlib.Path
            Where a door log that it names is looked for.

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
            the survey's other settings. A list, such as `doors`, is replaced whole. What reaches
            the ceiling follows a new `ceiling_height`.

        Returns
        -------
        Scenario
        """
        table = self.model_dump(exclude_unset=True)
        if "ceiling_height" in changes:
            for name in ("walls", "doors", "windows", "furniture"):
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
            With the shadowing that the residual stood for back in its `noise`.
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
        return _tables({"format_version": FORMAT_VERSION} | table)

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


def _tables(table: dict[str, Any], is_top: bool = True) -> str:
    """TOML with each value on one line: `tomli_w` alone gives every coordinate its own."""
    lines, blocks = [], []
    for key, value in table.items():
        if isinstance(value, dict) and is_top:
            blocks.append(f"\n[{key}]\n{_tables(value, False)}")
        elif isinstance(value, list) and value and isinstance(value[0], dict) and is_top:
            blocks += [f"\n[[{key}]]\n{_tables(entry, False)}" for entry in value]
        else:
            lines.append(f"{_pair(key, value)}\n")
    return "".join(lines + blocks)


def _pair(key: str, value: Any) -> str:
    return _key(key) + _value(value)


@lru_cache
def _key(key: str) -> str:
    return tomli_w.dumps({key: 0}).removesuffix("0\n")


def _value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, dict):
        return f"{{ {', '.join(_pair(*item) for item in value.items())} }}"
    if type(value) in (int, float):  # most values; TOML writes numbers as Python does
        return repr(value)
    return tomli_w.dumps({"v": value}).removeprefix("v = ").rstrip("\n")
