import numpy as np
import pandas as pd
import pytest

from torchres.errors import InputError
from torchres.models.spikes.examples import Splicer
from torchres.models.trains.marks import (
    marked_trains,
    read_marked,
    split_marked,
)
from torchres.signals import SpikeTrains
from torchres.signals.labels import LabelledTrain


def marks(*rows):
    return pd.DataFrame(rows, columns=["unit", "start_s", "end_s", "label"])


def train(*codes, step=0.1):
    return LabelledTrain(step * np.arange(100 * len(codes)), np.repeat(codes, 100))


def test_both_ends_of_a_mark_count_and_contested_spikes_do_not():
    spikes = SpikeTrains({"a": np.arange(8.0), "b": [1.0], "c": [2.0]})
    table = marks(("a", 1, 4, "x"), ("a", 4, 6, "y"), ("c", 0, 3, "y"), ("b", 0, 3, "other"))
    trains = marked_trains(spikes, table, ["x", "y"])
    assert {unit: own.codes.tolist() for unit, own in trains.items()} == {
        "a": [-1, 0, 0, 0, -1, 1, 1, -1],
        "c": [1],
    }


@pytest.mark.parametrize(
    ("row", "message"),
    [(("z", 0, 9, "x"), "match no unit.*'z'.*'a'"), (("a", 1000, 9000, "x"), "hold no spike")],
)
def test_marks_that_miss_the_recording_are_refused(tmp_path, row, message):
    SpikeTrains({"a": np.arange(9.0)}).to_frame().to_csv(tmp_path / "spikes.csv", index=False)
    marks(row).to_csv(tmp_path / "marks.csv", index=False)
    with pytest.raises(InputError, match=message):
        read_marked(tmp_path / "spikes.csv", tmp_path / "marks.csv")


@pytest.mark.parametrize("seed", range(5))
def test_a_split_by_unit_leaves_every_class_on_both_sides(seed):
    trains = {str(unit): train(int(unit < 2)) for unit in range(12)}
    fitted, held = split_marked(trains, 0.2, "auto", np.random.default_rng(seed))
    assert sorted([*fitted, *held]) == sorted(trains)
    assert sorted(own.codes[0] for own in held.values()) == [0, 0, 1]


def test_one_unit_is_split_by_time_into_pieces_that_share_no_spike():
    fitted, held = split_marked({"a": train(0, 1)}, 0.2, "auto", np.random.default_rng(0))
    assert [own.codes.tolist() for own in held.values()] == [[0] * 20, [1] * 20]
    times = np.concatenate([own.times for own in (*fitted.values(), *held.values())])
    np.testing.assert_array_equal(np.sort(times), train(0, 1).times)
    with pytest.raises(InputError, match="two units"):
        split_marked({"a": train(0, 1)}, 0.2, "unit", np.random.default_rng(0))


def test_spliced_spikes_keep_the_class_of_their_source():
    splice = Splicer([train(0, 0, 0, step=0.01), train(1, step=0.2)])
    times, codes = splice(3000, np.random.default_rng(0))
    medians = [np.median(np.diff(times)[codes[:-1] == code]) for code in (0, 1)]
    assert medians == pytest.approx([0.01, 0.2], rel=0.1)
