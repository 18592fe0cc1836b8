"""The one form in which long work reports its progress."""

from collections.abc import Callable

Progress = Callable[[int, int], None] | None
"""Called with the steps done and the steps in all. `None` asks for no reports."""

STEPS = 1000  # finer than any bar is drawn


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """Report one stage as the part of the whole that lies between two fractions."""
    if progress is None:
        return None

    def report(done: int, total: int) -> None:
        fraction = start + (end - start) * done / max(total, 1)
        progress(round(STEPS * fraction), STEPS)

    return report
