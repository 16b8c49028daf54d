"""What users type after a command, made safe for Hydra's grammar.

Hydra rejects accents and brackets, sweeps on commas, and reads `2024_01` or `007` as a number. So
paths and names are quoted before it sees them.
"""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from torchres.errors import InputError

_TEXT_KEY = re.compile(
    r"path|labels|input|output|checkpoint|resume|sheet|separator|decimal|date_format|channel|epochs"
    r"|.*_(dir|column|path)"
)
_NAME_LIST_KEY = re.compile(
    r"targets|drives|inputs|units|pairs|groups|columns|class_names|classes|select"
)


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def quoted(override: str, sweeping: bool = False) -> str:
    """One `key=value` as Hydra must see it. In a sweep, commas outside a file's name still sweep."""
    key, equals, value = override.partition("=")
    if not equals:
        if override.startswith("~"):
            return override
        raise InputError(
            f"Expected key=value, not {override!r}. Put quotes around a path with spaces."
        )
    last = key_of(override).rpartition(".")[2]
    if value in ("null", "true", "false") or _is_quoted(value) or key.startswith("hydra"):
        return override
    if value in ("True", "False", "TRUE", "FALSE", "None") and not Path(value).is_file():
        return f"{key}={value.lower().replace('none', 'null')}"
    if last == "epochs" and value.startswith("[") and not Path(value).exists():
        return override
    items = list(_top_level_items(value))
    if sweeping and len(items) > 1 and all(map(_is_list, items)):
        return f"{key}={','.join(quoted(f'{key}={item}').partition('=')[2] for item in items)}"
    if (_NAME_LIST_KEY.fullmatch(last) and "." in key) or last in (
        "units",
        "pairs",
        "groups",
        "select",
    ):
        return (
            override
            if value.isdecimal() and last not in ("units", "select")
            else f"{key}={_names(value)}"
        )
    if _TEXT_KEY.fullmatch(last):
        texts = value.split(",") if sweeping and not Path(value).exists() else [value]
        return f"{key}={','.join(map(_text, texts))}"
    try:
        OverridesParser.create().parse_override(override)
    except HydraException:
        return f"{key}={_text(value)}"
    return override


def from_keywords(settings: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """Python keyword arguments as overrides: `data={"path": p}` gives `data.path=p`."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from from_keywords(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}={_literal(value)}"


def flattened(config: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """A nested config under its dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        is_node = isinstance(value, Mapping)
        flat |= flattened(value, f"{prefix}{key}.") if is_node else {f"{prefix}{key}": value}
    return flat


def as_text(settings: Any) -> Any:
    """Resolved settings, such that OmegaConf takes no `${...}` in them for a reference again."""
    if isinstance(settings, dict):
        return {key: as_text(value) for key, value in settings.items()}
    if isinstance(settings, list):
        return [*map(as_text, settings)]
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", settings) if isinstance(settings, str) else settings


def _literal(value: Any) -> str:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str | os.PathLike):
        text = os.fspath(value)
        # Hydra takes a config group's option only without quotes.
        is_word = re.fullmatch(r"[a-z][a-z0-9_/]*", text) and text not in (
            "null",
            "true",
            "false",
            "inf",
            "nan",
        )
        return text if is_word else _text(text)
    if isinstance(value, list | tuple | range):
        return f"[{','.join(map(_literal, value))}]"
    if value is None or isinstance(value, int | float):
        return "null" if value is None else str(value).lower()
    raise InputError(f"A setting is a number, text, a path or a list, not {type(value).__name__}.")


def _is_quoted(value: str) -> bool:
    return len(value) > 1 and value[0] == value[-1] and value[0] in "'\""


def _text(value: str) -> str:
    return QuotedString(as_text(value), Quote.single).with_quotes()


def _names(value: str) -> str:
    """`[V (mV), 007]`, with or without its brackets, as a list of text. Lists may nest."""
    items = list(_top_level_items(value))
    if len(items) == 1 and _is_list(items[0]):
        items = list(_top_level_items(items[0][1:-1]))
    names = (_names(i) if _is_list(i) else i if _is_quoted(i) else _text(i) for i in items if i)
    return f"[{','.join(names)}]"


def _is_list(item: str) -> bool:
    return item.startswith("[") and item.endswith("]")


def _top_level_items(text: str) -> Iterator[str]:
    depth = start = 0
    for mark in re.finditer(r"""(?<![^\[,\s])('[^']*'|"[^"]*")|[][(),]""", text):
        depth += (mark[0] in "[(") - (mark[0] in "])")
        if mark[0] == "," and depth == 0:
            yield text[start : mark.start()].strip()
            start = mark.end()
    yield text[start:].strip()
