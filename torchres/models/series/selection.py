"""Choosing among validated candidates, with near ties going to the safer one."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

Option = TypeVar("Option")


def select(
    candidates: Iterable[Option],
    error: Callable[[Option], float],
    *,
    penalty: Callable[[Option], float] = lambda _: 1.0,
    within: float = 1.0,
    negligible: float = 0.0,
    prefer: Callable[[Option], Any] = lambda _: 0,
) -> Option:
    """The candidate with the least held-out `error` times its complexity `penalty`.

    Those `within` this factor of the least, or a `negligible` way beyond that, count as tied.
    The tie goes to the least `prefer`, and then to the first.
    """
    losses = [(error(own) * penalty(own), own) for own in candidates]
    limit = within * min(loss for loss, _ in losses) + negligible
    return min((own for loss, own in losses if not loss > limit), key=prefer)
