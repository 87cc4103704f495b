"""A one-dimensional UNet, which the DiT is compared with (Chapter 10)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gpdit.inputs import count
from gpdit.models.context import ContextEmbedding, ContextNetwork
from gpdit.models.layers import (
    absolute_positions,
    check_weights,
    linear,
    modulation,
    time_layers,
    token_matrices,
)
from gpdit.randomness import make_generator

# These halve the longest process down to one frame.
MOST_LEVELS = 24


class Convolution(nn.Module):
    """A convolution over three frames, with zeros past the ends, on ``(batch, N, width)``.

    It is one linear layer on neighbours laid side by side, so Muon treats it as a matrix.
    """

    def __init__(self, width: int, generator: torch.Generator, stride: int = 1) -> None:
        super().__init__()
        self.taps, self.stride = linear(3 * width, width, generator), stride

    def forward(self, y: Tensor) -> Tensor:
        padded, length = functional.pad(y, (0, 0, 1, 1)), y.shape[1]
        neighbours = [padded[:, k : k + length : self.stride] for k in range(3)]
        return self.taps(torch.cat(neighbours, dim=-1))


class ResidualBlock(nn.Module):
    """Two convolutions, with the shift, scale and gate that a layer of the DiT has."""

    def __init__(self, width: int, generator: torch.Generator) -> None:
        super().__init__()
        self.modulation = modulation(width, 3 * width)
        self.first, self.second = Convolution(width, generator), Convolution(width, generator)

    def forward(self, y: Tensor, condition: Tensor) -> Tensor:
        shift, scale, gate = self.modulation(condition).chunk(3, dim=-1)
        return y + gate * self.second(functional.gelu(self.first(y * (1 + scale) + shift)))


class Level(nn.Module):
    """One resolution: a block, the coarser levels on half the frames, and a second block."""

    def __init__(self, levels: int, width: int, generator: torch.Generator) -> None:
        super().__init__()
        self.before = ResidualBlock(width, generator)
        self.down = Convolution(width, generator, stride=2)
        self.coarser = (
            Level(levels - 1, width, generator) if levels > 2 else ResidualBlock(width, generator)
        )
        self.up = linear(width, 2 * width, generator)
        self.up_modulation = modulation(width, width)
        self.after = ResidualBlock(width, generator)

    def forward(self, y: Tensor, condition: Tensor) -> Tensor:
        skip = self.before(y, condition)
        coarse = self.coarser(self.down(skip), condition)
        # A transposed convolution: each coarse frame writes two fine ones.
        fine = self.up(coarse).view(len(y), -1, y.shape[2])[:, : y.shape[1]]
        return self.after(skip + self.up_modulation(condition) * fine, condition)


def matching_width(dit_width: int, levels: int) -> int:
    """The width at which a UNet has about as many weights as a DiT of two blocks."""
    # The DiT has about 32·width² weights, and the UNet (24·levels − 12)·width².
    return round(dit_width * (32 / (24 * levels - 12)) ** 0.5)


class UNet(ContextNetwork):
    """Convolutions at several resolutions, joined by skip connections (Chapter 10).

    Its input, output, positions and conditioning are those of the `DiT`. It has no attention and
    no normalisation, so its reach is finite: ``2**(levels + 2) − 6`` frames.

    Args:
        length: N, the number of frames. It need not be a power of two.
        channels: d, the number of channels.
        width: The features of a frame, at every level. None gives about as many weights as the
            default DiT has.
        levels: The number of resolutions, at least 2. Each halves the frames of the one before.
        context_channels: k, for a context of shape ``(batch, N, k)``. `train` sets it.
        seed: Fixes the initial weights.
    """

    positions: Tensor
    most_hurry = 3.0

    def __init__(
        self,
        length: int,
        channels: int,
        *,
        width: int | None = None,
        levels: int = 3,
        context_channels: int = 0,
        seed: int | None = None,
    ) -> None:
        super().__init__(context_channels)
        length, channels = count("length", length), count("channels", channels)
        levels = count("levels", levels, least=2, most=MOST_LEVELS)
        if width is None:
            width = matching_width(max(32, 4 * channels), levels)
        width = count("width", width)
        rows = (24 * levels - 12) * width + length + 2 * channels + self.context_channels
        check_weights(rows * width, width=width, levels=levels, length=length, channels=channels)
        self.options = {"width": width, "levels": levels}
        self.reach = min(length - 1, 2 ** (levels + 2) - 6)
        generator = make_generator(seed, "initial weights")
        self.embed = linear(channels, width, generator)
        self.time = time_layers(width, generator)
        self.levels = Level(levels, width, generator)
        self.final_modulation = modulation(width, 2 * width)
        self.read_out = linear(width, channels)
        if context_channels:
            self.context = ContextEmbedding(context_channels, width, width, generator)
        self.register_buffer("positions", absolute_positions(length, width))

    def hidden_matrices(self) -> list[Tensor]:
        return token_matrices(self.levels)

    def forward(self, x: Tensor, t: Tensor, context: Tensor | None = None) -> Tensor:
        added, condition = self.embed_conditions(self.positions, self.time, t, context)
        y = self.levels(self.embed(x) + added, condition)
        shift, scale = self.final_modulation(condition).chunk(2, dim=-1)
        return self.read_out(y * (1 + scale) + shift)
