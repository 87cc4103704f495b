"""One ReLU head that multiplies exactly (Chapter 4)."""

import torch
from torch import Tensor

from gpdit.construction.gadgets.ramps import smallest_gap
from gpdit.construction.layers import Attention
from gpdit.construction.slots import Slots
from gpdit.inputs import positive
from gpdit.process import lag_products


def steepness(length: int, limit: float) -> float:
    """M = 2·limit/(g_0 − g_1), which silences every other frame with a factor of 2 to spare."""
    return 2 * positive("limit", limit) / smallest_gap(length)


def product_head(
    slots: Slots, length: int, scalar: str | Tensor, limit: float, value: Tensor, output: Tensor
) -> Attention:
    """A head that adds w·``output @ value @ y_i`` to y_i, where the slot `scalar` holds w.

    For 0 ≤ w ≤ `limit`, its weight ReLU(M(⟨e_i, e_j⟩ − g_0) + w) is w if i = j, and otherwise 0.
    `scalar` may also be a row that reads w.
    """
    steep = steepness(length, limit)
    row = slots.read(scalar) if isinstance(scalar, str) else scalar
    offset = row - steep * lag_products(length)[0] * slots.read("one")
    query = torch.cat([steep * slots.read("position"), offset])
    return Attention(query[None], slots.read("position", "one")[None], value[None], output[None])
