"""Using a second core, and keeping BLAS from fighting over it."""

import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from mdpsym.errors import LimitError
from mdpsym.limits import free_under_ulimit, usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

# Below this many numbers, starting a thread costs more than it saves.
_WORTH_A_THREAD = 200_000
# The work is bound by memory, so more threads gain nothing.
_MOST_THREADS = 4
# Work that is already in one of these threads starts no more.
_WORKER = "mdpsym-worker"
# The address space that NumPy and SciPy take with one BLAS thread, and what must be free for each other.
_BYTES_TO_START = 450 * 2**20
_BYTES_A_THREAD = 2**30

_blas_lock = threading.Lock()


def map_threaded(work: Callable[[Item], Result], items: Iterable[Item], numbers: int) -> list[Result]:
    """`map`, side by side when the job touches enough `numbers`. NumPy and SuperLU release the GIL."""
    is_worker = threading.current_thread().name.startswith(_WORKER)
    if numbers < _WORTH_A_THREAD or is_worker or free_under_ulimit() < _BYTES_A_THREAD:
        return [work(item) for item in items]
    pool = ThreadPoolExecutor(min(_MOST_THREADS, usable_cores()), _WORKER)
    try:
        with one_blas_thread():
            return list(pool.map(work, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def side_by_side(*jobs: Callable[[], Any], numbers: int) -> list[Any]:
    return map_threaded(lambda job: job(), jobs, numbers)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS to one thread, for small or sparse work. Idle BLAS threads spin, and take a core.

    The count may belong to the whole process. A caller who finds it at one leaves it alone, because
    restoring that later would undo the restoring by whoever set it.
    """
    blas = _blas()
    with _blas_lock:
        is_threaded = any(library.num_threads != 1 for library in blas.lib_controllers)
        limit = blas.limit(limits=1) if is_threaded else None
    try:
        yield
    finally:
        if limit is not None:
            with _blas_lock:
                limit.restore_original_limits()


def start_blas_within_ulimit() -> None:
    """Under a limit on memory, have BLAS take its buffers now, while there is room for them.

    OpenBLAS raises no error when it cannot get one: it hangs, or ends the process with exit code 1.
    """
    if (free := free_under_ulimit()) == math.inf:
        return
    if free < _BYTES_TO_START:
        raise LimitError(
            f"the limit on this process's memory leaves {free / 2**20:,.0f} MiB, and NumPy and SciPy need "
            f"{_BYTES_TO_START / 2**20:,.0f} MiB to start. Raise it with ulimit."
        )
    threads = min(usable_cores(), math.ceil(free / _BYTES_A_THREAD))
    os.environ.setdefault("OPENBLAS_NUM_THREADS", str(threads))
    import numpy as np
    import scipy.linalg

    # Each library has a BLAS of its own.
    for solve in (np.linalg.solve, scipy.linalg.solve):
        solve(np.eye(256) + np.arange(256), np.eye(256))


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (SciPy's own BLAS must be loaded before it can be found.)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
