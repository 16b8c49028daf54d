"""The binary MRNN as a model that can be saved, varied and asked how long it lived."""

from copy import deepcopy
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
import torch
from torch import Tensor

from torchres.analysis.activity import activity_regime
from torchres.datasets.pump import Pump
from torchres.errors import InputError, unknown_name
from torchres.models.model import Model
from torchres.nn.mrnn import MRNN
from torchres.training.trainer import Trainer

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class BinaryNetwork(MRNN, Model):
    """An `MRNN` whose checkpoint holds its whole state, so that it runs on from where it stopped."""

    def fit(self, pump: Pump = Pump(), *, seed: int = 0, trainer: Trainer | None = None) -> Self:  # noqa: B008
        """From step 0, pump the network and leave it to its plasticity; under any `trainer`."""
        self.reset()
        pulses = pump.stimulus(self.neurons, seed)
        if trainer:
            from torchres.training.update_rules import BogdanovHebbModule

            trainer.fit(BogdanovHebbModule(self, pulses, pump.free_steps))
        else:
            self(pulses, pump.free_steps, keep=0)
        return self

    def predict(self, stimulus: Any = None, steps: int = 0) -> np.ndarray | Tensor:
        """Who fires when, as a call gives it; but on a copy, so the network stays where it is."""
        return deepcopy(self)(stimulus, steps)

    def summary(self) -> str:
        """Each member's regime over its next steps."""
        activity = self.members()(steps=Pump.window)
        regimes = zip(self.member_names, map(activity_regime, activity), strict=True)
        lines = (f"  {name or 'The network'}: {regime}" for name, regime in regimes)
        return "\n".join(
            [f"BinaryNetwork of {self.neurons} neurons, at step {self.elapsed:,}.", *lines]
        )

    def plot(self) -> "Figure":
        """Who fires in each member's next steps."""
        from torchres.plots.activity import STEPS_SHOWN, plot_activity

        activity = self.members()(steps=STEPS_SHOWN).cpu().numpy()
        return plot_activity(activity, self.member_names, int(self.elapsed))

    @property
    def lifetime(self) -> Tensor:
        """The step at which each member fell silent for good; infinite while it still fires."""
        threshold = torch.tensor(np.asarray(self.threshold, float)).to(self.potential)
        # Potentials leak towards zero, so a neuron below a negative threshold will fire again.
        is_over = (self.quiet_steps > 0) & (threshold >= self.potential.amax(-1).clamp(min=0))
        return torch.where(is_over, (self.elapsed - self.quiet_steps).double(), torch.inf)

    @property
    def member_names(self) -> list[str]:
        """Each member by the settings that are lists, as in "leak=0.5 inhibition=1"."""
        lists = {name: np.ravel(value) for name, value in self.settings.items() if np.ndim(value)}
        members = range(self.batch_shape[0] if self.batch_shape else 1)
        return [
            " ".join(f"{name}={values[k]:g}" for name, values in lists.items()) for k in members
        ]

    def varied(self, **changes: Any) -> Self:
        """A network at step 0 with some settings changed, such as `leak=[0.3, 0.5]`.

        The fields of `synapses` and `plasticity` are changed by their own names.
        """
        names = (
            "neurons",
            "leak",
            "inhibition",
            "threshold",
            "normalise",
            "initial_weights",
            "batch",
        )
        arguments = {name: changes.pop(name, getattr(self, name)) for name in names}
        for name in ("synapses", "plasticity"):
            part = getattr(self, name)
            own = {
                field.name: changes.pop(field.name)
                for field in fields(part)
                if field.name in changes
            }
            arguments[name] = replace(part, **own)
        for name in changes:
            raise unknown_name("setting", name, dict.fromkeys([*self.settings, "delays", *names]))
        return type(self)(**arguments).to(self.weights.device)

    def members(self, chosen: Any = slice(None)) -> Self:
        """A batch of copies of the `chosen` members, a list or a slice, in their present state."""
        index = np.arange(self.batch_shape[0] if self.batch_shape else 1)[chosen]
        settings = self.settings | {"initial_weights": self.initial_weights}
        own = {
            name: np.asarray(value)[index]
            for name, value in settings.items()
            if np.ndim(value) in (1, 3)
        }
        part = self.varied(batch=len(index), **own)
        for copy, whole in zip(part.state, self.state, strict=True):
            copy.copy_(whole[index] if self.batch_shape else whole)
        part.elapsed.copy_(self.elapsed)
        return part

    def as_system(self) -> NoReturn:
        raise InputError(
            "A binary MRNN has no useful Jacobian: its thresholds hide every instability, so each "
            "regime would come out as stable. Classify it by its activity instead, with "
            "`predict` on its checkpoint or `train experiment=mrnn_regimes`."
        )
