"""A memristor's equations: the base class for your own, and the volatile model."""

import copy
from abc import ABC, abstractmethod
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from torchres.checks import positive
from torchres.errors import InputError, unknown_name

# A rate of e^200 per second is instantaneous, and products of such rates stay finite.
_LARGEST_LOG = 200.0


class Memristor(nn.Module, ABC):
    """A volatile device with one state variable, which runs from 0 at rest to 1 when set.

    A subclass passes its positive physical parameters to ``super().__init__`` by name, and
    writes ``rate`` and ``current`` with torch operations that broadcast. Each parameter becomes
    a float64 attribute. They are frozen until ``requires_grad_()`` is called.
    """

    def __init__(self, **parameters: float | Tensor) -> None:
        super().__init__()
        for name, value in parameters.items():
            self.register_parameter(name, _positive_parameter(name, value))

    @abstractmethod
    def rate(self, state: Tensor, voltage: Tensor) -> Tensor:
        """Return the state's time derivative, per second, at a voltage in volts."""

    @abstractmethod
    def current(self, state: Tensor, voltage: Tensor) -> Tensor:
        """Return the current in amperes at a voltage in volts."""

    def values(self) -> dict[str, float]:
        """Return the physical parameters as plain numbers."""
        return {name: value.item() for name, value in self.named_parameters()}

    def with_values(self, **parameters: float) -> Self:
        """Return a copy in which these parameters have new values."""
        changed = copy.deepcopy(self)
        for name, value in parameters.items():
            if name not in self.values():
                raise unknown_name("device parameter", name, self.values())
            changed.get_parameter(name).data.copy_(_positive_parameter(name, value))
        return changed

    def tensor(self, values: object) -> Tensor:
        """Return ``values`` in float64, on the torch device that holds the parameters."""
        place = next((parameter.device for parameter in self.parameters()), None)
        if isinstance(values, np.ndarray):
            values = np.require(values, np.float64, ["C", "W"])  # What torch can share.
        return torch.as_tensor(values, dtype=torch.float64, device=place)

    def time_constant(self) -> Tensor:
        """Return the time scale, in seconds, on which a half-set device relaxes at 0 V."""
        half = self.tensor(0.5)
        return -half / self.rate(half, self.tensor(0.0))

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={value:.4g}" for name, value in self.values().items())


class VolatileMemristor(Memristor):
    """The usual model of a volatile memristor, in SI units::

        dw/dt = λ·sinh(η|V|)·(1[V>0] − w) − w/τ
        I     = (1 − w)·α·(1 − exp(−βV)) + w·γ·sinh(δV)

    The defaults are calibrated to the Ag/CsPbI3/Ag device that Zhu, Wang and Lu describe
    (Nature Communications 11, 2439, 2020).

    Args:
        switching_rate: λ, per second.
        switching_slope: η, per volt.
        relaxation_time: τ, in seconds.
        off_current: α, in amperes.
        off_slope: β, per volt.
        on_current: γ, in amperes.
        on_slope: δ, per volt.
    """

    switching_rate: Tensor
    switching_slope: Tensor
    relaxation_time: Tensor
    off_current: Tensor
    off_slope: Tensor
    on_current: Tensor
    on_slope: Tensor

    def __init__(
        self,
        switching_rate: float | Tensor = 7.55e-9,
        switching_slope: float | Tensor = 240.0,
        relaxation_time: float | Tensor = 0.04,
        off_current: float | Tensor = 2e-10,
        off_slope: float | Tensor = 0.5,
        on_current: float | Tensor = 1.09e-8,
        on_slope: float | Tensor = 23.0,
    ) -> None:
        super().__init__(
            switching_rate=switching_rate,
            switching_slope=switching_slope,
            relaxation_time=relaxation_time,
            off_current=off_current,
            off_slope=off_slope,
            on_current=on_current,
            on_slope=on_slope,
        )

    def rate(self, state: Tensor, voltage: Tensor) -> Tensor:
        drive = _scaled_sinh(self.switching_rate, self.switching_slope * voltage.abs())
        return drive * ((voltage > 0).to(state.dtype) - state) - state / self.relaxation_time

    def current(self, state: Tensor, voltage: Tensor) -> Tensor:
        off = -self.off_current * torch.expm1((-self.off_slope * voltage).clamp(max=_LARGEST_LOG))
        on = voltage.sign() * _scaled_sinh(self.on_current, self.on_slope * voltage.abs())
        return (1 - state) * off + state * on


def check_memristor(memristor: object) -> None:
    if not isinstance(memristor, Memristor):
        raise InputError(
            "The device must be an instance of a subclass of torchres.nn.Memristor, such as "
            f"VolatileMemristor(), not of {type(memristor).__name__}."
        )


def _scaled_sinh(scale: Tensor, argument: Tensor) -> Tensor:
    """Return ``scale * sinh(argument)`` through its logarithm, so that it cannot overflow."""
    scale, argument = scale.double(), argument.double()
    growing = torch.exp((scale.log() + argument).clamp(max=_LARGEST_LOG))
    return -0.5 * growing * torch.expm1(-2 * argument)


def _positive_parameter(name: str, value: float | Tensor) -> nn.Parameter:
    number = positive(f"The device's {name}", value.item() if isinstance(value, Tensor) else value)
    return nn.Parameter(torch.tensor(number, dtype=torch.float64), requires_grad=False)
