"""A device's measured voltage and current, in SI units."""

from dataclasses import dataclass

import numpy as np

from torchres.errors import InputError
from torchres.signals import Series
from torchres.signals.clock import clock_of

FEWEST_SAMPLES = 20
MOST_SAMPLES = 2_000_000
_MOST_SIEMENS = 100.0


@dataclass(frozen=True)
class Measurement:
    """Samples in seconds, volts and amperes. They need not be evenly spaced."""

    time: np.ndarray
    voltage: np.ndarray
    current: np.ndarray

    def __post_init__(self) -> None:
        if not len(self.time) == len(self.voltage) == len(self.current):
            raise InputError("Time, voltage and current must have the same number of samples.")
        if not FEWEST_SAMPLES <= len(self.time) <= MOST_SAMPLES:
            raise InputError(
                f"A fit takes {FEWEST_SAMPLES} to {MOST_SAMPLES:,} samples, not {len(self.time):,}."
            )
        channels = np.column_stack([self.voltage, self.current])
        Series(channels, ["voltage", "current"]).require_finite("The measurement")
        clock_of(self.time)
        for name, values in (("voltage", self.voltage), ("current", self.current)):
            if not np.any(values):
                raise InputError(f"The {name} is zero throughout, so there is nothing to fit.")
        volts, amperes = np.abs(self.voltage).max(), np.abs(self.current).max()
        if amperes > _MOST_SIEMENS * volts:
            raise InputError(
                f"A current of {amperes:.3g} A at {volts:.3g} V is no memristor's. Check that voltage "
                "and current are not swapped, and put the unit in the header, as in 'I (nA)'."
            )
        if np.dot(self.voltage, self.current) < 0:
            raise InputError(
                "The current flows against the voltage, which no memristor's does. If it was "
                "measured at the other terminal, reverse its sign."
            )

    def thinned(self, samples: int) -> "Measurement":
        """Return about so many samples, or more to keep both sides of every jump in voltage."""
        if len(self.time) <= samples:
            return self
        changes = np.abs(np.diff(self.voltage, prepend=self.voltage[0]))
        travel = changes.cumsum()
        progress = np.linspace(0, 1, len(travel)) + travel / max(travel[-1], 1e-300)
        jumps = changes > 0.2 * np.abs(self.voltage).max()
        marks = np.flatnonzero(jumps | (np.diff(np.floor(progress * samples / 4), prepend=-1) > 0))
        rows = np.union1d(marks, marks[1:] - 1)
        return Measurement(self.time[rows], self.voltage[rows], self.current[rows])
