"""What a model remembers of the columns that it was trained on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from torchres.errors import InputError, listed
from torchres.signals.series import Series
from torchres.signals.units import conversion


@dataclass(frozen=True)
class Channels:
    """Names, units and sampling step. `named` is False where the channels were only numbered."""

    names: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    step: float | None = None
    named: bool = False
    calendar: str = ""

    @classmethod
    def of(cls, series: Series) -> Self:
        return cls(
            series.names,
            series.units,
            series.step,
            series.named,
            series.clock.calendar if series.clock else "",
        )

    def __len__(self) -> int:
        return len(self.names)

    def pick(self, series: Series, what: str = "The series") -> Series:
        """These channels of `series`: by name where both have names, and otherwise by position."""
        series = series.at_step(self.step, self.calendar) if series.clock or series.step else series
        if self.named and series.named:
            return series.matching(self.names, self.units)
        if series.shape[1] != len(self):
            raise InputError(
                f"{what} has {series.shape[1]} channels, but {len(self)} are expected"
                + (f": {listed(self.names)}." if self.named else ", as (time, channels).")
            )
        return series

    def factors(self, series: Series) -> np.ndarray:
        """What the channels that `pick` gave are multiplied by, to be in these units."""
        return np.array([*map(conversion, series.units, self.units, series.names)])
