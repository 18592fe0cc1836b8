"""The one rule by which the names of access points and doors match.

Names match whatever their letter case, their kind of spaces and the spelling of a MAC address.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from doorwave_base.errors import inform, listed, warn

MAC_ADDRESS = re.compile(
    r"""(?<![0-9a-z])(?:
        [0-9a-f]{1,2}(?::[0-9a-f]{1,2}){5}                 # macOS drops an octet's leading zero
      | [0-9a-f]{2}([-_.\ ])[0-9a-f]{2}(?:\1[0-9a-f]{2}){4}
      | [0-9a-f]{4}([-.])[0-9a-f]{4}\2[0-9a-f]{4}          # as Cisco and Huawei print it
      | [0-9a-f]{6}-?[0-9a-f]{6}
    )(?![0-9a-z])""",
    re.VERBOSE | re.IGNORECASE,
)
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")  # come along with pasted text


def clean_name(name: str) -> str:
    """A name as it is stored and shown: trimmed, with single ordinary spaces."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", name)).split())


def name_key(name: str) -> str:
    """What two names have in common exactly when they match."""
    folded = clean_name(unicodedata.normalize("NFKC", name)).casefold()
    return MAC_ADDRESS.sub(_twelve_digits, folded)


def find_names(names: Iterable[str], among: Iterable[str]) -> NDArray[np.intp]:
    """Where each name stands in `among`; -1 if it is not there."""
    position = {name_key(name): index for index, name in enumerate(among)}
    return np.array([position.get(name_key(name), -1) for name in names], np.intp)


def report_matches(names: Sequence[str], among: Sequence[str], owner: str) -> None:
    """Say how many of a table's access points are among those of `owner`, such as "the survey"."""
    missing = list(compress(among, find_names(among, names) < 0))
    unknown = list(compress(names, find_names(names, among) < 0))
    if not missing and not unknown:
        inform(f"All {len(among):,} access points match {owner}'s.")
        return
    message = f"{len(among) - len(missing):,} of {owner}'s {len(among):,} access points match"
    if missing:
        message += f"; taken as not heard: {listed(missing, 3)}"
    if unknown:
        message += f"; not in {owner}, and left out: {listed(unknown, 3)}"
    warn(message)


def repeated_name(names: Iterable[str]) -> str | None:
    """The first name that matches an earlier one, if any does."""
    seen = set()
    for name in names:
        if (key := name_key(name)) in seen:
            return name
        seen.add(key)
    return None


def _twelve_digits(address: re.Match[str]) -> str:
    return "".join(part.zfill(2) for part in re.split("[-:_. ]", address[0]))
