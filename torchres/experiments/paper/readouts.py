"""Accuracy against the readout's size (the paper's Fig. 3f), and against the device's noise."""

from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd
import torch

from torchres.checks import whole
from torchres.datasets.windows import PatternWindows
from torchres.experiments.windows import (
    Build,
    Sample,
    SampledTraining,
    Split,
    fit_windows,
    phase_name,
    spike_count_accuracy,
)
from torchres.models.windows import WindowClassifier
from torchres.plots.windows import plot_accuracy_sweep
from torchres.progress import progress
from torchres.runs.run import Run
from torchres.training.examples import Examples

_NOISES = ("read_noise", "cycle_noise", "device_noise")


def readout_size(
    run: Run, model: partial[WindowClassifier], training: SampledTraining, sizes: Sequence[int]
) -> None:
    """The memristor beside an integrator that counts spikes and is reset at each read.

    Both get the same trains, the same number of reads, the same readout and the same training.
    """
    systems: dict[str, Callable[[Sample, WindowClassifier], Examples]] = {
        "memristor": Sample.examples,
        "integrate_and_reset": _integrated,
    }
    rows, sizes = [], [whole("sizes", size) for size in sizes]
    for data in (PatternWindows(random_phase=False), PatternWindows(random_phase=True)):
        samples, phase = Split.draw(data, training, run.seed), phase_name(data)
        run.record({f"{phase}_spike_count_baseline": spike_count_accuracy(data, samples)})
        for nodes in progress(sizes, f"Readout sizes, {phase}"):
            reservoir = model.keywords["reservoir"].replace(read_interval=data.duration / nodes)
            build = partial(model, reservoir=reservoir, nodes=nodes)
            for system, examples in systems.items():
                name = f"{phase}_{system}_{nodes}"
                trained = fit_windows(run, build, data, samples, training, name, examples)
                score = trained.accuracy(examples(samples.test, trained))
                run.record({f"{name}_accuracy": score})
                rows.append((phase, system, nodes, score))
    _report(run, rows, "nodes", "Inputs of the readout (reads in 620 ms)")


def noise_sweep(
    run: Run,
    model: partial[WindowClassifier],
    data: PatternWindows,
    training: SampledTraining,
    paper_model: partial[WindowClassifier],
    paper_training: SampledTraining,
    noise: float,
    levels: Sequence[float],
) -> WindowClassifier:
    """Train `model` under all three noises at σ = `noise`, and test it at each of `levels`.

    Beside it are the paper's readout, trained with no noise and retrained at each level, and the
    effect of each noise alone on the former. The model is saved with its noise.
    """
    samples, phase = Split.draw(data, training, run.seed), phase_name(data)
    few = Split.draw(data, paper_training, run.seed)
    bank = fit_windows(run, _noisy(model, noise), data, samples, training)
    clean = fit_windows(run, paper_model, data, few, paper_training, "paper_readout")
    run.record(
        accuracy=bank.accuracy(samples.test.examples(bank)),
        spike_count_baseline=spike_count_accuracy(data, samples),
    )
    rows = []
    for level in progress(levels, "Noise levels"):
        name = f"paper_readout_{level:g}"
        retrained = fit_windows(run, _noisy(paper_model, level), data, few, paper_training, name)
        systems = {
            "bank_and_cnn": bank,
            "paper_readout": clean,
            "paper_readout_retrained": retrained,
        }
        for system, trained in systems.items():
            rows.append((phase, system, level, _under(trained, samples.test, _NOISES, level)))
            run.record({f"{system}_accuracy_at_{level:g}": rows[-1][-1]})
        for source in _NOISES:
            score = _under(clean, samples.test, [source], level)
            rows.append((phase, f"paper_readout,_{source}_only", level, score))
    _report(run, rows, "sigma", "Log-normal noise, σ")
    return bank


def _integrated(sample: Sample, model: WindowClassifier) -> Examples:
    counts = torch.from_numpy(sample.counts(model.window, model.nodes)).float()
    return counts[..., None].expand(-1, -1, model.reservoir.size), torch.from_numpy(sample.labels)


def _noisy(build: partial[WindowClassifier], level: float) -> Build:
    reservoir = build.keywords["reservoir"].replace(**dict.fromkeys(_NOISES, level))
    return partial(build, reservoir=reservoir)


def _under(model: WindowClassifier, test: Sample, sources: Sequence[str], level: float) -> float:
    """The accuracy of `model`'s readout on devices that have these noises and no other."""
    noises = {source: level * (source in sources) for source in _NOISES}
    features = model.reservoir.replace(**noises)(test.trains, model.nodes, test.seed)
    return model.accuracy((features, torch.from_numpy(test.labels)))


def _report(run: Run, rows: Sequence[tuple[object, ...]], across: str, label: str) -> None:
    table = pd.DataFrame(rows, columns=["trains", "system", across, "accuracy"])
    run.table("accuracy", table)
    run.figure("accuracy", plot_accuracy_sweep(table, across, label))
