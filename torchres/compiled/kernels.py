"""The one set of Numba options that every kernel uses."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Wider fast-math drops NaN checks, and reassociation makes a batch differ from its members alone.
OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": {"contract"}, "error_model": "numpy"}


class _MendingCache(FunctionCache):
    """A file that a full disk or a crash has damaged counts as absent, and is written anew."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # A damaged pickle can raise nearly anything.
            self.flush()
            return None


def kernel(function: Function) -> Function:
    """Compile `function` at its first call and keep the result on disk.

    Numba only notices edits to the kernel's own file, so keep its callees beside it.
    """
    compiled = numba.njit(**OPTIONS)(function)
    compiled._cache = _MendingCache(function)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A small callee that is pasted into its kernel, so that the loop around it vectorises."""
    return cast(Function, numba.njit(inline="always", **OPTIONS)(function))
