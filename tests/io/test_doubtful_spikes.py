"""Where the numbers show that a reading may be wrong, the reader reads them as meant, or asks."""

import multiprocessing

import h5py
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from torchres import InputError, SpikeTrains, read_labels, read_series, read_spikes
from torchres.models.trains.marks import read_marked

RANDOM = np.random.default_rng(0)
TRAINS = [np.sort(RANDOM.choice(600_000, 50 + 20 * k, replace=False)) / 30_000 for k in range(8)]
NEURON, TIMES = np.arange(8).repeat([*map(len, TRAINS)]), np.concatenate(TRAINS)


def assert_trains(spikes, trains=TRAINS):
    assert len(spikes) == len(trains)
    for own, expected in zip(
        sorted(spikes.values(), key=len), sorted(trains, key=len), strict=True
    ):
        np.testing.assert_allclose(own, expected, atol=1e-9)


@given(
    st.sampled_from(["population", "area", "channel", "unit"]),
    st.sampled_from(["node_ids", "gid", "sortcode", "mouse", "rep", "xq7"]),
    st.sampled_from(
        [lambda k: k, lambda k: 1000 + 7 * k, lambda k: np.char.add("m", k.astype(str))]
    ),
    st.booleans(),
)
def test_neurons_that_any_column_tells_apart_are_never_merged(first, second, named, by_time):
    table = pd.DataFrame(
        {first: np.array(["x", "y"])[NEURON // 4], second: named(NEURON % 4), "time": TIMES}
    )
    table = table.sort_values("time") if by_time else table
    with pytest.raises(InputError, match="unit_column="):
        read_spikes(table)
    assert_trains(read_spikes(table, unit_column=f"{first}+{second}"))


@pytest.mark.parametrize(
    "extra",
    [
        {"peak": RANDOM.normal(-80, 15, len(TIMES)).round()},
        {"amplitude": RANDOM.integers(3, 9, len(TIMES))},
        {"light": np.array(["on", "off"])[TIMES.astype(int) % 2]},
        {"number": np.concatenate([np.arange(len(own)) for own in TRAINS])},
        {"in_burst": RANDOM.random(len(TIMES)) < 0.5},
        {"area": np.array(["V1", "M1"])[NEURON % 2], "depth": 10.5 * NEURON},
    ],
    ids=lambda extra: next(iter(extra)),
)
def test_a_column_that_describes_spikes_or_units_is_no_cause_to_ask(extra, tmp_path):
    table = pd.DataFrame({"unit": NEURON, "time": TIMES, **extra})
    for own in (table, table.sort_values("time")):
        own.to_csv(tmp_path / "spikes.csv", index=False)
        assert_trains(read_spikes(tmp_path / "spikes.csv"))


@pytest.mark.parametrize("values", [["2020-01-01", "2020-01-02"], [0.5, 2.5], range(100, 140)])
def test_dates_doses_and_many_repeats_tell_trains_apart_too(saved, values):
    table = pd.DataFrame(
        {"unit": NEURON % 2, "dose (uM)": RANDOM.choice(values, len(TIMES)), "time": TIMES}
    )
    with pytest.raises(InputError, match="unit_column="):
        read_spikes(saved(table.sort_values("time").to_csv(index=False)))


def cells(items):
    array = np.empty(len(items), object)
    array[:] = items
    return array


NAMED = {f"n{k}": own for k, own in enumerate(TRAINS)}
VARIABLES = {
    "seconds and a rate": NAMED | {"fs": 30_000, "duration": 20},
    "samples and a rate": {k: (30_000 * own).round() for k, own in NAMED.items()} | {"Fs": 30_000},
    "a structure of columns": {"sp": {"spike_times": TIMES, "spike_clusters": NEURON, "n": 8}},
    "cells": {"spikes": cells(TRAINS), "rig": "two"},
    "cells of structures": {
        "tetrodes": cells(
            [
                cells([*({"time": own, "depth": 3.5} for own in part), np.empty(0)])
                for part in (TRAINS[:3], TRAINS[3:])
            ]
        )
    },
    "a structure for each electrode": {
        "ch": cells(
            [{"times": TIMES[own], "cluster": NEURON[own] % 4} for own in (NEURON < 4, NEURON >= 4)]
        )
    },
}


def save_as_7_3(path, variables):
    """As MATLAB lays out structures, cells, text and empty arrays in HDF5."""

    def put(group, name, value):
        if isinstance(value, dict):
            item, kind = group.create_group(name), "struct"
            for field, own in value.items():
                put(item, field, own)
        elif isinstance(value, str):
            item, kind = (
                group.create_dataset(name, data=[[ord(c)] for c in value], dtype="u2"),
                "char",
            )
        elif np.asarray(value).dtype == object:
            refs = [[put(pool, f"r{next(counter)}", own).ref] for own in value]
            item, kind = group.create_dataset(name, data=refs, dtype=h5py.ref_dtype), "cell"
        else:
            data = np.reshape(value, (1, -1)).astype(float) if np.size(value) else np.zeros(2, "u8")
            item, kind = group.create_dataset(name, data=data), "double"
            item.attrs.update({} if np.size(value) else {"MATLAB_empty": 1})
        item.attrs["MATLAB_class"] = np.bytes_(kind)
        return item

    with h5py.File(path, "w", userblock_size=512) as file:
        pool, counter = file.create_group("#refs#"), iter(range(999))
        for name, value in variables.items():
            put(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


@pytest.mark.parametrize("save", [savemat, save_as_7_3])
@pytest.mark.parametrize("layout", VARIABLES)
def test_matlab_files_give_their_trains(layout, save, tmp_path):
    save(tmp_path / "units.mat", VARIABLES[layout])
    assert_trains(read_spikes(tmp_path / "units.mat"))


def test_a_matrix_takes_its_columns_by_position(tmp_path):
    np.save(tmp_path / "rows.npy", np.column_stack([TIMES, -TIMES, NEURON]))
    assert_trains(read_spikes(tmp_path / "rows.npy", time_column=0, unit_column=2))


def test_the_variables_of_a_file_are_the_same_in_a_dict():
    assert_trains(read_spikes(VARIABLES["samples and a rate"]))
    assert_trains(read_spikes(VARIABLES["a structure of columns"]["sp"]))


@pytest.mark.parametrize("spikes", ["cells", "a structure of columns"])
@pytest.mark.parametrize("other", [{"stimulus": {"time": TRAINS[0], "level": 3}}, {"t": TRAINS[0]}])
def test_other_times_in_a_file_are_not_taken_for_the_spikes(spikes, other, tmp_path):
    savemat(tmp_path / "units.mat", VARIABLES[spikes] | other)
    with pytest.raises(InputError, match="time_column=NAME"):
        read_spikes(tmp_path / "units.mat")
    assert_trains(read_spikes(tmp_path / "units.mat", time_column=next(iter(VARIABLES[spikes]))))


def test_an_npz_keeps_a_unit_of_one_spike_and_not_its_rate(tmp_path):
    np.savez(tmp_path / "units.npz", **NAMED, lone=[4.0], fs=30_000)
    assert_trains(read_spikes(tmp_path / "units.npz"), [*TRAINS, [4.0]])


def test_hippocampal_cells_of_structures(public_data):
    spikes = read_spikes(public_data / "spikes/ca1/spikes.mat")
    assert ((spikes.counts > 0).sum(), len(spikes.times)) == (31, 28_829)
    assert spikes.duration == pytest.approx(1968.27, abs=0.01)


def test_no_spikes_at_all_is_refused(tmp_path):
    savemat(tmp_path / "none.mat", {"rig": "two", "spikes": cells([np.empty(0)] * 2)})
    with pytest.raises(InputError, match="no spike times"):
        read_spikes(tmp_path / "none.mat")


def test_a_trace_is_a_series_and_no_spikes(tmp_path):
    time = np.arange(2000) / 1000
    savemat(tmp_path / "rec.mat", {"rec": {"t": time, "v": np.sin(time)}})
    pd.DataFrame({"time": time, "V": np.sin(time)}).to_csv(tmp_path / "rec.csv", index=False)
    for name, channel in (("rec.mat", "v"), ("rec.csv", "V")):
        with pytest.raises(InputError, match="sampled signal"):
            read_spikes(tmp_path / name)
        series = read_series(tmp_path / name)
        assert series.shape == (2000, 1) and series.step == pytest.approx(0.001)
        np.testing.assert_allclose(series[channel], np.sin(time))


def test_a_signal_among_arrays_is_no_unit():
    with pytest.raises(InputError, match="'lfp' rises and falls"):
        read_spikes(NAMED | {"lfp": np.sin(0.1 * np.arange(1000))})
    assert_trains(read_spikes({name: RANDOM.permutation(own) for name, own in NAMED.items()}))


def test_a_raster_needs_its_rate(saved):
    raster = RANDOM.random((3000, 3)) < 0.02
    trains = [np.flatnonzero(own) / 1000 for own in raster.T]
    frame = pd.DataFrame(raster.astype(int), columns=[*"abc"])
    vector = saved(frame.a.to_csv(index=False, header=False))
    for source, count in (
        (raster[:, 0], 1),
        (vector, 1),
        (raster, 3),
        (raster.T, 3),
        (frame, 3),
        (frame.to_dict("series"), 3),
    ):
        with pytest.raises(InputError, match="sample_rate="):
            read_spikes(source)
        assert_trains(spikes := read_spikes(source, sample_rate=1000), trains[:count])
        assert (spikes.start, spikes.end) == (0, 3)
    assert_trains(read_spikes(frame.assign(time_ms=np.arange(3000))), trains)
    with pytest.raises(InputError, match="no list of spike times"):
        read_spikes(RANDOM.poisson(1, 500), sample_rate=10)


@pytest.mark.parametrize("separator", [",", " ", "\t"])
@pytest.mark.parametrize("name", [lambda k: [], lambda k: [f"cell{k}"], lambda k: [str(k + 30)]])
def test_a_line_for_each_unit(saved, separator, name):
    lines = (separator.join([*name(k), *map(repr, own.tolist())]) for k, own in enumerate(TRAINS))
    assert_trains(read_spikes(saved("\n".join(lines))))


def test_a_column_of_lists(tmp_path):
    frame = pl.DataFrame(
        {"unit": [*NAMED], "depth": np.arange(8.0), "spikes_ms": [1e3 * own for own in TRAINS]}
    )
    frame.write_parquet(tmp_path / "units.parquet")
    for source in (frame, tmp_path / "units.parquet"):
        assert_trains(spikes := read_spikes(source))
        assert spikes.info.depth["n3"] == 3


def test_fast_firing_in_milliseconds_is_asked_about(saved):
    times = RANDOM.exponential(25, 12_000).cumsum()
    path = saved(pd.DataFrame({"unit": 1, "time": times}).to_csv(index=False))
    with pytest.raises(InputError, match="time_unit=ms"):
        read_spikes(path)
    assert read_spikes(path, time_unit="ms").end == pytest.approx(times[-1] / 1000)


def test_a_rate_alone_makes_whole_numbers_samples(saved):
    for times in (TIMES, (30_000 * TIMES).round().astype(int)):
        path = saved(pd.DataFrame({"unit": NEURON, "time": times}).to_csv(index=False))
        assert_trains(read_spikes(path, sample_rate=30_000))
    marks = saved("unit,start,end\n1,0,10\n", "marks.csv")
    assert read_marked(path, marks, sample_rate=30_000)[1].end_s.tolist() == [10]


def test_marks_in_milliseconds_are_asked_about():
    marks = pd.DataFrame({"unit": "n0", "start": [0, 9000], "end": [8000, 19_000]})
    with pytest.raises(InputError, match="start_ms"):
        read_marked(SpikeTrains(NAMED), marks)


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("unit,onset_ms,duration\n1,500,200\n", ["1", 0.5, 0.7, "burst"]),
        ("unit,start,end,behaviour\n1,0,2,grooming\n", ["1", 0, 2, "grooming"]),
        ("start,end,behaviour\n0,2,Tonic\n", ["0", 0, 2, "tonic"]),
        ("unit,start,end,remark\n1,0,2,\n1,3,4,unsure\n", ["1", 0, 2, "burst"]),
    ],
)
def test_marks_are_read_as_meant(saved, text, row):
    assert read_labels(saved(text)).iloc[0].tolist() == row


@pytest.mark.parametrize(
    ("content", "name", "kind"),
    [(b"\x89HDF\r\n\x1a\n\0\x81", "a.h5", "HDF5"), (b"ABF2\0\0\x81", "a.abf", "ABF recording")],
)
def test_a_file_of_another_kind_is_named(saved, content, name, kind, caplog):
    with pytest.raises(InputError, match=kind):
        read_spikes(saved(content, name))
    with pytest.raises(InputError, match="read_spikes"):
        read_series(saved(b"\x89HDF\r\n\x1a\n\0\x81", "a.nwb"))
    assert not caplog.records


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_workers_read_after_their_parent_has(saved):
    path = saved(pd.DataFrame({"unit": NEURON, "time": TIMES}).to_csv(index=False))
    assert_trains(read_spikes(path))
    with multiprocessing.get_context("fork").Pool(2) as pool:
        for spikes in pool.map_async(read_spikes, [path] * 3).get(60):
            assert_trains(spikes)
        with pytest.raises(InputError, match="needs the columns"):
            pool.apply_async(read_labels, [path]).get(60)
