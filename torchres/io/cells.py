"""What the text in one cell of a table is: a number, a date, a unit, or nothing."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Literal

Kind = Literal["number", "date", "text", "missing"]

MISSING = (
    "", "na", "n/a", "nan", "null", "none", "-", "--", "?",
    "#n/a", "#ref", "#ref!", "#div/0!", "#value!", "#num!", "#name?", "#null!",
)  # fmt: skip
GROUP_SPACES = " '\u00a0\u2009\u202f"
"""Marks that can only separate thousands."""

_NUMBER = re.compile(
    rf"[-+−]?((\d{{1,3}}([.,{GROUP_SPACES}]\d{{3}})+|\d+)([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|[-+]?inf(inity)?",
    re.IGNORECASE,
)
_CLOCK = r"\d+:\d\d(:\d\d)?([.,]\d+)?( ?[ap]m)?"
_DAY = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[- ][a-z]{3,9}[- ,]+\d{2,4}|[a-z]{3,9}\.? \d\d?,? \d{4}"
_MONTH = (
    r"[12]\d{3}([-/](0[1-9]|1[0-2])|[- ]?Q[1-4])|(0?[1-9]|1[0-2])/[12]\d{3}"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}[- ][12]\d{3}"
)
_DATE = re.compile(
    rf"({_DAY})([T ,]+{_CLOCK} ?(z|[a-z]{{3,4}}|[-+][\d:]+)?)?|{_CLOCK}|{_MONTH}", re.IGNORECASE
)
_UNIT = re.compile(
    r"[(\[].*[)\]]|[fpnuµμmckMG]?(s|V|A|S|F|H|Hz|W|J|N|m|g|l|L|K|Pa|bar|Ω|[Oo]hm|M)(/\w+)?|°?[CF]|%|-"
    r"|(?i:(pico|nano|micro|milli|kilo)?(sec(ond)?|volt|amp(ere)?|ohm|met(er|re)|watt)s?"
    r"|min(utes?)?|h(ours?)?|deg\w*|rad|dB|rpm|mmHg|a\.?u\.?|counts?|samples?|units?|id)"
)


def kind_of(cell: str) -> Kind:
    if cell.lower() in MISSING:
        return "missing"
    return "date" if _DATE.fullmatch(cell) else "number" if _NUMBER.fullmatch(cell) else "text"


def is_value(cell: str) -> bool:
    return kind_of(cell) in ("number", "date")


def is_unit(cell: str) -> bool:
    return bool(_UNIT.fullmatch(cell))


def usual_kind(cells: Iterable[str]) -> Kind:
    """The kind of a column. Doubt goes to numbers, so that stray words are reported, not dropped."""
    counts = Counter(map(kind_of, cells))
    counts["number"] *= 4
    kinds: tuple[Kind, ...] = ("number", "date", "text")
    best = max(kinds, key=counts.__getitem__)
    return best if counts[best] else "missing"


def proven_decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that most of these numbers prove. `1,234` and `1.234` prove neither."""
    votes: Counter[str] = Counter()
    for cell in cells:
        marks = re.findall(r"[.,]", cell)
        if (
            marks
            and kind_of(cell) == "number"
            and not re.fullmatch(r"\D?[1-9]\d?\d?[.,]\d{3}", cell)
        ):
            groups_thousands = len(marks) > 1 and len(set(marks)) == 1
            votes[{".": ",", ",": "."}[marks[-1]] if groups_thousands else marks[-1]] += 1
    return votes.most_common(1)[0][0] if votes else None
