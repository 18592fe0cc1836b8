"""What a localizer's parameters may be, so that a wrong one is named before any work starts."""

import math
from numbers import Integral, Real
from typing import NamedTuple


class Number(NamedTuple):
    """The parameter `name` lies from `minimum` to `maximum`, both included."""

    name: str
    minimum: float
    maximum: float = math.inf
    whole: bool = False

    def allows(self, value: object) -> bool:
        if isinstance(value, bool) or not isinstance(value, Integral if self.whole else Real):
            return False
        return self.minimum <= float(value) <= self.maximum

    def __str__(self) -> str:
        upper = f"to {self.maximum:g}" if self.maximum < math.inf else "up"
        return f"a {'whole ' * self.whole}number from {self.minimum:g} {upper}"


class OneOf(NamedTuple):
    """The parameter `name` is one of `choices`."""

    name: str
    choices: tuple[object, ...]

    def allows(self, value: object) -> bool:
        return value in self.choices

    def __str__(self) -> str:
        return f"one of {', '.join(map(str, self.choices))}"


Rules = tuple[Number | OneOf, ...]
