"""A memristor reservoir under a readout that is trained by gradient descent."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
import torch

from torchres import io
from torchres.checks import finite, whole
from torchres.compiled.thread_limits import torch_threads
from torchres.errors import InputError, listed, unknown_name
from torchres.models.model import Model
from torchres.models.trains.reads import ABSTENTIONS
from torchres.nn.memristor import MemristorReservoir
from torchres.signals import SpikeTrains
from torchres.signals.labels import UNMARKED, Labelled
from torchres.training.examples import Course, Examples, Training
from torchres.training.trainer import Trainer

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
    held_out: Labelled
    """After a fit, the labelled trains that were kept for validation."""
    validation_accuracy: float
    """After a fit, the share of validation examples whose likeliest class was right."""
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
        """Train afresh on `spikes` and their marks or, with neither, on generated trains."""
        known = [field.name for field in fields(self._training)]
        for name in training.keys() - set(known):
            raise unknown_name("training setting", name, known)
        seed = whole("seed", seed, 0)
        with torch_threads(1), torch.random.fork_rng([]):
            course = self._course(spikes, labels, self._training(**training), seed)
            torch.manual_seed(seed)
            for layer in self.readout.modules():
                getattr(layer, "reset_parameters", int)()
            self.learn(course, trainer or Trainer(seed=seed))
        self.held_out, self.validation_accuracy = course.held_out, self.accuracy(course.validation)
        return self

    def learn(self, course: Course, trainer: Trainer) -> None:
        """Train the readout, from its present weights, on examples that are ready made."""
        from torchres.training.classification import Classification, DrawnExamples

        training, device = course.training, next(self.readout.parameters()).device
        if course.calibration is not None:
            self.readout.calibrate(course.calibration)
        module = Classification(self.train(), training.learning_rate)
        settings = {k: v for k, v in self._lightning.items() if k not in trainer.settings}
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
