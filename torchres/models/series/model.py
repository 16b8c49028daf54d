"""What a model of series remembers of its training data, and how that is saved."""

from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from torchres.checkpoints.description import Serialiser
from torchres.checkpoints.size_guard import require_shapes
from torchres.dynamics.system import as_array
from torchres.errors import InputError, unknown_name
from torchres.models.model import Model
from torchres.models.series.scaling import Scaling
from torchres.signals.channels import Channels

SAVED_CHANNELS = Serialiser(Channels, "names units step named calendar")


class SeriesModel(Model):
    """Gives the channels `targets` from their own past or from the channels `inputs`."""

    # The targets' channels and then the inputs'. Empty until a fit, but they follow `to`.
    offset: Tensor
    scale: Tensor
    extremes: Tensor

    def __init__(self, *more_buffers: str) -> None:
        super().__init__()
        self.targets, self.inputs = Channels(), Channels()
        empty = torch.empty(0, dtype=torch.float64)
        self._buffers |= dict.fromkeys((*Scaling._fields, *more_buffers), empty)

    def set_params(self, **changes: Any) -> Self:
        """Change constructor arguments, which forgets any fit."""
        arguments, device = self.get_params(), self.offset.device
        for name in changes.keys() - arguments.keys():
            raise unknown_name("setting", name, arguments)
        self.__dict__ = type(self)(**arguments | changes).to(device).__dict__
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return bool(self.targets)

    def __sklearn_tags__(self) -> Any:
        # Only scikit-learn asks, so it is there to be imported.
        from sklearn.utils import InputTags, RegressorTags, Tags, TargetTags

        targets = TargetTags(required=False, multi_output=True)
        return Tags(
            "regressor", targets, None, None, RegressorTags(), input_tags=InputTags(allow_nan=True)
        )

    @property
    def _scaling(self) -> Scaling:
        self._require_fit()
        return Scaling(*(as_array(self._buffers[name]) for name in Scaling._fields))

    def _require_fit(self) -> None:
        if not self.targets:
            raise InputError(f"This {type(self).__name__} has not been fitted. Call fit first.")

    def _remember(self, **values: np.ndarray | Tensor) -> None:
        device = self.offset.device
        self._buffers |= {k: torch.asarray(v, device=device, copy=True) for k, v in values.items()}

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        # The fit decides every shape, so the buffers are replaced before torch compares them.
        self._remember(**{name: state[prefix + name] for name in self._buffers})
        super()._load_from_state_dict(state, prefix, *rest)
        count = len(self.targets) + len(self.inputs)
        require_shapes(
            self, offset=(count,), scale=(count,), **{"extremes": (2, count)} if count else {}
        )

    def get_extra_state(self) -> dict[str, Any]:
        channels = {"targets": self.targets, "inputs": self.inputs} if self.targets else {}
        return {name: SAVED_CHANNELS.write(own) for name, own in channels.items()}

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.targets = SAVED_CHANNELS.read(state["targets"] if state else {})
        self.inputs = SAVED_CHANNELS.read(state["inputs"] if state else {})
