"""The one file that the editor writes. Saving keeps its comments, and others' changes to it."""

import tomllib
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import tomlkit

from doorwave_base.errors import InputError, listed
from doorwave_base.output import new_file
from simulator import Scenario

Tables = dict[str, Any]
"""A scenario as its file holds it. While it is being edited it need not be valid."""


def as_tables(scenario: Scenario) -> Tables:
    """In today's format, and without the settings that were left at their defaults."""
    return tomllib.loads(scenario.to_toml())


def save(path: Path, edited: Tables, saved: Tables, replacing: str | None) -> dict[str, Any]:
    """Write `edited`, which began as `saved`.

    If the file has changed since, a table that only one side changed takes that side's value. If
    both changed one, nothing is written, unless the user agreed to be `replacing` that very text.
    """
    Scenario.from_dict(edited, "Not saved")
    text = path.read_text(encoding="utf-8-sig", errors="replace") if path.exists() else None
    tables = edited
    if text is not None and text != replacing:
        try:
            tables = _merged(saved, edited, as_tables(Scenario.from_toml(text, path.name)))
            Scenario.from_dict(tables, "with both sets of changes")
        except InputError as error:
            return {"conflict": f"{path.name} has changed on disk: {error}.", "on_disk": text}
    scenario = Scenario.from_dict(tables)
    with new_file(path.resolve(), force=text is not None) as scratch:
        scratch.write_text(_with_comments(scenario, text or ""), encoding="utf-8")
    return {"scenario": as_tables(scenario), "merged": tables != edited}


def _merged(saved: Tables, edited: Tables, on_disk: Tables) -> Tables:
    """A three-way merge of top-level keys."""
    merged, clashes = {}, []
    for key in edited | on_disk:
        before, ours, theirs = saved.get(key), edited.get(key), on_disk.get(key)
        if before not in (ours, theirs) and ours != theirs:
            clashes.append(key)
        merged[key] = theirs if ours == before else ours
    if clashes:
        raise InputError(f"you changed {listed(clashes)} here, and so did the file")
    return {key: value for key, value in merged.items() if value is not None}


def _with_comments(scenario: Scenario, old_text: str) -> str:
    """The scenario's text, as close to the old one as its values allow."""
    text = scenario.to_toml()
    if "#" not in old_text:
        return text
    try:
        document = tomlkit.parse(old_text)
    except ValueError:  # the user agreed to replace a file that was broken
        return text
    _update(document, tomlkit.parse(text))
    return tomlkit.dumps(document)


def _update(old: Any, new: Any) -> None:
    """Give the table `old` the values of `new`, touching only what differs."""
    for key in set(old) - set(new):
        del old[key]
    for key, value in new.items():
        present = old.get(key)
        if present == value:
            continue
        if isinstance(present, dict) and isinstance(value, dict):
            _update(present, value)
        elif isinstance(present, tomlkit.items.AoT) and isinstance(value, tomlkit.items.AoT):
            _update_entries(present, value)
        else:
            old[key] = value


def _update_entries(old: Any, new: Any) -> None:
    """As `_update`, for `[[walls]]` and the like. An entry keeps its comments if it stays."""
    before, after = (
        [repr(sorted(entry.unwrap().items())) for entry in side] for side in (old, new)
    )
    steps = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    for _, start, stop, new_start, new_stop in reversed(steps):
        kept = min(stop - start, new_stop - new_start)
        for offset in range(kept):
            _update(old[start + offset], new[new_start + offset])
        for index in reversed(range(start + kept, stop)):
            del old[index]
        for offset in range(kept, new_stop - new_start):
            old.insert(start + offset, new[new_start + offset])
