"""Where to compute, and what a device can do."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

Device = torch.device | str | None


def choose_device(device: Device) -> torch.device:
    """`device` if it is available. None takes CUDA if there is one."""
    if device is None:
        device = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.empty(0, device=device).device
    except (AssertionError, RuntimeError) as error:
        raise ValueError(
            f"device={device!r} is not available here. Pass 'cpu', or None to take a GPU if any."
        ) from error


@contextmanager
def naming_lack_of_memory() -> Iterator[None]:
    """On a GPU torch names it clearly. On the CPU it gives only its allocator's text."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and "can't allocate memory" not in str(error):
            raise
        raise ValueError(
            "There is too little memory. Pass a smaller batch size, network or number of sequences."
        ) from error


def has_float64(device: torch.device) -> bool:
    return device.type != "mps"


def has_bfloat16(device: torch.device) -> bool:
    """CUDA devices before Ampere, such as Colab's T4, only imitate it, and slowly."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu"


def moved(x: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    """``x.to(like)`` in two steps, so that no float64 value or gradient is ever on MPS."""
    if has_float64(like.device):
        return x.to(like.device).to(like.dtype)
    return x.to(like.dtype).to(like.device)


class Constant:
    """A tensor that is sent to each device only once."""

    def __init__(self, value: torch.Tensor) -> None:
        self.copies = {value.device: value}
        self.value = value

    def beside(self, x: torch.Tensor) -> torch.Tensor:
        if x.device not in self.copies:
            self.copies[x.device] = self.value.to(x.device)
        return self.copies[x.device]
