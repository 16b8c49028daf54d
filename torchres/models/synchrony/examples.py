"""Training examples for the synchrony classifier, from generated pairs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator

from torchres.datasets.rhythms import QUARTER_CYCLE, Episode, draw_pair
from torchres.signals.labels import COUPLINGS
from torchres.training.examples import Course, Examples, Training

_READS_PER_EPISODE = 40
# A readout that must follow a switch any sooner takes chance coincidences for synchrony.
_CYCLES_TO_SETTLE = 8


Features = Callable[[Sequence[np.ndarray], np.ndarray, int], torch.Tensor]
"""From a pair, its reads and the seed of the noise, to the readout's input."""


@dataclass(frozen=True, kw_only=True)
class SynchronyTraining(Training):
    """Each epoch draws fresh `pairs`, and an example is one of their reads."""

    epochs: int = 8
    batch_size: int = 1024
    batches: int = 200
    learning_rate: float = 0.005
    pairs: int = 750
    validation_pairs: int = 300


def course_of(
    features: Features, interval: float, training: SynchronyTraining, seed: int
) -> Course:
    def draw(rng: Generator, count: int) -> Examples:
        pairs = training.pairs * count // (training.batch_size * training.batches)
        return _examples(features, interval, max(pairs, 1), rng)

    rng = np.random.default_rng(seed).spawn(1)[0]
    return Course(draw, _examples(features, interval, training.validation_pairs, rng), training)


@torch.no_grad()
def _examples(features_of: Features, interval: float, pairs: int, rng: Generator) -> Examples:
    """Features and labels at some of the reads at which the model would renew its answer."""
    features, labels = [], []
    for _ in range(pairs):
        trains, episodes = draw_pair(rng)
        spikes = np.concatenate(trains)
        picked = [_pick(spikes, episode, interval, rng) for episode in episodes]
        reads, first = np.unique(np.concatenate([own for own, _ in picked]), return_index=True)
        if len(reads):
            features.append(features_of(trains, reads, int(rng.integers(2**31))).cpu())
            labels.append(np.concatenate([own for _, own in picked])[first])
    return torch.cat(features), torch.from_numpy(np.concatenate(labels))


def _pick(
    spikes: np.ndarray, episode: Episode, interval: float, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    settled = episode.start + _CYCLES_TO_SETTLE * episode.period if episode.start else 0.0
    inside = spikes[(spikes >= settled) & (spikes < episode.end)]
    reads = rng.permutation(np.unique((inside / interval).astype(np.int64)))[:_READS_PER_EPISODE]
    # Labelled at random, a quarter-cycle lag comes out as `uncertain`.
    choices = range(len(COUPLINGS)) if episode.coupling == QUARTER_CYCLE else [episode.coupling]
    return reads, rng.choice(choices, len(reads))
