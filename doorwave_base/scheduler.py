"""Where Dask work runs: on local threads, or on a dask.distributed cluster."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, Protocol

import dask
import dask.threaded

from doorwave_base.errors import InputError
from doorwave_base.kernels import cores
from doorwave_base.progress import Progress

CONNECT_SECONDS = 10
WORKER_SECONDS = 60


class Run(Protocol):
    """Computes these keys of a Dask graph, and reports each one that finishes."""

    def __call__(
        self, graph: Mapping[Any, Any], keys: Sequence[Any], progress: Progress = None
    ) -> list[Any]: ...


@contextmanager
def use_scheduler(workers: int | None = None, address: str | None = None) -> Iterator[Run]:
    """Make `workers` local threads, or the cluster at `address`, Dask's default in the block.

    Yields a function for work that should show progress: `run(graph, keys, progress)`.
    """
    if address is None:
        workers = workers or cores()
        with dask.config.set(scheduler="threads", num_workers=workers):
            yield partial(_on_threads, workers)
        return
    if workers is not None:
        raise InputError("a cluster has its own workers; give `workers` or `scheduler`, not both")
    from distributed import Client

    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"the Dask scheduler at {address} has no workers") from None
        yield partial(_on_cluster, client)


def _on_threads(
    workers: int, graph: Mapping[Any, Any], keys: Sequence[Any], progress: Progress = None
) -> list[Any]:
    waiting = set(keys)

    def finished(key: Any, *_: Any) -> None:
        if progress and key in waiting:
            waiting.remove(key)
            progress(len(keys) - len(waiting), len(keys))

    # A pool of its own is joined on the way out, so no task writes on after an error.
    with ThreadPoolExecutor(workers) as pool:
        callbacks = [(None, None, None, finished, None)]
        return list(dask.threaded.get(graph, list(keys), pool=pool, callbacks=callbacks))


def _on_cluster(
    client: Any, graph: Mapping[Any, Any], keys: Sequence[Any], progress: Progress = None
) -> list[Any]:
    from distributed import KilledWorker, as_completed

    futures = client.get(graph, list(keys), sync=False)
    try:
        for done, future in enumerate(as_completed(futures), 1):
            if future.status != "finished":
                future.result()
            if progress:
                progress(done, len(keys))
        return list(client.gather(futures))
    except KilledWorker:
        raise OSError("the cluster's workers keep dying; are they short of memory?") from None
    finally:
        client.cancel(futures)
