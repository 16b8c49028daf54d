"""Training a readout to name classes from a reservoir's reads."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from lightning import LightningDataModule
from torch import Tensor, nn

from torchres.signals.labels import UNMARKED
from torchres.training.examples import Course, Examples
from torchres.training.module import ModelModule
from torchres.training.soap import Soap


class Classification(ModelModule):
    """Fits `model.readout`, which turns features into logits (..., classes).

    Logs `train/loss`, `train/accuracy`, `val/loss` and `val/accuracy`. The learning rate warms up,
    then falls to zero over the run. If `model.sigmoid`, each class is its own logistic regression.
    """

    def __init__(self, model: nn.Module | dict[str, Any], learning_rate: float = 0.008) -> None:
        super().__init__(model)
        self.learning_rate = learning_rate

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """The mean cost of `logits` (reads, classes) for `labels` (reads,)."""
        if not getattr(self.model, "sigmoid", False):
            return nn.functional.cross_entropy(logits, labels)
        targets = labels[:, None] == torch.arange(logits.shape[1], device=labels.device)
        return nn.functional.binary_cross_entropy_with_logits(logits, targets.to(logits.dtype))

    def training_step(self, batch: Examples) -> Tensor:
        return self._scored(batch, "train")

    def validation_step(self, batch: Examples) -> None:
        self._scored(batch, "val")

    def configure_optimizers(self) -> Any:
        optimizer = Soap(self.model.readout.parameters(), self.learning_rate)
        steps = self.trainer.estimated_stepping_batches
        warm_up = min(30, steps / 5)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min((step + 1) / warm_up, max(1 - step / steps, 0))
        )
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]

    @property
    def _log_period(self) -> int:
        """Logging costs as much as a small batch, so it is done only for the steps that are kept."""
        return int(getattr(self.trainer, "log_every_n_steps", 1)) or 1

    def _scored(self, batch: Examples, stage: str) -> Tensor:
        features, labels = batch
        counted = labels.flatten().ne(UNMARKED).nonzero()[:, 0]
        logits = self.model.readout(features).flatten(0, -2).index_select(0, counted)
        labels = labels.flatten()[counted]
        loss = self.loss(logits, labels)
        if not self.training or (self.global_step + 1) % self._log_period == 0:
            accuracy = logits.argmax(-1).eq(labels).float().mean()
            self.log_dict(
                {f"{stage}/loss": loss, f"{stage}/accuracy": accuracy},
                batch_size=len(labels),
                prog_bar=True,
                sync_dist=not self.training,
            )
        return loss


class DrawnExamples(LightningDataModule):
    """Batches of examples from the course's `draw`, which is called afresh for each epoch.

    The generator is seeded by the epoch and the process's rank, so a resumed run sees the same
    data and each process has a shard of its own.
    """

    def __init__(self, course: Course, seed: int) -> None:
        super().__init__()
        self.draw, self.validation, self.seed = course.draw, course.validation, seed
        self.batch_size, self.batches = course.training.batch_size, course.training.batches

    def train_dataloader(self) -> Any:
        return _Batches(self._epoch, self.batches)

    def val_dataloader(self) -> Any:
        batches = list(
            zip(*(part.split(8 * self.batch_size) for part in self.validation), strict=True)
        )
        return _Batches(lambda: iter(batches), len(batches))

    def _epoch(self) -> Iterator[Examples]:
        assert self.trainer is not None
        rng = np.random.default_rng(
            [self.seed, self.trainer.current_epoch, self.trainer.global_rank]
        )
        share = max(self.batch_size // self.trainer.world_size, 1)
        features, labels = self.draw(rng, self.batches * share)
        order = np.resize(rng.permutation(len(labels)), (self.batches, share))
        for rows in torch.from_numpy(order):
            yield features[rows], labels[rows]


class _Batches:
    """A loader of known length, whose batches are made only once its epoch has begun."""

    def __init__(self, batches: Callable[[], Iterator[Examples]], count: int) -> None:
        self._batches, self._count = batches, count

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Examples]:
        return self._batches()
