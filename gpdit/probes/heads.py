"""The attention weights and value products of a trained network's heads (Chapter 9)."""

from typing import cast

import torch
from torch import Tensor

from gpdit.diffusion import Score, add_noise
from gpdit.diffusion.units import units_of
from gpdit.frames import flattened_for
from gpdit.inputs import Array, as_tensor, positive
from gpdit.models.dit import Block, DiT
from gpdit.probes.activations import activations, model_kind
from gpdit.training import DiffusionModel


def attention_maps(model: Score, data: Array, t: float, seed: int | None = 0) -> Tensor:
    """The attention weights at diffusion time `t`, of shape ``(n, blocks, heads, N, N)``.

    A network with patches has a row and a column for each token: frame by frame, then row by row.

    Args:
        model: A trained DiT, or any score that is a `torch.nn.Module` and passes its attention
            weights through a `gpdit.models.HookPoint`.
        data: n clean ``(N, d)`` sequences, or clips, in the user's units.
        t: The diffusion time.
        seed: Fixes the noise added to `data`.
    """
    (data, frame), t = flattened_for(model, "data", data), positive("t", t)
    x = add_noise(units_of(model, data.shape[2]).standardise(data), t, seed)
    x = frame.unflatten(x, 0.0)
    return activations(model, "attention", x, t).transpose(0, 1).contiguous()


@torch.no_grad()
def value_products(model: DiffusionModel, t: float) -> Tensor:
    """Each DiT head's OV circuit, from the channels of the key's frame to the query's score.

    The result has shape ``(blocks, heads, d, d)`` and is in standardised units. It is the product
    of the embedding, the value and output matrices and the read-out, with the scales and gates of
    time `t`. Paths through other layers are left out, and so is any LayerNorm. A network with a
    moment gate has other products for each sequence, and these are for x = 0.
    """
    if not isinstance(network := getattr(model, "network", None), DiT):
        raise TypeError(
            f"model is a {model_kind(model)}, not a trained 'dit'. A constructed network shows its "
            "heads with trace(x, t), and jacobian_probe takes any score."
        )
    x = torch.zeros(1, *model.flat_shape).to(network.positions)
    _, condition = network.encode(x, x.new_full((1,), positive("t", t)), model.context_for(x).to(x))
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
    if constant_off_diagonal(a) or constant_off_diagonal(b):
        raise ValueError(
            "A matrix that is constant off the diagonal has no correlation with another. "
            "Compare the two by their distance instead."
        )
    return torch.stack([_off_diagonal(a), _off_diagonal(b)]).corrcoef()[0, 1].item()


def constant_off_diagonal(matrix: Tensor) -> bool:
    entries = _off_diagonal(matrix)
    return bool((entries == entries[:1]).all())


def _off_diagonal(matrix: Tensor) -> Tensor:
    return matrix[~torch.eye(len(matrix), dtype=torch.bool)]
