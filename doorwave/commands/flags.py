"""Messages reworded for the command line: `force=True` becomes --force."""

import ast
import re
import shlex
from collections.abc import Sequence
from typing import Any

PARAMETER = re.compile(r"`(\w+)(?:=([^`]+))?`")


def with_flags(message: str, options: Sequence[Any]) -> str:
    """Replace each Python parameter in backticks that is also one of a command's `options`."""
    by_name = {option.name: option for option in options if option.opts[0].startswith("--")}

    def reword(match: re.Match[str]) -> str:
        name, value = match.groups()
        return _as_typed(by_name[name], value) if name in by_name else match[0]

    return PARAMETER.sub(reword, message)


def _as_typed(option: Any, python_value: str | None) -> str:
    flag = option.opts[0]
    if python_value in (None, "True"):
        return flag
    if python_value == "False":
        return option.secondary_opts[0] if option.secondary_opts else f"no {flag}"
    try:
        value = ast.literal_eval(str(python_value))
    except (ValueError, SyntaxError):  # a placeholder, such as NAME
        return f"{flag} {python_value}"
    if isinstance(value, dict):
        words = [f"{key}={item}" for key, item in value.items()]
    elif isinstance(value, list):  # a repeated option
        words = [str(item) for item in value] or ["none"]
    elif isinstance(value, tuple):
        words = [",".join(map(str, value))]
    else:
        words = [str(value)]
    return " ".join(f"{flag} {shlex.quote(word)}" for word in words)
