from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import torchres
from torchres import SpikeTrains
from torchres.datasets.synchrony import coupled_trains
from torchres.errors import InputError
from torchres.models.synchrony import summarise_groups
from torchres.signals.labels import ANTI_PHASE, IN_PHASE, UNSYNCHRONISED


@pytest.fixture(scope="module")
def model(small_run):
    return torchres.load(small_run("synchrony").folder)


@pytest.fixture(scope="module")
def spikes():
    """a, c and e alternate with b and d; x fires freely."""
    rng = np.random.default_rng(0)
    trains = [*coupled_trains(ANTI_PHASE, 20, rng, 5, jitter=0.05), rng.uniform(0, 20, 400)]
    return SpikeTrains(dict(zip("abcdex", trains, strict=True)), 0, 20)


def main_labels(model, spikes, **options):
    return summarise_groups(model.predict(spikes, **options)).main_label.tolist()


def test_pairs_and_groups_get_their_coupling(model, spikes):
    expected = {
        "a:c": "in_phase",
        "b:a": "anti_phase",
        "a:x": "unsynchronised",
        "a:c:e": "in_phase",
        "a:b:c:d": "anti_phase",
        "a:b:c:e": "anti_phase",
        "a:c:e:x": "unsynchronised",
    }
    assert main_labels(model, spikes, groups=list(expected)) == list(expected.values())


def test_a_loaded_model_gives_what_the_trained_one_gave(model, spikes, small_run):
    pd.testing.assert_frame_equal(
        model.predict(spikes), small_run("synchrony").model.predict(spikes)
    )


def test_swapping_the_spikes_of_two_units_changes_nothing(model, spikes):
    one, other = ({"u": spikes[u], "v": spikes[v]} for u, v in ("ax", "xa"))
    assert np.array_equal(model.predict_reads(one), model.predict_reads(other))


def test_a_group_is_labelled_alike_alone_and_among_others(model, spikes):
    together = model.predict_reads(spikes, groups=["b:x", "a:b:c:d", "a:c", "e:x:a"])
    for group in ("dcba", "ca", "aex"):
        alone = model.predict_reads(spikes, groups=[tuple(group)])
        np.testing.assert_allclose(together[tuple(group)], alone.probabilities[0], atol=1e-5)


@given(st.lists(st.floats(0, 5), max_size=6))
def test_chunks_give_what_the_whole_recording_gives(model, spikes, cuts):
    groups = ["a:x", "a:b:c:d"]
    whole, stream = (
        model.predict_reads(spikes, end=5.0, groups=groups),
        model.stream(spikes, groups=groups),
    )
    parts = [stream.push(spikes.between(a, b), until=b) for a, b in pairwise([0, *sorted(cuts), 5])]
    np.testing.assert_allclose(np.concatenate(parts, axis=1), whole, atol=1e-5)
    assert [event for part in parts for event in part.events] == whole.events


def test_a_refused_chunk_leaves_the_stream_as_it_was(model, spikes):
    stream = model.stream(spikes)
    stream.push(spikes.between(0, 2.03), until=2.03)
    for chunk in ({"a": [1.0]}, {"stranger": [2.5]}):
        with pytest.raises(InputError):
            stream.push(chunk, until=3)
    rest = stream.push(spikes.between(2.03, 20), until=20)
    np.testing.assert_allclose(rest, model.predict_reads(spikes, start=2.03), atol=1e-5)


def test_a_change_of_coupling_is_an_event_within_a_few_seconds(model):
    rng = np.random.default_rng(1)
    before, after = (coupled_trains(coupling, 10, rng) for coupling in (IN_PHASE, ANTI_PHASE))
    pair = {
        name: [*one, *(10 + other)] for name, one, other in zip("ab", before, after, strict=True)
    }
    last = model.predict_reads(pair).events[-1]
    assert (last.unit, last.other_unit, last.label) == ("a", "b", "anti_phase")
    assert 10 < last.time_s < 15


def test_a_unit_that_never_fires_or_has_stopped_makes_its_pair_silent(model, spikes):
    stops = spikes["c"][spikes["c"] < 10]
    trains = {"a": spikes["a"], "none": [], "one": [3.0], "stops": stops}
    table = model.predict(trains, pairs=["a:none", "a:one", "none:one", "a:stops"])
    assert table.label.tolist()[:3] == ["silent"] * 3
    assert table.label.iloc[-1] == "silent" and 9.5 < table.start_s.iloc[-1] < 11
    assert set(model.predict_reads(trains, start=12).labels.ravel()) == {"silent"}


@pytest.mark.parametrize("shift", [-500.0, 36_000.013, 1.7e9])
def test_the_clocks_origin_does_not_change_the_labels(model, spikes, shift):
    near = model.predict(dict(spikes))
    far = model.predict({unit: times + shift for unit, times in spikes.items()})
    assert far.label.tolist() == near.label.tolist()
    np.testing.assert_allclose(far.end_s - shift, near.end_s, atol=1e-5)


def test_hours_of_firing_do_not_pass_for_synchrony(model):
    trains = coupled_trains(UNSYNCHRONISED, 7200, np.random.default_rng(0))
    summary = summarise_groups(model.predict(dict(enumerate(trains))))
    assert summary.time_share_unsynchronised.item() > 0.9


def test_retinal_waves_are_in_phase_until_the_units_are_shifted_apart(model, public_data):
    retina = torchres.read_spikes(public_data / "spikes/retina/P9_spikes.csv")
    units = retina.units[::4]
    assert main_labels(model, retina.select(units)) == ["in_phase"] * 21
    shifted = {unit: (retina[unit] + 500 * k) % 3600 for k, unit in enumerate(units)}
    assert main_labels(model, shifted).count("unsynchronised") >= 19
