"""Which files are outputs of `predict` that nobody has changed since, and so may be replaced.

A table cannot say so itself, since a user's own may have the same columns. So each output's digest
is noted in the user's cache folder. If that is lost, the file only counts as the user's.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from torchres.compiled.generated import cache_folder


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def note_output(path: Path, kind: str) -> None:
    with suppress(OSError):
        (note := _note(path)).parent.mkdir(parents=True, exist_ok=True)
        note.write_text(f"{kind} {digest(path)}", "utf-8")


def is_earlier_output(path: Path, kind: str) -> bool:
    note = _note(path)
    return note.is_file() and note.read_bytes() == f"{kind} {digest(path)}".encode()


def _note(path: Path) -> Path:
    return cache_folder() / "outputs" / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:32]
