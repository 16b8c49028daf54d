"""Limiting the threads that torch and BLAS start for themselves."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any

import torch
from threadpoolctl import ThreadpoolController


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Run torch on `count` threads.

    Its threads meet after every operation. When operations take microseconds that gains little,
    and if another program holds one of the cores, each meeting costs a whole time slice.
    """
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def single_threaded_blas() -> AbstractContextManager[Any]:
    """With shards on our own threads, a fit gives the same bits on any number of cores."""
    return _blas().limit(limits=1)


@cache
def _blas() -> ThreadpoolController:
    # SciPy loads a second copy of OpenBLAS, which must be there to be found.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController().select(user_api="blas")
