"""Kernels whose source is written at run time, such as a user's equations inside a time loop."""

import hashlib
import importlib.util
import os
import sys
from functools import cache
from pathlib import Path
from types import ModuleType

from platformdirs import user_cache_path

from torchres.atomic import replacing


def cache_folder() -> Path:
    return Path(os.environ.get("TORCHRES_CACHE") or user_cache_path("torchres"))


@cache
def load_generated(source: str) -> ModuleType:
    """Import `source` as a module. Its `@kernel` functions compile once per machine.

    Numba caches only functions that live in a file, so the source is kept under its own hash in
    the user's cache folder, or in `TORCHRES_CACHE`.
    """
    name = f"torchres_generated_{hashlib.sha256(source.encode()).hexdigest()[:24]}"
    path = cache_folder() / f"{name}.py"
    if not path.exists() or path.read_bytes() != source.encode():
        with replacing(path) as draft:
            draft.write_bytes(source.encode())
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    # Numba finds a cached kernel's globals through sys.modules.
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
