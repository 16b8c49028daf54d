import numpy as np
import pytest
import torch

import torchres
from torchres import SpikeTrains
from torchres.datasets.patterns import PATTERNS, paper_train, paper_windows
from torchres.datasets.synchrony import coupled_trains
from torchres.models.windows import WindowClassifier
from torchres.nn.memristor import MemristorReservoir


@pytest.fixture(scope="module")
def model(small_run):
    return torchres.load(small_run("paper/firing_patterns").folder)


def test_the_papers_readout_beats_the_spike_count_only_on_literal_trains(small_run):
    metrics = small_run("paper/firing_patterns").metrics
    assert metrics["readout_weights"] == 31 * 4
    assert metrics["accuracy"] >= 0.99 > 0.92 > metrics["spike_count_baseline"] > 0.85
    assert metrics["random_phase_accuracy"] < metrics["random_phase_spike_count_baseline"]


def test_one_literal_train_is_labelled_by_its_whole_window(model):
    trains, labels = paper_windows(40, np.random.default_rng(1))
    table = model.predict(SpikeTrains(dict(enumerate(trains))))
    given = table[table.label != "silent"].groupby("unit", sort=False).label.agg(set)
    assert (
        np.mean([own == {PATTERNS[label]} for own, label in zip(given, labels, strict=True)]) > 0.9
    )


@pytest.mark.parametrize("members", [1, 2, 4])
@pytest.mark.parametrize("step", [0.02, 0.37])
def test_a_stream_gives_the_probabilities_of_each_window_alone(members, step):
    torch.manual_seed(0)
    bank = MemristorReservoir(time_constants=[0.01, 0.04])
    model = WindowClassifier(bank, "xyz", 45, members, [(4, 6, 2)], sigmoid=True)
    trains = coupled_trains(2, 2.0, np.random.default_rng(0), members)
    spikes, stream = SpikeTrains(dict(enumerate(trains))), model.stream(members)
    edges = np.arange(0, 1.9, step)
    pushes = [stream.push(spikes.between(t, t + step), until=t + step) for t in edges]
    live = np.concatenate([reads.probabilities[0, :, :3] for reads in pushes])
    for read in (44, 60, 90):
        alone = model([train - 0.02 * (read - 44) for train in trains])
        np.testing.assert_allclose(live[read], alone[0].detach(), atol=1e-4)


def test_too_few_spikes_for_a_window_earn_no_pattern(model):
    tonic = paper_train("tonic", 3, np.random.default_rng(0))
    spikes = SpikeTrains({"slows": [*tonic, *np.arange(3, 10, 0.25)], "one": [2.0], "none": []})
    table = model.predict(spikes)
    assert table[table.end_s > 9].label.tolist() == ["uncertain", "silent", "silent"]
    assert model.predict_reads(spikes).labels[:, -1].tolist() == ["uncertain", "silent", "silent"]


def test_noise_hurts_the_papers_readout_and_the_saved_model_keeps_its_noise(small_run):
    run = small_run("noise_sweep")
    assert (
        run.metrics["paper_readout_accuracy_at_0.5"]
        < run.metrics["paper_readout_accuracy_at_0"] - 0.1
    )
    assert torchres.load(run.folder).reservoir.device_noise == 0.3


def test_the_integrator_counts_each_spike_of_the_window_once():
    from torchres.experiments.windows import Sample
    from torchres.nn.memristor import FlatTrains

    sample = Sample(FlatTrains.of([[-0.1, 0.0, 0.3, 0.31, 0.619], [0.4]]), np.zeros(2), 0)
    assert sample.counts(0.62, 2).tolist() == [[2, 2], [0, 1]]


@pytest.mark.gpu
def test_a_gpu_gives_what_the_cpu_gives(model, small_run):
    spikes = SpikeTrains({"a": paper_train("bursting", 3, np.random.default_rng(0))})
    on_gpu = torchres.load(small_run("paper/firing_patterns").folder).cuda()
    np.testing.assert_allclose(on_gpu.predict_reads(spikes), model.predict_reads(spikes), atol=1e-3)
