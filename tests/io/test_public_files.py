"""Real files load with the counts that their sources give."""

import pandas as pd
import pytest

from torchres import InputError, read_labels, read_series, read_spikes


@pytest.mark.parametrize(
    ("pattern", "options", "units", "count"),
    [
        ("axion/*DIV3*.csv.gz", {}, 269, 100_957),
        ("nwb/*.nwb", {}, 3, 21_354),
        ("phy", {}, 62, 314),
        ("grasshopper/*.txt", {"time_unit": "us"}, 1, 929),
    ],
)
def test_spike_files_have_their_counts(public_data, pattern, options, units, count):
    [path] = (public_data / "spikes").glob(pattern)
    spikes = read_spikes(path, **options)
    assert (len(spikes), spikes.counts.sum()) == (units, count)


def test_microseconds_without_a_unit_are_refused(public_data):
    with pytest.raises(InputError, match="time_unit"):
        read_spikes(next(public_data.glob("spikes/grasshopper/*.txt")))


def test_plain_spike_and_burst_tables_agree_with_pandas(public_data):
    paths = (
        list(public_data.glob("spikes/*/*_spikes.csv")),
        list(public_data.glob("spikes/*/*_bursts.csv")),
    )
    assert all(paths)
    for path in paths[0]:
        expected = pd.read_csv(path, dtype={"unit": str}).groupby("unit")["time_s"].nunique()
        assert {unit: len(times) for unit, times in read_spikes(path).items()} == expected.to_dict()
    for path in paths[1]:
        expected = pd.read_csv(path, dtype={"unit": str})
        assert read_labels(path).iloc[:, :3].to_numpy().tolist() == expected.to_numpy().tolist()


@pytest.mark.parametrize(
    ("name", "rows", "channel", "first", "step"),
    [
        ("silverbox.csv", 131_072, "V2", 0.0093978, None),
        ("cascaded_tanks.csv", 1024, "yVal", 4.9728, 4),
        ("santafe_laser.npy", 10_093, "0", 86, None),
        ("nanowire_step_response.txt", 3000, "1", 0.00322, 0.051),
        ("oscilloscope.csv", 2000, "2", -201.00502e-6, 1e-9),
        ("keithley.csv", 2902, "Reading", 0.009668353999082, 0.482),
    ],
)
def test_series_files_have_their_rows_and_step(public_data, name, rows, channel, first, step):
    series = read_series(public_data / "systems" / name)
    assert (len(series), series[channel][0]) == (rows, first)
    assert series.step == (step and pytest.approx(step, rel=2e-3))
