"""What every model that users hold has in common."""

import os
from typing import Any

from torch import nn

from torchres.checkpoints.description import constructor_arguments
from torchres.checkpoints.files import save


class Model(nn.Module):
    """A module that can be saved whole and opened again with `torchres.load`.

    Each has `fit`, `predict` or `forecast`, `score` (higher is better), `summary` and `plot`.

    A subclass keeps each constructor argument as an attribute of the same name. Whatever else
    fitting decides belongs in its `state_dict`, through buffers or `get_extra_state`.
    """

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments."""
        return {name: getattr(self, name) for name in constructor_arguments(type(self))}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a checkpoint with all that inference needs."""
        save(self, path)
