"""A scenario: one building and one measurement campaign, kept in a TOML file."""

import tomllib
from os import PathLike
from pathlib import Path
from typing import Any, Self

import tomli_w
from pydantic import ValidationError, field_validator

from doorwave_base.errors import InputError
from simulator.scenario.building import Building
from simulator.scenario.campaign import Campaign
from simulator.scenario.propagation import Propagation
from simulator.scenario.residual import Residual
from simulator.scenario.schema import explain

FORMAT_VERSION = 1
MAX_FILE_BYTES = 50_000_000


class Scenario(Campaign, Building):
    """A frozen, validated description of what to simulate."""

    format_version: int = FORMAT_VERSION
    """Of the file format. A file without one is version 1."""
    propagation: Propagation = Propagation()
    residual: Residual | None = None

    @field_validator("format_version")
    @classmethod
    def _is_readable(cls, version: int) -> int:
        if version != FORMAT_VERSION:
            raise InputError(f"this Doorwave reads version {FORMAT_VERSION}, not {version}")
        return version

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a scenario file."""
        path = Path(path)
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES:,} bytes")
        try:
            text = path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
        return cls.from_toml(text, str(path))

    @classmethod
    def from_toml(cls, text: str, source: str = "scenario") -> Self:
        """Parse a scenario's text. `source` names it in errors."""
        try:
            table = tomllib.loads(text)
        except ValueError as error:
            raise InputError(f"{source}: not valid TOML: {error}") from None
        except RecursionError:
            raise InputError(f"{source}: lists or tables are nested too deeply") from None
        return cls.from_dict(table, source)

    @classmethod
    def from_dict(cls, table: dict[str, Any], source: str = "scenario") -> Self:
        """Validate nested tables, as a scenario file would hold them."""
        try:
            return cls.model_validate(table)
        except ValidationError as error:
            raise InputError(f"{source}: {explain(error)}") from None

    def replace(self, **changes: Any) -> Self:
        """A changed, validated copy. A dict updates its table: `replace(survey={"hours": 1})`."""
        table = self.model_dump(exclude_unset=True)
        for key, value in changes.items():
            merge = isinstance(value, dict) and isinstance(table.get(key), dict)
            table[key] = table[key] | value if merge else value
        return self.from_dict(table, self.name)

    def to_toml(self, defaults: bool = False) -> str:
        """The file's text. With `defaults`, settings that were left out are spelt out too."""
        table = self.model_dump(mode="json", exclude_none=True, exclude_unset=not defaults)
        return _tables({"format_version": FORMAT_VERSION} | table)


def _tables(table: dict[str, Any], prefix: str = "") -> str:
    """TOML with each value on one line: `tomli_w` alone gives every coordinate its own."""
    lines, blocks = [], []
    for key, value in table.items():
        if isinstance(value, dict) and not prefix:
            blocks.append(f"\n[{key}]\n{_tables(value, key)}")
        elif isinstance(value, list) and value and isinstance(value[0], dict) and not prefix:
            blocks += [f"\n[[{key}]]\n{_tables(entry, key)}" for entry in value]
        else:
            lines.append(f"{_pair(key, value)}\n")
    return "".join(lines + blocks)


def _pair(key: str, value: Any) -> str:
    return tomli_w.dumps({key: 0}).removesuffix("0\n") + _value(value)


def _value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, dict):
        return f"{{ {', '.join(_pair(*item) for item in value.items())} }}"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").rstrip("\n")
