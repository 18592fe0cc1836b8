"""How many of the 2^H door states a survey saw, and how long it would take to see them all."""

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from doorwave_base.arrays import distinct_rows
from simulator import Scenario
from simulator.measurement.timeline import door_groups


def independent_doors(scenario: Scenario) -> NDArray[np.intp]:
    """The doors that move. Of those that move together, the first stands for its group."""
    groups, first = np.unique(door_groups(scenario), return_index=True)
    return first[groups >= 0]


def survey_coverage(scenario: Scenario, survey: xr.Dataset) -> dict[str, float]:
    """Of a data set's whole survey, however few of its scans the methods are given."""
    moving = independent_doors(scenario)
    labels = survey["door_open"].isel(door=moving).compute(scheduler="threads")
    seconds = survey["time"] + (survey["start"] if "point" in labels.dims else 0)
    hours = seconds.transpose(*labels.dims[:-1]).to_numpy().ravel() / 3600
    order = hours.argsort(kind="stable")
    return coverage(labels.to_numpy().reshape(len(hours), len(moving))[order], hours[order])


def coverage(door_open: NDArray[np.bool_], hours: NDArray[np.float64]) -> dict[str, float]:
    """From the moving doors' states (time, door) at each of a survey's times."""
    doors = door_open.shape[1]
    first, _ = distinct_rows(np.packbits(door_open, axis=1))
    states, seen = 2.0**doors, len(first)
    if seen == states:
        needed = float(hours[max(first)] - hours[0])
    else:
        needed = float(hours[-1] - hours[0]) * _times_longer(doors, seen, door_open.mean())
    return {
        "states": states,
        "states_seen": seen,
        "states_seen_share": seen / states,
        "survey_hours_needed": needed,
    }


def _times_longer(doors: int, seen: int, open_share: float) -> float:
    """The coupon collector's problem, with each door open for `open_share` of the time.

    A survey is worth as many independent draws as would show the states that it saw. The answer
    is the multiple of that which gives an even chance of having seen every state.
    """
    from scipy.optimize import brentq
    from scipy.special import comb

    if seen == 1:
        return np.nan  # nothing moved, so there is no rate to go by
    opened = np.arange(doors + 1)
    states = comb(doors, opened)  # with that many doors open; they are equally likely
    log_probability = opened * np.log(open_share) + (doors - opened) * np.log1p(-open_share)

    def log_unseen(log_draws: float) -> NDArray[np.float64]:
        """The log probability that a state never comes up: minus its expected visits."""
        return -np.exp(np.minimum(log_draws + log_probability, 50))  # e^50 visits is certainty

    enough = 10 - log_probability.min()  # e^10 visits to the rarest state bound the search
    so_far = brentq(lambda n: -states @ np.expm1(log_unseen(n)) - seen, 0, enough)
    # The number of unseen states is near Poisson, so at a mean of ln 2 it is 0 half of the time.
    in_all = brentq(lambda n: states @ np.exp(log_unseen(n)) - np.log(2), 0, enough)
    return float(np.exp(np.clip(in_all - so_far, 0, 700)))  # e^700 still fits a float
