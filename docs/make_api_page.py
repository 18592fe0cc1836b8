"""Writes api.md from the docstrings of the names in `dw`. Run it after changing one."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import doorwave as dw

TOPICS = {
    "Scenarios": ("simulator.scenario", "scenarios.builtin", "scenarios.offices"),
    "Your own building": (
        *("simulator.plan", "doorwave.importing", "doorwave.figures", "doorwave.editor"),
        *("simulator.calibration", "scenarios.augment", "scenarios.placement"),
    ),
    "Radio maps": ("simulator.propagation", "doorwave.maps", "doorwave.paths"),
    "Data sets": ("simulator.measurement", "doorwave.datasets", "scenarios.scans"),
    "Scan tables": ("doorwave.tables", "doorwave_base.scans"),
    "Comparing": ("localization.evaluation", "scenarios", "doorwave.report", "doorwave.run"),
    "Localizers": ("localization", "scenarios.prior", "doorwave.locating"),
    "Errors and notices": ("doorwave_base.errors",),
}
"""A name is listed under the topic that has the longest prefix of its module."""

INTRODUCTION = """# Python API

`import doorwave as dw` gives every name on this page. The page is made from their docstrings, which
`help(dw.trace)` shows too.
"""
HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
LISTS = "Parameters", "Returns", "Yields", "Attributes", "Raises", "Warns"


def page() -> str:
    topics: dict[str, list[str]] = {topic: [] for topic in TOPICS}
    for name in sorted(dw.__all__, key=str.lower):
        topics[_topic(getattr(dw, name).__module__)].append(name)
    parts = [INTRODUCTION, "| Topic | Names |\n|---|---|"]
    for topic, names in topics.items():
        links = ", ".join(f"[`{name}`](#dw{name.lower()})" for name in names)
        parts.append(f"| {topic} | {links} |")
    for topic, names in topics.items():
        parts.append(f"\n## {topic}")
        for name in names:
            parts += _entry(f"dw.{name}", getattr(dw, name), "###")
    return "\n".join(parts) + "\n"


def _topic(module: str) -> str:
    homes = {prefix: topic for topic, prefixes in TOPICS.items() for prefix in prefixes}
    return homes[max(filter(module.startswith, homes), key=len)]


def _entry(name: str, value: Any, level: str) -> Iterator[str]:
    yield f"\n{level} {name}\n"
    if inspect.isroutine(value) or inspect.isfunction(vars(value).get("__init__")):
        call = textwrap.fill(name + _parameters(value), 100, subsequent_indent="    ")
        yield f"```text\n{call}\n```\n"
    yield _markdown(inspect.getdoc(value) or "")
    for method in _methods(value) if inspect.isclass(value) else ():
        yield from _entry(f"{value.__name__}.{method}", getattr(value, method), "####")


def _methods(kind: type) -> list[str]:
    """Documented methods of our own, apart from those listed under a public base class."""
    public = {getattr(dw, name) for name in dw.__all__} - {kind}
    names = []
    for base in kind.__mro__:
        if base in public or not base.__module__.startswith(tuple(sum(TOPICS.values(), ()))):
            continue
        for name, member in dict(vars(base)).items():  # pydantic adds to it on first use
            function = getattr(member, "__func__", member)
            ours = inspect.isfunction(function) and function.__module__ == base.__module__
            if ours and function.__doc__ and not name.startswith("_"):
                names.append(name)
    return list(dict.fromkeys(names))


def _parameters(value: Any) -> str:
    """Without annotations: the text below says what each one takes."""
    given = inspect.signature(value).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in given if each.name != "self"]
    # A function's own text has its address, which differs from run to run.
    return re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(plain)))


def _markdown(docstring: str) -> str:
    summary, *sections = HEADING.split(docstring)
    parts = [summary.strip()]
    for heading, body in zip(sections[::2], sections[1::2], strict=True):
        body = body.strip()
        if heading in LISTS:
            body = "\n".join(map(_item, re.split(r"\n+(?=\S)", body)))
        elif heading == "Examples":
            body = f"```pycon\n{body}\n```"
        parts.append(f"**{heading}**\n\n{body}")
    return "\n\n".join(parts)


def _item(text: str) -> str:
    term, _, description = text.partition("\n")
    name, _, kind = term.partition(" : ")
    line = f"`{name}`" + (f" ({kind})" if kind else "")
    if description:
        line += ": " + " ".join(description.split())
    return textwrap.fill(line, 100, initial_indent="- ", subsequent_indent="  ")


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")
