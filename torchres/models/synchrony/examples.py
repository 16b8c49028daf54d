"""Training examples for the synchrony classifier, from generated pairs and marked ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.random import Generator

from torchres import checks
from torchres.datasets.rhythms import QUARTER_CYCLE, Episode, draw_pair
from torchres.errors import InputError, unknown_name
from torchres.models.trains.groups import marked_groups
from torchres.models.trains.marks import read_marked
from torchres.models.trains.observed import spliced
from torchres.models.trains.reads import ABSTENTIONS
from torchres.signals import SpikeTrains
from torchres.signals.labels import COUPLINGS
from torchres.training.examples import Course, Examples, Training

_READS_PER_EPISODE, _READS_PER_MARK = 40, 2000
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
    validation_share: float = 0.2


def course_of(
    features: Features,
    interval: float,
    spikes: Any,
    labels: Any,
    training: SynchronyTraining,
    seed: int,
) -> Course:
    """Generated pairs stay in every batch, since marks seldom show every coupling."""
    marked: list[Examples] = []
    if spikes is not None or labels is not None:
        marked = _marked(
            features, interval, *read_marked(spikes, labels), training.validation_share
        )

    def draw(rng: Generator, count: int) -> Examples:
        pairs = training.pairs * count // (training.batch_size * training.batches)
        generated = _examples(features, interval, max(pairs, 1), rng)
        if not marked:
            return generated
        rows = torch.from_numpy(rng.integers(len(marked[0][1]), size=len(generated[1])))
        return torch.cat([generated[0], marked[0][0][rows]]), torch.cat(
            [generated[1], marked[0][1][rows]]
        )

    rng = np.random.default_rng(seed).spawn(1)[0]
    validation = (
        marked[1] if marked else _examples(features, interval, training.validation_pairs, rng)
    )
    return Course(draw, validation, training)


@torch.no_grad()
def _marked(
    features_of: Features, interval: float, spikes: SpikeTrains, marks: pd.DataFrame, share: float
) -> list[Examples]:
    """Examples to fit, and those from the last `share` of each mark to validate on."""
    marks = marks[~marks.label.isin(ABSTENTIONS)]
    for label in set(marks.label) - set(COUPLINGS):
        raise unknown_name("coupling", label, COUPLINGS)
    features, codes, is_late = [], [], []
    for pair, mark in zip(
        marked_groups(marks, spikes.units, range(2, 3)), marks.itertuples(), strict=True
    ):
        if not (observed := spikes.observed_together(pair)):
            continue
        part = spliced(spikes, [pair], observed)
        trains, (start, end) = (
            [own - part.start for own in part.values()],
            observed.splice([mark.start_s, mark.end_s]),
        )
        inside = part.times[(part.times >= start) & (part.times <= end)] - part.start
        reads = np.unique((inside / interval).astype(np.int64))
        if len(reads := reads[:: 1 + len(reads) // _READS_PER_MARK]):
            features.append(features_of(trains, reads, 0).cpu())
            codes.append(np.full(len(reads), COUPLINGS.index(mark.label)))
            is_late.append(
                np.arange(len(reads)) >= (1 - checks.share("validation_share", share)) * len(reads)
            )
    late = torch.from_numpy(np.concatenate([np.empty(0, bool), *is_late]))
    if not late.any():
        raise InputError("The marks hold too few spikes to fit on some and validate on others.")
    return [
        (torch.cat(features)[side], torch.from_numpy(np.concatenate(codes))[side])
        for side in (~late, late)
    ]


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
