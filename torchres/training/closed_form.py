"""Fits that need no gradient: select, accumulate, merge, solve."""

from collections.abc import Sequence
from functools import partial, reduce
from operator import add
from typing import Any, Protocol

from torch import nn

from torchres.compiled import on_threads
from torchres.compiled.thread_limits import single_threaded_blas
from torchres.progress import progress
from torchres.training.trainer import Trainer

_WAVE = 8


class ClosedFormJob(Protocol):
    """One model with its training data. `fit` and Lightning both call only these."""

    def select(self) -> Any:
        """Choose whatever is unset. The choice may be pickled and sent to other processes."""

    def shards(self, choice: Any) -> Sequence[Any]:
        """The parts of the data. They do not depend on how many workers there are."""

    def accumulate(self, choice: Any, shard: Any) -> Any:
        """One shard's statistics, which `+` merges."""

    def solve(self, choice: Any, statistics: Any) -> None:
        """Give the model its weights."""


def fit_in_closed_form(model: nn.Module, job: ClosedFormJob, trainer: Trainer | None) -> None:
    """Do the whole job in this process, or as one epoch of a `trainer`."""
    if trainer:
        from torchres.training.update_rules import ClosedFormModule

        trainer.fit(ClosedFormModule(model, job), max_epochs=1, enable_progress_bar=False)
        return
    with single_threaded_blas():
        choice = job.select()
        job.solve(choice, accumulate_all(job, choice))


def accumulate_all(job: ClosedFormJob, choice: Any) -> Any:
    """The statistics of every shard, merged in order."""
    shards = job.shards(choice)
    # A wave at a time, which bounds the memory and moves the bar.
    waves = [shards[start : start + _WAVE] for start in range(0, len(shards), _WAVE)]
    shown = progress(waves, "Fitting") if len(waves) > 1 else waves
    accumulate = partial(job.accumulate, choice)
    return reduce(add, (part for wave in shown for part in on_threads(accumulate, wave)))
