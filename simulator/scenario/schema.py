"""The base of every table in a scenario file, and errors worded for the file's author."""

import reprlib
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from doorwave_base.errors import InputError, unknown


def keyword(text: Any) -> Any:
    """Keys and keywords as people type them: `Ceiling Board` is `ceiling_board`."""
    return "_".join(text.lower().replace("-", " ").split()) if isinstance(text, str) else text


class Settings(BaseModel):
    """A frozen table with finite numbers and no unknown keys."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        fields, tidy = cls.model_fields, {}
        for key, value in table.items():
            name = key if key in fields else keyword(key)
            if name not in fields:
                raise unknown("key", key, fields)
            if name in tidy:
                raise InputError(f"key {name!r} is given twice")
            if fields[name].annotation is not bool and _holds_flag(value):
                raise InputError(f"{name} cannot be true or false")
            tidy[name] = value
        return tidy


def _holds_flag(value: Any) -> bool:
    """Pydantic would read `true` as the number 1."""
    if isinstance(value, list | tuple):
        return any(map(_holds_flag, value))
    return isinstance(value, bool)


def explain(error: ValidationError, limit: int = 8) -> str:
    """One line per fault, such as `walls #3, thickness: input should be greater than 0`."""
    faults = error.errors()
    inner = {fault["loc"][:n] for fault in faults for n in range(len(fault["loc"]))}
    lines = []
    for fault in faults:
        if fault["loc"] in inner:  # a list reads as too short only because its items failed
            continue
        where = "".join(f" #{p + 1}" if isinstance(p, int) else f", {p}" for p in fault["loc"])
        lines.append(f"{where[2:]}: {_cause(fault)}" if where else _cause(fault))
    if len(lines) > limit:
        lines[limit:] = [f"and {len(lines) - limit} more"]
    return "\n  ".join(lines)


def _cause(fault: Mapping[str, Any]) -> str:
    """Pydantic's message in TOML's terms."""
    kind, given = fault["type"], fault["input"]
    if kind == "value_error":
        return fault["msg"].removeprefix("Value error, ")
    if kind == "missing":
        return "missing" if isinstance(given, dict) else f"missing from {list(given)}"
    if kind == "tuple_type" and isinstance(given, dict):
        return "should be a list; write its heading in double brackets"
    cause = "should be a table" if kind == "model_type" else fault["msg"]
    cause = cause.replace("Tuple", "List").replace("tuple", "list").replace(" after validation", "")
    if isinstance(given, str | int | float):
        cause += f", not {reprlib.repr(given)}"
    return cause[0].lower() + cause[1:]
