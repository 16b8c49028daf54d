"""How time loops are compiled, cached on disk and spread over threads."""

from torchres.compiled.backend import runs_in_torch, wants_gradients
from torchres.compiled.generated import load_generated
from torchres.compiled.kernels import OPTIONS, inlined, kernel
from torchres.compiled.threads import in_parallel, on_threads

__all__ = [
    "OPTIONS",
    "in_parallel",
    "inlined",
    "kernel",
    "load_generated",
    "on_threads",
    "runs_in_torch",
    "wants_gradients",
]
