import pytest

from torchres.errors import InputError
from torchres.models.trains.groups import choose_groups

UNITS, SIZES = ("a", "b", "007", "well 1:2"), range(2, 5)


@pytest.mark.parametrize(
    "named",
    [
        [("a", "well 1:2")],
        ("a", "well 1:2"),
        "a:well 1:2",
        ["a:well 1:2"],
        ["a:well 1:2", ["well 1:2", "a"]],
    ],
)
def test_every_way_to_name_a_pair_gives_it_once(named):
    assert choose_groups(UNITS, SIZES, named) == [("a", "well 1:2")]


def test_by_default_every_pair_is_taken():
    assert choose_groups(UNITS[:3], SIZES) == [("a", "b"), ("a", "007"), ("b", "007")]


@pytest.mark.parametrize(
    ("units", "named", "message"),
    [
        (UNITS, ["a:7"], "no unit '7'"),
        (UNITS, ["a:a"], "different units"),
        (UNITS, ["a"], "2 to 4"),
        (UNITS, [], "No pair"),
        (["a"], None, "2 or more units"),
        ([str(unit) for unit in range(5000)], None, "12,497,500 groups"),
    ],
)
def test_a_bad_choice_is_refused_with_its_cause(units, named, message):
    with pytest.raises(InputError, match=message):
        choose_groups(units, SIZES, named)
