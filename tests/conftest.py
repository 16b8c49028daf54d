import json
import os
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import yaml
from hypothesis import settings

import torchres

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _notes_of_outputs_stay_out_of_the_users_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        notes = tmp_path_factory.mktemp("notes")
        patch.setattr("torchres.runs.outputs.cache_folder", lambda: notes)
        yield


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session")
def public_data():
    if "TORCHRES_DATA" not in os.environ:
        pytest.skip("TORCHRES_DATA does not name the folder of public recordings")
    return Path(os.environ["TORCHRES_DATA"])


@pytest.fixture(scope="session")
def small_overrides():
    """For each experiment, the overrides that make it take a second or two."""
    files = (Path(__file__).parent / "experiments/small").glob("*.yaml")
    return {
        name: sizes for file in files for name, sizes in yaml.safe_load(file.read_text()).items()
    }


@pytest.fixture(scope="session")
def small_run(small_overrides, tmp_path_factory):
    """Runs an experiment at its small size, once for each set of further overrides."""

    @cache
    def run(name, *overrides):
        folder = tmp_path_factory.mktemp("run")
        model = torchres.train(name, *small_overrides[name], *overrides, run_dir=folder)
        metrics = json.loads((folder / "metrics.json").read_text())
        return SimpleNamespace(model=model, folder=folder, metrics=metrics)

    return run
