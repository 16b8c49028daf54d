import numpy as np
import pandas as pd
import pytest
import torch

from torchres import InputError, Series
from torchres.io.recordings import Recordings, unbroken


@pytest.mark.parametrize(
    "data", [np.ones((5, 2)), torch.ones(3, 5, 2), [np.ones((5, 2)), np.ones((7, 2))]]
)
def test_results_come_back_in_the_form_that_went_in(data):
    recordings = Recordings.of(data)
    back = recordings.in_same_form([series.values for series in recordings.series])
    assert type(back) is type(data)
    assert [part.shape for part in back] == [part.shape for part in data]


def test_named_recordings_are_matched_by_name():
    frames = [pd.DataFrame({"x": [1.0], "y": [2.0]}), pd.DataFrame({"y": [4.0], "x": [3.0]})]
    assert Recordings.of(frames).series[1].values.tolist() == [[3, 4]]


def test_a_gap_in_a_series_also_cuts_its_drive():
    series = Series(np.arange(5), times=np.array([0, 1, 2, 9, 10]))
    stretches = unbroken(Recordings.of(series), Recordings.of(np.arange(5) * 10))
    assert [drive.ravel().tolist() for _, drive in stretches] == [[0, 10, 20], [30, 40]]
    assert series[1:].breaks == (2,)


def test_a_value_that_is_not_finite_is_named_by_recording_row_and_channel():
    dirty = Series([[0, 0], [0, np.inf]], ["x", "y"])
    with pytest.raises(InputError, match="recording 1, has inf in row 1, channel 'y'"):
        Recordings.of([Series(np.ones((2, 2)), ["x", "y"]), dirty]).require_finite()


def test_another_sampling_step_is_refused():
    with pytest.raises(InputError, match=r"every 0\.02 s.*step of 0\.01 s"):
        Series(np.ones(3), step=0.02).at_step(0.01)


def test_a_dataframes_time_column_gives_the_step_and_is_no_channel():
    series = Recordings.of(pd.DataFrame({"time": [0, 0.5, 1], "x": [3.0, 1, 2]})).first
    assert (series.names, series.step) == (("x",), 0.5)
