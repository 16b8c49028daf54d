"""Time in which a unit was not observed is neither a silence nor an interval, to any model."""

import tracemalloc
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import torchres
from torchres import SpikeTrains, models

RELEASED = Path(__file__).parents[2] / "checkpoints/format_1"


@cache
def released(kind):
    return torchres.load(RELEASED / f"{kind}.ckpt")


def in_trials(trains, length, pauses):
    """The trains, cut every `length` seconds and moved apart by `pauses`."""
    shifts = np.append(0, np.cumsum(pauses))
    starts = length * np.arange(len(shifts)) + shifts
    moved = {unit: own + shifts[(own // length).astype(int)] for unit, own in trains.items()}
    return SpikeTrains(moved, observed=np.column_stack([starts, starts + length]))


def mixed(seed, seconds=40):
    random = np.random.default_rng(seed)
    bursts = (np.arange(0.2, seconds - 1, 0.9)[:, None] + 0.012 * np.arange(6)).ravel()
    return {
        "poisson": np.sort(random.uniform(0, seconds, 20 * seconds)),
        "clock": np.arange(0.013, seconds, 0.071),
        "bursts": bursts + random.normal(0, 0.001, len(bursts)),
    }


def summary(kind, spikes):
    table = released(kind).predict(spikes)
    summarise = {"BurstDetector": models.summarise_bursts}.get(kind, models.summarise_units)
    if "other_unit" in table:
        return table, models.summarise_groups(table)
    return table, summarise(spikes, table)


@pytest.mark.parametrize(
    "kind", ["SpikeClassifier", "BurstDetector", "SynchronyClassifier", "WindowClassifier"]
)
@settings(max_examples=5)
@given(st.integers(0, 99), st.sampled_from([1.0, 2.5, 8.0]))
def test_the_length_of_unobserved_time_changes_no_rate_and_no_label(kind, seed, length):
    cuts, trains = int(40 / length) - 1, mixed(seed)
    brief = in_trials(trains, length, np.full(cuts, 0.25))
    long = in_trials(trains, length, np.random.default_rng(seed).integers(1, 5000, cuts))
    (table, first), (other, second) = summary(kind, brief), summary(kind, long)
    pd.testing.assert_frame_equal(first, second, atol=0.02)
    if "rate_hz" in first:
        np.testing.assert_allclose(
            first.rate_hz, [len(own) / 40 for own in trains.values()], atol=1e-3
        )
    for rows, spikes in ((table, brief), (other, long)):
        observed = spikes.intervals["clock"]
        assert observed.contains(rows.start_s.to_numpy()).all()
        assert np.array_equal(observed.index(rows.start_s), observed.index(rows.end_s))
        assert observed.contains(rows.end_s.to_numpy()).all()
    if kind == "SpikeClassifier":
        assert other.spike_count.sum() == len(long.times)


def test_a_model_learns_from_observed_time_and_labels_it_as_if_unbroken():
    def marks(spikes):
        return pd.DataFrame(
            {"unit": spikes.units, "start_s": 0, "end_s": spikes.end, "label": spikes.units}
        )

    seen = in_trials(mixed(0, 120), 1.0, np.full(119, 3.0))
    model = torchres.SpikeClassifier().fit(seen, marks(seen), epochs=1, batches=60)
    for spikes in (SpikeTrains(mixed(1)), in_trials(mixed(1), 1.0, np.full(39, 7.0))):
        assert model.score(spikes, marks(spikes)) > 0.95


def test_no_burst_spans_unobserved_time():
    spikes = SpikeTrains({"a": np.arange(20) * 0.01}, observed=[(0, 0.095), (0.098, 1)])
    assert models.max_interval(spikes).spike_count.tolist() == [10, 10]


def test_units_that_were_never_observed_together_are_uncertain():
    spikes = SpikeTrains(mixed(0), observed={"poisson": (0, 15), "clock": (20, 40), "bursts": []})
    assert set(summary("SynchronyClassifier", spikes)[1].main_label) == {"uncertain"}
    never = summary("SpikeClassifier", spikes)[1].iloc[2]
    assert never.main_label == "uncertain" and np.isnan(never.rate_hz)


@pytest.mark.parametrize("kind", ["SpikeClassifier", "SynchronyClassifier"])
def test_reads_skip_unobserved_time(kind):
    trains = mixed(0, 8)
    whole = released(kind).predict_reads(SpikeTrains(trains, 0, 8))
    reads = released(kind).predict_reads(in_trials(trains, 4.0, [10.0]))
    unseen = (reads.times > 4.001) & (reads.times < 13.999)
    assert set(reads.labels[:, unseen].ravel()) == {"uncertain"}
    assert np.isnan(reads.probabilities[:, unseen]).all()
    np.testing.assert_allclose(
        reads.after(15).probabilities, whole.after(5).probabilities, atol=0.01
    )


def test_the_cost_of_synchrony_follows_the_spikes():
    model, trains = released("SynchronyClassifier"), mixed(0, 20)
    expected = model.predict(trains, pairs=["clock:bursts"])
    late = {unit: np.concatenate([own, own + 1.3e6, [2.6e6]]) for unit, own in trains.items()}
    tracemalloc.start()
    table = model.predict(late, pairs=["clock:bursts"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6 and table.end_s.max() == 2.6e6
    for part in (table[table.end_s < 100], table[table.start_s > 1e6]):
        assert set(part.label) - {"silent"} == set(expected.label) - {"silent"}
