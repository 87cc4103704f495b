"""What the attention heads of a trained DiT look at, and what they carry (Chapter 9)."""

from typing import cast

import torch
from torch import Tensor

from gpdit.diffusion import add_noise
from gpdit.diffusion.units import units_of
from gpdit.inputs import Array, as_sequences, as_tensor, positive
from gpdit.models.dit import Block, DiT
from gpdit.training import DiffusionModel


def _opened(model: DiffusionModel, x: Tensor | None, t: float) -> tuple[DiT, Tensor, Tensor]:
    """The DiT of `model`, and its tokens and condition for `x`, or for one sequence of zeros."""
    if not isinstance(getattr(model, "network", None), DiT):
        kind = getattr(model, "architecture", type(model).__name__)
        raise TypeError(
            f"model is a {kind!r}, not a trained 'dit'. A constructed network shows its heads "
            "with trace(x, t), and jacobian_probe takes any score."
        )
    network = cast(DiT, model.network)
    x = (torch.zeros(1, *model.shape) if x is None else x).to(network.positions)
    times = x.new_full((len(x),), positive("t", t))
    return network, *network.encode(x, times, model.context_for(x).to(x))


@torch.no_grad()
def attention_maps(model: DiffusionModel, data: Array, t: float, seed: int | None = 0) -> Tensor:
    """The attention weights at time `t`, of shape ``(n, blocks, heads, N, N)``.

    `data` holds n clean sequences in the user's units, and `seed` fixes the noise put on them.
    """
    data = as_sequences("data", data, getattr(model, "shape", None))
    clean = units_of(model, data.shape[2]).standardise(data)
    (network, y, condition), maps = _opened(model, add_noise(clean, positive("t", t), seed), t), []
    for block in cast(list[Block], network.blocks):
        maps.append(block.maps(y, condition, network.rotation))
        y = block(y, condition, network.rotation)
    return torch.stack(maps, dim=1).cpu().double()


@torch.no_grad()
def value_products(model: DiffusionModel, t: float) -> Tensor:
    """How each head maps the channels of the frame that it reads to the score at its own frame.

    The result has shape ``(blocks, heads, d, d)`` and is in standardised units. It is the product
    of the embedding, the value and output matrices and the read-out, with the scales and gates of
    time `t`. Paths through other layers are left out, and so is any LayerNorm.
    """
    network, _, condition = _opened(model, None, t)
    final_scale = network.final_modulation(condition[0, 0]).chunk(2)[1]
    to_score = -network.read_out.weight * (1 + final_scale) / condition.new_tensor(t).expm1().sqrt()
    products = []
    for block in cast(list[Block], network.blocks):
        _, scale, gate, *_ = block.modulation(condition[0, 0]).chunk(6)
        reads = (block.value.weight * (1 + scale)) @ network.embed.weight
        writes = (to_score * gate) @ block.output.weight
        pairs = zip(writes.chunk(block.heads, dim=1), reads.chunk(block.heads), strict=True)
        products.append(torch.stack([write @ read for write, read in pairs]))
    return torch.stack(products).cpu().double()


def resemblance(first: Array, second: Array) -> float:
    """Pearson's correlation between the entries of two square matrices, off the diagonal.

    With the diagonal, the identity would resemble every covariance.
    """
    a, b = (as_tensor("matrix", matrix).cpu().double() for matrix in (first, second))
    if a.shape != b.shape or a.ndim != 2 or a.shape[0] != a.shape[1]:
        raise ValueError(
            f"The shapes are {tuple(a.shape)} and {tuple(b.shape)}. Pass two square matrices of "
            "one size."
        )
    apart = ~torch.eye(len(a), dtype=torch.bool)
    entries = torch.stack([a[apart], b[apart]])
    if (entries == entries[:, :1]).all(dim=1).any():
        raise ValueError(
            "A matrix that is constant off the diagonal has no correlation with another. "
            "Compare the two by their distance instead."
        )
    return entries.corrcoef()[0, 1].item()
