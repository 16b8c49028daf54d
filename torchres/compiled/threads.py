"""One thread pool for kernels that release the GIL.

Numba's own `parallel=True` changes torch's thread count and aborts in forked workers.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import torch

Result = TypeVar("Result")

_THREAD_NAME = "torchres-kernel"


@cache
def _pool(workers: int, process: int) -> ThreadPoolExecutor:
    """Threads do not survive a fork, so each process has a pool of its own."""
    return ThreadPoolExecutor(workers, _THREAD_NAME)


def in_parallel(work: Callable[[int, int], Result], count: int, grain: int = 1) -> list[Result]:
    """Call `work(start, stop)` on consecutive shares of `range(count)`, one share per thread.

    No share is smaller than `grain`, so a small job stays on the calling thread.
    """
    threads = torch.get_num_threads()
    shares = min(threads, count // max(grain, 1))
    # A worker that waited for the pool that it occupies would wait for ever.
    if shares < 2 or threading.current_thread().name.startswith(_THREAD_NAME):
        return [work(0, count)]
    first, *others = pairwise(count * share // shares for share in range(shares + 1))
    pending = [_pool(threads - 1, os.getpid()).submit(work, *span) for span in others]
    return [work(*first), *(future.result() for future in pending)]


def on_threads(work: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """`work` of each item, in order."""
    shares = in_parallel(lambda start, stop: [work(item) for item in items[start:stop]], len(items))
    return [result for share in shares for result in share]
