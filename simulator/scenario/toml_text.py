"""TOML as people write and read it: short lines out, and errors that quote the line."""

import re
import tomllib
from functools import lru_cache
from typing import Any

import tomli_w

from doorwave_base.errors import InputError

MAX_QUOTED_CHARACTERS = 80


def parse(text: str, source: str) -> dict[str, Any]:
    """The tables of a text. `source` names it in errors."""
    try:
        return tomllib.loads(text)
    except ValueError as error:
        message = f"{source}: not valid TOML: {error}"
        if number := re.search(r"at line (\d+)", str(error)):
            line = text.split("\n")[int(number[1]) - 1]
            message += f"\n  {line.rstrip()[:MAX_QUOTED_CHARACTERS]!r}"
        raise InputError(message) from None
    except RecursionError:
        raise InputError(f"{source}: lists or tables are nested too deeply") from None


def as_text(table: dict[str, Any], is_top: bool = True) -> str:
    """TOML with each value on one line: `tomli_w` alone gives every coordinate its own."""
    lines, blocks = [], []
    for key, value in table.items():
        if isinstance(value, dict) and is_top:
            blocks.append(f"\n[{key}]\n{as_text(value, False)}")
        elif isinstance(value, list) and value and isinstance(value[0], dict) and is_top:
            blocks += [f"\n[[{key}]]\n{as_text(entry, False)}" for entry in value]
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
