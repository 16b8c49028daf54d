from pathlib import Path

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import given
from hypothesis import strategies as st

from torchres.runs.overrides import from_keywords, quoted


def parsed(override):
    return OverridesParser.create().parse_override(quoted(override)).value()


@given(st.text(" ,é/\\()[]{}'=:#*0_.a", min_size=1).filter(lambda text: text[0] != "'"))
def test_any_path_reaches_hydra_as_typed(path):
    assert parsed(f"data.path={path}") == path
    assert parsed(next(from_keywords({"data": {"path": path}}))) == path


@pytest.mark.parametrize(
    ("override", "value"),
    [
        ("run_dir=2024_01", "2024_01"),
        ("data.targets=[V (mV), I [nA],007]", ["V (mV)", "I [nA]", "007"]),
        ("data.targets=['a,b',Neurón 3]", ["a,b", "Neurón 3"]),
        ("data.drives=u", ["u"]),
        ("data.drives=[]", []),
        ("units=007,12", ["007", "12"]),
        ("pairs=[[a,007],[b,c]]", [["a", "007"], ["b", "c"]]),
        ("data.path=null", None),
        ("model.strides=[1,2]", [1, 2]),
        ("model.ridge=1e-3", 1e-3),
    ],
)
def test_names_stay_text_and_numbers_stay_numbers(override, value):
    assert parsed(override) == value


def test_python_keywords_keep_their_values():
    settings = {
        "a": None,
        "b": True,
        "c": (1, 2.5e-9),
        "d": "true",
        "e": Path("x y"),
        "f": ["V (mV)"],
    }
    values = [parsed(override) for override in from_keywords(settings)]
    assert values == [None, True, [1, 2.5e-9], "true", "x y", ["V (mV)"]]
