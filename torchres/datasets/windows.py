"""The memristor paper's two tasks, as sources of labelled windows and of switching streams."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from torchres.checks import whole
from torchres.datasets import patterns, synchrony
from torchres.datasets.patterns import PATTERNS, TRANSITION, SwitchingTrain, Times
from torchres.signals.labels import COUPLINGS


@dataclass(frozen=True)
class PatternWindows:
    """One neuron's firing pattern over 620 ms: four classes, or five with `transition`."""

    random_phase: bool = False
    transition: bool = False
    members = 1
    duration = patterns.WINDOW

    @property
    def classes(self) -> tuple[str, ...]:
        return (*PATTERNS, TRANSITION) if self.transition else PATTERNS

    def draw(self, count: int, rng: Generator) -> tuple[list[Times], np.ndarray]:
        return patterns.paper_windows(
            count, rng, random_phase=self.random_phase, transition=self.transition
        )

    def stream(self, duration: float, rng: Generator) -> list[SwitchingTrain]:
        return [patterns.switching_stream(duration, rng, random_phase=self.random_phase)]


@dataclass(frozen=True)
class SynchronyWindows:
    """The coupling of `members` bursting neurons over 900 ms, cut from running trains."""

    members: int = 2
    classes = COUPLINGS
    duration = synchrony.WINDOW

    def __post_init__(self) -> None:
        whole("data.members", self.members, least=2)

    def draw(self, count: int, rng: Generator) -> tuple[list[Times], np.ndarray]:
        return synchrony.synchrony_windows(count, rng, self.members)

    def stream(self, duration: float, rng: Generator) -> list[SwitchingTrain]:
        return synchrony.synchrony_stream(duration, rng, self.members)


WindowTask = PatternWindows | SynchronyWindows
