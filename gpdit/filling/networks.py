"""The DiT that fills gaps: it is given the mask, and what a Gaussian makes of them (Chapter 15)."""

import torch
from torch import Tensor

from gpdit.models.dit import DiT
from gpdit.models.layers import linear
from gpdit.randomness import make_generator

FEATURES_A_CHANNEL, CLOCK_FEATURES = 6, 4


class GapDiT(DiT):
    """A `DiT` whose `features` of context enter its tokens as x does, through one linear layer."""

    def __init__(
        self, length: int, channels: int, features: int, width: int, depth: int, seed: int | None
    ) -> None:
        super().__init__(
            length, channels, width=width, depth=depth, heads=2, learned_rotation=False, seed=seed
        )
        self.embed = linear(channels + features, width, make_generator(seed, "context weights"))

    def forward(self, x: Tensor, t: Tensor, context: Tensor | None = None) -> Tensor:
        return super().forward(x if context is None else torch.cat([x, context], dim=2), t)


def new_network(length: int, channels: int, width: int, depth: int, seed: int | None = 0) -> GapDiT:
    features = FEATURES_A_CHANNEL * channels + CLOCK_FEATURES
    return GapDiT(length, channels, features, width, depth, seed)
