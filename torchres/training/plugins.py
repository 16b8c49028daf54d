"""What Lightning is given so that a run is repeatable, quiet, and survives being killed."""

import logging
import warnings
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint, ProgressBar
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.plugins.io import TorchCheckpointIO

from torchres.checkpoints.files import read_checkpoint, write_checkpoint
from torchres.progress import progress


class Saver(ModelCheckpoint):
    """One for each file: with `monitor`, Lightning's own `save_last` goes stale.

    Its state holds no path, so a run that was moved resumes from its own files.
    """

    def __init__(self, folder: Path, name: str, monitor: str | None, mode: str) -> None:
        super().__init__(
            folder,
            name,
            monitor=monitor,
            mode=mode,
            save_on_train_epoch_end=True,
            enable_version_counter=False,
        )

    @property
    def state_key(self) -> str:
        return super().state_key.replace(type(self).__name__, ModelCheckpoint.__name__, 1)

    def state_dict(self) -> dict[str, Any]:
        return {"best_model_score": self.best_model_score}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        path, score = self.format_checkpoint_name({}), state_dict["best_model_score"]
        if score is not None and Path(path).exists():
            self.best_model_path = self.kth_best_model_path = path
            self.best_model_score = self.kth_value = score
            self.best_k_models = {path: score}


def silence_advice() -> None:
    """Lightning's banners and tips are for people who write training code."""
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    for advice in (
        "does not have many workers",
        "exists and is not empty",
        "smaller than the logging interval",
        "GPU available but not used",
        "LeafSpec",
        "returned `None`",
    ):
        warnings.filterwarnings("ignore", f".*{advice}")


class SeedEachEpoch(Callback):
    """An epoch draws the same random numbers whether or not the run was resumed before it."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        torch.manual_seed(hash((self.seed, trainer.current_epoch, trainer.global_rank)) % 2**63)


class AtomicCheckpoints(TorchCheckpointIO):
    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        write_checkpoint(checkpoint, path)

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        return read_checkpoint(path)


class EventsLogger(TensorBoardLogger):
    """The run records its whole config, so Lightning's empty hyperparameters are left out."""

    def log_hyperparams(self, *_: Any, **__: Any) -> None:
        pass

    def save(self) -> None:
        pass


class OneProgressBar(ProgressBar):
    """Counts the batches of all epochs, so that the time left is that of the run."""

    def __init__(self) -> None:
        super().__init__()
        self._shown = True

    def disable(self) -> None:
        self._shown = False

    def enable(self) -> None:
        self._shown = True

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        epochs_left = (trainer.max_epochs or 0) - trainer.current_epoch
        batches = epochs_left * trainer.num_training_batches
        total = int(batches) if 0 < batches < float("inf") else None
        self._bar = progress(None, "Training", total, shown=self._shown)

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, *_: Any) -> None:
        self._bar.update()

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._bar.set_postfix(trainer.progress_bar_metrics, refresh=False)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._bar.close()
