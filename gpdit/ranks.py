"""The processes that ``torchrun`` starts, and what they need to work as one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Self, TypeVar

import torch
from torch import Tensor, distributed

Value = TypeVar("Value")
# A rank of `reproduce` may wait this long for the others' last runs.
PATIENCE = timedelta(days=7)


@dataclass(frozen=True)
class Ranks:
    """This process is number `index` of `count`. Only the first writes shared files."""

    index: int = 0
    count: int = 1

    @classmethod
    def of(cls, together: bool) -> Self:
        if not together:
            return cls()
        if not distributed.is_initialized():
            raise ValueError(
                "distributed=True needs a process group. Start the program with torchrun, and "
                "call torch.distributed.init_process_group first."
            )
        return cls(distributed.get_rank(), distributed.get_world_size())

    @property
    def first(self) -> bool:
        return self.index == 0

    def agree(self, value: Value) -> Value:
        """The first rank's `value`, on every rank."""
        box = [value]
        if self.count > 1:
            distributed.broadcast_object_list(box)
        return box[0]

    def share(self, tensors: list[Tensor]) -> None:
        """Give every rank the first rank's values of `tensors`."""
        if self.count > 1:
            for tensor in tensors:
                distributed.broadcast(tensor.detach(), src=0)

    def average_gradients(self, weights: list[Tensor]) -> None:
        """A weight that no rank has used keeps no gradient, as it would in one process."""
        if self.count == 1:
            return
        gradients = [torch.zeros_like(w) if w.grad is None else w.grad for w in weights]
        used = gradients[0].new_tensor([w.grad is not None for w in weights])
        total = torch.cat([*(gradient.flatten() for gradient in gradients), used])
        distributed.all_reduce(total)
        *means, users = (total / self.count).split([*(w.numel() for w in weights), len(weights)])
        for weight, mean, share in zip(weights, means, users, strict=True):
            if weight.grad is not None or share > 0:
                weight.grad = mean.view_as(weight).to(weight.dtype)

    def wait(self) -> None:
        if self.count > 1:
            distributed.barrier()


@contextmanager
def launched(device: str | None) -> Iterator[bool]:
    """Join the other processes if ``torchrun`` started this one, and say whether it did."""
    if "LOCAL_RANK" not in os.environ:
        yield False
        return
    if device is not None and ":" in device:
        raise ValueError(f"--device {device} would put every rank there. Pass cuda or cpu.")
    on_gpus = torch.cuda.is_available() and device in (None, "cuda")
    if on_gpus:
        place, gpus = int(os.environ["LOCAL_RANK"]), torch.cuda.device_count()
        if place >= gpus:
            raise ValueError(f"There are too few GPUs. Pass --nproc-per-node {gpus} to torchrun.")
        torch.cuda.set_device(place)
    distributed.init_process_group("nccl" if on_gpus else "gloo", timeout=PATIENCE)
    try:
        yield True
    finally:
        distributed.destroy_process_group()
