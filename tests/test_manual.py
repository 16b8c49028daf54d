"""The manual's Python runs, its commands compose, and its links lead somewhere."""

import re
import shlex
from importlib import import_module
from inspect import ismodule
from pathlib import Path

import pytest

from torchres.runs.configs import compose, group_options

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def python_blocks(page):
    return re.findall(
        r"(<!-- not run -->\s*)?```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL
    )


@pytest.mark.parametrize("page", [*filter(python_blocks, PAGES)], ids=lambda page: page.name)
def test_python_snippets_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "manual"}
    for skipped, source in python_blocks(page):
        code = compile(source, page.name, "exec")
        if not skipped:
            exec(code, names)


def test_every_command_names_settings_that_exist():
    pattern = r"(?:scripts/|torchres )(train|analyze)(?:\.py)? ((?:experiment|analysis)=[^`#\n|]*)"
    text = "\n".join(page.read_text("utf-8") for page in PAGES).replace("\\\n", " ")
    commands = {(command, tuple(shlex.split(rest))) for command, rest in re.findall(pattern, text)}
    plain = [
        c
        for c in commands
        if not any(a.startswith("-") or a.endswith(("=NAME", "=")) for a in c[1])
    ]
    assert len(plain) > 10
    for command, overrides in plain:
        assert compose(command, overrides).study


def test_every_experiment_is_in_the_manual():
    text = "\n".join(page.read_text("utf-8") for page in PAGES)
    assert [
        name for name in group_options("experiment") if not re.search(rf"[=`]{name}\b", text)
    ] == []


@each_page
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("package", ["", ".models", ".nn", ".dynamics", ".analysis", ".datasets"])
def test_the_reference_has_every_public_name(package):
    module = import_module(f"torchres{package}")
    names = [name for name in module.__all__ if not ismodule(getattr(module, name))]
    text = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in names if not re.search(rf"`{name}\b", text)] == []
