"""A small autoencoder that turns each patch of a frame into one number (Chapter 11)."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from gpdit.devices import moved
from gpdit.inputs import Array, as_tensor, count
from gpdit.models.layers import check_weights, linear
from gpdit.randomness import make_generator

PATCH, POOL = 32, 4
FRAMES_A_PASS = 256


class Autoencoder(nn.Module):
    """Grey frames to latents and back, one frame at a time.

    A latent frame is a square grid, row by row, with one cell for each patch of 32 × 32 pixels.
    The encoder of a cell sees the 3 × 3 patches around it, at a quarter of their resolution, and
    the decoder of a patch sees the 3 × 3 cells around it. All cells share both.

    Args:
        size: The height and the width of a frame, a multiple of 32.
        width: The hidden units of a layer.
        seed: Fixes the initial weights.

    Attributes:
        side: The cells in a row of the grid, so that d is its square.
    """

    def __init__(self, size: int = 64, width: int = 64, seed: int | None = None) -> None:
        super().__init__()
        size, width = count("size", size), count("width", width)
        if size % PATCH:
            raise ValueError(
                f"Frames of size {size} do not split into patches. Pass a multiple of {PATCH}."
            )
        check_weights(2 * width**2 + 2000 * width, width=width)
        self.size, self.side, self.options = size, size // PATCH, {"size": size, "width": width}
        generator = make_generator(seed, "autoencoder")
        self.encoder = _perceptron([(3 * PATCH // POOL) ** 2, width, 1], generator)
        self.decoder = _perceptron([9, width, width, width, PATCH**2], generator)

    def encode(self, frames: Array) -> Tensor:
        """From ``(..., size, size)`` brightnesses between 0 and 1 to ``(..., d)`` latents."""
        return self._in_passes(self.latents, "frames", frames, (self.size, self.size))

    def decode(self, latents: Array) -> Tensor:
        """From ``(..., d)`` latents to ``(..., size, size)`` brightnesses."""
        return self._in_passes(
            lambda part: self.logits(part).sigmoid(), "latents", latents, (self.side**2,)
        )

    def latents(self, frames: Tensor) -> Tensor:
        """`encode` for one unchecked batch."""
        coarse = functional.avg_pool2d(frames, POOL)
        return self.encoder(_windows(coarse, 3 * PATCH // POOL, PATCH // POOL)).flatten(1)

    def logits(self, latents: Tensor) -> Tensor:
        """`decode` for one unchecked batch, before the sigmoid."""
        patches = self.decoder(_windows(latents.unflatten(1, (self.side, -1)), 3, 1))
        return patches.unflatten(-1, (PATCH, -1)).transpose(2, 3).reshape(-1, self.size, self.size)

    def _in_passes(
        self, function: Callable[[Tensor], Tensor], name: str, value: Array, last: tuple[int, ...]
    ) -> Tensor:
        tensor = as_tensor(name, value)
        if tensor.shape[-len(last) :] != last:
            raise ValueError(
                f"{name} has shape {tuple(tensor.shape)}, which this autoencoder does not take. "
                f"Pass a shape that ends in {last}."
            )
        passes = moved(tensor.reshape(-1, *last), next(self.parameters())).split(FRAMES_A_PASS)
        result = torch.cat([function(part) for part in passes]).to(tensor.device)
        return result.view(*tensor.shape[: -len(last)], *result.shape[1:])


def _windows(images: Tensor, size: int, stride: int) -> Tensor:
    """The ``(batch, rows, columns, size²)`` squares around each cell, with zeros past the edge."""
    padded = functional.pad(images, [(size - stride) // 2] * 4)
    return padded.unfold(1, size, stride).unfold(2, size, stride).flatten(3)


def _perceptron(widths: list[int], generator: torch.Generator) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [linear(inputs, outputs, generator), nn.GELU()]
    return nn.Sequential(*layers[:-1])
