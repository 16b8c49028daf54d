import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import torchres
from torchres.compiled.thread_limits import torch_threads
from torchres.datasets.patterns import PATTERNS, paper_train, switching_stream
from torchres.errors import InputError
from torchres.models.spikes import summarise_units
from torchres.signals import SpikeTrains

BRIEFLY_TRAINED = ("training.batches=400", "training.batch_size=8", "model.readout.channels=32")


@pytest.fixture(scope="module")
def model(small_run):
    return small_run("firing_patterns", *BRIEFLY_TRAINED).model


def recording(seed=0, seconds=8.0, shift=0.0):
    rng = np.random.default_rng(seed)
    trains = {unit: switching_stream(seconds, rng, dwell=(2, 3)).times for unit in "abc"}
    trains["b"] = trains["b"][(trains["b"] < 2) | (trains["b"] > 4)]
    trains["empty"] = np.empty(0)
    return SpikeTrains({u: t + shift for u, t in trains.items()}, shift, shift + seconds)


def main_labels(model, spikes):
    return summarise_units(spikes, model.predict(spikes)).main_label


def test_a_few_seconds_of_training_name_the_four_patterns(model):
    rng = np.random.default_rng(0)
    spikes = SpikeTrains({name: paper_train(name, 20, rng, random_phase=True) for name in PATTERNS})
    assert tuple(main_labels(model, spikes)) == PATTERNS


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("burst_benchmark/reg_bursting", "bursting"),
        ("burst_benchmark/non_bursting", "irregular"),
        ("retina/P9", "bursting"),
    ],
)
def test_outside_recordings_get_their_known_label(model, public_data, name, label):
    spikes = torchres.read_spikes(public_data / f"spikes/{name}_spikes.csv")
    assert (main_labels(model, spikes) == label).mean() >= 0.95


@given(seed=st.integers(0, 10**6), cuts=st.integers(1, 25))
def test_any_chunks_give_the_reads_and_events_of_the_whole_file(model, seed, cuts):
    rng, spikes = np.random.default_rng(seed), recording(seed)
    # Some chunks end exactly on a read or on a spike, which then comes in both chunks.
    moments = [
        rng.uniform(0, 8, cuts),
        0.02 * rng.integers(400, size=3),
        rng.choice(spikes.times, 3),
    ]
    edges = np.sort(np.concatenate([[0, 8], *moments]))
    stream, parts = model.stream(spikes.units), []
    for start, end in pairwise(edges):
        chunk = {u: spikes[u][(spikes[u] >= start) & (spikes[u] <= end)] for u in "cab"}
        parts.append(stream.push(chunk, until=end))
    whole = model.predict_reads(spikes)
    np.testing.assert_array_equal(np.concatenate([part.times for part in parts]), whole.times)
    np.testing.assert_allclose(np.concatenate(parts, axis=1), whole, atol=1e-4)
    assert [event for part in parts for event in part.events] == whole.events


def test_streamed_probabilities_are_those_of_the_differentiable_layers(model):
    times = recording()["a"]
    with torch.no_grad():
        expected = model.readout(model.reservoir([times], times)).softmax(-1)[0]
    torch.testing.assert_close(model({"a": times}), expected, atol=1e-4, rtol=0)


def test_a_unit_is_labelled_as_it_is_alone(model):
    spikes = recording(seconds=100)
    together, alone = model.predict_reads(spikes), model.predict_reads(spikes.select(["c"]))
    np.testing.assert_allclose(together["c"], alone["c"], atol=1e-4)


def test_events_give_a_switch_and_a_stop_within_a_second(model):
    rng = np.random.default_rng(0)
    times = np.append(paper_train("tonic", 4, rng), 4 + paper_train("bursting", 4, rng))
    reads = model.stream(["a"]).push({"a": times}, until=12)
    first = {event.label: event.time_s for event in reversed(reads.events)}
    assert first["tonic"] < 4 < first["bursting"] < 5
    assert times[-1] < first["silent"] < times[-1] + 1
    np.testing.assert_allclose(reads.probabilities.sum(axis=-1), 1, atol=1e-5)
    assert reads.to_frame().iloc[-1][["time_s", "label", "p_silent"]].tolist() == [12, "silent", 1]


@pytest.mark.parametrize(
    ("chunk", "until", "message"),
    [
        ({"a": [4.5], "b": [3.0]}, 5, "'b' at 3.0 s goes back in time"),
        ({}, 3, "goes back in time"),
        ({"a": [4.5], "stranger": [4.5]}, 5, "'stranger'"),
        ({"a": [6.0]}, 5, "after until"),
        ({"a": [np.nan]}, 5, "nan"),
        ({"a": [4.5]}, np.nan, "finite"),
        ({"a": [4.5]}, 1e9, "limit"),
    ],
)
def test_a_refused_chunk_leaves_the_stream_unchanged(model, chunk, until, message):
    spikes = recording()
    streams = model.stream(spikes.units), model.stream(spikes.units)
    for stream in streams:
        stream.push(spikes.between(0, 4))
    with pytest.raises(InputError, match=message):
        streams[0].push(chunk, until=until)
    np.testing.assert_array_equal(*(stream.push(spikes.between(4, 8)) for stream in streams))


def test_a_stream_does_not_grow(model):
    spikes, sizes = recording(seconds=100), []
    stream = model.stream(spikes.units)
    for start in range(0, 100, 10):
        stream.push(spikes.between(start, start + 10))
        sizes.append(len(pickle.dumps(stream)))
    assert max(sizes) - min(sizes) < 200


def test_no_spike_or_read_is_lost_to_rounding(model):
    close = SpikeTrains({"a": [61528 / 30000, 61529 / 30000]})
    assert len(model(close)) == model.predict(close).spike_count.sum() == 2
    assert len(model.stream(1).push({}, until=0.9999999999)) == 50
    stream = model.stream(1)
    assert {len(stream.push({}, until=now)) for now in np.full(300, 0.02).cumsum()} == {1}


@pytest.mark.parametrize("shift", [-100.0, 36_000.0, 1.7e9])
def test_late_negative_and_unix_times_get_the_labels_of_times_near_zero(model, shift):
    near, far = model.predict(recording()), model.predict(recording(shift=shift))
    assert far.label.tolist() == near.label.tolist()
    np.testing.assert_allclose(far.end_s - shift, near.end_s, atol=1e-5)
    assert len(model.predict_reads(recording(shift=shift))) == 400


def test_unsorted_and_repeated_times_change_nothing(model):
    times = recording()["a"]
    jumbled = np.random.default_rng(0).permutation(np.tile(times, 2))
    pd.testing.assert_frame_equal(model.predict({"a": jumbled}), model.predict({"a": times}))


@pytest.mark.parametrize("others", [{}, {"busy": 0.07 * np.arange(100)}])
def test_units_with_no_spike_or_one_stay_in_the_output_as_silent(model, others):
    spikes = SpikeTrains({"none": [], "one": [3.0], **others})
    rows = model.predict(spikes)[["unit", "label", "spike_count"]]
    assert rows[:2].to_numpy().tolist() == [["none", "silent", 0], ["one", "silent", 1]]
    assert set(model.predict_reads(spikes).labels[:2].ravel()) == {"silent"}


def test_a_saved_model_gives_the_same_table(model, tmp_path):
    model.save(tmp_path / "model.ckpt")
    loaded = torchres.load(tmp_path / "model.ckpt")
    pd.testing.assert_frame_equal(loaded.predict(recording()), model.predict(recording()))


@pytest.mark.gpu
def test_a_gpu_gives_the_probabilities_of_the_cpu(model):
    on_gpu = pickle.loads(pickle.dumps(model)).to("cuda")
    np.testing.assert_allclose(
        on_gpu.predict_reads(recording()), model.predict_reads(recording()), atol=1e-3
    )


def test_labelling_leaves_torchs_thread_count_as_it_was(model):
    with torch_threads(2):
        model.predict(recording())
        assert torch.get_num_threads() == 2
