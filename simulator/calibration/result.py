"""What a calibration found."""

from dataclasses import dataclass
from typing import NamedTuple

from simulator.scenario.scenario import Scenario


class Fitted(NamedTuple):
    """One setting, before and after. `after` is None if the survey gave no reason to change it."""

    before: float
    after: float | None
    standard_error: float | None = None


@dataclass(frozen=True)
class Calibration:
    """A fitted scenario, and how far to trust it.

    Attributes
    ----------
    scenario : Scenario
        The fitted scenario.
    rmse_db : dict
        By model: the error of well-heard links' means, at points left out of the fit.
    settings : dict
        Losses in dB by construction, and the clutter loss or exponent. Like the next two, each
        value has `before`, `after` and `standard_error`.
    powers_dbm : dict
        By access point, as the survey's main device receives them.
    offsets_db : dict
        By device, for all but the main one.
    moved_m : dict
        By access point: how far it was moved, for those that were.
    statistics : dict
        By label: a statistic of the survey, and the same of scans that `scenario` generates.
    notes : tuple of str
        What was fitted and guessed, in sentences.
    findings : tuple of str
        The faults that were found in the scenario. Each was also an `InputWarning`.
    """

    scenario: Scenario
    rmse_db: dict[str, float]
    settings: dict[str, Fitted]
    powers_dbm: dict[str, Fitted]
    offsets_db: dict[str, Fitted]
    moved_m: dict[str, float]
    statistics: dict[str, tuple[float, float]]
    notes: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()

    def summary(self, findings: bool = True) -> str:
        """Give a report in plain text.

        Parameters
        ----------
        findings : bool
            Whether to end with the `findings`.
        """
        errors = {name: f"{rmse:6.2f}" for name, rmse in self.rmse_db.items()}
        parts = [_table("RMSE at points left out, dB", errors)]
        for title, settings in (
            ("Propagation: before, after", self.settings),
            ("Powers, dBm: before, after", self.powers_dbm),
            ("Device offsets, dB: before, after", self.offsets_db),
        ):
            parts.append(_table(title, {name: _change(each) for name, each in settings.items()}))
        moved = {name: f"{metres:6.1f}" for name, metres in self.moved_m.items()}
        parts.append(_table("Access points moved, m", moved))
        pairs = {label: "{:6.1f}{:8.1f}".format(*pair) for label, pair in self.statistics.items()}
        parts.append(_table("Scans: real, simulated", pairs))
        faults = [f"{text[0].upper()}{text[1:]}." for text in self.findings if findings]
        return "\n\n".join(filter(None, [*parts, "\n".join([*self.notes, *faults])]))


def _change(fitted: Fitted) -> str:
    after = "    kept" if fitted.after is None else f"{fitted.after:8.2f}"
    error = "" if fitted.standard_error is None else f" +/- {fitted.standard_error:.2f}"
    return f"{fitted.before:6.2f}{after}{error}".replace("   inf", "opaque")


def _table(title: str, rows: dict[str, str]) -> str:
    width = max(map(len, rows), default=0)
    lines = [f"  {name:<{width}}  {text}" for name, text in rows.items()]
    return "\n".join([title, *lines]) if rows else ""
