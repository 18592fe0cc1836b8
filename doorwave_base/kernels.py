"""How kernels are compiled, and spread over cores.

A kernel is a plain loop that releases the GIL. Threads stay outside it, which keeps it safe under
Dask, fork and data loaders.
"""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba
import numpy as np

from doorwave_base.kernel_cache import SourceKeyedCache
from doorwave_base.kernel_compiler import InlinedStep, KernelCompiler
from doorwave_base.progress import Progress

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

# Narrow integers are widened on their way into a step, so that it is compiled only once.
i64: Callable[[Any], int] = np.int64  # type: ignore[assignment]

_EXACT: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# Sums may be reordered, so that they vectorize. NaN and infinity keep their meaning.
_FAST: dict[str, Any] = _EXACT | {"fastmath": {"reassoc", "contract", "nsz", "arcp"}}
# No reference counts and no Python wrapper. LLVM does the inlining, far quicker than Numba would.
_INLINED: dict[str, Any] = {"forceinline": True, "_nrt": False, "no_cpython_wrapper": True}


def kernel(function: Function) -> Function:
    """An entry point whose values do not depend on where they fall in a vector loop.

    The simulator uses it, so that chunks and batches never change its output.
    """
    return _cached(function, _EXACT)


def inline(function: Function) -> Function:
    """A step of a `kernel` that allocates no arrays."""
    return cast(Function, InlinedStep(function, _EXACT | _INLINED))


def fast_kernel(function: Function) -> Function:
    """An entry point whose sums may be reordered, which changes their last bits."""
    return _cached(function, _FAST)


def fast_inline(function: Function) -> Function:
    """A step of a `fast_kernel` that allocates no arrays."""
    return cast(Function, InlinedStep(function, _FAST | _INLINED))


def _cached(function: Function, options: dict[str, Any]) -> Function:
    compiled: Any = numba.njit(function, pipeline_class=KernelCompiler, **options)
    try:
        compiled._cache = SourceKeyedCache(function)
    except RuntimeError:  # Numba found no folder that it can write to
        warnings.warn(
            "neither the install nor your home folder can be written, so every run compiles "
            "again; set NUMBA_CACHE_DIR to a folder that can",
            RuntimeWarning,
            stacklevel=1,  # one place, so that Python shows it once and not for each kernel
        )
    return cast(Function, compiled)


def cores() -> int:
    """Cores that this process may use; `NUMBA_NUM_THREADS` overrides it."""
    chosen = os.environ.get("NUMBA_NUM_THREADS")
    return int(chosen or numba.config.NUMBA_DEFAULT_NUM_THREADS)  # type: ignore[attr-defined]


def stream_in_threads(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int | None = None,
    progress: Progress = None,
) -> Iterator[Result]:
    """Yield the result of `work` on each item, in order.

    The threads live for this call only, so a later fork inherits none.
    """
    items = list(items)
    workers = min(workers or cores(), len(items))
    pool = ThreadPoolExecutor(max(workers, 1))
    try:
        results = pool.map(work, items) if workers > 1 else map(work, items)
        for done, result in enumerate(results, 1):
            yield result
            if progress:
                progress(done, len(items))
    finally:
        pool.shutdown(cancel_futures=True)  # after an error or Ctrl-C, start no more work


def in_threads(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int | None = None,
    progress: Progress = None,
) -> list[Result]:
    """All the results of `stream_in_threads`."""
    return list(stream_in_threads(work, items, workers, progress))


def blocks(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into slices of at most `size`, to bound memory or to feed threads."""
    size = max(size, 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
