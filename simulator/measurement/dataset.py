"""A scenario and a seed, as a lazy data set."""

import operator
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

from doorwave_base.errors import InputError
from simulator.measurement.blocks import Blocks, PerScan, tracer_for
from simulator.measurement.devices import find_devices
from simulator.measurement.links import Links, Tracer
from simulator.measurement.people import Crowd, people_present
from simulator.measurement.randomness import named_key
from simulator.measurement.receivers import Receivers, plan_campaign
from simulator.measurement.timeline import Timeline
from simulator.propagation.radio_map import trace
from simulator.scenario.door_log import with_door_log
from simulator.scenario.scenario import Scenario

FORMAT_VERSION = 1
NOT_HEARD = -128  # in a packed reading
PACKED = {"dtype": "int8", "_FillValue": NOT_HEARD}  # with no scale factor, it opens as float32
MAX_DATASET_READINGS = 10**12  # a terabyte
MAX_TRUTH_READINGS = 10**7  # of a group that gets its truth unasked, at 5 more bytes a reading
MAX_INDEXED_SCANS = 2**22  # xarray holds an index in memory

DESCRIPTIONS = {
    "rss": ("reading; NaN is not heard", "dBm"),
    "mean_dbm": ("noise-free power", "dBm"),
    "closed_dbm": ("noise-free power with every door closed", "dBm"),
    "clutter_db": ("shadowing and small-scale fading", "dB"),
    "drop_rate": ("share of the link's readings that are in a drop", "1"),
    "outlier": ("whether the reading is in a drop", None),
    "door_open": ("whether the door is open", None),
    "ap_gain_db": ("change of transmitted power; NaN while off", "dB"),
    "people": ("people in the building", "1"),
    "time": ("time since the first scan at this point", "s"),
    "start": ("time of the first scan, on the survey's clock", "s"),
    "x": ("x", "m"),
    "y": ("y", "m"),
    "true_x": ("x without the survey's position error", "m"),
    "true_y": ("y without the survey's position error", "m"),
    "day": ("day of the test session", None),
    "z": ("height above the ground floor", "m"),
    "device_offset_db": ("device's gain at -60 dBm", "dB"),
    "device_slope": ("device's reported dB per true dB", "1"),
}


def generate(
    scenario: Scenario,
    seed: int = 0,
    *,
    truth: bool | None = None,
    chunks: Mapping[str, int] | None = None,
    tracer: Tracer = trace,
) -> xr.DataTree:
    """Simulate the scans that a scenario describes, and the truth behind them.

    Parameters
    ----------
    scenario : Scenario
        The building, and what is measured in it.
    seed : int
        The seed of all random numbers. The same scenario and seed give the same values, whatever
        the number of workers or the `chunks`.
    truth : bool, optional
        Whether to add the noise-free power `mean_dbm` and the flag `outlier` for every reading.
        By default, a group gets them if it holds at most ten million readings.
    chunks : mapping, optional
        The sizes of Dask's blocks along `"point"` and `"time"`.
    tracer : callable
        A function to call in place of `trace`, for example one that keeps radio maps for later.

    Returns
    -------
    xarray.DataTree
        It has the group `survey`, and the groups `test` and `walks` if the scenario asks for them.
        The arrays are lazy: nothing is simulated until you compute them or call `write_dataset`.

    Examples
    --------
    >>> data = dw.generate(dw.load("two-labs"), seed=1)
    >>> data["survey"]["rss"].shape  # point, time, ap
    (50, 3600, 10)
    """
    if not 0 <= (seed := operator.index(seed)) < 2**63:
        raise InputError(f"`seed` must be between 0 and 2^63 - 1, not {seed}")
    scenario = with_door_log(scenario)
    timeline = Timeline.of(scenario, seed)
    groups, aps = plan_campaign(timeline.history, seed), len(timeline.scenario.access_points)
    sizes = [len(group) * group.scans * aps for group in groups]
    if sum(sizes) > MAX_DATASET_READINGS:
        raise InputError(
            f"{scenario.name} asks for {sum(sizes):.2g} readings, about {sum(sizes) / 1e12:,.1f} "
            f"TB on disk, and the limit is {MAX_DATASET_READINGS:.0e}; lower the survey's "
            "hours or rate_hz, or widen its spacing"
        )
    attrs = {
        "format_version": FORMAT_VERSION,
        "doorwave_version": version("doorwave"),
        "scenario": scenario.to_toml(defaults=True),
        "seed": seed,
    }
    token = f"{named_key(*attrs.values()):016x}"
    crowd = Crowd.of(timeline.history.fullest, seed)
    tracer = tracer_for(groups, timeline, tracer)
    tree = {"/": xr.Dataset(attrs=attrs)}
    for receivers, size in zip(groups, sizes, strict=True):
        blocks = Blocks(timeline, crowd, receivers, chunks or {}, token, tracer)
        full_truth = size <= MAX_TRUTH_READINGS if truth is None else truth
        variables = _link_variables(receivers, blocks, full_truth)
        variables |= _timeline_variables(timeline, receivers, blocks)
        group = xr.Dataset(variables, _coordinates(timeline.scenario, seed, receivers, blocks))
        group.attrs["rate_hz"] = receivers.rate_hz
        _describe(group)
        if scenario.noise.in_effect.whole_db:
            group["rss"].encoding = dict(PACKED)
        tree[receivers.group] = group
    return xr.DataTree.from_dict(tree)


def _link_variables(receivers: Receivers, blocks: Blocks, full_truth: bool) -> dict[str, Any]:
    dims = "point", "time", "ap"
    variables: dict[str, Any] = {"rss": (dims, blocks.per_reading(Links.rss, np.float32))}
    if full_truth:
        variables["mean_dbm"] = dims, blocks.per_reading(Links.mean_dbm, np.float32)
        variables["outlier"] = dims, blocks.per_reading(Links.outlier, bool)
    if not receivers.are_walking:
        for read in Links.closed_dbm, Links.clutter_db, Links.drop_rate:
            variables[read.__name__] = ("point", "ap"), blocks.per_link(read)
    return variables


def _timeline_variables(timeline: Timeline, receivers: Receivers, blocks: Blocks) -> dict[str, Any]:
    scenario = timeline.scenario
    people = scenario.people
    together = receivers.group == "survey" and not scenario.survey.interval_seconds

    def variable(name: str, read: PerScan, dim: str, width: int, dtype: type) -> xr.Variable:
        values = blocks.per_scan(name, read, width, dtype, together)
        return xr.Variable(("point", "time", dim), values)[0 if together else slice(None)]

    def ap_gain_db(some: Receivers, scans: range) -> Any:
        seconds = np.broadcast_to(some.seconds(scans), (len(some), len(scans)))
        gain_db = timeline.ap_gain_db(seconds.flatten()).reshape(*seconds.shape, -1)
        return np.nan_to_num(gain_db, neginf=np.nan)

    def head_count(some: Receivers, scans: range) -> Any:
        seconds = np.broadcast_to(some.seconds(scans), (len(some), len(scans)))
        return people_present(people, seconds)[..., None]

    doors, aps = len(scenario.doors), len(scenario.access_points)
    variables = {"door_open": variable("door_open", timeline.doors_met, "door", doors, bool)}
    if timeline.has_ap_events:
        variables["ap_gain_db"] = variable("ap_gain_db", ap_gain_db, "ap", aps, np.float32)
    if people.count:
        variables["people"] = variable("people", head_count, "one", 1, np.int16)[..., 0]
    return variables


def _coordinates(
    scenario: Scenario, seed: int, receivers: Receivers, blocks: Blocks
) -> xr.Coordinates:
    moving = receivers.are_walking
    dims = ("point", "time") if moving else ("point",)
    x, y, z = np.moveaxis(receivers.positions if moving else receivers.positions[:, 0], -1, 0)
    used, device = np.unique(receivers.device, return_inverse=True)
    devices = find_devices(scenario, seed, [receivers.device_names[number] for number in used])
    coordinates: dict[str, Any] = {
        "point": np.arange(len(receivers)),
        "ap": np.array(scenario.ap_names, object),
        "door": np.array(scenario.door_names, object),
        "x": (dims, x),
        "y": (dims, y),
        "z": (dims, z),
        "floor": (dims, scenario.floor_at(z)),
        "start": ("point", receivers.start),
        "device": ("point", np.array([d.name for d in devices], object)[device]),
        "device_offset_db": ("point", np.array([d.offset_db for d in devices])[device]),
        "device_slope": ("point", np.array([d.slope for d in devices])[device]),
    }
    if receivers.day is not None:
        coordinates["day"] = "point", receivers.day
    if receivers.recorded_xy is not None:
        coordinates |= {"true_x": (dims, x), "true_y": (dims, y)}
        coordinates["x"], coordinates["y"] = ((dims, axis) for axis in receivers.recorded_xy.T)
    if receivers.scans <= MAX_INDEXED_SCANS:
        return xr.Coordinates(
            coordinates | {"time": np.arange(receivers.scans) / receivers.rate_hz}
        )
    unindexed = xr.Coordinates({"time": ("time", blocks.times())}, indexes={})
    return xr.Coordinates(coordinates).assign(unindexed)


def _describe(group: xr.Dataset) -> None:
    for name, (meaning, units) in DESCRIPTIONS.items():
        if name in group.variables:
            group.variables[name].attrs["long_name"] = meaning
            if units:
                group.variables[name].attrs["units"] = units
