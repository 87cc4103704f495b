"""Feed-forward layers that multiply approximately, by composing hat functions (Chapter 4)."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from gpdit.construction.layers import FeedForward, linear_layer
from gpdit.construction.slots import Slots
from gpdit.inputs import count


class Product(NamedTuple):
    """The product of the number in the slot `scalar` with each entry of the slot `vector`.

    No entry of either slot may exceed its limit in magnitude.
    """

    scalar: str
    scalar_limit: float
    vector: str
    vector_limit: float


def multiplier(
    slots: Slots,
    products: Sequence[Product],
    output: Tensor,
    hats: int,
    clear: str | None = None,
) -> list[FeedForward]:
    """``hats + 1`` layers that add ``output`` times the sum of `products` to each token.

    Each entry of a product is off by at most ``scalar_limit * vector_limit / 4**(hats + 1)``. The
    layers work in a slot ``scratch``, which must start empty and hold two numbers for each entry
    of each product, and they leave it empty. They also empty the slot `clear`, once they have read
    it.
    """
    hats = count("hats", hats)
    # With a and b scaled into [−1, 1], ab = ((a + b)/2)² − ((a − b)/2)².
    halves, totals = [], []
    for scalar, scalar_limit, vector, vector_limit in products:
        for sign in (1, -1):
            a, b = slots.read(scalar) / scalar_limit, slots.read(vector) / vector_limit
            halves.append((a + sign * b) / 2)
            totals.append(sign * scalar_limit * vector_limit * output)
    half, total = torch.cat(halves), torch.cat(totals, dim=1)
    if len(half) > slots.sizes.get("scratch", 0):
        raise ValueError(f"These products need a slot scratch={len(half)}. Add it to the slots.")
    scratch = slots.read("scratch")[: len(half)]

    # u = abs(z) goes into the scratch slot, and is also the first term of u².
    load = FeedForward(torch.cat([half, -half]), (scratch.T + total).repeat(1, 2))
    if clear is not None:
        erase = linear_layer(slots.read(clear), -slots.write(clear))
        load = FeedForward(
            torch.cat([load.expand, erase.expand]), torch.cat([load.contract, erase.contract], 1)
        )
    layers = [load]
    bias = torch.tensor([0, -0.5], dtype=torch.float64).repeat_interleave(len(half))
    for k in range(1, hats + 1):
        # The hat 2 ReLU(u) − 4 ReLU(u − ½) replaces u, and gives the next term of u².
        write = (k < hats) * scratch.T - total / 4**k
        contract = torch.cat([2 * write - scratch.T, -4 * write], dim=1)
        layers.append(FeedForward(scratch.repeat(2, 1), contract, bias))
    return layers
