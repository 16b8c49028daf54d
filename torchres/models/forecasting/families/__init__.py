"""The kinds of forecaster. Each module or folder here is a `family=`, and names its `FAMILY`."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Any

from torchres.checks import one_of
from torchres.errors import InputError, listed
from torchres.models.forecasting.family import Family


def family_of(family: str | Family, settings: dict[str, Any]) -> Family:
    """`family` itself, or the one of that name with those of a Forecaster's `settings`."""
    if isinstance(family, Family):
        if settings:
            raise InputError(f"Give {listed(settings)} to the family, and not beside it.")
        return family
    kind = _family_named(str(family))
    try:
        return kind(**settings)
    except TypeError as error:
        raise InputError(
            f"The family {family!r} does not take all of {listed(settings)}: {error}"
        ) from error


@cache
def _family_named(name: str) -> Any:
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    return import_module(f"{__name__}.{one_of('family', name, names)}").FAMILY
