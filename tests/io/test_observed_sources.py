"""Each source tells when its units were observed, and what is known of them."""

import h5py
import neo
import numpy as np
import pandas as pd
import pynapple
import pytest

from torchres import InputError, SpikeTrains, read_spikes

RANDOM = np.random.default_rng(0)
TRIALS = np.arange(0, 240, 4.0)[:, None] + [0, 1]
TRAINS = {unit: np.sort(RANDOM.choice(TRIALS[:, 0], 1200) + RANDOM.random(1200)) for unit in (3, 8)}
ROWS = SpikeTrains(TRAINS).to_frame().assign(trial=lambda own: (own.time_s // 4).astype(int))


def nwb(path, place="units", **columns):
    with h5py.File(path / "units.nwb", "a") as file:
        units = file.create_group(place)
        units["id"], units["spike_times"] = list(TRAINS), np.concatenate(list(TRAINS.values()))
        units["spike_times_index"] = [1200, 2400]
        units.update(columns)
    return path / "units.nwb"


def phy(folder, **files):
    np.save(folder / "spike_times.npy", np.arange(1, 401) * 300)
    np.save(folder / "spike_clusters.npy", np.arange(400) % 4)
    (folder / "params.py").write_text(
        "dat_path = r'raw.dat'\nn_channels_dat = 2\ndtype = 'int16'\nsample_rate = 3e4\n"
    )
    for name, text in files.items():
        (folder / f"{name}.tsv").write_text(text)
    return folder


def neo_block():
    block = neo.Block()
    for start, end in TRIALS:
        block.segments.append(segment := neo.Segment())
        for unit, own in TRAINS.items():
            times = 1e3 * own[(own >= start) & (own <= end)]
            segment.spiketrains.append(
                neo.SpikeTrain(times, 1e3 * end, "ms", t_start=1e3 * start, name=str(unit))
            )
    return block


SOURCES = {
    "nwb": lambda path: nwb(
        path, obs_intervals=np.vstack([TRIALS] * 2), obs_intervals_index=[60, 120]
    ),
    "to_dataframe": lambda path: pd.DataFrame(
        {"depth": [0.5, 9.1], "spike_times": TRAINS.values(), "obs_intervals": [TRIALS] * 2},
        pd.Index(TRAINS, name="id"),
    ),
    "pynapple": lambda path: pynapple.TsGroup(
        {unit: pynapple.Ts(own) for unit, own in TRAINS.items()}, pynapple.IntervalSet(*TRIALS.T)
    ),
    "neo": lambda path: neo_block(),
    "trial column": lambda path: ROWS,
    "trials with a stimulus": lambda path: ROWS.assign(
        stimulus=np.array(["up", "down"])[ROWS.trial % 2]
    ),
}


@pytest.mark.parametrize("source", SOURCES)
def test_a_unit_seen_one_second_in_four_keeps_its_rate(source, tmp_path):
    spikes = read_spikes(SOURCES[source](tmp_path))
    assert list(spikes) == ["3", "8"] and len(spikes.observed["3"]) == 60
    np.testing.assert_allclose(spikes.info.rate_hz, 20, rtol=0.02)


def test_trials_under_another_name_are_asked_about():
    table = ROWS.rename(columns={"trial": "presentation"})
    with pytest.raises(InputError, match="trial_column=presentation"):
        read_spikes(table)
    assert read_spikes(table, trial_column="presentation").has_gaps
    assert not read_spikes(table, trial_column=False).has_gaps


@pytest.mark.parametrize("name", ["trial", "minute"])
@pytest.mark.parametrize("seed", range(5))
def test_trials_that_run_on_leave_no_gap(name, seed):
    random = np.random.default_rng(seed)
    times = (random.uniform(0, 600, (200, 1)) + random.uniform(0, 0.1, (200, 1 + 2 * seed))).ravel()
    assert not read_spikes(pd.DataFrame({"unit": "a", "time": times, name: times // 60})).has_gaps


@pytest.mark.parametrize(
    "epochs",
    [
        "Start (ms);End (ms);Stimulus\n8000;9000;up\n12000;13000;down\n",
        "trial,onset,duration\n1,8,1\n2,12,1\n",
        "8 9\n12 13\n",
    ],
)
def test_a_table_of_epochs_keeps_its_stretches(saved, epochs):
    spikes = read_spikes(ROWS, epochs=saved(epochs))
    assert spikes.observed["8"].tolist() == [[8, 9], [12, 13]]
    assert len(spikes.times) == ROWS.trial.isin([2, 3]).sum()


def test_span_epochs_and_selection_work_together(saved):
    assert read_spikes(TRAINS, span=600).info.rate_hz.tolist() == [2, 2]
    own = saved("unit,start_s,end_s\n8,10,30\n")
    assert {
        k: v.tolist() for k, v in read_spikes(TRAINS, epochs=own, span=(0, 20)).observed.items()
    } == {"8": [[10, 20]]}
    assert list(
        read_spikes(ROWS.assign(area=ROWS.unit.map({"3": "V1", "8": "M1"})), select="area=M1")
    ) == ["8"]
    with pytest.raises(InputError, match="none within"):
        read_spikes(TRAINS, epochs=[(8000, 9000)])
    with pytest.raises(InputError, match="max_epochs"):
        read_spikes(TRAINS, epochs="5")


def test_nwb_units_are_found_anywhere_and_noise_and_invalid_time_are_dropped(tmp_path):
    path = nwb(tmp_path, "processing/ecephys/units", quality=["Noise", "mua"], depth=[1.0, 2.0])
    with h5py.File(path, "a") as file:
        file["intervals/invalid_times/start_time"], file["intervals/invalid_times/stop_time"] = (
            [50.0],
            [70.0],
        )
    spikes = read_spikes(path, time_unit="ms")
    assert spikes.info[["quality", "depth"]].to_dict("index") == {
        "8": {"quality": "mua", "depth": 2}
    }
    assert np.array_equal(spikes["8"], TRAINS[8][(TRAINS[8] < 50) | (TRAINS[8] > 70)])
    assert list(read_spikes(path, select="quality=noise")) == ["3"]
    with pytest.raises(InputError, match="sheet="):
        read_spikes(nwb(tmp_path, "processing/other/units"))


def test_phy_gives_quality_and_the_recordings_length(tmp_path):
    info = "cluster_id\tKSLabel\tdepth\tgroup\n0\tgood\t20\tnoise\n1\tmua\t40\t\n2\tgood\t60\t\n"
    info += "3\tmua\t80\t\n"
    folder = phy(tmp_path, cluster_info=info, cluster_group="cluster_id\tgroup\n3\tgood\n")
    assert read_spikes(folder, time_unit="ms").end == 4
    (folder / "raw.dat").write_bytes(bytes(10 * 30_000 * 2 * 2))
    spikes = read_spikes(folder)
    assert spikes.info.quality.to_dict() == {"1": "mua", "2": "good", "3": "good"}
    assert spikes.info.rate_hz.tolist() == [10, 10, 10]
    assert list(read_spikes(folder, select=["quality=good", "depth<70"])) == ["2"]


def test_one_axion_well_has_the_length_of_its_recording(saved):
    settings = ["Investigator,", "Actual File Section Run,0s to 10m", *[","] * 118]
    rows = [f"{own},{30 + 0.006 * k:.5f},B2_1{k % 2 + 1},0.05" for k, own in enumerate(settings)]
    spikes = read_spikes(saved("\n".join(["Name,,Time (s),Electrode,Amplitude(mV)", *rows])))
    assert spikes.info[["well", "rate_hz"]].to_numpy().tolist() == [["B2", 0.1]] * 2


def test_an_axion_export_that_was_cut_short_ends_where_its_wells_do(public_data):
    spikes = read_spikes(next(public_data.glob("spikes/axion/*DIV3*")), select="well=D3")
    assert (spikes.start, round(spikes.end)) == (0, 58) and all(
        own.startswith("D3_") for own in spikes
    )
