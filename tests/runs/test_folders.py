from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from torchres import InputError
from torchres.runs.folders import named_folder, next_version


def test_runs_that_start_together_get_separate_folders(tmp_path):
    def claim(_):
        with next_version(tmp_path) as record:
            return record.folder.name

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(claim, range(40))) == {f"version_{k}" for k in range(40)}


NAMES = ["figures/a.png", "figures/b.png", "tables/a.csv", "checkpoints/mine.ckpt", "notes.txt"]
RESERVED = ["config.yaml", "metrics.json", "checkpoints/best.ckpt", "run.json"]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def contents(folder):
    return {
        own.relative_to(folder).as_posix(): own.read_text()
        for own in folder.rglob("*")
        if own.is_file()
    }


def run(folder, text, overwrite=True, stop=None, has_checkpoint=False):
    with named_folder(folder, overwrite) as record:
        for name in NAMES[:3]:
            write(record.claim(name), text)
        write(folder / "metrics.json", text)
        if has_checkpoint:
            write(folder / "checkpoints/last.ckpt", text)
        if stop:
            raise stop


@given(
    st.sets(st.sampled_from([*NAMES, "events.out.tfevents.1.mine", "fits/x/notes"])),
    st.lists(
        st.tuples(st.sampled_from([None, KeyboardInterrupt, InputError]), st.booleans()), max_size=4
    ),
)
def test_no_history_of_runs_touches_a_users_files(tmp_path_factory, names, history):
    folder = tmp_path_factory.mktemp("run")
    for name in names:
        write(folder / name, "mine")
    for stop, has_checkpoint in history:
        with suppress(KeyboardInterrupt, InputError):
            run(folder, "earlier", stop=stop, has_checkpoint=has_checkpoint)
    run(folder, "last")
    left = contents(folder)
    assert {name for name, text in left.items() if text == "mine"} == names
    assert "earlier" not in left.values() and [*left.values()].count("last") == 4


@pytest.mark.parametrize("name", RESERVED)
@pytest.mark.parametrize("overwrite", [False, True])
def test_a_users_file_under_a_name_that_runs_need_refuses_the_folder(tmp_path, name, overwrite):
    write(tmp_path / name, "rig: 2")
    with pytest.raises(InputError, match=f"would replace your '{name}'"):
        run(tmp_path, "new", overwrite)
    assert contents(tmp_path) == {name: "rig: 2"}


def test_an_existing_run_is_refused(tmp_path):
    run(tmp_path, "old")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="already holds a run"):
        run(tmp_path, "new", overwrite=False)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("stop", [InputError, KeyboardInterrupt, SystemExit])
def test_an_overwritten_run_comes_back_when_its_replacement_stops_early(tmp_path, stop):
    run(tmp_path, "old", has_checkpoint=True)
    before = contents(tmp_path)
    with pytest.raises(stop):
        run(tmp_path, "new", stop=stop)
    assert contents(tmp_path) == before


def test_a_run_that_kept_no_record_is_overwritten_or_restored_too(tmp_path):
    old = {"config.yaml": "study: a\noverrides: []", "metrics.json": "old", "figures/a.png": "old"}
    for name, text in (old | {"figures/mine.png": "mine"}).items():
        write(tmp_path / name, text)
    before = contents(tmp_path)
    with pytest.raises(InputError):
        run(tmp_path, "new", stop=InputError)
    assert contents(tmp_path) == before
    run(tmp_path, "new")
    left = contents(tmp_path)
    assert (left["figures/a.png"], left["figures/mine.png"]) == ("new", "mine")
    assert "old" not in left.values() and not list(tmp_path.glob("replaced*"))


def test_a_record_cannot_claim_a_file_outside_its_folder(tmp_path):
    write(tmp_path / "thesis.txt", "mine")
    write(tmp_path / "run/run.json", '{"finished": true, "files": ["../thesis.txt"]}')
    run(tmp_path / "run", "new")
    assert (tmp_path / "thesis.txt").read_text() == "mine"


def test_a_run_that_fails_at_once_leaves_no_folder(tmp_path):
    with pytest.raises(InputError), next_version(tmp_path) as record:
        (record.folder / "config.yaml").touch()
        raise InputError("typo")
    assert list(tmp_path.iterdir()) == []
