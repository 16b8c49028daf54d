"""What a model remembers of the columns that it was trained on."""

from dataclasses import dataclass
from typing import Self

from torchres.checkpoints.description import Serialiser
from torchres.errors import InputError, listed
from torchres.signals import Series


@dataclass(frozen=True)
class Channels:
    """Names, units and sampling step. `named` is False where the channels were only numbered."""

    names: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    step: float | None = None
    named: bool = False

    @classmethod
    def of(cls, series: Series) -> Self:
        return cls(series.names, series.units, series.step, series.named)

    def __len__(self) -> int:
        return len(self.names)

    def pick(self, series: Series, what: str = "The series") -> Series:
        """These channels of `series`: by name where both have names, and otherwise by position."""
        series.require_step(self.step)
        if self.named and series.named:
            return series if series.names == self.names else series.select(self.names)
        if series.shape[1] != len(self):
            raise InputError(
                f"{what} has {series.shape[1]} channels, but the model takes {len(self)}"
                + (f": {listed(self.names)}." if self.named else ", as (time, channels).")
            )
        return series


SAVED_CHANNELS = Serialiser(Channels, "names units step named")
