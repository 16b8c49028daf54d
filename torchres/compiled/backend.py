"""The one choice between a layer's compiled loop and its torch path."""

from typing import Any

import torch


def wants_gradients(*inputs: Any) -> bool:
    """Whether autograd is on, and follows any of `inputs`. They need not all be tensors."""
    return torch.is_grad_enabled() and any(getattr(own, "requires_grad", False) for own in inputs)


def runs_in_torch(device: torch.device, *inputs: Any, fills_gpu: bool = True) -> bool:
    """Torch serves gradients, tensors that hold no values, and work that repays a GPU's launches."""
    return wants_gradients(*inputs) or device.type == "meta" or (fills_gpu and device.type != "cpu")
