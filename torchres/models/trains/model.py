"""A memristor reservoir under a readout that is trained by gradient descent."""

import logging
import os
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import torch
from torch import nn

from torchres import io
from torchres.checks import finite, whole
from torchres.compiled.thread_limits import torch_threads
from torchres.errors import InputError, listed, unknown_name
from torchres.models.model import Model
from torchres.models.trains.marks import read_marked, share_right
from torchres.models.trains.reads import ABSTENTIONS
from torchres.nn.memristor import MemristorReservoir
from torchres.signals import SpikeTrains
from torchres.signals.labels import UNMARKED, Labelled
from torchres.training.examples import Course, Examples, Training
from torchres.training.trainer import Trainer

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


logger = logging.getLogger(__name__)

MOST_CLASSES = 100
_EXAMPLES_AT_ONCE = 4096


@dataclass(frozen=True, kw_only=True)
class MarkedTraining(Training):
    """Which of a user's marks are learned, and which are kept for validation."""

    class_names: Sequence[str] | str | None = None
    split: str = "auto"
    validation_share: float = 0.2

    @property
    def names(self) -> list[str]:
        return np.ravel(() if self.class_names is None else self.class_names).astype(str).tolist()


class SpikeModel(Model):
    """A subclass says what its readout learns from, in `_course`."""

    reservoir: MemristorReservoir
    readout: Any
    classes: tuple[str, ...]
    held_out: Labelled
    """After a fit, the labelled trains that were kept for validation."""
    validation_accuracy: float
    """After a fit, the share of validation examples whose likeliest class was right."""
    _is_blank = False
    """Whether it made its own parts, and has not been fitted since."""
    _training: ClassVar[type[Any]]
    _lightning: ClassVar[dict[str, Any]] = {}

    def fit(
        self,
        spikes: Any = None,
        labels: Any = None,
        *,
        seed: int = 0,
        trainer: Trainer | None = None,
        **training: Any,
    ) -> Self:
        """Train afresh on `spikes` and their marks or, with neither, on generated trains.

        `spikes` is anything that `read_spikes` takes, and `labels` anything that `read_labels`
        does. `training` changes settings such as `epochs`, `batches` and `class_names`. Unless a
        `trainer` says otherwise, Lightning runs one process on the model's device, and no file is
        kept. A fit that fails leaves the model as it was.
        """
        known = [field.name for field in fields(self._training)]
        for name in training.keys() - set(known):
            raise unknown_name("training setting", name, known)
        seed, device = whole("seed", seed, 0), next(self.readout.parameters()).device
        before = vars(self) | {"_modules": dict(self._modules)}
        try:
            self.readout, self._is_blank = deepcopy(self.readout), False
            with torch_threads(1), torch.random.fork_rng([]):
                course = self._course(spikes, labels, self._training(**training), seed)
                torch.manual_seed(seed)
                for layer in self.readout.modules():
                    if isinstance(layer, nn.Linear):
                        layer.reset_parameters()
                self.learn(course, trainer or Trainer.on(device, seed))
        except BaseException:
            self.__dict__ = before
            raise
        self.held_out, self.validation_accuracy = course.held_out, self.accuracy(course.validation)
        logger.info(
            f"Trained. {self.validation_accuracy:.1%} of the validation examples are right."
        )
        return self

    def predict(self, spikes: Any) -> "pd.DataFrame":
        raise NotImplementedError

    def score(self, spikes: Any, labels: Any) -> float:
        """The share of the marked spikes to which `predict` gives their mark's label."""
        spikes, marks = read_marked(spikes, labels)
        return share_right(spikes, self.predict(spikes.select(marks.unit.unique())), marks)

    def summary(self) -> str:
        """What it tells apart, and with which reservoir and readout."""
        bank, weights = self.reservoir, sum(own.numel() for own in self.readout.parameters())
        times = bank.relaxation_times
        span = " to ".join(f"{time:.3g}" for time in sorted({min(times), max(times)}))
        return (
            f"{type(self).__name__} of {', '.join(self.classes)}: {bank.size} × "
            f"{type(bank.memristor).__name__}, relaxing in {span} s, under a readout of "
            f"{weights:,} weights." + " It has not been fitted." * self._is_blank
        )

    def plot(self, spikes: Any, title: str = "") -> "Figure":
        """A raster of `spikes` over the labels that `predict` gives them."""
        from torchres.plots.raster import plot_raster

        trains = io.read_spikes(spikes)
        return plot_raster(trains, self.predict(trains), title, self.classes)

    def save(self, path: str | os.PathLike[str]) -> None:
        self._require_fit()
        super().save(path)

    def learn(self, course: Course, trainer: Trainer) -> None:
        """Train the readout, from its present weights, on examples that are ready made."""
        from torchres.training.classification import Classification, DrawnExamples

        training, device = course.training, next(self.readout.parameters()).device
        if course.calibration is not None:
            self.readout.calibrate(course.calibration)
        module = Classification(self.train(), training.learning_rate)
        settings = {k: v for k, v in self._lightning.items() if k not in trainer.settings}
        self._is_blank = False
        with torch_threads(training.threads):
            trainer.fit(
                module, DrawnExamples(course, trainer.seed), max_epochs=training.epochs, **settings
            )
        self.to(device)

    @torch.no_grad()
    def classify(self, features: torch.Tensor) -> np.ndarray:
        """The readout's likeliest class for each example."""
        place = next(self.readout.parameters()).device
        parts = [
            self.readout(part.to(place)).argmax(-1) for part in features.split(_EXAMPLES_AT_ONCE)
        ]
        return torch.cat(parts).cpu().numpy()

    def accuracy(self, examples: Examples) -> float:
        truth = examples[1].cpu().numpy()
        return float((self.classify(examples[0]) == truth)[truth != UNMARKED].mean())

    def _require_fit(self) -> None:
        if self._is_blank:
            raise InputError(f"This {type(self).__name__} has not been fitted. Call fit first.")

    def _load_from_state_dict(self, *arguments: Any) -> None:
        self._is_blank = False
        super()._load_from_state_dict(*arguments)

    def _course(self, spikes: Any, labels: Any, training: Any, seed: int) -> Course:
        raise NotImplementedError


def check_classes(classes: Sequence[str]) -> None:
    distinct = set(classes) - set(ABSTENTIONS)
    if len(distinct) < len(classes) or not 2 <= len(classes) <= MOST_CLASSES:
        raise InputError(
            f"A classifier needs 2 to {MOST_CLASSES} different classes, other than "
            f"{listed(ABSTENTIONS)}, but got: {listed(classes) or 'none'}."
        )


def spikes_before(spikes: Any, end: float | None) -> SpikeTrains:
    """The recording, cut short at `end` if that is given."""
    trains = io.read_spikes(spikes)
    return trains if end is None else trains.between(-np.inf, finite("end", end))
