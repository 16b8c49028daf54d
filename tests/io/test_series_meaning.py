"""A series knows its clock and its units, whatever it came in."""

import neo
import numpy as np
import pandas as pd
import polars as pl
import pynapple
import pytest
import quantities
from hypothesis import given
from hypothesis import strategies as st

from torchres import Forecaster, InputError, Series, StateEstimator, read_series, read_spikes
from torchres.models.devices.columns import measurement_in

ROWS = np.arange(2000)
WAVE = np.sin(0.05 * ROWS)


def linear():
    return Forecaster(delays=2, order=1, ridge=1e-12)


STAMPS = {
    "to the millisecond": lambda times: times.round(3),
    "Windows' clock": lambda times: np.floor(times / 0.015625) * 0.015625,
    "float32": lambda times: (times + 1000).astype(np.float32).astype(float),
}


@pytest.mark.parametrize("stamped", STAMPS)
@given(st.sampled_from([47.0, 100.0, 300.0, 750.0, 1234.0]), st.booleans())
def test_rounded_stamps_give_the_true_step_and_only_true_gaps(stamped, rate, has_gap):
    times = ROWS / rate + 5.0 * has_gap * (ROWS >= 1200)
    series = Series(WAVE, times=STAMPS[stamped](times))
    assert series.step == pytest.approx(1 / rate, rel=0.01)
    assert series.breaks == (1200,) * has_gap
    assert np.array_equal(series.values[:, 0], WAVE)


@pytest.mark.parametrize(("sweep", "step"), [(200, None), (200, 0.001), (20, 0.001)])
def test_one_sample_lost_between_sweeps_is_a_gap(sweep, step):
    series = Series(WAVE, step=step, times=0.001 * (ROWS + ROWS // sweep))
    assert series.breaks == tuple(range(sweep, 2000, sweep))


def test_the_sweeps_of_a_patch_clamp_file_stay_apart(public_data):
    assert len(read_series(public_data / "spikes/current_steps/171116sh_0018.abf").spans) == 17


@given(st.floats(0.1, 0.4), st.integers(0, 99))
def test_true_jitter_is_resampled(jitter, seed):
    times = 0.01 * (ROWS + np.random.default_rng(seed).uniform(-jitter, jitter, len(ROWS)))
    series = Series(np.sin(20 * times), times=times)
    assert not series.breaks and np.ptp(np.diff(series.times)) < 1e-9
    np.testing.assert_allclose(series.values[2:, 0], np.sin(20 * series.times[2:]), atol=1e-3)


@pytest.mark.parametrize(
    ("dates", "days"),
    [
        (pd.bdate_range("2001-01-01", periods=2000).strftime("%Y-%m-%d"), (1, 1.5)),
        (pd.period_range("1749-01", periods=2000, freq="M").astype(str), (30, 31)),
    ],
)
def test_a_calendar_is_a_step(saved, dates, days):
    series = read_series(saved(pd.DataFrame({"when": dates, "v": WAVE}).to_csv(index=False)))
    assert series.names == ("v",) and not series.breaks
    assert days[0] <= series.step / 86_400 <= days[1]


@pytest.mark.parametrize("flaw", [np.nan, 9.9e37])
def test_a_missing_value_or_an_overload_is_a_gap(flaw):
    rows = np.where(ROWS == 700, flaw, WAVE)
    np.testing.assert_allclose(
        linear().fit(rows[:1500]).forecast(rows[:1500], 500), WAVE[1500:], atol=1e-5
    )


TIMES = 0.002 * ROWS + 1.0 * (ROWS >= 900)
BROKEN = np.where(ROWS >= 900, np.cos(0.05 * ROWS), WAVE)
HOLDERS = {
    "Time (s)": lambda: pd.DataFrame({"Time (s)": TIMES, "v": BROKEN}),
    "timestamp": lambda: pd.DataFrame({"timestamp": 1.7e9 + TIMES, "v": BROKEN}),
    "dates": lambda: pd.DataFrame(
        {"at": pd.Timestamp("2020") + pd.to_timedelta(TIMES, "s"), "v": BROKEN}
    ),
    "index": lambda: pd.DataFrame({"v": BROKEN}, pd.to_timedelta(TIMES, "s")),
    "polars": lambda: pl.DataFrame({"time_ms": 1e3 * TIMES, "v": BROKEN}),
    "pynapple": lambda: pynapple.TsdFrame(TIMES, BROKEN[:, None], columns=["v"]),
    "neo": lambda: neo.AnalogSignal(WAVE, "mV", sampling_period=2 * quantities.ms),
    "quantity": lambda: Series(BROKEN, times=1e3 * TIMES * quantities.ms),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_every_holder_gives_its_step_and_no_fit_crosses_its_gap(holder):
    model = linear().fit(HOLDERS[holder]())
    assert len(model.targets) == 1 and model.targets.step == pytest.approx(0.002, rel=1e-4)
    np.testing.assert_allclose(model.forecast(WAVE[:10], 500), WAVE[10:510], atol=1e-4)


@given(st.sampled_from([("V", 1e-3), ("µV", 1e3), ("mV", 1), ("Volts", 1e-3)]))
def test_the_unit_of_the_input_changes_no_answer(given_in):
    def frame(unit, factor):
        return pd.DataFrame({f"v ({unit})": factor * (100 + 25 * WAVE), "i (nA)": WAVE})

    trained, (unit, factor) = frame("mV", 1), given_in
    voltage = trained.iloc[:, :1]
    model = linear().fit([voltage, frame(unit, factor).iloc[:, :1]])
    forecast = model.forecast(frame(unit, factor)[:1000], 50)
    np.testing.assert_allclose(forecast / factor, voltage[1000:1050], rtol=1e-5)
    estimator = StateEstimator("mngrc", delays=1, order=1).fit(voltage, trained[["i (nA)"]])
    assert estimator.score(frame(unit, factor), trained[["i (nA)"]]) > 0.9999


def test_units_that_do_not_convert_are_refused():
    model = linear().fit(Series(WAVE, ["v"], units=["mV"]))
    with pytest.raises(InputError, match="does not convert"):
        model.forecast(Series(WAVE, ["v"], units=["pA"]), 1)


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("before", [2, 900])
def test_a_mark_of_thousands_is_asked_about(saved, mark, before):
    cells = [*map(str, range(999 - before, 999)), f"1{mark}010", f"1{mark}250"]
    path = saved("\n".join(f"{row}\t{cell}" for row, cell in [("t", "load"), *enumerate(cells)]))
    with pytest.raises(InputError, match="decimal="):
        read_series(path)
    assert read_series(path, decimal={".": ",", ",": "."}[mark])["load"][-2:].tolist() == [
        1010,
        1250,
    ]


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_row_of_blanks_keeps_its_place(tmp_path, columns, suffix):
    values = np.column_stack([WAVE[1:31], -WAVE[1:31]])[:, :columns]
    values[[7, 8, 20]] = np.nan
    frame, path = pd.DataFrame(values, columns=["u", "v"][:columns]), tmp_path / f"rows{suffix}"
    (frame.to_csv if suffix == ".csv" else frame.to_excel)(path, index=False)
    np.testing.assert_allclose(read_series(path).values, values)


def test_durations_in_parquet_and_excel(tmp_path):
    from openpyxl import Workbook

    times = pd.to_timedelta(0.25 * ROWS[:40] + 86_395, "s").to_pytimedelta().tolist()
    pl.DataFrame({"elapsed": times, "v": WAVE[:40]}).write_parquet(tmp_path / "a.parquet")
    book = Workbook()
    for row in [("elapsed", "v"), *zip(times, WAVE, strict=False)]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    for name in ("a.parquet", "a.xlsx"):
        series = read_series(tmp_path / name)
        assert (series.names, series.step, series.breaks) == (("v",), 0.25, ())
        assert read_spikes(tmp_path / name, unit_column=False).start == 86_395


def test_a_multi_channel_systems_file_is_read_by_its_header(saved):
    header = (
        "MC_DataTool binary conversion\r\nVersion 2.6\r\nSample rate = 5000\r\nADC zero = 100\r\n"
    )
    header += "El = 0.5µV/AD\r\nStreams = El_12;El_13\r\nEOH\r\n"
    samples = np.arange(100, 140, dtype="<u2")
    series = read_series(saved(header.encode("latin-1") + samples.tobytes(), "plate.raw"))
    assert series.step == 0.0002 and np.array_equal(series.values.ravel(), 0.5 * np.arange(40))
    with pytest.raises(InputError, match="cannot be read"):
        read_series(saved(samples.tobytes(), "other.raw"))


@pytest.mark.filterwarnings("ignore:Cannot rescale")
def test_each_blackrock_file_gives_its_own_samples(saved):
    for number, period in ((2, 30), (5, 1)):
        header = b"NEURALSG" + bytes(16) + np.array([period, 1, 1], "<u4").tobytes()
        saved(header + np.full(10 * number, number, "<i2").tobytes(), f"rec.ns{number}")
    folder = saved("").parent
    assert [read_series(folder / f"rec.ns{number}").step for number in (2, 5)] == [1e-3, 1 / 30_000]


def test_a_neuralynx_file_is_read_without_its_neighbours(saved):
    record = [
        ("time", "<u8"),
        ("channel", "<u4"),
        ("rate", "<u4"),
        ("valid", "<u4"),
        ("samples", "<i2", 512),
    ]
    for number in (1, 2):
        header = (
            "######## Neuralynx Data File Header\n"
            "## Time Opened (m/d/y): 1/2/2020  (h:m:s.ms) 3:04:05.678\n"
            "## Time Closed (m/d/y): 1/2/2020  (h:m:s.ms) 3:04:06.678\n"
            "-FileType CSC\n-CheetahRev 5.6.3\n"
            "-HardwareSubSystemType DigitalLynxSX\n-SamplingFrequency 1000\n-ADBitVolts 1e-6\n"
            f"-AcqEntName CSC{number}\n-NumADChannels 1\n-ADChannel {number}\n"
            "-InputRange 1000\n-InputInverted False\n"
        )
        records = np.array([(512_000 * k, number, 1000, 512, number) for k in range(3)], record)
        path = saved(header.encode().ljust(16_384, b"\0") + records.tobytes(), f"CSC{number}.ncs")
    series = read_series(path)
    assert series.names == ("CSC2",) and np.allclose(series.values, 2) and len(series) == 1536


def test_a_spike2_file_needs_no_further_library(saved):
    with pytest.raises(InputError) as refusal:
        read_series(saved(b"too short", "rec.smr"))
    assert "sonpy" not in str(refusal.value)


def test_instruments_exports(saved):
    rows = [f"{k + 1},{0.08 * k:.2f},{0.01 * k + 0.01:.2f},{k + 1}e-9,#REF!," for k in range(30)]
    rows[9] = "10,0.64,0.10,10e-9,1e7,"
    header = "Item,Smu1.Time[1][1],Smu1.V[1][1],Smu1.I[1][1],Smu1.R[1][1],"
    measured = measurement_in(read_series(saved("\n".join([header, *rows]))))
    np.testing.assert_allclose(measured.current / measured.voltage, 1e-7)
    settings = [
        "Title, Sweep",
        *(f"Setting, Port.{k}, SMU, SMU" for k in range(6)),
        "Dimension1, 30, 30",
    ]
    rows = [f"DataValue, {0.01 * k}, {k}e-9" for k in range(30)]
    series = read_series(saved("\n".join([*settings, "DataName, DrainV, DrainI", *rows])))
    assert (series.names, len(series)) == (("DrainV", "DrainI"), 30)


def test_a_current_with_no_unit_or_sign():
    voltage = np.sin(0.2 * ROWS[1:60])
    series = Series(np.column_stack([voltage, 200 * abs(voltage)]), ["V", "I"], 0.01)
    with pytest.raises(InputError, match="current_unit="):
        measurement_in(series)
    np.testing.assert_allclose(measurement_in(series, current_unit="µA").current, 2e-4 * voltage)


def test_public_device_files(public_data):
    folder = public_data / "devices"
    assert read_series(folder / "b1500_transistor.csv").shape == (201, 2)
    assert abs(measurement_in(read_series(folder / "nbsto_sweep.csv")).current).max() < 0.1
    tiox = measurement_in(
        read_series(folder / "tiox_sweep.mat", sample_rate=10), "Vex", "Iex", None, "uA"
    )
    assert abs(tiox.current).max() == pytest.approx(243.5e-6, rel=1e-3)
