from concurrent.futures import ThreadPoolExecutor

import pytest

from torchres import InputError
from torchres.runs.folders import named_folder, next_version


def test_runs_that_start_together_get_separate_folders(tmp_path):
    def claim(_):
        with next_version(tmp_path) as folder:
            return folder.name

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(claim, range(40))) == {f"version_{k}" for k in range(40)}


@pytest.fixture
def finished(tmp_path):
    with named_folder(tmp_path, overwrite=False):
        (tmp_path / "metrics.json").write_text("old")
    (tmp_path / "notes.txt").write_text("mine")
    return tmp_path


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_an_existing_run_is_refused(finished):
    with pytest.raises(InputError, match="already holds a run"), named_folder(finished, False):
        pass
    assert (finished / "metrics.json").read_text() == "old"


def test_overwriting_removes_the_run_and_nothing_else(finished):
    with named_folder(finished, overwrite=True):
        pass
    assert names(finished) == ["config.yaml", "notes.txt"]


def test_an_overwritten_run_comes_back_when_its_replacement_fails(finished):
    with pytest.raises(InputError, match="typo"), named_folder(finished, overwrite=True):
        raise InputError("typo")
    assert names(finished) == ["config.yaml", "metrics.json", "notes.txt"]


def test_a_run_that_fails_at_once_leaves_no_folder(tmp_path):
    with pytest.raises(InputError), next_version(tmp_path) as folder:
        (folder / "config.yaml").touch()
        raise InputError("typo")
    assert names(tmp_path) == []
