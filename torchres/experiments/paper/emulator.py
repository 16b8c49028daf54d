"""What the emulator's success rests on: its rule, its size and its single neurons."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.spatial import KDTree
from scipy.stats import wasserstein_distance

from torchres.analysis import bifurcation_diagram, lyapunov_spectrum
from torchres.checks import whole
from torchres.datasets.peaks import PeakData, simulated_peaks
from torchres.dynamics.system import SystemLike
from torchres.experiments.networks import score, trained_on_peaks
from torchres.models.networks import PeakMapEmulator
from torchres.models.networks.embedding import neuron_outputs
from torchres.nn.smooth_mrnn import SmoothMRNN
from torchres.plots.emulation import plot_rule_scores, plot_saliency, plot_slopes
from torchres.plots.tables import plot_heatmap
from torchres.progress import progress
from torchres.runs.run import Run

_SCORES = ["one_step_error", "wasserstein_distance", "exponent_error"]
# Whether a rule whitens, whether its target is the next peak and not the present one, and whether
# its error takes off the network's own recurrent input.
_RULES = {
    "full": (True, True, True),
    "no_delay": (True, False, True),
    "no_whitening": (False, True, True),
    "as_printed": (False, True, False),
}


def ablate_rule(
    run: Run,
    model: PeakMapEmulator,
    system: SystemLike,
    count: int,
    passes: int,
    free_steps: int,
    seeds: int,
) -> None:
    """The teacher-forced rule beside the same rule with a part taken away, on each seed's peaks."""
    rows = []
    for seed in progress(range(run.seed, run.seed + whole("seeds", seeds)), "Seeds"):
        peaks = simulated_peaks(system, count, seed)
        true_pairs = model.prepare(peaks.train)
        for name, (whiten, delayed, corrected) in _RULES.items():
            emulator, pairs = copy.deepcopy(model), true_pairs[:, [0, int(delayed)]]
            emulator.chosen_rule = replace(model.chosen_rule, whiten=whiten)
            at_start = emulator.correlation(pairs)
            for _ in range(passes):
                emulator.adapt(
                    (emulator.correlation(pairs) if corrected else at_start) / len(pairs)
                )
            rows.append({"rule": name, "seed": seed, **score(emulator, peaks, free_steps)[0]})
        rows.append(
            {"rule": "readout_only", "seed": seed, **_readout_only(model.neurons, peaks, seed)}
        )
    table = pd.DataFrame(rows)
    for name, own in table.groupby("rule", sort=False):
        run.record({f"{name}/{column}": own[column].mean() for column in _SCORES})
    run.record(constant_error=table["constant_error"].mean())
    run.table("rules", table)
    run.figure("rules", plot_rule_scores(table, _SCORES))


def _readout_only(neurons: int, peaks: PeakData, seed: int) -> dict[str, float]:
    """A linear readout of a random network that runs free, and so knows nothing of the peaks."""
    network, train, test = SmoothMRNN(neurons, seed=seed), peaks.train.peaks, peaks.test.peaks
    states = np.insert(network(steps=len(train) + len(test)).numpy(), 0, 1, axis=1)
    guesses = states[len(train) :] @ np.linalg.lstsq(states[: len(train)], train, rcond=1e-6)[0]
    exponent = lyapunov_spectrum(network, count=1, duration=len(test)).exponents[0]
    values = (
        np.abs(guesses - test).mean(),
        wasserstein_distance(guesses, test),
        abs(exponent - peaks.exponent),
    )
    return dict(zip(_SCORES, values, strict=True))


def select_size(
    run: Run,
    model: PeakMapEmulator,
    system: SystemLike,
    sizes: list[int],
    count: int,
    free_steps: int,
    tolerances: dict[str, float],
    penalty: float,
) -> PeakMapEmulator | None:
    """The fewest neurons within every tolerance, and those with the least error + `penalty`·weights."""
    peaks = simulated_peaks(system, count, run.seed)
    emulators, rows = {}, []
    for neurons in progress(sorted(set(sizes)), "Sizes"):
        emulator = PeakMapEmulator(neurons, model.dissipation, model.sharpest, model.rule)
        emulators[neurons] = emulator.fit(peaks.train)
        scores, free_run = score(emulator, peaks, free_steps)
        gains = float(emulator.network.gain) * np.linspace(0.95, 1.05, 11)
        sweep = bifurcation_diagram(emulator, "gain", gains, duration=500, transient=100).regimes
        assert sweep is not None
        rows.append(
            scores
            | {
                "hausdorff_distance": _hausdorff(free_run, peaks.test.peaks),
                "gains_not_chaotic": np.mean(sweep.regimes != "chaotic"),
            }
        )
    table = pd.DataFrame(rows, pd.Index(emulators, name="neurons"))
    shares = table[list(tolerances)] / pd.Series(tolerances)
    table["passes"] = (shares <= 1).all(axis=1)
    table["penalised_error"] = table["one_step_error"] + penalty * table.index**2
    run.record(
        size_by_penalty=int(table["penalised_error"].idxmin()),
        sizes_that_pass=int(table["passes"].sum()),
    )
    run.record(table["one_step_error"], "neurons_{}/one_step_error")
    run.table("sizes", table.reset_index())
    run.figure("sizes", plot_heatmap(shares, "Score as a share of its tolerance", top=2))
    if not table["passes"].any():
        run.say("No size is within every tolerance.")
        return None
    run.record(smallest_size=int(table["passes"].idxmax()))
    return emulators[table["passes"].idxmax()]


def _hausdorff(first: np.ndarray, second: np.ndarray) -> float:
    sets = first[:, None], second[:, None]
    return max(KDTree(one).query(other)[0].max() for one, other in (sets, sets[::-1]))


def slope_sensitivity(
    run: Run, model: PeakMapEmulator, system: SystemLike, data: dict[str, Any], tolerance: float
) -> PeakMapEmulator:
    """How the learned slope P' moves with the gain and the dissipation, and which neurons carry it."""
    peaks = trained_on_peaks(run, model, system, data)
    slopes = _slopes(model, np.quantile(peaks.test.peaks, np.linspace(0.001, 0.999, 1000)))
    neurons, errors = _saliencies(model, peaks)
    run.record(slopes.drop(columns="peak").abs().median().add_prefix("median_size_of_").to_dict())
    if (errors <= tolerance).any():
        run.record(fewest_neurons_within_tolerance=int(np.argmax(errors <= tolerance)) + 1)
    run.table("slopes", slopes)
    run.table("neurons", neurons)
    run.figure("slopes", plot_slopes(slopes, peaks.test.variable, peaks.unit))
    run.figure("saliency", plot_saliency(neurons, errors, peaks.test.variable, peaks.unit))
    return model


def _slopes(model: PeakMapEmulator, heights: np.ndarray) -> pd.DataFrame:
    """Each peak gets a gain and a dissipation of its own, so one gradient gives them all."""
    batch, peaks = copy.deepcopy(model).cpu(), torch.tensor(heights, requires_grad=True)
    network = batch.network
    network.gain = torch.nn.Parameter(network.gain.expand(len(peaks)).clone())
    network.dissipation = torch.nn.Parameter(network.dissipation.expand(len(peaks)).clone())
    following = batch.read(network.step(batch.embed(peaks)))
    (slope,) = torch.autograd.grad(following.sum(), peaks, create_graph=True)
    by_gain, by_dissipation = torch.autograd.grad(slope.sum(), [network.gain, network.dissipation])
    # Only the product of the gain and the weights is learned, so a change of gain is relative.
    columns = {
        "peak": peaks,
        "slope": slope,
        "by_log_gain": by_gain * network.gain,
        "by_dissipation": by_dissipation,
    }
    return pd.DataFrame({name: values.detach().numpy() for name, values in columns.items()})


def _saliencies(model: PeakMapEmulator, peaks: PeakData) -> tuple[pd.DataFrame, np.ndarray]:
    """Drop, one by one, the neuron that the others best make up for (optimal brain surgeon).

    A neuron's saliency is the RMS change of the map when its turn comes. Also returns the test
    error with 1, 2, 3, ... neurons left.
    """
    slope, offset = model.slope.cpu().numpy(), model.offset.cpu().numpy()
    present, following = peaks.test.pairs.T
    outputs = neuron_outputs(present, slope, offset)
    links = (model.network.gain * model.network.weights[0]).cpu().numpy() / slope[0]
    readout = np.append(links, 0.0)
    misses = model(present) - following
    moment = model.moment.cpu().numpy() + (model.chosen_rule.decay or 0) * np.eye(len(readout))
    kept, saliency, errors = list(range(len(readout))), np.zeros(len(slope)), []
    while len(kept) > 1:
        errors.append(np.abs(misses).mean())
        inverse = np.linalg.inv(moment[np.ix_(kept, kept)])
        losses = readout[kept] ** 2 / np.diag(inverse)
        least = int(losses[:-1].argmin())
        change = -readout[kept[least]] / inverse[least, least] * inverse[least]
        readout[kept] += change
        misses = misses + outputs[:, kept] @ change
        saliency[kept.pop(least)] = np.sqrt(losses[least])
    neurons = pd.DataFrame({"knot": -offset / slope, "width": 1 / slope, "saliency": saliency})
    return neurons, np.array(errors[::-1])
