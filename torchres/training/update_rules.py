"""Training by a rule of the model's own, with no gradient, under manual optimisation."""

from collections.abc import Callable
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
import torch
import torch.distributed
from torch import Tensor, nn
from torch.utils.data import DataLoader

from torchres.compiled import on_threads
from torchres.compiled.thread_limits import single_threaded_blas
from torchres.training.module import ModelModule


class UpdateRuleModule(ModelModule):
    """A subclass writes `update(batch)`, which changes the model in place."""

    def __init__(self, model: nn.Module | dict[str, Any]) -> None:
        super().__init__(model)
        self.automatic_optimization = False
        # DistributedDataParallel refuses a module in which nothing asks for a gradient.
        self.anchor = nn.Parameter(torch.zeros(()))

    def update(self, batch: Any) -> None:
        raise NotImplementedError

    def train_dataloader(self) -> DataLoader:
        """One step an epoch: the module holds its own data, and takes its own shard of it."""
        return DataLoader(range(1))  # type: ignore[arg-type]

    def summed(self, part: Tensor) -> Tensor:
        """The sum of every process's `part`."""
        return self.trainer.strategy.reduce(part, reduce_op="sum")

    def report(self, **values: Tensor) -> None:
        """Log each as `train/<name>`, once an epoch."""
        named = {f"train/{name}": value for name, value in values.items()}
        self.log_dict(
            named, prog_bar=True, on_step=False, on_epoch=True, batch_size=1, sync_dist=True
        )

    def training_step(self, batch: Any) -> None:
        # Lightning counts steps, and so writes checkpoints, only when an optimizer steps.
        self.optimizers().step(lambda: self.update(batch))  # type: ignore[union-attr]

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return _RuleStep([self.anchor], {})

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        checkpoint["state_dict"]["anchor"] = self.anchor.detach()


class _RuleStep(torch.optim.Optimizer):
    @torch.no_grad()
    def step(self, closure: Callable[[], Any]) -> None:  # type: ignore[override]
        closure()


class ClosedFormModule(UpdateRuleModule):
    """Runs `job`, a `ClosedFormJob` that fits `model`, as one epoch.

    The first process selects. Shards are merged in their own order, whoever accumulated them, so
    any number of processes gives the result of one.
    """

    def __init__(self, model: nn.Module | dict[str, Any], job: Any = None) -> None:
        super().__init__(model)
        self.job = job

    def update(self, batch: Any) -> None:
        """Only selection tells how many shards there are, so the one step deals them out."""
        job, trainer = self.job, self.trainer
        with single_threaded_blas():
            choice = trainer.strategy.broadcast(job.select() if trainer.is_global_zero else None)
            shards = job.shards(choice)
            own = shards[trainer.global_rank :: trainer.world_size]
            by_process: list[Any] = [on_threads(partial(job.accumulate, choice), own)]
            if trainer.world_size > 1:
                by_process *= trainer.world_size
                torch.distributed.all_gather_object(by_process, by_process[0])
            turns = (divmod(k, trainer.world_size) for k in range(len(shards)))
            job.solve(choice, reduce(add, (by_process[rank][turn] for turn, rank in turns)))


class BogdanovHebbModule(UpdateRuleModule):
    """Pumps a binary network and lets it learn on its own, an equal stretch each epoch.

    Processes share out the members of a batch.
    """

    def __init__(self, model: Any, pulses: Any = (), free_steps: int = 0) -> None:
        super().__init__(model)
        self.pulses, self.free_steps = pulses, free_steps

    def update(self, batch: Any) -> None:
        model, trainer = self.model, self.trainer
        total, done = len(self.pulses) + self.free_steps, int(model.elapsed)
        steps = max(total * (self.current_epoch + 1) // (trainer.max_epochs or 1) - done, 0)
        pulses = self.pulses[done : done + steps]
        if trainer.world_size > 1 and model.batch_shape:
            self._run_own_members(pulses, steps - len(pulses))
        else:
            model(pulses, steps - len(pulses), keep=0)
        alive = model.lifetime.isinf().double().mean()
        self.report(
            mean_weight=model.weights.mean(), largest_weight=model.weights.max(), share_alive=alive
        )

    def _run_own_members(self, pulses: np.ndarray, steps: int) -> None:
        model, trainer = self.model, self.trainer
        own = np.arange(trainer.global_rank, model.batch_shape[0], trainer.world_size)
        merged = [torch.zeros_like(part) for part in model.state]
        if len(own):
            shard = model.members(own)
            shard(pulses, steps, keep=0)
            for whole, part in zip(merged, shard.state, strict=True):
                whole[own] = part
        for part, whole in zip(model.state, merged, strict=True):
            part.copy_(self.summed(whole))
        model.elapsed += len(pulses) + steps


class TeacherForcingModule(UpdateRuleModule):
    """Shows an emulator every peak and its successor, once an epoch. Processes share them out."""

    def __init__(self, model: Any, peaks: Any = None) -> None:
        super().__init__(model)
        self.pairs = torch.zeros(0, 2) if peaks is None else self.model.prepare(peaks)

    def update(self, batch: Any) -> None:
        own = self.pairs[self.trainer.global_rank :: self.trainer.world_size].to(self.device)
        self.model.adapt(self.summed(self.model.correlation(own)) / len(self.pairs))
        error = self.summed((self.model(own[:, 0]) - own[:, 1]).abs().sum()) / len(self.pairs)
        self.report(one_step_error=error)
