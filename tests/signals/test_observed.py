import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from torchres import InputError, SpikeTrains
from torchres.signals.intervals import Intervals

stretches = st.lists(st.tuples(st.integers(0, 30), st.integers(1, 6)), max_size=6).map(
    lambda own: [(start, start + length) for start, length in own]
)
GRID = np.arange(-1, 40) + 0.5


def covered(pairs):
    return np.array([any(start <= t <= end for start, end in pairs) for t in GRID])


@given(stretches, stretches)
def test_intervals_behave_as_sets_of_instants(one, other):
    a, b = Intervals.of(one), Intervals.of(other)
    assert np.array_equal(a.contains(GRID), covered(one)) and a.duration == covered(one).sum()
    assert np.array_equal((a & b).contains(GRID), covered(one) & covered(other))
    assert np.array_equal((a - b).contains(GRID), covered(one) & ~covered(other))


@given(stretches.filter(bool), stretches.filter(bool), stretches.filter(bool))
def test_a_rate_is_over_the_time_that_is_left(first, second, epochs):
    whole = SpikeTrains({"a": GRID, "b": GRID}, observed={"a": first, "b": second})
    for spikes, kept in ((whole, True), (whole.during(epochs), covered(epochs))):
        for unit, own in (("a", first), ("b", second)):
            seen = covered(own) & kept
            for part in (spikes, spikes.select([unit]), spikes.between(-5, 50)):
                assert np.array_equal(part[unit], GRID[seen])
                if spikes.has_gaps:
                    assert part.info.observed_s[unit] == seen.sum()
                    assert part.info.rate_hz[unit] == 1 or not seen.any()


def test_one_interval_is_the_span_and_a_unit_left_out_was_seen_throughout():
    one = SpikeTrains({"a": [1, 5, 12]}, observed=[(0, 10)])
    assert (one.start, one.end, one.has_gaps, one["a"].tolist()) == (0, 10, False, [1, 5])
    two = SpikeTrains({"a": [1], "b": [2]}, 0, 10, observed={"a": (0, 4)})
    assert two.info.observed_s.tolist() == [4, 10]
    assert two.observed["a"].tolist() == [[0, 4]]


@pytest.mark.parametrize("observed", [[(2, 1)], [(0, np.nan)], [0, 1, 2], {"z": (0, 1)}])
def test_wrong_intervals_are_refused(observed):
    with pytest.raises(InputError, match="observed"):
        SpikeTrains({"a": [1]}, observed=observed)


def test_spikes_counted_twice_show_as_refractory_violations():
    clean = np.arange(1000) * 0.05
    spikes = SpikeTrains(
        {"clean": clean, "twice": np.append(clean, clean[::5] + 0.0002), "none": []}
    )
    assert spikes.info.refractory_violations.tolist() == [0, pytest.approx(1 / 6), 0]


@pytest.fixture
def plate():
    info = {"quality": ["good", "MUA", "good", None], "depth": [100, 200, 300, 400]}
    return SpikeTrains(dict.fromkeys(["A1_1", "A1_2", "B[1]", "7"], (1.0, 2.0)), info=info)


@pytest.mark.parametrize(
    ("selection", "units"),
    [
        ("A1_*", ["A1_1", "A1_2"]),
        ([7, "B[1]"], ["7", "B[1]"]),
        ("quality=good", ["A1_1", "B[1]"]),
        (["Quality = good", "quality=mua", "depth>100"], ["A1_2", "B[1]"]),
        (["A*", "quality!=good"], ["A1_2"]),
        ([False, True, False, True], ["A1_2", "7"]),
    ],
)
def test_units_are_selected_by_name_pattern_or_fact(plate, selection, units):
    chosen = plate.select(selection)
    assert list(chosen) == units
    pd.testing.assert_frame_equal(chosen.info, plate.info.loc[units])


def test_facts_go_by_position_unless_they_name_their_units():
    trains = {1: [0.5], 0: [0.7]}
    for info in (
        {"area": ["x", "y"]},
        {"unit": [0, 1], "area": ["y", "x"]},
        {"area": {0: "y", 1: "x"}},
    ):
        assert SpikeTrains(trains, info=info).info.area.to_dict() == {"1": "x", "0": "y"}


def test_facts_travel_and_may_be_added(plate):
    plate.info["area"] = ["x", "y", "y", "y"]
    assert list(plate.between(0, 5).select(area="y", quality=["good", "mua"])) == ["A1_2", "B[1]"]


@pytest.mark.parametrize(
    ("selection", "cause"),
    [
        ("C*", "no unit 'C"),
        ("qualty=good", "'quality'"),
        ("quality=bad", "'good'"),
        ("depth>x", "numbers"),
    ],
)
def test_a_selection_that_misses_says_why(plate, selection, cause):
    with pytest.raises(InputError, match=cause):
        plate.select(selection)
