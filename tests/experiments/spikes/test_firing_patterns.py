import numpy as np
import pandas as pd
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import torchres
from torchres.cli.handlers.spikes import label_units
from torchres.datasets.patterns import SwitchingTrain, paper_train
from torchres.errors import InputError
from torchres.experiments.patterns import switching_scores
from torchres.runs.results import Request
from torchres.signals import SpikeTrains
from torchres.training.classification import Classification

OWN_CLASSES = {"pacemaker": "tonic", "chatter": "bursting", "noisy": "irregular"}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("marked"), np.random.default_rng(0)
    labels = {f"{k:03}": name for k, name in enumerate(list(OWN_CLASSES) * 3)}
    trains = {unit: paper_train(OWN_CLASSES[name], 30, rng) for unit, name in labels.items()}
    SpikeTrains(trains).to_frame().to_csv(folder / "spikes.csv", index=False)
    marks = pd.DataFrame(
        {"unit": list(labels), "start_s": 0, "end_s": 25, "label": labels.values()}
    )
    marks.to_csv(folder / "marks.csv", index=False)
    marks.drop(columns="label").to_csv(folder / "unnamed.csv", index=False)
    return folder


def on_marks(small_run, files, *overrides):
    paths = f"data.path={files}/spikes.csv", f"data.labels={files}/marks.csv"
    return small_run("firing_patterns", *paths, *overrides)


def test_the_users_own_classes_are_learned(small_run, files):
    run = on_marks(small_run, files)
    assert run.metrics["balanced_accuracy"] > 0.9
    fresh = {"new": paper_train("bursting", 10, np.random.default_rng(1))}
    assert torchres.load(run.folder).predict(fresh).label.tolist() == ["chatter"]


def test_class_names_choose_and_order_the_classes(small_run, files):
    run = on_marks(small_run, files, "data.class_names=[pacemaker,chatter]", "data.split=time")
    assert run.model.classes == ("pacemaker", "chatter")
    assert run.metrics["balanced_accuracy"] > 0.9


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("data.class_names=[chatter,pacemakr]", "Did you mean 'pacemaker'"),
        ("data.labels={}/unnamed.csv", "experiment=bursts"),
        ("data.labels=null", "needs both"),
    ],
)
def test_unusable_marks_are_refused_with_the_cure(small_run, files, override, message):
    with pytest.raises(InputError, match=message):
        on_marks(small_run, files, override.format(files))


def test_an_interrupted_run_resumes_to_the_same_weights(
    small_run, small_overrides, tmp_path, monkeypatch
):
    def interrupt(module):
        if module.current_epoch == 1:
            raise RuntimeError("power cut")

    with monkeypatch.context() as patch:
        patch.setattr(Classification, "on_train_epoch_start", interrupt)
        with pytest.raises(RuntimeError, match="power cut"):
            torchres.train("firing_patterns", *small_overrides["firing_patterns"], run_dir=tmp_path)
    resumed = torchres.train("firing_patterns", resume=tmp_path)
    unbroken = small_run("firing_patterns").model
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)


def test_tensorboard_gets_the_curves_and_figures(small_run):
    tags = EventAccumulator(str(small_run("firing_patterns").folder)).Reload().Tags()
    assert {"train/loss", "train/accuracy", "val/loss", "val/accuracy"} <= set(tags["scalars"])
    assert {"figures/confusion", "figures/device_current"} <= set(tags["images"])


def test_predict_writes_whole_tables_and_zoomed_reads(small_run, files, tmp_path):
    model, request = (
        on_marks(small_run, files).model,
        Request(files / "spikes.csv", tmp_path / "o.csv"),
    )
    label_units(model, request, units=["001"], start=10, end=12, reads=True)
    request.finish()
    segments, summary, reads = (
        pd.read_csv(tmp_path / f"o{suffix}.csv", dtype={"unit": str})
        for suffix in ("", "_summary", "_reads")
    )
    assert segments.spike_count.sum() == len(pd.read_csv(files / "spikes.csv"))
    assert summary.main_label.tolist() == list(OWN_CLASSES) * 3
    assert (len(reads), set(reads.unit), set(reads.label)) == (100, {"001"}, {"chatter"})
    assert (tmp_path / "o_raster.png").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"units": ["1"]}, "no unit '1'"),
        ({"start": 99}, "miss the recording"),
        ({"end": "x"}, "end="),
    ],
)
def test_a_bad_zoom_is_refused_before_anything_is_written(
    small_run, files, tmp_path, options, message
):
    request = Request(files / "spikes.csv", tmp_path / "o.csv")
    with pytest.raises(InputError, match=message):
        label_units(small_run("firing_patterns").model, request, **options)
    assert not list(tmp_path.iterdir())


def test_switching_scores_match_a_case_worked_by_hand():
    times = 0.05 + 0.1 * np.arange(100)
    stream = SwitchingTrain(np.empty(0), np.array([0.0, 5.0]), np.array([0, 1]))
    codes = np.repeat([0, 2, 0, 5, 1], [20, 2, 30, 3, 45])
    scores = switching_scores(times, codes[None], [stream])
    assert scores == pytest.approx(
        {
            "accuracy": 90 / 94,
            "found_in_1s": 1,
            "median_delay_s": 0.55,
            "false_changes_per_min": 60 / 9.95,
        }
    )
