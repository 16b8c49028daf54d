import numpy as np
import pandas as pd
import pytest

from torchres.cli.handlers.spikes import mark_bursts
from torchres.errors import InputError
from torchres.io import read_labels, read_spikes
from torchres.models.bursts.roles import CONTINUES, ENDS, OUTSIDE
from torchres.models.bursts.scores import compared, errors, marked_roles, roles_of
from torchres.runs.results import Request
from torchres.signals import SpikeTrains
from torchres.signals.labels import UNMARKED


def marks(*rows):
    return pd.DataFrame(rows, columns=["unit", "start_s", "end_s", "label"])


def share_marked(model, path):
    spikes = read_spikes(path)
    return model.predict(spikes).spike_count.sum() / len(spikes.times)


def test_marks_on_noisy_bursts_halve_max_intervals_error(small_run, public_data, tmp_path):
    folder = public_data / "spikes/burst_benchmark"
    spikes, truth = (
        read_spikes(folder / "noisy_bursts_spikes.csv"),
        read_labels(folder / "noisy_bursts_bursts.csv"),
    )
    truth[truth.unit.isin(spikes.units[:25])].to_csv(tmp_path / "marks.csv", index=False)
    data = f"data.path={folder}/noisy_bursts_spikes.csv", f"data.labels={tmp_path}/marks.csv"
    model = small_run("bursts", *data, "trainer.max_epochs=4").model
    others = spikes.select(spikes.units[25:])
    scores = compared(others, model.predict(others), roles_of(others, truth))
    # Cotterill et al. 2016 give 0.055 and 0.098 as MaxInterval's medians.
    assert scores["max_interval_false_negatives"] == pytest.approx(0.055, abs=0.01)
    assert scores["max_interval_false_positives"] == pytest.approx(0.098, abs=0.015)
    assert scores["error"] <= scores["max_interval_error"] / 2
    assert scores["false_positives"] <= scores["max_interval_false_positives"]
    assert share_marked(model, folder / "non_bursting_spikes.csv") <= 0.005


def test_marks_with_no_spike_outside_bursts_do_not_make_everything_a_burst(small_run, tmp_path):
    rng = np.random.default_rng(0)
    bursts = 30 * np.arange(40)[:, None] + rng.exponential(0.05, (40, 15)).cumsum(axis=1)
    SpikeTrains({"a": bursts.ravel()}).to_frame().to_csv(tmp_path / "spikes.csv", index=False)
    marks(*(("a", b[0], b[-1], "burst") for b in bursts)).to_csv(
        tmp_path / "marks.csv", index=False
    )
    run = small_run(
        "bursts", f"data.path={tmp_path}/spikes.csv", f"data.labels={tmp_path}/marks.csv"
    )
    assert run.metrics["error"] < 0.02
    steady = {str(rate): rng.exponential(1 / rate, 1000).cumsum() for rate in (0.5, 5, 20)}
    assert share_marked(run.model, steady) < 0.02

    request = Request(tmp_path / "spikes.csv", tmp_path / "out.csv")
    mark_bursts(run.model, request, labels=str(tmp_path / "marks.csv"), end=100)
    request.finish()
    assert len(pd.read_csv(tmp_path / "out.csv")) == 40
    assert pd.read_csv(tmp_path / "out_summary.csv").burst_count.tolist() == [40]
    assert "max_interval_error" in pd.read_csv(tmp_path / "out_scores.csv").measure.tolist()
    assert (tmp_path / "out_raster.png").exists()


def test_spikes_far_from_any_mark_are_not_taken_for_burst_free():
    spikes = SpikeTrains({"a": [0, 0.1, 1, 2, 2.1, 3, 50, 50.1], "b": [1.0], "c": [1.0, 2.0]})
    rows = ("a", 0, 0.1, "burst"), ("a", 2, 2.1, "Bursting"), ("c", 0, 9, "tonic")
    first = [CONTINUES, ENDS, OUTSIDE, CONTINUES, ENDS, OUTSIDE, UNMARKED, UNMARKED]
    assert marked_roles(spikes, marks(*rows)).tolist() == [*first, UNMARKED, OUTSIDE, OUTSIDE]
    with pytest.raises(InputError, match="No mark is labelled 'burst'"):
        marked_roles(spikes, marks(("a", 0, 1, "up"), ("a", 2, 3, "down")))


def test_errors_count_each_kind_over_its_own_spikes():
    truth = np.array([CONTINUES, CONTINUES, CONTINUES, ENDS, OUTSIDE, OUTSIDE, UNMARKED])
    found = np.array([OUTSIDE, CONTINUES, CONTINUES, CONTINUES, ENDS, OUTSIDE, ENDS])
    expected = {
        "error": 2 / 6,
        "false_negatives": 0.25,
        "false_positives": 0.5,
        "balanced_error": 0.375,
    }
    assert errors(found, truth) == pytest.approx(expected)


@pytest.mark.parametrize(("unit", "message"), [("z", "match no unit"), ("a", "Only 1 marked")])
def test_useless_marks_are_refused(small_run, tmp_path, unit, message):
    SpikeTrains({"a": [0, 0.1, 0.2]}).to_frame().to_csv(tmp_path / "spikes.csv", index=False)
    marks((unit, 0, 1, "burst")).to_csv(tmp_path / "marks.csv", index=False)
    with pytest.raises(InputError, match=message):
        small_run("bursts", f"data.path={tmp_path}/spikes.csv", f"data.labels={tmp_path}/marks.csv")


def test_class_names_say_which_labels_are_bursts():
    spikes = SpikeTrains({"a": [0.0, 0.1, 1.0, 1.1]})
    table = marks(("a", 0, 0.1, "wave"), ("a", 1, 1.1, "noise"))
    assert marked_roles(spikes, table, ["wave"]).tolist() == [CONTINUES, ENDS, OUTSIDE, OUTSIDE]
    with pytest.raises(InputError, match="Did you mean 'wave'"):
        marked_roles(spikes, table, ["waves"])
