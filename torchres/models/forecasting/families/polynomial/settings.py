"""One complete choice of a forecaster's sizes and regularisation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from torchres.checkpoints.description import Serialiser
from torchres.checks import not_negative, one_of, whole
from torchres.errors import InputError
from torchres.nn.monomials import MAX_FEATURES, MAX_LAG, MAX_ORDER, Block


@dataclass(frozen=True)
class Settings:
    """The `Forecaster`'s arguments of the same names, with none left open.

    Lags count back from the predicted row: the series offers lag 1 and up, a drive lag 0 too.
    """

    delays: int = 1
    strides: tuple[int, ...] = (1,)
    order: int = 1
    ridge: float = 0.0
    memory: int = 0
    drive_lags: tuple[int, ...] = ()
    drive_memory: int = 0
    noise: float = 0.0
    target: str = "increment"
    saturate: bool = False

    @lru_cache(maxsize=1024)  # noqa: B019  Settings are small and immutable.
    def blocks(self, outputs: int, drives: int) -> tuple[Block, ...]:
        """The reservoir's blocks, over the series' channels and then the drive's."""
        nonlinear = [
            Block((self._lags(stride),) * outputs + (self.drive_lags,) * drives, self.order)
            for stride in self.strides
        ]
        linear = [self.memory] * outputs + [self.drive_memory] * drives
        newest = [1] * outputs + [0] * drives
        return (*nonlinear, Block.evenly(outputs + drives, linear, offset=newest))

    def _lags(self, stride: int) -> tuple[int, ...]:
        return tuple(range(1, 1 + self.delays * stride, stride))

    @property
    def history(self) -> int:
        """The rows that a forecast starts from."""
        oldest = 1 + (self.delays - 1) * max(self.strides)
        return max(oldest, self.memory, self.drive_memory - 1, *self.drive_lags)

    def __str__(self) -> str:
        always, plain = ("delays", "order", "ridge"), Settings()
        return ", ".join(
            f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value!r}"
            for name, value in vars(self).items()
            if name in always or value != getattr(plain, name)
        )


SAVED_SETTINGS = Serialiser(
    Settings, "delays strides order ridge memory drive_lags drive_memory noise target saturate"
)


def checked(name: str, value: Any) -> Any:
    """One of the settings, in its plain type."""
    if name in ("strides", "drive_lags"):
        values = value if isinstance(value, Sequence | np.ndarray) else [value]
        if name == "strides" and not len(values):
            raise InputError("strides needs at least one stride.")
        return tuple(sorted({whole(name, own, int(name == "strides"), MAX_LAG) for own in values}))
    if name in ("ridge", "noise"):
        return not_negative(name, value)
    if name == "target":
        return one_of(name, value, ("increment", "next"))
    if name == "saturate":
        return bool(value)
    if name == "order":
        return whole(name, value, 1, MAX_ORDER)
    return whole(name, value, int(name == "delays"), MAX_FEATURES)
