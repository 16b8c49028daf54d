"""Tables and figures out, each file whole or not at all."""

import os
import re
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import polars as pl

from torchres.atomic import replacing
from torchres.errors import InputError
from torchres.io.forks import uses_polars

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
_FORMULA = re.compile(r"'*[=+\-@\t\r](?![\d.]*$)")


def as_plain_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def as_typed(text: str) -> str:
    """The inverse of `as_plain_text`, for reading our own tables back."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def check_table_name(path: Path) -> None:
    if path.is_dir() or path.suffix.lower() not in _SEPARATORS:
        raise InputError(f"Cannot write a table to {path}: name a .csv, .tsv or .txt file.")


def write_table(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write `table` as UTF-8 text, without its index. Numbers keep every digit; NaN is blank."""
    check_table_name(Path(path))
    _write(table, path)


@uses_polars
def _write(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    columns = [_safe(column).alias(as_plain_text(str(name))) for name, column in table.items()]
    with replacing(path) as draft, draft.open("wb") as file:
        pl.DataFrame(columns).write_csv(file, separator=_SEPARATORS[Path(path).suffix.lower()])


def _safe(column: pd.Series) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(np.ascontiguousarray(column), nan_to_null=True)
    codes, values = pd.factorize(column)
    texts = [as_plain_text(str(value)) or None for value in values]
    return pl.Series([*texts, None], dtype=pl.String).gather(codes)


def write_figure(figure: "Figure", path: str | os.PathLike[str]) -> np.ndarray:
    """Write a PNG, and return its (height, width, 3) pixels."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.image import imsave

    canvas = FigureCanvasAgg(figure)
    with warnings.catch_warnings():
        # A name in a script that the font lacks is drawn as boxes, and stays whole in the tables.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())
    with replacing(path) as draft:
        imsave(draft, pixels, format="png", dpi=figure.dpi, pil_kwargs={"compress_level": 3})
    return pixels[..., :3]
