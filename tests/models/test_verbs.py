"""Every model fits in memory, and has the same verbs."""

import inspect
import subprocess
import sys
from copy import deepcopy
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
import pytest
import torch
from hydra.utils import instantiate
from matplotlib.figure import Figure

import torchres
from torchres import InputError, SpikeTrains, models
from torchres.checkpoints.description import describe
from torchres.datasets import Pump
from torchres.datasets.device_protocol import simulated_measurement
from torchres.dynamics import Logistic, Lorenz, simulate
from torchres.nn import VolatileMemristor
from torchres.runs.configs import compose

RANDOM = np.random.default_rng(0)
BURSTS = (np.arange(0, 120, 2.0)[:, None] + np.arange(8) * 0.015).ravel()
SPIKES = SpikeTrains(
    {
        "clock": np.arange(0, 120, 0.07),
        "bursts": BURSTS,
        "twin": BURSTS + RANDOM.normal(0, 0.003, len(BURSTS)),
        "fast": np.arange(0, 120, 0.023),
        "random": RANDOM.uniform(0, 120, 1500),
    }
)
WHOLE = {"start_s": 0, "end_s": 120}
PATTERNS = pd.DataFrame({"unit": ["clock", "random"], **WHOLE, "label": ["steady", "erratic"]})
RATES = PATTERNS.assign(unit=["clock", "fast"], label=["slow", "fast"])
PAIRS = pd.DataFrame(
    {"unit": "bursts", "other_unit": ["twin", "random"], **WHOLE}
    | {"label": ["in_phase", "unsynchronised"]}
)
MARKS = pd.DataFrame({"unit": "bursts", "start_s": BURSTS[::8], "end_s": BURSTS[7::8]})
BRIEF = {"epochs": 1, "batches": 60}


def lorenz():
    return simulate(Lorenz(), 1500, 0.025, transient=5)


# What each is fitted on and scored on, further arguments of its fit, and how many `plot` takes.
CASES = {
    "SpikeClassifier": lambda: ((SPIKES, PATTERNS), BRIEF, 1),
    "WindowClassifier": lambda: ((SPIKES, RATES), {"epochs": 1}, 1),
    "BurstDetector": lambda: ((SPIKES, MARKS), {"epochs": 2, "trains": 200}, 1),
    "SynchronyClassifier": lambda: ((SPIKES, PAIRS), BRIEF | {"pairs": 20}, 1),
    "Forecaster": lambda: ((lorenz(),), {}, 1),
    "StateEstimator": lambda: ((lorenz()[:, :2], lorenz()[:, 2]), {}, 2),
    "PeakMapEmulator": lambda: ((simulate(Logistic(r=3.9), 600)[:, 0],), {}, 1),
    "FittedDevice": lambda: (simulated_measurement(VolatileMemristor()), {"starts": 2}, 3),
}


@pytest.mark.parametrize("kind", CASES)
def test_a_default_model_learns_in_memory_and_leaves_no_file(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data, settings, plotted = CASES[kind]()
    model = getattr(models, kind)()
    assert model.fit(*data, **settings) is model
    assert list(tmp_path.iterdir()) == []
    assert 0.9 < (score := model.score(*data)) <= 1
    assert isinstance(model.plot(*data[:plotted]), Figure)
    model.save("model.ckpt")
    loaded = torchres.load("model.ckpt")
    assert (loaded.score(*data), loaded.summary()) == (score, model.summary())


def test_a_binary_network_has_the_verbs_that_need_no_target():
    network = models.BinaryNetwork(neurons=16).fit(Pump())
    assert np.array_equal(network.predict(steps=30), network.predict(steps=30))
    assert isinstance(network.plot(), Figure) and "16" in network.summary()


@pytest.mark.parametrize("kind", [*CASES, "BinaryNetwork"])
def test_public_methods_say_what_they_return(kind):
    for verb in ("fit", "predict", "forecast", "score", "summary", "plot"):
        if method := getattr(getattr(models, kind), verb, None):
            assert inspect.signature(method).return_annotation not in (Any, inspect.Signature.empty)


@pytest.mark.parametrize("kind", list(CASES)[:4])
def test_a_spike_model_that_was_never_fitted_gives_no_labels(kind, tmp_path):
    model = getattr(models, kind)()
    for action in (lambda: model.predict(SPIKES), lambda: model.save(tmp_path / "blank.ckpt")):
        with pytest.raises(InputError, match="not been fitted"):
            action()


def test_a_fit_is_decided_by_its_seed_and_one_that_fails_changes_nothing():
    model, again = models.SpikeClassifier(), models.SpikeClassifier()
    state = torch.random.get_rng_state()
    for own in (model, again):
        own.fit(SPIKES, PATTERNS, epochs=1, batches=5)
    assert torch.equal(state, torch.random.get_rng_state())
    before = deepcopy(model.state_dict())
    with pytest.raises(InputError):
        model.fit(SPIKES, PATTERNS.assign(label="one"), **BRIEF)
    with pytest.raises(InputError, match="epochs"):
        model.fit(SPIKES, PATTERNS, epoch=1)
    for own in (model, again):
        torch.testing.assert_close(own.state_dict(), before, rtol=0, atol=0)
    assert set(model.classes) == {"steady", "erratic"}


@pytest.mark.parametrize(
    ("experiment", "kind"),
    [
        ("firing_patterns", "SpikeClassifier"),
        ("bursts", "BurstDetector"),
        ("synchrony", "SynchronyClassifier"),
    ],
)
def test_python_and_the_experiment_have_the_same_defaults(experiment, kind):
    config, model = compose("train", [f"experiment={experiment}"]), getattr(models, kind)()
    parts = instantiate(config.model, _convert_="all")
    if isinstance(parts, dict):
        parts = type(model)(parts["reservoir"], parts["readout"](parts["reservoir"].size, 4))
    assert str(describe(parts)) == str(describe(model))
    given = {**config.training, **config.training.get("with_marks", {})}
    given["epochs"] = config.trainer.max_epochs
    defaults = asdict(model._training())
    assert {name: defaults[name] for name in given.keys() - {"with_marks"}}.items() <= given.items()


def test_a_live_classifier_starts_without_the_libraries_of_tables_and_training():
    program = "import sys, torchres; torchres.SpikeClassifier(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"pandas", "polars", "lightning", "hydra"}.isdisjoint(loaded)
