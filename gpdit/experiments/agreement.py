"""A gate that learns its quadratic statistics, to set beside the one that measures them."""

from typing import cast

from torch import Tensor, nn
from torch.nn import functional

from gpdit.frames import Frame
from gpdit.models.layers import linear
from gpdit.models.spacetime import SpacetimeBlock, SpacetimeDiT
from gpdit.randomness import make_generator


class AgreementDiT(SpacetimeDiT):
    """A video DiT that imitates the construction for a mixture (Chapter 17).

    Each block multiplies what its heads fetch by a projection of the token, as in ⟨r, s_k⟩, and
    averages over the clip. A small network turns that into scales for the heads, and a change to
    the condition.
    """

    def __init__(
        self, length: int, channels: int, *, data_frame: Frame, seed: int | None = None
    ) -> None:
        super().__init__(length, channels, data_frame=data_frame, seed=seed)
        width, generator = self.options["width"], make_generator(seed, "agreement weights")
        self.project = nn.ModuleList(linear(width, width, generator) for _ in self.blocks)
        self.decide = nn.ModuleList(
            nn.Sequential(linear(width, width, generator), nn.SiLU(), linear(width, 2 * width))
            for _ in self.blocks
        )

    def through_blocks(self, y: Tensor, condition: Tensor) -> tuple[Tensor, Tensor]:
        blocks = cast(list[SpacetimeBlock], self.blocks)
        for block, project, decide in zip(blocks, self.project, self.decide, strict=True):
            shift, scale = block.modulation(condition).chunk(6, dim=-1)[:2]
            fetched = block.fetch(shift.addcmul(y, 1 + scale), self.places)
            scales, change = decide((fetched * project(y)).mean(1, keepdim=True)).chunk(2, dim=-1)
            condition = condition + change
            gate, shift, scale, gate2 = block.modulation(condition).chunk(6, dim=-1)[2:]
            y = y.addcmul(gate, block.output(fetched * (1 + scales)))
            hidden = functional.gelu(block.expand(shift.addcmul(y, 1 + scale)))
            y = self.hook_tokens(y.addcmul(gate2, block.contract(hidden)))
        return y, condition
