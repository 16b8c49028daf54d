"""The numbers that a fit searches over, and the device parameters that they stand for."""

import math

import numpy as np

from torchres.errors import InputError
from torchres.models.devices.measurement import Measurement
from torchres.nn.memristor import Memristor, VolatileMemristor


class Coordinates:
    """The logarithms of any device's parameters. Starts lie within a factor of 30 of its own."""

    def __init__(self, memristor: Memristor) -> None:
        self.names = list(memristor.values())
        centre = np.log(list(memristor.values().values()))
        self.low, self.high = centre - math.log(30), centre + math.log(30)
        self.bounds = centre - 40, centre + 40

    def log_values(self, point: np.ndarray) -> np.ndarray:
        """Return the logarithms of the parameters at a point."""
        return point

    def products(self) -> dict[str, tuple[str, ...]]:
        """Name the products of parameters that may be determined where their factors are not."""
        return {}


class VolatileCoordinates(Coordinates):
    """Rates and currents at the largest measured voltage, and slopes times that voltage.

    The data sets each of these nearly on its own, where λ and η, for one, move only together.
    The starts come from the measurement's own scales, so no guess is needed.
    """

    def __init__(self, memristor: VolatileMemristor, measured: Measurement) -> None:
        self.names = list(memristor.values())
        self.voltage = float(measured.voltage.max())
        if self.voltage <= 0:
            raise InputError(
                "The volatile model is set by positive voltages, and the measurement has none. "
                "Reverse the signs of both voltage and current."
            )
        duration, step = np.ptp(measured.time), np.quantile(np.diff(measured.time), 0.1)
        most = np.abs(measured.current).max()
        strong = measured.voltage > 0.2 * self.voltage
        off = np.abs(measured.current[strong] / measured.voltage[strong]) * self.voltage
        least = max(np.quantile(off, 0.02), 1e-6 * most)
        ranges = [
            (0.3 / duration, 1 / step),
            (1, 40),
            (2 * step, duration),
            (least / 3, least * 1.5),
            (0.05, 2),
            (most, most * 5),
            (0.3, 6),
        ]
        self.low, self.high = np.log(ranges).T
        self.bounds = self.low - 15, self.high + 15
        self.bounds[1][[1, 4, 6]] = math.log(300)

    def log_values(self, point: np.ndarray) -> np.ndarray:
        logs = point.copy()
        switching, off, on = np.exp(point[[1, 4, 6]])
        logs[[1, 4, 6]] -= math.log(self.voltage)
        logs[[0, 3, 5]] -= np.log([math.sinh(switching), -math.expm1(-off), math.sinh(on)])
        return logs

    def products(self) -> dict[str, tuple[str, ...]]:
        return {
            "off_conductance": ("off_current", "off_slope"),
            "on_conductance": ("on_current", "on_slope"),
        }


def coordinates_for(memristor: Memristor, measured: Measurement) -> Coordinates:
    if type(memristor) is VolatileMemristor:
        return VolatileCoordinates(memristor, measured)
    return Coordinates(memristor)
