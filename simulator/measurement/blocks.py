"""One group's Dask arrays: how it is cut into blocks, and what each block depends on."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import dask
import dask.array as da
import dask.threaded
import numpy as np

from doorwave_base.errors import InputError
from doorwave_base.kernels import cores
from simulator.measurement.links import Links, Tracer
from simulator.measurement.people import Crowd
from simulator.measurement.readings import TILE
from simulator.measurement.receivers import Receivers
from simulator.measurement.shared_trace import SharedTrace
from simulator.measurement.timeline import Timeline

BLOCK_READINGS = 2**22  # a task's overhead vanishes, and the allocator still reuses its memory
MIN_BLOCK_SCANS = 4 * TILE  # where the trace is that long; repays the setting up of each link
MAX_BLOCK_SCANS = 64 * TILE  # bounds the door states that one block looks up
LINKS_TRACED_AT_ONCE = 2**17  # repays launching the rays, and keeps a radio map small

PerScan = Callable[[Receivers, range], Any]


def _forget_thread_pools() -> None:
    dask.threaded.default_pool = None
    dask.threaded.pools.clear()


# A forked child, such as a data loader's, inherits Dask's pools without their threads, and hangs.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_thread_pools)


def block_shape(receivers: Receivers, aps: int, chunks: Mapping[str, int]) -> tuple[int, int]:
    """Points and scans in a block. Blocks are near equal, as a store pads the last to full size."""
    if set(chunks) - {"point", "time"} or min(chunks.values(), default=1) < 1:
        raise InputError(f"`chunks` must give positive sizes for 'point' or 'time', not {chunks}")
    wanted = np.clip(BLOCK_READINGS // (len(receivers) * aps), MIN_BLOCK_SCANS, MAX_BLOCK_SCANS)
    wanted = min(wanted, max(BLOCK_READINGS // aps, TILE)) // TILE * TILE
    scans = chunks.get("time") or TILE * math.ceil(_even_size(receivers.scans, wanted) / TILE)
    scans = min(scans, receivers.scans)
    links = min(BLOCK_READINGS // scans, LINKS_TRACED_AT_ONCE)
    points = chunks.get("point") or _even_size(len(receivers), max(links // aps, 1))
    return min(points, len(receivers)), scans


def _even_size(total: int, max_size: int) -> int:
    """The size of the fewest near-equal parts of at most `max_size`."""
    return math.ceil(total / math.ceil(total / max_size))


def _cut(total: int, size: int) -> list[range]:
    return [range(total)[start : start + size] for start in range(0, total, size)]


def _rows(span: range) -> slice:
    return slice(span.start, span.stop)


def tracer_for(groups: Sequence[Receivers], timeline: Timeline, tracer: Tracer) -> Tracer:
    """Groups share one trace, if their points fit in one batch and the building never changes."""
    points = [group.positions.reshape(-1, 3) for group in groups]
    links = sum(map(len, points)) * len(timeline.scenario.access_points)
    if links > LINKS_TRACED_AT_ONCE or len(timeline.history.layouts) > 1:
        return tracer
    return SharedTrace(tracer, np.concatenate(points))


def _trace(
    timeline: Timeline, crowd: Crowd, receivers: Receivers, tracer: Tracer, batches: int
) -> Links:
    """Batches share the workers: each of a trace's threads holds large arrays of its own."""
    workers = dask.config.get("num_workers", None) or cores()
    return Links.of(timeline, crowd, receivers, tracer, math.ceil(workers / batches))


class Blocks:
    """Makes the lazy arrays of one group. Nothing is traced until one of them is computed.

    Points are traced in large batches, since each trace launches the same rays. Blocks then take
    their own share of a batch, so a worker is never sent more than it needs.
    """

    def __init__(
        self,
        timeline: Timeline,
        crowd: Crowd,
        receivers: Receivers,
        chunks: Mapping[str, int],
        token: str,
        tracer: Tracer,
    ) -> None:
        self._receivers, self._aps = receivers, len(timeline.scenario.access_points)
        points, scans = block_shape(receivers, self._aps, chunks)
        history = timeline.history
        layouts = len(history.since[history.between(receivers.start.min(), receivers.end)])
        links = points * self._aps * receivers.positions.shape[1] * layouts
        batch = points * max(LINKS_TRACED_AT_ONCE // links, 1)
        self._token = f"{receivers.group}{points}x{scans}-{token}"
        self._batches, self._points = _cut(len(receivers), batch), _cut(len(receivers), points)
        self._scans = _cut(receivers.scans, scans)
        self._sources: dict[Any, Any] = {}
        for n, span in enumerate(self._batches):
            some = receivers.take(_rows(span))
            work = partial(_trace, timeline, crowd, some, tracer, len(self._batches))
            self._sources[self._key("trace", n)] = (work,)
        for n, span in enumerate(self._points):
            number, first = divmod(span.start, batch)
            work = partial(Links.take, rows=slice(first, first + points))
            self._sources[self._key("links", n)] = (work, self._key("trace", number))

    def per_reading(self, read: Callable[..., Any], dtype: type) -> da.Array:
        """(point, time, ap), from a method of Links that takes `scans`."""
        name, readers = read.__name__, [partial(read, scans=span) for span in self._scans]
        tasks = {
            self._key(name, i, j, 0): (reader, self._key("links", i))
            for i in range(len(self._points))
            for j, reader in enumerate(readers)
        }
        return self._array(
            name, tasks | self._sources, [self._points, self._scans], self._aps, dtype
        )

    def per_link(self, read: Callable[[Links], Any]) -> da.Array:
        """(point, ap), from a method of Links."""
        name = read.__name__
        tasks = {
            self._key(name, n, 0): (read, self._key("trace", n)) for n in range(len(self._batches))
        }
        return self._array(name, tasks | self._sources, [self._batches], self._aps, np.float32)

    def per_scan(
        self, name: str, read: PerScan, width: int, dtype: type, together: bool
    ) -> da.Array:
        """(point, time, width), from `read`. If `together`, of the first point only."""
        receivers = self._receivers.take(slice(1)) if together else self._receivers
        max_size = max(BLOCK_READINGS // max(width, 8), 1)
        scans = _even_size(receivers.scans, max_size)
        points = _even_size(len(receivers), max_size // scans)
        cuts = [_cut(len(receivers), points), _cut(receivers.scans, scans)]
        tasks = {
            self._key(name, i, j, 0): (partial(read, receivers.take(_rows(rows)), span),)
            for i, rows in enumerate(cuts[0])
            for j, span in enumerate(cuts[1])
        }
        return self._array(name, tasks, cuts, width, dtype)

    def times(self) -> da.Array:
        """(time,): seconds since the first scan."""
        return (
            da.arange(self._receivers.scans, chunks=BLOCK_READINGS // 8) / self._receivers.rate_hz
        )

    def _key(self, name: str, *index: int) -> tuple[Any, ...]:
        return (f"{name}-{self._token}", *index)

    def _array(
        self, name: str, tasks: Any, cuts: Sequence[list[range]], width: int, dtype: type
    ) -> da.Array:
        chunks = (*(tuple(map(len, cut)) for cut in cuts), (width,))
        return da.Array(tasks, self._key(name)[0], chunks, dtype)
