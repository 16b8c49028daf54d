"""The table's rules, given probabilities that are known to be right."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from torchres.datasets.firing import mixed_train
from torchres.errors import InputError
from torchres.models.spikes import summarise_units
from torchres.models.trains.decisions import steadiest_path
from torchres.models.trains.segments import segments_table
from torchres.signals import SpikeTrains

CLASSES = ("tonic", "bursting", "irregular", "adapting")
TONIC = 0.1 * np.arange(100)


def table(times, codes=0, **bounds):
    shares = np.eye(4, dtype=np.float32)[np.broadcast_to(codes, len(times))]
    return segments_table(SpikeTrains({"a": times}, **bounds), shares, CLASSES)


def test_a_segment_runs_from_its_first_spike_to_its_last():
    rows = table(5 + TONIC, start=0, end=30)
    assert rows.label.tolist() == ["silent", "tonic", "silent"]
    assert rows.end_s.tolist() == [5, 5 + TONIC[-1], 30]
    assert rows.iloc[1][["spike_count", "rate_hz", "cv"]].tolist() == [100, 10, 0]


@pytest.mark.parametrize("wait", [2, 20])
def test_a_lone_spike_earns_no_pattern_and_extends_none(wait):
    rows = table(np.append(TONIC, TONIC[-1] + wait), end=60)
    assert rows.label.tolist() == ["tonic", "silent"]
    assert (rows.end_s[0], rows.spike_count[1]) == (TONIC[-1], 1)


def test_a_few_scattered_spikes_earn_no_pattern():
    assert table(np.array([0.0, 3, 5, 9, 12])).label.tolist() == ["uncertain"]


def test_a_brief_lapse_makes_no_segment_but_a_lasting_change_does():
    lapse, change = np.zeros((2, 100), int)
    lapse[40:45], change[40:] = 2, 2
    assert table(TONIC, lapse).label.tolist() == ["tonic"]
    rows = table(TONIC, change)
    assert rows.label.tolist() == ["tonic", "irregular"]
    assert rows.end_s[0] == rows.start_s[1] == TONIC[40]
    assert rows.rate_hz.tolist() == [10, 10]


def test_divided_probabilities_are_uncertain():
    shares = np.tile(np.float32([0.5, 0, 0.5, 0]), (100, 1))
    assert segments_table(SpikeTrains({"a": TONIC}), shares, CLASSES).label.tolist() == [
        "uncertain"
    ]


@pytest.mark.parametrize(("period", "segments"), [(1.0, 1), (30.0, 10)])
def test_bursting_spans_short_gaps_but_not_long_ones(period, segments):
    times = (period * np.arange(10)[:, None] + 0.01 * np.arange(8)).ravel()
    assert (table(times, 1).label == "bursting").sum() == segments


def test_the_long_intervals_of_slow_poisson_firing_are_no_silence():
    rows = table(np.random.default_rng(0).exponential(2, 2000).cumsum(), 2)
    assert (rows.end_s - rows.start_s)[rows.label == "irregular"].sum() > 0.97 * 4000


@given(st.integers(0, 10**6), st.integers(1, 400))
def test_rows_follow_each_other_and_count_every_spike_once(seed, count):
    times, codes = mixed_train(count, np.random.default_rng(seed))
    rows = table(times, codes)
    assert rows.start_s[1:].tolist() == rows.end_s[:-1].tolist()
    assert rows.spike_count.sum() == count
    for row, own in zip(
        rows.itertuples(), np.split(times, rows.spike_count.cumsum()), strict=False
    ):
        assert np.all((own >= row.start_s) & (own <= row.end_s))
        if row.label != "silent":
            assert own[-1] == row.end_s
            assert row.cv == pytest.approx(np.diff(own).std() / np.diff(own).mean(), abs=1e-3)


def test_the_summary_gives_shares_of_time_and_of_spikes():
    spikes = SpikeTrains({"a": np.append(TONIC, 30), "b": []}, 0, 39.6)
    segments = segments_table(spikes, np.eye(4, dtype=np.float32)[[0] * 101], CLASSES)
    summary = summarise_units(spikes, segments, CLASSES)
    assert summary.main_label.tolist() == ["tonic", "silent"]
    assert summary.time_share_silent.tolist() == [0.75, 1]
    assert summary.spike_share_tonic.tolist() == pytest.approx([100 / 101, 0], abs=1e-4)
    assert summary.rate_hz[0] == pytest.approx(101 / 39.6, abs=1e-4)


@given(st.integers(0, 10**6))
def test_the_steadiest_path_is_the_best_of_all_paths(seed):
    rng = np.random.default_rng(seed)
    scores, costs = rng.normal(size=(5, 3)).astype(np.float32), rng.uniform(0, 2, 4)

    def total(path):
        return scores[range(5), path].sum() - costs[np.diff(path) != 0].sum()

    assert tuple(steadiest_path(scores, costs)) == max(product(range(3), repeat=5), key=total)


def test_a_summary_of_some_units_leaves_out_the_rows_of_the_others():
    spikes = SpikeTrains({6: TONIC, 7: [3.0]})
    rows = segments_table(spikes, np.eye(4, dtype=np.float32)[np.zeros(101, int)], CLASSES)
    summary = summarise_units(spikes.select(["6"]), rows.astype({"unit": int}))
    assert summary[["time_share_tonic", "spike_share_tonic"]].to_numpy().tolist() == [[1, 1]]
    with pytest.raises(InputError, match="the spikes, and then the table"):
        summarise_units(rows, spikes)
