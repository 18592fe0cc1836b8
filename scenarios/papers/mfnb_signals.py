"""The MF-NB paper's Figures 4 to 8 and Table 2: what doors and RPCA do to the signal."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

import simulator
from localization.papers.fingerprints import DEVIATIONS_PER_MAD, MISSING_DBM
from localization.papers.rpca import denoise
from localization.papers.states import MIN_DEVIATION_DB
from scenarios.papers.study import Effect, claim
from simulator import Scenario
from simulator.plan.floors import footprint, grid

MAP_CELLS = 5000  # about 20 cm apart in two-labs
MIN_STEP_DEVIATIONS = 2  # an even mixture of two Gaussians this far apart has two peaks
FAR_SHARE = 0.1  # of the map: the paper speaks of the corner that is farthest from the access point
SIGNAL_CLAIMS = (
    ("Fig. 4", "A door splits a trace in two levels, typically this far apart", "dB", 8.0),
    ("Fig. 7, 8", "RPCA cuts the noisiest link's deviation", "%", 78.07),
    ("Table 2", "RPCA raises that link's fingerprint", "dB", 6.44),
    ("Table 2", "RPCA fingerprints are nearer the truth", "%", np.nan),
)


def signals(scenario: Scenario, seed: int) -> xr.Dataset:
    """The survey's traces before and after RPCA.

    As in the paper's figures, a trace is denoised whole, and a miss reads -95 dBm.
    """
    survey = simulator.generate(scenario, seed, truth=True)["survey"].to_dataset().compute()
    raw = survey["rss"].fillna(MISSING_DBM).transpose("point", "ap", "time")
    denoised = denoise(raw.values).astype(np.float32)
    square = {"time": slice(denoised.shape[-1])}
    survey, raw = survey.isel(square), raw.isel(square)
    truth = survey["mean_dbm"] + survey["clutter_db"]
    traces = {"raw_dbm": raw, "denoised_dbm": raw.copy(data=denoised), "true_dbm": truth}
    return xr.Dataset({**traces, "door_open": survey["door_open"]})


def door_maps(scenario: Scenario) -> xr.DataArray:
    """Doors closed and open, for the access point whose far side gains most.

    The map is of the first door's storey. Its attribute `lift_db` is that gain: the median over the
    farthest cells.
    """
    floor = scenario.doors[0].floor
    spacing = np.sqrt(footprint(scenario, floor).area / MAP_CELLS).round(2)
    cells = grid(scenario, spacing, scenario.survey.height, floor)
    states = np.repeat([[False], [True]], len(scenario.doors), axis=1)
    rss = simulator.trace(scenario, cells).rss_array(states).clip(MISSING_DBM)
    ap_xy = np.array([ap.position[:2] for ap in scenario.access_points])
    distance = np.linalg.norm(cells[:, None, :2] - ap_xy, axis=2)
    is_far = distance >= np.quantile(distance, 1 - FAR_SHARE, axis=0)
    lift = np.nanmedian(np.where(is_far, rss[1] - rss[0], np.nan), axis=0)
    ap = lift.argmax()
    place = {"cell_x": ("cell", cells[:, 0]), "cell_y": ("cell", cells[:, 1])}
    return xr.DataArray(
        rss[..., ap],
        {"doors": ["closed", "open"], **place},
        ("doors", "cell"),
        attrs={"ap": scenario.ap_names[ap], "floor": floor, "lift_db": float(lift[ap])},
    )


def door_steps(data: xr.Dataset) -> xr.DataArray:
    """(door, point, ap): a trace's median with the door open, less that with it closed.

    It is NaN unless the trace shows two levels, both of them heard.
    """
    raw, steps = data["raw_dbm"], []
    for is_open in data["door_open"].values.T:
        if is_open.all() or not is_open.any():
            steps.append(xr.full_like(raw.isel(time=0, drop=True), np.nan, float))
            continue
        opened, closed = raw[..., is_open].median("time"), raw[..., ~is_open].median("time")
        level = opened.where(xr.DataArray(is_open, dims="time"), closed)
        deviation = (DEVIATIONS_PER_MAD * abs(raw - level).median("time")).clip(MIN_DEVIATION_DB)
        step = opened - closed
        is_heard = (opened > MISSING_DBM) & (closed > MISSING_DBM)
        steps.append(step.where(is_heard & (abs(step) > MIN_STEP_DEVIATIONS * deviation)))
    return xr.concat(steps, data["door"])


def typical_step_db(data: xr.Dataset) -> float:
    """The median size of `door_steps`; 0 if no trace has two levels."""
    sizes = abs(door_steps(data)).values
    return float(np.nanmedian(sizes)) if np.isfinite(sizes).any() else 0.0


def two_level_link(data: xr.Dataset) -> xr.Dataset:
    """Figure 4: a link and door whose step is the typical one."""
    distance = abs(door_steps(data) - typical_step_db(data)).fillna(np.inf)
    return data.isel(distance.argmin(...))


def noisiest_link(data: xr.Dataset) -> dict[Any, Any]:
    """Figure 8's: the `point` and `ap` whose heard readings stray furthest from the truth."""
    stray = (data["raw_dbm"] - data["true_dbm"]).where(data["raw_dbm"] != MISSING_DBM, 0)
    return stray.fillna(0).std("time").argmax(...)


def fingerprint_table(data: xr.Dataset) -> pd.DataFrame:
    """Table 2 and Figure 7, at the reference point of the noisiest link."""
    here = data.isel(point=noisiest_link(data)["point"])
    columns = {
        "mean_dbm": here["raw_dbm"].mean("time"),
        "denoised_dbm": here["denoised_dbm"].mean("time"),
        "true_dbm": here["true_dbm"].mean("time"),
        "raw_deviation_db": here["raw_dbm"].std("time"),
        "denoised_deviation_db": here["denoised_dbm"].std("time"),
    }
    return pd.DataFrame({"access_point": here["ap"], **{k: v.values for k, v in columns.items()}})


def signal_findings(data: xr.Dataset) -> list[float]:
    """One seed's value for each of `SIGNAL_CLAIMS`."""
    worst = data.isel(noisiest_link(data))
    calmer = 100 * (1 - worst["denoised_dbm"].std() / worst["raw_dbm"].std())
    raised = worst["denoised_dbm"].mean() - worst["raw_dbm"].mean()
    raw, denoised = (
        abs(data[name].mean("time") - data["true_dbm"].mean("time")).mean()
        for name in ("raw_dbm", "denoised_dbm")
    )
    return [typical_step_db(data), float(calmer), float(raised), float(100 * (1 - denoised / raw))]


def signal_claims(findings: Sequence[Sequence[float]], maps: xr.DataArray) -> list[dict[str, Any]]:
    """From each seed's `signal_findings`, and the maps, which no seed changes."""
    claims = [
        claim(*published, Effect.over_seeds(values))
        for published, values in zip(SIGNAL_CLAIMS, zip(*findings, strict=True), strict=True)
    ]
    text = "Open doors lift the far side of a map"
    claims.insert(1, claim("Fig. 5", text, "dB", 25, Effect.over_seeds([maps.lift_db])))
    return claims
