"""Physical units as headers spell them, and the factors between them."""

import re
import unicodedata

from torchres.errors import InputError

_PREFIXES = {
    "f femto": -15, "p pico": -12, "n nano": -9, "u μ micro": -6, "m milli": -3, "c centi": -2,
    "h hecto": 2, "k kilo": 3, "M mega": 6, "G giga": 9,
}  # fmt: skip
_BASES = (
    "V volt", "A amp ampere", "s sec second", "m meter metre", "g gram", "Hz hertz", "Ω ohm",
    "S siemens", "F farad", "H henry", "W watt", "J joule", "N newton", "Pa pascal", "bar",
    "L l litre liter", "M molar", "mol", "K kelvin", "T tesla", "C coulomb", "rad radian",
)  # fmt: skip
_SCALED = {
    prefix + name: (base.split()[0], decades)
    for prefixes, decades in [*_PREFIXES.items(), ("", 0)]
    for prefix in prefixes.split() or [""]
    for base in _BASES
    for name in base.split()
}


def unit_factor(given: str, wanted: str) -> float | None:
    """What a value in `given` is multiplied by to be in `wanted`; None if they do not convert."""
    (own, own_decades), (other, other_decades) = _parsed(given), _parsed(wanted)
    return 10.0 ** (own_decades - other_decades) if own == other else None


def conversion(given: str, wanted: str, name: str) -> float:
    """`unit_factor` for the channel `name`. Where either unit is unknown, they are taken as one."""
    factor = unit_factor(given, wanted) if given and wanted else 1.0
    if factor is None:
        raise InputError(
            f"Channel {name!r} is in {given!r}, which does not convert to the {wanted!r} that is "
            f"expected of it. Give it in {wanted!r}."
        )
    return factor


def _parsed(unit: str) -> tuple[list[str], int]:
    """The bases above and below any strokes, as in mV/ms, and their power of ten."""
    bases, decades = [], 0
    for place, part in enumerate(unicodedata.normalize("NFKC", unit).replace(" ", "").split("/")):
        # A symbol keeps its case, since mV is not MV, unless it can be no other: mv, Volts.
        spellings = (
            part,
            part[:-1] + part[-1:].upper(),
            re.sub("s$", "", part.lower()) * (len(part) > 2),
        )
        base, power = next((_SCALED[own] for own in spellings if own in _SCALED), (part.lower(), 0))
        bases.append(base)
        decades += -power if place else power
    return bases, decades
