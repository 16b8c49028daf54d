"""The base of every LightningModule here."""

from typing import Any

from lightning import LightningModule
from torch import nn

from torchres.checkpoints.description import rebuild
from torchres.checkpoints.files import checkpoint_of
from torchres.checkpoints.migrations import migrate


class ModelModule(LightningModule):
    """Trains `self.model`, and writes checkpoints that `torchres.load` opens.

    `model` may also be the description in a checkpoint, which is how `load_from_checkpoint` passes
    it. A subclass therefore gives each of its other arguments a default.
    """

    model: Any

    def __init__(self, model: nn.Module | dict[str, Any]) -> None:
        super().__init__()
        self.model = rebuild(model) if isinstance(model, dict) else model

    def forward(self, *inputs: Any, **options: Any) -> Any:
        return self.model(*inputs, **options)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        migrate(checkpoint)
        if not hasattr(self, "anchor"):
            checkpoint["state_dict"].pop("anchor", None)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        ours = checkpoint_of(self.model)
        checkpoint["format_version"] = ours["format_version"]
        checkpoint["hyper_parameters"] = ours["hyper_parameters"]
