"""A network's forward and backward pass as CUDA graphs, for ``Recipe(capture=True)``."""

from collections.abc import Callable
from typing import cast

import torch
from torch import Tensor, nn


class _Positional(nn.Module):
    """A graph takes no keywords. It replaces this `forward`, and leaves the network's alone."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, x: Tensor, t: Tensor, context: Tensor | None = None) -> Tensor:
        return self.network(x, t) if context is None else self.network(x, t, context=context)


class CapturedPasses:
    """Records `network` on the first batch, and replays that on later ones of the same shape."""

    def __init__(self, network: nn.Module) -> None:
        self.network = network
        self.replay: Callable[..., Tensor] | None = None

    def __call__(self, x: Tensor, t: Tensor, context: Tensor | None = None) -> Tensor:
        inputs = (x, t) if context is None else (x, t, context)
        if self.replay is None:
            # The graph keeps these tensors, and copies each later batch into them.
            slots = tuple(part.clone() for part in inputs)
            graphed = torch.cuda.make_graphed_callables(
                _Positional(self.network), slots, allow_unused_input=True
            )
            self.replay = cast(Callable[..., Tensor], graphed)
        return self.replay(*inputs)
